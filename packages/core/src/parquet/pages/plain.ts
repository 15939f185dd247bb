/** The plain encoding of values whose lengths vary: each is its length in four bytes, then its bytes. */
import { allocateBytes, viewOf, wordsIn } from "../../data-files/byte-pool.js";
import { splitByteArrays } from "../codecs/kernels.js";
import { PHYSICAL } from "../footer/footer.js";
import { check } from "../../data-files/file-errors.js";

/** Values side by side: little-endian numbers, booleans as a byte each, or strings of bytes. */
export interface PhysicalValues {
  /** Numbers start at a multiple of their size. */
  readonly bytes: Uint8Array;
  /** Where each value starts, if their lengths vary. */
  readonly offsets?: Int32Array;
  /** Whether the memory will be used again, so that a column must take a copy. Numbers then lie anywhere. */
  readonly isBorrowed?: boolean;
  /** Whether decimals have already been extended to 128 bits, as a column holds them. */
  readonly isExtended?: boolean;
}

/** The loops below copy this many bytes at a time, and so may touch as many past a value's end. */
export const STRIDE = 8;
/** From this length on, a native copy beats a loop. */
export const LONG_VALUE = 96;

const WIDTHS: Partial<Record<number, number>> = {
  [PHYSICAL.boolean]: 1,
  [PHYSICAL.int32]: 4,
  [PHYSICAL.int64]: 8,
  [PHYSICAL.float]: 4,
  [PHYSICAL.double]: 8,
};

/** The bytes of each of a leaf's values in `PhysicalValues`, or undefined if they vary. */
export function widthOf(leaf: { physical?: number; width?: number }): number | undefined {
  return leaf.width ?? WIDTHS[leaf.physical!];
}

export function plainSize({ bytes, offsets }: PhysicalValues): number {
  return offsets ? offsets[offsets.length - 1] + 4 * (offsets.length - 1) : bytes.length;
}

/** Writes the values at `at`. `target` needs `STRIDE` bytes to spare after them. */
export function encodePlain({ bytes, offsets }: PhysicalValues, target: Uint8Array, at: number) {
  if (offsets) encodeByteArrays(bytes, offsets, target, at);
  else target.set(bytes, at);
}

function encodeByteArrays(bytes: Uint8Array, offsets: Int32Array, target: Uint8Array, at: number) {
  const from = viewOf(bytes);
  const to = viewOf(target);
  const lastStride = bytes.length - STRIDE;
  for (let i = 1, start = 0; i < offsets.length; i++) {
    const end = offsets[i];
    const length = end - start;
    to.setInt32(at, length, true);
    at += 4;
    if (length >= LONG_VALUE || end > lastStride) target.set(bytes.subarray(start, end), at);
    else {
      for (let k = 0; k < length; k += STRIDE) {
        to.setInt32(at + k, from.getInt32(start + k, true), true);
        to.setInt32(at + k + 4, from.getInt32(start + k + 4, true), true);
      }
    }
    at += length;
    start = end;
  }
}

/** Decodes `count` values in place, by moving each down over the lengths before it. */
export function decodeByteArrays(page: Uint8Array, count: number, allocate = allocateBytes) {
  check(count <= page.length / 4, "a page ends before its values do");
  const offsets = wordsIn(allocate(4 * (count + 1)));
  offsets[0] = 0;
  const size = splitByteArrays(page, offsets) ?? closeUp(page, count, offsets);
  check(size >= 0, "a page ends before its values do");
  return { bytes: page.subarray(0, size), offsets };
}

function closeUp(page: Uint8Array, count: number, offsets: Int32Array): number {
  const size = page.length;
  const view = viewOf(page);
  let end = 0;
  for (let i = 0, at = 0; i < count; i++) {
    const length = view.getInt32(at, true);
    at += 4;
    check(length >= 0 && length <= size - at, "a page ends before its values do");
    // The first value moves by less than a stride, so a loop could overwrite the next length.
    if (length >= LONG_VALUE || i === 0 || length > size - at - STRIDE) {
      page.copyWithin(end, at, at + length);
    } else {
      for (let k = 0; k < length; k += STRIDE) {
        view.setInt32(end + k, view.getInt32(at + k, true), true);
        view.setInt32(end + k + 4, view.getInt32(at + k + 4, true), true);
      }
    }
    at += length;
    offsets[i + 1] = end += length;
  }
  return end;
}
