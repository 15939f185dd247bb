import { afterEach, describe, expect, test } from "@jest/globals";
import { configure } from "varve";
import { beforeNextCommit } from "../support/races.js";
import { seededRandom } from "../support/random.js";
import { failureOf, FLAVOURS, memoryTable, rowsOf, storedFiles } from "../support/tables.js";

const range = (length, start = 0) => Array.from({ length }, (_, index) => start + index);

afterEach(() => configure({ memoryLimit: undefined }));

describe.each(FLAVOURS)("optimize: %s", (name, flavour) => {
  async function fragmented() {
    const table = await memoryTable({ schema: "id int, p int", partitionBy: ["p"], ...flavour });
    for (const start of [0, 10, 20])
      await table.append(range(10, start).map((id) => ({ id, p: id % 2 })));
    return table;
  }

  test("packs each partition, and a second run does nothing", async () => {
    const table = await fragmented();
    const rows = await rowsOf(table);
    const stored = await storedFiles(table);
    expect(await table.optimize({ dryRun: true })).toMatchObject({
      committed: false,
      metrics: { filesRemoved: 6 },
    });
    expect(await storedFiles(table)).toEqual(stored);

    expect((await table.optimize({ where: "p = 1" })).metrics).toMatchObject({
      filesRemoved: 3,
      filesAdded: 1,
    });
    await table.optimize();
    expect(await table.files()).toHaveLength(2);
    expect(await rowsOf(table)).toEqual(rows);
    expect((await table.optimize()).committed).toBe(false);
  });

  test("a delete that wins the race stays deleted, and costs at most its bin", async () => {
    const table = await fragmented();
    const competitor = await table.reopen();
    beforeNextCommit(table, () => competitor.delete({ where: "id = 4 AND p = 0" }));
    const { metrics } = await table.optimize();
    const carries = name.endsWith("vectors") || name.endsWith("V2");
    expect(metrics).toMatchObject(carries ? { commits: 1, deletesCarried: 1 } : { commits: 2 });
    expect((await rowsOf(table)).map(({ id }) => id)).toEqual(range(30).filter((id) => id !== 4));
  });

  test("an append that wins the race is no conflict", async () => {
    const table = await fragmented();
    const competitor = await table.reopen();
    beforeNextCommit(table, () => competitor.append([{ id: 30, p: 0 }]));
    expect((await table.optimize()).metrics).toMatchObject({ commits: 1, filesRemoved: 6 });
    expect(await table.scan().count()).toBe(31);
  });

  test("copies large row groups, with their statistics, and encodes tiny ones anew", async () => {
    const table = await memoryTable({ schema: "id int, tags array<string>", ...flavour });
    const rows = range(24_002).map((id) => ({ id, tags: id % 2 ? [`t${id}`] : null }));
    for (const [start, end] of [[0, 12_000], [12_000, 24_000], [24_000, 24_001], [24_001]]) {
      await table.append(rows.slice(start, end));
    }
    expect((await table.optimize()).metrics).toMatchObject({ filesAdded: 1, rowGroupsCopied: 2 });
    const scan = table.scan({ where: "id BETWEEN 12001 AND 12002" });
    expect(await scan.toArray()).toEqual(rows.slice(12_001, 12_003));
    expect(scan.report).toMatchObject({ rowGroupsRead: 1, rowGroupsSkipped: 2 });
    expect((await table.verify({ deep: true })).faults).toEqual([]);
  });
});

test("a file is rewritten once its deleted share passes the threshold", async () => {
  const table = await memoryTable({
    schema: "id int",
    rows: range(100).map((id) => ({ id })),
    ...FLAVOURS[1][1],
  });
  await table.delete({ where: "id < 5" });
  expect((await table.optimize()).committed).toBe(false);
  await table.optimize({ maxDeletedShare: 0.01 });
  expect(await table.files()).toMatchObject([{ rows: 95, deletedRows: 0 }]);
});

test("equality deletes are folded in, and one that wins the race still holds", async () => {
  const rows = range(3).map((id) => ({ id, v: 0 }));
  const table = await memoryTable({ schema: "id int, v int", rows, format: "iceberg" });
  const options = { on: ["id"], equalityDeletes: true };
  await table.upsert([{ id: 0, v: 1 }], options);
  const competitor = await table.reopen();
  beforeNextCommit(table, () => competitor.upsert([{ id: 1, v: 1 }], options));
  await table.optimize();
  expect((await rowsOf(table)).map(({ v }) => v)).toEqual([1, 1, 0]);
  await table.optimize();
  expect(await table.files()).toMatchObject([{ rows: 3, deleteFiles: 0 }]);
});

describe("Z-order", () => {
  test("clusters skewed and string columns, beyond memory, and only once", async () => {
    configure({ memoryLimit: 16 * 2 ** 20 });
    const { next, below } = seededRandom(7);
    const rows = range(60_000).map((id) => ({
      id,
      skewed: Math.exp(20 * next()),
      name: `customer-${String(below(1e6)).padStart(6, "0")}`,
      padding: "x".repeat(30),
    }));
    const table = await memoryTable({
      schema: "id int, skewed double, name string, padding string",
      rows,
    });
    const options = {
      zOrderBy: ["skewed", "name"],
      targetSize: Math.ceil((await table.describe()).bytes / 64),
    };
    expect((await table.optimize(options)).metrics.filesAdded).toBe(64);

    for (const where of [
      "skewed BETWEEN 50 AND 60",
      "name BETWEEN 'customer-49' AND 'customer-50'",
    ]) {
      expect((await table.files({ where })).length).toBeLessThanOrEqual(16);
    }
    expect(await rowsOf(table)).toEqual(rows);
    expect((await table.optimize(options)).committed).toBe(false);
    await table.append([{ id: -1 }]);
    expect((await table.optimize(options)).committed).toBe(true);
  });

  test.each([
    [["p"], /partitioned by it/],
    [["m"], /has no order/],
    [["id", "ID"], /named twice/],
  ])("refuses %j", async (zOrderBy, message) => {
    const table = await memoryTable({
      schema: "id int, p int, m map<string, int>",
      partitionBy: ["p"],
    });
    expect((await failureOf(table.optimize({ zOrderBy }))).message).toMatch(message);
  });
});

test.each([[[]], [["id"]]])(
  "ends though every commit races an equality delete: Z-order by %j",
  async (zOrderBy) => {
    const rows = range(3).map((id) => ({ id, v: 0 }));
    const table = await memoryTable({ schema: "id int, v int", rows, format: "iceberg" });
    const competitor = await table.reopen();
    let v = 0;
    const change = () =>
      competitor.upsert([{ id: 1, v: ++v }], { on: ["id"], equalityDeletes: true });
    await change();
    let isArmed = false;
    function onProgress() {
      if (isArmed || v >= 10) return;
      isArmed = true;
      beforeNextCommit(table, async () => {
        await change();
        isArmed = false;
      });
    }
    const { metrics } = await table.optimize({ zOrderBy, onProgress });
    expect(metrics.commits).toBe(1);
    expect((await rowsOf(table)).map((row) => row.v)).toEqual([0, 2, 0]);
  },
);
