import { randomUUID } from "node:crypto";
import { describe, expect, test } from "@jest/globals";
import { MemoryStore, Table } from "varve";
import { DAY, drain, FORMATS, idsOf, NOW, pass, pathsOf } from "../maintenance/support.js";
import { addAction, commitActions, putFile, removeAction } from "../maintenance/support.js";
import { replacedTable, rows, SCHEMA } from "../maintenance/support.js";
import { memoryTable, rowsOf, storedFiles } from "../support/tables.js";

describe.each(FORMATS)("%s", (_, flavour) => {
  test("vacuum reports a user's own files, and deletes only what a writer left", async () => {
    const table = await replacedTable(flavour, 1);
    const own = [
      "January export.parquet",
      `data/export-${randomUUID()}.parquet`,
      `exports/part-00000-${randomUUID()}-c000.snappy.parquet`,
      "notes.txt",
    ];
    const [{ path }] = await table.files();
    const orphan = path.replace(/[\da-f-]{36}(?=\.)/, randomUUID());
    for (const each of [...own, orphan]) await putFile(table, each);
    pass(40 * DAY);
    expect((await table.vacuum()).otherFiles).toEqual(own);
    expect(await pathsOf(table)).toEqual(expect.arrayContaining(own));
    expect(await pathsOf(table)).not.toContain(orphan);
  });

  test("retention counts from when a version was replaced", async () => {
    const table = await replacedTable(flavour, 1);
    pass(20 * DAY);
    await table.overwrite(rows(2));
    await table.vacuum();
    expect(await idsOf(table, { version: 1 })).toEqual([1]);
    pass(8 * DAY);
    await table.vacuum();
    await expect(idsOf(table, { version: 1 })).rejects.toThrow();
  });

  test("vacuum heeds a consumer whose positions lie elsewhere, until it is dropped", async () => {
    const table = await replacedTable(flavour, 1);
    const positions = new MemoryStore();
    await drain(table, "far", { positions });
    await table.overwrite(rows(2));
    await table.overwrite(rows(3));
    expect((await table.vacuum(NOW)).held).toMatchObject([{ kind: "consumer", name: "far" }]);
    expect(await table.consumers()).toMatchObject([{ name: "far", lagVersions: 2 }]);
    expect(await drain(table, "far", { positions })).toHaveLength(4);
    expect((await table.vacuum(NOW)).held).toEqual([]);

    await table.overwrite(rows(4));
    await table.dropConsumer("far");
    expect((await table.vacuum(NOW)).held).toEqual([]);
  });

  test("a consumer that the table cannot record runs only with allowUnprotected", async () => {
    const table = await (await replacedTable(flavour, 1)).reopen({ readOnly: true });
    const positions = new MemoryStore();
    await expect(drain(table, "far", { positions })).rejects.toThrow(/allowUnprotected/);
    expect(await table.consumers({ positions })).toEqual([]);
    expect(await drain(table, "far", { positions, allowUnprotected: true })).toEqual(["insert 1"]);
  });

  test("a consumer goes on with another selection only after a reset, or if that is allowed", async () => {
    const table = await memoryTable({ ...flavour, schema: SCHEMA, rows: rows(1, 2) });
    expect(await drain(table, "c", { where: "id = 1" })).toEqual(["insert 1"]);
    expect(await drain(table, "c", { where: "ID=1" })).toEqual([]);
    for (const other of [{}, { where: "id = 2" }, { where: "id = 1", columns: ["id"] }]) {
      await expect(drain(table, "c", other)).rejects.toMatchObject({ code: "CONSUMER_CHANGED" });
    }
    await drain(table, "c", { where: "id = 2", allowSelectionChange: true });
    expect(await drain(table, "c", { where: "id = 2" })).toEqual([]);
    await table.resetConsumer("c");
    expect(await drain(table, "c")).toEqual(["insert 1", "insert 2"]);
  });

  test.each([1, 100])("a mirror refuses a shared key, in batches of %i", async (maxRows) => {
    const table = await memoryTable({ ...flavour, schema: SCHEMA, rows: rows(1) });
    await table.append([{ id: 1, name: "twin" }]);
    const copy = await memoryTable({ schema: SCHEMA });
    await expect(
      table.consumer("m", { follow: false, maxRows }).mirrorTo(copy, { on: ["id"] }),
    ).rejects.toThrow(/Two rows have the key id = 1/);
  });

  test("appendTo refuses options that the table does not have, and takes those that it has", async () => {
    const stated = { ...flavour, schema: "id int, n short", properties: { owner: "ops" } };
    const { storage } = await memoryTable(stated);
    const append = (options) =>
      Table.appendTo("memory:///table", [{ id: 1 }], { ...options, storage });
    for (const other of [
      { schema: "id long" },
      { schema: "id int not null" },
      { schema: "id int, more int" },
      { properties: { owner: "sales" } },
      { properties: { team: "a" } },
      { partitionBy: ["n"] },
      { constraints: { positive: "id > 0" } },
      flavour.format
        ? { properties: { "format-version": "3" } }
        : { properties: { "delta.feature.vacuumProtocolCheck": "supported" } },
    ]) {
      await expect(append(other)).rejects.toThrow();
    }
    const same = flavour.format ? { formatVersion: 2 } : { schema: "ID int" };
    expect((await append({ ...stated, ...same })).version).toBe(1);
  });
});

test("vacuum deletes a file of any name that an old Delta commit removed", async () => {
  const table = await memoryTable({ schema: SCHEMA });
  await putFile(table, "January.parquet");
  await commitActions(table, 1, addAction("January.parquet", 1));
  await commitActions(table, 2, removeAction("January.parquet"));
  await table.append(rows(1));
  pass(10 * DAY);
  await table.checkpoint();
  expect(await (await table.reopen()).vacuum()).toMatchObject({ filesDeleted: 1, otherFiles: [] });
});

test("an Iceberg snapshot that a restore has just left stays", async () => {
  const table = await replacedTable({ format: "iceberg" }, 2);
  pass(20 * DAY);
  await table.restore({ version: 1 });
  await table.vacuum();
  expect(await idsOf(table, { version: 2 })).toEqual([2]);
});

describe("an Iceberg V1 table of another engine", () => {
  const VERSION = /metadata\/v(\d+)\.metadata\.json/;
  const textOf = async ({ storage }, path) =>
    Buffer.from((await storage.get(path)).bytes).toString();

  /** Versions 1 to 4 hold that id. A last commit expires the first two, as `clearsParent` says. */
  async function expiredTable(clearsParent) {
    const table = await memoryTable({ format: "iceberg", formatVersion: 1, schema: SCHEMA });
    for (const id of [1, 2, 3, 4]) {
      pass(1000);
      await table.overwrite(rows(id));
    }
    const files = (await storedFiles(table)).filter((path) => VERSION.test(path));
    for (const path of files) {
      const foreign = (await textOf(table, path)).replaceAll('"varve.version"', '"other"');
      await table.storage.put(path, Buffer.from(foreign));
    }
    // Ids exceed what a number holds.
    const quoted = (await textOf(table, files.at(-1))).replace(/(snapshot-id":)(\d+)/g, '$1"#$2"');
    const metadata = JSON.parse(quoted);
    metadata.snapshots.splice(0, 2);
    metadata["snapshot-log"].splice(0, 2);
    if (clearsParent) delete metadata.snapshots[0]["parent-snapshot-id"];
    const text = JSON.stringify(metadata).replace(/"#(\d+)"/g, "$1");
    await putFile(table, "metadata/v6.metadata.json", text);
    return { table, files };
  }

  test.each([false, true])("keeps its versions after expiry (%s)", async (clearsParent) => {
    const table = await (await expiredTable(clearsParent)).table.reopen();
    expect((await table.history()).map(({ version }) => version)).toEqual([4, 3]);
    expect(await idsOf(table, { version: 3 })).toEqual([3]);
    await expect(idsOf(table, { version: 1 })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
    expect((await table.append(rows(5))).version).toBe(5);
  });

  test("gives no old version to other rows after a dropped branch has expired", async () => {
    const table = await memoryTable({ format: "iceberg", formatVersion: 1, schema: SCHEMA });
    const later = (write) => (pass(1000), write());
    await later(() => table.overwrite(rows(1)));
    await later(() => table.createBranch("side"));
    const side = await table.reopen({ branch: "side" });
    await later(() => side.overwrite(rows(2)));
    for (const id of [3, 4]) await later(() => table.overwrite(rows(id)));
    await later(() => table.dropBranch("side"));
    const files = (await storedFiles(table)).filter((path) => VERSION.test(path));
    const text = (await textOf(table, files.at(-1))).replaceAll('"varve.version"', '"other"');
    const metadata = JSON.parse(text.replace(/(snapshot-id":)(\d+)/g, '$1"#$2"'));
    metadata.snapshots.splice(1, 1);
    await table.storage.delete(files);
    const expired = JSON.stringify(metadata).replace(/"#(\d+)"/g, "$1");
    await table.storage.put(files.at(-1), Buffer.from(expired));
    await expect(idsOf(await table.reopen(), { version: 3 })).rejects.toMatchObject({
      code: "VERSION_NOT_FOUND",
    });
  });

  test("gives no old version to other rows once the earlier metadata is gone too", async () => {
    const { table, files } = await expiredTable(true);
    await table.storage.delete(files);
    const reopened = await table.reopen();
    for (const version of [0, 1, 2]) {
      await expect(reopened.snapshot({ version })).rejects.toMatchObject({
        code: "VERSION_NOT_FOUND",
      });
    }
    const [, older] = await reopened.history();
    expect(await rowsOf(await reopened.snapshot({ version: older.version }))).toEqual(rows(3));
  });
});

test("a catalog's table is refused by its folder, and opens at a metadata file", async () => {
  const table = await memoryTable({ format: "iceberg", schema: SCHEMA, rows: rows(1) });
  const { storage } = table;
  const old = (await storedFiles(table)).filter((path) => /\.json$|hint/.test(path));
  const file = `metadata/00001-${randomUUID()}.metadata.json`;
  await storage.put(`table/${file}`, (await storage.get(old[0])).bytes);
  await storage.delete(old);
  await expect(table.reopen()).rejects.toThrow(/through the catalog.*metadata file/);
  await expect(table.reopen({ relocate: true })).rejects.toThrow(/belongs to a catalog/);
  for (const path of await storedFiles(table)) {
    await storage.put(path.replace("table", "copy"), (await storage.get(path)).bytes);
  }
  const moved = { storage, relocate: true };
  expect(await idsOf(await Table.open("memory:///copy", moved))).toEqual([1]);
  const rival = `copy/metadata/00001-${randomUUID()}.metadata.json`;
  await storage.put(rival, (await storage.get(`copy/${file}`)).bytes);
  await expect(Table.open("memory:///copy", moved)).rejects.toThrow(/belongs to a catalog/);
  expect(await idsOf(await Table.open(`memory:///copy/${file}`, moved))).toEqual([1]);
  expect(await Table.exists("memory:///table", { storage })).toBe(true);
  expect(await idsOf(await Table.open(`memory:///table/${file}`, { storage }))).toEqual([1]);
});
