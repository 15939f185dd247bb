import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "@jest/globals";
import { MemoryStore, Table } from "varve";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { failureOf } from "../support/tables.js";
import { BOTH_FORMATS, emptyTable, oneBatch, rows, storedPaths, unread } from "./support.js";

const OWNER_RECORD = { method: "putIfAbsent", path: "-000000000000000.json" };
const FIRST_BATCH_SAVE = { method: "putIfAbsent", path: "-000000000000002.json" };
const VACUUM_NOW = { retainMs: 0, allowShortRetention: true };

/** A table of `count` one-row commits, and a second process whose requests can be held. */
async function twoProcesses(count, flavour = undefined) {
  const table = await emptyTable(flavour);
  for (let id = 1; id <= count; id++) await table.append(rows(id));
  const store = new FaultyStore(table.storage);
  return { table, store, other: await Table.open(table.url, { storage: store }) };
}

test("when a second process takes the name, the first can no longer save", async () => {
  const { table, other } = await twoProcesses(3);
  const first = other.consume(
    "reader",
    async () => expect(await unread(table, "reader")).toHaveLength(3),
    { fromVersion: 0, maxRows: 1 },
  );
  expect((await failureOf(first)).code).toBe("CONSUMER_FENCED");
  expect(await unread(table, "reader")).toEqual([]);
});

test.each(["before", "after"])("a save that is held %s its put does not count", async (moment) => {
  const { table, store, other } = await twoProcesses(3);
  const gate = store.pause(FIRST_BATCH_SAVE, { moment });
  const zombie = failureOf(unread(other, "reader", { fromVersion: 0, maxRows: 1 }));
  await gate.reached;
  for (let successor = 0; successor < 3; successor++)
    await oneBatch(table, "reader", { maxRows: 1 });
  gate.resume();
  expect((await zombie).code).toBe("CONSUMER_FENCED");
  expect(await unread(table, "reader")).toEqual([]);
  expect(await storedPaths(table.storage, "_varve")).toHaveLength(2);
});

test.each([1, 3])("a slow process cannot take an epoch after %i others", async (successors) => {
  const { table, store, other } = await twoProcesses(4);
  const gate = store.pause(OWNER_RECORD);
  const slow = unread(other, "reader", { fromVersion: 0 }).catch((error) => error.code);
  await gate.reached;
  for (let turn = 0; turn < successors; turn++) {
    await oneBatch(table, "reader", { fromVersion: 0, maxRows: 1 });
  }
  gate.resume();
  // It finds epoch 1 taken and goes on as the next, or recreates it below the highest and is fenced.
  expect(await slow).toEqual(successors === 1 ? ["2 +2a", "3 +3a", "4 +4a"] : "CONSUMER_FENCED");
  expect(await unread(table, "reader")).toEqual(successors === 1 ? [] : ["4 +4a"]);
});

test("a save that counted just before a takeover is where the successor starts", async () => {
  const { table, store, other } = await twoProcesses(2);
  const first = table.consumer("reader", { fromVersion: 0, maxRows: 1 })[Symbol.asyncIterator]();
  const { value: batch } = await first.next();
  store.before(OWNER_RECORD, () => batch.save());
  expect(await unread(other, "reader")).toEqual(["2 +2a"]);
  await first.return();
});

test("an idle process that was fenced delivers nothing more", async () => {
  const { table, store, other } = await twoProcesses(1);
  await unread(table, "reader");
  const polling = store.pause({ method: "get", path: /_delta_log.*2.json/ }, { nth: 8 });
  const seen = [];
  const idle = failureOf(
    other.consume("reader", (batch) => seen.push(batch), { pollIntervalMs: 1 }),
  );
  await polling.reached;
  await unread(table, "reader");
  await table.append(rows(2));
  polling.resume();
  expect([(await idle).code, seen]).toEqual(["CONSUMER_FENCED", []]);
});

test("a mistyped column does not fence the process that runs", async () => {
  const { table, other } = await twoProcesses(1);
  const mistype = async () => {
    const error = await failureOf(unread(table, "reader", { columns: ["idd"] }));
    expect(error.code).toBe("UNKNOWN_COLUMN");
  };
  await other.consume("reader", mistype, { follow: false });
  expect(await unread(table, "reader")).toEqual([]);
});

test("dropping or resetting a consumer fences its process", async () => {
  const { table, other } = await twoProcesses(2);
  const reset = () => table.resetConsumer("reader", { fromVersion: 2 });
  expect((await failureOf(other.consume("reader", reset))).code).toBe("CONSUMER_FENCED");
  expect(await unread(table, "reader")).toEqual(["2 +2a"]);

  await table.dropConsumer("reader", { dryRun: true });
  await table.append(rows(3));
  const drop = () => table.dropConsumer("reader");
  expect((await failureOf(other.consume("reader", drop))).code).toBe("CONSUMER_FENCED");
  expect(await table.consumers()).toEqual([]);
  expect((await failureOf(drop())).code).toBe("CONSUMER_NOT_FOUND");
  expect((await failureOf(reset())).code).toBe("CONSUMER_NOT_FOUND");
  expect(await unread(table, "reader")).toHaveLength(3);
});

test("a process that keeps dying before its first save leaves one owner record", async () => {
  const { table, store, other } = await twoProcesses(1);
  await unread(table, "reader");
  store.inject("fail-before", { method: "putIfAbsent", path: "01.json" }, { times: Infinity });
  for (let run = 0; run < 3; run++) await failureOf(unread(other, "reader", { retryForMs: 0 }));
  expect(await storedPaths(table.storage, "_varve")).toHaveLength(2);
  expect(await unread(table, "reader")).toEqual([]);
});

test("saved positions do not pile up, and an unreadable one is refused by name", async () => {
  const { table } = await twoProcesses(5);
  await unread(table, "reader", { maxRows: 1 });
  const [, saved, ...more] = await storedPaths(table.storage, "_varve");
  expect(more).toEqual([]);

  await table.storage.put(saved, Buffer.from('{"format":2}'));
  expect((await failureOf(unread(table, "reader"))).message).toMatch(/format 2.*Upgrade/);
  await table.storage.put(saved, Buffer.from("{"));
  expect((await failureOf(table.vacuum(VACUUM_NOW))).code).toBe("CORRUPT_FILE");
  await table.resetConsumer("reader", { from: "latest" });
  expect(await unread(table, "reader")).toEqual([]);
});

describe.each(BOTH_FORMATS)("vacuum on %s", (_, flavour) => {
  async function churn(table) {
    await table.update({ set: { v: "b" }, where: "id = 1" });
    await table.overwrite(rows(9));
    await sleep(5);
  }

  test("keeps what a consumer has not read, in a snapshot or inside a commit", async () => {
    for (const start of [{}, { fromVersion: 2 }]) {
      const table = await emptyTable(flavour);
      await table.append(rows(1, 2));
      await table.update({ set: { v: "x" } });
      const positions = new MemoryStore();
      await oneBatch(table, "twin", { ...start, maxRows: 1, positions });
      await oneBatch(table, "slow", { ...start, maxRows: 1 });
      await churn(table);
      const expected = await unread(table, "twin", { positions });
      await table.vacuum(VACUUM_NOW);
      expect(await unread(await table.reopen(), "slow")).toEqual(expected);
    }
  });

  test("heeds positions kept elsewhere, and no dropped or expired consumer", async () => {
    const { table } = await twoProcesses(1, flavour);
    const positions = new MemoryStore();
    await unread(table, "away", { positions });
    await churn(table);
    await table.vacuum({ ...VACUUM_NOW, positions });
    expect(await unread(table, "away", { positions })).toHaveLength(4);
    await table.dropConsumer("away", { positions });

    await unread(table, "brief", { expiresAfterMs: 1 });
    await table.overwrite(rows(1));
    await churn(table);
    await table.vacuum(VACUUM_NOW);
    expect((await failureOf(unread(await table.reopen(), "brief"))).code).toBe("CHANGES_EXPIRED");
  });

  test("a consumer that registers below a running vacuum's floor is turned away", async () => {
    const { table, store, other } = await twoProcesses(1, flavour);
    await churn(table);
    const deleting = store.pause({ method: "delete", path: ".parquet" });
    const vacuuming = other.vacuum(VACUUM_NOW);
    await deleting.reached;
    const error = await failureOf(unread(table, "late", { fromVersion: 1, retryForMs: 0 }));
    expect(error.code).toBe("COMMIT_CONFLICT");
    expect(await table.consumers()).toEqual([]);
    expect(await unread(table, "late")).toEqual(["3 +9a"]);
    deleting.resume();
    await vacuuming;
  });

  test("does not trust a save that a fenced process slipped in", async () => {
    const { table, store, other } = await twoProcesses(1, flavour);
    await unread(table, "reader");
    await churn(table);
    const zombie = table.consumer("reader")[Symbol.asyncIterator]();
    const { value: batch } = await zombie.next();
    store.before({ method: "putIfAbsent", path: "-000000000000001.json" }, async () => {
      expect((await failureOf(batch.save())).code).toBe("CONSUMER_FENCED");
      await table.vacuum(VACUUM_NOW);
    });
    expect(await unread(other, "reader")).toHaveLength(4);
    await zombie.return();
  });

  test("sees a consumer that saves between its listing and its read", async () => {
    const { table, store, other } = await twoProcesses(2, flavour);
    await oneBatch(table, "busy", { fromVersion: 1, maxRows: 1 });
    await churn(table);
    store.before({ method: "get", path: "consumers/busy" }, () =>
      oneBatch(table, "busy", { maxRows: 1 }),
    );
    await other.vacuum(VACUUM_NOW);
    expect(await unread(await table.reopen(), "busy")).toHaveLength(5);
  });
});

test("an idle consumer renews its expiry", async () => {
  const { table, store, other } = await twoProcesses(0);
  const stop = new AbortController();
  store.after({ method: "putIfAbsent", path: "consumers" }, () => stop.abort(), { nth: 4 });
  await other.consume("idle", () => {}, { expiresAfterMs: 40, signal: stop.signal });
  const [{ savedAt, expiresAt }] = await table.consumers();
  expect(expiresAt.getTime() - savedAt.getTime()).toBe(40);
});
