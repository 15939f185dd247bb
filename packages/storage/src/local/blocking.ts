/**
 * A trip to the thread pool costs several times more than a system call that the page cache
 * answers. So the local store opens, stats and names files, and moves small contents, on the calling
 * thread. What waits for the disk (fsync, large contents, deletes) goes to the pool.
 */
import { setImmediate } from "node:timers/promises";

/** The most bytes that are read or written on the calling thread. */
export const INLINE_BYTES = 256 * 1024;

const TIME_SLICE_MS = 5;
let sliceStart: number | undefined;

/**
 * Await this between synchronous calls, so that a long run of them does not starve timers or
 * sockets.
 */
export function shareEventLoop(): Promise<void> | undefined {
  const isSpent = sliceStart !== undefined && performance.now() - sliceStart >= TIME_SLICE_MS;
  // The work that follows a pause counts against the next slice.
  if (isSpent) return setImmediate().then(startSlice);
  startSlice();
  return undefined;
}

function startSlice(): void {
  if (sliceStart !== undefined) return;
  sliceStart = performance.now();
  void setImmediate().then(() => (sliceStart = undefined));
}
