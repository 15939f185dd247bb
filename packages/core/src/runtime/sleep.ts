import { setTimeout } from "node:timers/promises";
import { throwIfAborted } from "#errors";

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => throwIfAborted(signal));
}

/** A random wait that doubles its range with each attempt, so that winners spread out. */
export function backOff(
  attempt: number,
  range: { firstMs: number; maxMs: number },
  signal?: AbortSignal,
): Promise<void> {
  return sleep(Math.random() * Math.min(range.maxMs, range.firstMs * 2 ** attempt), signal);
}

/** The range for retries of something that took this long: a shorter wait would spread nobody out. */
export function backOffAfter(tookMs: number): { firstMs: number; maxMs: number } {
  return { firstMs: Math.max(4, 2 * tookMs), maxMs: Math.min(10_000, Math.max(400, 32 * tookMs)) };
}
