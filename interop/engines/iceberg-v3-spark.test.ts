import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { expr, Table } from "varve";
import { sortRows, startSpark } from "../support/spark.js";

let spark;
beforeAll(async () => {
  spark = await startSpark();
}, 900_000);
afterAll(() => spark?.close());

const pathOf = (name) => join(spark.warehouse, "db", name);
const create = (name, options) =>
  Table.create(pathOf(name), { format: "iceberg", formatVersion: 3, ...options });
const ours = async (table) => sortRows(await table.scan().toArray(), "id");
const theirs = async (name, columns = "*") =>
  sortRows(await spark.sql(`SELECT ${columns} FROM iceberg.db.${name}`), "id");
const numbered = (count) =>
  Array.from({ length: count }, (_, id) => ({ id, part: `p${id % 2}`, n: id }));
const MERGE_ON_READ = Object.fromEntries(
  ["delete", "update", "merge"].map((verb) => [`write.${verb}.mode`, "merge-on-read"]),
);
const asProperties = (properties) =>
  Object.entries(properties)
    .map(([key, value]) => `'${key}' = '${value}'`)
    .join(", ");

async function feedOf(table) {
  const { version } = await table.snapshot();
  const changes = await table.changes({ fromVersion: version }).toArray();
  return changes.map((change) => `${change._change_type} ${change.id}`).sort();
}

test("Spark and Varve take turns on an upgraded table, and every row keeps its id", async () => {
  const name = "iceberg.db.turns";
  const run = (text) => () => spark.sql(text.replace("$", name));
  const call = (procedure) =>
    run(
      `CALL iceberg.system.${procedure}(table => 'db.turns', options => map('rewrite-all', 'true'))`,
    );
  const table = await create("turns", {
    schema: "id int, part string, n int",
    partitionBy: ["part"],
    formatVersion: 2,
    // One delete file then names several data files, which a vector must take in but not remove.
    properties: { ...MERGE_ON_READ, "write.delete.granularity": "partition" },
    rows: numbered(8),
  });
  await table.append(numbered(16).slice(8));
  await run("DELETE FROM $ WHERE id in (0, 8)")();
  await table.delete({ where: "id = 1" });
  await table.alter({ formatVersion: 3 });

  const steps = [
    [() => table.delete({ where: "id in (2, 3)" }), 11],
    [run("DELETE FROM $ WHERE id in (4, 10)"), 9],
    [() => table.update({ set: { n: -1 }, where: "id in (5, 6)" }), 9],
    [run("UPDATE $ SET n = n + 100 WHERE id in (6, 7)"), 9],
    [call("rewrite_position_delete_files"), 9],
    [() => table.alter({ renameColumns: { n: "v" }, addColumns: "tag string default 'old'" }), 9],
    [() => table.upsert([{ id: 9, v: 0 }, { id: 20 }], { on: ["id"] }), 10],
    [() => table.optimize({ rewriteAll: true }), 10],
    [run("INSERT INTO $ (id, part, v) VALUES (21, 'p0', 1)"), 11],
    [() => table.delete({ where: "id = 12" }), 10],
    [call("rewrite_data_files"), 10],
    [() => table.update({ set: { v: expr`v + 1` }, where: "id > 13" }), 10],
    [() => table.vacuum({ retainMs: 0, allowShortRetention: true }), 10],
  ];
  const rowIds = new Map();
  for (const [step, count] of steps) {
    await step();
    const rows = await theirs(
      "turns",
      "*, _row_id AS row_id, _last_updated_sequence_number AS updated",
    );
    const withLineage = sortRows(await table.scan({ lineage: true }).toArray(), "id");
    const mine = await ours(table);
    expect(mine).toHaveLength(count);
    expect(rows).toMatchObject(mine);
    expect(rows.map(({ updated }) => updated)).toEqual(
      withLineage.map((row) => row._commit_version),
    );
    for (const { id, row_id: rowId } of rows) {
      expect([id, rowId]).toEqual([id, rowIds.get(id) ?? rowId]);
      rowIds.set(id, rowId);
    }
  }
  expect(new Set(rowIds.values()).size).toBe(rowIds.size);
  expect((await table.verify({ deep: true })).faults).toEqual([]);
}, 900_000);

test.each([
  ["vectors", MERGE_ON_READ],
  ["copies", {}],
])(
  "we read Spark's V3 table of %s, and pair its updates",
  async (name, properties) => {
    const run = (text) => spark.sql(text.replace("$", `iceberg.db.${name}`));
    await run(
      `CREATE TABLE $ (id int, n int) USING iceberg TBLPROPERTIES (${asProperties({ ...properties, "format-version": 3 })})`,
    );
    await run("INSERT INTO $ SELECT id, id FROM range(6)");
    await run("DELETE FROM $ WHERE id = 0");
    await run("ALTER TABLE $ RENAME COLUMN n TO v");
    await run(`MERGE INTO $ t USING (VALUES 1, 2, 9 AS s(id)) ON t.id = s.id
    WHEN MATCHED AND s.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET v = -1 WHEN NOT MATCHED THEN INSERT (id, v) VALUES (s.id, 0)`);
    const table = await Table.open(pathOf(name));
    expect(await ours(table)).toEqual(await theirs(name));
    expect(await feedOf(table)).toEqual([
      "delete 1",
      "insert 9",
      "update_postimage 2",
      "update_preimage 2",
    ]);
  },
  900_000,
);

test("each reads the other's variants, unknown columns and defaults", async () => {
  const table = await create("types", {
    schema: "id int, v variant, u unknown, p struct<x:int>",
    rows: [{ id: 1, v: { a: [1, "x"] }, p: { x: 1 } }],
  });
  await table.alter({
    addColumns: [
      "p.y int default 5",
      "d decimal(5,2) default 1.5",
      "t timestamp default '2026-01-02'",
    ],
  });
  await spark.sql(`INSERT INTO iceberg.db.types (id, v) VALUES (2, parse_json('{"b":true}'))`);
  const rest = { u: null, d: "1.50", t: "2026-01-02T00:00:00.000000Z" };
  expect(await ours(table)).toEqual([
    { id: 1, v: { a: [1, "x"] }, p: { x: 1, y: 5 }, ...rest },
    { id: 2, v: { b: true }, p: null, ...rest },
  ]);
  expect(await theirs("types", "id, to_json(v) AS v, u, p, d, t")).toEqual([
    { id: 1, v: '{"a":[1,"x"]}', p: { x: 1, y: 5 }, ...rest },
    { id: 2, v: '{"b":true}', p: null, ...rest },
  ]);
}, 900_000);

/** Reads a column with Iceberg's own Java reader, for the types that Spark lacks. */
function javaValues(name, column) {
  return spark.run(
    `jvm = spark._jvm
table = jvm.org.apache.iceberg.hadoop.HadoopTables(spark._jsc.hadoopConfiguration()).load(args[0])
records = jvm.org.apache.iceberg.data.IcebergGenerics.read(table).select(jvm.java.util.Collections.singletonList(args[1])).build().iterator()
result = []
while records.hasNext():
    value = records.next().getField(args[1])
    if hasattr(value, "getClass") and "ByteBuffer" in value.getClass().getName():
        value = bytes(jvm.org.apache.iceberg.util.ByteBuffers.toByteArray(value))
    result.append(value.hex() if isinstance(value, bytes) else str(value))`,
    [pathOf(name), column],
  );
}

test("Iceberg's Java library reads our nanosecond timestamps", async () => {
  const local = "2026-01-02T03:04:05.000000001";
  await create("nanos", {
    schema: "local timestamp_ns, at timestamptz_ns",
    partitionBy: ["bucket(4, local)", "day(at)"],
    rows: [{ local, at: `${local}Z` }],
  });
  expect(await javaValues("nanos", "local")).toEqual([local]);
  expect(await javaValues("nanos", "at")).toEqual([`${local}Z`]);
}, 900_000);

test("Iceberg's Java library reads our shapes", async () => {
  const point = Buffer.from("0101000000000000000000f03f0000000000000040", "hex");
  await create("shapes", {
    schema: "id int, g geometry, h geography('srid:4269', karney)",
    rows: [{ id: 1, g: point, h: point }],
  });
  for (const column of ["g", "h"]) {
    expect(await javaValues("shapes", column)).toEqual([point.toString("hex")]);
  }
}, 900_000);
