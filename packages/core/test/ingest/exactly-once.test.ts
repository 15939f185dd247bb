import { describe, expect, test } from "@jest/globals";
import { seededRandom } from "../../../storage/test/support/faulty-store.js";
import { failureOf } from "../support/tables.js";
import { COMMIT, faultyTable, FORMATS, idsOf, NEVER, range, rowsWithIds } from "./support.js";

const at = (version, appId = "p0") => ({ txn: { appId, version } });

async function writeOffsets(writer, start, end, appId = "p0") {
  for (const id of range(start, end)) await writer.write({ id }, at(id, appId));
}

describe.each(FORMATS)("%s", (_, format) => {
  test("one txn from four writers at once lands once", async () => {
    const table = await faultyTable(format);
    const handles = [table, table, await table.reopen(), await table.reopen()];
    const results = await Promise.all(handles.map((each) => each.append([{ id: 1 }], at(1))));
    expect(results.filter(({ committed }) => committed)).toHaveLength(1);
    expect([await idsOf(table), await table.txnVersion("p0")]).toEqual([[1], 1n]);
  });

  test("a replay that loses the race to the original is skipped, and leaves no file", async () => {
    const table = await faultyTable(format);
    const competitor = await table.reopen();
    table.storage.before(COMMIT, () => competitor.append([{ id: 1 }], at(1)));
    expect((await table.append([{ id: 1 }], at(1))).committed).toBe(false);
    const stored = [];
    for await (const { path } of table.storage.list("")) stored.push(path);
    expect(stored.filter((path) => path.endsWith(".parquet"))).toHaveLength(1);
  });

  test.each([
    ["zombie", 150, 180],
    ["successor", 180, 150],
  ])(
    "rule 3: of two owners that overlap, only the first lands: the %s",
    async (_, first, second) => {
      const table = await faultyTable(format);
      await table.append([], at(99));
      const commit = (owner, version) =>
        owner.append(rowsWithIds(100, version + 1), {
          txn: { appId: "p0", version, expected: 99 },
        });
      const competitor = await table.reopen();
      // An unrelated commit wins the first race, so that the check has to be made again on a retry.
      table.storage.before(COMMIT, async () => {
        await competitor.append([{ id: 0 }]);
        table.storage.before(COMMIT, () => commit(competitor, first));
      });
      expect(await failureOf(commit(table, second))).toMatchObject({
        code: "TXN_MISMATCH",
        details: { apps: [{ appId: "p0", stored: BigInt(first) }] },
      });
      expect(await idsOf(table)).toEqual([0, ...range(100, first + 1)]);
    },
  );

  test("rule 3: one stale app commits nothing for the others", async () => {
    const table = await faultyTable(format);
    await table.append([], at(5, "p1"));
    const txn = ["p0", "p1"].map((appId) => ({ appId, version: 9, expected: null }));
    const error = await failureOf(table.append([{ id: 1 }], { txn }));
    expect(error.details.apps.map(({ appId }) => appId)).toEqual(["p1"]);
    expect([await idsOf(table), await table.txnVersion("p0")]).toEqual([[], undefined]);
  });

  test("rule 3: a txn is judged on the latest version, and lands with no changed row", async () => {
    const table = await faultyTable(format);
    await (await table.reopen()).delete({ where: "id = 1", ...at(5) });
    await table.append([{ id: 6 }], { txn: { appId: "p0", version: 6, expected: 5 } });
    expect(await idsOf(table)).toEqual([6]);
  });

  test("a writer commits each source's offset with its rows, and a restart skips them", async () => {
    const table = await faultyTable(format);
    const commits = [];
    const writer = table.writer({ maxDelayMs: NEVER, onCommit: ({ txns }) => commits.push(txns) });
    await writeOffsets(writer, 0, 3);
    await writer.write([], at(7, "p1"));
    await writer.close();
    expect(commits).toEqual([
      [
        { appId: "p0", version: 2n },
        { appId: "p1", version: 7n },
      ],
    ]);

    const restarted = (await table.reopen()).writer({ maxDelayMs: NEVER });
    const replayed = restarted.writeDurably({ id: 1 }, at(1));
    await writeOffsets(restarted, 2, 5);
    await restarted.close();
    expect(await replayed).toMatchObject({ rowsWritten: 0, rowsSkipped: 1 });
    expect([await idsOf(table), await table.txnVersion("p0")]).toEqual([range(0, 5), 4n]);
  });

  test.each([5, 8, 12])(
    "a writer that a competitor overtakes at %d keeps only its other rows",
    async (end) => {
      const table = await faultyTable(format);
      const [writer, competitor] = [table, await table.reopen()].map((t) =>
        t.writer({ maxDelayMs: NEVER }),
      );
      await writeOffsets(competitor, 0, end);
      await writeOffsets(writer, 0, 8);
      await writer.write({ id: 100 });
      table.storage.before(COMMIT, () => competitor.close());
      await writer.close();
      expect(await idsOf(table)).toEqual([...range(0, Math.max(end, 8)), 100]);
    },
  );

  test("three owners of two sources, with faults, land each offset once", async () => {
    const table = await faultyTable(format);
    const owners = await Promise.all(range(0, 3).map(() => table.reopen()));
    table.storage.injectRandomly({ seed: 7, rate: 0.03 });
    await Promise.all(
      owners.map(async (owner, seed) => {
        const random = seededRandom(seed);
        const writer = owner.writer({ maxRows: 5 + seed * 3, maxDelayMs: NEVER, maxRetries: 20 });
        const next = { p0: 0, p1: 30 };
        while (next.p0 < 30 || next.p1 < 60) {
          const appId = next.p1 === 60 || (next.p0 < 30 && random() < 0.5) ? "p0" : "p1";
          await writeOffsets(writer, next[appId], ++next[appId], appId);
        }
        await writer.close();
      }),
    );
    expect(await idsOf(table)).toEqual(range(0, 60));
  });
});

test("discard drops a revoked source's rows, and lets it start again", async () => {
  const table = await faultyTable();
  const writer = table.writer({ maxDelayMs: NEVER });
  await writeOffsets(writer, 0, 2);
  await writeOffsets(writer, 10, 12, "p1");
  const waiting = failureOf(writer.writeDurably({ id: 2 }, at(2)));
  expect((await failureOf(writer.write({ id: 2 }, at(2)))).message).toMatch(/must rise/);
  expect([await writer.discard("p0"), (await waiting).code]).toEqual([3, "ABORTED"]);
  await writer.flush();
  expect([await idsOf(table), await table.txnVersion("p0")]).toEqual([[10, 11], undefined]);
  await writeOffsets(writer, 0, 1);
  await writer.close();
  expect(await idsOf(table)).toEqual([0, 10, 11]);
});

test("a writer settles an unknown outcome by itself when every row has an offset", async () => {
  const table = await faultyTable();
  const writer = table.writer({ maxDelayMs: NEVER });
  table.storage.inject("fail-after", COMMIT, { times: Infinity });
  await writeOffsets(writer, 0, 3);
  await writer.close();
  expect(await idsOf(table)).toEqual([0, 1, 2]);
});

test("an invalid row with nowhere to go never lets its offset be passed", async () => {
  const table = await faultyTable();
  const writer = table.writer({ maxDelayMs: NEVER });
  await writeOffsets(writer, 0, 1);
  const refused = failureOf(writer.writeDurably({ id: "x" }, at(1)));
  await writeOffsets(writer, 2, 3);
  await failureOf(writer.close());
  expect([(await refused).code, await table.txnVersion("p0")]).toEqual(["INVALID_VALUE", 0n]);
});

test("a writer stops if a source's stored offset goes back", async () => {
  const table = await faultyTable();
  const writer = table.writer({ maxRows: 1 });
  await writer.writeDurably({ id: 5 }, at(5));
  const actions = [{ commitInfo: {} }, { txn: { appId: "p0", version: 2 } }];
  const bytes = Buffer.from(actions.map((action) => JSON.stringify(action)).join("\n"));
  await table.storage.put(`table/_delta_log/${"2".padStart(20, "0")}.json`, bytes);
  expect((await failureOf(writer.writeDurably({ id: 6 }, at(6)))).code).toBe("TXN_MISMATCH");
  expect(await idsOf(table)).toEqual([5]);
});
