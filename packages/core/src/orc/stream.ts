/**
 * One stream of an ORC file, read from its start in bounded memory.
 *
 * A compressed stream is a run of chunks, each behind a three-byte header. Stored bytes are fetched
 * a window at a time, and a few chunks are decompressed ahead on libuv's threads. A decoder asks with
 * `fill` for as many bytes as it could need, and then works on `bytes` without waiting.
 */
import type { ByteRange } from "#storage";
import { check } from "../data-files/file-errors.js";
import { concatBytes } from "../data-files/byte-pool.js";
import { decompressBlock, type BlockCodec } from "../parquet/codecs/unsized.js";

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

  /** Fetches the first window. Streams that start in the same tick share their requests. */
  start(): Promise<void> {
    return this.#fetch(Math.min(1, this.range.end - this.range.start));
  }

  /** Makes `length` bytes available, or as many as the stream has left. */
  async fill(length: number): Promise<void> {
    if (this.available >= length) return;
    const parts = this.available > 0 ? [this.bytes.subarray(this.at)] : [];
    for (let size = this.available; size < length; size += parts.at(-1)!.length) {
      while (this.#ahead.length < CHUNKS_AHEAD && this.#hasMore) await this.#openChunk();
      if (this.#ahead.length === 0) break;
      parts.push(await this.#ahead.shift()!);
    }
    const bytes = parts.length === 1 ? parts[0] : concatBytes(parts);
    // A Buffer is another class, which would make the decoders' loops polymorphic.
    this.bytes = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    this.at = 0;
  }

  /** The next bytes, as a view that must not be changed. */
  async take(length: number): Promise<Uint8Array> {
    await this.fill(length);
    check(length <= this.available, ENDS_TOO_SOON);
    return this.bytes.subarray(this.at, (this.at += length));
  }

  async rest(limit: number): Promise<Uint8Array> {
    await this.fill(limit + 1);
    check(this.available <= limit, "its metadata is impossibly large");
    return this.take(this.available);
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
    const missing = length - this.#stored.length;
    if (missing <= 0) return;
    const start = this.#fetchedTo;
    check(start + missing <= this.range.end, ENDS_TOO_SOON);
    const end = Math.min(this.range.end, start + Math.max(missing, this.windowBytes));
    const more = await this.source.fetch({ start, end });
    this.#stored = this.#stored.length > 0 ? concatBytes([this.#stored, more]) : more;
    this.#fetchedTo = end;
  }
}
