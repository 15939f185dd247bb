/**
 * Finds the header and the blocks of an Avro container file. The file has no index, so counting its
 * rows takes a pass over the start of every block.
 */
import type { RequestOptions } from "#storage";
import { asBuffer } from "../columns/text/bytes.js";
import { check } from "../data-files/file-errors.js";
import type { FileBytes } from "../data-files/file-bytes.js";
import { readLong } from "./bounds.js";
import { loadAvro, MAGIC, SYNC_BYTES } from "./library.js";

export interface Block {
  /** Where its compressed records lie in the file. */
  readonly start: number;
  readonly end: number;
  readonly rowCount: number;
}

const WINDOW_BYTES = 4 * 2 ** 20;
const LARGEST_HEADER = 64 * 2 ** 20;
/** A sync marker, and the next block's count and size. */
const BETWEEN_BLOCKS = SYNC_BYTES + 20;

export async function findBlocks(
  file: FileBytes,
  options: RequestOptions,
): Promise<{ header: Map<string, string>; blocks: Block[] }> {
  const read = async (start: number, length: number) =>
    asBuffer((await file.read([{ start, end: Math.min(file.size, start + length) }], options))[0]);
  let [window, windowStart] = [await read(0, WINDOW_BYTES), 0];
  check(window.subarray(0, MAGIC.length).equals(MAGIC), "it does not start as one does");
  const types = await loadAvro();
  const cursor = { bytes: window, offset: MAGIC.length };
  try {
    types.skipHeader(cursor);
  } catch (error) {
    if (window.length === file.size) throw error;
    types.skipHeader(
      Object.assign(cursor, { bytes: await read(0, LARGEST_HEADER), offset: MAGIC.length }),
    );
  }
  const entries = types.header.fromBuffer(
    cursor.bytes.subarray(MAGIC.length, cursor.offset),
  ) as object;
  const header = new Map<string, string>(Object.entries(entries));

  const blocks: Block[] = [];
  let sync: Buffer | undefined;
  for (let at = cursor.offset; ; at = blocks.at(-1)!.end) {
    check(at + SYNC_BYTES <= file.size, "it ends too soon");
    if (Math.min(file.size, at + BETWEEN_BLOCKS) > windowStart + window.length) {
      [window, windowStart] = [await read(at, WINDOW_BYTES), at];
    }
    const next = { bytes: window, offset: at - windowStart + SYNC_BYTES };
    const marker = window.subarray(at - windowStart, next.offset);
    check(marker.equals((sync ??= Buffer.from(marker))), "a block's sync marker is wrong");
    if (at + SYNC_BYTES === file.size) return { header, blocks };
    const [rowCount, size] = [readLong(next), readLong(next)];
    check(rowCount >= 0 && size >= 0, "a block's size is negative");
    const start = windowStart + next.offset;
    blocks.push({ start, end: start + size, rowCount });
  }
}
