import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "@jest/globals";
import { expr, MemoryStore, VarveError } from "varve";
import { CountingStore } from "../../../storage/test/support/counting-store.js";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { failureOf, rowsOf, sortedBy } from "../support/tables.js";
import { BOTH_FORMATS, DELTA, emptyTable, ICEBERG, oneBatch, rows } from "./support.js";
import { mapped, signed, storedPaths, unread, unreadBatches, WITH_CHANGES } from "./support.js";

describe.each(WITH_CHANGES)("%s", (_, flavour) => {
  test("resumes after each batch, inside the first snapshot and inside commits", async () => {
    const table = await emptyTable(flavour);
    for (const first of [1, 5, 9]) await table.append(rows(first, first + 3));
    await table.delete({ where: "id = 6" });

    const copy = new Map();
    const seen = [];
    for (let turn = 0; ; turn++) {
      const batch = await oneBatch(await table.reopen(), "copy", { maxRows: 2 + (turn % 3) });
      if (!batch) break;
      expect(batch.length).toBeLessThanOrEqual(2 + (turn % 3));
      expect(JSON.parse(JSON.stringify(batch.end))).toEqual(batch.end);
      seen.push(...signed(batch.rows()));
      for (const { id } of batch.removed()) expect(copy.delete(id)).toBe(true);
      for (const row of batch.added()) copy.set(row.id, row);
      if (turn === 0) await table.update({ set: { id: expr`id + 1`, v: "b" } });
      if (turn === 1) await table.optimize();
      if (turn === 2) await table.overwrite(rows(3, 9, "c"));
    }
    expect(seen.slice(0, 11).every((change) => change.startsWith("4 +"))).toBe(true);
    expect(seen.slice(11)).toEqual(signed(await table.changes({ fromVersion: 5 }).toArray()));
    expect(sortedBy([...copy.values()], "id")).toEqual(await rowsOf(table));
  });
});

describe.each(BOTH_FORMATS)("%s", (_, flavour) => {
  test("starts from a version, a time, the latest commit or a position", async () => {
    const table = await emptyTable(flavour);
    await table.append(rows(1));
    await sleep(5);
    const between = new Date();
    await sleep(5);
    await table.append(rows(2, 3));
    expect(await unread(table, "latest", { from: "latest" })).toEqual([]);
    expect(await unread(table, "next", { fromVersion: 3 })).toEqual([]);
    await table.append(rows(4));

    expect(await unread(table, "latest", { from: "latest" })).toEqual(["3 +4a"]);
    expect(await unread(table, "next", { fromVersion: 0 })).toEqual(["3 +4a"]);
    expect(await unread(table, "time", { fromTime: between })).toEqual(["2 +2a", "2 +3a", "3 +4a"]);
    const { end } = await oneBatch(table, "version", { fromVersion: 2, maxRows: 1 });
    const from = JSON.parse(JSON.stringify(end));
    expect(await unread(table, "position", { from })).toEqual(["2 +3a", "3 +4a"]);
    expect((await failureOf(unread(table, "far", { fromVersion: 9 }))).code).toBe(
      "VERSION_NOT_FOUND",
    );
  });

  test("follows commits until its signal aborts, and saves the batch in hand", async () => {
    const table = await emptyTable(flavour);
    const writer = await table.reopen();
    const stop = new AbortController();
    const seen = [];
    const consuming = table.consume(
      "follower",
      async (batch) => {
        seen.push(...signed(batch.rows()));
        if (seen.length < 3) await writer.append(rows(seen.length + 1));
        else stop.abort();
      },
      { fromVersion: 0, pollIntervalMs: 1, signal: stop.signal },
    );
    await sleep(20);
    await writer.append(rows(1));
    await consuming;
    expect(seen).toEqual(["1 +1a", "2 +2a", "3 +3a"]);
    expect(await unread(table, "follower")).toEqual([]);
  });

  test("an idle poll costs at most two requests", async () => {
    const storage = new CountingStore();
    const table = await emptyTable(flavour, storage);
    await table.append(rows(1));
    const stop = new AbortController();
    const { format } = table.context;
    const latest = format.latest.bind(format);
    const countAtPoll = [];
    format.latest = (options) => {
      if (countAtPoll.push(storage.count()) === 14) stop.abort();
      return latest(options);
    };
    await table.consume("idle", () => {}, { pollIntervalMs: 1, signal: stop.signal });
    const costs = countAtPoll.slice(5).map((count, poll) => count - countAtPoll[poll + 4]);
    expect(costs).toHaveLength(9);
    expect(Math.max(...costs)).toBeLessThanOrEqual(2);
  });

  test("transient storage errors neither lose nor repeat a change", async () => {
    const storage = new FaultyStore();
    const table = await emptyTable(flavour, storage);
    await table.append(rows(1, 6));
    await table.update({ set: { v: "b" }, where: "id > 3" });
    await table.delete({ where: "id = 1" });
    const expected = signed(await table.changes({ fromVersion: 0 }).toArray());
    const reader = await table.reopen();
    storage.injectRandomly({ seed: 5, rate: 0.08 });
    let retries = 0;
    const options = { fromVersion: 0, maxRows: 2, onRetry: () => retries++ };
    expect(await unread(reader, "patient", options)).toEqual(expected);
    expect(retries).toBeGreaterThan(0);

    storage.inject("fail-before", {}, { times: Infinity });
    const error = await failureOf(unread(reader, "patient", { retryForMs: 20 }));
    expect(error.code).toBe("STORAGE_UNAVAILABLE");
  });

  test("notices that the table was dropped and created again", async () => {
    const table = await emptyTable(flavour);
    const positions = new MemoryStore();
    await table.append(rows(1));
    await unread(table, "reader", { positions });
    await table.storage.delete(await storedPaths(table.storage, "table/"));
    const again = await emptyTable(flavour, table.storage);
    await again.append(rows(2));
    await again.append(rows(3));
    expect((await failureOf(unread(again, "reader", { positions }))).code).toBe("TABLE_REPLACED");
    expect(await again.consumers({ positions })).toMatchObject([{ problem: "TABLE_REPLACED" }]);
    await again.resetConsumer("reader", { positions, fromVersion: 2 });
    expect(await unread(again, "reader", { positions })).toEqual(["2 +3a"]);
  });

  test("notices that while it runs, too", async () => {
    const table = await emptyTable(flavour);
    await table.append(rows(1));
    const recreate = async (batch) => {
      await batch.save();
      await table.storage.delete(await storedPaths(table.storage, "table/"));
      await (await emptyTable(flavour, table.storage)).append(rows(2));
    };
    expect((await failureOf(table.consume("reader", recreate))).code).toBe("TABLE_REPLACED");
  });

  test("a first snapshot keeps its columns when it is resumed after a commit", async () => {
    const table = await emptyTable(mapped(flavour));
    await table.append(rows(1, 2));
    await table.alter({ renameColumns: { v: "w" } });
    await oneBatch(table, "reader", { maxRows: 1 });
    await table.append([{ id: 3, w: "b" }]);
    const batches = await unreadBatches(table, "reader");
    expect(batches.flatMap((batch) => batch.added())).toEqual([
      { id: 2, w: "a" },
      { id: 3, w: "b" },
    ]);
  });

  test("a rename during a first snapshot does not pass unnoticed", async () => {
    const table = await emptyTable(mapped(flavour));
    await table.append(rows(1, 2));
    await oneBatch(table, "reader", { maxRows: 1 });
    await table.alter({ renameColumns: { v: "w" } });
    const seen = [];
    const run = (options?) =>
      table.consume("reader", (batch) => seen.push(...batch.added()), {
        follow: false,
        ...options,
      });
    await run().catch(() => undefined);
    await table.append([{ id: 3, w: "b" }]);
    expect((await failureOf(run())).code).toBe("CHANGES_SCHEMA_CHANGED");
    await run({ allowSchemaChanges: true });
    expect(seen).toEqual([...rows(2), { id: 3, w: "b" }]);
  });

  test("passes an added column, and stops at a renamed one until it is allowed", async () => {
    const table = await emptyTable(mapped(flavour));
    await table.append(rows(1));
    await table.append([{ id: 2, v: "a", extra: "x" }], { mergeSchema: true });
    await table.alter({ renameColumns: { v: "w" } });
    await table.append([{ id: 3, w: "a" }]);

    const seen = [];
    const options = { fromVersion: 0, follow: false };
    const keep = (batch) => seen.push(batch.added());
    for (let run = 0; run < 2; run++) {
      const error = await failureOf(table.consume("reader", keep, options));
      expect(error.code).toBe("CHANGES_SCHEMA_CHANGED");
    }
    await table.consume("reader", keep, { ...options, allowSchemaChanges: true });
    expect(seen).toEqual([
      rows(1),
      [{ id: 2, v: "a", extra: "x" }],
      [{ id: 3, w: "a", extra: null }],
    ]);
    const narrow = { fromVersion: 0, columns: ["id", "extra"], where: "extra IS NULL" };
    expect(await unread(table, "narrow", narrow)).toHaveLength(2);
  });
});

test("a handler that throws saves nothing, and nor does leaving the loop", async () => {
  const table = await emptyTable();
  await table.append(rows(1));
  const failing = table.consume("reader", () => Promise.reject(new Error("index is down")));
  await expect(failing).rejects.toThrow("index is down");
  for await (const batch of table.consumer("reader")) if (batch.length > 0) break;
  expect(await unread(table, "reader")).toEqual(["1 +1a"]);
  expect(await unread(table, "reader")).toEqual([]);
});

test("small commits share a batch, and only one that is too large is split", async () => {
  const table = await emptyTable();
  for (const size of [2, 2, 3, 12, 1]) await table.append(rows(1, size));
  const batches = await unreadBatches(table, "reader", { fromVersion: 0, maxRows: 5 });
  expect(batches.map(({ length }) => length)).toEqual([4, 3, 5, 5, 3]);
  expect(batches.slice(1).map(({ start }) => start)).toEqual(
    batches.slice(0, -1).map(({ end }) => end),
  );
});

test("batches are bounded in bytes, but a row that is larger still comes", async () => {
  const table = await emptyTable();
  await table.append([...rows(1, 9, "a".repeat(1000)), ...rows(10, 10, "b".repeat(9000))]);
  const batches = await unreadBatches(table, "reader", { maxBytes: 3500 });
  expect(batches.map(({ length }) => length)).toEqual([3, 3, 3, 1]);
  expect((await batches[0].toArrow()).numRows).toBe(3);
});

test("the position passes commits that give no rows", async () => {
  const table = await emptyTable();
  await unread(table, "reader");
  await table.append(rows(1));
  await table.append(rows(2));
  await table.optimize();
  expect(await table.consumers()).toMatchObject([{ name: "reader", lagVersions: 3 }]);
  expect((await table.consumers())[0].lagMs).toBeGreaterThan(0);
  expect(await unreadBatches(table, "reader", { where: "id > 5" })).toEqual([]);
  expect(await table.consumers()).toMatchObject([
    { position: { version: 3 }, lagVersions: 0, lagMs: 0, problem: null, expiresAt: null },
  ]);
});

test("a read-only table needs another place for positions, and is left untouched", async () => {
  const table = await emptyTable();
  await table.append(rows(1));
  const readOnly = await table.reopen({ readOnly: true });
  expect((await failureOf(unread(readOnly, "reader"))).code).toBe("READ_ONLY");
  const positions = { url: "memory:///positions", storage: new MemoryStore() };
  expect(await unread(readOnly, "reader", { positions, allowUnprotected: true })).toEqual([
    "1 +1a",
  ]);
  expect(await unread(readOnly, "reader", { positions, allowUnprotected: true })).toEqual([]);
  expect(await storedPaths(table.storage, "_varve")).toEqual([]);
});

test("a store that denies the write points to positions", async () => {
  const storage = new FaultyStore();
  const table = await emptyTable(DELTA, storage);
  storage.before("putIfAbsent", () => Promise.reject(new VarveError("STORAGE_DENIED", "No.")));
  expect((await failureOf(unread(table, "reader"))).message).toContain("--positions");
});

test("a new consumer that cannot start is not kept", async () => {
  const table = await emptyTable({});
  await table.append(rows(1));
  expect((await failureOf(unread(table, "reader"))).code).toBe("CHANGE_FEED_DISABLED");
  expect(await storedPaths(table.storage, "_varve")).toEqual([]);
  await table.alter({ properties: DELTA.properties });
  await table.append(rows(2));
  const error = await failureOf(unread(table, "reader", { fromVersion: 0 }));
  expect(error).toMatchObject({ code: "CHANGE_FEED_DISABLED", details: { resumeFrom: 2 } });
  expect(await table.consumers()).toEqual([]);
  expect(await unread(table, "reader", { fromVersion: 2 })).toEqual(["3 +2a"]);
});

test("delivers what lies before a commit that it cannot pass", async () => {
  const table = await emptyTable({});
  await table.append(rows(1, 2));
  await table.delete({ where: "id = 1" });
  const seen = [];
  const options = { fromVersion: 0, appendsOnly: true };
  const error = await failureOf(table.consume("tail", (batch) => seen.push(batch.length), options));
  expect([error.code, seen]).toEqual(["CHANGES_NOT_APPEND_ONLY", [2]]);
  expect(await table.consumers()).toMatchObject([{ position: { version: 1 } }]);
});

test("an Iceberg consumer whose snapshot was rolled back gets a typed error", async () => {
  const table = await emptyTable(ICEBERG);
  await table.append(rows(1));
  await table.append(rows(2, 3));
  await oneBatch(table, "behind", { fromVersion: 0, maxRows: 1 });
  await oneBatch(table, "inside", { fromVersion: 2, maxRows: 1 });
  await unread(table, "ahead");
  await table.restore({ version: 1 });
  for (const id of [4, 5]) {
    for (const name of ["inside", "ahead"]) {
      expect((await failureOf(unread(table, name))).code).toBe("CHANGES_ROLLED_BACK");
    }
    await table.append(rows(id));
  }
  expect(await unread(table, "behind")).toEqual(["3 +4a", "4 +5a"]);
});

test("any short text names a consumer, and stays inside its folder", async () => {
  const table = await emptyTable();
  const names = ["..", "A", "a", "a/b", "a%2fb", "é ü"];
  for (const name of names) await unread(table, name);
  expect((await table.consumers()).map(({ name }) => name)).toEqual(names.toSorted());
  for (const name of ["", "É".repeat(41), undefined]) {
    expect(() => table.consumer(name)).toThrow("name must be text");
  }
  expect(() => table.consumer("a", { maxRow: 1 })).toThrow('no option "maxRow"');
  expect(() => table.consumer("a", { from: { format: 2 } })).toThrow("from must be");
});
