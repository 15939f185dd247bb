/** Computes a page's statistics. Each loop finds the rows that hold the minimum and the maximum. */
import { toUtf8 } from "#storage";
import { bytesOf } from "../../columns/arrow/values.js";
import { wordsOf } from "../../columns/buffers.js";
import type { BytesColumn, Column, NumberArray, Scalar } from "../../columns/column.js";
import { rowComparator } from "../../columns/compare.js";
import { columnOf, scalarReader } from "../../columns/scalars.js";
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
  const counts = isFloat ? { nanCount: countNaNs(column.values, length) } : {};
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
  if (column.layout === "bytes") return bytesExtremes(column);
  if (column.layout === "long") return longExtremes(wordsOf(column.values), 2, length);
  if (column.layout === "number") {
    const { values } = column;
    if (type.kind !== "boolean") return numberExtremes(values, length);
    const present = values.subarray(0, length);
    return [Math.max(0, present.indexOf(0)), Math.max(0, present.indexOf(1))];
  }
  if (column.layout === "decimal" && type.kind === "decimal" && type.precision <= LONG_DIGITS) {
    return longExtremes(wordsOf(column.words), 4, length);
  }
  const compare = rowComparator(column, column);
  let [least, most] = [0, 0];
  for (let row = 1; row < length; row++) {
    if (compare(row, least) < 0) least = row;
    else if (compare(row, most) > 0) most = row;
  }
  return [least, most];
}

function countNaNs(values: NumberArray, length: number): number {
  let count = 0;
  for (let row = 0; row < length; row++) if (Number.isNaN(values[row])) count++;
  return count;
}

function numberExtremes(values: NumberArray, length: number): Extremes {
  let least = 0;
  while (Number.isNaN(values[least])) least++;
  let most = least;
  let min = values[least];
  let max = min;
  for (let row = least + 1; row < length; row++) {
    const value = values[row];
    if (value < min) {
      min = value;
      least = row;
    } else if (value > max) {
      max = value;
      most = row;
    }
  }
  return [least, most];
}

/** Each row starts `step` words after the one before, with its low word. */
function longExtremes(words: Int32Array, step: number, length: number): Extremes {
  let least = 0;
  let most = 0;
  // Flipping the top bit of a low word lets it be compared as a signed number.
  let minLow = words[0] ^ TOP_BIT;
  let minHigh = words[1];
  let maxLow = minLow;
  let maxHigh = minHigh;
  for (let row = 1; row < length; row++) {
    const low = words[step * row] ^ TOP_BIT;
    const high = words[step * row + 1];
    if (high > maxHigh || (high === maxHigh && low > maxLow)) {
      maxLow = low;
      maxHigh = high;
      most = row;
    } else if (high < minHigh || (high === minHigh && low < minLow)) {
      minLow = low;
      minHigh = high;
      least = row;
    }
  }
  return [least, most];
}

/** The first bytes show that most values lie between the extremes, without a full comparison. */
function bytesExtremes({ offsets, bytes, length }: BytesColumn): Extremes {
  const view = viewOf(bytes);
  let least = 0;
  let most = 0;
  let minPrefix = prefixOf(view, offsets, 0);
  let maxPrefix = minPrefix;
  for (let row = 1; row < length; row++) {
    const prefix = prefixOf(view, offsets, row);
    if (prefix >= maxPrefix && bytesBelow(view, offsets, most, row)) {
      most = row;
      maxPrefix = prefix;
    } else if (prefix <= minPrefix && bytesBelow(view, offsets, row, least)) {
      least = row;
      minPrefix = prefix;
    }
  }
  return [least, most];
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
