/**
 * Builds a column chunk's dictionary, a page at a time, in a hash table with linear probing.
 *
 * Values are compared by their bits, so -0 and each NaN keep theirs. The dictionary gives up when
 * its first values hardly repeat, or when it is full. The rest of the chunk is then written plain.
 */
import { copyBytes } from "../../columns/buffers.js";
import { evenOffsets } from "../../columns/arrow/values.js";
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
  /** The last page that each entry was seen in. */
  readonly #seenIn = wordsIn(borrowBytes(4 * MOST_ENTRIES));
  readonly #distinctRows = wordsIn(borrowBytes(4 * MOST_ENTRIES));
  #indices: Int32Array = new Int32Array(0);
  #distinct = 0;
  #page = 0;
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
    if (count > this.#indices.length) {
      giveBack(this.#indices);
      this.#indices = wordsIn(borrowBytes(4 * count));
    }
    this.#page++;
    this.#distinct = 0;
    const { size } = this;
    const tried = Math.max(0, Math.min(count, this.#trial - this.#seen));
    this.#seen += tried;
    const endsTrial = tried > 0 && this.#seen === this.#trial;
    const index = this.#indexer(values, count);
    const repeats = () => !endsTrial || this.size <= this.#trial * MOST_DISTINCT_SHARE;
    if (index(0, tried) && repeats() && index(tried, count)) {
      const distinctRows = this.#distinctRows.subarray(0, this.#distinct);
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
    const arrays = [this.#slots, this.#bytes, this.#offsets, this.#seenIn, this.#distinctRows];
    for (const array of [...arrays, this.#indices]) giveBack(array);
  }

  #indexer({ bytes, offsets }: PhysicalValues, count: number) {
    const width = this.#width;
    if ((width === 4 || width === 8) && bytes.byteOffset % 4 === 0) {
      return (start: number, end: number) => this.#addWords(wordsIn(bytes), width >> 2, start, end);
    }
    const bounds = offsets ?? evenOffsets(count, width!);
    return (start: number, end: number) => this.#addBytes(bytes, bounds, start, end);
  }

  /** Adds values of one or two words. */
  #addWords(words: Int32Array, step: number, start: number, end: number): boolean {
    const slots = this.#slots;
    const keys = wordsIn(this.#bytes);
    const last = step - 1;
    for (let row = start; row < end; row++) {
      const low = words[step * row];
      const high = words[step * row + last];
      let slot = slotOf(low ^ Math.imul(high, MIXER));
      let id: number;
      for (let probes = 0; ; slot = (slot + 1) & SLOT_MASK) {
        if (++probes > MOST_PROBES) return false;
        id = slots[slot] - 1;
        if (id < 0 || (keys[step * id] === low && keys[step * id + last] === high)) break;
      }
      if (id < 0) {
        if (this.size === MOST_ENTRIES) return false;
        id = this.#newEntry(slot, 4 * step);
        keys[step * id] = low;
        keys[step * id + last] = high;
      }
      this.#record(row, id);
    }
    return true;
  }

  #addBytes(bytes: Uint8Array, offsets: Int32Array, start: number, end: number): boolean {
    const slots = this.#slots;
    const keyOffsets = this.#offsets;
    const view = viewOf(bytes);
    const keys = viewOf(this.#bytes);
    for (let row = start; row < end; row++) {
      const at = offsets[row];
      const length = offsets[row + 1] - at;
      let slot = slotOf(hashBytes(view, at, length));
      let id = slots[slot] - 1;
      for (let probes = 0; id >= 0; id = slots[slot] - 1) {
        const key = keyOffsets[id];
        if (keyOffsets[id + 1] - key === length && sameBytes(view, at, keys, key, length)) break;
        if (++probes > MOST_PROBES) return false;
        slot = (slot + 1) & SLOT_MASK;
      }
      if (id < 0) {
        const used = keyOffsets[this.size];
        if (this.size === MOST_ENTRIES || used + length > MOST_BYTES) return false;
        id = this.#newEntry(slot, length);
        copyBytes(bytes, at, at + length, this.#bytes, used);
      }
      this.#record(row, id);
    }
    return true;
  }

  #newEntry(slot: number, length: number): number {
    const id = this.size++;
    this.#slots[slot] = id + 1;
    this.#offsets[id + 1] = this.#offsets[id] + length;
    this.#seenIn[id] = 0;
    return id;
  }

  #record(row: number, id: number): void {
    this.#indices[row] = id;
    if (this.#seenIn[id] === this.#page) return;
    this.#seenIn[id] = this.#page;
    this.#distinctRows[this.#distinct++] = row;
  }
}

function slotOf(hash: number): number {
  return Math.imul(hash ^ (hash >>> 15), GOLDEN) >>> (32 - SLOT_BITS);
}

/** The last word overlaps the one before, so that no loop is needed for the odd bytes. */
function hashBytes(view: DataView, at: number, length: number): number {
  let hash = length;
  if (length < 4) {
    for (let i = 0; i < length; i++) hash = (hash << 8) | view.getUint8(at + i);
    return hash;
  }
  const last = at + length - 4;
  for (; at < last; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(at, true), MIXER);
    hash ^= hash >>> 15;
  }
  return hash ^ view.getInt32(last, true);
}

function sameBytes(a: DataView, i: number, b: DataView, j: number, length: number): boolean {
  if (length < 4) {
    for (let k = 0; k < length; k++) if (a.getUint8(i + k) !== b.getUint8(j + k)) return false;
    return true;
  }
  const last = length - 4;
  for (let k = 0; k < last; k += 4) {
    if (a.getInt32(i + k, true) !== b.getInt32(j + k, true)) return false;
  }
  return a.getInt32(i + last, true) === b.getInt32(j + last, true);
}
