import { expect, test } from "@jest/globals";
import * as batches from "../../src/columns/batch.js";
import { columnOf, scalarsOf } from "../../src/columns/scalars.js";
import { sliceBatch } from "../../src/columns/slice.js";
import { field, INTEGER } from "../../src/schema/data-types.js";
import { parseSchema } from "../../src/schema/type-text.js";

const fields = parseSchema("id long, who struct<name:string,home:struct<zip:int>>, l array<dec>");
const rows = Array.from({ length: 100 }, (_, n) => [BigInt(n), [`n${n}`, [n]], n ? [1n] : null]);
const columnAt = (i) =>
  columnOf(
    fields[i].type,
    rows.map((row) => row[i]),
  );
const batch = { fields, columns: [0, 1, 2].map(columnAt), length: rows.length };
const names = (from) => from.fields.map(({ name }) => name);

test("columns are found by their exact names", () => {
  expect(scalarsOf(batches.columnAt(batch, ["who", "home", "zip"]))[7]).toBe(7);
  expect(names(batches.selectColumns(batch, ["l", "id"]))).toEqual(["l", "id"]);
  expect(() => batches.columnNamed(batch, "ID")).toThrow("no column ID");
  expect(() => batches.columnAt(batch, ["id", "x"])).toThrow("no column id.x");
});

test("withColumn replaces in place or appends", () => {
  const column = columnOf(INTEGER, Array(100).fill(1));
  const replaced = batches.withColumn(batch, field("who", INTEGER), column);
  expect(names(replaced)).toEqual(["id", "who", "l"]);
  expect(batches.columnNamed(replaced, "who")).toBe(column);
  expect(names(batches.withColumn(batch, field("n", INTEGER), column))).toEqual([
    ...names(batch),
    "n",
  ]);
});

test("an empty batch has a typed column for each field", () => {
  const { columns } = batches.emptyBatch(fields);
  expect(columns.map((c) => [c.type, c.length])).toEqual(fields.map((f) => [f.type, 0]));
});

test("maskChildren carries a null down through nested structs", () => {
  const struct = batches.asStructColumn(sliceBatch(batch, 0, 2));
  const masked = batches.maskChildren({ ...struct, valid: Uint8Array.of(1, 0) });
  expect(scalarsOf(masked.children[1].children[1].children[0])).toEqual([0, null]);
  expect(scalarsOf(masked.children[2])).toEqual([null, null]);
});

test("a compacted slice holds only its own bytes", () => {
  const buffersOf = (value) => {
    if (ArrayBuffer.isView(value)) return [value.buffer];
    return typeof value === "object" && value ? Object.values(value).flatMap(buffersOf) : [];
  };
  const held = (from) => [...new Set(buffersOf(from))].reduce((sum, b) => sum + b.byteLength, 0);
  const sliced = sliceBatch(batch, 0, 2);
  const compacted = batches.compactBatch(sliced);
  expect(held(sliced)).toBe(batches.batchBytes(batch));
  expect(held(compacted)).toBe(batches.batchBytes(sliced));
  expect(scalarsOf(batches.asStructColumn(compacted))).toEqual(rows.slice(0, 2));
});
