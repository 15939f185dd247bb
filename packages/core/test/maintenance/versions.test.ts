import { describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { failureOf, FLAVOURS, memoryTable, rowsOf } from "../support/tables.js";
import { ALL, drain, FORMATS, HOUR, idsOf, NOW, pass, pathsOf, putFile } from "./support.js";
import { replacedTable, rows, SCHEMA, VECTORS } from "./support.js";

const codeOf = async (promise) => (await failureOf(promise)).code;
const tagsOf = async (table) => (await table.refs()).filter(({ kind }) => kind === "tag");

test.each(FLAVOURS)("restore on %s brings back the rows of every version", async (_, flavour) => {
  const table = await memoryTable({ schema: SCHEMA, ...flavour });
  await table.append(rows(1, 2, 3));
  await table.delete({ where: "id = 1" });
  await table.update({ set: { name: "changed" }, where: "id = 2" });
  await table.append(rows(4));
  for (const version of [2, 4, 1, 3, 0]) {
    const then = await rowsOf(await table.snapshot({ version }));
    expect(await table.restore({ version })).toMatchObject({
      committed: true,
      restoredVersion: version,
    });
    expect(await rowsOf(await table.reopen())).toEqual(then);
  }
  await table.append(rows(5));
  expect(await idsOf(table)).toEqual([5]);
});

describe.each(FORMATS)("%s", (_, format) => {
  test("restores by time and by tag, and counts the files", async () => {
    const table = await replacedTable(format, 1);
    const time = new Date(Date.now() + 1000);
    pass(HOUR);
    await table.overwrite(rows(2));
    await table.createTag("two");
    expect((await table.restore({ time })).metrics).toMatchObject({
      filesRestored: 1,
      filesRemoved: 1,
    });
    expect(await idsOf(table)).toEqual([1]);
    await table.restore({ ref: "two" });
    expect(await idsOf(table)).toEqual([2]);
    expect((await table.restore({ ref: "two" })).committed).toBe(false);
  });

  test("a dry run of a restore or a tag changes nothing", async () => {
    const table = await replacedTable(format);
    const before = await pathsOf(table);
    const readOnly = await table.reopen({ readOnly: true });
    expect(await readOnly.restore({ version: 1, dryRun: true })).toMatchObject({
      version: 3,
      committed: false,
      metrics: { filesRestored: 1 },
    });
    expect(await readOnly.createTag("a", { dryRun: true })).toMatchObject({ version: 3 });
    expect(await codeOf(readOnly.restore({ version: 1 }))).toBe("READ_ONLY");
    expect(await codeOf(readOnly.createTag("a"))).toBe("READ_ONLY");
    expect(await pathsOf(table)).toEqual(before);
  });

  test.each([/\.parquet$/, /deletion_vector|-positions/])(
    "a version that lacks a file like %s is neither restored nor tagged",
    async (pattern) => {
      const table = await replacedTable(format, 0);
      await table.append(rows(1, 2));
      await table.delete({ where: "id = 1" });
      const [path] = (await pathsOf(table, pattern)).filter((each) => !each.startsWith("_"));
      await table.overwrite(rows(3));
      await table.storage.delete([`table/${path}`]);
      for (const attempt of [
        () => table.restore({ version: 2 }),
        () => table.createTag("a", { version: 2 }),
      ]) {
        expect(await failureOf(attempt())).toMatchObject({
          code: "VERSION_NOT_FOUND",
          message: expect.stringContaining(path),
        });
      }
      expect([await idsOf(table), await tagsOf(table)]).toEqual([[3], []]);
    },
  );

  test("a tag is created once, listed, read and dropped", async () => {
    const table = await replacedTable(format);
    const tag = await table.createTag("v1", { version: 1 });
    expect(await table.createTag("v1", { version: 1 })).toEqual(tag);
    expect(await codeOf(table.createTag("v1", { version: 2 }))).toBe("REF_EXISTS");
    expect(await codeOf(table.createTag("v9", { version: 9 }))).toBe("VERSION_NOT_FOUND");
    expect(await tagsOf(await table.reopen())).toEqual([tag]);
    expect(await codeOf(table.dropBranch("v1"))).toBe("REF_NOT_FOUND");
    expect(await table.dropTag("v1")).toEqual(tag);
    expect(await codeOf(table.dropTag("v1"))).toBe("REF_NOT_FOUND");
    expect(await codeOf(table.snapshot({ ref: "v1" }))).toBe("REF_NOT_FOUND");
    expect((await table.snapshot()).version).toBe(3);
  });

  test("a tag's name is text, whatever it holds", async () => {
    const table = await replacedTable(format, 1);
    const names = ["../../x", "2026/Q1", "__proto__", "A", "a", "a b%20", "constructor", "é😀"];
    for (const name of names) await table.createTag(name);
    const reopened = await table.reopen();
    expect((await tagsOf(reopened)).map(({ name }) => name)).toEqual(names.toSorted());
    for (const ref of names) expect(await idsOf(reopened, { ref })).toEqual([1]);
    for (const name of ["", " a", "a\n", "x".repeat(81), "\ud800", 7, undefined]) {
      expect(await codeOf(table.createTag(name))).toBe("INVALID_ARGUMENT");
    }
  });

  test("of two racing tags of one name, one wins", async () => {
    const table = await replacedTable(format);
    const competitor = await table.reopen();
    table.storage.before("putIfAbsent", () => competitor.createTag("a", { version: 2 }));
    expect(await codeOf(table.createTag("a", { version: 1 }))).toBe("REF_EXISTS");
    expect(await idsOf(table, { ref: "a" })).toEqual([2]);
  });
});

describe("Delta", () => {
  test("restore brings back the schema, and does not lower the protocol", async () => {
    const table = await memoryTable({ schema: SCHEMA, rows: rows(1) });
    await table.alter({ addColumns: "at timestamp_ntz", properties: VECTORS });
    const { details } = await table.describe();
    await table.restore({ version: 0 });
    const reopened = await table.reopen();
    expect(await rowsOf(reopened)).toEqual(rows(1));
    expect((await reopened.describe()).details).toEqual(details);
    expect((await reopened.history())[0]).toMatchObject({
      operation: "RESTORE",
      parameters: { version: "0" },
    });
  });

  test("restore tells apart two vectors that delete equally many rows", async () => {
    const table = await memoryTable({ schema: SCHEMA, rows: rows(1, 2, 3), properties: VECTORS });
    await table.delete({ where: "id = 1" });
    await table.restore({ version: 0 });
    await table.delete({ where: "id = 2" });
    await table.restore({ version: 1 });
    expect(await idsOf(table)).toEqual([2, 3]);
  });

  test("a consumer sees a restore as changes", async () => {
    const table = await replacedTable(FORMATS[0][1], 2);
    await drain(table, "c", { fromVersion: 0 });
    await table.restore({ version: 1 });
    expect((await drain(table, "c")).sort()).toEqual(["delete 2", "insert 1"]);
  });

  test("an append-only table is not restored", async () => {
    const table = await memoryTable({ schema: SCHEMA, properties: { "delta.appendOnly": "true" } });
    await table.append(rows(1));
    expect(await codeOf(table.restore({ version: 0 }))).toBe("APPEND_ONLY");
  });

  test("an old version whose files vacuum had no cause to delete can still be tagged", async () => {
    const table = await memoryTable({ schema: SCHEMA, rows: rows(1) });
    await table.append(rows(2));
    await table.vacuum(NOW);
    await table.createTag("first", { version: 0 });
    expect(await idsOf(table, { ref: "first" })).toEqual([1]);
  });

  test("the tags of a dropped table count for nothing", async () => {
    const old = await replacedTable({});
    await old.createTag("a", { version: 1 });
    await old.storage.delete((await pathsOf(old, /^(?!_varve)/)).map((path) => `table/${path}`));
    const table = await Table.create(old.url, { storage: old.storage, rows: rows(7) });
    expect(await table.refs()).toEqual([]);
    expect((await table.vacuum(ALL)).held).toEqual([]);
    expect(await table.createTag("a")).toMatchObject({ version: 0 });
  });

  test("a damaged tag can be dropped, and branches are refused", async () => {
    const table = await replacedTable({}, 1);
    await putFile(table, "_varve/tags/a.json", "{");
    await table.dropTag("a");
    expect(await table.refs()).toEqual([]);
    expect(await codeOf(table.createBranch("b"))).toBe("UNSUPPORTED_FEATURE");
    expect(await codeOf(table.fastForward("main", "b"))).toBe("UNSUPPORTED_FEATURE");
  });
});

describe.each([1, 2])("Iceberg V%d branches", (formatVersion) => {
  async function branched() {
    const table = await replacedTable({ format: "iceberg", formatVersion }, 1);
    await table.createBranch("audit");
    const branch = await table.reopen({ branch: "audit" });
    await branch.append(rows(2));
    await branch.append(rows(3));
    return table;
  }

  test("take writes that main sees only after a fast-forward", async () => {
    const table = await branched();
    expect(await table.fastForward("main", "audit", { dryRun: true })).toMatchObject({
      moved: true,
    });
    expect(await idsOf(table)).toEqual([1]);
    expect(await table.fastForward("main", "audit")).toMatchObject({
      name: "main",
      version: 3,
      moved: true,
    });
    expect((await table.fastForward("main", "audit")).moved).toBe(false);
    await table.dropBranch("audit");
    await table.vacuum(ALL);
    expect(await idsOf(await table.reopen())).toEqual([1, 2, 3]);
  });

  test("a fast-forward never drops a commit, not even one that races it", async () => {
    const table = await branched();
    const competitor = await table.reopen();
    table.storage.before("putIfAbsent", () => competitor.append(rows(9)));
    expect((await failureOf(table.fastForward("main", "audit"))).message).toContain(
      "does not descend",
    );
    expect(await idsOf(table)).toEqual([1, 9]);
  });

  test("a lost reply counts once", async () => {
    const table = await branched();
    table.storage.inject("fail-after", "putIfAbsent");
    expect((await table.fastForward("main", "audit")).moved).toBe(true);
    table.storage.inject("fail-after", "putIfAbsent");
    expect(await table.createTag("t")).toMatchObject({ version: 3 });
  });

  test("main is not dropped or shadowed, and a tag is not moved", async () => {
    const table = await branched();
    await table.createTag("t");
    expect(await codeOf(table.dropBranch("main"))).toBe("INVALID_ARGUMENT");
    expect(await codeOf(table.createTag("main"))).toBe("REF_EXISTS");
    expect(await codeOf(table.fastForward("t", "audit"))).toBe("REF_NOT_FOUND");
    const empty = await replacedTable({ format: "iceberg", formatVersion }, 0);
    expect(await codeOf(empty.createBranch("b"))).toBe("VERSION_NOT_FOUND");
  });
});
