import { describe, expect, test } from "@jest/globals";
import { failureOf, rowsOf } from "../support/tables.js";
import { COMMIT, icebergTable, idsOf, manifestsOf, metadataOf, withIds } from "./support.js";

const byKey = { on: ["id"], equalityDeletes: true };
const summaryOf = async (table) => (await metadataOf(table)).snapshots.at(-1).summary;

const wholeRows = (...ids) => ids.map((id) => ({ id, name: null }));

describe("position deletes", () => {
  test("one delete file for each data file replaces the one before it", async () => {
    const table = await icebergTable({ rows: withIds(1, 2, 3, 4) });
    await table.delete({ where: "id = 3" });
    await table.delete({ where: "id = 1" });
    const reopened = await table.reopen();
    expect(await idsOf(reopened)).toEqual([2, 4]);
    expect(await idsOf(await reopened.snapshot({ version: 2 }))).toEqual([1, 2, 4]);
    expect(await reopened.files()).toMatchObject([{ rows: 4, deletedRows: 2, deleteFiles: 1 }]);
    expect(await summaryOf(table)).toMatchObject({
      operation: "delete",
      "total-records": "4",
      "total-delete-files": "1",
      "total-position-deletes": "2",
    });
  });

  test("a delete file goes with its data file", async () => {
    const table = await icebergTable({ rows: withIds(1, 2) });
    await table.append(withIds(3));
    await table.delete({ where: "id = 1" });
    await table.delete({ where: "id <= 2" });
    expect(await manifestsOf(table)).toMatchObject({ data: [{}], deletes: [] });
  });

  test.each([[{ formatVersion: 1 }], [{ properties: { "write.delete.mode": "copy-on-write" } }]])(
    "files are rewritten instead under %j",
    async (options) => {
      const table = await icebergTable({ ...options, rows: withIds(1, 2) });
      const { metrics } = await table.delete({ where: "id = 1" });
      expect(metrics).toMatchObject({ filesMasked: 0, rowsCopied: 1 });
      expect(await idsOf(await table.reopen())).toEqual([2]);
    },
  );

  test("two deletes that race in one file both hold", async () => {
    const table = await icebergTable({ rows: withIds(1, 2, 3) });
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.delete({ where: "id = 2" }));
    await table.delete({ where: "id = 1" });
    expect(await idsOf(table)).toEqual([3]);
    expect((await manifestsOf(table)).deletes).toHaveLength(1);
  });
});

describe("equality deletes", () => {
  test("reach only earlier commits, keep the last row of a key, and read no data", async () => {
    const table = await icebergTable({ rows: withIds(1, 2, 3) });
    table.storage.inject(
      "fail-before",
      ({ method, path }) => /^get/.test(method) && /parquet$/.test(path),
    );
    const changes = [
      { id: 1, name: "first" },
      { id: 1, name: "last" },
      { id: 2, name: "gone" },
    ];
    await table.upsert(changes, { ...byKey, deleteWhen: "name = 'gone'" });
    table.storage.heal();
    await table.append([{ id: 2, name: "back" }]);
    expect(await rowsOf(await table.reopen())).toEqual([
      { id: 1, name: "last" },
      { id: 2, name: "back" },
      { id: 3, name: null },
    ]);
  });

  test("are global unless the key fixes the partition, and never pruned on other columns", async () => {
    const table = await icebergTable({ partitionBy: ["name"], rows: [{ id: 1, name: "a" }] });
    await table.upsert([{ id: 1, name: "b" }], byKey);
    await table.upsert([{ id: 1, name: "c" }], byKey);
    const reopened = await table.reopen();
    expect(await rowsOf(reopened)).toEqual([{ id: 1, name: "c" }]);
    expect(await rowsOf(reopened, { where: "name = 'a'" })).toEqual([]);
    expect((await reopened.snapshot()).partitionBy).toEqual(["name"]);
    expect((await metadataOf(table))["partition-specs"][1]).toEqual({ "spec-id": 1, fields: [] });
  });

  test("stay in their partitions where it does, until the partitioning changes", async () => {
    const table = await icebergTable({
      partitionBy: ["truncate(10, id)"],
      rows: withIds(1, 11, 21),
    });
    await table.upsert(wholeRows(1, 11), byKey);
    const partitions = async () => (await manifestsOf(table)).deletes.map((d) => d.file.partition);
    expect(await partitions()).toEqual([[0], [10]]);
    await table.alter({ partitionBy: ["bucket(2, id)"] });
    await table.upsert(wholeRows(21), byKey);
    expect(await partitions()).toContainEqual([]);
    expect(await idsOf(await table.reopen())).toEqual([1, 11, 21]);
  });

  test("still hold after their key is renamed, widened or dropped", async () => {
    const rows = [{ id: 1, key: 7 }];
    const table = await icebergTable({ schema: "id int, key int", rows });
    await table.upsert([{ id: 2, key: 7 }], { on: ["key"], equalityDeletes: true });
    await table.alter({ renameColumns: { key: "k" }, widenColumns: "k long" });
    expect(await idsOf(table)).toEqual([2]);
    await table.alter({ dropColumns: "k", addColumns: "k string" });
    expect(await idsOf(table)).toEqual([2]);
  });

  test("do not fail a racing change of schema when they add their spec", async () => {
    const table = await icebergTable({ partitionBy: ["name"], rows: [{ id: 1, name: "a" }] });
    const competitor = await table.reopen();
    const keyed = { on: ["id"], equalityDeletes: true };
    table.storage.before(COMMIT, () => competitor.upsert([{ id: 1, name: "b" }], keyed));
    await table.append([{ id: 2, name: "c", note: "new" }], { mergeSchema: true });
    expect(await rowsOf(await table.reopen())).toEqual([
      { id: 1, name: "b", note: null },
      { id: 2, name: "c", note: "new" },
    ]);
  });

  test("make a racing update run again", async () => {
    const table = await icebergTable({ rows: withIds(1, 2) });
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () =>
      competitor.upsert(withIds(1), { ...byKey, deleteWhen: "true" }),
    );
    await table.update({ set: { name: "x" } });
    expect(await rowsOf(table)).toEqual([{ id: 2, name: "x" }]);
  });

  test("go when an overwrite leaves them nothing to delete", async () => {
    const table = await icebergTable({ rows: withIds(1) });
    await table.upsert(wholeRows(1), byKey);
    await table.overwrite(withIds(1));
    expect((await manifestsOf(table)).deletes).toEqual([]);
    expect(await summaryOf(table)).toMatchObject({ "total-equality-deletes": "0" });
  });

  test("share no transaction with rows that they could not reach", async () => {
    const table = await icebergTable();
    await failureOf(
      table.transaction((writes) => {
        writes.append(withIds(1));
        writes.upsert(withIds(1), { on: ["id"], equalityDeletes: true });
      }),
    );
    expect(await idsOf(table)).toEqual([]);
  });

  test("are refused on V1, and on a float key", async () => {
    for (const options of [{ formatVersion: 1 }, { schema: "id double" }]) {
      const table = await icebergTable(options);
      await expect(table.upsert(withIds(1), byKey)).rejects.toMatchObject({
        code: "UNSUPPORTED_FEATURE",
      });
      expect(await table.history()).toEqual([]);
    }
  });
});

describe("compaction", () => {
  async function twoFiles() {
    const table = await icebergTable({ rows: withIds(1, 2) });
    await table.append(withIds(3, 4));
    return table;
  }

  test("folds delete files in and drops them", async () => {
    const table = await twoFiles();
    await table.delete({ where: "id = 1" });
    await table.upsert([{ id: 3, name: "new" }], byKey);
    await table.optimize({ rewriteAll: true });
    expect(await manifestsOf(table)).toMatchObject({ data: [{ sequenceNumber: 4 }], deletes: [] });
    expect(await idsOf(await table.reopen())).toEqual([2, 3, 4]);
    expect((await summaryOf(table)).operation).toBe("replace");
  });

  test("keeps its starting sequence number, so a racing delete by key reaches its output", async () => {
    const table = await twoFiles();
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.upsert([{ id: 1, name: "new" }], byKey));
    await table.optimize();
    const compacted = await table.snapshot({ version: 4 });
    expect(await compacted.files()).toMatchObject([{ rows: 4, deleteFiles: 1 }, { rows: 1 }]);
    expect(await idsOf(compacted)).toEqual([1, 2, 3, 4]);
    expect(await rowsOf(await table.reopen(), { where: "id = 1" })).toEqual([
      { id: 1, name: "new" },
    ]);
  });

  test("brings back no row that a racing position delete removed", async () => {
    const table = await twoFiles();
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.delete({ where: "id = 1" }));
    await table.optimize();
    expect(await idsOf(await table.reopen())).toEqual([2, 3, 4]);
  });

  test("makes a racing position delete run again on its output", async () => {
    const table = await twoFiles();
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.optimize());
    await table.delete({ where: "id = 1" });
    expect(await idsOf(await table.reopen())).toEqual([2, 3, 4]);
  });
});
