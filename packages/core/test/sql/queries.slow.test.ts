import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { configure, expr, settings, Table } from "varve";
import { sql } from "varve/sql";
import {
  diskTable,
  failureOf,
  FLAVOURS,
  memoryTable,
  rowsOf,
  temporaryFolder,
} from "../support/tables.js";

const rows = async (text, options?) => (await sql(text, options)).toArray();
const one = async (text, options?) => Object.values((await rows(text, options))[0])[0];
const numbered = (count, more?) =>
  Array.from({ length: count }, (_, id) => ({ id, ...more?.(id) }));

const EVERY_TYPE =
  "id int, flag boolean, l long, f float, d double, small decimal(4,1), mid decimal(9,2), " +
  'big decimal(18,3), huge decimal(38,10), `a "text"` string, bin binary, day date, ' +
  "ts timestamp, ntz timestamp_ntz, st struct<a:int,b:struct<c:array<string>>>, m map<string,long>";
const VALUES = {
  ...{ id: 1, flag: true, l: -(2n ** 63n), f: NaN, d: -0, small: "-999.9", mid: "-0.01" },
  ...{ big: "-123456789012345.678", huge: "-1234567890123456789012345678.0123456789" },
  ...{
    'a "text"': "\ufeffa text past twelve bytes 😀\0",
    bin: Uint8Array.of(0, 255),
    day: "0001-01-01",
  },
  ...{ ts: "9999-12-31T23:59:59.999999Z", ntz: "1582-10-10T00:00:00.000001" },
  ...{ st: { a: null, b: { c: ["", null, "x"] } }, m: { k: 1n, none: null } },
};

describe.each([
  ["on disk", diskTable],
  ["in another store", memoryTable],
])("a table %s", (_, newTable) => {
  test.each(FLAVOURS)("%s: SELECT * equals scan after deletes and updates", async (_, options) => {
    const t = await newTable({ schema: EVERY_TYPE, partitionBy: ["day", "mid", "ts"], ...options });
    await t.append([VALUES, { id: 2 }, { ...VALUES, id: 3 }, { id: 4, st: {}, m: {} }, { id: 5 }]);
    await t.delete({ where: "id = 2" });
    await t.update({ set: { flag: false }, where: "id = 3" });
    const found = await rows("SELECT * FROM t ORDER BY id", { tables: { t } });
    expect(found).toEqual(await rowsOf(t));
    expect(found.map(({ id }) => id)).toEqual([1, 3, 4, 5]);
    expect(await one("SELECT count(*) FROM t", { tables: { t } })).toBe(4n);
  });

  test.each([
    [
      "Delta",
      { properties: { "delta.columnMapping.mode": "name", "delta.enableTypeWidening": "true" } },
    ],
    ["Iceberg", { format: "iceberg" }],
  ])("%s: old files follow renamed, swapped, widened and added columns", async (_, options) => {
    const t = await newTable({
      schema: "id int, a string, b string, st struct<x:int,y:int>",
      ...options,
    });
    await t.append([{ id: 1, a: "a", b: "b", st: { x: 1, y: 2 } }]);
    for (const renameColumns of [
      { a: "c", "st.x": "z" },
      { b: "a", "st.y": "x" },
      { c: "b", "st.z": "y" },
    ]) {
      await t.alter({ renameColumns });
    }
    await t.alter({ widenColumns: "id long", addColumns: "added string" });
    await t.append([{ id: 2n ** 40n, added: "new" }]);
    expect(await rows("SELECT * FROM t ORDER BY id", { tables: { t } })).toEqual(await rowsOf(t));
    expect(await rows("SELECT a, b FROM t WHERE id = 1", { tables: { t } })).toEqual([
      { a: "b", b: "a" },
    ]);
    expect(await one("SELECT st.x FROM t WHERE id = 1", { tables: { t } })).toBe(2);
  });

  test("NaN is found although the bounds leave it out", async () => {
    const t = await newTable({ schema: "f double", rows: [{ f: 1 }, { f: NaN }] });
    expect(await rows("SELECT f FROM t WHERE f > 5", { tables: { t } })).toEqual([{ f: NaN }]);
    expect(await one("SELECT max(f) FROM t", { tables: { t } })).toBeNaN();
  });

  test("variants, uuids and times keep their values", async () => {
    const delta = await newTable({ schema: "id int, v variant, vs array<variant>" });
    await delta.append([{ id: 1, v: { a: [1n << 60n, "x"] }, vs: ["s", 1.5] }, { id: 2 }]);
    const iceberg = await newTable({
      schema: "id int, u uuid, at time, p uuid",
      format: "iceberg",
      partitionBy: ["p"],
    });
    const u = "f79c3e09-677c-4bbd-a479-3f349cb785e7";
    await iceberg.append([{ id: 1, u, p: u, at: "23:59:59.000001" }, { id: 2 }]);
    const tables = { delta, iceberg };
    expect(await rows("FROM delta ORDER BY id", { tables })).toEqual(await rowsOf(delta));
    expect(
      await one("SELECT variant_get(v, '$.a[1]', 'string') FROM delta WHERE id = 1", { tables }),
    ).toBe("x");
    expect(await rows("FROM iceberg ORDER BY id", { tables })).toEqual(await rowsOf(iceberg));
    expect(await one(`SELECT id FROM iceberg WHERE u = '${u}' AND p = '${u}'`, { tables })).toBe(1);
  });

  test("pushing filters, columns and limits down changes no result", async () => {
    const data = numbered(40, (id) => ({
      p: id % 7 === 0 ? null : `p${id % 4}`,
      day: `2024-0${1 + (id % 3)}-01`,
      ts: `2024-01-${10 + (id % 5)}T23:59:59.999999Z`,
      m: `${id}.25`,
      st: id % 6 === 0 ? null : { a: id },
    }));
    const t = await newTable({
      schema: "id int, p string, day date, ts timestamp, m decimal(20,2), st struct<a:int>",
      partitionBy: ["p", "day"],
      rows: data,
    });
    const shape =
      "array<struct<id:int,p:string,day:date,ts:timestamp,m:decimal(20,2),st:struct<a:int>>>";
    const sameRows = `(SELECT inline(from_json('${JSON.stringify(data)}', '${shape}')))`;
    for (const query of [
      ...[
        "p = 'p1'",
        "p <> 'p1'",
        "p IS NULL",
        "p IS DISTINCT FROM 'p1'",
        "NOT (p = 'p1' OR id > 30)",
      ],
      ...[
        "p IN ('p1', 'a', 'b', 'c', 'd', 'e', NULL)",
        "id NOT IN (1, 2, 3, 4, 5, 6, 7)",
        "p LIKE '%2'",
      ],
      ...[
        "id > 3.5 AND (upper(p) = 'P1' OR id = 8)",
        "m BETWEEN 3.25 AND 9.249",
        "m::INT = 5",
        "p > ''",
      ],
      ...["month(day) = 2", "ts::DATE = '2024-01-11'", "day < TIMESTAMP '2024-02-01 00:00:01'"],
      ...["st.a > 30", "st IS NULL", "id IN (SELECT id + 1 FROM @ WHERE p = 'p2')", "ts > now()"],
    ]
      .map((where) => `SELECT id FROM @ WHERE ${where}`)
      .concat(
        "SELECT a.id FROM @ a LEFT JOIN @ b ON b.id = a.id + 1 AND b.p = 'p1' WHERE b.day IS NULL",
        "SELECT id FROM (SELECT id, p, rank() OVER (ORDER BY id) r FROM @) WHERE p = 'p1' AND r < 9",
        "WITH c AS (FROM @) SELECT id FROM c WHERE p = 'p1' UNION SELECT id FROM c WHERE id < 3",
        "SELECT count(*) FROM (SELECT * FROM @ WHERE id % 2 = 0 AND p = 'p2' LIMIT 6 OFFSET 2)",
        "SELECT count(*) FROM (SELECT * FROM @ WHERE p = 'p2' LIMIT 6 OFFSET 2)",
        "SELECT count(DISTINCT struct(x.*)) FROM @ x",
        "SELECT max(m), max(ts) FROM @",
      )) {
      const run = (from) =>
        rows(`FROM (${query.replaceAll("@", from)}) ORDER BY ALL`, { tables: { t } });
      expect([query, await run("t")]).toEqual([query, await run(sameRows)]);
    }
  });
});

describe("naming tables", () => {
  test("joins Delta with Iceberg, by name and by a path that looks like SQL", async () => {
    const path = join(temporaryFolder(), `it's "a" [table]*; --`);
    await Table.create(path, { format: "iceberg", rows: [{ id: 1, tags: ["x", "y"] }] });
    const orders = await memoryTable({ rows: numbered(3, (id) => ({ n: id * 10 })) });
    const found = await rows(
      `SELECT 'é' AS e, Orders.n, explode(o.tags) AS tag, sum(\`n\`) OVER () AS total
       FROM ORDERS JOIN '${path.replaceAll("'", "''")}' o USING (id) ORDER BY tag;`,
      { tables: { orders } },
    );
    expect(found).toEqual(["x", "y"].map((tag) => ({ e: "é", n: 10n, tag, total: 20n })));
    expect(await one(`SELECT count(*) FROM iceberg.\`${path}\``)).toBe(1n);
  });

  test("a WITH hides a table only after its own definition", async () => {
    const tables = { t: await memoryTable({ rows: numbered(3) }) };
    expect(
      await one("WITH t AS (SELECT * FROM t WHERE id > 0) SELECT count(*) FROM t", { tables }),
    ).toBe(2n);
    const recursive =
      "WITH RECURSIVE r AS (SELECT max(id) n FROM t UNION ALL SELECT n - 1 FROM r WHERE n > 0)";
    expect(await one(`${recursive} SELECT count(*) FROM r`, { tables })).toBe(3n);
  });

  test("a table can stand alone after TABLE, and DESCRIBE takes a query", async () => {
    const tables = { t: await memoryTable({ rows: numbered(3) }) };
    expect(await rows("DESCRIBE SELECT id / 2 AS half FROM t", { tables })).toMatchObject([
      { col_name: "half", data_type: "double" },
    ]);
    expect(await rows("TABLE t", { tables })).toHaveLength(3);
  });

  test("is not thrown off by pasted spaces, or by a comment's words", async () => {
    const tables = { t: await memoryTable({ rows: [{ id: 1, s: "a\u00a0b" }] }) };
    expect(await one("SELECT\u00a0\u00a0\u3000id\u00a0FROM t", { tables })).toBe(1n);
    expect(await one("SELECT t.id FROM -- the table\n t", { tables })).toBe(1n);
    const text = "SELECT id /* it's */ FROM t WHERE s = ?";
    expect(await rows(text, { tables, params: ["a\u00a0b"] })).toEqual([{ id: 1n }]);
  });

  test("a Snapshot is read without a look at the latest version", async () => {
    const t = await memoryTable({ rows: numbered(2) });
    const old = await t.snapshot();
    let looks = 0;
    t.context.format.latest = async () => void looks++;
    expect([await one("SELECT count(*) FROM old", { tables: { old } }), looks]).toEqual([2n, 0]);
  });

  test("reads a plain file beside a table, and names a table that is missing", async () => {
    const file = join(temporaryFolder(), "names.csv");
    writeFileSync(file, "id,name\n1,one\n");
    const tables = { t: await memoryTable({ rows: numbered(3) }) };
    expect(await one(`SELECT name FROM t JOIN '${file}' USING (id)`, { tables })).toBe("one");
    expect(await failureOf(sql("FROM u", { tables }))).toMatchObject({
      code: "TABLE_NOT_FOUND",
      message: expect.stringContaining("No table is named u; the names are t"),
    });
  });

  test.each(["delta", "iceberg"])("%s: travels in time", async (format) => {
    const t = await memoryTable({ format, rows: numbered(1) });
    const first = await t.snapshot();
    await t.createTag("first");
    while (Date.now() <= first.timestamp.getTime() + 1) await new Promise(setImmediate);
    await t.append(numbered(2));
    const count = (from, params?) =>
      one(`SELECT count(*) FROM ${from}`, { tables: { t, first }, params });
    expect(await count("t")).toBe(3n);
    expect(await count("first")).toBe(1n);
    expect(await count(`t VERSION AS OF ${first.version} AS old WHERE old.id = 0`)).toBe(1n);
    expect(await count("t FOR SYSTEM_VERSION AS OF ?", [first.snapshotId ?? first.version])).toBe(
      1n,
    );
    expect(await count("t FOR VERSION AS OF 'first' JOIN t now USING (id)")).toBe(2n);
    expect(await count("t FOR SYSTEM_TIME AS OF ? WHERE id = ?", [first.timestamp, 0])).toBe(1n);
    expect(await count(`t TIMESTAMP AS OF '${first.timestamp.toISOString()}'`)).toBe(1n);
    expect((await failureOf(count("t VERSION AS OF 99"))).code).toBe("VERSION_NOT_FOUND");
    expect((await failureOf(count("t old VERSION AS OF 0"))).message).toContain("before its alias");
    expect((await failureOf(count("t AT (VERSION => 0)"))).message).toContain("VERSION AS OF");
  });

  test("table_changes gives the change feed", async () => {
    const t = await memoryTable({
      rows: numbered(2),
      properties: { "delta.enableChangeDataFeed": "true" },
    });
    await t.delete({ where: "id = 1" });
    await t.append([{ id: 7 }]);
    const text = "SELECT id, c._change_type FROM table_changes('t', 1, ?) c";
    expect(await rows(text, { tables: { t }, params: [1] })).toEqual([
      { id: 1n, _change_type: "delete" },
    ]);
    expect(await one("SELECT count(*) FROM table_changes('t', 0)", { tables: { t } })).toBe(4n);
  });
});

describe("pruning", () => {
  test.each([
    ["day = '2024-01-02'"],
    ["day = ?", "2024-01-02"],
    ["dayofmonth(day) = 2"],
    ["id > 0.5 AND id < 1.5 AND 1 / id > 0"],
    ["day > ? AND day < DATE '2024-01-01' + 2", new Date("2024-01-01")],
    ["day IN ?", ["2024-01-02", ...numbered(9).map(({ id }) => `2020-01-1${id}`)]],
    ["id = ? AND md5(day::string) <> ''", 1],
  ])("%s opens only its own partition's files", async (where, ...params) => {
    const t = await diskTable({
      schema: "id int, day date",
      partitionBy: ["day"],
      rows: numbered(3, (id) => ({ day: `2024-01-0${id + 1}` })),
    });
    for (const day of ["01", "03"]) rmSync(join(t.path, `day=2024-01-${day}`), { recursive: true });
    expect(
      await rows(`WITH c AS (FROM t) SELECT id FROM c WHERE ${where}`, { tables: { t }, params }),
    ).toEqual([{ id: 1 }]);
    expect((await failureOf(rows("FROM t", { tables: { t } }))).code).toBe("FILE_NOT_FOUND");
  });
});

describe("parameters", () => {
  test("are values, whatever they hold", async () => {
    const tables = {
      t: await memoryTable({
        rows: [
          { id: 1, s: "' OR 1=1 --\\" },
          { id: 2, s: "?" },
        ],
      }),
    };
    expect(await rows(expr`SELECT id FROM t WHERE s = ${"' OR 1=1 --\\"}`, { tables })).toEqual([
      { id: 1n },
    ]);
    expect(
      await one("SELECT id FROM t WHERE s = '?' AND s <> \"'?\" AND id = $id", {
        tables,
        params: { id: 2 },
      }),
    ).toBe(2n);
    expect(
      await one("SELECT count(*) FROM t WHERE id IN (?) OR id IN ?", {
        tables,
        params: [[], [2, 3]],
      }),
    ).toBe(1n);
    const params = [2n ** 62n + 1n, 0.1, new Date(5), Uint8Array.of(1), null, ["a"], "a\0"];
    const result = await sql("SELECT $1 a, $2 b, $3 c, $4 d, $5 e, $6 f, $7 g", {
      params,
      timestamps: "date",
    });
    expect((await result.schema()).map(({ type }) => type.kind)).toEqual([
      "long",
      "decimal",
      "timestamp",
      "binary",
      "void",
      "array",
      "string",
    ]);
    expect(Object.values((await result.toArray())[0])).toEqual(params.with(1, "0.1"));
  });

  test("a number finds the double that it is", async () => {
    const numbers = numbered(40).map(({ id }) => Math.sin(id + 1) * 10 ** (4 - id));
    const tables = {
      t: await diskTable({ schema: "d double", rows: numbers.map((d) => ({ d })) }),
    };
    const count = (where, params) =>
      one(`SELECT count(*) FROM t WHERE ${where}`, { tables, params });
    expect(await count("d IN ?", [numbers])).toBe(40n);
    expect(await count(numbers.map(() => "d = ?").join(" OR "), numbers)).toBe(40n);
  });

  test.each([
    ["SELECT ?", [], "no value"],
    ["SELECT '?'", [1], "no place for parameter 1"],
    ["SELECT ?", [undefined], "undefined"],
  ])("%s with %j is refused", async (text, params, message) => {
    expect((await failureOf(sql(text, { params }))).message).toContain(message);
  });
});

describe("results", () => {
  test("name their columns as Spark does, and number a repeated name", async () => {
    const text = "SELECT sum(i), count(*), 1 + 2, 1 AS twice, 2 AS twice FROM range(4) t(i)";
    expect(await rows(text)).toEqual([
      { "sum(i)": 6n, "count(1)": 4n, "(1 + 2)": 3, twice: 1, twice_1: 2 },
    ]);
  });

  test("Spark's binary and zone-less literals mean what they do in Spark", async () => {
    expect(await rows("SELECT X'00ff' AS b, TIMESTAMP_NTZ '2024-01-01' AS t")).toEqual([
      { b: Uint8Array.of(0, 255), t: "2024-01-01T00:00:00.000000" },
    ]);
  });

  test("stream, and stop when their reader does", async () => {
    for await (const row of await sql("FROM range(1000000000000)")) {
      expect(row).toEqual({ id: 0n });
      break;
    }
  });

  test("a failure after the first rows is an error, not a short result", async () => {
    const result = await sql(
      "SELECT if(i < 900000, i, raise_error('late ' || i)) FROM range(1000000) t(i)",
    );
    expect(await failureOf(result.toArrow())).toMatchObject({
      code: "QUERY_FAILED",
      message: expect.stringContaining("late 9"),
    });
  });

  test("a signal stops a running query, which leaves no file", async () => {
    const [before, tempDir] = [settings().tempDir, temporaryFolder()];
    configure({ tempDir });
    try {
      const controller = new AbortController();
      const tables = { t: await memoryTable({ rows: numbered(2) }) };
      const onProgress = () => setTimeout(() => controller.abort(), 200);
      const endless = rows("SELECT sum(t.id + r.id) FROM t, range(1000000000000) r", {
        tables,
        signal: controller.signal,
        onProgress,
      });
      expect((await failureOf(endless)).code).toBe("ABORTED");
      expect(readdirSync(tempDir)).toEqual([]);
    } finally {
      configure({ tempDir: before });
    }
  });
});

describe("mistakes", () => {
  test.each([
    [
      "SELECT '😀' FROM t VERSION AS OF 0\nWHERE AND",
      { line: 2, column: 7 },
      "Expected an expression",
    ],
    ["SELECT 'é' FROM t WHERE nope = 1", { position: 25 }, "nope"],
    ["SELECT 1; SELECT 2", { position: 11 }, "one statement"],
    ["INSTALL httpfs", { position: 1 }, "Expected a query"],
    ["WITH c AS (SELECT 1) DELETE FROM t", { position: 22 }, "Expected a query"],
  ])("%j points at its place", async (text, details, message) => {
    const tables = { t: await memoryTable({ rows: numbered(1) }) };
    expect(await failureOf(rows(text, { tables }))).toMatchObject({
      code: "INVALID_EXPRESSION",
      details,
      message: expect.stringContaining(message),
    });
  });

  test("an unknown option is refused", async () => {
    expect((await failureOf(sql("SELECT 1", { table: {} }))).code).toBe("INVALID_ARGUMENT");
  });
});
