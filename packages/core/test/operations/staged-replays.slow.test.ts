import { describe, expect, test } from "@jest/globals";
import { decodeStaged, encodeStaged } from "../../src/operations/staged-files.js";
import { COMMIT, faultyTable, FORMATS, idsOf } from "../ingest/support.js";
import { ALL } from "../maintenance/support.js";
import { failureOf } from "../support/tables.js";

describe.each(FORMATS)("commitStaged on %s", (_, format) => {
  async function setUp() {
    const table = await faultyTable(format);
    await table.append([{ id: 1 }]);
    return { table, other: await table.reopen(), staged: await table.stage([{ id: 2 }]) };
  }

  test.each([0, Infinity])("adds rewritten rows once, when %d deletes fail", async (times) => {
    const { table, other, staged } = await setUp();
    await table.alter({ addColumns: "extra int" });
    table.storage.inject("fail-before", "delete", { times });
    await table.commitStaged(staged);
    table.storage.heal();
    expect((await other.commitStaged(staged)).committed).toBe(false);
    await table.optimize();
    await table.vacuum(ALL);
    expect((await other.commitStaged(staged)).committed).toBe(false);
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  test.each([COMMIT, { method: "head", path: /\.parquet$/ }])(
    "adds rewritten rows once, when another sender gets in before $method",
    async (moment) => {
      const { table, other, staged } = await setUp();
      await table.alter({ addColumns: "extra int" });
      table.storage.before(moment, () => other.commitStaged(staged));
      expect((await table.commitStaged(staged)).committed).toBe(false);
      expect(await idsOf(table)).toEqual([1, 2]);
    },
  );

  test("adds the rows again after a restore undid them, and only then", async () => {
    const { table, staged } = await setUp();
    await table.commitStaged(staged);
    await table.append([{ id: 3 }]);
    await table.restore({ version: 2 });
    expect((await table.commitStaged(staged)).committed).toBe(false);
    await table.restore({ version: 1 });
    expect((await table.commitStaged(staged)).committed).toBe(true);
    expect((await table.commitStaged(staged)).committed).toBe(false);
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  test("leaves whole the undone version whose file it rewrites", async () => {
    const { table, staged } = await setUp();
    const { version } = await table.commitStaged(staged);
    await table.restore({ version: 1 });
    await table.alter({ addColumns: "extra int" });
    await table.commitStaged(staged);
    await table.restore({ version });
    expect(await idsOf(await table.reopen())).toEqual([1, 2]);
  });

  test("never doubles compacted rows whose history has expired", async () => {
    const { table, staged } = await setUp();
    const unsent = await table.stage([{ id: 4 }]);
    await table.commitStaged(staged);
    await table.append([{ id: 3 }]);
    // Both keep the staged file on disk after its commit has left the history.
    if (format.format) await table.createTag("held");
    await table.optimize();
    await table.vacuum(format.format ? ALL : { retainLogMs: 0, allowShortRetention: true });
    expect((await table.commitStaged(staged)).committed).toBe(false);
    await table.commitStaged(unsent);
    expect(await idsOf(table)).toEqual([1, 2, 3, 4]);
  });

  test("refuses a part that neither history nor the ring can account for", async () => {
    const { table, staged } = await setUp();
    await table.append([], { txn: { appId: "varve.staged.count", version: 129 } });
    await table.append([{ id: 3 }]);
    await table.vacuum(ALL);
    expect((await failureOf(table.commitStaged(staged))).message).toContain("cannot be told");
    expect(await idsOf(table)).toEqual([1, 3]);
  });

  test("takes a message that has no count of parts, once", async () => {
    const { table, staged } = await setUp();
    const message = encodeStaged({ ...decodeStaged(staged), partsCommitted: undefined });
    await table.append([{ id: 3 }]);
    expect((await table.commitStaged(message)).committed).toBe(true);
    expect((await table.commitStaged(message)).committed).toBe(false);
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });
});
