/**
 * Memory for a result that is kept whole.
 *
 * V8 starts a full collection for about every 30 MB of new buffers, though none of them is garbage, and
 * those took nearly half of a large scan's time. Buffers that are made in one burst share one
 * collection. So a growing result reserves slabs far ahead, and its columns are cut from them. A slab
 * takes no real memory until it is written. The first write to each page costs more than decoding does,
 * so another thread writes to the next slab while this one is filled.
 */
import { open } from "node:fs/promises";
import { settings } from "../runtime/settings.js";
import { allocateBytes, type Allocate } from "./byte-pool.js";

const MIB = 2 ** 20;
/** A result below this size gets no slab. */
const SMALLEST_SLAB = 4 * MIB;
/** glibc reuses freed blocks of up to 32 MiB, and maps fresh pages for any larger one. */
const LARGEST_SLAB = 31 * MIB;
const FIRST_BURST = 96 * MIB;
const LATER_BURST = 256 * MIB;
/** The last slab that is touched goes unused, which only a large result makes up for. */
const SMALLEST_TOUCHED_RESULT = 56 * MIB;
const ALIGNMENT = 16;

/** Nothing that it gives is freed until all that lies in the same slab is unreachable. */
export function newArena(): Allocate {
  let [total, used, bursts] = [0, 0, 0];
  let slab: Uint8Array | undefined;
  let untouched: Uint8Array[] = [];
  let ready: Uint8Array | undefined;
  let isTouching = false;

  function nextUntouched(): Uint8Array {
    if (untouched.length === 0)
      untouched = reserve(total, bursts++ === 0 ? FIRST_BURST : LATER_BURST);
    return untouched.shift()!;
  }

  function nextSlab(): Uint8Array {
    const next = ready ?? nextUntouched();
    ready = undefined;
    const isWorthTouching = total > SMALLEST_TOUCHED_RESULT && settings().workers > 1;
    if (isWorthTouching && !isTouching && untouched.length > 0) {
      const later = untouched.shift()!;
      isTouching = true;
      void touch(later).then(() => ([ready, isTouching] = [later, false]));
    }
    return next;
  }

  return (length) => {
    total += length;
    if (total < SMALLEST_SLAB || length > SMALLEST_SLAB) return allocateBytes(length);
    if (!slab || used + length > slab.length) [slab, used] = [nextSlab(), 0];
    const bytes = slab.subarray(used, used + length);
    used += Math.ceil(length / ALIGNMENT) * ALIGNMENT;
    return bytes;
  };
}

/** Takes a slab's page faults on one of libuv's threads. Without /dev/zero, its first user takes them. */
async function touch(slab: Uint8Array): Promise<void> {
  if (process.platform === "win32") return;
  try {
    const zeros = await open("/dev/zero");
    await zeros.read(slab, 0, slab.length).finally(() => zeros.close());
  } catch {
    // The slab is as good untouched.
  }
}

/** No slab is larger than the result before it, so a result never holds more than twice its size. */
function reserve(total: number, burst: number): Uint8Array[] {
  const slabs: Uint8Array[] = [];
  for (let size = total; size < total + burst; size += slabs.at(-1)!.length) {
    // A result's `buffer` shows the whole slab, so it must not hold the process's old memory.
    slabs.push(new Uint8Array(Math.min(size, LARGEST_SLAB)));
  }
  return slabs;
}
