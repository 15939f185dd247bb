import { describe, expect, test } from "@jest/globals";
import { expr, Table } from "varve";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { failureOf, rowsOf } from "../support/tables.js";
import { BOTH_FORMATS, emptyTable, ICEBERG, rows, storedPaths, WITH_CHANGES } from "./support.js";

const ONCE = { follow: false, retryForMs: 0 };
const COMMIT = { method: "putIfAbsent", path: /_delta_log|metadata\.json/ };

const appendTo = (source, target, options = {}) =>
  source
    .consumer("log", { ...ONCE, ...options })
    .writeTo(target, (batch, writes) => writes.append(batch.added()));

async function withFaults(table) {
  const store = new FaultyStore(table.storage);
  return [await Table.open(table.url, { storage: store, onWarning: () => undefined }), store];
}

describe.each(WITH_CHANGES)("from %s", (_, flavour) => {
  test("a mirror is an exact copy, wherever its batches end", async () => {
    const [source, target] = await Promise.all([emptyTable(flavour), emptyTable(flavour)]);
    const mirror = async (maxRows) => {
      await source.consumer("mirror", { ...ONCE, maxRows }).mirrorTo(target, { on: ["id"] });
      expect(await rowsOf(target)).toEqual(await rowsOf(source));
    };
    await source.append(rows(1, 5));
    await mirror(2);
    await source.update({ set: { id: expr`id + 1` } });
    await source.delete({ where: "id = 4" });
    await mirror(3);
    await source.append([{ id: 9, v: "a", extra: "x" }], { mergeSchema: true });
    await source.update({ set: { v: "b" }, where: "id > 5" });
    await source.optimize();
    await mirror(100);
  });
});

describe.each(BOTH_FORMATS)("on %s", (_, flavour) => {
  async function pair() {
    const [source, target] = await Promise.all([emptyTable(flavour), emptyTable(flavour)]);
    await source.append(rows(1, 3));
    await source.append(rows(4, 6));
    return { source, target };
  }

  test.each([{}, { fromVersion: 0 }])(
    "a crash after each commit repeats nothing: %j",
    async (start) => {
      const { source, target } = await pair();
      const [dying, store] = await withFaults(source);
      const firstBatchSave = { method: "putIfAbsent", path: "-000000000000002.json" };
      store.inject("fail-before", firstBatchSave, { times: Infinity });
      let crashes = 0;
      while (await appendTo(dying, target, { ...start, maxRows: 2 }).catch(() => true)) crashes++;
      expect(crashes).toBeGreaterThanOrEqual(3);
      expect(await rowsOf(target)).toEqual(rows(1, 6));
    },
  );

  test("the target alone is enough to resume from", async () => {
    const { source, target } = await pair();
    await appendTo(source, target);
    await source.storage.delete(await storedPaths(source.storage, "_varve"));
    await source.append(rows(7));
    await appendTo(source, target);
    expect(await rowsOf(target)).toEqual(rows(1, 7));
  });

  test("a zombie's batch does not land after its successor's", async () => {
    const { source, target } = await pair();
    const [slowTarget, store] = await withFaults(target);
    store.before(COMMIT, () => appendTo(source, target, { maxRows: 4 }));
    const error = await failureOf(appendTo(source, slowTarget, { maxRows: 2 }));
    expect(error.code).toBe("CONSUMER_FENCED");
    expect(await rowsOf(target)).toEqual(rows(1, 6));
  });

  test.each([2, 4, 5])(
    "a successor goes on from a zombie's batch of %i that lands first",
    async (maxRows) => {
      const { source, target } = await pair();
      const [zombieTarget, zombieStore] = await withFaults(target);
      const [successorTarget, successorStore] = await withFaults(target);
      const gate = zombieStore.pause(COMMIT);
      const zombie = failureOf(appendTo(source, zombieTarget, { maxRows }));
      await gate.reached;
      successorStore.before(COMMIT, () => (gate.resume(), zombie));
      await appendTo(source, successorTarget, { maxRows: 4 });
      expect((await zombie).code).toBe("CONSUMER_FENCED");
      expect(await rowsOf(target)).toEqual(rows(1, 6));
    },
  );

  test("faults in the target's store are retried without doubling rows", async () => {
    const { source, target } = await pair();
    const [flaky, store] = await withFaults(target);
    store.injectRandomly({ seed: 3, rate: 0.1 });
    await appendTo(source, flaky, { maxRows: 1, retryForMs: 60_000 });
    expect(store.injected.length).toBeGreaterThan(0);
    expect(await rowsOf(target)).toEqual(rows(1, 6));
  });

  test("another source is not taken for the one that the target follows", async () => {
    const { source, target } = await pair();
    await appendTo(source, target);
    const { source: other } = await pair();
    await other.append(rows(7));
    expect((await failureOf(appendTo(other, target))).code).toBe("TABLE_REPLACED");
  });
});

test("a new target is refused until the consumer is reset, and a reset can skip ahead", async () => {
  const [source, target, another] = await Promise.all([emptyTable(), emptyTable(), emptyTable()]);
  await source.append(rows(1));
  await appendTo(source, target);
  expect((await failureOf(appendTo(source, another))).code).toBe("TXN_MISMATCH");
  await source.resetConsumer("log");
  await appendTo(source, another);
  await source.append(rows(2));
  await source.append(rows(3));
  await source.resetConsumer("log", { fromVersion: 3 });
  await appendTo(source, another);
  expect(await rowsOf(another)).toEqual([...rows(1), ...rows(3)]);
});

test.each([
  [{}, { on: ["id"] }],
  [{ appendsOnly: true }, {}],
])("a mirror does not lay a new snapshot over its copy: %j", async (options, key) => {
  const [source, target, fresh] = await Promise.all([emptyTable(), emptyTable(), emptyTable()]);
  const mirror = (to) => source.consumer("mirror", { ...ONCE, ...options }).mirrorTo(to, key);
  await source.append(rows(1, 2));
  await mirror(target);
  await source.delete({ where: "id = 1" });
  await source.resetConsumer("mirror");
  expect((await failureOf(mirror(target))).code).toBe("TXN_MISMATCH");
  expect(await rowsOf(target)).toEqual(rows(1, 2));
  await mirror(fresh);
  expect(await rowsOf(fresh)).toEqual(rows(2));
});

test.each(BOTH_FORMATS)("a consumer does not chase its own commits on %s", async (_, flavour) => {
  const table = await emptyTable(flavour);
  await table.append(rows(1));
  const following = table.consumer("self", { signal: AbortSignal.timeout(2000) });
  const error = await failureOf(following.writeTo(await table.reopen(), () => {}));
  expect([error.code, (await table.snapshot()).version]).toEqual(["INVALID_ARGUMENT", 1]);
});

test("a mirror holds the rows that match its filter, as they enter and leave it", async () => {
  const [source, target] = await Promise.all([emptyTable(), emptyTable(ICEBERG)]);
  const mirror = () =>
    source.consumer("a-only", { ...ONCE, where: "v = 'a'" }).mirrorTo(target, { on: ["id"] });
  await source.append([...rows(1, 2), ...rows(3, 3, "b")]);
  await mirror();
  await source.upsert([...rows(1, 1, "b"), ...rows(3)], { on: ["id"] });
  await mirror();
  expect(await rowsOf(target)).toEqual(rows(2, 3));
});

test("a mirror needs a key that is never null, unless it only appends", async () => {
  const [source, target] = await Promise.all([emptyTable(), emptyTable()]);
  await source.append([{ v: "a" }, { v: "a" }]);
  const consumer = source.consumer("mirror", ONCE);
  expect((await failureOf(consumer.mirrorTo(target))).code).toBe("INVALID_ARGUMENT");
  expect((await failureOf(consumer.mirrorTo(target, { on: ["id"] }))).code).toBe("INVALID_VALUE");
  await source.consumer("mirror", { ...ONCE, appendsOnly: true }).mirrorTo(target);
  expect(await rowsOf(target)).toEqual(await rowsOf(source));
});
