import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { expr } from "varve";
import { diskTable, failureOf, memoryTable, rowsOf } from "../support/tables.js";
import { actionsOf, editActions, idsOf, pathsIn } from "./support.js";

const PARTITIONED = { schema: "id int, p string", partitionBy: ["p"] };

describe("partition values", () => {
  test("any text stays itself, and inside the table", async () => {
    const values = [
      "/a",
      "é",
      "a b",
      "a%20b",
      "a+b",
      "a=b",
      "..",
      "../..",
      "null",
      "x".repeat(999),
    ];
    const rows = values.map((p, id) => ({ id, p }));
    const table = await diskTable({ ...PARTITIONED, rows });
    const reopened = await table.reopen();
    expect(await rowsOf(reopened)).toEqual(rows);
    for (const { id, p } of rows)
      expect(await idsOf(reopened, { where: expr`p = ${p}` })).toEqual([id]);
    expect(readdirSync(dirname(table.path))).toEqual(["table"]);
    expect(readdirSync(table.path)).toHaveLength(values.length + 1);
  });

  test("the folder is escaped once, the log's path once more, and the value not at all", async () => {
    const table = await memoryTable({ ...PARTITIONED, rows: [{ id: 1, p: "a b" }] });
    expect(await actionsOf(table.storage, 0, "add")).toMatchObject([
      { path: expect.stringMatching(/^p=a%2520b\/part-/), partitionValues: { p: "a b" } },
    ]);
    expect(await pathsIn(table.storage, "table/p=a%20b/")).toHaveLength(1);
  });

  test("a plus in the log's path is a plus", async () => {
    const table = await memoryTable({ ...PARTITIONED, rows: [{ id: 1, p: "a+b" }] });
    const [path] = await pathsIn(table.storage, "table/p=");
    await table.storage.put("table/p=a+b/f.parquet", (await table.storage.get(path)).bytes);
    await editActions(table.storage, 0, "add", (add) => ({ ...add, path: "p=a+b/f.parquet" }));
    expect(await rowsOf(await table.reopen())).toEqual([{ id: 1, p: "a+b" }]);
  });

  test("files in an escaped folder are replaced, and really vacuumed", async () => {
    const table = await memoryTable(PARTITIONED);
    const rows = [{ id: 1, p: "a b" }];
    await table.upsert(rows, { on: ["id"] });
    await table.upsert(rows, { on: ["id"] });
    expect(await rowsOf(table)).toEqual(rows);
    await table.overwrite([{ id: 2, p: "c" }]);
    await table.vacuum({ retainMs: 0, allowShortRetention: true });
    expect(await pathsIn(table.storage, "table/p=a")).toEqual([]);
  });

  test("null is JSON null, and the empty string reads as null", async () => {
    const rows = [null, ""].map((p, id) => ({ id, p }));
    const table = await memoryTable({ ...PARTITIONED, rows });
    const adds = await actionsOf(table.storage, 0, "add");
    expect(adds.map(({ partitionValues }) => partitionValues.p)).toEqual([null]);
    await editActions(table.storage, 0, "add", (add) => ({ ...add, partitionValues: { p: "" } }));
    expect(await idsOf(await table.reopen(), { where: "p IS NULL" })).toEqual([0, 1]);
  });

  test("an empty string is refused where it would break NOT NULL", async () => {
    const table = await memoryTable({ ...PARTITIONED, schema: "id int, p string not null" });
    const error = await failureOf(table.append([{ id: 1, p: "" }]));
    expect(error.code).toBe("CONSTRAINT_VIOLATION");
  });

  test.each([
    ["boolean", false],
    ["long", -(2n ** 63n)],
    ["float", Math.fround(0.1)],
    ["double", -Infinity],
    ["double", NaN],
    ["decimal(38,4)", "-1234567890123456789012345678901234.5000"],
    ["date", "0001-01-01"],
    ["timestamp", "1969-12-31T23:59:59.999999Z"],
    ["timestamp_ntz", "2026-01-31T23:59:59.000001"],
    ["binary", new Uint8Array([1, 65])],
  ])("a %s comes back as %p", async (type, p) => {
    const rows = [{ id: 1, p }];
    const table = await memoryTable({ schema: `id int, p ${type}`, partitionBy: ["p"], rows });
    await table.checkpoint();
    expect(await rowsOf(await table.reopen())).toEqual(rows);
  });
});

describe("statistics", () => {
  /** A table of one file, with bounds on `v` as another engine wrote them. */
  async function withBounds(type, values, min, max) {
    const rows = values.map((v, id) => ({ id, v }));
    const table = await memoryTable({ schema: `id int, v ${type}`, rows });
    const stats = `{"numRecords":${rows.length},"minValues":{"v":${min}},"maxValues":{"v":${max}}}`;
    await editActions(table.storage, 0, "add", (add) => ({ ...add, stats, tags: null }));
    return table.reopen();
  }

  async function writtenStatistics(type, values) {
    const table = await memoryTable({ schema: `v ${type}`, rows: values.map((v) => ({ v })) });
    return (await actionsOf(table.storage, 0, "add"))[0].stats;
  }

  test("a timestamp bound may be cut to milliseconds", async () => {
    const cut = '"2026-01-01T00:00:00.000Z"';
    const table = await withBounds("timestamp", ["2026-01-01T00:00:00.000902Z"], cut, cut);
    expect(await idsOf(table, { where: `v > ${cut}` })).toEqual([0]);
    expect(await idsOf(table, { where: `v <= ${cut}` })).toEqual([]);
    expect(await table.delete({ where: `v <= ${cut}` })).toMatchObject({ committed: false });
  });

  test("a float maximum may hide NaN, and we write none beside one", async () => {
    const table = await withBounds("double", [1, NaN], "1.0", "1.0");
    expect(await idsOf(table, { where: "v > 5" })).toEqual([1]);
    expect(JSON.parse(await writtenStatistics("double", [1, NaN])).maxValues).toEqual({});
  });

  test("a float maximum prunes a file of ours that holds no NaN", async () => {
    const table = await memoryTable({ schema: "id int, v double", rows: [{ id: 1, v: 1 }] });
    await table.append([{ id: 2, v: NaN }]);
    expect(await table.files({ where: "v > 5" })).toHaveLength(1);
    expect(await idsOf(table, { where: "v > 5" })).toEqual([2]);
  });

  test("long and decimal bounds never pass through a double", async () => {
    const odd = 2n ** 53n + 1n;
    const table = await withBounds("long", [odd], odd, odd);
    expect(await table.files({ where: `v = ${odd}` })).toHaveLength(1);
    expect(await table.files({ where: `v = ${odd - 1n}` })).toEqual([]);
    const wide = "12345678901234567890.123456789";
    expect(await writtenStatistics("decimal(38,9)", [wide])).toContain(`"maxValues":{"v":${wide}}`);
  });

  test("a decimal bound that went through a double loses no row", async () => {
    const rounded = "1.2345678901234567e19";
    const table = await withBounds("decimal(38,0)", ["12345678901234567890"], rounded, rounded);
    expect(await idsOf(table, { where: "v = 12345678901234567890" })).toEqual([0]);
  });

  test("a list's null count is its own", async () => {
    const stats = await writtenStatistics("array<string>", [["a", null]]);
    expect(JSON.parse(stats).nullCount).toEqual({ v: 0 });
  });

  test("a shortened string maximum is not below the value", async () => {
    const long = `${"a".repeat(30)}${"😀".repeat(40)}`;
    const { maxValues } = JSON.parse(await writtenStatistics("string", [long]));
    expect(Buffer.compare(Buffer.from(maxValues.v), Buffer.from(long))).toBeGreaterThanOrEqual(0);
    const table = await withBounds("string", [long], '"a"', `"${"a".repeat(30)}\ufffd"`);
    expect(await idsOf(table, { where: expr`v >= ${long}` })).toEqual([0]);
  });

  test.each([undefined, "", "{broken", '{"minValues":7}'])("%p prunes nothing", async (stats) => {
    const table = await memoryTable({ schema: "id int", rows: [{ id: 1 }, { id: 2 }] });
    await editActions(table.storage, 0, "add", (add) => ({ ...add, stats }));
    const reopened = await table.reopen();
    expect(await idsOf(reopened, { where: "id = 2" })).toEqual([2]);
    expect(await reopened.scan().count()).toBe(2);
  });
});
