import { settings } from "../runtime/settings.js";
import { noteGrowth } from "./headroom.js";

const SMALLEST_POOLED = 16 * 1024;
const MOST_POOLED = 128 * 2 ** 20;
const IDLE_MS = 1000;

/** Buffers that wait to be borrowed again, by size. */
const pool = new Map<number, ArrayBufferLike[]>();
const lent = new WeakSet<ArrayBufferLike>();
let pooledBytes = 0;
let wasUsed = false;
let idleTimer: NodeJS.Timeout | undefined;

/** Gives uninitialised bytes, at a multiple of eight in a buffer that may be shared. */
export type Allocate = (length: number) => Uint8Array;

/** Uninitialised bytes at the start of a buffer of their own. */
export function allocateBytes(length: number): Uint8Array {
  return new Uint8Array(Buffer.allocUnsafeSlow(length).buffer, 0, length);
}

/**
 * Uninitialised bytes for short use. The first touch of fresh memory costs ten times what a copy
 * does, so give them back with `giveBack`. Those that are not given back are simply collected.
 */
export function borrowBytes(length: number): Uint8Array {
  if (length < SMALLEST_POOLED || length > MOST_POOLED) return allocateBytes(length);
  // Sizes go up in steps of a quarter, so that buffers of about one length serve for each other.
  const step = 1 << (29 - Math.clz32(length));
  const size = Math.ceil(length / step) * step;
  const spare = pool.get(size)?.pop();
  if (spare) pooledBytes -= size;
  const buffer = spare ?? allocateBytes(size).buffer;
  if (!spare) noteGrowth(size);
  lent.add(buffer);
  return new Uint8Array(buffer, 0, length);
}

/** Nothing may read or write the buffer afterwards. Bytes that were not borrowed are left alone. */
export function giveBack({ buffer }: ArrayBufferView): void {
  const size = buffer.byteLength;
  if (!lent.delete(buffer)) return;
  if (pooledBytes + size > Math.min(MOST_POOLED, settings().memoryLimit / 8)) return;
  pooledBytes += size;
  if (!pool.get(size)?.push(buffer)) pool.set(size, [buffer]);
  wasUsed = true;
  idleTimer ??= setInterval(emptyIfIdle, IDLE_MS).unref();
}

function emptyIfIdle(): void {
  if (wasUsed) {
    wasUsed = false;
    return;
  }
  clearInterval(idleTimer);
  pool.clear();
  pooledBytes = 0;
  idleTimer = undefined;
}

/** Borrows the memory of columns that will probably be dropped as soon as rows are taken from them. */
export class Loan {
  readonly #borrowed: Uint8Array[] = [];

  readonly allocate: Allocate = (length) => {
    this.#borrowed.push(borrowBytes(length));
    return this.#borrowed.at(-1)!;
  };

  /** Ends the loan of what has been allocated so far. Bytes that are kept are left to the collector. */
  settle({ keep }: { keep: boolean }): void {
    for (const bytes of this.#borrowed.splice(0)) if (!keep) giveBack(bytes);
  }
}

export function concatBytes(parts: readonly Uint8Array[], allocate = allocateBytes): Uint8Array {
  const bytes = allocate(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}

export function viewOf({ buffer, byteOffset, byteLength }: ArrayBufferView): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}

/** The bytes must start at a multiple of four. */
export function wordsIn({ buffer, byteOffset, byteLength }: ArrayBufferView): Int32Array {
  return new Int32Array(buffer, byteOffset, byteLength >>> 2);
}
