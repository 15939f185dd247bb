import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { RestCatalog } from "varve";
import { ROWS, SCHEMA } from "../support/iceberg-samples.js";
import { sortRows, startPython } from "../support/python.js";
import { startRestCatalog } from "../support/rest-catalog.js";

let server, python, catalog;
beforeAll(async () => {
  server = await startRestCatalog();
  python = await startPython({ env: server.env });
  const code = "from pyiceberg.catalog import load_catalog; catalog = load_catalog(**properties)";
  await python.run(code, { properties: server.properties });
  catalog = new RestCatalog(server.uri, { warehouse: server.warehouse, storage: server.storage });
  await catalog.createNamespace("db");
}, 600_000);
afterAll(async () => {
  await python?.close();
  await server?.stop();
});

const ours = async (table) => sortRows(await table.scan().toArray(), "id");
const theirs = async (name) =>
  sortRows(
    await python.run(`result = rows(catalog.load_table("db.${name}").scan().to_arrow())`),
    "id",
  );

test("namespaces and tables are created, listed and dropped", async () => {
  await catalog.createNamespace("scratch");
  await catalog.createNamespace("scratch", { ifNotExists: true });
  expect(await catalog.listNamespaces()).toEqual(expect.arrayContaining([["db"], ["scratch"]]));
  await catalog.createTable("scratch", "t", { schema: "id int" });
  expect(await catalog.listTables("scratch")).toEqual(["t"]);
  await expect(catalog.dropNamespace("scratch")).rejects.toMatchObject({ code: "CATALOG_FAILED" });
  await catalog.dropTable("scratch", "t");
  await expect(catalog.openTable("scratch", "t")).rejects.toMatchObject({
    code: "TABLE_NOT_FOUND",
  });
  await catalog.dropNamespace("scratch");
  expect(await catalog.listNamespaces()).not.toContainEqual(["scratch"]);
});

test("PyIceberg reads our table through the catalog after each kind of change", async () => {
  const table = await catalog.createTable("db", "ours", {
    schema: SCHEMA,
    partitionBy: ["year(dt)"],
  });
  await table.append(ROWS, { txn: { appId: "app", version: 1 } });
  expect(await theirs("ours")).toEqual(ROWS);
  const steps = [
    () => table.append([{ id: 5 }, { id: 6 }]),
    () => table.delete({ where: "id = 5" }),
    () => table.alter({ addColumns: "more string", partitionBy: ["bucket(2, id)"] }),
    () => table.upsert([{ id: 2, more: "x" }], { on: ["id"] }),
    () => table.optimize({ rewriteAll: true }),
    () => table.restore({ version: 2 }),
  ];
  for (const step of steps) {
    await step();
    expect(await theirs("ours")).toEqual(await ours(table));
  }
  const nulls = Object.fromEntries((await table.snapshot()).schema.map(({ name }) => [name, null]));
  await table.upsert([{ ...nulls, id: 1, more: "by key" }], { on: ["id"], equalityDeletes: true });
  const reopened = await catalog.openTable("db", "ours");
  expect((await ours(reopened)).map(({ id }) => id)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(await reopened.txnVersion("app")).toBe(1n);
});

// They take turns, because this server can accept two simultaneous commits on one base.
test("we extend PyIceberg's table, and a commit on a stale base follows PyIceberg's", async () => {
  await python.run(`catalog.create_table("db.shared", pa.schema([("id", pa.int32())]))`);
  const table = await catalog.openTable("db", "shared");
  for (const id of [0, 2]) {
    const basedOn = await table.snapshot();
    // Only a change to what was read conflicts.
    await basedOn.scan({ where: "id < 0" }).toArray();
    await python.run(
      `catalog.load_table("db.shared").append(pa.table({"id": pa.array([${id}], pa.int32())}))`,
    );
    await table.append([{ id: id + 1 }], { basedOn });
  }
  const expected = [0, 1, 2, 3].map((id) => ({ id }));
  expect(await theirs("shared")).toEqual(expected);
  expect(await ours(await catalog.openTable("db", "shared"))).toEqual(expected);
});
