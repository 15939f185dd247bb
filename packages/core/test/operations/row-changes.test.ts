import { describe, expect, test } from "@jest/globals";
import { expr } from "varve";
import { failureOf, FLAVOURS, memoryTable, rowsOf } from "../support/tables.js";

describe.each(FLAVOURS)("row changes: %s", (_, flavour) => {
  const tableOf = (schema, rows, options = {}) =>
    memoryTable({ schema, rows, ...flavour, ...options });

  test("delete keeps the rows for which the condition is null", async () => {
    const table = await tableOf("id int", [{ id: 1 }, { id: 2 }, { id: null }]);
    expect((await table.delete({ where: "id = 2" })).metrics.rowsDeleted).toBe(1);
    expect(await rowsOf(table)).toEqual([{ id: null }, { id: 1 }]);
    await table.delete({ where: "id NOT IN (5)" });
    expect(await rowsOf(table)).toEqual([{ id: null }]);
  });

  test("a file that matches whole is dropped without being read", async () => {
    const table = await tableOf("id int", [{ id: 1 }, { id: 2 }]);
    await table.append([{ id: 8 }]);
    const [{ path }] = await table.files({ where: "id < 5" });
    await table.storage.delete([`table/${path}`]);
    const { metrics } = await table.delete({ where: "id < 5" });
    expect(metrics).toMatchObject({ rowsDeleted: 2, filesRemoved: 1, filesAdded: 0 });
  });

  test("update tells data from SQL, and reaches into structs", async () => {
    const rows = [{ id: 1, note: "a", at: { city: "Oslo", zip: 1 } }, { id: 2 }];
    const table = await tableOf("id int, note string, at struct<city: string, zip: int>", rows);
    await table.update({ set: { note: "id + 1", "at.zip": expr`id * ${10}` } });
    expect(await rowsOf(table)).toEqual([
      { id: 1, note: "id + 1", at: { city: "Oslo", zip: 10 } },
      { id: 2, note: "id + 1", at: { city: null, zip: 20 } },
    ]);
  });

  test("two source rows for one target row are an error, and change nothing", async () => {
    const table = await tableOf("id int, v int", [{ id: 1, v: 0 }]);
    const source = [1, 2].map((v) => ({ id: 1, v }));
    const merged = table.merge(source, { on: ["id"], whenMatched: { update: "*" } });
    await expect(merged).rejects.toMatchObject({ code: "AMBIGUOUS_MERGE" });
    await expect(table.upsert(source, { on: ["id"] })).rejects.toThrow(/same key \(id = 1\)/);
    expect(await rowsOf(table)).toEqual([{ id: 1, v: 0 }]);
  });

  test("sequenceBy keeps the newest row, and a marker needs only its key", async () => {
    const table = await tableOf("id int, v string not null, seq long", [
      { id: 1, v: "kept", seq: 9 },
    ]);
    const options = { on: ["id"], sequenceBy: "seq", deleteWhen: "op = 'd'" };
    const events = [
      { op: "u", id: 1, v: "stale", seq: 5 },
      { op: "u", id: 2, v: "new", seq: 7 },
      { op: "c", id: 2, v: "old", seq: 6 },
      { op: "c", id: 3, v: "brief", seq: 8 },
    ];
    await table.upsert(events, options);
    expect((await table.upsert(events, options)).committed).toBe(false);
    await table.upsert(
      [
        { op: "d", id: 3 },
        { op: "d", id: 1, seq: 2 },
      ],
      options,
    );
    expect(await rowsOf(table, { columns: ["id", "v"] })).toEqual([
      { id: 1, v: "kept" },
      { id: 2, v: "new" },
    ]);
  });

  test("an upsert keeps what a row leaves out, and can add columns", async () => {
    const table = await tableOf("id int, a string, b string", [{ id: 1, a: "a", b: "b" }]);
    const source = [
      { id: 1, b: null, c: "c" },
      { id: 2, a: "x" },
    ];
    await expect(table.upsert(source, { on: ["id"] })).rejects.toMatchObject({
      code: "SCHEMA_MISMATCH",
    });
    await table.upsert(source, { on: ["id"], mergeSchema: true });
    expect(await rowsOf(table)).toEqual([
      { id: 1, a: "a", b: null, c: "c" },
      { id: 2, a: "x", b: null, c: null },
    ]);
  });

  test("a large upsert tells changed rows from equal ones, whichever column differs", async () => {
    const row = (id, seq = 1, text = "a") => ({ id, seq, text, gone: false });
    const stored = Array.from({ length: 60_000 }, (_, id) => row(id, 1, id === 101 ? null : "a"));
    const table = await tableOf("id int, seq int, text string, gone boolean", stored);
    const newer = stored.slice(0, 40).map(({ id }) => row(id, 2));
    const others = [
      row(100),
      row(101, 1, "b"),
      row(102, 0, "stale"),
      { ...row(103), gone: true },
      row(-1),
    ];
    const options = { on: ["id"], sequenceBy: "seq", deleteWhen: "gone" };
    const { metrics } = await table.upsert([...newer, ...others], options);
    expect(metrics).toMatchObject({
      rowsUpdated: 41,
      rowsUnchanged: 1,
      rowsDeleted: 1,
      rowsInserted: 1,
    });
    expect(await rowsOf(table, { where: "seq = 2" })).toEqual(newer);
    expect(await rowsOf(table, { where: "id BETWEEN 100 AND 103" })).toEqual([
      row(100),
      row(101, 1, "b"),
      row(102),
    ]);
    expect(await table.scan().count()).toBe(60_000);
  });

  test("a large upsert finds the rows that differ in only one of several changing columns", async () => {
    const row = (id, a = 0, b = 0, c = 0) => ({ id, a, b, c });
    const stored = Array.from({ length: 60_000 }, (_, id) => row(id));
    const table = await tableOf("id int, a int, b int, c int", stored);
    const newer = stored.slice(0, 40).map(({ id }) => row(id, 1, 1, 1));
    const others = [row(40, 1), row(41, 0, 1), row(42, 0, 0, 1), row(43)];
    const { metrics } = await table.upsert([...newer, ...others], { on: ["id"] });
    expect(metrics).toMatchObject({ rowsUpdated: 43, rowsUnchanged: 1, rowsInserted: 0 });
    expect(await rowsOf(table, { where: "id < 44" })).toEqual([...newer, ...others]);
  });

  test("an upsert reads only the files that can match", async () => {
    const rows = ["a b", "c"].map((p, id) => ({ id, p, v: 0 }));
    const table = await tableOf("id int, p string, v int", rows, { partitionBy: ["p"] });
    const [{ path }] = await table.files({ where: "p = 'c'" });
    await table.storage.delete([`table/${path}`]);
    for (const v of [1, 2]) await table.upsert([{ id: 0, p: "a b", v }], { on: ["id"] });
    expect(await rowsOf(table, { where: "p = 'a b'" })).toEqual([{ id: 0, p: "a b", v: 2 }]);
  });

  test("a write based on a snapshot fails where a self-contained one runs again", async () => {
    const table = await tableOf("id int, v int", [{ id: 1, v: 0 }]);
    const basedOn = await table.snapshot();
    await table.append([{ id: 50, v: 0 }]);
    await table.update({ set: { v: 1 }, where: "id = 1", basedOn });
    const stale = table.update({ set: { v: 2 }, where: "id = 1", basedOn });
    await expect(stale).rejects.toMatchObject({ code: "COMMIT_CONFLICT", retryable: true });

    const handles = await Promise.all([1, 2, 3].map(() => table.reopen()));
    await Promise.all(
      handles.map((handle) => handle.update({ set: { v: expr`v + 1` }, where: "id = 1" })),
    );
    expect(await rowsOf(table, { where: "id = 1" })).toEqual([{ id: 1, v: 4 }]);
  });
});

test("deletion vectors leave the file in place", async () => {
  const rows = [1, 2, 3].map((id) => ({ id }));
  const table = await memoryTable({ schema: "id int", rows, ...FLAVOURS[1][1] });
  const [{ path }] = await table.files();
  const { metrics } = await table.delete({ where: "id = 2" });
  expect(metrics).toMatchObject({ filesMasked: 1, filesAdded: 0, rowsCopied: 0 });
  expect(await table.files()).toMatchObject([{ path, rows: 3, deletedRows: 1 }]);
});

test("an append-only table takes new rows and compaction, and nothing else", async () => {
  const properties = { "delta.appendOnly": "true" };
  const table = await memoryTable({ schema: "id int, v int", rows: [{ id: 1 }], properties });
  await table.upsert([{ id: 2 }], { on: ["id"] });
  const refused = [
    table.delete({ where: "id = 1" }),
    table.update({ set: { v: 1 } }),
    table.overwrite([]),
    table.upsert([{ id: 1, v: 1 }], { on: ["id"] }),
  ];
  const errors = await Promise.all(refused.map(failureOf));
  expect(errors.map(({ code }) => code)).toEqual(Array(4).fill("APPEND_ONLY"));
  expect((await table.optimize()).metrics.filesRemoved).toBe(2);
});

test("history holds no bound value", async () => {
  const table = await memoryTable({ schema: "email string", rows: [{ email: "kim@example.com" }] });
  await table.delete({
    where: expr`email = ${"kim@example.com"}`,
    user: "privacy",
    userMetadata: "ticket 12",
  });
  const [latest] = await table.history({ limit: 1 });
  expect(latest).toMatchObject({ operation: "DELETE", user: "privacy", userMetadata: "ticket 12" });
  expect(JSON.stringify(latest)).not.toContain("kim@");
});

test("a delete without a condition and a misspelt option are refused", async () => {
  const table = await memoryTable({ schema: "id int", rows: [{ id: 1 }] });
  await expect(table.delete({})).rejects.toThrow(/needs a where/);
  await expect(table.update({ set: { id: 2 }, wher: "id = 5" })).rejects.toThrow(
    /no option "wher"/,
  );
  await expect(table.update({ set: { id: undefined } })).rejects.toThrow(/undefined/);
  expect(await rowsOf(table)).toEqual([{ id: 1 }]);
});

test.each(FLAVOURS)(
  "a write that changes nothing in its snapshot still conflicts: %s",
  async (_, flavour) => {
    const table = await memoryTable({
      schema: "id int, v int",
      rows: [{ id: 1, v: 50 }],
      ...flavour,
    });
    const basedOn = await table.snapshot();
    const competitor = await table.reopen();
    const same = { set: { v: 50 }, where: "id = 1", basedOn };
    await competitor.append([{ id: 2, v: 0 }]);
    expect(await table.update(same)).toMatchObject({ committed: false });
    await expect(table.delete({ where: "id = 2", basedOn })).rejects.toMatchObject({
      code: "COMMIT_CONFLICT",
    });
    await competitor.update({ set: { v: 0 }, where: "id = 1" });
    await expect(table.update(same)).rejects.toMatchObject({ code: "COMMIT_CONFLICT" });
  },
);

test("deleteWhen can read a column of the table that no source row has", async () => {
  const table = await memoryTable({ schema: "id int, gone date" });
  const options = { on: ["id"], deleteWhen: "gone IS NOT NULL" };
  await table.upsert([{ id: 1 }, { id: 2 }], options);
  await table.upsert([{ id: 1, gone: "2026-01-01" }], options);
  expect(await rowsOf(table)).toEqual([{ id: 2, gone: null }]);
});
