import { readFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { temporaryFolder } from "../support/tables.js";
import { answerOf, createTables, verdictOf } from "./spark/compare.js";
import { RECORDED, sampleQueries } from "./spark/generate.js";

const recorded = readFileSync(RECORDED, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test("the recorded answers are those of today's sample", () => {
  // To record them again, run interop/engines/spark-queries.test.ts with VARVE_RECORD=1.
  expect(recorded.map(({ query }) => query)).toEqual(sampleQueries());
});

test("queries give the columns, types and values that Spark gave", async () => {
  const tables = await createTables(temporaryFolder());
  const disagreements = [];
  for (const { query, ...spark } of recorded) {
    const varve = await answerOf(query, tables);
    if (["differs", "refused"].includes(verdictOf(query, varve, spark)))
      disagreements.push({ query, varve, spark });
  }
  expect(disagreements).toEqual([]);
}, 120_000);
