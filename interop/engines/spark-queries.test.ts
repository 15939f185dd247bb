import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { answerOf, createTables, verdictOf } from "../../packages/core/test/sql/spark/compare.js";
import {
  generateQueries,
  RECORDED,
  sampleQueries,
  writtenQueries,
} from "../../packages/core/test/sql/spark/generate.js";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";
import { startQueryOracle } from "../support/spark-queries.js";

const COUNT = Number(process.env.VARVE_QUERIES ?? 5000);
const MOST_REFUSED = 0.05;

let spark;
beforeAll(async () => {
  spark = await startQueryOracle();
}, 900_000);
afterAll(() => spark?.close());

test("generated queries give Spark's types and values, or are refused", async () => {
  const queries = [...writtenQueries(), ...generateQueries(COUNT)];
  const answers = await spark.answer(queries);
  if (process.env.VARVE_RECORD) {
    const lines = sampleQueries().map((query, at) => JSON.stringify({ query, ...answers[at] }));
    writeFileSync(RECORDED, `${lines.join("\n")}\n`);
  }
  const tables = await createTables(temporaryFolder());
  const found = { same: [], "both fail": [], refused: [], differs: [] };
  for (const [at, query] of queries.entries()) {
    const varve = await answerOf(query, tables);
    found[verdictOf(query, varve, answers[at])].push({ query, varve, spark: answers[at] });
  }
  expect(found.differs).toEqual([]);
  expect(found.refused.length).toBeLessThanOrEqual(queries.length * MOST_REFUSED);
  expect(found.same.length).toBeGreaterThan(queries.length * 0.9);
}, 3_600_000);
