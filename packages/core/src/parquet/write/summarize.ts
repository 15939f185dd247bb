/**
 * Computes a column's statistics. Each loop finds the rows that hold the minimum and the maximum.
 */
import { countNulls } from "../../columns/arrow/bitmaps.js";
import { wordsOf } from "../../columns/buffers.js";
import type { BytesColumn, Column, NumberColumn, Scalar } from "../../columns/column.js";
import { rowComparator } from "../../columns/compare.js";
import { concat } from "../../columns/concat.js";
import { scalarReader } from "../../columns/scalars.js";
import { take } from "../../columns/take.js";
import { isFloating } from "../../schema/data-types.js";
import type { ColumnSummary } from "../written-statistics.js";

/** The longest bound, in characters for a string and in bytes for binary. */
const BOUND_LENGTH = 64;
const LAST_CODE_POINT = 0x10ffff;
const [LAST_BEFORE_SURROGATES, FIRST_AFTER_SURROGATES] = [0xd7ff, 0xe000];

type Extremes = [least: number, most: number];

/** Computes the statistics of one column, which is given as one part for each batch. */
export function summarize(parts: readonly Column[]): ColumnSummary {
  const isFloat = isFloating(parts[0].type);
  const candidates: Column[] = [];
  let [nullCount, nanCount] = [0, 0];
  for (const part of parts) {
    const [nulls, nans] = [countNulls(part), isFloat ? countNaNs(part as NumberColumn) : 0];
    nullCount += nulls;
    nanCount += nans;
    if ("children" in part || nulls + nans === part.length) continue;
    candidates.push(parts.length === 1 ? part : take(part, Uint32Array.from(extremes(part))));
  }
  const counts = isFloat ? { nullCount, nanCount } : { nullCount };
  if (candidates.length === 0) return counts;
  const column = concat(candidates);
  const [least, most] = extremes(column);
  const read = scalarReader(column);
  const isCut = column.type.kind === "string" || column.type.kind === "binary";
  if (!isCut) return { min: read(least), max: read(most), ...counts };
  const max = upperBound(read(most));
  return { nullCount, min: lowerBound(read(least)), max };
}

function extremes(column: Column): Extremes {
  if (column.layout === "number") return numberExtremes(column);
  const first = column.valid?.indexOf(1) ?? 0;
  if (column.layout === "bytes") return bytesExtremes(column, first);
  const { valid, length } = column;
  if (column.layout === "long") return longExtremes(wordsOf(column.values), valid, first, length);
  const compare = rowComparator(column, column);
  let [least, most] = [first, first];
  for (let row = first + 1; row < length; row++) {
    if (valid?.[row] === 0) continue;
    if (compare(row, least) < 0) least = row;
    else if (compare(row, most) > 0) most = row;
  }
  return [least, most];
}

function countNaNs({ values, valid, length }: NumberColumn): number {
  let count = 0;
  for (let row = 0; row < length; row++) {
    if (Number.isNaN(values[row]) && valid?.[row] !== 0) count++;
  }
  return count;
}

function numberExtremes({ values, valid, length }: NumberColumn): Extremes {
  let least = 0;
  while (valid?.[least] === 0 || Number.isNaN(values[least])) least++;
  let most = least;
  let min = values[least];
  let max = min;
  for (let row = least + 1; row < length; row++) {
    const value = values[row];
    if (!(value < min || value > max) || valid?.[row] === 0) continue;
    if (value < min) {
      min = value;
      least = row;
    } else {
      max = value;
      most = row;
    }
  }
  return [least, most];
}

function longExtremes(
  words: Int32Array,
  valid: Uint8Array | undefined,
  first: number,
  length: number,
): Extremes {
  const isBelow = (a: number, b: number) =>
    words[2 * a + 1] === words[2 * b + 1]
      ? words[2 * a] >>> 0 < words[2 * b] >>> 0
      : words[2 * a + 1] < words[2 * b + 1];
  let [least, most] = [first, first];
  for (let row = first + 1; row < length; row++) {
    if (valid?.[row] === 0) continue;
    if (isBelow(most, row)) most = row;
    else if (isBelow(row, least)) least = row;
  }
  return [least, most];
}

function bytesExtremes({ offsets, bytes, valid, length }: BytesColumn, first: number): Extremes {
  let [least, most] = [first, first];
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let row = first + 1; row < length; row++) {
    if (valid?.[row] === 0) continue;
    if (bytesBelow(view, offsets, most, row)) most = row;
    else if (bytesBelow(view, offsets, row, least)) least = row;
  }
  return [least, most];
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

/** The first characters, one more than a bound holds if there are that many. */
function leadingCharacters(text: string): string[] {
  return [...text.slice(0, 2 * BOUND_LENGTH + 2)].slice(0, BOUND_LENGTH + 1);
}

function lowerBound(value: Scalar): Scalar {
  if ((value as string | Uint8Array).length <= BOUND_LENGTH) return value;
  if (typeof value !== "string") return (value as Uint8Array).slice(0, BOUND_LENGTH);
  return leadingCharacters(value).slice(0, BOUND_LENGTH).join("");
}

/**
 * Truncates a maximum and increments its last character or byte that can be, so that it stays an
 * upper bound. Returns undefined if none can.
 */
function upperBound(value: Scalar): Scalar | undefined {
  if ((value as string | Uint8Array).length <= BOUND_LENGTH) return value;
  const isText = typeof value === "string";
  const units = isText
    ? leadingCharacters(value).map((character) => character.codePointAt(0)!)
    : [...(value as Uint8Array).subarray(0, BOUND_LENGTH + 1)];
  if (units.length <= BOUND_LENGTH) return value;
  const highest = isText ? LAST_CODE_POINT : 255;
  const last = units.slice(0, BOUND_LENGTH).findLastIndex((unit) => unit < highest);
  if (last < 0) return undefined;
  const raised = units[last] === LAST_BEFORE_SURROGATES ? FIRST_AFTER_SURROGATES : units[last] + 1;
  const bound = [...units.slice(0, last), raised];
  return isText ? String.fromCodePoint(...bound) : Uint8Array.from(bound);
}
