import { describe, expect, jest, test } from "@jest/globals";
import { toUtf8 } from "#storage";
import { faultyTable, idsOf, range } from "./support.js";

const CLAIM = "_varve/compaction-claim.json";

/** What a short-lived process does. */
async function writeOnce(table, rows, everyCommits = 5) {
  const writer = (await table.reopen()).writer({ compact: { everyCommits } });
  await writer.write(rows);
  await writer.close();
}

const compactions = async (table) =>
  (await table.history()).filter(({ operation }) => /optimize|replace/i.test(operation)).length;

describe.each(["delta", "iceberg"])("on %s", (format) => {
  test("writers that commit once each compact when the table needs it", async () => {
    const table = await faultyTable({ format });
    const files = [];
    for (const id of range(0, 10)) {
      await writeOnce(table, { id });
      files.push((await table.files()).length);
    }
    expect(files).toEqual([1, 2, 3, 4, 1, 2, 3, 4, 1, 2]);
    expect(await idsOf(table)).toEqual(range(0, 10));
  });

  test("of many writers, one compacts", async () => {
    const table = await faultyTable({ format });
    for (const id of range(0, 10)) await table.append({ id });
    const firstFile = (await table.files())[0].path;
    let reads = 0;
    const isRead = ({ method, path }) => method.startsWith("get") && path.endsWith(firstFile);
    table.storage.before(isRead, () => void reads++, { times: Infinity });
    await table.scan().toArray();
    const readsOfOnePass = reads;

    await Promise.all(range(10, 14).map((id) => writeOnce(table, { id }, 10)));
    expect([await compactions(table), reads]).toEqual([1, 2 * readsOfOnePass]);
    expect(await idsOf(table)).toEqual(range(0, 14));
  });
});

test("commits to many partitions are counted as commits", async () => {
  const table = await faultyTable({ partitionBy: ["note"] });
  const rows = range(0, 6).map((id) => ({ id, note: `part ${id}` }));
  for (let commits = 0; commits < 4; commits++) await writeOnce(table, rows);
  expect(await compactions(table)).toBe(0);
  await writeOnce(table, rows);
  expect(await table.files()).toHaveLength(6);
});

test("the claim of a process that died expires", async () => {
  const table = await faultyTable();
  await table.context.format.folder.put(CLAIM, toUtf8('{"format":1}'));
  for (const id of range(0, 2)) await writeOnce(table, { id }, 2);
  expect(await compactions(table)).toBe(0);
  const later = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
  await writeOnce(table, { id: 2 }, 2).finally(() => later.mockRestore());
  expect(await compactions(table)).toBe(1);
  expect(await table.context.format.folder.head(CLAIM)).toBeUndefined();
});
