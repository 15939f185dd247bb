import { describe, expect, test } from "@jest/globals";
import { MemoryStore, RestCatalog } from "varve";
import { readWholeRows } from "../../src/engine/row-tracking.js";
import { scalarsOf } from "../../src/columns/scalars.js";
import { ADDED, DELETED } from "../../src/iceberg/manifests/manifest-entry.js";
import { SnapshotWriter } from "../../src/iceberg/write/snapshot-writer.js";
import { writeVectors } from "../../src/iceberg/write/deletion-vectors.js";
import { failureOf, memoryTable } from "../support/tables.js";
import { startMockCatalog } from "./mock-catalog.js";
import {
  COMMIT,
  editMetadata,
  icebergTable,
  idsOf,
  manifestsOf,
  metadataOf,
  pathsIn,
  withIds,
} from "./support.js";

const v3Table = (options) => icebergTable({ formatVersion: 3, ...options });
const deletesOf = async (table) =>
  (await manifestsOf(table)).deletes.map(({ file }) => `${file.format} ${file.rowCount}`).sort();

/** `[row id, last updated sequence number]` by the value of `id`. */
async function lineageOf(table) {
  const { format } = (await table.reopen()).context;
  const state = await format.latest();
  const files = (await state.planFiles()).files.map((file) => ({ file }));
  const lineage = {};
  for await (const { batch } of readWholeRows({ folder: format.folder, state }, files, {})) {
    const [ids, rowIds, versions] = [0, -2, -1].map((at) => scalarsOf(batch.columns.at(at)));
    ids.forEach(
      (id, row) =>
        (lineage[id] = [rowIds[row], versions[row]].map((n) => (n === null ? n : Number(n)))),
    );
  }
  return lineage;
}

async function feedOf(table, version, options) {
  const changes = await table
    .changes({ fromVersion: version, toVersion: version, ...options })
    .toArray();
  return changes.map((change) => `${change._change_type} ${change.id}`).sort();
}

describe("deletion vectors", () => {
  test("share a Puffin file, and each replaces only the one of its own data file", async () => {
    const table = await v3Table({ rows: withIds(1, 2, 3) });
    await table.append(withIds(4, 5, 6));
    await table.delete({ where: "id in (1, 4)" });
    expect((await pathsIn(table, "data/")).filter((path) => path.endsWith(".puffin"))).toHaveLength(
      1,
    );
    await table.delete({ where: "id = 2" });
    expect(await deletesOf(table)).toEqual(["PUFFIN 1", "PUFFIN 2"]);
    expect((await metadataOf(table)).snapshots.at(-1).summary).toMatchObject({
      "added-dvs": "1",
      "removed-dvs": "1",
      "total-position-deletes": "3",
    });
    expect(await feedOf(table, 4)).toEqual(["delete 2"]);

    await table.vacuum({ retainMs: 0, allowShortRetention: true });
    const reopened = await table.reopen();
    expect(await idsOf(reopened)).toEqual([3, 5, 6]);
    expect((await reopened.verify({ deep: true })).faults).toEqual([]);
  });

  test("take in the position deletes from before an upgrade", async () => {
    const table = await icebergTable({ rows: withIds(1, 2, 3) });
    await table.append(withIds(4, 5));
    await table.delete({ where: "id in (1, 4)" });
    await table.alter({ formatVersion: 3 });
    await table.delete({ where: "id = 2" });
    expect(await deletesOf(table)).toEqual(["PARQUET 1", "PUFFIN 2"]);
    expect(await idsOf(await table.reopen())).toEqual([3, 5]);
    expect(await idsOf(await table.snapshot({ version: 3 }))).toEqual([2, 3, 5]);
  });

  test.each([
    ["another delete", 3, (other) => other.delete({ where: "id = 2" }), [3, 4], 2],
    ["an upgrade", 2, (other) => other.alter({ formatVersion: 3 }), [2, 3, 4], 1],
    ["a compaction", 3, (other) => other.optimize({ rewriteAll: true }), [2, 3, 4], 1],
  ])(
    "stay one for each file after a race with %s",
    async (_, formatVersion, compete, ids, deleted) => {
      const table = await icebergTable({ formatVersion, rows: withIds(1, 2, 3, 4) });
      const competitor = await table.reopen();
      table.storage.before(COMMIT, () => compete(competitor));
      await table.delete({ where: "id = 1" });
      expect(await idsOf(await table.reopen())).toEqual(ids);
      expect(await deletesOf(table)).toEqual([`PUFFIN ${deleted}`]);
    },
  );

  test("stay one for each file when another engine rewrites them meanwhile", async () => {
    const table = await v3Table({ rows: withIds(1, 2, 3, 4) });
    await table.delete({ where: "id = 1" });
    async function rewriteVector() {
      const other = await table.reopen();
      const { files, shape, snapshot: parent } = await other.context.format.latest();
      const { manifests, data, deletes } = await manifestsOf(other);
      const writer = new SnapshotWriter(files, shape, 7n);
      const [file] = await writeVectors(writer, [
        { data: data[0].file, positions: Uint32Array.of(0) },
      ]);
      const entries = [
        { status: ADDED, snapshotId: 7n, sequenceNumber: 2, file },
        { ...deletes[0], status: DELETED, snapshotId: 7n },
      ];
      const list = [
        ...(await writer.writeManifests(entries)),
        ...manifests.filter(({ content }) => content === 0),
      ];
      const facts = { parent, summary: { operation: "replace" }, timestamp: Date.now() };
      const snapshot = await writer.writeSnapshot(list, facts);
      await editMetadata(table, (metadata) => {
        metadata.snapshots.push(snapshot);
        Object.assign(metadata, { "current-snapshot-id": 7, "last-sequence-number": 3 });
      });
    }
    table.storage.before(COMMIT, rewriteVector);
    await table.delete({ where: "id = 2" });
    expect(await deletesOf(table)).toEqual(["PUFFIN 2"]);
    expect(await idsOf(await table.reopen())).toEqual([3, 4]);
  });

  test("are carried over to the files of a compaction that loses a race", async () => {
    const table = await v3Table({ rows: withIds(1, 2) });
    await table.append(withIds(3, 4));
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.update({ set: { name: "x" }, where: "id = 3" }));
    expect((await table.optimize()).metrics.deletesCarried).toBe(1);
    expect(await lineageOf(table)).toEqual({ 1: [0, 1], 2: [1, 1], 3: [2, 3], 4: [3, 2] });
  });

  test("that are damaged fail the read, and verify finds them", async () => {
    const table = await v3Table({ rows: withIds(1, 2, 3) });
    await table.delete({ where: "id = 1" });
    const path = `table/${(await pathsIn(table)).find((each) => each.endsWith(".puffin"))}`;
    const bytes = Buffer.from((await table.storage.inner.get(path)).bytes);
    bytes[20] ^= 1;
    await table.storage.inner.put(path, bytes);
    const reopened = await table.reopen();
    expect((await failureOf(idsOf(reopened))).code).toBe("CORRUPT_FILE");
    expect((await reopened.verify({ deep: true })).faults[0].message).toMatch(/checksum/);
  });
});

describe.each(["merge-on-read", "copy-on-write"])("row lineage under %s", (mode) => {
  const properties = { "write.update.mode": mode };

  test("is kept through updates, merges and compaction", async () => {
    const table = await v3Table({ properties, rows: withIds(1, 2) });
    await table.append(withIds(3));
    await table.update({ set: { name: "a" }, where: "id = 2" });
    await table.upsert([{ id: 3, name: "b" }, { id: 4 }], { on: ["id"] });
    const lineage = await lineageOf(table);
    expect(lineage).toEqual({ 1: [0, 1], 2: [1, 3], 3: [2, 4], 4: [expect.any(Number), 4] });
    expect(lineage[4][0]).toBeGreaterThan(2);
    await table.optimize({ zOrderBy: ["id"] });
    await table.optimize({ rewriteAll: true });
    expect(await lineageOf(table)).toEqual(lineage);
  });

  test("pairs the images of an update in the change feed, even if its key changed", async () => {
    const table = await v3Table({ properties, rows: withIds(1, 2, 3) });
    await table.transaction(async (tx) => {
      await tx.update({ set: { id: 20 }, where: "id = 2" });
      await tx.delete({ where: "id = 3" });
      await tx.append(withIds(4));
    });
    expect(await feedOf(table, 2)).toEqual([
      "delete 3",
      "insert 4",
      "update_postimage 20",
      "update_preimage 2",
    ]);
    expect(await feedOf(table, 2, { where: "id > 3" })).toEqual([
      "insert 4",
      "update_postimage 20",
    ]);
  });
});

test("row ids are never given twice: across races, branches and restores", async () => {
  const table = await v3Table({ rows: withIds(1) });
  await table.createBranch("side");
  await (await table.reopen({ branch: "side" })).append(withIds(2));
  const competitor = await table.reopen();
  table.storage.before(COMMIT, () => competitor.append(withIds(3)));
  await table.append(withIds(4));
  expect(await lineageOf(table)).toEqual({ 1: [0, 1], 3: [2, 3], 4: [3, 4] });
  await table.restore({ version: 1 });
  await table.append(withIds(5));
  expect(await lineageOf(table)).toEqual({ 1: [0, 1], 5: [4, 5] });
  expect((await metadataOf(table))["next-row-id"]).toBe(5);
});

test("a user's own column named _row_id stays apart from the lineage", async () => {
  const table = await v3Table({
    schema: "id int, _row_id string",
    rows: [{ id: 1, _row_id: "a" }],
  });
  await table.update({ set: { _row_id: "b" } });
  expect(await table.scan().toArray()).toEqual([{ id: 1, _row_id: "b" }]);
  expect(await lineageOf(table)).toEqual({ 1: [0, 2] });
});

test("rows keep their lineage when a commit joins their manifests", async () => {
  const table = await v3Table({ partitionBy: ["name"] });
  for (let id = 0; id < 12; id += 2) {
    await table.append([
      { id, name: "a" },
      { id: id + 1, name: "b" },
    ]);
  }
  const before = await lineageOf(table);
  expect(Object.keys(before)).toHaveLength(12);
  await table.optimize({ where: "name = 'a'" });
  expect(await lineageOf(table)).toEqual(before);
});

describe("an upgrade", () => {
  test.each([1, 2])(
    "from V%i rewrites nothing, and the next commit gives the old rows ids",
    async (formatVersion) => {
      const table = await icebergTable({ formatVersion, rows: withIds(1, 2) });
      const before = await pathsIn(table, "data/");
      await table.alter({ formatVersion: 3 });
      expect(await metadataOf(table)).toMatchObject({ "format-version": 3, "next-row-id": 0 });
      expect(await pathsIn(table, "data/")).toEqual(before);
      await table.append(withIds(3));
      expect(
        Object.values(await lineageOf(table))
          .map(([id]) => id)
          .sort(),
      ).toEqual([0, 1, 2]);
      expect((await table.alter({ formatVersion: 3 })).committed).toBe(false);
      await expect(table.alter({ formatVersion: 2 })).rejects.toThrow(/cannot go back/);
    },
  );

  test("is refused on a Delta table", async () => {
    const table = await memoryTable({ schema: "id int" });
    await expect(table.alter({ formatVersion: 3 })).rejects.toThrow(/for Iceberg tables/);
  });

  test("and row changes go through a REST catalog", async () => {
    const mock = await startMockCatalog();
    try {
      const catalog = new RestCatalog(mock.url, { storage: new MemoryStore() });
      await catalog.createNamespace("db");
      const table = await catalog.createTable("db", "t", { schema: "id int, name string" });
      await table.alter({ formatVersion: 3 });
      await table.append(withIds(1, 2));
      await table.update({ set: { name: "a" }, where: "id = 1" });
      expect(await feedOf(await catalog.openTable("db", "t"), 2)).toEqual([
        "update_postimage 1",
        "update_preimage 1",
      ]);
    } finally {
      await mock.stop();
    }
  });
});

describe("encryption is refused by name", () => {
  const refusal = { code: "UNSUPPORTED_FEATURE", details: { feature: "encryption" } };

  test("in a new table, and in a write to one that has a key", async () => {
    const properties = { "encryption.key-id": "k" };
    await expect(v3Table({ properties })).rejects.toMatchObject(refusal);
    const table = await v3Table();
    await editMetadata(table, (metadata) => Object.assign(metadata.properties, properties));
    await expect(table.append(withIds(1))).rejects.toMatchObject(refusal);
    expect(await pathsIn(table, "data/")).toEqual([]);
  });

  test("in a read of an encrypted snapshot", async () => {
    const table = await v3Table({ rows: withIds(1) });
    await editMetadata(table, (metadata) => (metadata.snapshots[0]["key-id"] = "k"));
    await expect(idsOf(await table.reopen())).rejects.toMatchObject(refusal);
  });
});
