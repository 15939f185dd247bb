import fs from "node:fs";
import { afterEach, describe, expect, jest, test } from "@jest/globals";
import { Table, VarveError } from "varve";
import { FaultyStore } from "../../../storage/test/support/faulty-store.js";
import { idsOf, withIds } from "../iceberg/support.js";
import { NOW } from "../maintenance/support.js";
import { diskTable, failureOf, FLAVOURS, memoryTable, storedFiles } from "../support/tables.js";

const COMMIT = { method: "putIfAbsent", path: /(_delta_log\/\d+|metadata)\.json$/ };
const ERRORS = [
  ["a plain error", () => new Error("bad record mac")],
  ["STORAGE_FAILED", () => new VarveError("STORAGE_FAILED", "EIO.")],
  ["STORAGE_DENIED", () => new VarveError("STORAGE_DENIED", "The token expired.")],
];
const fail = (error) => () => Promise.reject(error());
const outcomeOf = (promise) =>
  promise.then(
    () => "committed",
    (error) => (error.code === "COMMIT_OUTCOME_UNKNOWN" ? "unknown" : "failed"),
  );

function newTable(options, storage = new FaultyStore()) {
  const defaults = { schema: "id int", rows: withIds(1, 2), onWarning: () => undefined };
  return memoryTable({ ...defaults, ...options }, storage);
}

/** Sends the next commit twice, as a store does after a lost reply, and runs `between` in between. */
function resendCommit(storage, between) {
  storage.before(COMMIT, async ({ path, bytes }) => {
    await storage.inner.putIfAbsent(path, bytes);
    await between();
  });
}

/** Fails the `nth` call from now, with a plain error and STORAGE_FAILED in turn. */
function failCall(storage, moment, nth, onReached) {
  const [, error] = ERRORS[nth % 2];
  const action = () => {
    onReached();
    throw error();
  };
  storage[moment]({}, action, { nth });
}

afterEach(() => jest.restoreAllMocks());

describe.each(FLAVOURS.slice(1))("%s", (_, options) => {
  test.each(ERRORS)("a commit that is stored, and then meets %s, counts once", async (_, error) => {
    const table = await newTable(options);
    table.storage.after(COMMIT, fail(error));
    expect(await table.append(withIds(3))).toMatchObject({ committed: true });
    expect(await idsOf(await table.reopen())).toEqual([1, 2, 3]);
  });

  test("a restore whose reply is lost reports its own version, and not a later one", async () => {
    const [quiet, table] = [await newTable(options), await newTable(options)];
    const { version } = await table.snapshot();
    for (const each of [quiet, table]) await each.append(withIds(3));
    const other = await table.reopen({ storage: table.storage.inner });
    resendCommit(table.storage, () => other.append(withIds(4)));
    const expected = await quiet.restore({ version });
    expect(await table.restore({ version })).toMatchObject({ version: expected.version });
  });

  test.each(["before", "after"])("an error %s each storage call in turn", async (moment) => {
    for (let nth = 1, reached = true; reached; nth++) {
      const table = await newTable(options);
      const competitor = await table.reopen({ storage: table.storage.inner });
      table.storage.before(COMMIT, () => competitor.append(withIds(3)));
      reached = false;
      failCall(table.storage, moment, nth, () => (reached = true));
      const outcome = await outcomeOf(table.upsert(withIds(2, 4), { on: ["id"] }));
      table.storage.heal();
      const ids = (await idsOf(await table.reopen())).filter((id) => id !== 3);
      expect([nth, ids]).toEqual([nth, outcome === "committed" ? [1, 2, 4] : [1, 2]]);
      expect(outcome).not.toBe("unknown");
    }
  });

  test("storage that fails for good once the commit is stored leaves it whole", async () => {
    const table = await newTable(options);
    jest.spyOn(Math, "random").mockReturnValue(0);
    const isRead = ({ method }) => method !== "delete";
    table.storage.after(COMMIT, () => {
      const failReads = (call) => isRead(call) && fail(ERRORS[1][1])();
      table.storage.before({}, failReads, { times: Infinity });
      throw new Error("bad record mac");
    });
    expect(await outcomeOf(table.upsert(withIds(2, 3), { on: ["id"] }))).toBe("unknown");
    table.storage.heal();
    expect(await idsOf(await table.reopen())).toEqual([1, 2, 3]);
  });

  describe.each([
    ["appends", (other) => other.append(withIds(4)), ["committed"]],
    [
      "appends and compacts",
      async (other) => {
        for (const id of [4, 5]) await other.append(withIds(id));
        await other.optimize();
        await other.delete({ where: "id = 5" });
      },
      ["committed", "unknown"],
    ],
  ])("a commit is sent again after another writer %s", (_, write, outcomes) => {
    test.each([{}, { retainLogMs: 0 }])("and vacuums everything, with %j", async (more) => {
      const table = await newTable(options);
      const other = await table.reopen({ storage: table.storage.inner });
      jest.spyOn(Math, "random").mockReturnValue(0);
      resendCommit(table.storage, async () => {
        await write(other);
        await other.vacuum({ ...NOW, ...more });
      });
      expect(outcomes).toContain(await outcomeOf(table.append(withIds(3))));
      expect(await idsOf(await table.reopen())).toEqual([1, 2, 3, 4]);
    });
  });

  test.each([{}, { retainLogMs: 0 }])(
    "a commit that was undone and vacuumed, with %j, is not made again from its deleted files",
    async (more) => {
      const table = await newTable(options);
      const other = await table.reopen({ storage: table.storage.inner });
      const { version } = await table.snapshot();
      jest.spyOn(Math, "random").mockReturnValue(0);
      resendCommit(table.storage, async () => {
        await other.restore({ version });
        await other.vacuum({ ...NOW, ...more });
      });
      expect(["committed", "unknown"]).toContain(await outcomeOf(table.append(withIds(3))));
      expect(await idsOf(await table.reopen())).toEqual([1, 2]);
    },
  );

  test.each(["before", "after"])("an abort %s each call reports the outcome", async (moment) => {
    for (let nth = 1, signal; signal?.aborted ?? true; nth++) {
      const table = await newTable(options);
      const controller = new AbortController();
      const before = await storedFiles(table);
      table.storage[moment]({}, () => controller.abort(), { nth });
      signal = controller.signal;
      const error = await table.append(withIds(3), { signal }).then(
        () => undefined,
        (error) => error,
      );
      table.storage.heal();
      expect(await idsOf(await table.reopen())).toEqual(error ? [1, 2] : [1, 2, 3]);
      if (error) expect([error.code, await storedFiles(table)]).toEqual(["ABORTED", before]);
    }
  });
});

describe.each(["delta", "iceberg"])("on a disk, with %s", (format) => {
  const systemError = (code) => Object.assign(new Error(code), { code });

  test("a commit counts once if an error follows its link", async () => {
    const table = await diskTable({ schema: "id int", format });
    const { linkSync } = fs;
    jest.spyOn(fs, "linkSync").mockImplementationOnce((from, to) => {
      linkSync(from, to);
      throw systemError("EIO");
    });
    await table.append(withIds(1));
    expect(fs.linkSync).toHaveBeenCalled();
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("a commit that finds no space fails as such", async () => {
    const table = await diskTable({ schema: "id int", format });
    jest.spyOn(fs, "writeSync").mockImplementation(() => {
      throw systemError("ENOSPC");
    });
    const error = await failureOf(table.alter({ addColumns: "more int" }));
    expect(error).toMatchObject({ code: "STORAGE_FAILED", details: { stored: false } });
  });
});

test.each(["before", "after"])("publish survives an error %s each call in turn", async (moment) => {
  for (let nth = 1, reached = true; reached; nth++) {
    const table = await newTable({});
    await table.publish();
    await table.append(withIds(3));
    reached = false;
    failCall(table.storage, moment, nth, () => (reached = true));
    const outcome = await outcomeOf(table.publish());
    table.storage.heal();
    const published = await Table.open(`${table.url}/_varve/iceberg`, { storage: table.storage });
    expect([nth, await idsOf(published)]).toEqual([
      nth,
      outcome === "committed" ? [1, 2, 3] : [1, 2],
    ]);
  }
});
