/**
 * What was lately read of data files: footers, page indexes, and the pages of look-ups. The cache is
 * shared by the whole process, and drops what was used longest ago. Each key holds the file's etag,
 * which is asked of the store whenever the file is opened, so nothing stale is ever served.
 */
import { settings } from "../../runtime/settings.js";

const MOST_BYTES = 128 * 2 ** 20;
const ENTRY_OVERHEAD = 512;

/** In the order of their last use. */
const entries = new Map<string, { readonly value: unknown; readonly size: number }>();
let total = 0;

export function cached<T>(key: string): T | undefined {
  const entry = entries.get(key);
  if (entry && entries.delete(key)) entries.set(key, entry);
  return entry?.value as T | undefined;
}

export function cache(key: string, value: unknown, bytes: number): void {
  const size = bytes + ENTRY_OVERHEAD;
  total += size - (entries.get(key)?.size ?? 0);
  entries.delete(key);
  entries.set(key, { value, size });
  const limit = Math.min(MOST_BYTES, settings().memoryLimit / 16);
  for (const [oldest, entry] of entries) {
    if (total <= limit) return;
    entries.delete(oldest);
    total -= entry.size;
  }
}
