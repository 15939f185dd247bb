/**
 * Ranged reads of one Parquet file. Its tail is read once and kept, and a small file is kept whole.
 */
import type { ByteRange, Folder, ObjectStore, RequestOptions } from "#storage";
import { mapConcurrently } from "../../runtime/concurrency.js";
import {
  corruptFile,
  missingFile,
  unsupported,
  type FileName,
} from "../../data-files/file-errors.js";
import { MAGIC, TRAILER_BYTES } from "../footer/footer.js";
import { footerSize } from "../footer/parse-footer.js";

const KIB = 1024;
const SMALL_FILE = 512 * KIB;
const TAIL = 64 * KIB;
const LARGEST_REQUEST = 32 * KIB * KIB;
const CONCURRENT_REQUESTS = 8;
/**
 * Ranges this close together are merged, because the gap costs less to read than another request.
 */
const LARGEST_GAP = 512 * KIB;

export class FileBytes {
  private constructor(
    private readonly store: ObjectStore,
    readonly name: FileName,
    readonly size: number,
    /** The end of the file, including the whole footer. */
    readonly tail: Uint8Array,
    /**
     * Set if the file is on local disk and not all in `tail`, so that a worker can read it
     * directly.
     */
    readonly localPath: string | undefined,
  ) {}

  static async open(
    store: ObjectStore & Partial<Pick<Folder, "urlOf" | "localPath">>,
    path: string,
    { size: recorded = 0, signal }: RequestOptions & { size?: number },
  ): Promise<FileBytes> {
    const name = { path, url: store.urlOf?.(path) ?? path, expected: "a Parquet file" };
    const start = recorded > SMALL_FILE ? recorded - TAIL : 0;
    const range = { start, end: start + SMALL_FILE };
    const first = await store.getRange(path, range, { signal });
    if (!first) throw missingFile(name);
    const { size } = first.meta;
    if (size < MAGIC.length + TRAILER_BYTES) throw corruptFile(name, `it has only ${size} bytes`);

    const reachedEnd = start + first.bytes.length === size && first.bytes.length >= TRAILER_BYTES;
    const last = (length: number) =>
      readExactly(store, name, { start: Math.max(0, size - length), end: size }, { signal });
    const tail = reachedEnd ? first.bytes : await last(TAIL);
    checkMagic(name, tail);
    const needed = footerSize(tail);
    if (needed + MAGIC.length > size) throw corruptFile(name, "its footer is longer than it is");
    const localPath = tail.length < size ? store.localPath?.(path) : undefined;
    const withFooter = needed <= tail.length ? tail : await last(needed);
    return new FileBytes(store, name, size, withFooter, localPath);
  }

  /** The bytes of each range. They may be views of what the store holds, so they are read-only. */
  async read(ranges: readonly ByteRange[], options: RequestOptions): Promise<Uint8Array[]> {
    const tailStart = this.size - this.tail.length;
    const needed = ranges.filter(({ start, end }) => start < tailStart && start < end);
    const fetched = await mapConcurrently(coalesce(needed), CONCURRENT_REQUESTS, async (range) => ({
      start: range.start,
      bytes: await readExactly(this.store, this.name, range, options),
    }));
    const parts = [...fetched, { start: tailStart, bytes: this.tail }];
    return ranges.map(({ start, end }) => {
      if (start === end) return new Uint8Array(0);
      const part = parts.find((p) => p.start <= start && end <= p.start + p.bytes.length)!;
      return part.bytes.subarray(start - part.start, end - part.start);
    });
  }
}

function checkMagic(name: FileName, tail: Uint8Array): void {
  const magic = String.fromCharCode(...tail.subarray(-MAGIC.length));
  if (magic === "PARE") {
    throw unsupported("encryption", `${name.url} is encrypted, which Varve cannot read.`);
  }
  if (magic !== "PAR1") throw corruptFile(name, "it does not end as one does");
}

async function readExactly(
  store: ObjectStore,
  name: FileName,
  range: ByteRange,
  options: RequestOptions,
): Promise<Uint8Array> {
  const object = await store.getRange(name.path, range, options);
  if (!object) throw missingFile(name);
  if (object.bytes.length === range.end - range.start) return object.bytes;
  throw corruptFile(name, "it changed while it was read");
}

function coalesce(ranges: readonly ByteRange[]): ByteRange[] {
  const merged: { start: number; end: number }[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    const joins = last && start - last.end <= LARGEST_GAP && end - last.start <= LARGEST_REQUEST;
    if (joins) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}
