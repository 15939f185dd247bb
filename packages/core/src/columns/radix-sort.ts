/**
 * A stable radix sort of rows by columns of any orderable type.
 *
 * `sortKeysOf` turns each column into sort keys, which give each row a sequence of unsigned 32-bit
 * digits whose order is that of the values. `radixSort` sorts all rows by their first digit, then
 * each run of ties by its next digit, and so on, so later digits are read only where they matter.
 * One digit is sorted by counting passes from its low bits up, which skip the bits that all rows in
 * the range share.
 */
import { ROWS_PER_STEP, type Steps } from "../runtime/steps.js";
import { isFloating } from "../schema/data-types.js";
import { canonicalDoubleWords, wordsOf } from "./buffers.js";
import type { BytesColumn, Column, ListColumn } from "./column.js";

/** A range of `rows` that are tied on every digit before `depth` in the current key. */
interface SortRange {
  readonly rows: Int32Array;
  readonly digits: Int32Array;
  start: number;
  end: number;
  depth: number;
}

interface SortKey {
  /** How far the depth can move on, because the range's rows are tied that far. */
  readonly skipShared?: (range: SortRange) => number;
  /** Fills the range's `digits` from its `rows`, and gives the depth of the digit after these. */
  load(range: SortRange): number;
  /**
   * How many keys to move ahead for rows that tie on `digit`. 0 means that this key has more
   * digits.
   */
  advance(digit: number): number;
}

const INSERTION_SORT_ROWS = 48;
/** A pass takes only a few nanoseconds for each row. */
const PASS_ROWS_PER_STEP = 4 * ROWS_PER_STEP;
const WIDE_PASS_ROWS = 4096;
const WIDE_PASS_BITS = 11;
const NARROW_PASS_BITS = 8;

export function* radixSort(keys: readonly SortKey[], length: number): Steps<Uint32Array> {
  const rows = new Int32Array(length);
  const digits = new Int32Array(length);
  for (let start = 0; start < length; start += PASS_ROWS_PER_STEP) {
    if (start > 0) yield;
    countUp(rows, start, Math.min(length, start + PASS_ROWS_PER_STEP));
  }
  const range: SortRange = { rows, digits, start: 0, end: 0, depth: 0 };
  const sorter = new DigitSorter(length);

  // An explicit stack, with four numbers for each range. Recursion would overflow on long strings.
  const pending = length > 1 && keys.length > 0 ? [0, length, 0, 0] : [];
  for (let rowsSincePause = 0; pending.length > 0;) {
    range.depth = pending.pop()!;
    const index = pending.pop()!;
    const end = (range.end = pending.pop()!);
    const start = (range.start = pending.pop()!);
    const key = keys[index];
    if (key.skipShared) range.depth += key.skipShared(range);
    while (end - range.start > PASS_ROWS_PER_STEP) {
      range.end = range.start + PASS_ROWS_PER_STEP;
      key.load(range);
      range.start = range.end;
      yield;
    }
    range.end = end;
    const nextDepth = key.load(range);
    range.start = start;
    if ((rowsSincePause += end - start) > ROWS_PER_STEP) {
      rowsSincePause = 0;
      yield;
    }
    if (end - start <= INSERTION_SORT_ROWS) insertionSort(range);
    else yield* sorter.sort(range);
    for (let first = start, last = start + 1; first < end; first = last++) {
      while (last < end && digits[last] === digits[first]) last++;
      if (last % PASS_ROWS_PER_STEP < last - first) yield;
      if (last - first === 1) continue;
      const next = index + key.advance(digits[first]);
      if (next < keys.length) pending.push(first, last, next, next === index ? nextDepth : 0);
    }
  }
  return new Uint32Array(rows.buffer);
}

function countUp(rows: Int32Array, start: number, end: number): void {
  for (let row = start; row < end; row++) rows[row] = row;
}

class DigitSorter {
  private readonly spareRows: Int32Array;
  private readonly spareDigits: Int32Array;
  private readonly counts = new Int32Array(1 << WIDE_PASS_BITS);

  constructor(length: number) {
    this.spareRows = new Int32Array(length);
    this.spareDigits = new Int32Array(length);
  }

  *sort(range: SortRange): Steps<void> {
    const { start, end } = range;
    let { rows, digits } = range;
    let unsortedBits = bitsToSort(range);
    const bits = end - start >= WIDE_PASS_ROWS ? WIDE_PASS_BITS : NARROW_PASS_BITS;
    const mask = (1 << bits) - 1;
    const { counts } = this;
    while (unsortedBits !== 0) {
      const shift = 31 - Math.clz32(unsortedBits & -unsortedBits);
      unsortedBits &= ~(mask << shift);
      const toRows = rows === range.rows ? this.spareRows : range.rows;
      const toDigits = rows === range.rows ? this.spareDigits : range.digits;
      counts.fill(0, 0, mask + 1);
      for (let from = start; from < end; from += PASS_ROWS_PER_STEP) {
        if (from > start) yield;
        countDigits(digits, from, Math.min(end, from + PASS_ROWS_PER_STEP), shift, mask, counts);
      }
      for (let bucket = 0, at = start; bucket <= mask; bucket++) {
        const count = counts[bucket];
        counts[bucket] = at;
        at += count;
      }
      for (let from = start; from < end; from += PASS_ROWS_PER_STEP) {
        if (from > start) yield;
        const to = Math.min(end, from + PASS_ROWS_PER_STEP);
        deal(rows, digits, from, to, shift, mask, counts, toRows, toDigits);
      }
      rows = toRows;
      digits = toDigits;
      if (end - start > ROWS_PER_STEP) yield;
    }
    if (rows === range.rows) return;
    range.rows.set(rows.subarray(start, end), start);
    range.digits.set(digits.subarray(start, end), start);
  }
}

function countDigits(
  digits: Int32Array,
  start: number,
  end: number,
  shift: number,
  mask: number,
  counts: Int32Array,
): void {
  for (let i = start; i < end; i++) counts[(digits[i] >>> shift) & mask]++;
}

function deal(
  rows: Int32Array,
  digits: Int32Array,
  start: number,
  end: number,
  shift: number,
  mask: number,
  places: Int32Array,
  toRows: Int32Array,
  toDigits: Int32Array,
): void {
  for (let i = start; i < end; i++) {
    const digit = digits[i];
    const at = places[(digit >>> shift) & mask]++;
    toDigits[at] = digit;
    toRows[at] = rows[i];
  }
}

/** The bits that differ within the range, or none if it is in order already. */
function bitsToSort({ digits, start, end }: SortRange): number {
  let ordered = start + 1;
  while (ordered < end && digits[ordered - 1] >>> 0 <= digits[ordered] >>> 0) ordered++;
  if (ordered === end) return 0;
  let differing = 0;
  for (let i = start + 1; i < end; i++) differing |= digits[i] ^ digits[start];
  return differing;
}

function insertionSort({ rows, digits, start, end }: SortRange): void {
  for (let i = start + 1; i < end; i++) {
    const digit = digits[i];
    const row = rows[i];
    let at = i;
    for (; at > start && digits[at - 1] >>> 0 > digit >>> 0; at--) {
      digits[at] = digits[at - 1];
      rows[at] = rows[at - 1];
    }
    digits[at] = digit;
    rows[at] = row;
  }
}

type ListRanker = (column: ListColumn) => Int32Array;

const SIGN_BIT = 1 << 31;

export function sortKeysOf(column: Column, rankLists: ListRanker): SortKey[] {
  const keys = valueKeys(column, rankLists);
  return column.valid ? [validityKey(column.valid, keys.length), ...keys] : keys;
}

/** The same key in descending order. Flipping every bit of a digit reverses the digits' order. */
export function reversedKey(key: SortKey): SortKey {
  return {
    skipShared: key.skipShared,
    load(range) {
      const depth = key.load(range);
      const { digits, start, end } = range;
      for (let at = start; at < end; at++) digits[at] = ~digits[at];
      return depth;
    },
    advance: (digit) => key.advance(~digit),
  };
}

function valueKeys(column: Column, rankLists: ListRanker): SortKey[] {
  switch (column.layout) {
    case "number":
      return isFloating(column.type)
        ? integerKeys(asOrderedLongs(canonicalDoubleWords(column.values)), 2)
        : integerKeys(new Int32Array(column.values), 1);
    case "long":
      return integerKeys(wordsOf(column.values), 2);
    case "decimal":
      return integerKeys(wordsOf(column.words), 4);
    case "bytes":
      return [bytesKey(column)];
    case "struct":
      return column.children.flatMap((child) => sortKeysOf(child, rankLists));
    case "list":
      return integerKeys(rankLists(column), 1);
  }
}

/**
 * Sorts nulls first. They skip the value's own keys, because the data under a null is unspecified.
 */
function validityKey(valid: Uint8Array, valueKeyCount: number): SortKey {
  return {
    load({ rows, digits, start, end }) {
      for (let i = start; i < end; i++) digits[i] = valid[rows[i]];
      return 0;
    },
    advance: (digit) => (digit === 0 ? valueKeyCount + 1 : 1),
  };
}

/** Makes one key for each of the `width` words of a signed integer, the high word first. */
function integerKeys(words: Int32Array, width: number): SortKey[] {
  return Array.from({ length: width }, (_, index) => ({
    load({ rows, digits, start, end }) {
      const word = width - 1 - index;
      const flip = index === 0 ? SIGN_BIT : 0;
      for (let i = start; i < end; i++) digits[i] = words[rows[i] * width + word] ^ flip;
      return 0;
    },
    advance: () => 1,
  }));
}

/** Doubles order as signed integers do once the negative ones have their other bits inverted. */
function asOrderedLongs(words: Int32Array): Int32Array {
  for (let low = 0; low < words.length; low += 2) {
    const negative = words[low + 1] >> 31;
    words[low] ^= negative;
    words[low + 1] ^= negative >>> 1;
  }
  return words;
}

const DIGIT_BYTES = 3;
const CONTINUES = DIGIT_BYTES + 1;

/**
 * Each digit holds three bytes, padded with zeros, and the count of bytes left, capped at
 * `CONTINUES`.
 */
function bytesKey(column: BytesColumn): SortKey {
  const { offsets, bytes } = column;
  return {
    skipShared: (range) => sharedBytes(column, range),
    load({ rows, digits, start, end, depth }) {
      for (let i = start; i < end; i++) {
        const at = offsets[rows[i]] + depth;
        const left = offsets[rows[i] + 1] - at;
        digits[i] =
          (left > 0 ? bytes[at] << 24 : 0) |
          (left > 1 ? bytes[at + 1] << 16 : 0) |
          (left > 2 ? bytes[at + 2] << 8 : 0) |
          Math.min(left, CONTINUES);
      }
      return depth + DIGIT_BYTES;
    },
    advance: (digit) => ((digit & 0xff) === CONTINUES ? 0 : 1),
  };
}

/** The length of the prefix that all rows of the range share, counted from its depth. */
function sharedBytes({ offsets, bytes }: BytesColumn, range: SortRange): number {
  const { rows, start, end, depth } = range;
  const first = offsets[rows[start]] + depth;
  let shared = offsets[rows[start] + 1] - first;
  for (let i = end - 1; i > start && shared > 0; i--) {
    const at = offsets[rows[i]] + depth;
    const limit = Math.min(shared, offsets[rows[i] + 1] - at);
    shared = 0;
    while (shared < limit && bytes[at + shared] === bytes[first + shared]) shared++;
  }
  return shared;
}
