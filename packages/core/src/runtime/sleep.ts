import { setTimeout } from "node:timers/promises";
import { throwIfAborted } from "#errors";

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => throwIfAborted(signal));
}

/**
 * Waits for a random time whose range doubles with each attempt, so that competing writers spread
 * out.
 */
export function backOff(
  attempt: number,
  range: { firstMs: number; maxMs: number },
  signal?: AbortSignal,
): Promise<void> {
  return sleep(Math.random() * Math.min(range.maxMs, range.firstMs * 2 ** attempt), signal);
}

/**
 * Returns a back-off range for an attempt that took `tookMs`. Competing writers would collide again
 * after a wait that is shorter than an attempt.
 */
export function backOffAfter(tookMs: number): { firstMs: number; maxMs: number } {
  return { firstMs: Math.max(4, 2 * tookMs), maxMs: Math.min(10_000, Math.max(400, 32 * tookMs)) };
}
