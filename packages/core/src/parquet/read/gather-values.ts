/**
 * Lays stretches of pages out as one column's values: it looks up dictionary indices, joins the
 * stretches, and leaves a gap for each null. A single stretch of plain values is not copied,
 * unless its memory is borrowed.
 */
import { checkOffset, copyBytes } from "../../columns/buffers.js";
import { concatBytes, viewOf, wordsIn, type Allocate } from "../../data-files/byte-pool.js";
import { lookUpByteArrays, lookUpFixed } from "../codecs/kernels.js";
import { check } from "../../data-files/file-errors.js";
import { sumOf } from "../../runtime/sum-of.js";
import { LONG_VALUE, type PhysicalValues } from "../pages/plain.js";

/** Short values are copied this many bytes at a time, whatever their length. */
const BLOCK = 16;
const BAD_INDEX = "a page refers to a value that its dictionary lacks";

export interface Dictionary extends PhysicalValues {
  readonly size: number;
  /** The length of the longest entry, if their lengths vary. */
  readonly longest: number;
}

export type PageValues =
  PhysicalValues | { readonly indices: Int32Array; readonly dictionary: Dictionary };

/** The values of a page from `start` up to but excluding `end`. */
export interface Stretch {
  readonly values: PageValues;
  readonly start: number;
  readonly end: number;
}

export function dictionaryOf({ bytes, offsets }: PhysicalValues, size: number): Dictionary {
  if (!offsets) return { bytes, size, longest: 0 };
  let longest = 0;
  for (let i = 0; i < size; i++) longest = Math.max(longest, offsets[i + 1] - offsets[i]);
  const padded = new Uint8Array(bytes.length + BLOCK);
  padded.set(bytes);
  return { bytes: padded, offsets, size, longest };
}

/** The bytes of values whose lengths vary. Below `enough`, it may be an overestimate. */
export function varyingSize({ values, start, end }: Stretch, enough: number): number {
  if (!("indices" in values)) return values.offsets![end] - values.offsets![start];
  const { indices, dictionary } = values;
  let size = (end - start) * dictionary.longest;
  if (size < enough) return size;
  const offsets = dictionary.offsets!;
  size = 0;
  for (let i = start; i < end; i++) size += offsets[indices[i] + 1] - offsets[indices[i]] || 0;
  return size;
}

/** `valid` has an entry for each of the `length` rows, and as many ones as there are values. */
export function gatherValues(
  stretches: readonly Stretch[],
  width: number | undefined,
  { length, valid }: { length: number; valid?: Uint8Array },
  allocate: Allocate,
): PhysicalValues {
  const count = sumOf(stretches, ({ start, end }) => end - start);
  const lasting = lastingValues(stretches);
  if (width === undefined) {
    if (!valid && lasting?.offsets!.length === length + 1) return lasting;
    const offsets = wordsIn(allocate(4 * (length + 1)));
    offsets[0] = 0;
    const bytes = gatherVarying(stretches, offsets, allocate);
    if (count === 0) offsets.fill(0);
    else if (valid) spreadOffsets(offsets, valid, count);
    return { bytes, offsets };
  }
  if (count === 0) return { bytes: new Uint8Array(checkOffset(length * width)) };
  const [{ start, end }] = stretches;
  if (lasting && !valid) return { bytes: lasting.bytes.subarray(start * width, end * width) };
  const bytes = allocate(checkOffset(length * width));
  let at = 0;
  for (const stretch of stretches) {
    gatherFixed(stretch, width, bytes.subarray(at, (at += (stretch.end - stretch.start) * width)));
  }
  if (valid) spreadFixed(bytes, width, valid, count);
  return { bytes };
}

/** The values of the only stretch, if a column can share their memory. */
function lastingValues(stretches: readonly Stretch[]): PhysicalValues | undefined {
  const values = stretches.length === 1 ? stretches[0].values : undefined;
  return values && !("indices" in values) && !values.isBorrowed ? values : undefined;
}

function gatherFixed({ values, start, end }: Stretch, width: number, target: Uint8Array): void {
  if (!("indices" in values)) {
    target.set(values.bytes.subarray(start * width, end * width));
    return;
  }
  const indices = values.indices.subarray(start, end);
  const { bytes, size } = values.dictionary;
  if (isSmallBeside(bytes, indices.length) && lookUpFixed(indices, bytes, width, target)) return;
  if (width === 4) lookUpWords(indices, wordsIn(bytes), wordsIn(target));
  else if (width === 8) lookUpWordPairs(indices, wordsIn(bytes), wordsIn(target));
  else {
    for (let i = 0; i < indices.length; i++) {
      check(indices[i] >>> 0 < size, BAD_INDEX);
      copyBytes(bytes, indices[i] * width, (indices[i] + 1) * width, target, i * width);
    }
  }
}

function lookUpWords(indices: Int32Array, entries: Int32Array, target: Int32Array): void {
  for (let i = 0; i < indices.length; i++) {
    const index = indices[i];
    check(index >= 0 && index < entries.length, BAD_INDEX);
    target[i] = entries[index];
  }
}

function lookUpWordPairs(indices: Int32Array, entries: Int32Array, target: Int32Array): void {
  const size = entries.length >> 1;
  for (let i = 0; i < indices.length; i++) {
    const index = indices[i];
    check(index >= 0 && index < size, BAD_INDEX);
    target[2 * i] = entries[2 * index];
    target[2 * i + 1] = entries[2 * index + 1];
  }
}

/** Moves `count` values up to their rows, last first, and zeroes the nulls without a branch. */
function spreadFixed(bytes: Uint8Array, width: number, valid: Uint8Array, count: number): void {
  if (width === 4) spreadWords(wordsIn(bytes), valid, count);
  else if (width === 8) spreadWordPairs(wordsIn(bytes), valid, count);
  else {
    for (let row = valid.length - 1; row >= count; row--) {
      count -= valid[row];
      for (let i = 0; i < width; i++)
        bytes[row * width + i] = bytes[count * width + i] & -valid[row];
    }
  }
}

function spreadWords(words: Int32Array, valid: Uint8Array, count: number): void {
  for (let row = valid.length - 1; row >= count; row--) {
    count -= valid[row];
    words[row] = words[count] & -valid[row];
  }
}

function spreadWordPairs(words: Int32Array, valid: Uint8Array, count: number): void {
  for (let row = valid.length - 1; row >= count; row--) {
    count -= valid[row];
    words[2 * row] = words[2 * count] & -valid[row];
    words[2 * row + 1] = words[2 * count + 1] & -valid[row];
  }
}

function spreadOffsets(offsets: Int32Array, valid: Uint8Array, count: number): void {
  for (let row = valid.length; row > count; row--) {
    offsets[row] = offsets[count];
    count -= valid[row - 1];
  }
}

/** Fills the first offsets, one for each value, and returns the bytes. */
function gatherVarying(
  stretches: readonly Stretch[],
  offsets: Int32Array,
  allocate: Allocate,
): Uint8Array {
  const found = lookUpAtOnce(stretches, offsets);
  if (found) return concatBytes([found], allocate);
  let at = 0;
  const targets = stretches.map((stretch) => {
    const target = offsets.subarray(at, (at += stretch.end - stretch.start) + 1);
    checkOffset(placeValues(stretch, target));
    return target;
  });
  const plainBytes = ({ start, end }: Stretch, values: PhysicalValues) =>
    values.bytes.subarray(values.offsets![start], values.offsets![end]);
  const lasting = lastingValues(stretches);
  if (lasting) return plainBytes(stretches[0], lasting);
  const bytes = allocate(offsets[at] + BLOCK);
  stretches.forEach((stretch, i) => {
    const { values, start, end } = stretch;
    if (!("indices" in values)) bytes.set(plainBytes(stretch, values), targets[i][0]);
    else lookUpBytes(values.indices.subarray(start, end), values.dictionary, targets[i], bytes);
  });
  return bytes.subarray(0, offsets[at]);
}

/** A kernel needs a copy of the dictionary, which must not cost more than it saves. */
function isSmallBeside(entries: Uint8Array, lookUps: number): boolean {
  return entries.length < 64 * lookUps;
}

/** The fast way, if all the stretches use one dictionary, which is not large beside them. */
function lookUpAtOnce(stretches: readonly Stretch[], offsets: Int32Array): Uint8Array | undefined {
  const parts: Int32Array[] = [];
  let shared: Dictionary | undefined;
  for (const { values, start, end } of stretches) {
    if (!("indices" in values) || (shared ??= values.dictionary) !== values.dictionary) return;
    parts.push(values.indices.subarray(start, end));
  }
  const isWorthCopying = shared && isSmallBeside(shared.bytes, offsets.length);
  return isWorthCopying ? lookUpByteArrays(parts, shared!, offsets) : undefined;
}

/** Continues `target` from its first offset, and returns the last, which may be too large for it. */
function placeValues({ values, start, end }: Stretch, target: Int32Array): number {
  if (!("indices" in values)) {
    const offsets = values.offsets!;
    const shift = target[0] - offsets[start];
    if (shift === 0) target.set(offsets.subarray(start, end + 1));
    else for (let i = start + 1; i <= end; i++) target[i - start] = offsets[i] + shift;
    return offsets[end] + shift;
  }
  return placeEntries(values.indices.subarray(start, end), values.dictionary.offsets!, target);
}

function placeEntries(indices: Int32Array, offsets: Int32Array, target: Int32Array): number {
  let at = target[0];
  for (let i = 0; i < indices.length; i++) {
    const index = indices[i];
    check(index >= 0 && index < offsets.length - 1, BAD_INDEX);
    target[i + 1] = at += offsets[index + 1] - offsets[index];
  }
  return at;
}

/** A block may run past its value, and the next value then overwrites the excess. */
function lookUpBytes(
  indices: Int32Array,
  dictionary: Dictionary,
  targetOffsets: Int32Array,
  target: Uint8Array,
): void {
  const offsets = dictionary.offsets!;
  const from = viewOf(dictionary.bytes);
  const to = viewOf(target);
  for (let i = 0; i < indices.length; i++) {
    let source = offsets[indices[i]];
    let at = targetOffsets[i];
    const end = targetOffsets[i + 1];
    if (end - at >= LONG_VALUE) {
      target.set(dictionary.bytes.subarray(source, source + end - at), at);
      continue;
    }
    for (; at < end; at += BLOCK, source += BLOCK) {
      to.setInt32(at, from.getInt32(source, true), true);
      to.setInt32(at + 4, from.getInt32(source + 4, true), true);
      to.setInt32(at + 8, from.getInt32(source + 8, true), true);
      to.setInt32(at + 12, from.getInt32(source + 12, true), true);
    }
  }
}
