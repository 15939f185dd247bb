/**
 * Ranged reads of one data file. Its tail is read once and kept, and a small file is kept whole.
 */
import type { ByteRange, Folder, ObjectMeta, ObjectStore, RequestOptions } from "#storage";
import { mapConcurrently } from "../runtime/concurrency.js";
import { corruptFile, missingFile, type FileName } from "./file-errors.js";
import type { OpenOptions } from "./file-reader.js";
import { cache, cached } from "./file-cache.js";
import { readBorrowed } from "./local-reads.js";

const KIB = 1024;
const SMALL_FILE = 512 * KIB;
const SMALLEST_FILE = 12;
/** Enough of a file's end to tell how long its footer is. */
const TRAILER_BYTES = 256;
const TAIL = 64 * KIB;
const LARGEST_REQUEST = 32 * KIB * KIB;
const CONCURRENT_REQUESTS = 8;
/**
 * Ranges this close together are merged, because the gap costs less to read than another request.
 */
const LARGEST_GAP = 512 * KIB;

/** A read that skips pages does so to save bytes, and bridges only small gaps. */
const LARGEST_SPARSE_GAP = 8 * KIB;

export type FileStore = ObjectStore & Partial<Pick<Folder, "urlOf" | "localPath">>;

/** What opening a file has read. */
export interface FileEnd {
  readonly size: number;
  /** The end of the file, including the whole footer. */
  readonly tail: Uint8Array;
  /** Names this version of the file in the cache. It is absent if nothing is to be cached. */
  readonly version?: string;
}

export interface FetchOptions extends RequestOptions {
  readonly isSparse: boolean;
  /** Whether the bytes are worth a place in the cache. */
  readonly keep: boolean;
  /** Whether the bytes will soon be done with, and then passed to `giveBack`. */
  readonly isBrief?: boolean;
}

export interface FetchedBytes {
  readonly bytes: Uint8Array;
  /** Whether nothing else holds the bytes, so that they may be changed. */
  readonly isOwned: boolean;
  readonly isBorrowed?: boolean;
}

export class FileBytes {
  readonly name: FileName;
  readonly size: number;
  readonly tail: Uint8Array;
  readonly #localPath: string | undefined;
  /** The ranges that have been asked for since the last request, which go out together. */
  #gathering:
    { ranges: ByteRange[]; options: FetchOptions; read: Promise<Uint8Array[]> } | undefined;

  constructor(
    private readonly store: FileStore,
    name: FileName,
    readonly end: FileEnd,
  ) {
    this.name = name;
    this.size = end.size;
    this.tail = end.tail;
    this.#localPath = store.localPath?.(name.path);
  }

  /** `footerSize` is given the last bytes of the file, and says how many of them the format needs. */
  static async open(
    store: FileStore,
    name: FileName,
    { size: recorded = 0, signal, cache: mayCache }: OpenOptions,
    footerSize: (tail: Uint8Array) => number,
  ): Promise<FileBytes> {
    const start = recorded > SMALL_FILE ? recorded - TAIL : 0;
    const range = { start, end: start + SMALL_FILE };
    const first = await store.getRange(name.path, range, { signal });
    if (!first) throw missingFile(name);
    const { size } = first.meta;
    if (size < SMALLEST_FILE) throw corruptFile(name, `it has only ${size} bytes`);

    const reachedEnd =
      start + first.bytes.length === size && first.bytes.length >= Math.min(size, TRAILER_BYTES);
    const last = (length: number) =>
      readExactly(store, name, { start: Math.max(0, size - length), end: size }, { signal });
    const tail = reachedEnd ? first.bytes : await last(TAIL);
    const needed = footerSize(tail);
    if (needed >= size) throw corruptFile(name, "its footer is longer than it is");
    const withFooter = needed <= tail.length ? tail : await last(needed);
    const version = mayCache && size > SMALL_FILE ? versionOf(name, first.meta) : undefined;
    return new FileBytes(store, name, { size, tail: withFooter, version });
  }

  get isLocal(): boolean {
    return this.#localPath !== undefined;
  }

  /** The path at which to read a range of a local file, unless that is in memory already. */
  pathOf(range: ByteRange): string | undefined {
    return range.start < this.size - this.tail.length ? this.#localPath : undefined;
  }

  /** One range. Those that are asked for together share requests where they lie close. */
  async fetch(range: ByteRange, options: FetchOptions): Promise<FetchedBytes> {
    const { version } = this.end;
    const tailStart = this.size - this.tail.length;
    if (range.start >= tailStart) {
      const bytes = this.tail.subarray(range.start - tailStart, range.end - tailStart);
      return { bytes, isOwned: false };
    }
    const key = version && options.keep && `${version} ${range.start}-${range.end}`;
    const known = key ? cached<Uint8Array>(key) : undefined;
    if (known) return { bytes: known, isOwned: false };
    const localPath = this.#localPath;
    if (localPath && options.isBrief && !key && range.end - range.start >= TAIL) {
      const borrowed = await readBorrowed(localPath, range);
      if (borrowed) return { bytes: borrowed, isOwned: false, isBorrowed: true };
    }
    // The local store reads into new memory, which a page can then be decoded in.
    const isOwned = localPath !== undefined;
    const bytes = await (isOwned
      ? readExactly(this.store, this.name, range, { signal: options.signal })
      : this.#gather(range, options));
    if (key) cache(key, new Uint8Array(bytes), bytes.length);
    return { bytes, isOwned };
  }

  async #gather(range: ByteRange, options: FetchOptions): Promise<Uint8Array> {
    const { signal, isSparse } = options;
    let gathering = this.#gathering;
    if (
      !gathering ||
      gathering.options.signal !== signal ||
      gathering.options.isSparse !== isSparse
    ) {
      const ranges: ByteRange[] = [];
      const read = Promise.resolve().then(() => {
        if (this.#gathering?.ranges === ranges) this.#gathering = undefined;
        return this.read(ranges, { signal }, isSparse ? LARGEST_SPARSE_GAP : LARGEST_GAP);
      });
      this.#gathering = gathering = { ranges, options, read };
    }
    const index = gathering.ranges.push(range) - 1;
    return (await gathering.read)[index];
  }

  /** The bytes of each range. They may be views of what the store holds, so they are read-only. */
  async read(
    ranges: readonly ByteRange[],
    options: RequestOptions,
    gap = LARGEST_GAP,
  ): Promise<Uint8Array[]> {
    const tailStart = this.size - this.tail.length;
    const needed = ranges.filter(({ start, end }) => start < tailStart && start < end);
    const fetched = await mapConcurrently(
      coalesce(needed, gap),
      CONCURRENT_REQUESTS,
      async (range) => ({
        start: range.start,
        bytes: await readExactly(this.store, this.name, range, options),
      }),
    );
    const parts = [...fetched, { start: tailStart, bytes: this.tail }];
    return ranges.map(({ start, end }) => {
      if (start === end) return new Uint8Array(0);
      const part = parts.find((p) => p.start <= start && end <= p.start + p.bytes.length)!;
      return part.bytes.subarray(start - part.start, end - part.start);
    });
  }
}

export function nameOf(store: FileStore, path: string, expected: string): FileName {
  return { path, url: store.urlOf?.(path) ?? path, expected };
}

export function versionOf({ url }: FileName, { etag, size }: ObjectMeta): string {
  return `${url} ${size} ${etag}`;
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

function coalesce(ranges: readonly ByteRange[], gap: number): ByteRange[] {
  const merged: { start: number; end: number }[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    const joins = last && start - last.end <= gap && end - last.start <= LARGEST_REQUEST;
    if (joins) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}
