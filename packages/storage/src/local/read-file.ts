import fs from "node:fs";
import { promisify } from "node:util";
import { throwIfAborted } from "#errors";
import { allocateBytes } from "../bytes.js";
import type { ByteRange, ObjectMeta, StoredObject } from "../object-store.js";
import { INLINE_BYTES } from "./blocking.js";
import { isMissing } from "./file-errors.js";

const read = promisify(fs.read);
const MAX_READ_BYTES = 64 * 1024 * 1024;
// Opening a named pipe would otherwise wait for a writer.
const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK;

/**
 * Makes an etag from a file's stats. The ctime is left out, since unlinking the temporary name
 * moves it.
 */
export function etagOf(stats: fs.Stats): string {
  return `${stats.ino}-${stats.mtimeMs}-${stats.size}`;
}

export function metaOf(path: string, stats: fs.Stats): ObjectMeta {
  return { path, size: stats.size, lastModified: Math.floor(stats.mtimeMs), etag: etagOf(stats) };
}

export function unlessMissing<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export async function readFile(
  file: string,
  path: string,
  range: ByteRange | undefined,
  signal: AbortSignal | undefined,
): Promise<StoredObject | undefined> {
  const fd = unlessMissing(() => fs.openSync(file, READ_FLAGS));
  if (fd === undefined) return undefined;
  try {
    const stats = fs.fstatSync(fd);
    if (!stats.isFile()) return undefined;
    const start = Math.min(range?.start ?? 0, stats.size);
    const bytes = allocateBytes(Math.min(range?.end ?? Infinity, stats.size) - start);
    for (let done = 0; done < bytes.length;) {
      throwIfAborted(signal);
      const length = Math.min(bytes.length - done, MAX_READ_BYTES);
      const count =
        length <= INLINE_BYTES
          ? fs.readSync(fd, bytes, done, length, start + done)
          : (await read(fd, bytes, done, length, start + done)).bytesRead;
      if (count === 0) throw new Error("it was cut short while being read");
      done += count;
    }
    return { bytes, meta: metaOf(path, stats) };
  } finally {
    fs.closeSync(fd);
  }
}
