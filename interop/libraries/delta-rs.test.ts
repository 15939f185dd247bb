import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { diskTable, rowsOf, temporaryFolder } from "../../packages/core/test/support/tables.js";
import { EVERY_TYPE, PARTITIONABLE, SECOND_ROW_FILTERS } from "../support/delta-samples.js";
import { sortRows, startPython } from "../support/python.js";

let python;
beforeAll(async () => void (python = await startPython()), 600_000);
afterAll(() => python?.close());

async function theirRows(path, where = "true") {
  const query = `SELECT * FROM t WHERE ${where}`;
  return sortRows(await python.run("result = delta_rows(path, query)", { path, query }), "id");
}

/** Leaves a reader nothing but the checkpoint for the versions before `version`. */
function dropCommitsBefore(path, version) {
  const log = join(path, "_delta_log");
  for (const name of readdirSync(log)) {
    if (name.endsWith(".json") && parseInt(name, 10) < version) rmSync(join(log, name));
  }
}

async function everyType(options) {
  const table = await diskTable({ schema: EVERY_TYPE.schema, ...options });
  for (const row of EVERY_TYPE.rows) await table.append([row]);
  return table;
}

describe("delta-rs reads our table of every type", () => {
  test.each([
    ["plain", {}],
    ["partitioned", { partitionBy: PARTITIONABLE }],
    ["in zstd", { properties: { "delta.parquet.compression.codec": "zstd" } }],
    ["mapped by name", { properties: { "delta.columnMapping.mode": "name" } }],
    ["with V2 checkpoints", { properties: { "delta.checkpointPolicy": "v2" } }],
    [
      "with statistics as a struct",
      { properties: { "delta.checkpoint.writeStatsAsStruct": "true" } },
    ],
  ])("%s, from its commits and from its checkpoint", async (_, options) => {
    const table = await everyType(options);
    expect(await theirRows(table.path)).toEqual(EVERY_TYPE.rows);
    await table.checkpoint();
    dropCommitsBefore(table.path, 3);
    expect(await theirRows(table.path)).toEqual(EVERY_TYPE.rows);
  });

  test("under filters that go by our statistics", async () => {
    const { path } = await everyType({});
    for (const where of SECOND_ROW_FILTERS) {
      expect([where, await theirRows(path, where)]).toEqual([where, [EVERY_TYPE.rows[1]]]);
    }
  });
});

test("delta-rs reads our deletion vectors, history, txns and old versions", async () => {
  const properties = { "delta.enableDeletionVectors": "true", "delta.checkpointInterval": "2" };
  const rows = [1, 2, 3].map((id) => ({ id }));
  const table = await diskTable({ schema: "id int", properties, rows });
  await table.delete({ where: "id = 1" });
  await table.delete({ where: "id = 3", txn: { appId: "app", version: 2n ** 60n } });
  expect(await theirRows(table.path)).toEqual([{ id: 2 }]);
  const code = `
    table = DeltaTable(path)
    result = [[commit["operation"] for commit in table.history()],
              table.transaction_version("app"), len(delta_rows(path, version=1))]`;
  expect(await python.run(code, { path: table.path })).toEqual([
    ["DELETE", "DELETE", "CREATE TABLE AS SELECT"],
    2n ** 60n,
    2,
  ]);
});

test.each([
  ["plain", []],
  ["partitioned", PARTITIONABLE],
])("we read and extend a %s table of delta-rs, which reads it back", async (_, partitionBy) => {
  const { path: source } = await everyType({});
  const path = join(temporaryFolder(), "theirs");
  await python.run(
    `
    data = DeltaTable(source).to_pyarrow_table()
    for row in range(3):
        write_deltalake(path, data.slice(row, 1), mode="append", partition_by=partitionBy or None)
    DeltaTable(path).create_checkpoint()`,
    { source, path, partitionBy },
  );
  dropCommitsBefore(path, 2);
  const table = await Table.open(path);
  expect(await rowsOf(table)).toEqual(EVERY_TYPE.rows);
  for (const where of SECOND_ROW_FILTERS) {
    expect([where, await rowsOf(table, { where })]).toEqual([where, [EVERY_TYPE.rows[1]]]);
  }

  const more = EVERY_TYPE.rows.map((row) => ({ ...row, id: row.id + 3 }));
  await table.append(more);
  await table.delete({ where: "id = 1" });
  await table.checkpoint();
  expect(await theirRows(path)).toEqual([...EVERY_TYPE.rows.slice(1), ...more]);
  await python.run(`DeltaTable(path).delete("id = 5")`, { path });
  expect((await rowsOf(table)).map(({ id }) => id)).toEqual([2, 3, 4, 6]);
});

test("a constraint that delta-rs adds holds on our writes, and ours on its writes", async () => {
  const table = await diskTable({ schema: "id long", constraints: { small: "id < 10" } });
  const { path } = table;
  await python.run(`DeltaTable(path).alter.add_constraint({"positive": "id > 0"})`, { path });
  await expect(table.append([{ id: 0 }])).rejects.toThrow("positive");
  const append = `write_deltalake(path, pa.table({"id": [10]}), mode="append")`;
  await expect(python.run(append, { path })).rejects.toThrow(/Invalid data|violat/i);
  expect(await rowsOf(table)).toEqual([]);
});

test("delta-rs ignores our commits' checksums, and we accept its commits, which have none", async () => {
  const table = await diskTable({ schema: "id long", rows: [{ id: 1 }] });
  const first = readFileSync(join(table.path, "_delta_log", `${"0".repeat(20)}.json`), "utf8");
  expect(first).toContain('"varveChecksum"');
  const code = `
import deltalake, pyarrow
deltalake.write_deltalake(path, pyarrow.table({"id": [2]}), mode="append")
result = len(list(deltalake.DeltaTable(path).history()))`;
  expect(await python.run(code, { path: table.path })).toBe(2);
  expect((await theirRows(table.path)).map(({ id }) => Number(id))).toEqual([1, 2]);
  expect(await table.verify({ deep: true })).toMatchObject({ ok: true, rowsChecked: 2 });
});
