import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { tableFromArrays } from "apache-arrow";
import { expr, fromFiles, schemaToString } from "varve";
import { sql } from "varve/sql";
import { memoryTable, rowsOf, temporaryFolder } from "../support/tables.js";
import { editMetadata, icebergTable, idsOf, manifestsOf, metadataOf, withIds } from "./support.js";

const v3Table = (options) => icebergTable({ formatVersion: 3, ...options });
const fieldsOf = async (table) => (await metadataOf(table)).schemas.at(-1).fields;

describe("defaults", () => {
  test.each([
    ["boolean", "true", true, true],
    ["int", "-1", -1, -1],
    ["long", "-9223372036854775808", -(2n ** 63n), -(2n ** 63n)],
    ["float", "0.1", 0.1, Math.fround(0.1)],
    ["double", "1e-7", 1e-7, 1e-7],
    ["decimal(5,2)", "1.5", "1.50", "1.50"],
    ["string", "'it\\'s'", "it's", "it's"],
    ["binary", "X'00ff'", "00ff", Uint8Array.of(0, 255)],
    ["date", "date '2026-01-02'", "2026-01-02", "2026-01-02"],
    ["time", "'01:02:03'", "01:02:03.000000", "01:02:03.000000"],
    [
      "timestamp",
      "'2026-01-02 03:04:05'",
      "2026-01-02T03:04:05.000000+00:00",
      "2026-01-02T03:04:05.000000Z",
    ],
    [
      "timestamp_ns",
      "'2026-01-02 03:04:05.000000001'",
      "2026-01-02T03:04:05.000000001",
      "2026-01-02T03:04:05.000000001",
    ],
  ])("of type %s hold for old rows and for new ones", async (type, text, json, value) => {
    const table = await v3Table({ schema: "id int", rows: withIds(1) });
    await table.alter({ addColumns: `v ${type} not null default ${text}` });
    await table.append(withIds(2));
    expect((await fieldsOf(table))[1]).toMatchObject({
      "initial-default": json,
      "write-default": json,
    });
    expect(await rowsOf(await table.reopen())).toEqual([1, 2].map((id) => ({ id, v: value })));
  });

  test("count as the same when a definition is stated again in other words", async () => {
    const schema = "d decimal(5,2) default 1.5, t timestamp default '2026-01-02'";
    const snapshot = await (await v3Table({ schema, sortBy: ["d"] })).snapshot();
    snapshot.assertDefinition({ schema, sortBy: ["D asc"] });
    expect(() => snapshot.assertDefinition({ schema: "d decimal(5,2) default 2" })).toThrow(
      /has the column/,
    );
    expect(() => snapshot.assertDefinition({ sortBy: ["d desc"] })).toThrow(/is sorted by d\./);
  });

  test("can change for new rows, while old ones keep theirs, also through a rewrite", async () => {
    const table = await v3Table({ schema: "id int", rows: withIds(1) });
    await table.alter({ addColumns: "v int default 7" });
    await table.alter({ defaults: { v: "8" }, widenColumns: "v long" });
    await table.append([{ id: 2 }, { id: 3, v: null }]);
    await table.alter({ defaults: { v: null } });
    await table.append(withIds(4));
    const values = async () => (await rowsOf(table)).map(({ v }) => v);
    expect(await values()).toEqual([7n, 8n, null, null]);
    expect(await idsOf(table, { where: "v = 7" })).toEqual([1]);
    expect(await idsOf(table, { where: "v is null" })).toEqual([3, 4]);
    await table.optimize();
    expect(await values()).toEqual([7n, 8n, null, null]);
  });

  test("reach the fields of structs, in rows, Arrow data and expressions", async () => {
    const schema = "id int, p struct<x:int>, ps array<struct<x:int>>";
    const table = await v3Table({
      schema,
      rows: [{ id: 1, p: { x: 1 }, ps: [{ x: 1 }] }, { id: 2 }],
    });
    await table.alter({ addColumns: ["p.y int default 5", "ps.element.y int default 6"] });
    await table.alter({ defaults: { "p.y": "9" } });
    await table.append([
      { id: 3, p: { x: 3 }, ps: [{}] },
      { id: 4, p: { y: null } },
    ]);
    await table.append(tableFromArrays({ id: Int32Array.of(5), p: [{ x: 5 }] }));
    await table.append(withIds(6));
    await table.update({ set: { p: expr`named_struct('x', 6)` }, where: "id = 6" });
    const rows = await rowsOf(await table.reopen());
    expect(rows.map(({ p }) => p && p.y)).toEqual([5, null, 9, null, 9, 9]);
    expect([rows[0].ps, rows[2].ps]).toEqual([[{ x: 1, y: 6 }], [{ x: null, y: 6 }]]);
    expect(await idsOf(table, { where: "p.y = 5" })).toEqual([1]);
    expect(await idsOf(table, { where: "p.y is null" })).toEqual([2, 4]);
  });

  test("of another engine's struct, list and map are built from their parts", async () => {
    const table = await v3Table({ schema: "id int", rows: withIds(1) });
    await table.alter({
      addColumns: [
        "p struct<x:int default 1, y:int default 2>",
        "l array<int>",
        "m map<string,int>",
      ],
    });
    await editMetadata(table, ({ schemas }) => {
      const [, p, l, m] = schemas.at(-1).fields;
      for (const key of ["initial-default", "write-default"]) {
        [p[key], l[key], m[key]] = [{}, [1, 2], { keys: ["a"], values: [1] }];
      }
    });
    await table.append(withIds(2));
    const expected = { p: { x: 1, y: 2 }, l: [1, 2], m: new Map([["a", 1]]) };
    expect(await rowsOf(table)).toEqual([1, 2].map((id) => ({ id, ...expected })));
    expect(await rowsOf(table, { columns: ["p.y"] })).toEqual([{ "p.y": 2 }, { "p.y": 2 }]);
  });

  test.each([
    ["t timestamp default current_timestamp()", /as a constant/],
    ["l array<int> default array(1)", /only default to null/],
    ["n int not null default null", /cannot be null/],
    ["n int not null", /NOT NULL/],
  ])("refuse %s", async (addColumns, message) => {
    await expect((await v3Table()).alter({ addColumns })).rejects.toThrow(message);
  });
});

describe("nanosecond timestamps", () => {
  const schema = "id int, local timestamp_ns, at timestamptz_ns";
  const rows = [
    "1969-12-31T23:59:59.999999999",
    "2026-01-02T03:04:05.000000001",
    "2026-01-02T03:04:05.000000002",
  ].map((local, id) => ({ id, local, at: `${local}Z` }));

  test.each([[[]], [["local"]], [["day(at)", "bucket(4, local)"]]])(
    "keep every digit, partitioned by %j",
    async (partitionBy) => {
      const table = await v3Table({ schema, partitionBy, rows });
      await table.optimize({ rewriteAll: true });
      const reopened = await table.reopen();
      expect(await rowsOf(reopened)).toEqual(rows);
      for (const [where, ids] of [
        ["local = '2026-01-02 03:04:05.000000001'", [1]],
        ["at > '2026-01-02T04:04:05.000000001+01:00'", [2]],
        ["at > timestamp '2026-01-02 03:04:05'", [1, 2]],
        ["at < date '1970-01-01'", [0]],
        ["year(local) = 2026", [1, 2]],
      ]) {
        expect([where, await idsOf(reopened, { where })]).toEqual([where, ids]);
      }
      expect((await reopened.verify({ deep: true })).faults).toEqual([]);
    },
  );

  test("pass through Arrow and interval arithmetic whole", async () => {
    const table = await v3Table({ schema, rows });
    const arrow = await table.scan().toArrow();
    await table.overwrite(arrow);
    await table.update({ set: { local: expr`local + interval 1 month` }, where: "id = 1" });
    expect(await rowsOf(table)).toEqual(
      rows.with(1, { ...rows[1], local: "2026-02-02T03:04:05.000000001" }),
    );
    const micros = await memoryTable({ schema: "id int, local timestamp_ntz, at timestamp" });
    await expect(micros.append(arrow)).rejects.toThrow(/holds nanoseconds/);
  });

  test.each(["csv", "jsonl", "parquet", "arrow"])(
    "pass through a file of %s whole",
    async (format) => {
      const table = await v3Table({ schema, rows });
      const path = join(temporaryFolder(), `rows.${format}`);
      await writeFile(path, table.scan().encode(format));
      await table.overwrite(fromFiles(path));
      expect(await rowsOf(table)).toEqual(rows);
    },
  );

  test("are queried in SQL, beside the other new types", async () => {
    const table = await v3Table({ schema, rows });
    await table.alter({ addColumns: ["n int default 7", "g geometry", "u unknown"] });
    const query = "SELECT local, n, g, u FROM t WHERE at > '2026-01-02 03:04:05.000000001'";
    const result = await sql(query, { tables: { t: table } });
    expect(await result.toArray()).toEqual([{ local: rows[2].local, n: 7, g: null, u: null }]);
  });

  test.each([
    ["2263-01-01T00:00:00", /reaches only/],
    ["2026-01-01T00:00:00.0000000001", /finer than a nanosecond/],
  ])("refuse %s", async (local, message) => {
    await expect((await v3Table({ schema })).append([{ local }])).rejects.toThrow(message);
  });
});

test("variants and shapes are kept, and shapes get no bounds", async () => {
  const schema = "id integer, v variant, g geometry, h geography('srid:4269',karney)";
  const point = new Uint8Array(Buffer.from("0101000000000000000000f03f0000000000000040", "hex"));
  const rows = [
    { id: 1, v: { a: [1, "x"] }, g: point, h: point },
    { id: 2, v: null, g: null, h: null },
  ];
  const table = await v3Table({ schema, rows });
  await table.optimize({ rewriteAll: true });
  const reopened = await table.reopen();
  expect(await rowsOf(reopened)).toEqual(rows);
  expect(schemaToString((await reopened.snapshot()).schema)).toBe(schema);
  expect((await fieldsOf(table)).map(({ type }) => type)).toEqual([
    "int",
    "variant",
    "geometry",
    "geography(srid:4269, karney)",
  ]);
  const [{ file }] = (await manifestsOf(table)).data;
  expect(file.metrics().lower_bounds.map(({ key }) => key)).toEqual([1]);
  await expect(table.alter({ partitionBy: ["g"] })).rejects.toThrow(/does not apply/);
});

test("unknown widens to any type, and another engine's widened dates are read", async () => {
  const table = await v3Table({
    schema: "id int, u unknown, d date, e date",
    rows: [{ id: 1, d: "2026-01-02", e: "2026-01-02" }],
  });
  expect((await fieldsOf(table))[1].type).toBe("unknown");
  await table.alter({ widenColumns: "u string" });
  await expect(table.alter({ widenColumns: "d timestamp_ntz" })).rejects.toThrow(/cannot change/);
  await editMetadata(table, ({ schemas }) => {
    const [, , d, e] = schemas.at(-1).fields;
    [d.type, e.type] = ["timestamp", "timestamp_ns"];
  });
  await table.append([{ id: 2, u: "x" }]);
  expect(
    await rowsOf(table, { where: "d = '2026-01-02' and e = '2026-01-02' and u is null" }),
  ).toEqual([
    { id: 1, u: null, d: "2026-01-02T00:00:00.000000", e: "2026-01-02T00:00:00.000000000" },
  ]);
});

test.each(["timestamp_ns", "geometry"])("%s is refused by V2 and by Delta", async (type) => {
  const schema = `id int, v ${type}`;
  await expect(icebergTable({ schema })).rejects.toThrow(/format-version 3/);
  await expect(memoryTable({ schema })).rejects.toThrow(/Delta tables do not have/);
});

test("unknown is refused by V2", async () => {
  await expect(icebergTable({ schema: "id int, v unknown" })).rejects.toThrow(/format-version 3/);
});
