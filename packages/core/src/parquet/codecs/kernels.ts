/**
 * Runs the loops of `kernels.wat`. Each call copies its input into WebAssembly's memory and its result
 * out, which costs little while both are in the processor's cache. Unlike a native addon, it allocates
 * nothing that V8 must collect. Input that does not fit is left to the caller's other means.
 */
import { KERNELS_BASE64 } from "#kernels";
import type { Allocate } from "../../data-files/byte-pool.js";
import { check } from "../../data-files/file-errors.js";
import { instantiateKernels } from "./instantiate.js";

type Kernel = (...addresses: number[]) => number;

type KernelName =
  "snappy" | "splitByteArrays" | "lookUpBytes" | "decodeRuns" | "lookUpFixed" | "extendLongs";

interface Kernels {
  readonly run: Record<KernelName, Kernel>;
  readonly bytes: Uint8Array;
  readonly words: Int32Array;
}

/** The room between regions, which loops may overrun. */
const GAP = 128;

/** Null in a process that may not run WebAssembly, or cannot reserve addresses for it. */
let loaded: Kernels | null | undefined;

function load(): Kernels | null {
  const instance = instantiateKernels<Kernels["run"]>(KERNELS_BASE64);
  if (!instance) return null;
  const { run, buffer } = instance;
  return { run, bytes: new Uint8Array(buffer), words: new Int32Array(buffer) };
}

/** The kernels, if their memory reaches `end`. */
function kernelsUpTo(end: number): Kernels | undefined {
  if (loaded === undefined) loaded = load();
  return loaded && end <= loaded.bytes.length ? loaded : undefined;
}

/** Where the next region starts. */
function after(start: number, size: number): number {
  return Math.ceil((start + size) / GAP + 1) * GAP;
}

export function canExpandSnappy(storedSize: number, size: number): boolean {
  return kernelsUpTo(after(after(0, storedSize), size)) !== undefined;
}

/** Decompresses a block that `canExpandSnappy` allows, and whose prefix is known to say `size`. */
export function expandSnappy(block: Uint8Array, size: number, allocate: Allocate): Uint8Array {
  const { run, bytes } = kernelsUpTo(0)!;
  const out = after(0, block.length);
  const afterPrefix = block.findIndex((byte) => byte < 128) + 1;
  bytes.set(block);
  check(run.snappy(afterPrefix, block.length, out, out + size) === 1, "a Snappy block is damaged");
  const plain = allocate(size);
  plain.set(bytes.subarray(out, out + size));
  return plain;
}

/**
 * Moves a page's plain byte arrays down over their lengths, and fills `offsets` from its second entry.
 * Returns their size, -1 if they are cut short, or undefined if the page does not fit.
 */
export function splitByteArrays(page: Uint8Array, offsets: Int32Array): number | undefined {
  const count = offsets.length - 1;
  const ends = after(0, page.length);
  const out = after(ends, 4 * count);
  const kernels = kernelsUpTo(after(out, page.length));
  if (!kernels) return undefined;
  const { run, bytes, words } = kernels;
  bytes.set(page);
  const size = run.splitByteArrays(0, page.length, ends, ends + 4 * count, out);
  if (size < 0) return size;
  page.set(bytes.subarray(out, out + size));
  offsets.set(words.subarray(ends / 4, ends / 4 + count), 1);
  return size;
}

/**
 * Looks up values in a dictionary, and fills `offsets` from its second entry. Returns their bytes,
 * which the next kernel overwrites, or undefined if they may not fit or an index is out of range.
 */
export function lookUpByteArrays(
  indices: readonly Int32Array[],
  dictionary: { bytes: Uint8Array; offsets?: Int32Array; size: number; longest: number },
  offsets: Int32Array,
): Uint8Array | undefined {
  const count = indices.reduce((sum, { length }) => sum + length, 0);
  const entryOffsets = after(0, 4 * count);
  const entryBytes = after(entryOffsets, dictionary.offsets!.byteLength);
  const out = after(entryBytes, dictionary.bytes.length);
  const kernels = kernelsUpTo(after(out, count * dictionary.longest));
  if (!kernels) return undefined;
  const { run, bytes, words } = kernels;
  let at = 0;
  for (const part of indices) {
    words.set(part, at);
    at += part.length;
  }
  words.set(dictionary.offsets!, entryOffsets / 4);
  bytes.set(dictionary.bytes, entryBytes);
  const size = run.lookUpBytes(0, 4 * count, entryOffsets, dictionary.size, entryBytes, out);
  if (size < 0) return undefined;
  offsets.set(words.subarray(0, count), 1);
  return bytes.subarray(out, out + size);
}

/** Decodes runs of `width` bits. Returns false if they do not fit, or are malformed. */
export function decodeRunsAtOnce(
  runs: Uint8Array,
  width: number,
  target: Uint8Array | Int32Array,
): boolean {
  const out = after(0, runs.length);
  const end = out + 4 * target.length;
  const kernels = width < 32 && kernelsUpTo(after(end, 0));
  if (!kernels) return false;
  kernels.bytes.set(runs);
  if (!kernels.run.decodeRuns(0, runs.length, width, out, end)) return false;
  target.set(kernels.words.subarray(out / 4, end / 4));
  return true;
}

/** Looks up values of `width` bytes. Returns false if they do not fit, or an index is out of range. */
export function lookUpFixed(
  indices: Int32Array,
  entries: Uint8Array,
  width: number,
  target: Uint8Array,
): boolean {
  const entryBytes = after(0, indices.byteLength);
  const out = after(entryBytes, entries.length);
  const kernels = width > 0 && width <= 16 && kernelsUpTo(after(out, target.length));
  if (!kernels) return false;
  const { run, bytes, words } = kernels;
  words.set(indices);
  bytes.set(entries, entryBytes);
  const size = entries.length / width;
  if (!run.lookUpFixed(0, indices.byteLength, entryBytes, size, width, out)) return false;
  target.set(bytes.subarray(out, out + target.length));
  return true;
}

/** Extends signed integers of 64 bits to 128. Returns false if they do not fit. */
export function extendLongs(longs: Uint8Array, target: Uint8Array): boolean {
  const out = after(0, longs.length);
  const kernels = kernelsUpTo(after(out, target.length));
  if (!kernels) return false;
  kernels.bytes.set(longs);
  kernels.run.extendLongs(0, longs.length, out);
  target.set(kernels.bytes.subarray(out, out + target.length));
  return true;
}
