import { describe, expect, test } from "@jest/globals";
import { expr, Table } from "varve";
import { CountingStore } from "../../../storage/test/support/counting-store.js";
import { listPaths } from "../../../storage/test/support/store-contract.js";
import { failureOf, memoryTable, rowsOf } from "../support/tables.js";
import { COMMIT, faultyTable, FORMATS, idsOf, range, rowsWithIds } from "./support.js";

async function* streamOf(rows) {
  yield* rows;
}

/** Deletes the oldest commits as log clean-up does, all but the newest. */
async function cleanLog(table) {
  if (table.format === "delta") await table.checkpoint();
  const paths = await listPaths(table.storage.inner);
  const numberOf = (path) => Number(/(\d+)\.[a-z.]+$/.exec(path)[1]);
  const log = paths.filter((path) => COMMIT.path.test(path) || path.includes(".checkpoint."));
  const newest = Math.max(...log.map(numberOf));
  await table.storage.inner.delete(log.filter((path) => numberOf(path) < newest));
}

describe.each(FORMATS)("%s", (_, format) => {
  async function setUp(options = {}) {
    const table = await faultyTable({ ...format, ...options });
    await table.append([{ id: 0 }]);
    const competitor = await table.reopen({ storage: table.storage.inner });
    return {
      table,
      competitor: Object.assign(competitor, { storage: table.storage }),
      store: table.storage,
    };
  }

  describe("rule 1: our own commit can look like a competitor's", () => {
    test("its reply is lost, and others build on it before we look", async () => {
      const { table, competitor, store } = await setUp();
      store.after(COMMIT, () => competitor.append([{ id: 2 }]));
      store.inject("fail-after", COMMIT);
      expect(await table.append([{ id: 1 }])).toMatchObject({ version: 2, committed: true });
      expect(await idsOf(table)).toEqual([0, 1, 2]);
    });

    test("the store's own retry reports it as a lost race", async () => {
      const { table, store } = await setUp();
      store.before(COMMIT, ({ path, bytes }) => store.inner.putIfAbsent(path, bytes));
      await table.update({ set: { id: expr`id + 1` } });
      expect(await idsOf(table)).toEqual([1]);
    });

    test("the lost put lands late, after we found the version absent", async () => {
      const { table, store } = await setUp();
      store.before(COMMIT, (lost) => {
        store.before(COMMIT, async (again) => {
          expect([again.path, Buffer.from(again.bytes)]).toEqual([
            lost.path,
            Buffer.from(lost.bytes),
          ]);
          await store.inner.putIfAbsent(lost.path, lost.bytes);
        });
      });
      store.inject("fail-before", COMMIT);
      await table.append([{ id: 1 }]);
      expect(await idsOf(table)).toEqual([0, 1]);
    });

    test("nothing can be read back: the outcome is unknown and no file is deleted", async () => {
      const { table, store } = await setUp();
      store.after(COMMIT, () =>
        store.inject("fail-before", ({ method }) => method !== "delete", { times: Infinity }),
      );
      store.inject("fail-after", COMMIT);
      expect((await failureOf(table.append([{ id: 1 }]))).code).toBe("COMMIT_OUTCOME_UNKNOWN");
      expect(await idsOf(table)).toEqual([0, 1]);
    });
  });

  describe("rule 2: a writer can commit into a hole that clean-up left", () => {
    async function overtake(competitor) {
      for (const id of range(2, 6)) await competitor.append([{ id }]);
      await cleanLog(competitor);
    }

    test("while it was idle", async () => {
      const { table, competitor } = await setUp();
      await overtake(competitor);
      await table.append([{ id: 1 }]);
      expect(await idsOf(table)).toEqual(range(0, 6));
    });

    test("between its last look and its put", async () => {
      const { table, competitor, store } = await setUp();
      store.before(COMMIT, () => overtake(competitor));
      await table.append([{ id: 1 }]);
      expect(await idsOf(table)).toEqual(range(0, 6));
    });

    test("a commit that clean-up passes right after its put is not taken for one in a hole", async () => {
      const { table, competitor, store } = await setUp();
      store.after(COMMIT, () => overtake(competitor));
      await table.append([{ id: 1 }]);
      expect(await idsOf(table)).toEqual(range(0, 6));
    });

    test("a table that was dropped and created again gets none of the old one's commits", async () => {
      const { table, store } = await setUp();
      store.before(COMMIT, async () => {
        await store.inner.delete(await listPaths(store.inner));
        await Table.create(table.url, {
          ...format,
          schema: "id int",
          rows: [{ id: 7 }],
          storage: store.inner,
        });
      });
      const { code } = await failureOf(table.append([{ id: 1 }]));
      expect(["TABLE_REPLACED", "COMMIT_OUTCOME_UNKNOWN"]).toContain(code);
      expect(await idsOf(table)).toEqual([7]);
    });
  });

  describe("rule 4: a re-run is safe only for a self-contained operation", () => {
    const increment = { set: { id: expr`id + 1` } };

    test("an update runs again on what the winner left", async () => {
      const { table, competitor, store } = await setUp();
      store.before(COMMIT, () => competitor.update({ set: { id: expr`id + 10` } }));
      await table.update(increment);
      expect(await idsOf(table)).toEqual([11]);
    });

    test("an upsert from a stream runs again with all its rows", async () => {
      const { table, competitor, store } = await setUp();
      store.before(COMMIT, () => competitor.upsert(rowsWithIds(0, 2), { on: ["id"] }));
      await table.upsert(streamOf(rowsWithIds(0, 3)), { on: ["id"] });
      expect(await idsOf(table)).toEqual([0, 1, 2]);
    });

    test("a write tied to the caller's snapshot fails instead", async () => {
      const { table, competitor, store } = await setUp();
      const snapshot = await table.snapshot();
      store.before(COMMIT, () => competitor.update({ set: { id: expr`id + 10` } }));
      const error = await failureOf(table.update({ ...increment, basedOn: snapshot }));
      expect([error.code, await idsOf(table)]).toEqual(["COMMIT_CONFLICT", [10]]);
    });

    test("a streamed append outlives a new column", async () => {
      const { table, competitor, store } = await setUp();
      store.before(COMMIT, () => competitor.alter({ addColumns: "extra int" }));
      await table.append(streamOf([{ id: 1, note: "a" }]));
      expect((await rowsOf(table))[1]).toEqual({ id: 1, note: "a", extra: null });
    });

    test("a stream with a bad row is not read on from there", async () => {
      const { table } = await setUp();
      const rows = [{ id: "x" }, ...rowsWithIds(1, 9000)].values();
      expect((await failureOf(table.append(rows))).code).toBe("INVALID_VALUE");
      expect(await idsOf(table)).toEqual([0]);
    });
  });

  test("appends that overlap on one Table share commits, and a bad one fails alone", async () => {
    const { table } = await setUp();
    const appends = [...rowsWithIds(1, 20), { id: "x" }].map((row) => table.append([row]));
    const results = await Promise.allSettled(appends);
    expect(results.map(({ value }) => value?.version)).toEqual([...Array(19).fill(2), undefined]);
    expect(await idsOf(table)).toEqual(range(0, 20));
  });
});

test("rule 4: files that are stored already are validated against a new constraint", async () => {
  const table = await faultyTable();
  const competitor = await table.reopen();
  const staged = await table.stage([{ id: 500 }]);
  table.storage.before(COMMIT, () => competitor.addConstraint("small", "id < 100"));
  for (const write of [
    () => table.append(streamOf([{ id: 500 }])),
    () => table.commitStaged(staged),
  ]) {
    expect((await failureOf(write())).code).toBe("CONSTRAINT_VIOLATION");
  }
  expect(await idsOf(table)).toEqual([]);
});

describe("a steady append's requests do not grow with the log", () => {
  async function requestsOfAppends(options, count, txnOf = () => undefined) {
    const store = new CountingStore();
    const table = await memoryTable({ schema: "id int", ...options }, store);
    const requests = [];
    for (const id of range(0, count)) {
      store.reset();
      await table.append([{ id }], { txn: txnOf(id) });
      if (store.count({ path: "checkpoint" }) === 0) requests.push(store.count());
    }
    return requests.slice(1);
  }

  test("Delta: at most 5 with the version checksum, checkpoints aside", async () => {
    const txnOf = (id) => (id % 2 ? { appId: "app", version: id } : undefined);
    const requests = await requestsOfAppends({}, 250, txnOf);
    expect(requests.length).toBeGreaterThan(200);
    expect(Math.max(...requests)).toBeLessThanOrEqual(5);
  });

  // Iceberg needs a manifest, a manifest list and a version hint besides, and looks for winners.
  test.each(FORMATS.slice(1))("%s: at most 12", async (_, format) => {
    const requests = await requestsOfAppends(format, 60);
    expect(Math.max(...requests)).toBeLessThanOrEqual(12);
  });
});
