import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { Lake, RestCatalog, Table } from "varve";
import { rowsOf, temporaryFolder } from "../../packages/core/test/support/tables.js";
import {
  afterEachMaintenanceCommand,
  maintenanceRows,
  convertedTable,
} from "../support/maintenance-steps.js";
import { expectSameHistory, SHORT } from "../support/maintenance-steps.js";
import { sortRows, startPython } from "../support/python.js";
import { startRestCatalog } from "../support/rest-catalog.js";

let python;
beforeAll(async () => void (python = await startPython()), 600_000);
afterAll(() => python?.close());

const deltaRs =
  ({ path }) =>
  ({ version }) =>
    python.run("result = delta_rows(path, version=int(version))", { path, version });

test.each([
  ["plain", {}],
  ["with deletion vectors", { "delta.enableDeletionVectors": "true" }],
])(
  "delta-rs reads a Delta table, %s, and its history after each maintenance command",
  async (_, properties) => {
    await afterEachMaintenanceCommand({ properties }, (table, step) =>
      expectSameHistory(table, step, deltaRs(table)),
    );
  },
);

test.each([1, 2])(
  "PyIceberg reads a V%d table and its history after each maintenance command",
  async (formatVersion) => {
    const code = "result = rows(iceberg_table(path).scan(snapshot_id=snapshotId).to_arrow())";
    await afterEachMaintenanceCommand({ format: "iceberg", formatVersion }, (table, step) =>
      expectSameHistory(table, step, ({ snapshotId }) =>
        python.run(code, { path: table.path, snapshotId }),
      ),
    );
  },
);

test("delta-rs reads a converted table, also after optimize and vacuum", async () => {
  const table = await convertedTable();
  await expectSameHistory(table, "convert", deltaRs(table));
  await table.append(maintenanceRows(6, 4));
  await table.optimize();
  await table.vacuum(SHORT);
  await expectSameHistory(table, "vacuum", deltaRs(table));
  expect(await rowsOf(table)).toHaveLength(10);
});

test("we verify, restore and vacuum a table of delta-rs, which then writes on", async () => {
  const path = temporaryFolder();
  const write = (ids, mode) =>
    python.run(
      `write_deltalake(path, pa.table({"id": pa.array(ids, pa.int32()), "p": ["a b%é"] * len(ids)}), mode=mode, partition_by=["p"])`,
      { path, ids, mode },
    );
  await write([1, 2], "append");
  await write([3], "overwrite");
  await python.run("DeltaTable(path).create_checkpoint()", { path });
  await write([4], "append");
  const table = await Table.open(path);
  expect((await table.verify({ deep: true })).faults).toEqual([]);
  await table.restore({ version: 0 });
  expect(await table.vacuum(SHORT)).toMatchObject({ filesDeleted: 2, versionsExpired: 3 });
  await write([5], "append");
  const theirs = sortRows(await python.run("result = delta_rows(path)", { path }), "id");
  expect(theirs.map(({ id }) => id)).toEqual([1, 2, 5]);
  expect(await rowsOf(table)).toEqual(theirs);
});

test("tags, restore and vacuum work through a REST catalog whose bucket takes only Iceberg's files", async () => {
  const server = await startRestCatalog();
  try {
    const catalog = new RestCatalog(server.uri, {
      warehouse: server.warehouse,
      storage: server.storage,
    });
    await catalog.createNamespace("db");
    const table = await catalog.createTable("db", "t", { schema: "id int" });
    for (const id of [1, 2, 3, 4]) await table.overwrite([{ id }]);
    await table.createTag("two", { version: 2 });
    await table.restore({ version: 3 });
    const result = await table.vacuum({ retainMs: 0, allowShortRetention: true });
    expect(result).toMatchObject({ versionsExpired: 2, held: [{ name: "two" }], otherTables: [] });
    expect(result.filesDeleted).toBeGreaterThan(2);
    const code = `
      from pyiceberg.catalog import load_catalog
      table = load_catalog(**properties).load_table("db.t")
      result = [rows(table.scan().use_ref(ref).to_arrow()) for ref in ["main", "two"]]`;
    expect(await python.run(code, { properties: server.properties })).toEqual([
      [{ id: 3 }],
      [{ id: 2 }],
    ]);
    expect((await table.verify({ deep: true })).faults).toEqual([]);
  } finally {
    await server.stop();
  }
}, 600_000);

test("PyIceberg reads a table whose manifests maintain has merged", async () => {
  const path = temporaryFolder();
  const table = await Table.create(path, {
    format: "iceberg",
    schema: "id int",
    partitionBy: ["id"],
  });
  for (let id = 0; id < 20; id++) await table.append([{ id }]);
  await new Lake(path).maintain();
  const code = `table = iceberg_table(path)
ids = sorted(table.scan(row_filter="id >= 17").to_arrow()["id"].to_pylist())
result = [len(table.current_snapshot().manifests(table.io)), ids]`;
  expect(await python.run(code, { path })).toEqual([1, [17, 18, 19]]);
});
