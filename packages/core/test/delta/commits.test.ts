import { describe, expect, test } from "@jest/globals";
import { VarveError } from "varve";
import { CountingStore } from "../../../storage/test/support/counting-store.js";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { failureOf, memoryTable } from "../support/tables.js";
import { actionsOf, countingTable, idsOf, logPath, pathsIn, putText, range } from "./support.js";

const putOf = (version) => ({ method: "putIfAbsent", path: logPath(version) });
const cleanUp = (storage, below) => storage.delete(range(below).map((at) => logPath(at)));

test.each([3, 250])("a steady append costs 5 requests after %d commits", async (length) => {
  const storage = new CountingStore();
  const table = await countingTable(length, {}, storage);
  storage.reset();
  for (const id of range(10)) await table.append([{ id }], { txn: { appId: "a", version: id } });
  expect(storage.count()).toBeLessThanOrEqual(50);
  expect(storage.count("list")).toBe(0);
});

describe("a commit of our own that looks like a competitor's", () => {
  test("counts once when its reply is lost", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(1, {}, storage);
    const competitor = await table.reopen();
    storage.after(putOf(2), () => competitor.append([{ id: 3 }]));
    storage.inject("fail-after", putOf(2));
    expect(await table.append([{ id: 2 }])).toMatchObject({ version: 2, committed: true });
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });

  test("counts once when the store's own retry reports a conflict", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(1, {}, storage);
    storage.before(putOf(2), ({ path, bytes }) => storage.inner.put(path, bytes));
    expect(await table.append([{ id: 2 }])).toMatchObject({ version: 2, committed: true });
    expect(await idsOf(await table.reopen())).toEqual([1, 2]);
  });

  test("is sent again with the same bytes when it never arrived", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(1, { "delta.enableInCommitTimestamps": "true" }, storage);
    storage.inject("fail-before", putOf(2));
    await table.append([{ id: 2 }]);
    const [{ call }] = storage.injected;
    expect(Buffer.compare((await storage.get(logPath(2))).bytes, call.bytes)).toBe(0);
  });

  test("is not presumed when the file that it lost to vanishes", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(1, {}, storage);
    storage.before(putOf(2), ({ path }) => putText(storage.inner, path, "{}"));
    storage.after(putOf(2), ({ path }) => storage.inner.delete([path]));
    await table.append([{ id: 2 }]);
    expect(await idsOf(await table.reopen())).toEqual([1, 2]);
  });

  test("a put that is denied fails at once, and leaves no file", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(1, {}, storage);
    const before = await pathsIn(storage);
    storage.before(putOf(2), () => Promise.reject(new VarveError("STORAGE_DENIED", "No.")));
    expect(await failureOf(table.append([{ id: 2 }]))).toMatchObject({ code: "STORAGE_DENIED" });
    expect(await pathsIn(storage)).toEqual(before);
  });
});

describe("a hole that clean-up left", () => {
  async function idleWriter(properties = {}) {
    const storage = new FaultyStore();
    const idle = await countingTable(1, properties, storage);
    const busy = await idle.reopen();
    for (const id of [2, 3, 4]) await busy.append([{ id }]);
    await busy.checkpoint();
    await cleanUp(storage, 4);
    return { storage, idle };
  }

  test("takes no commit from an idle writer", async () => {
    const { storage, idle } = await idleWriter();
    expect(await idle.append([{ id: 5 }])).toMatchObject({ version: 5 });
    expect(await idsOf(await idle.reopen())).toEqual([1, 2, 3, 4, 5]);
    expect(await storage.head(logPath(2))).toBeUndefined();
  });

  test("is not passed off as the end of the log", async () => {
    const { idle } = await idleWriter();
    expect(await idsOf(idle)).toEqual([1, 2, 3, 4]);
  });

  test("is not taken for a commit when the reply to the put is lost", async () => {
    const { storage, idle } = await idleWriter();
    storage.inject("fail-after", putOf(2));
    expect(await idle.append([{ id: 5 }])).toMatchObject({ version: 5 });
    expect(await storage.head(logPath(2))).toBeUndefined();
    expect(await idsOf(await idle.reopen())).toEqual([1, 2, 3, 4, 5]);
  });

  test("does not let a replayed txn through", async () => {
    const idle = await countingTable(1);
    const busy = await idle.reopen();
    const txn = { appId: "app", version: 1n };
    await busy.append([{ id: 2 }], { txn });
    await busy.append([{ id: 3 }]);
    await busy.checkpoint();
    await cleanUp(idle.storage, 3);
    expect(await idle.append([{ id: 2 }], { txn })).toMatchObject({ committed: false });
    expect(await idsOf(await idle.reopen())).toEqual([1, 2, 3]);
  });

  test.each([2, 3])(
    "a commit counts once if the log is cleaned to %d right after it",
    async (to) => {
      const storage = new FaultyStore();
      const table = await countingTable(1, {}, storage);
      const busy = await table.reopen();
      storage.after(putOf(2), async () => {
        if (to === 3) await busy.append([{ id: 3 }]);
        await busy.checkpoint();
        await cleanUp(storage, to);
      });
      expect(await table.append([{ id: 2 }])).toMatchObject({ version: 2 });
      expect(await idsOf(await table.reopen())).toEqual(range(to, 1));
    },
  );
});

describe("a table that went away under a writer", () => {
  test("is not brought back", async () => {
    const table = await countingTable(2);
    await table.storage.delete(await pathsIn(table.storage));
    expect(await failureOf(table.append([{ id: 3 }]))).toMatchObject({ code: "TABLE_NOT_FOUND" });
    expect(await pathsIn(table.storage)).toEqual([]);
  });

  test.each([0, 2])("leaves its successor of %d commits untouched", async (length) => {
    const table = await countingTable(2);
    await table.storage.delete(await pathsIn(table.storage));
    const successor = await countingTable(length, {}, table.storage);
    const before = await pathsIn(table.storage);
    expect(await failureOf(table.append([{ id: 3 }]))).toMatchObject({ code: "TABLE_REPLACED" });
    expect(await pathsIn(table.storage)).toEqual(before);
    expect(await idsOf(successor)).toEqual(range(length, 1));
  });
});

describe("a rebased commit", () => {
  test("takes its row ids, version and time from the commit that won", async () => {
    const storage = new FaultyStore();
    const properties = {
      "delta.enableRowTracking": "true",
      "delta.enableInCommitTimestamps": "true",
    };
    const table = await countingTable(0, properties, storage);
    const competitor = await table.reopen();
    storage.before(putOf(1), () => competitor.append([{ id: 1 }, { id: 2 }]));
    await table.append([{ id: 3 }]);
    const [won, rebased] = await Promise.all([1, 2].map((at) => actionsOf(storage, at)));
    expect(rebased.at(-1).add).toMatchObject({ baseRowId: 2, defaultRowCommitVersion: 2 });
    expect(rebased[0].commitInfo.inCommitTimestamp).toBeGreaterThan(
      won[0].commitInfo.inCommitTimestamp,
    );
  });

  test("keeps a feature that the winner added", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(0, {}, storage);
    const competitor = await table.reopen();
    const properties = { "delta.feature.vacuumProtocolCheck": "supported" };
    storage.before(putOf(1), () => competitor.alter({ properties }));
    await table.alter({ properties: { "delta.enableChangeDataFeed": "true" } });
    const [{ writerFeatures }] = await actionsOf(storage, 2, "protocol");
    expect(writerFeatures).toEqual(
      expect.arrayContaining(["vacuumProtocolCheck", "changeDataFeed"]),
    );
  });

  test("that changes the schema gives row ids if the winner asked for them", async () => {
    const storage = new FaultyStore();
    const table = await countingTable(0, {}, storage);
    const competitor = await table.reopen();
    const properties = { "delta.feature.rowTracking": "supported" };
    storage.before(putOf(1), () => competitor.alter({ properties }));
    await table.append([{ id: 1, note: "new" }], { mergeSchema: true });
    expect(await actionsOf(storage, 2, "add")).toMatchObject([
      { baseRowId: 0, defaultRowCommitVersion: 2 },
    ]);
  });

  test("racing deletes from one file both hold, and leave no spare vector", async () => {
    const storage = new FaultyStore();
    const properties = { "delta.enableDeletionVectors": "true" };
    const rows = range(4).map((id) => ({ id }));
    const table = await memoryTable({ schema: "id int", properties, rows }, storage);
    const competitor = await table.reopen();
    storage.before(putOf(1), () => competitor.delete({ where: "id = 1" }));
    await table.delete({ where: "id = 2" });
    expect(await idsOf(table)).toEqual([0, 3]);
    expect(await pathsIn(storage, "table/deletion_vector_")).toHaveLength(2);
  });
});
