/**
 * Memory for a result that is kept whole.
 *
 * V8 starts a full collection for about every 30 MB of new buffers, though none of them is garbage, and
 * those took nearly half of a large scan's time. Buffers that are made in one burst share one
 * collection. So a growing result reserves slabs far ahead, and its columns are cut from them. A slab
 * takes no real memory until it is written.
 */
import { allocateBytes, type Allocate } from "./byte-pool.js";

const MIB = 2 ** 20;
/** A result below this size gets no slab. */
const SMALLEST_SLAB = 4 * MIB;
/** glibc reuses freed blocks of up to 32 MiB, and maps fresh pages for any larger one. */
const LARGEST_SLAB = 31 * MIB;
const FIRST_BURST = 96 * MIB;
const LATER_BURST = 256 * MIB;
const ALIGNMENT = 16;

/** Nothing that it gives is freed until all that lies in the same slab is unreachable. */
export function newArena(): Allocate {
  let slabs: Uint8Array[] = [];
  let [total, used, bursts] = [0, 0, 0];
  return (length) => {
    total += length;
    if (total < SMALLEST_SLAB || length > SMALLEST_SLAB) return allocateBytes(length);
    if (slabs.length === 0 || used + length > slabs[0].length) {
      slabs.shift();
      if (slabs.length === 0) slabs = reserve(total, bursts++ === 0 ? FIRST_BURST : LATER_BURST);
      used = 0;
    }
    const bytes = slabs[0].subarray(used, used + length);
    used += Math.ceil(length / ALIGNMENT) * ALIGNMENT;
    return bytes;
  };
}

/** No slab is larger than the result before it, so a result never holds more than twice its size. */
function reserve(total: number, burst: number): Uint8Array[] {
  const slabs: Uint8Array[] = [];
  for (let size = total; size < total + burst; size += slabs.at(-1)!.length) {
    slabs.push(allocateBytes(Math.min(size, LARGEST_SLAB)));
  }
  return slabs;
}
