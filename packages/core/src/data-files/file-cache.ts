/**
 * What was lately read of data files: footers, page indexes, and the pages of look-ups. The cache is
 * shared by the whole process, and drops what was used longest ago. Each key holds the file's etag,
 * which is asked of the store whenever the file is opened, so nothing stale is ever served.
 */
import { LRUCache } from "lru-cache";
import { settings } from "../runtime/settings.js";

const MOST_BYTES = 128 * 2 ** 20;
const ENTRY_OVERHEAD = 512;

let entries: LRUCache<string, object> | undefined;

export function cached<T>(key: string): T | undefined {
  return entries?.get(key) as T | undefined;
}

export function cache(key: string, value: object, bytes: number): void {
  const maxSize = Math.ceil(Math.min(MOST_BYTES, settings().memoryLimit / 16));
  if (entries?.maxSize !== maxSize) entries = new LRUCache({ maxSize });
  entries.set(key, value, { size: Math.ceil(bytes) + ENTRY_OVERHEAD });
}
