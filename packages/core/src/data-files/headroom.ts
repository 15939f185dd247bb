/**
 * Keeps V8 from collecting the whole heap for every few megabytes that bulk work allocates.
 *
 * V8 starts a full collection once the bytes in buffers have grown by about 10 MB from their lowest
 * since the last one, and in a small heap these collections cost as much as the work itself. So bulk
 * work allocates a reserve that it never touches, and which therefore takes no real memory. As real
 * buffers grow, as much of the reserve is freed, and V8 sees no growth. A new reserve starts one
 * collection, so garbage never piles up by more than the size of a reserve.
 */
import { getHeapStatistics } from "node:v8";
import { settings } from "../runtime/settings.js";
import { allocateBytes, discard } from "./byte-pool.js";

const MIB = 2 ** 20;
const PIECE = 2 * MIB;
const LARGEST_RESERVE = 128 * MIB;
/** Work that allocates less than this would not earn back the collection that a reserve starts. */
const BULK_BYTES = 8 * MIB;
const CHECK_BYTES = MIB / 2;
const IDLE_MS = 1000;

const reserve: Uint8Array[] = [];
/** The fewest bytes that all buffers have held since the reserve was made. */
let lowest = 0;
let noted = 0;
let unchecked = 0;
let idleTimer: NodeJS.Timeout | undefined;

/** Says that about this many bytes were just allocated. It only decides when the total is looked at. */
export function noteGrowth(bytes: number): void {
  if ((unchecked += bytes) < CHECK_BYTES) return;
  noted += unchecked;
  unchecked = 0;
  idleTimer ??= setInterval(releaseIfIdle, IDLE_MS).unref();
  if (reserve.length === 0) {
    if (noted >= BULK_BYTES) refill();
    return;
  }
  let held = getHeapStatistics().external_memory;
  for (; held - lowest >= PIECE && reserve.length > 0; held -= PIECE) discard(reserve.pop()!);
  lowest = Math.min(lowest, held);
}

function refill(): void {
  const size = Math.min(LARGEST_RESERVE, settings().memoryLimit / 8);
  while ((reserve.length + 1) * PIECE <= size) reserve.push(allocateBytes(PIECE));
  lowest = getHeapStatistics().external_memory;
}

function releaseIfIdle(): void {
  const isIdle = noted < BULK_BYTES;
  noted = 0;
  if (!isIdle) return;
  reserve.splice(0).forEach(discard);
  clearInterval(idleTimer);
  idleTimer = undefined;
}
