import { afterEach, describe, expect, test } from "@jest/globals";
import { configure, settings } from "varve";
import { CountingStore } from "../../../storage/test/support/counting-store.js";
import { seededRandom } from "../support/random.js";
import { failureOf, FLAVOURS, memoryTable } from "../support/tables.js";

const ALL_FLAVOURS = [...FLAVOURS, ["Iceberg V3", { format: "iceberg", formatVersion: 3 }]];
const SEEDS = Number(process.env.VARVE_MODEL_SEEDS ?? 2);
const asTexts = (rows) => rows.map((row) => JSON.stringify(row)).sort();

const { memoryLimit } = settings();
afterEach(() => configure({ memoryLimit }));

function without(rows, others) {
  const left = others.map((row) => JSON.stringify(row));
  return rows.filter((row) => {
    const at = left.indexOf(JSON.stringify(row));
    if (at >= 0) left.splice(at, 1);
    return at < 0;
  });
}

function expectedRows(before, after) {
  return [
    ...without(before, after).map((row) => ({ _change_type: "delete", ...row })),
    ...without(after, before).map((row) => ({ _change_type: "insert", ...row })),
  ];
}

function expectedPairs(before, after) {
  const [removed, added] = [without(before, after), without(after, before)];
  const pair = (_change_type, old, fresh) => ({
    ...{ _change_type, id: (old ?? fresh).id },
    ...{ old_p: old?.p ?? null, new_p: fresh?.p ?? null },
    ...{ old_tags: old?.tags ?? null, new_tags: fresh?.tags ?? null },
  });
  return [...new Set([...removed, ...added].map(({ id }) => id))].flatMap((id) => {
    const [olds, news] = [removed, added].map((rows) => rows.filter((row) => row.id === id));
    if (olds.length === 1 && news.length === 1) return [pair("update", olds[0], news[0])];
    return [
      ...olds.map((row) => pair("delete", row)),
      ...news.map((row) => pair("insert", null, row)),
    ];
  });
}

/** Applies a random step to the table, and returns the model's rows after it. */
async function step(table, rows, versions, { below, pick }, { formatVersion }) {
  const newRow = () => ({
    id: below(12),
    p: pick(["a", "b", null]),
    tags: pick([null, [], [1], [1, null]]),
  });
  const limit = below(12);
  const steps = [
    async () => {
      const added = Array.from({ length: 1 + below(8) }, newRow);
      await table.append(added);
      return [...rows, ...added];
    },
    async () => (
      await table.delete({ where: `id = ${limit}` }),
      rows.filter(({ id }) => id !== limit)
    ),
    async () => {
      const p = pick(["a", "b"]);
      await table.update({ set: { p }, where: `id < ${limit}` });
      return rows.map((row) => (row.id < limit ? { ...row, p } : row));
    },
    async () => (await table.optimize({ rewriteAll: true }), rows),
    async () => (await table.overwrite(rows.slice(1)), rows.slice(1)),
    async () => {
      const [version, earlier] = pick([...versions]);
      await table.restore({ version });
      return earlier;
    },
    async () => {
      if (table.format === "delta" || formatVersion === 1) return rows;
      const row = newRow();
      await table.upsert([row], { on: ["id"], equalityDeletes: true });
      return [...rows.filter(({ id }) => id !== row.id), row];
    },
  ];
  return (rows.length < 5 ? steps[0] : pick(steps))();
}

describe.each(ALL_FLAVOURS)("on %s", (_, options) => {
  test.each(Array.from({ length: SEEDS }, (_, at) => at + 1))(
    "diff agrees with the model, seed %d",
    async (seed) => {
      const random = seededRandom(seed);
      const partitionBy = seed % 2 ? [] : ["p"];
      const schema = "id int, p string, tags array<int>";
      const table = await memoryTable({ schema, partitionBy, ...options });
      const versions = new Map();
      for (let count = 0, rows = []; count < 14; count++) {
        rows = await step(table, rows, versions, random, options);
        versions.set((await table.snapshot()).version, rows);
      }
      for (let count = 0; count < 12; count++) {
        const [[from, before], [to, after]] = [
          random.pick([...versions]),
          random.pick([...versions]),
        ];
        const rows = await (await table.diff({ from, to })).toArray();
        expect(asTexts(rows)).toEqual(asTexts(expectedRows(before, after)));
        const pairs = await (await table.diff({ from, to, key: ["id"] })).toArray();
        expect(asTexts(pairs)).toEqual(asTexts(expectedPairs(before, after)));
      }
    },
  );

  test("only the files that differ are read", async () => {
    const table = await memoryTable({ schema: "id int", ...options }, new CountingStore());
    await table.append([{ id: 1 }, { id: 2 }]);
    const { version: from } = await table.delete({ where: "id = 2" });
    const shared = (await table.files()).map(({ path }) => `table/${path}`);
    await table.append([{ id: 3 }]);
    const reopened = await table.reopen();
    table.storage.reset();
    expect(await (await reopened.diff({ from })).toArray()).toEqual([
      { _change_type: "insert", id: 3 },
    ]);
    const read = table.storage.calls.map(({ path }) => path);
    expect(read.filter((path) => shared.includes(path) || /\.(bin|puffin)$/.test(path))).toEqual(
      [],
    );
  });
});

test.each([
  ["Delta", { properties: { "delta.columnMapping.mode": "name" } }],
  ["Iceberg", { format: "iceberg" }],
])("on %s, rows are compared across changes of columns, in both directions", async (_, options) => {
  const schema = "id int, name string, gone string, at struct<x: int>";
  const table = await memoryTable({ schema, ...options });
  const { version: from } = await table.append(
    [1, 2].map((id) => ({ id, name: "a", gone: "g", at: { x: id } })),
  );
  await table.alter({ renameColumns: { name: "title", "at.x": "y" } });
  await table.alter({
    dropColumns: ["gone"],
    addColumns: ["note string"],
    widenColumns: "id long",
  });
  await table.optimize({ rewriteAll: true });
  const { version: to } = await table.update({ set: { note: "new" }, where: "id = 2" });
  const diff = await table.diff({ from, key: ["id"] });
  expect(diff.schemaChanges).toEqual([
    { change: "dropped", column: "gone", from: "string", to: null },
    { change: "retyped", column: "id", from: "integer", to: "long" },
    { change: "renamed", column: "title", from: "name", to: "title" },
    { change: "renamed", column: "at.y", from: "x", to: "y" },
    { change: "added", column: "note", from: null, to: "string" },
  ]);
  expect(await diff.toArray()).toMatchObject([
    {
      _change_type: "update",
      id: 2n,
      old_title: "a",
      old_at: { y: 2 },
      old_note: null,
      new_note: "new",
    },
  ]);
  const back = await table.diff({ from: to, to: from, key: ["id"], columns: ["name", "at"] });
  expect(await back.toArray()).toEqual([]);
});

test("rows that spill are compared, many equal ones too", async () => {
  const rows = Array.from({ length: 60_000 }, (_, at) => ({
    id: at < 20_000 ? -1 : at,
    text: "x".repeat(100),
  }));
  const table = await memoryTable({ schema: "id int, text string", rows });
  await table.overwrite(rows.slice(5_000).map((row) => (row.id % 3 ? row : { ...row, text: "y" })));
  configure({ memoryLimit: 64 * 2 ** 20 });
  expect(await (await table.diff({ from: 0, key: ["id"] })).summary()).toMatchObject({
    ...{ rowsAdded: 0, rowsRemoved: 5_000, rowsChanged: 13_333 },
  });
});

test("added names give way to the table's own, and bad options are refused", async () => {
  const table = await memoryTable({
    schema: "old_v int, v int, _change_type string, m map<int, int>",
  });
  const diff = await table.diff({ from: 0, key: ["old_v", "_change_type"], columns: ["v"] });
  const names = (await diff.schema()).map(({ name }) => name);
  expect(names).toEqual(["__change_type", "old_v", "_change_type", "_old_v", "new_v"]);
  for (const [options, code] of [
    [{}, "INVALID_ARGUMENT"],
    [{ from: 9 }, "VERSION_NOT_FOUND"],
    [{ from: 0, key: ["nope"] }, "UNKNOWN_COLUMN"],
    [{ from: 0, key: ["m"] }, "INVALID_ARGUMENT"],
  ]) {
    expect((await failureOf(table.diff(options))).code).toBe(code);
  }
});
