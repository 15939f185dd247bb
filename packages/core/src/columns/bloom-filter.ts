import { inRanges } from "../runtime/steps.js";
import { withCapacity, wordsOf } from "./buffers.js";
import type { Column } from "./column.js";

const BITS_PER_KEY = 32;
const MOST_BITS_LOG2 = 27;

/**
 * A Bloom filter of integer keys, with a single hash function. It rules out most absent keys much
 * faster than a `KeyIndex`, which then has to be asked only about the rest.
 */
export class BloomFilter {
  readonly #bits: Int32Array;
  readonly #shift: number;

  /**
   * Builds a filter of `keys`. Returns undefined unless they are integers, longs, dates or times.
   */
  static async of(keys: Column): Promise<BloomFilter | undefined> {
    const isWhole = keys.layout === "long" || ["integer", "date"].includes(keys.type.kind);
    if (!isWhole) return undefined;
    const filter = new BloomFilter(keys.length);
    await inRanges(keys.length, (start, end) => filter.#add(keys, start, end));
    return filter;
  }

  private constructor(keyCount: number) {
    const log2 = Math.min(MOST_BITS_LOG2, Math.ceil(Math.log2((keyCount + 2) * BITS_PER_KEY)));
    this.#shift = 32 - log2;
    this.#bits = new Int32Array(2 ** (log2 - 5));
  }

  #add(keys: Column, start: number, end: number): void {
    const { words, stride } = wordsIn(keys);
    for (let row = start; row < end; row++) {
      const bit = bitOf(words, stride, row, this.#shift);
      this.#bits[bit >>> 5] |= 1 << bit;
    }
  }

  /** The rows that may hold one of the keys, null ones included. */
  candidates(column: Column): Uint32Array {
    const { words, stride } = wordsIn(column);
    found = withCapacity(found, column.length);
    const count = findSet(this.#bits, this.#shift, words, stride, column.length, column.valid);
    return new Uint32Array(found.subarray(0, count));
  }
}

/** Where `findSet` puts its rows. There are usually so few that copying them out is cheap. */
let found = new Int32Array(0);

function findSet(
  bits: Int32Array,
  shift: number,
  words: Int32Array,
  stride: number,
  length: number,
  valid: Uint8Array | undefined,
): number {
  const rows = found;
  let count = 0;
  for (let row = 0; row < length; row++) {
    const bit = bitOf(words, stride, row, shift);
    if ((bits[bit >>> 5] >>> bit) & 1 || valid?.[row] === 0) rows[count++] = row;
  }
  return count;
}

function wordsIn(column: Column): { words: Int32Array; stride: number } {
  if (column.layout === "long") return { words: wordsOf(column.values), stride: 2 };
  return { words: (column as { values: Int32Array }).values, stride: 1 };
}

function bitOf(words: Int32Array, stride: number, row: number, shift: number): number {
  const high = stride === 2 ? Math.imul(words[2 * row + 1], 0x85ebca6b) : 0;
  return Math.imul(words[stride * row] ^ high, 0x9e3779b1) >>> shift;
}
