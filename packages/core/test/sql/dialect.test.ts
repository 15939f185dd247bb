/** What the comparison with Spark cannot show: refusals, large inputs and Varve's own types. */
import { expect, test } from "@jest/globals";
import { sql } from "varve/sql";
import { diskTable, failureOf, memoryTable } from "../support/tables.js";

const rows = async (text, options?) => (await sql(text, options)).toArray();
const one = async (text, options?) => Object.values((await rows(text, options))[0])[0];

test.each([
  ["SELECT strftime(now(), '%Y')", "no function strftime"],
  ["SELECT * FROM read_csv('x.csv')", "no table function read_csv"],
  ['SELECT 1 AS "x"', "Put a name in backticks"],
  ["SELECT [1, 2]", "array(1, 2)"],
  ["SELECT v ->> '$.a' FROM range(1) r(v)", "variant_get"],
  ["SELECT id FROM range(3) QUALIFY rank() OVER (ORDER BY id) = 1", "QUALIFY"],
  ["SELECT id FROM range(3) TABLESAMPLE (1 ROWS)", "TABLESAMPLE"],
  ["SELECT id, count(*) FROM range(3)", "id is neither in GROUP BY"],
  ["SELECT id FROM range(3) WHERE sum(id) > 1", "sum is an aggregate"],
  ["SELECT id FROM range(3) a, range(3) b", "Write a.id or b.id"],
  ["SELECT rank() OVER () FROM range(3)", "needs an ORDER BY"],
  ["SELECT DATE '2024-01-02' - DATE '2024-01-01' AS gap", "gap is an interval"],
  ["SELECT DISTINCT map(1, id) FROM range(3)", "cannot be grouped"],
  ["SELECT 1 UNION SELECT 1, 2", "One side has 1 columns"],
  ["SELECT struct(id, id) FROM range(1)", "a different name for each"],
  ["SELECT (SELECT max(a.id) FROM range(2) b) FROM range(2) a", "column of an outer query"],
  ["SELECT rand() AS r, r + 1", "r is random"],
])("%s is refused by name", async (text, message) => {
  expect(await failureOf(sql(text))).toMatchObject({
    code: "INVALID_EXPRESSION",
    message: expect.stringContaining(message),
  });
});

test.each([
  "SELECT count(*) FROM t WHERE s RLIKE '^[0-9]+$' AND CAST(s AS int) > 4",
  "SELECT count(*) FROM (SELECT * FROM t WHERE s RLIKE '^[0-9]+$') WHERE CAST(s AS int) > 4",
  "SELECT count(*) FROM (SELECT CAST(s AS int) AS n FROM t WHERE s RLIKE '^[0-9]+$') WHERE n > 4",
  "WITH c AS (SELECT 10 / (id % 2) AS x, id FROM t WHERE id % 2 + id > id) SELECT count(*) FROM c WHERE x > 1 AND id > 4",
  "WITH c AS (SELECT CAST(s AS int) AS n FROM t WHERE md5(s) <> md5('x')) SELECT count(*) FROM c WHERE n IN (5, 7) OR n > 8",
  "SELECT count_if(s <> 'x' AND CAST(s AS int) > 4) FROM t",
  "SELECT count(CAST(s AS int)) FILTER (WHERE s <> 'x' AND id > 4) FROM t",
])("a guard keeps rows from a cast that would fail: %s", async (text) => {
  const t = "(SELECT id, if(id % 2 = 1, string(id), 'x') AS s FROM range(20000))";
  expect(await one(text.replace(/\bFROM t\b/, `FROM ${t}`))).toBe(9998n);
});

test("a long UNION ALL runs, and an expression that doubles at each level is refused", async () => {
  const selects = Array.from({ length: 400 }, (_, at) => `SELECT ${at}`);
  expect(await one(`SELECT count(*) FROM (${selects.join(" UNION ALL ")})`)).toBe(400n);
  const doubling = `SELECT ${"nullif(".repeat(17)}id${", 1)".repeat(17)} FROM range(1)`;
  expect((await failureOf(sql(doubling))).code).toBe("LIMIT_EXCEEDED");
});

test("text that DuckDB would read differently is cast by Spark's rules", async () => {
  const texts = [
    "12",
    "1.5",
    "1_000",
    "0x1f",
    "3000000000",
    "2024-02-30",
    "2024-2-3",
    "epoch",
    "2024-02-29",
    "2024-02-29 24:00:00",
    "2024-02-29T23:59:59.5",
  ];
  const casts = (text) =>
    ["int", "double", "date", "timestamp"].map((type) => `try_cast(${text} AS ${type}) AS ${type}`);
  const constants = texts.map((text) => `SELECT ${casts(`'${text}'`)}`).join(" UNION ALL ");
  expect(await rows(`SELECT ${casts("col")} FROM explode(?)`, { params: [texts] })).toEqual(
    await rows(constants),
  );
});

test("INSERT takes a query's columns by position, whatever their names", async () => {
  const tables = { t: await memoryTable({ schema: "a string, b int, c int, d int" }) };
  await sql("INSERT INTO t SELECT '', 1 AS x, 2 AS X, NULL", { tables });
  expect(await rows("FROM t", { tables })).toEqual([{ a: "", b: 1, c: 2, d: null }]);
});

test("a sum of decimals past 18 digits is exact", async () => {
  const t = await diskTable({
    schema: "m decimal(15,2)",
    rows: [{ m: "9999999999999.99" }, { m: "1" }],
  });
  expect(await one("SELECT sum(m * m) FROM t", { tables: { t } })).toBe(
    "99999999999999800000000001.0001",
  );
});

test("Varve's functions take and give nested values across many vectors", async () => {
  const text = `SELECT sum(p.n) AS n, sum(size(p.parts)) AS parts, count(p.m['k']) AS found
    FROM (SELECT get(reverse(array(NULL, if(id % 3 = 0, NULL,
      named_struct('n', id, 'parts', split(repeat('a long part,', int(id % 4)), ','), 'm', map('k', id))))), 0) AS p
    FROM range(6000))`;
  expect(await rows(text)).toEqual([{ n: 12_000_000n, parts: 10_000n, found: 4000n }]);
});

test("each row gets its own random value, also where Varve computes it", async () => {
  const text = "SELECT count(DISTINCT transform(array(1), x -> x + rand())[0]) FROM range(100)";
  expect(await one(text)).toBe(100n);
});

test("uuids and nanoseconds keep their values in Varve's functions", async () => {
  const [u, at] = ["f79c3e09-677c-4bbd-a479-3f349cb785e7", "2024-01-01T00:00:00.000000001"];
  const t = await memoryTable({
    format: "iceberg",
    formatVersion: 3,
    schema: "u uuid, at timestamp_ns",
    rows: [{ u, at }],
  });
  const text = `SELECT array(u)[0] AS u, array(at)[0] AS at FROM t WHERE at = '${at}'`;
  expect(await rows(text, { tables: { t } })).toEqual([{ u, at }]);
});
