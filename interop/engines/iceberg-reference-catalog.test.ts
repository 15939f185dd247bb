import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { LocalStore, RestCatalog } from "varve";
import { testCatalogContract } from "../../packages/core/test/catalog/catalog-contract.js";
import { forwardTo, restRequestKind, startHttp } from "../../packages/core/test/catalog/faults.js";
import { ROWS, SCHEMA } from "../support/iceberg-samples.js";
import { sortRows, startPython } from "../support/python.js";
import { startReferenceCatalog } from "../support/reference-catalog.js";

let server, python, catalog;
beforeAll(async () => {
  server = await startReferenceCatalog();
  python = await startPython();
  const code = "from pyiceberg.catalog import load_catalog; catalog = load_catalog(uri=uri)";
  await python.run(code, { uri: server.uri });
  catalog = new RestCatalog(server.uri);
  await catalog.createNamespace("db");
}, 600_000);
afterAll(async () => {
  await python?.close();
  await server?.stop();
});

const ours = async (table) => sortRows(await table.scan().toArray(), "id");
const idsOf = async (table) => (await ours(table)).map(({ id }) => id);
const theirs = async (name) =>
  sortRows(
    await python.run(`result = rows(catalog.load_table("db.${name}").scan().to_arrow())`),
    "id",
  );

describe.each([1, 2])("on V%i", (formatVersion) => {
  test("the catalog accepts each kind of commit, and PyIceberg reads the result", async () => {
    const name = `steps${formatVersion}`;
    const table = await catalog.createTable("db", name, {
      schema: SCHEMA,
      partitionBy: ["year(dt)", "st.x"],
      formatVersion,
    });
    const steps = [
      () => table.append(ROWS, { txn: { appId: "app", version: 1 } }),
      () => table.createTag("first"),
      () => table.append([{ id: 5 }, { id: 6 }]),
      () => table.delete({ where: "id = 5" }),
      () =>
        table.alter({
          addColumns: ["more string", "st.z int"],
          dropColumns: "bin",
          partitionBy: ["bucket(2, id)"],
        }),
      () => table.upsert([{ id: 2, more: "x", extra: true }], { on: ["id"], mergeSchema: true }),
      () => table.alter({ partitionBy: ["year(dt)"], properties: { "format-version": "2" } }),
      () => table.delete({ where: "id = 1" }),
      () => table.optimize({ rewriteAll: true }),
      () => table.restore({ ref: "first" }),
      () => table.dropTag("first"),
      () => table.vacuum({ retainMs: 0, allowShortRetention: true }),
    ];
    for (const step of steps) {
      await step();
      expect(await theirs(name)).toEqual(await ours(table));
    }
    const nulls = Object.fromEntries(
      (await table.snapshot()).schema.map(({ name }) => [name, null]),
    );
    await table.upsert([{ ...nulls, id: 1, more: "by key" }], {
      on: ["id"],
      equalityDeletes: true,
    });
    const reopened = await catalog.openTable("db", name);
    expect(await idsOf(reopened)).toEqual([1, 2, 3, 4]);
    expect(await reopened.txnVersion("app")).toBe(1n);
  });

  test("PyIceberg and our writers, one on a branch, race and lose no row", async () => {
    const name = `race${formatVersion}`;
    const table = await catalog.createTable("db", name, { schema: "id int", formatVersion });
    await table.append([{ id: 0 }]);
    await table.createBranch("audit");
    const peer = python.run(`
      from pyiceberg.exceptions import BadRequestError, CommitFailedException
      pending = list(range(1, 10))
      while pending:
          try:
              catalog.load_table("db.${name}").append(pa.table({"id": pa.array(pending[:1], pa.int32())}))
              pending.pop(0)
          except (BadRequestError, CommitFailedException):
              pass`);
    const writers = ["main", "main", "main", "audit"].map(async (branch, at) => {
      const writer = await catalog.openTable("db", name, { branch });
      for (let id = 10; id < 20; id++) await writer.append([{ id: id + at * 10 }]);
    });
    await Promise.all([peer, ...writers]);
    expect(await idsOf(table)).toEqual([...Array(40).keys()]);
    expect(await theirs(name)).toEqual(await ours(table));
    expect(await idsOf(await table.snapshot({ ref: "audit" }))).toHaveLength(11);
  });
});

test.each([1, 2, 3])(
  "a V%i table is created with its rows in one commit",
  async (formatVersion) => {
    const name = `staged${formatVersion}`;
    const options = { schema: SCHEMA, partitionBy: ["year(dt)"], formatVersion, rows: ROWS };
    const table = await catalog.createTable("db", name, options);
    expect(await theirs(name)).toEqual(await ours(table));
    const code = `
    metadata = catalog.load_table("db.${name}").metadata
    result = [metadata.format_version, len(metadata.snapshots), len(metadata.metadata_log)]`;
    expect(await python.run(code)).toEqual([formatVersion, 1, 0]);
  },
);

describe("the contract", () => {
  async function start() {
    const fixture = {
      storage: new LocalStore(server.folder),
      warehouse: `file://${server.folder}/elsewhere`,
    };
    const kindOf = ({ json }) => restRequestKind(json);
    const { origin, stop } = await startHttp(forwardTo(server.uri), { fixture, kindOf });
    return Object.assign(fixture, { stop, connect: () => new RestCatalog(origin) });
  }
  testCatalogContract({ formats: ["iceberg"], start });
});
