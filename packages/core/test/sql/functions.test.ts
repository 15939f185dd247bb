import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { CLOCKS } from "../../src/expression/binding/binder.js";
import { formNames } from "../../src/expression/binding/forms.js";
import { HIGHER_ORDER_NAMES } from "../../src/expression/binding/lambdas.js";
import { FUNCTION_TABLES } from "../../src/expression/functions/registry.js";
import { keywordCallNames } from "../../src/expression/syntax/keyword-calls.js";
import { AGGREGATES } from "../../src/sql/query/translate/aggregates.js";
import { GENERATOR_NAMES } from "../../src/sql/query/translate/generators.js";
import { NATIVE_FUNCTIONS } from "../../src/sql/query/translate/native.js";
import { GROUPING_FUNCTIONS } from "../../src/sql/query/translate/query-binder.js";
import { WINDOW_FUNCTIONS } from "../../src/sql/query/translate/windows.js";

const PAGE = new URL("../../../../docs/reference/functions.md", import.meta.url);
const KEYWORDS = ["and", "or", "not", "in", "between", "case", "div"];

/** Operators and the functions that only the binder calls are left out. */
const listed = (names) =>
  [...new Set(names)]
    .filter((name) => /^\w+$/.test(name) && !KEYWORDS.includes(name))
    .sort()
    .map((name) => `\`${name}\``)
    .join(", ");
const namesIn = (tables) => tables.flatMap(Object.keys).flatMap((key) => key.split(", "));
const sections = (groups) =>
  Object.entries(groups).map(([title, names]) => `### ${title}\n\n${listed(names)}`);

function generated() {
  const byKind = Object.fromEntries(
    Object.entries(FUNCTION_TABLES).map(([title, tables]) => [title, namesIn(tables)]),
  );
  byKind["Dates and times"].push(...CLOCKS.keys(), "extract", "date_part", "datepart");
  byKind.Strings.push("substr", "trim", "position");
  byKind["Arrays, maps and structs"].push("struct");
  byKind.Numbers.push("mod");
  const placed = Object.values(byKind).flat();
  const others = [...formNames(), ...keywordCallNames()].filter((name) => !placed.includes(name));
  return [
    "## In every expression",
    ...sections({
      "Nulls, choices and casts": others,
      ...byKind,
      "With a lambda": HIGHER_ORDER_NAMES,
    }),
    "## Only in queries",
    ...sections({
      Aggregates: [...AGGREGATES.keys(), ...GROUPING_FUNCTIONS],
      "Over a window": WINDOW_FUNCTIONS.keys(),
      Generators: GENERATOR_NAMES,
    }),
    "## What DuckDB computes",
    "In a query, DuckDB computes comparisons, most arithmetic and these functions itself, for the types and arguments on which it is known to agree with Spark. For the rest it calls Varve, which is slower and uses one core.",
    listed(NATIVE_FUNCTIONS.keys()),
  ].join("\n\n");
}

test("the manual lists the functions that the code has", () => {
  const [written] = readFileSync(PAGE, "utf8").split("-->");
  const page = `${written}-->\n\n${generated()}\n`;
  if (process.env.VARVE_RECORD) writeFileSync(PAGE, page);
  expect(readFileSync(PAGE, "utf8")).toBe(page);
});
