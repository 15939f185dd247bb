import { describe, expect, test } from "@jest/globals";
import { expr } from "varve";
import { FLAVOURS, memoryTable, rowsOf } from "../support/tables.js";

describe.each(FLAVOURS)("scan: %s", (_, flavour) => {
  async function orders() {
    const schema = "id int, p string, at struct<city: string, zip: int>, placed timestamp";
    const table = await memoryTable({ schema, partitionBy: ["p"], ...flavour });
    for (const [id, p] of [
      [1, "a"],
      [2, "a"],
      [3, "b"],
    ]) {
      const at = id === 3 ? null : { city: `c${id}`, zip: id };
      await table.append([{ id, p, at, placed: "2026-01-01T00:00:00.000902Z" }], {
        user: `u${id}`,
      });
    }
    return table;
  }

  test("reports what it skipped", async () => {
    const scan = (await orders()).scan({ where: expr`p = ${"a"} AND id > 1`, columns: ["id"] });
    expect(await scan.toArray()).toEqual([{ id: 2 }]);
    expect(scan.report).toMatchObject({
      filesTotal: 3,
      filesSkippedByPartition: 1,
      filesSkippedByStatistics: 1,
      filesRead: 1,
      rowsReturned: 1,
    });
  });

  test("selects nested fields, also beside a filter on their siblings", async () => {
    const table = await orders();
    expect(await rowsOf(table, { columns: ["AT.city", "id"] })).toEqual([
      { "at.city": "c1", id: 1 },
      { "at.city": "c2", id: 2 },
      { "at.city": null, id: 3 },
    ]);
    expect(await rowsOf(table, { columns: ["at.city"], where: "at.zip = 2" })).toEqual([
      { "at.city": "c2" },
    ]);
  });

  test("gives the same rows however they are asked for", async () => {
    const scan = (await orders()).scan({ limit: 2, columns: ["id"] });
    const iterated = [];
    for await (const { id } of scan) iterated.push(id);
    let batched = 0;
    for await (const batch of scan.batches()) batched += batch.numRows;
    expect([...(await scan.toArrow()).getChild("id")]).toEqual(iterated);
    expect([iterated.length, batched, await scan.count()]).toEqual([2, 2, 2]);
  });

  test("finds a timestamp below the millisecond of its bounds", async () => {
    const table = await orders();
    const count = (operator) =>
      table.scan({ where: `placed ${operator} '2026-01-01T00:00:00.000Z'` }).count();
    expect([await count(">"), await count("<=")]).toEqual([3, 0]);
  });

  test("tells which commit wrote each row", async () => {
    const table = await orders();
    const history = (await table.history({ limit: 3 })).reverse();
    const rows = await rowsOf(table, { lineage: true, columns: ["id"], timestamps: "date" });
    expect(
      rows.map((row) => [row._commit_version, row._commit_timestamp.getTime(), row._commit_user]),
    ).toEqual(
      history.map(({ version, timestamp }, index) => [
        BigInt(version),
        timestamp.getTime(),
        `u${index + 1}`,
      ]),
    );
  });

  test("a snapshot never moves, and a missing file is an error that names it", async () => {
    const table = await orders();
    const snapshot = await table.snapshot();
    const [{ path }] = await table.files({ where: "id = 3" });
    await table.delete({ where: "id = 3" });
    expect([await snapshot.scan().count(), await table.scan().count()]).toEqual([3, 2]);
    await table.storage.delete([`table/${path}`]);
    await expect(snapshot.scan().toArray()).rejects.toMatchObject({
      code: "FILE_NOT_FOUND",
      message: expect.stringContaining(path),
    });
  });
});

test.each([
  ["true", [0n, 1n]],
  ["false", [null, null]],
])(
  "with row tracking %s, lineage after an update and a rewrite gives %p",
  async (tracking, versions) => {
    const properties = { "delta.enableRowTracking": tracking };
    const table = await memoryTable({
      schema: "id int, v int",
      rows: [{ id: 1 }, { id: 2 }],
      properties,
    });
    await table.update({ set: { v: 1 }, where: "id = 2" });
    await table.optimize({ rewriteAll: true });
    expect((await rowsOf(table, { lineage: true })).map((row) => row._commit_version)).toEqual(
      versions,
    );
  },
);

test("describe counts files and rows, and says what would help", async () => {
  const table = await memoryTable({ schema: "id int", ...FLAVOURS[1][1] });
  for (let id = 0; id < 10; id++) await table.append([{ id }, { id: id + 100 }]);
  await table.delete({ where: "id < 5" });
  const description = await table.describe();
  expect(description).toMatchObject({
    files: 10,
    rows: 15,
    deletedShare: 0.25,
    advice: [{ command: "optimize" }],
  });
  expect(description.fileSizes[0].files).toBe(10);
  await table.optimize();
  expect((await table.describe()).advice).toEqual([]);
});

test("a snapshot takes one point in time", async () => {
  const table = await memoryTable({ schema: "id int" });
  await expect(table.snapshot({ version: 0, ref: "x" })).rejects.toThrow(
    /only one of version and ref/,
  );
  await expect(table.snapshot({ time: "yesterday" })).rejects.toThrow(/ISO time/);
  await expect(table.snapshot({ version: 9 })).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });
});
