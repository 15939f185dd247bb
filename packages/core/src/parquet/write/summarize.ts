/** Computes a page's statistics. Each loop notes the rows that hold the minimum and the maximum. */
import { toUtf8 } from "#storage";
import { bytesOf } from "../../columns/arrow/values.js";
import { wordsOf } from "../../columns/buffers.js";
import type { Column, NumberArray, Scalar } from "../../columns/column.js";
import { rowComparator } from "../../columns/compare.js";
import { columnOf, scalarReader } from "../../columns/scalars.js";
import { newArray } from "../../columns/scratch.js";
import { isFloating } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { viewOf } from "../../data-files/byte-pool.js";
import type { ChunkStatistics } from "../footer/footer.js";
import type { ColumnSummary } from "../written-statistics.js";
import { lowerBound, upperBound } from "../short-bounds.js";
import { physicalValues } from "./physical-values.js";

/** A decimal of this many digits fits in 64 bits. */
const LONG_DIGITS = 18;
const TOP_BIT = 1 << 31;

type Extremes = [least: number, most: number];

/** Computes the statistics of a primitive column without nulls. */
export function summarize(column: Column): Omit<ColumnSummary, "nullCount"> {
  const { type, length } = column;
  const isFloat = column.layout === "number" && isFloating(type);
  const counts = isFloat ? { nanCount: countNaNs(column.values.subarray(0, length)) } : {};
  if (length === (counts.nanCount ?? 0)) return counts;
  const [min, max] = extremes(column).map(scalarReader(column));
  const isCut = type.kind === "string" || type.kind === "binary";
  return isCut ? { min: lowerBound(min), max: upperBound(max) } : { min, max, ...counts };
}

/**
 * Statistics as a file stores them. Values that may include NaN get no bounds, because Spark sorts
 * NaN above everything, and would wrongly skip them.
 */
export function encodeStatistics(type: DataType, summary: Partial<ColumnSummary>): ChunkStatistics {
  const { min, max, nullCount, nanCount } = summary;
  const counts = { nullCount, nanCount };
  if (min === undefined || max === undefined || (isFloating(type) && nanCount !== 0)) return counts;
  const zeroed = isFloating(type) ? [min === 0 ? -0 : min, max === 0 ? 0 : max] : [min, max];
  return { ...counts, min: plainBytes(type, zeroed[0]), max: plainBytes(type, zeroed[1]) };
}

function plainBytes(type: DataType, value: Scalar): Uint8Array {
  if (typeof value === "string") return toUtf8(value);
  if (ArrayBuffer.isView(value)) return value;
  if (typeof value === "bigint" && type.kind !== "decimal") return bytesOf(BigInt64Array.of(value));
  return physicalValues(columnOf(type, [value])).bytes;
}

function extremes(column: Column): Extremes {
  const { length, type } = column;
  const rows: Extremes = [0, 0];
  if (column.layout === "bytes") bytesExtremes(viewOf(column.bytes), column.offsets, length, rows);
  else if (column.layout === "long") longExtremes(wordsOf(column.values), 2, length, rows);
  else if (column.layout === "number") {
    const values = column.values.subarray(0, length);
    if (type.kind === "boolean")
      return [0, 1].map((is) => Math.max(0, values.indexOf(is))) as Extremes;
    doubleExtremes(asDoubles(values), rows.fill(values.findIndex((value) => !Number.isNaN(value))));
  } else if (
    column.layout === "decimal" &&
    type.kind === "decimal" &&
    type.precision <= LONG_DIGITS
  ) {
    longExtremes(wordsOf(column.words), 4, length, rows);
  } else {
    const compare = rowComparator(column, column);
    for (let row = 1; row < length; row++) {
      if (compare(row, rows[0]) < 0) rows[0] = row;
      else if (compare(row, rows[1]) > 0) rows[1] = row;
    }
  }
  return rows;
}

/** A native conversion costs less than a loop that sees several kinds of array. */
function asDoubles(values: NumberArray): Float64Array {
  if (values.BYTES_PER_ELEMENT === 8) return values as Float64Array;
  const doubles = newArray(Float64Array, values.length);
  doubles.set(values);
  return doubles;
}

function countNaNs(values: NumberArray): number {
  let count = 0;
  if (!values.includes(NaN)) return count;
  for (let row = 0; row < values.length; row++) if (Number.isNaN(values[row])) count++;
  return count;
}

/** `rows` starts at a value that is not NaN. */
function doubleExtremes(values: Float64Array, rows: Extremes): void {
  let min = Infinity;
  let max = -Infinity;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (value < min) min = values[(rows[0] = row)];
    if (value > max) max = values[(rows[1] = row)];
  }
}

/** Each row starts `step` words after the one before, with its low word. */
function longExtremes(words: Int32Array, step: number, length: number, rows: Extremes): void {
  // Flipping the top bit of a low word lets it be compared as a signed number.
  let minLow = ~TOP_BIT;
  let minHigh = ~TOP_BIT;
  let maxLow = TOP_BIT;
  let maxHigh = TOP_BIT;
  for (let row = 0, at = 0; row < length; row++, at += step) {
    const low = words[at] ^ TOP_BIT;
    const high = words[at + 1];
    if (high > maxHigh || (high === maxHigh && low > maxLow)) {
      maxLow = low;
      maxHigh = high;
      rows[1] = row;
    }
    if (high < minHigh || (high === minHigh && low < minLow)) {
      minLow = low;
      minHigh = high;
      rows[0] = row;
    }
  }
}

/** The first bytes show that most values lie between the extremes, without a full comparison. */
function bytesExtremes(view: DataView, offsets: Int32Array, length: number, rows: Extremes): void {
  let minPrefix = prefixOf(view, offsets, 0);
  let maxPrefix = minPrefix;
  for (let row = 1; row < length; row++) {
    const prefix = prefixOf(view, offsets, row);
    if (prefix >= maxPrefix && bytesBelow(view, offsets, rows[1], row)) {
      rows[1] = row;
      maxPrefix = prefix;
    } else if (prefix <= minPrefix && bytesBelow(view, offsets, row, rows[0])) {
      rows[0] = row;
      minPrefix = prefix;
    }
  }
}

/** A value's first four bytes, padded with zeros, as a signed number of the same order. */
function prefixOf(view: DataView, offsets: Int32Array, row: number): number {
  const start = offsets[row];
  const length = offsets[row + 1] - start;
  if (length >= 4) return view.getInt32(start) ^ TOP_BIT;
  let prefix = TOP_BIT;
  for (let i = 0; i < length; i++) prefix ^= view.getUint8(start + i) << (24 - 8 * i);
  return prefix;
}

function bytesBelow(view: DataView, offsets: Int32Array, a: number, b: number): boolean {
  let i = offsets[a];
  let j = offsets[b];
  const aLength = offsets[a + 1] - i;
  const bLength = offsets[b + 1] - j;
  const end = i + Math.min(aLength, bLength);
  for (; i + 4 <= end; i += 4, j += 4) {
    const word = view.getUint32(i);
    const other = view.getUint32(j);
    if (word !== other) return word < other;
  }
  for (; i < end; i++, j++) {
    if (view.getUint8(i) !== view.getUint8(j)) return view.getUint8(i) < view.getUint8(j);
  }
  return aLength < bLength;
}
