import { describe, expect, test } from "@jest/globals";
import { MemoryStore, VarveError } from "varve";
import { CountingStore } from "../../../storage/test/support/counting-store.js";
import { rowsToBatch } from "../../src/columns/from-rows.js";
import { footerStatistics } from "../../src/parquet/footer-statistics.js";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { ParquetWriter } from "../../src/parquet/parquet-writer.js";
import { collect } from "../../src/runtime/concurrency.js";
import { fieldsOf, numbered, readRows, sequenceBatch, writeFile } from "./support.js";

const { fields: SEQUENCE } = sequenceBatch(0, 0);
const writerTo = (store, fields = SEQUENCE, options = {}) =>
  new ParquetWriter(store, "out.parquet", fields, { compression: "snappy", ...options });
const statisticsOf = async (type, values) =>
  (await writeFile(`c ${type}`, [values.map((c) => ({ c }))])).written.columns[0];

test.each(["uncompressed", "snappy", "zstd", "gzip"])(
  "%s is written as asked",
  async (compression) => {
    const rows = numbered(2000, (i) => ({ text: `the same words, and ${i}` }));
    const { file } = await writeFile("text string", [rows, rows], { compression });
    const codec = { uncompressed: 0, snappy: 1, gzip: 2, zstd: 6 }[compression];
    expect(file.footer.groups.map(({ chunks }) => chunks[0].codec)).toEqual([codec, codec]);
    expect(await readRows(file)).toEqual([...rows, ...rows]);
  },
);

test.each([1, 9, 10, 18, 19, 38])("a decimal of %d digits keeps its extremes", async (digits) => {
  const rows = [{ d: "9".repeat(digits) }, { d: null }, { d: `-${"9".repeat(digits)}` }];
  const { file, written } = await writeFile(`d decimal(${digits},0)`, [rows]);
  expect(await readRows(file)).toEqual(rows);
  const max = 10n ** BigInt(digits) - 1n;
  expect(written.columns).toEqual([{ path: ["d"], nullCount: 1, min: -max, max }]);
  expect(footerStatistics(file)).toEqual(written);
});

test.each(["snappy", "zstd", "gzip", "lz4Raw"])(
  "%s stores a column of nulls",
  async (compression) => {
    const rows = numbered(600, () => ({ text: null }));
    expect(await readRows((await writeFile("text string", [rows], { compression })).file)).toEqual(
      rows,
    );
  },
);

test.each([4, 8])("fixed(%d) values are kept wherever their bytes start", async (width) => {
  const fields = fieldsOf(`f fixed(${width})`);
  const length = 9000;
  const batches = [0, 1].map((shift) => {
    const rows = numbered(length, (i) => ({ f: new Uint8Array(width).fill(10 * shift + (i % 3)) }));
    const [column] = rowsToBatch(rows, fields, {}).columns;
    const bytes = new Uint8Array(shift + column.bytes.length).subarray(shift);
    bytes.set(column.bytes);
    return { fields, length, columns: [{ ...column, bytes }] };
  });
  const store = new MemoryStore();
  const writer = writerTo(store, fields);
  await writer.write(batches);
  await writer.close();
  const rows = await readRows(await openParquet(store, "out.parquet"));
  expect([...new Set(rows.map(({ f }) => f[0]))]).toEqual([0, 1, 2, 10, 11, 12]);
});

test("a file with no rows has its schema", async () => {
  const { file, fields } = await writeFile("a int, m map<string,long>", []);
  expect([file.rowCount, file.fields]).toEqual([0, fields]);
});

test("a null where the file allows none is refused, except below a null struct", async () => {
  const { file } = await writeFile("s struct<x:int not null>", [[{ s: null }, { s: { x: 1 } }]]);
  expect(await readRows(file)).toEqual([{ s: null }, { s: { x: 1 } }]);
  const nulls = rowsToBatch([{}], fieldsOf("a int"), {});
  await expect(writeFile("a int not null", [nulls])).rejects.toMatchObject({
    code: "CONSTRAINT_VIOLATION",
  });
});

describe("statistics", () => {
  test("a list counts its own nulls, and not its elements'", async () => {
    expect(await statisticsOf("array<string>", [["a", null], []])).toEqual({
      path: ["c"],
      nullCount: 0,
    });
  });

  test("text is ordered as UTF-8, and a cut maximum is raised", async () => {
    expect(await statisticsOf("string", ["😀", "\uffff"])).toMatchObject({
      min: "\uffff",
      max: "😀",
    });
    const long = await statisticsOf("string", [`${"😀".repeat(63)}\u{10ffff}z`]);
    expect(long).toMatchObject({
      min: `${"😀".repeat(63)}\u{10ffff}`,
      max: `${"😀".repeat(62)}😁`,
    });
    expect((await statisticsOf("string", ["\ud7ff".repeat(65)])).max.at(-1)).toBe("\ue000");
    expect((await statisticsOf("binary", [new Uint8Array(65).fill(255)])).max).toBeUndefined();
  });

  test("a row group that holds NaN has no bounds, which another engine would take to exclude it", async () => {
    const { file, written } = await writeFile("f double", [[{ f: 1 }, { f: NaN }]]);
    expect(written.columns[0]).toMatchObject({ nanCount: 1, min: 1, max: 1 });
    expect(file.footer.groups[0].chunks[0].statistics).toMatchObject({
      min: undefined,
      nanCount: 1,
    });
  });
});

describe("uploading", () => {
  const large = (i) => [sequenceBatch(i * 300_000, 300_000)];

  test("a small file is one put", async () => {
    const store = new CountingStore();
    await writeFile("a int", [[{ a: 1 }], [{ a: 2 }]], { store });
    expect(store.calls.map(({ method }) => method)).toEqual(["put", "getRange"]);
  });

  test("a store that takes nothing holds the writer back, and abort leaves no file", async () => {
    const store = new MemoryStore();
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const putStream = store.putStream.bind(store);
    store.putStream = (...call) => held.then(() => putStream(...call));
    const writer = writerTo(store);
    let groups = 0;
    const writing = (async () => {
      for (; groups < 100; groups++) await writer.write(large(groups));
    })();
    for (let seen = -1; seen !== groups;) {
      seen = groups;
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
    expect(groups).toBeLessThan(20);
    const aborted = writer.abort();
    release();
    await Promise.all([aborted, expect(writing).rejects.toThrow()]);
    expect(await collect(store.list(""))).toEqual([]);
  });

  test("a failed upload fails the writer with the store's error", async () => {
    const store = new MemoryStore();
    store.putStream = async (_, chunks) => {
      for await (const chunk of chunks)
        throw new VarveError("STORAGE_FAILED", `Lost ${chunk.length}.`);
    };
    const writer = writerTo(store);
    const writing = async () => {
      for (let i = 0; i < 4; i++) await writer.write(large(i));
      await writer.close();
    };
    await expect(writing()).rejects.toMatchObject({ code: "STORAGE_FAILED" });
    await writer.abort();
  });

  test("the caller's batches are left intact", async () => {
    const batches = [...large(0), ...large(1)];
    const writer = writerTo(new MemoryStore());
    await writer.write(batches);
    await writer.write([batches[0]]);
    expect((await writer.close()).rowCount).toBe(900_000);
    expect(batches.map(({ columns }) => columns[0].values.at(-1))).toEqual([299_999, 599_999]);
  });
});

describe("copying row groups", () => {
  const schema = "id long, s struct<f:double>, tags array<string>";
  const rows = (from) =>
    numbered(600, (i) => ({ id: BigInt(from + i), s: i % 2 ? { f: i } : null, tags: ["a"] }));

  test("keeps rows and statistics, among encoded groups", async () => {
    const { file, fields } = await writeFile(schema, [rows(0), rows(1000)]);
    const store = new MemoryStore();
    const writer = writerTo(store, fields, { compression: "zstd" });
    await writer.copyRowGroup(file, 1);
    await writer.write([rowsToBatch(rows(5000), fields, {})]);
    await writer.copyRowGroup(file, 0);
    const { columns } = await writer.close();
    expect(await readRows(await openParquet(store, "out.parquet"))).toEqual(
      [1000, 5000, 0].flatMap(rows),
    );
    expect(columns).toEqual([
      { path: ["id"], nullCount: 0, min: 0n, max: 5599n },
      { path: ["s", "f"], nullCount: 900, nanCount: 0, min: 1, max: 599 },
    ]);
  });

  test("needs the same types, nullability, order and ids", async () => {
    const withIds = (text, ...ids) => fieldsOf(text).map((field, i) => ({ ...field, id: ids[i] }));
    const { file } = await writeFile(withIds("a int, b int", 1, 2), [[{ a: 1 }]]);
    const copyable = (matchBy, ...fields) => file.copyable(withIds(...fields), { matchBy });
    expect(copyable("name", "a int, b int", 1, 2)).toBe(true);
    expect(copyable("id", "renamed int, b int", 1, 2)).toBe(true);
    expect([
      copyable("name", "b int, a int", 1, 2),
      copyable("id", "a int, b int", 1, 3),
      copyable("id", "a long, b int", 1, 2),
      copyable("id", "a date, b int", 1, 2),
      copyable("id", "a int not null, b int", 1, 2),
      copyable("id", "a int", 1),
    ]).not.toContain(true);
  });
});
