/** The addon must write the very bytes that the TypeScript encoder writes. */
import { afterEach, describe, expect, jest, test } from "@jest/globals";
import fc from "fast-check";
import { MemoryStore } from "#storage";
import { concat } from "../../src/columns/concat.js";
import { differingRows } from "../../src/columns/differing-rows.js";
import { columnOf } from "../../src/columns/scalars.js";
import { sliceBatch } from "../../src/columns/slice.js";
import { take } from "../../src/columns/take.js";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { ParquetWriter } from "../../src/parquet/parquet-writer.js";
import { addon } from "../../src/runtime/addon.js";
import { collect } from "../../src/runtime/concurrency.js";
import { parseType } from "../../src/schema/type-text.js";
import { ALL_TYPES, arbitraryColumn } from "../support/arbitrary-columns.js";
import { numbered } from "./support.js";

jest.resetModules();
jest.unstable_mockModule("../../src/runtime/addon.js", () => ({
  addon: () => undefined,
  keepPool: () => undefined,
}));
const { ParquetWriter: PortableWriter } = await import("../../src/parquet/parquet-writer.js");

const ROWS = 36_000;
const scramble = (value) => Math.imul(value ^ (value >>> 7) ^ 0x5bd1, 0x9e3779b1) >>> 4;

afterEach(() => jest.restoreAllMocks());

/** `cuts` are the rows at which a new batch starts. */
async function write(Writer, column, { compression = "snappy", nullable = true, cuts = [] }) {
  const fields = [{ name: "c", type: column.type, nullable }];
  const batch = { fields, columns: [column], length: column.length };
  const store = new MemoryStore();
  const writer = new Writer(store, "part", fields, { compression });
  await writer.write([0, ...cuts].map((start, i) => sliceBatch(batch, start, cuts[i] ?? Infinity)));
  const written = await writer.close();
  return { store, fields, written, bytes: Buffer.from((await store.get("part")).bytes) };
}

async function expectSameFile(column, options = {}) {
  const used = jest.spyOn(addon(), "limitPool").mockClear();
  const native = await write(ParquetWriter, column, options);
  const portable = await write(PortableWriter, column, options);
  expect(used).toHaveBeenCalledTimes(1);
  expect(native.written).toEqual(portable.written);
  expect(native.bytes.equals(portable.bytes)).toBe(true);
}

async function expectSameValues(column, options = {}) {
  const { store, fields } = await write(ParquetWriter, column, options);
  const file = await openParquet(store, "part");
  const batches = await collect(file.batches(fields, { matchBy: "name" }));
  const read = concat(batches.map(({ columns }) => columns[0]));
  expect(read.length).toBe(column.length);
  expect(differingRows([column], [read], column.length).indexOf(1)).toBe(-1);
}

const generated = (type, valueOf, rows = ROWS) =>
  columnOf(parseType(type), numbered(rows, valueOf));

/** Stretches of mixed rows and of repeated ones, of many lengths. */
function stretched(column, seed) {
  const rows = new Uint32Array(ROWS).map((_, row) => {
    const stretch = Math.floor(row / (20 + (seed % 30)));
    return scramble(seed + (scramble(stretch) % 3 === 0 ? row : stretch)) % column.length;
  });
  return take(column, rows);
}

(addon() ? describe : describe.skip)("the addon's encoder", () => {
  const nested = ["array<struct<a:string,b:array<long>,c:void>>", "struct<a:void>"];
  test.each([...ALL_TYPES, ...nested])("writes %s as TypeScript does", async (type) => {
    const columns = arbitraryColumn(type).filter(({ column }) => column.length > 0);
    const cuts = fc.array(fc.nat(ROWS), { maxLength: 3 });
    const property = fc.asyncProperty(columns, cuts, fc.nat(1000), ({ column }, cuts, seed) =>
      expectSameFile(stretched(column, seed), { cuts: cuts.sort((a, b) => a - b) }),
    );
    await fc.assert(property, { seed: 7, numRuns: 4, endOnFailure: true });
  });

  const signed = (row) => scramble(row) - 2 ** 27;
  const twin = (row) => "\0".repeat(row % 71) + "x".padEnd((row >> 7) % 9, "\0");
  test.each([
    ["distinct longs", "long", (row) => BigInt(signed(row)) << 33n],
    ["numbers that share their low bits", "integer", (row) => (row % 900) << 16],
    ["numbers that drift apart", "long", (row) => BigInt(row < 20_000 ? row % 99 : row * 64)],
    ["too many entries", "long", (row) => BigInt(row < 4096 ? row >> 1 : row), 2 * ROWS],
    ["too many bytes of entries", "string", (row) => String(row >> 1).padEnd(40, "-")],
    ["strings that differ in one byte or in length", "string", twin],
    [
      "distinct strings",
      "string",
      (row) =>
        scramble(row)
          .toString(16)
          .repeat(row % 12),
    ],
    ["small decimals", "decimal(9,2)", (row) => BigInt(signed(row))],
    ["long decimals", "decimal(18,2)", (row) => BigInt(signed(row % 700)) << 30n],
    ["wide decimals", "decimal(22,2)", (row) => BigInt(signed(row)) << 44n],
    ["a page of nulls", "integer", (row) => (row < 20_000 ? null : signed(row))],
    ["a page of NaN", "double", (row) => (row < 20_000 ? NaN : signed(row))],
    ["zeros as bounds", "float", (row) => [0, -0, row < 20_000 ? 1 : -1][row % 3]],
    ["only zeros", "double", (row) => (row % 12_001 === 0 ? -0 : 0)],
    ["one NaN", "double", (row) => (row === 30_000 ? NaN : row)],
    ["only true", "boolean", () => true],
    ["long text", "string", (row) => "😀é".repeat(31 + (row % 3)) + row, 9000],
    ["text before the surrogates", "string", (row) => "\ud7ff".repeat(64) + row, 9000],
    ["text that cannot be raised", "string", (row) => "\u{10ffff}".repeat(64) + row, 9000],
    ["text that ends on the last character", "string", () => "a".padEnd(199, "\u{10ffff}"), 9000],
    ["long binary", "binary", (row) => new Uint8Array(70).fill(255, 9).fill(row, 0, 1), 9000],
    ["binary that cannot be raised", "binary", () => new Uint8Array(65).fill(255), 9000],
    ["fixed values", "fixed(3)", (row) => Uint8Array.of(row % 50, 0, row >> 12)],
    ["a few large values", "string", (row) => String(row).repeat(300_000), 5],
    ["long lists", "array<int>", (row) => numbered(row % 40, (item) => item * row), 9000],
  ])("writes %s as TypeScript does, and reads back", async (_, type, valueOf, ...rows) => {
    const column = generated(type, valueOf, ...rows);
    await expectSameFile(column, { nullable: column.valid !== undefined });
    await expectSameValues(column, { compression: "zstd", cuts: [3] });
  });

  test("reserves no memory for the nulls of a wide fixed type", async () => {
    await expectSameFile(generated("fixed(16777216)", () => null));
  });

  test("works without compression, and on the calling thread for a small field", async () => {
    await expectSameFile(generated("long", BigInt, 3000));
    const column = generated("string", (row) => (row % 9 === 0 ? null : `${row % 5000}`));
    await expectSameFile(column, { compression: "uncompressed", cuts: [1, 9, 10] });
  });

  test("keeps nothing of a batch once its write has resolved", async () => {
    const column = generated("long", BigInt);
    const fields = [{ name: "c", type: column.type, nullable: false }];
    const store = new MemoryStore();
    const writer = new ParquetWriter(store, "part", fields, { compression: "snappy" });
    const expected = await write(PortableWriter, column, { nullable: false });
    await writer.write([{ fields, columns: [column], length: ROWS }]);
    column.values.fill(-1n);
    await writer.close();
    expect(expected.bytes.equals((await store.get("part")).bytes)).toBe(true);
  });
});
