import fs from "node:fs";
import { promisify } from "node:util";
import type { ByteRange } from "#storage";
import { borrowBytes } from "./byte-pool.js";

const read = promisify(fs.read);

/**
 * Reads a range of a local file into borrowed bytes, which the store's own reads cannot do. It gives
 * undefined on any trouble, so that the store can try, and word the error.
 */
export async function readBorrowed(
  path: string,
  { start, end }: ByteRange,
): Promise<Uint8Array | undefined> {
  let descriptor: number | undefined;
  try {
    // Opening a named pipe would otherwise wait for a writer.
    descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const bytes = borrowBytes(end - start);
    const { bytesRead } = await read(descriptor, bytes, 0, bytes.length, start);
    return bytesRead === bytes.length ? bytes : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}
