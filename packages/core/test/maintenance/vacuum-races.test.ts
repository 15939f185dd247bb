/** Each test stops one side of a race at the point where the other could do harm. */
import { describe, expect, jest, test } from "@jest/globals";
import { VarveError } from "varve";
import { failureOf } from "../support/tables.js";
import {
  addAction,
  ALL,
  commitActions,
  drain,
  FORMATS,
  HOUR,
  idsOf,
  NOW,
  pass,
} from "./support.js";
import { pathsOf, putFile, replacedTable, rows, WRITERS_NAME } from "./support.js";

const FLOOR = { method: "put", path: "leases/floor-" };
const PIN = { method: "put", path: "leases/pin-" };
const LISTING = ({ method, path }) => method === "list" && path === "table/";
const COMMIT = { method: "putIfAbsent", path: /_delta_log|metadata\/v/ };
const REF_WRITE = { method: "putIfAbsent", path: /tags\/|metadata\/v/ };

/** Starts a vacuum in a Table of its own, and holds it at the first call that matches. */
async function pausedVacuum(table, pattern, options = ALL) {
  const competitor = await table.reopen();
  const gate = table.storage.pause(pattern);
  const done = competitor.vacuum(options);
  done.catch(() => undefined);
  await gate.reached;
  return () => (gate.resume(), done);
}

describe.each(FORMATS)("on %s, vacuum races", (_, format) => {
  test("a tag that is made before the floor is published", async () => {
    const table = await replacedTable(format);
    const finish = await pausedVacuum(table, FLOOR);
    await table.createTag("early", { version: 1 });
    await finish();
    expect(await idsOf(await table.reopen(), { ref: "early" })).toEqual([1]);
  });

  test("a tag, a restore and a consumer that come after the pins were read", async () => {
    const table = await replacedTable(format);
    const finish = await pausedVacuum(table, LISTING);
    for (const attempt of [
      () => table.createTag("late", { version: 1 }),
      () => table.restore({ version: 1 }),
      () => drain(table, "late", { fromVersion: 1, retryForMs: 0 }),
    ]) {
      expect(await failureOf(attempt())).toMatchObject({
        code: "COMMIT_CONFLICT",
        details: { floor: 3 },
      });
    }
    await table.createTag("head");
    await finish();
    expect((await table.refs()).filter(({ kind }) => kind === "tag")).toMatchObject([
      { name: "head" },
    ]);
    expect(await table.consumers()).toEqual([]);
    expect(await idsOf(await table.reopen())).toEqual([3]);
  });

  test("a tag that has checked its files, but is not stored yet", async () => {
    const table = await replacedTable(format);
    const competitor = await table.reopen();
    let held;
    table.storage.before(REF_WRITE, async () => ({ held } = await competitor.vacuum(NOW)));
    await table.createTag("slow", { version: 1 });
    expect(held).toMatchObject([{ kind: "operation", name: "create tag slow", version: 1 }]);
    expect(await idsOf(await table.reopen(), { ref: "slow" })).toEqual([1]);
  });

  test("a restore that has checked its files, but is not committed yet", async () => {
    const table = await replacedTable(format);
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.vacuum(ALL));
    await table.restore({ version: 1 });
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("a restore that ends between the floor's choice and its publication", async () => {
    const table = await replacedTable(format);
    const finish = await pausedVacuum(table, FLOOR);
    await table.restore({ version: 1 });
    await finish();
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("a restore that it overtakes before the pin is written", async () => {
    const table = await replacedTable(format);
    const competitor = await table.reopen();
    table.storage.before(PIN, () => competitor.vacuum(NOW));
    expect((await failureOf(table.restore({ version: 1 }))).code).toBe("VERSION_NOT_FOUND");
    expect(await idsOf(await table.reopen())).toEqual([3]);
  });

  test("a restore to a tag that it has seen, which need not wait", async () => {
    const table = await replacedTable(format);
    await table.createTag("good", { version: 1 });
    const finish = await pausedVacuum(table, LISTING);
    await table.restore({ ref: "good" });
    await table.dropTag("good");
    await finish();
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("a consumer that registers before the floor is published", async () => {
    const table = await replacedTable(format);
    const finish = await pausedVacuum(table, FLOOR);
    const crash = () => Promise.reject(new Error("crash"));
    await failureOf(table.consume("new", crash, { fromVersion: 1, follow: false }));
    await finish();
    expect(await drain(await table.reopen(), "new")).toHaveLength(5);
  });

  test("writes that land while it lists", async () => {
    const table = await replacedTable(format);
    const finish = await pausedVacuum(table, LISTING);
    await table.append(rows(4, 5));
    await table.delete({ where: "id = 4" });
    await finish();
    const reopened = await table.reopen();
    expect([await idsOf(reopened), await idsOf(reopened, { version: 4 })]).toEqual([
      [3, 5],
      [3, 4, 5],
    ]);
  });

  test("a write whose files are stored, and whose commit is not", async () => {
    const table = await replacedTable(format);
    await table.append(rows(4, 5));
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.vacuum(NOW));
    await table.update({ set: { id: 6 }, where: "id = 5" });
    expect(await idsOf(await table.reopen())).toEqual([3, 4, 6]);
  });

  test("a write whose input is replaced and deleted while it reads", async () => {
    const table = await replacedTable(format);
    const competitor = await table.reopen();
    const isDataRead = ({ method, path }) =>
      method.startsWith("get") && /^(?!.*_delta_log).*parquet$/.test(path);
    table.storage.before(isDataRead, async () => {
      await competitor.overwrite(rows(3, 4));
      await competitor.vacuum(NOW);
    });
    await table.update({ set: { id: 5 }, where: "id = 3" });
    expect(await idsOf(await table.reopen())).toEqual([4, 5]);
  });

  test("an idle writer, which must not commit into the expired log", async () => {
    const idle = await replacedTable(format);
    const busy = await idle.reopen();
    for (const id of [4, 5, 6]) await busy.append(rows(id));
    await busy.vacuum(ALL);
    expect((await idle.append(rows(7))).version).toBe(7);
    expect(await idsOf(await idle.reopen())).toEqual([3, 4, 5, 6, 7]);
  });

  test("another vacuum", async () => {
    const table = await replacedTable(format);
    await table.createTag("kept", { version: 2 });
    const finish = await pausedVacuum(table, LISTING);
    await table.append(rows(4));
    await table.vacuum(ALL);
    await finish();
    const reopened = await table.reopen();
    expect([await idsOf(reopened), await idsOf(reopened, { ref: "kept" })]).toEqual([[3, 4], [2]]);
  });

  test("its own floor: frozen past it, it deletes nothing", async () => {
    const table = await replacedTable(format);
    const finish = await pausedVacuum(table, LISTING);
    pass(HOUR);
    await table.createTag("after", { version: 1 });
    expect((await failureOf(finish())).code).toBe("COMMIT_CONFLICT");
    expect(await idsOf(await table.reopen(), { ref: "after" })).toEqual([1]);
  });

  test("a floor of a newer Varve, which is refused by name", async () => {
    const table = await replacedTable(format);
    await putFile(table, "_varve/leases/floor-x.json", JSON.stringify({ formatVersion: 2 }));
    expect((await failureOf(table.restore({ version: 1 }))).message).toContain("format version 2");
    expect(await pathsOf(table, /leases\/pin/)).toEqual([]);
  });
});

test("vacuum spares what another engine restores while it lists", async () => {
  const table = await replacedTable({});
  const [file] = await (await table.snapshot({ version: 1 })).files();
  const finish = await pausedVacuum(table, LISTING, NOW);
  await commitActions(table, 4, addAction(file.path, file.size));
  expect((await finish()).filesDeleted).toBe(1);
  expect(await idsOf(await table.reopen())).toEqual([1, 3]);
});

test("vacuum spares a snapshot that another engine tags while it lists", async () => {
  const table = await replacedTable({ format: "iceberg" });
  const finish = await pausedVacuum(table, LISTING, NOW);
  // Without the floor, Varve tags as blindly as any other engine.
  await table.storage.delete((await pathsOf(table, /leases/)).map((path) => `table/${path}`));
  await table.createTag("theirs", { version: 1 });
  await finish();
  expect(await idsOf(await table.reopen(), { ref: "theirs" })).toEqual([1]);
});

describe("where the store denies leases", () => {
  function denyLeases(table) {
    const deny = () => Promise.reject(new VarveError("STORAGE_DENIED", "Denied."));
    table.storage.before({ method: "put", path: "_varve/" }, deny, { times: Infinity });
    return table;
  }

  test("Delta refuses to go on", async () => {
    const table = denyLeases(await replacedTable({}));
    expect((await failureOf(table.vacuum(NOW))).code).toBe("STORAGE_DENIED");
    expect(await idsOf(table, { version: 1 })).toEqual([1]);
  });

  test("an Iceberg rollback wins the race, or loses it whole", async () => {
    const table = denyLeases(await replacedTable({ format: "iceberg" }));
    const finish = await pausedVacuum(table, LISTING, NOW);
    await table.restore({ version: 1 });
    await finish();
    expect(await idsOf(await table.reopen())).toEqual([1]);

    await table.overwrite(rows(4));
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.vacuum(NOW));
    expect((await failureOf(table.restore({ version: 1 }))).code).toBe("VERSION_NOT_FOUND");
    expect(await idsOf(await table.reopen())).toEqual([4]);
  });
});

describe("a stale Delta writer's commit in the gap that log clean-up left", () => {
  test.each([2, 3])("at version %i neither stops vacuum nor costs its file", async (version) => {
    const table = await replacedTable({}, 4);
    await table.vacuum(ALL);
    await putFile(table, WRITERS_NAME);
    await commitActions(table, version, addAction(WRITERS_NAME, 1));
    await table.vacuum(ALL);
    expect(await pathsOf(table, /part-00000-/)).toEqual([WRITERS_NAME]);
    expect(await idsOf(await table.reopen())).toEqual([4]);
  });

  test("keeps its file from a vacuum that listed the log before the clean-up", async () => {
    const table = await replacedTable({}, 4);
    const finish = await pausedVacuum(table, FLOOR);
    await table.vacuum(ALL);
    await putFile(table, WRITERS_NAME);
    await commitActions(table, 3, addAction(WRITERS_NAME, 1));
    await finish();
    expect(await pathsOf(table, /part-00000-/)).toEqual([WRITERS_NAME]);
  });
});

test("a Delta handle that is catching up survives a clean-up of the commits it listed", async () => {
  const table = await replacedTable({}, 1);
  const other = await table.reopen({ storage: table.storage.inner });
  for (const id of [2, 3, 4]) await other.overwrite([{ id }]);
  // A handle that has been idle lists the log, where it would otherwise probe for the next commit.
  const now = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 2 * 86_400_000);
  table.storage.before({ method: "get", path: /0002\.json$/ }, () => other.vacuum(ALL));
  expect(await idsOf(table).finally(() => now.mockRestore())).toEqual([4]);
});
