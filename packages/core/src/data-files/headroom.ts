/**
 * Keeps V8 from collecting the whole heap for every few megabytes that bulk work allocates.
 *
 * V8 starts a full collection once the bytes in buffers have grown by about 10 MB from their lowest
 * since the last one, and in a small heap these collections cost as much as the work itself. So bulk
 * work allocates a reserve that it never touches, and which therefore takes no real memory. As real
 * buffers grow, as much of the reserve is freed, and V8 sees no growth. A new reserve starts one
 * collection, so garbage never piles up by more than the size of a reserve.
 *
 * The pieces of the reserve are the windows of idle Brotli decoders, which Node counts as it does
 * buffers, and frees on request. An ArrayBuffer can be freed only by detaching it, and after the
 * first detachment V8 runs every loop over typed arrays slower, in the whole process.
 */
import { getHeapStatistics } from "node:v8";
import { createBrotliDecompress, type BrotliDecompress } from "node:zlib";
import { settings } from "../runtime/settings.js";

const MIB = 2 ** 20;
const PIECE = 4 * MIB;
/** The start of a Brotli stream with a window, and a first block, of `PIECE` bytes (RFC 7932, 9). */
const STREAM_START = Uint8Array.of(0xcb, 0xff, 0xff, 0x9f);
const USUAL_RESERVE = 128 * MIB;
/** Growth at which V8 would soon collect anyway: a quarter of the heap's size, within these limits. */
const [LEAST_GROWTH, MOST_GROWTH] = [4 * MIB, 56 * MIB];
/** A refill takes a turn of the event loop, and these cover the growth meanwhile. */
const PIECES_IN_HAND = 3;
const CHECK_BYTES = MIB / 2;
const IDLE_MS = 1000;

const reserve: BrotliDecompress[] = [];
let isRefilling = false;
/** The bytes that buffers can hold before V8 sees them as grown. */
let covered = Infinity;
let wasUsed = false;
let unchecked = 0;
let idleTimer: NodeJS.Timeout | undefined;

/** Says that about this many bytes were just allocated. It only decides when the total is looked at. */
export function noteGrowth(bytes: number): void {
  if ((unchecked += bytes) < CHECK_BYTES) return;
  unchecked = 0;
  wasUsed = true;
  idleTimer ??= setInterval(releaseIfIdle, IDLE_MS).unref();
  const { external_memory: held, used_heap_size: heap } = getHeapStatistics();
  const before = reserve.length;
  for (; held > covered && reserve.length > 0; covered += PIECE) reserve.pop()!.close();
  covered = Math.min(covered, held + PIECE);
  const runsLow = reserve.length < before && reserve.length <= PIECES_IN_HAND;
  const hasGrown = held - covered >= Math.max(LEAST_GROWTH, Math.min(heap / 4, MOST_GROWTH));
  if ((runsLow || hasGrown) && !isRefilling) void refill(held - reserve.length * PIECE);
}

async function refill(held: number): Promise<void> {
  const wanted = Math.max(USUAL_RESERVE, held / 2);
  const pieces = Math.floor(Math.min(wanted, settings().memoryLimit / 8) / PIECE);
  if (pieces <= 2 * PIECES_IN_HAND) return;
  isRefilling = true;
  reserve.push(...(await Promise.all(Array.from({ length: pieces - reserve.length }, newPiece))));
  covered = getHeapStatistics().external_memory;
  isRefilling = false;
}

function newPiece(): Promise<BrotliDecompress> {
  const decoder = createBrotliDecompress({ chunkSize: 64 });
  return new Promise((resolve) => {
    decoder.on("error", () => resolve(decoder)).write(STREAM_START, () => resolve(decoder));
  });
}

function releaseIfIdle(): void {
  const isIdle = !wasUsed && !isRefilling;
  wasUsed = false;
  if (!isIdle) return;
  for (const piece of reserve.splice(0)) piece.close();
  covered = Infinity;
  clearInterval(idleTimer);
  idleTimer = undefined;
}
