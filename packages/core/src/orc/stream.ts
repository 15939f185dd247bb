/**
 * One stream of an ORC file, read from its start in bounded memory.
 *
 * A compressed stream is a run of chunks, each behind a three-byte header. Stored bytes are fetched
 * a window at a time, and a few chunks are decompressed ahead on libuv's threads. A decoder asks with
 * `fill` for as many bytes as it could need, and then works on `bytes` without waiting.
 */
import type { ByteRange } from "#storage";
import { bytesOf } from "../columns/arrow/values.js";
import { check } from "../data-files/file-errors.js";
import { allocateBytes, concatBytes, viewOf } from "../data-files/byte-pool.js";
import { decompressBlock, type BlockCodec } from "../parquet/codecs/unsized.js";
import { sumOf } from "../runtime/sum-of.js";

export interface StreamSource {
  readonly codec: BlockCodec | undefined;
  /** No chunk grows past this many bytes. */
  readonly chunkSize: number;
  fetch(range: ByteRange): Promise<Uint8Array>;
}

const HEADER_BYTES = 3;
const CHUNKS_AHEAD = 2;
const NOTHING: Uint8Array = new Uint8Array(0);
export const ENDS_TOO_SOON = "a column ends too soon";

export class Stream {
  /** The decompressed bytes, of which those from `at` onwards are still to be decoded. */
  bytes = NOTHING;
  at = 0;
  #stored = NOTHING;
  /** Used again for each `fill`, since the first touch of fresh memory is slow. */
  #joined = NOTHING;
  #viewed = { bytes: NOTHING, view: viewOf(NOTHING) };
  #fetchedTo: number;
  readonly #ahead: Promise<Uint8Array>[] = [];

  constructor(
    private readonly source: StreamSource,
    private readonly range: ByteRange,
    private readonly windowBytes = Infinity,
  ) {
    this.#fetchedTo = range.start;
  }

  get available(): number {
    return this.bytes.length - this.at;
  }

  /** A view of `bytes`, which is kept because runs can be only a few bytes long. */
  get view(): DataView {
    const { bytes } = this;
    if (this.#viewed.bytes !== bytes) this.#viewed = { bytes, view: viewOf(bytes) };
    return this.#viewed.view;
  }

  /** Fetches the first window. Streams that start in the same tick share their requests. */
  start(): Promise<void> {
    return this.#fetch(Math.min(1, this.range.end - this.range.start));
  }

  /** Makes `length` bytes available, or as many as the stream has left. It overwrites `bytes`. */
  async fill(length: number): Promise<void> {
    if (this.available >= length) return;
    const parts = await this.#parts(length);
    if (parts.length === 1) return;
    this.bytes = concatBytes(parts, (size) => {
      if (size > this.#joined.length) this.#joined = allocateBytes(size + (size >> 2));
      return this.#joined.subarray(0, size);
    });
    this.at = 0;
  }

  /** The next bytes, at the start of a buffer of their own. */
  async take(length: number): Promise<Uint8Array> {
    const parts = await this.#parts(length);
    const excess = sumOf(parts, (part) => part.length) - length;
    check(excess >= 0, ENDS_TOO_SOON);
    // A Buffer is another class, which would make the decoders' loops polymorphic.
    this.bytes = bytesOf(parts.pop()!);
    this.at = this.bytes.length - excess;
    return concatBytes([...parts, this.bytes.subarray(0, this.at)]);
  }

  async rest(limit: number): Promise<Uint8Array> {
    await this.fill(limit + 1);
    check(this.available <= limit, "its metadata is impossibly large");
    return this.take(this.available);
  }

  /** What is available, and then whole chunks until there are `length` bytes or the stream ends. */
  async #parts(length: number): Promise<Uint8Array[]> {
    const parts = [this.bytes.subarray(this.at)];
    for (let size = this.available; size < length; size += parts.at(-1)!.length) {
      while (this.#ahead.length < CHUNKS_AHEAD && this.#hasMore) await this.#openChunk();
      if (this.#ahead.length === 0) break;
      parts.push(await this.#ahead.shift()!);
    }
    return parts;
  }

  get #hasMore(): boolean {
    return this.#stored.length > 0 || this.#fetchedTo < this.range.end;
  }

  async #openChunk(): Promise<void> {
    const { codec, chunkSize } = this.source;
    await this.#fetch(codec ? HEADER_BYTES : 1);
    const stored = this.#stored;
    if (!codec) return void this.#ahead.push(Promise.resolve(this.#cut(0, chunkSize)));
    const header = stored[0] | (stored[1] << 8) | (stored[2] << 16);
    const end = HEADER_BYTES + (header >> 1);
    await this.#fetch(end);
    const chunk = this.#cut(HEADER_BYTES, end);
    const plain = header & 1 ? Promise.resolve(chunk) : decompressBlock(codec, chunk, chunkSize);
    // A failure is thrown when the chunk is reached, and must not count as unhandled before.
    plain.catch(() => undefined);
    this.#ahead.push(plain);
  }

  #cut(start: number, end: number): Uint8Array {
    const part = this.#stored.subarray(start, end);
    this.#stored = this.#stored.subarray(end);
    return part;
  }

  async #fetch(length: number): Promise<void> {
    if (length <= this.#stored.length) return;
    // Fetching a few bytes again costs less than copying a large window behind them.
    const kept = this.#stored.length > this.windowBytes / 8 ? this.#stored : NOTHING;
    const start = this.#fetchedTo - this.#stored.length + kept.length;
    const missing = length - kept.length;
    check(start + missing <= this.range.end, ENDS_TOO_SOON);
    const end = Math.min(this.range.end, start + Math.max(missing, this.windowBytes));
    const more = await this.source.fetch({ start, end });
    this.#stored = kept.length > 0 ? concatBytes([kept, more]) : more;
    this.#fetchedTo = end;
  }
}
