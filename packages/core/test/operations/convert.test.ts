import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { Table } from "varve";
import { diskTable, rowsOf, temporaryFolder } from "../support/tables.js";

async function parquet(schema, rows) {
  const table = await diskTable({ schema, rows });
  return readFileSync(join(table.path, (await table.files())[0].path));
}

function folderOf(files) {
  const folder = temporaryFolder();
  for (const [path, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
}

const ids = (...values) =>
  parquet(
    "id int",
    values.map((id) => ({ id })),
  );

test("makes a table of Hive partitions, with statistics, and can write to it", async () => {
  const folder = folderOf({
    "day=2026-01-01/shop=007/000000_0": await ids(1, 2),
    "day=2026-01-02/shop=a%2Fb c+/part.parquet": await parquet("id int, note string", [
      { id: 3, note: "n" },
    ]),
    "day=__HIVE_DEFAULT_PARTITION__/shop=9/part.parquet": await ids(4),
    _SUCCESS: "",
    "day=2026-01-01/.part.crc": "x",
  });
  const planned = await Table.convert(folder, { dryRun: true });
  expect(planned).toMatchObject({
    schema: "id integer, note string, day date, shop string",
    committed: false,
  });
  expect(await Table.exists(folder)).toBe(false);

  expect((await Table.convert(folder)).metrics).toMatchObject({ filesAdded: 3, rowsInserted: 4 });
  const table = await Table.open(folder);
  expect(await table.files({ where: "id = 3" })).toHaveLength(1);
  await table.delete({ where: "id = 2" });
  expect(await rowsOf(table)).toEqual([
    { id: 1, note: null, day: "2026-01-01", shop: "007" },
    { id: 3, note: "n", day: "2026-01-02", shop: "a/b c+" },
    { id: 4, note: null, day: null, shop: "9" },
  ]);
  await expect(Table.convert(folder)).rejects.toMatchObject({ code: "TABLE_EXISTS" });
});

test("takes declared partition types", async () => {
  const folder = folderOf({ "month=01/at=2026-01-01 10%3A00%3A00/a.parquet": await ids(1) });
  await expect(Table.convert(folder, { partitionSchema: "at date" })).rejects.toThrow(
    /which is no date/,
  );
  await Table.convert(folder, { partitionSchema: "month int, at timestamp" });
  expect(await rowsOf(await Table.open(folder))).toEqual([
    { id: 1, month: 1, at: "2026-01-01T10:00:00.000000Z" },
  ]);
});

test.each([
  ["notes.txt", async () => "not Parquet at all", /notes.txt/],
  ["b.parquet", () => parquet("id string", [{ id: "x" }]), /id is string in b.parquet/],
  ["p=1/b.parquet", () => ids(2), /not partitioned by the same columns/],
  ["_spark_metadata/0", async () => "v1", /not plain Parquet/],
])("refuses a folder that also holds %s", async (path, contents, message) => {
  const folder = folderOf({ "a.parquet": await ids(1), [path]: await contents() });
  await expect(Table.convert(folder)).rejects.toThrow(message);
  expect(await Table.exists(folder)).toBe(false);
});

test("makes an Iceberg table, which finds the files' columns by their first names", async () => {
  const folder = folderOf({
    "shop=a%2Fb/part.parquet": await parquet("id int, p struct<n:short>, shop string", [
      { id: 1, p: { n: 1 }, shop: "not this" },
      { id: 2 },
    ]),
    "shop=c/part.parquet": await parquet("ID int, note string", [{ ID: 3, note: "old" }]),
  });
  await Table.convert(folder, { format: "iceberg", formatVersion: 3 });
  const table = await Table.open(folder);
  expect((await table.describe()).details.formatVersion).toBe(3);
  expect((await table.files({ where: "shop = 'c'" })).map(({ path }) => path)).toEqual([
    "shop=c/part.parquet",
  ]);
  await table.alter({ renameColumns: { p: "q" }, dropColumns: "note", addColumns: "note string" });
  await table.delete({ where: "id = 2" });
  expect(await rowsOf(table)).toEqual([
    { id: 1, q: { n: 1 }, shop: "a/b", note: null },
    { id: 3, q: null, shop: "c", note: null },
  ]);
  expect(await rowsOf(table, { columns: ["note"] })).toEqual([{ note: null }, { note: null }]);
  expect((await table.verify({ deep: true })).faults).toEqual([]);
});

test("refuses for Iceberg a file whose field ids are another table's", async () => {
  const other = await diskTable({ format: "iceberg", schema: "gone int, id int" });
  await other.alter({ dropColumns: "gone" });
  await other.append([{ id: 1 }]);
  const folder = folderOf({
    "a.parquet": readFileSync(join(other.path, (await other.files())[0].path)),
  });
  await expect(Table.convert(folder, { format: "iceberg" })).rejects.toThrow(
    /field id from another table/,
  );
  expect(await Table.exists(folder)).toBe(false);
});
