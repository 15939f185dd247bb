/** Typed-array helpers that the kernels share. */
import { VarveError } from "#errors";
import type { NumberArray } from "./column.js";
import { newArray, type ArrayClass } from "./scratch.js";

/** The largest offset that a column can hold. */
export const MAX_OFFSET = 2 ** 31 - 1;

/** Below this many bytes, a loop beats making a view for `set`. */
const SHORT_COPY = 64;

const QUIET_NAN_HIGH_WORD = 0x7ff80000;

export function checkOffset(offset: number): number {
  if (offset <= MAX_OFFSET) return offset;
  throw new VarveError(
    "LIMIT_EXCEEDED",
    "One column of a batch would hold more than 2 GiB. Pass fewer rows at a time.",
  );
}

/** Views 64-bit values as pairs of 32-bit words, low word first, so that loops need no BigInt. */
export function wordsOf(values: BigInt64Array | Float64Array): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, values.length * 2);
}

/** A zeroed array of the same element type. A Node Buffer gives a plain Uint8Array. */
export function allocateLike<T extends NumberArray | BigInt64Array>(model: T, length: number): T {
  const type = Buffer.isBuffer(model) ? Uint8Array : model.constructor;
  return newArray(type as unknown as ArrayClass<T>, length);
}

export function copyBytes(
  source: Uint8Array,
  start: number,
  end: number,
  target: Uint8Array,
  at: number,
): void {
  if (end - start >= SHORT_COPY) target.set(source.subarray(start, end), at);
  else for (let i = start; i < end; i++) target[at++] = source[i];
}

/** `array` if it has room for `length` items, or else a copy with room to spare. */
export function withCapacity<T extends NumberArray>(array: T, length: number): T {
  if (length <= array.length) return array;
  const grown = allocateLike(array, Math.max(length, Math.min(array.length * 2, MAX_OFFSET)));
  grown.set(array);
  return grown;
}

/** A copy of `values` as the words of doubles, with one bit pattern for 0 and one for NaN. */
export function canonicalDoubleWords(values: NumberArray): Int32Array {
  const doubles = new Float64Array(values);
  const words = wordsOf(doubles);
  for (let row = 0; row < doubles.length; row++) {
    const value = doubles[row];
    if (value !== 0 && !Number.isNaN(value)) continue;
    words[2 * row] = 0;
    words[2 * row + 1] = value === 0 ? 0 : QUIET_NAN_HIGH_WORD;
  }
  return words;
}

const WORD = 2 ** 32;
const SAFE_HIGH_WORD = 2 ** 21;

/** Stores a safe integer in a view from `wordsOf`, without making a bigint. */
export function setSafeInteger(words: Int32Array, index: number, value: number): void {
  words[2 * index] = value;
  words[2 * index + 1] = Math.floor(value / WORD);
}

/**
 * Reads an integer from a view from `wordsOf`. Returns NaN if a number might not hold it exactly.
 */
export function getSafeInteger(words: Int32Array, index: number): number {
  const high = words[2 * index + 1];
  if (high >= SAFE_HIGH_WORD || high <= -SAFE_HIGH_WORD) return NaN;
  return high * WORD + (words[2 * index] >>> 0);
}
