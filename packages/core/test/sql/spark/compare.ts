/** Runs generated queries, and compares the answers with Spark's. */
import { join } from "node:path";
import { isVarveError } from "#errors";
import { Table } from "varve";
import { sql } from "varve/sql";
import { scalarsOf } from "../../../src/columns/scalars.js";
import { textFormatter } from "../../../src/expression/casts/to-text.js";
import { printType } from "../../../src/schema/ddl-printer.js";
import { TABLES } from "./tables.js";

export async function createTables(folder) {
  const tables = {};
  for (const [name, query] of Object.entries(TABLES)) {
    const path = join(folder, name);
    await sql(`CREATE TABLE t AS ${query}`, { tables: { t: path } });
    tables[name] = await (await Table.open(path)).snapshot();
  }
  return tables;
}

/** The columns, and each value as Spark casts it to a string. Or else the error. */
export async function answerOf(query, tables) {
  try {
    const result = await sql(query, { tables });
    const schema = await result.schema();
    const rows = [];
    for await (const { columns, length } of result.columnBatches()) {
      const texts = columns.map((column, at) =>
        scalarsOf(column).map((value) =>
          value === null ? null : textFormatter(schema[at].type)(value),
        ),
      );
      for (let row = 0; row < length; row++) rows.push(texts.map((values) => values[row]));
    }
    const typeOf = (type) => printType(type, "spark").replaceAll("`", "");
    return { columns: schema.map(({ name, type }) => `${name} ${typeOf(type)}`), rows };
  } catch (error) {
    if (!isVarveError(error, "INVALID_EXPRESSION", "QUERY_FAILED")) throw error;
    return { error: error.message };
  }
}

/**
 * The last digits of a double depend on the order of a sum and on the library of a logarithm. Those
 * that Java prints for a float are not always the fewest.
 */
function comparable(text, column) {
  if (text === null) return null;
  if (column.endsWith(" float")) return String(Math.fround(Number(text)));
  return column.endsWith(" double") ? Number(text).toPrecision(12) : text;
}

function normalized(query, { columns, rows }) {
  const lines = rows.map((row) =>
    JSON.stringify(row.map((text, at) => comparable(text, columns[at]))),
  );
  let outermost = query;
  while (/\([^()]*\)/.test(outermost)) outermost = outermost.replace(/\([^()]*\)/g, "");
  return JSON.stringify([columns, outermost.includes("ORDER BY") ? lines : lines.sort()]);
}

/** Two errors agree. An error of Varve's alone is a refusal. */
export function verdictOf(query, ours, spark) {
  if (ours.error) return spark.error ? "both fail" : "refused";
  return !spark.error && normalized(query, ours) === normalized(query, spark) ? "same" : "differs";
}
