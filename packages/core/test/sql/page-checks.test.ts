import fs from "node:fs";
import { afterEach, expect, jest, test } from "@jest/globals";
import { sql } from "varve/sql";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { numbered } from "../parquet/support.js";
import { diskTable, failureOf, FLAVOURS, rowsOf } from "../support/tables.js";

const GROUP_ROWS = 60_000;
/** A whole second, so that a file can be given the very same time again. */
const WRITTEN = new Date("2024-01-01");

afterEach(() => void jest.restoreAllMocks());

const run = async (text, tables, options = {}) =>
  (await sql(text, { tables, ...options })).toArray();
const codeOf = async (text, tables) => (await failureOf(run(text, tables))).code;
const folderOf = (t) => t.context.format.folder;

async function onlyFile(t) {
  const [{ path }, ...more] = await t.files();
  expect(more).toEqual([]);
  return { file: await openParquet(folderOf(t), path), path: folderOf(t).localPath(path) };
}

/** Flips a bit near the end of a column chunk. */
async function damage(t, leaf, group = 0) {
  const { file, path } = await onlyFile(t);
  const { start, size } = file.footer.groups[group].chunks[leaf];
  const bytes = fs.readFileSync(path);
  bytes[start + size - 20] ^= 1;
  fs.writeFileSync(path, bytes);
}

async function smallTable(options = {}) {
  const rows = numbered(2000, (id) => ({ id, x: Math.sin(id), s: { a: id, b: [Math.cos(id)] } }));
  const schema = "id int, x double, s struct<a:int,b:array<double>>";
  const t = await diskTable({ schema, rows, ...options });
  fs.utimesSync((await onlyFile(t)).path, WRITTEN, WRITTEN);
  return t;
}

/** One file of three row groups, in the order of `id`. */
async function groupedTable() {
  const t = await diskTable({ schema: "id long, x double" });
  for (let start = 0; start < 3 * GROUP_ROWS; start += GROUP_ROWS)
    await run(`INSERT INTO t SELECT id, sin(id) FROM range(${start}, ${start + GROUP_ROWS})`, {
      t,
    });
  await t.optimize();
  expect((await onlyFile(t)).file.rowGroups).toHaveLength(3);
  return t;
}

test.each(FLAVOURS)("%s: a flipped bit fails the queries that read it", async (_, options) => {
  const t = await smallTable(options);
  await damage(t, 1);
  expect(await codeOf("SELECT sum(x) FROM t", { t })).toBe("CORRUPT_FILE");
  expect(await codeOf("SELECT x FROM t", { t })).toBe("CORRUPT_FILE");
  expect(await codeOf("SELECT x FROM t WHERE sqrt(id) > 44 LIMIT 5", { t })).toBe("CORRUPT_FILE");
  expect(await run("SELECT max(id) AS n FROM t", { t })).toEqual([{ n: 1999 }]);
});

test("every leaf of a nested column is checked", async () => {
  const t = await smallTable();
  await damage(t, 3);
  expect(await codeOf("SELECT sum(s.b[0]) FROM t", { t })).toBe("CORRUPT_FILE");
});

test("a file that is damaged after a query is checked again", async () => {
  const t = await smallTable();
  await run("SELECT sum(x) FROM t", { t });
  await damage(t, 1);
  expect(await codeOf("SELECT sum(x) FROM t", { t })).toBe("CORRUPT_FILE");
});

test("a write stores no damage, even if the file looks unchanged since a query", async () => {
  const [t, copy] = [await smallTable(), await diskTable({ schema: "x double" })];
  await run("SELECT sum(x) FROM t", { t });
  await damage(t, 1);
  fs.utimesSync((await onlyFile(t)).path, WRITTEN, WRITTEN);
  expect(await codeOf("INSERT INTO copy SELECT x FROM t", { t, copy })).toBe("CORRUPT_FILE");
  expect(await rowsOf(copy)).toEqual([]);
});

test("a repeated query reads no page to check it", async () => {
  const t = await smallTable();
  const reads = jest.spyOn(folderOf(t), "getRange");
  const first = await run("SELECT max(x) FROM t", { t });
  expect(reads).toHaveBeenCalled();
  reads.mockClear();
  expect(await run("SELECT max(x) FROM t", { t })).toEqual(first);
  expect(reads).not.toHaveBeenCalled();
});

test("only the row groups that can affect the answer are checked", async () => {
  const t = await groupedTable();
  await damage(t, 1, 2);
  const below = (id) => `SELECT count(x) AS n FROM t WHERE id < ${id}`;
  expect(await run(below(10), { t })).toEqual([{ n: 10n }]);
  expect(await codeOf(below(2 * GROUP_ROWS + 1), { t })).toBe("CORRUPT_FILE");
  // Damage to the filter's own column could let in a row of any group.
  await damage(t, 0, 2);
  expect(await codeOf(below(10), { t })).toBe("CORRUPT_FILE");
  expect(await run("SELECT x FROM t WHERE id = 7", { t })).toEqual([{ x: Math.sin(7) }]);
});

test("a query that a LIMIT can end is streamed, with no check ahead of its first row", async () => {
  const t = await smallTable();
  const heads = jest.spyOn(folderOf(t), "head");
  expect(await run("SELECT x FROM t WHERE sqrt(id) > 2 LIMIT 3", { t })).toHaveLength(3);
  expect(heads.mock.calls.filter(([path]) => path.endsWith(".parquet"))).toEqual([]);
});

test("Parquet files that are named by a path or a pattern are checked too", async () => {
  const t = await groupedTable();
  await damage(t, 1, 2);
  const { path } = await onlyFile(t);
  expect(await run(`SELECT x FROM '${path}' LIMIT 1`, {})).toEqual([{ x: 0 }]);
  expect(await run(`SELECT min(id) AS n FROM '${path}'`, {})).toEqual([{ n: 0n }]);
  for (const file of [path, path.replace(/.\.parquet$/, "*.parquet")])
    expect(await codeOf("SELECT sum(x) FROM file", { file })).toBe("CORRUPT_FILE");
});

test("the signal ends a check", async () => {
  const t = await smallTable();
  await damage(t, 1);
  const controller = new AbortController();
  const head = folderOf(t).head.bind(folderOf(t));
  jest.spyOn(folderOf(t), "head").mockImplementation(async (path, options) => {
    const meta = await head(path, options);
    if (path.endsWith(".parquet")) controller.abort();
    return meta;
  });
  const { signal } = controller;
  expect((await failureOf(run("SELECT sum(x) FROM t", { t }, { signal }))).code).toBe("ABORTED");
});
