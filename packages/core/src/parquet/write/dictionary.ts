/**
 * Builds a column chunk's dictionary, a page at a time, in a hash table with linear probing.
 *
 * Values are compared by their bits, so -0 and each NaN keep theirs. The dictionary gives up when
 * its first values hardly repeat, or when it is full. The rest of the chunk is then written plain.
 */
import { copyBytes } from "../../columns/buffers.js";
import { evenOffsets } from "../../columns/arrow/values.js";
import { newArray } from "../../columns/scratch.js";
import { borrowBytes, giveBack, viewOf, wordsIn } from "../../data-files/byte-pool.js";
import type { PhysicalValues } from "../pages/plain.js";

const MOST_ENTRIES = 2 ** 15;
const MOST_BYTES = 512 * 1024;
const SLOT_BITS = 16;
const SLOT_MASK = 2 ** SLOT_BITS - 1;
const TRIAL_VALUES = 4096;
const MOST_DISTINCT_SHARE = 0.9;
/** Only values that were chosen to collide need this many probes. */
const MOST_PROBES = 512;
const [GOLDEN, MIXER] = [0x9e3779b1 | 0, 0x85ebca6b | 0];

/** A string's first bytes are compared as four words, so that no branch depends on its length. */
const HEAD_BYTES = 16;
/** For each length up to `HEAD_BYTES`, the masks that keep a string's own bytes in those words. */
const HEAD_MASKS = wordsIn(
  Uint8Array.from({ length: HEAD_BYTES * (HEAD_BYTES + 1) }, (_, i) =>
    i % HEAD_BYTES < Math.floor(i / HEAD_BYTES) ? 255 : 0,
  ),
);

export interface IndexedPage {
  /** Valid until the next page is added. */
  readonly indices: Int32Array;
  /** A row for each distinct value of the page. */
  readonly distinctRows: Int32Array;
}

export class Dictionary {
  /** The number of entries. */
  size = 0;
  readonly #width: number | undefined;
  /** An entry's number plus one, or 0 for a free slot. */
  readonly #slots = new Uint16Array(borrowBytes(2 << SLOT_BITS).buffer, 0, SLOT_MASK + 1).fill(0);
  readonly #bytes = borrowBytes(MOST_BYTES);
  readonly #offsets = wordsIn(borrowBytes(4 * (MOST_ENTRIES + 1)));
  /** Four words for each entry that is a string. */
  readonly #heads = wordsIn(borrowBytes(HEAD_BYTES * MOST_ENTRIES));
  /** For each entry, a row of the current page that holds it, or -1. */
  readonly #rows = wordsIn(borrowBytes(4 * MOST_ENTRIES));
  #indices: Int32Array = new Int32Array(0);
  readonly #trial: number;
  #seen = 0;

  /** `width` is that of each value, if it is fixed. */
  constructor(width: number | undefined, rowCount: number) {
    this.#width = width;
    this.#trial = Math.min(TRIAL_VALUES, rowCount >> 1);
    this.#offsets[0] = 0;
  }

  /** Returns undefined to give up, and is then as it was before. It must not be called again. */
  add(values: PhysicalValues, count: number): IndexedPage | undefined {
    // A page that is larger still has values too long for a dictionary to be worth a copy of them.
    if (values.bytes.length > 8 * MOST_BYTES) return undefined;
    if (count > this.#indices.length) {
      giveBack(this.#indices);
      this.#indices = wordsIn(borrowBytes(4 * count));
    }
    const { size } = this;
    this.#rows.fill(-1, 0, size);
    const tried = Math.max(0, Math.min(count, this.#trial - this.#seen));
    this.#seen += tried;
    const endsTrial = tried > 0 && this.#seen === this.#trial;
    const index = this.#indexer(values, count);
    const repeats = () => !endsTrial || this.size <= this.#trial * MOST_DISTINCT_SHARE;
    if (index(0, tried) && repeats() && index(tried, count)) {
      const distinctRows = this.#rows.subarray(0, dropAbsent(this.#rows, this.size));
      return { indices: this.#indices.subarray(0, count), distinctRows };
    }
    this.size = size;
    return undefined;
  }

  /** The entries, which are valid until `release`. */
  values(): PhysicalValues {
    if (this.#width) return { bytes: this.#bytes.subarray(0, this.size * this.#width) };
    const offsets = this.#offsets.subarray(0, this.size + 1);
    return { bytes: this.#bytes.subarray(0, offsets[this.size]), offsets };
  }

  release(): void {
    const arrays = [this.#slots, this.#bytes, this.#offsets, this.#heads, this.#rows];
    for (const array of [...arrays, this.#indices]) giveBack(array);
  }

  #indexer({ bytes, offsets }: PhysicalValues, count: number) {
    const width = this.#width;
    if ((width === 4 || width === 8) && bytes.byteOffset % 4 === 0) {
      return (start: number, end: number) => this.#addWords(wordsIn(bytes), width >> 2, start, end);
    }
    const bounds = offsets ?? evenOffsets(count, width!);
    const padded = newArray(Uint8Array, bytes.length + HEAD_BYTES);
    padded.set(bytes);
    return (start: number, end: number) => this.#addBytes(padded, bounds, start, end);
  }

  /** Adds values of one or two words. */
  #addWords(words: Int32Array, step: number, start: number, end: number): boolean {
    const slots = this.#slots;
    const indices = this.#indices;
    const rows = this.#rows;
    const keys = wordsIn(this.#bytes);
    const last = step - 1;
    for (let row = start; row < end; row++) {
      const low = words[row << last];
      const high = words[(row << last) | last];
      let slot = slotOf(low ^ Math.imul(high, MIXER));
      let id = slots[slot] - 1;
      for (let probes = 0; id >= 0; id = slots[slot] - 1) {
        if (keys[id << last] === low && keys[(id << last) | last] === high) break;
        if (++probes > MOST_PROBES) return false;
        slot = (slot + 1) & SLOT_MASK;
      }
      if (id < 0) {
        if (this.size === MOST_ENTRIES) return false;
        id = this.size++;
        slots[slot] = id + 1;
        keys[id << last] = low;
        keys[(id << last) | last] = high;
      }
      indices[row] = id;
      rows[id] = row;
    }
    return true;
  }

  /** `bytes` has `HEAD_BYTES` to spare after the last value. */
  #addBytes(bytes: Uint8Array, offsets: Int32Array, start: number, end: number): boolean {
    const slots = this.#slots;
    const indices = this.#indices;
    const rows = this.#rows;
    const heads = this.#heads;
    const keyOffsets = this.#offsets;
    const masks = HEAD_MASKS;
    const view = viewOf(bytes);
    const keys = viewOf(this.#bytes);
    for (let row = start; row < end; row++) {
      const at = offsets[row];
      const length = (offsets[row + 1] - at) | 0;
      const isLong = length > HEAD_BYTES;
      const mask = (isLong ? HEAD_BYTES : length) << 2;
      const a = view.getInt32(at, true) & masks[mask];
      const b = view.getInt32(at + 4, true) & masks[mask | 1];
      const c = view.getInt32(at + 8, true) & masks[mask | 2];
      const d = view.getInt32(at + 12, true) & masks[mask | 3];
      const hash = mix(mix(mix(a ^ length) ^ b) ^ c) ^ d;
      let slot = slotOf(isLong ? hashTail(hash, view, at, length) : hash);
      let id = slots[slot] - 1;
      for (let probes = 0; id >= 0; id = slots[slot] - 1) {
        const head = id << 2;
        const key = keyOffsets[id];
        const difference =
          (heads[head] ^ a) |
          (heads[head | 1] ^ b) |
          (heads[head | 2] ^ c) |
          (heads[head | 3] ^ d) |
          ((keyOffsets[id + 1] - key) ^ length);
        if (difference === 0 && (!isLong || sameTail(view, at, keys, key, length))) break;
        if (++probes > MOST_PROBES) return false;
        slot = (slot + 1) & SLOT_MASK;
      }
      if (id < 0) {
        const used = keyOffsets[this.size];
        if (this.size === MOST_ENTRIES || used + length > MOST_BYTES) return false;
        id = this.size++;
        slots[slot] = id + 1;
        keyOffsets[id + 1] = used + length;
        heads[id << 2] = a;
        heads[(id << 2) | 1] = b;
        heads[(id << 2) | 2] = c;
        heads[(id << 2) | 3] = d;
        copyBytes(bytes, at, at + length, this.#bytes, used);
      }
      indices[row] = id;
      rows[id] = row;
    }
    return true;
  }
}

/** Moves the rows that are not -1 to the front, and counts them. */
function dropAbsent(rows: Int32Array, length: number): number {
  let count = 0;
  for (let i = 0; i < length; i++) {
    const row = rows[i];
    rows[count] = row;
    count += ~row >>> 31;
  }
  return count;
}

function mix(hash: number): number {
  hash = Math.imul(hash, MIXER);
  return hash ^ (hash >>> 15);
}

function slotOf(hash: number): number {
  return Math.imul(hash ^ (hash >>> 15), GOLDEN) >>> (32 - SLOT_BITS);
}

/** The last word overlaps the one before, so that no loop is needed for the odd bytes. */
function hashTail(hash: number, view: DataView, at: number, length: number): number {
  const last = at + length - 4;
  for (at += HEAD_BYTES; at < last; at += 4) hash = mix(hash) ^ view.getInt32(at, true);
  return mix(hash) ^ view.getInt32(last, true);
}

function sameTail(a: DataView, i: number, b: DataView, j: number, length: number): boolean {
  const last = length - 4;
  for (let k = HEAD_BYTES; k < last; k += 4) {
    if (a.getInt32(i + k, true) !== b.getInt32(j + k, true)) return false;
  }
  return a.getInt32(i + last, true) === b.getInt32(j + last, true);
}
