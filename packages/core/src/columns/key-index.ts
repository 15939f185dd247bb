/**
 * A hash table from keys of any type to dense ids, held in a few typed arrays. Each distinct key is
 * encoded by `KeyEncoder` and appended to an arena. The table uses linear probing, and each slot
 * holds a hash and an id, so a probe reads the arena only when the whole hash matches.
 *
 * Null equals null, NaN equals NaN and -0 equals 0. Maps and variants are equal only if they are
 * stored alike, with their entries in the same order.
 */
import { VarveError } from "#errors";
import { ROWS_PER_STEP, runGradually, type Steps } from "../runtime/steps.js";
import { MAX_OFFSET, withCapacity } from "./buffers.js";
import type { Column } from "./column.js";
import { encodingSignature, fixedWordCount, KeyEncoder, type EncodedKeys } from "./key-encoder.js";
import { slice } from "./slice.js";

/** Rows are encoded this many at a time, so that their words stay in the processor's cache. */
const CHUNK_ROWS = 2048;
const WORDS_PER_STEP = 65_536;
const INITIAL_SLOTS = 16;
const MAX_LOAD = 0.7;
const MAX_KEYS = 250_000_000;

export class KeyIndex {
  private count = 0;
  /** Pairs of a hash and one more than an id, so that 0 marks a free slot. */
  private slots = new Int32Array(2 * INITIAL_SLOTS);
  private arena = new Int32Array(0);
  private arenaEnd = 0;
  /**
   * The number of words in each key. If that varies, this is 0 and `keyStarts` locates each key.
   */
  private stride = 0;
  private keyStarts = new Int32Array(0);
  private signature: string | undefined;
  private readonly encoder = new KeyEncoder();

  /** The number of distinct keys. */
  get size(): number {
    return this.count;
  }

  get byteSize(): number {
    const { slots, arena, keyStarts, encoder } = this;
    return slots.byteLength + arena.byteLength + keyStarts.byteLength + encoder.byteSize;
  }

  /** Adds the keys and returns each row's id. New keys get the next ids, in order of appearance. */
  add(columns: readonly Column[]): Int32Array {
    return this.lookUp(columns, true);
  }

  /** Like `add`, with turns for the event loop. Nothing else may add keys meanwhile. */
  addGradually(columns: readonly Column[]): Promise<Int32Array> {
    return runGradually(this.addSteps(columns));
  }

  private *addSteps(columns: readonly Column[]): Steps<Int32Array> {
    const ids = new Int32Array(columns[0].length);
    for (let start = 0; start < ids.length; start += ROWS_PER_STEP) {
      const end = Math.min(ids.length, start + ROWS_PER_STEP);
      // Large arrays are doubled ahead of need, because `add` would do it in one go.
      const isLarge = this.slots.length > 4 * ROWS_PER_STEP;
      if (isLarge && isOverloaded(this.slots, this.count + end - start)) yield* this.doubleSlots();
      const wordsToCome = (2 * (end - start) * this.arenaEnd) / this.count;
      if (isLarge && this.arenaEnd + wordsToCome > this.arena.length) yield* this.doubleArena();
      ids.set(this.add(columns.map((column) => slice(column, start, end))), start);
      if (end < ids.length) yield;
    }
    return ids;
  }

  private *doubleArena(): Steps<void> {
    const { arena, arenaEnd } = this;
    if (arena.length === MAX_OFFSET) return;
    const grown = new Int32Array(Math.min(2 * arena.length, MAX_OFFSET));
    for (let start = 0; start < arenaEnd; start += WORDS_PER_STEP) {
      grown.set(arena.subarray(start, Math.min(arenaEnd, start + WORDS_PER_STEP)), start);
      yield;
    }
    this.arena = grown;
  }

  private *doubleSlots(): Steps<void> {
    const { slots } = this;
    const grown = new Int32Array(slots.length * 2);
    for (let start = 0; start < slots.length; start += WORDS_PER_STEP) {
      rehash(slots.subarray(start, start + WORDS_PER_STEP), grown);
      yield;
    }
    this.slots = grown;
  }

  /** Each row's id, or -1 where its key was never added. */
  find(columns: readonly Column[]): Int32Array {
    return this.lookUp(columns, false);
  }

  private lookUp(columns: readonly Column[], insert: boolean): Int32Array {
    this.checkTypes(columns);
    const ids = new Int32Array(columns[0].length);
    for (let start = 0; start < ids.length; start += CHUNK_ROWS) {
      const end = start + CHUNK_ROWS;
      const keys = this.encoder.encode(columns.map((column) => slice(column, start, end)));
      const chunk = ids.subarray(start, end);
      hashKeys(keys, chunk);
      this.replaceHashesWithIds(keys, chunk, insert);
    }
    return ids;
  }

  /**
   * Keys of another type would never match, so that is reported as a bug rather than as no match.
   */
  private checkTypes(columns: readonly Column[]): void {
    const signature = columns.map(encodingSignature).join(", ");
    if (columns.length === 0 || signature !== (this.signature ?? signature)) {
      throw new VarveError(
        "INTERNAL",
        `Cannot look up keys of (${signature}) among keys of (${this.signature ?? ""}). ` +
          "Please report this as a bug in Varve.",
      );
    }
    this.signature = signature;
    this.stride = fixedWordCount(columns) ?? 0;
  }

  private replaceHashesWithIds({ words, starts }: EncodedKeys, ids: Int32Array, insert: boolean) {
    for (let row = 0; row < ids.length; row++) {
      const hash = ids[row];
      const start = starts[row];
      const end = starts[row + 1];
      const { slots } = this;
      const mask = slots.length - 2;
      let slot = (hash << 1) & mask;
      let id = slots[slot + 1] - 1;
      while (id >= 0 && !(slots[slot] === hash && this.holds(id, words, start, end))) {
        slot = (slot + 2) & mask;
        id = slots[slot + 1] - 1;
      }
      if (id < 0 && insert) {
        id = this.store(words, start, end);
        slots[slot] = hash;
        slots[slot + 1] = id + 1;
        if (isOverloaded(slots, this.count)) {
          this.slots = rehash(slots, new Int32Array(slots.length * 2));
        }
      }
      ids[row] = id;
    }
  }

  /**
   * Compares words with a stored key. No key is a prefix of another, so no length check is needed.
   */
  private holds(id: number, words: Int32Array, start: number, end: number): boolean {
    const { arena } = this;
    let at = this.stride > 0 ? id * this.stride : this.keyStarts[id];
    for (let i = start; i < end; i++) if (arena[at++] !== words[i]) return false;
    return true;
  }

  private store(words: Int32Array, start: number, end: number): number {
    let at = this.arenaEnd;
    this.arenaEnd += end - start;
    if (this.count === MAX_KEYS || this.arenaEnd > MAX_OFFSET) {
      throw new VarveError(
        "LIMIT_EXCEEDED",
        "There are more than 250 million distinct keys, or 8 GiB of them. Pass fewer rows at a time.",
      );
    }
    if (this.arenaEnd > this.arena.length) this.arena = withCapacity(this.arena, this.arenaEnd);
    if (this.stride === 0) {
      this.keyStarts = withCapacity(this.keyStarts, this.count + 1);
      this.keyStarts[this.count] = at;
    }
    const { arena } = this;
    for (let i = start; i < end; i++) arena[at++] = words[i];
    return this.count++;
  }
}

const isOverloaded = (slots: Int32Array, keys: number) => keys > (slots.length / 2) * MAX_LOAD;

function rehash(slots: Int32Array, grown: Int32Array<ArrayBuffer>) {
  const mask = grown.length - 2;
  for (let from = 0; from < slots.length; from += 2) {
    if (slots[from + 1] === 0) continue;
    let slot = (slots[from] << 1) & mask;
    while (grown[slot + 1] !== 0) slot = (slot + 2) & mask;
    grown[slot] = slots[from];
    grown[slot + 1] = slots[from + 1];
  }
  return grown;
}

/** A 32-bit hash of each row. Rows that a `KeyIndex` takes for equal have the same one. */
export function hashRows(columns: readonly Column[]): Int32Array {
  const encoder = new KeyEncoder();
  const hashes = new Int32Array(columns[0].length);
  for (let start = 0; start < hashes.length; start += CHUNK_ROWS) {
    const end = start + CHUNK_ROWS;
    const keys = encoder.encode(columns.map((column) => slice(column, start, end)));
    hashKeys(keys, hashes.subarray(start, end));
  }
  return hashes;
}

/** A multiply and a shift for each word, then MurmurHash3's final mix. */
function hashKeys({ words, starts }: EncodedKeys, hashes: Int32Array): void {
  for (let row = 0; row < hashes.length; row++) {
    let hash = 0x2545f491;
    for (let i = starts[row], end = starts[row + 1]; i < end; i++) {
      hash = Math.imul(hash ^ words[i], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    hash = Math.imul(hash, 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
    hashes[row] = hash ^ (hash >>> 16);
  }
}

/** Groups row numbers by key. Groups are in order of first appearance, and their rows ascend. */
export function groupRows(columns: readonly Column[]): Uint32Array[] {
  const index = new KeyIndex();
  const ids = index.add(columns);
  const cursors = new Int32Array(index.size + 1);
  for (let row = 0; row < ids.length; row++) cursors[ids[row] + 1]++;
  const rows = new Uint32Array(ids.length);
  const groups: Uint32Array[] = [];
  for (let id = 0; id < index.size; id++) {
    cursors[id + 1] += cursors[id];
    groups.push(rows.subarray(cursors[id], cursors[id + 1]));
  }
  for (let row = 0; row < ids.length; row++) rows[cursors[ids[row]]++] = row;
  return groups;
}
