/**
 * Compresses and decompresses pages. Snappy and Zstandard are native where that loads, and are
 * otherwise done in JavaScript or WebAssembly. gzip and Brotli are Node's, and LZ4 is
 * parquet-wasm's. Small pages are done at once, and large ones on libuv's threads. The reader expands
 * Snappy pages of ordinary size itself, since collecting an addon's output costs more than that.
 */
import { promisify } from "node:util";
import zlib from "node:zlib";
import { bytesOf } from "../../columns/arrow/values.js";
import { settings } from "../../runtime/settings.js";
import { check } from "../../data-files/file-errors.js";
import { canExpandSnappy } from "./kernels.js";
import { nativeCodec } from "./native.js";

export const CODEC = { uncompressed: 0, snappy: 1, gzip: 2, lzo: 3, brotli: 4, zstd: 6, lz4Raw: 7 };

/** The codecs that Varve writes. */
export type Codec = "uncompressed" | "snappy" | "zstd" | "gzip" | "lz4Raw";

/** A smaller page takes less time than handing it to another thread would. */
const SMALLEST_FOR_THREAD = 32 * 1024;
/** Snappy's longest copy, of 64 bytes, takes three bytes. */
const MAX_SNAPPY_RATIO = 22;
const ZSTD_BLOCK = 128 * 1024;
const ZSTD_MAGIC = 0xfd2fb528;
/** How far the room in a page's Zstandard blocks may exceed the page, since blocks need not be full. */
export const ZSTD_SLACK = 256 * 2 ** 20;
const WRONG_SIZE = "a page is not of the size that it claims";

export function isInline(size: number): boolean {
  return size < SMALLEST_FOR_THREAD || settings().workers === 0;
}

/** Whether large pages are compressed off the main thread. */
export function usesThreads(codec: Codec): boolean {
  if (codec === "uncompressed" || codec === "lz4Raw" || settings().workers === 0) return false;
  return codec === "gzip" || nativeCodec(codec) !== undefined;
}

/** `bytes` must not change until the result arrives. Unless uncompressed, it is a new array. */
export async function compress(codec: Codec, bytes: Uint8Array): Promise<Uint8Array> {
  if (codec === "uncompressed") return bytes;
  const inline = isInline(bytes.length);
  if (codec === "gzip") return inline ? zlib.gzipSync(bytes) : promisify(zlib.gzip)(bytes);
  if (codec === "lz4Raw") return (await import("./transcode.js")).compressLz4(bytes);
  const native = nativeCodec(codec);
  if (native) return inline ? native.compressSync(bytes) : native.compress(bytes);
  if (codec === "zstd") return (await import("./transcode.js")).compressZstd(bytes);
  return (await import("hyparquet-writer/src/snappy.js")).snappyCompress(bytes);
}

/** Returns a new array of exactly `size` bytes. `codec` is an id from a footer, and not 0. */
export async function decompress(
  codec: number,
  bytes: Uint8Array,
  size: number,
): Promise<Uint8Array> {
  if (size === 0) return new Uint8Array(0);
  const plain = await expand(codec, bytes, size);
  check(plain.length === size, WRONG_SIZE);
  return bytesOf(plain);
}

/** Whether `expandSnappy` can do the work of `decompress`, in memory that the caller chooses. */
export function canExpand(codec: number, bytes: Uint8Array, size: number): boolean {
  if (codec !== CODEC.snappy || size === 0) return false;
  return canExpandSnappy(bytes.length, size) && snappySize(bytes) === size;
}

async function expand(codec: number, bytes: Uint8Array, size: number): Promise<Uint8Array> {
  const inline = isInline(size);
  if (codec === CODEC.gzip || codec === CODEC.brotli) {
    const options = {
      maxOutputLength: size,
      chunkSize: Math.max(size, zlib.constants.Z_MIN_CHUNK),
    };
    if (codec === CODEC.brotli) return promisify(zlib.brotliDecompress)(bytes, options);
    return inline ? zlib.gunzipSync(bytes, options) : promisify(zlib.gunzip)(bytes, options);
  }
  if (codec !== CODEC.snappy && codec !== CODEC.zstd) {
    return (await import("./transcode.js")).decompressRare(codec, bytes, size);
  }
  // The addons allocate whatever the compressed bytes ask for, so that is checked first.
  const isSnappy = codec === CODEC.snappy;
  if (isSnappy) check(snappySize(bytes) === size, WRONG_SIZE);
  else check(zstdRoom(bytes) <= 2 * size + ZSTD_SLACK, WRONG_SIZE);
  const native = nativeCodec(isSnappy ? "snappy" : "zstd");
  if (native) return inline ? native.uncompressSync(bytes) : native.uncompress(bytes);
  const plain = new Uint8Array(size);
  if (!isSnappy) return (await import("fzstd")).decompress(bytes, plain);
  (await import("hyparquet/src/snappy.js")).snappyUncompress(bytes, plain);
  return plain;
}

export function snappySize(bytes: Uint8Array): number {
  let size = 0;
  for (let at = 0; at < 5; at++) {
    size += (bytes[at] & 127) * 128 ** at;
    if (bytes[at] < 128) break;
  }
  check(size <= bytes.length * MAX_SNAPPY_RATIO, "a block claims an impossible size");
  return size;
}

/** The most that some Zstandard frames can expand to, by their block headers (RFC 8878, 3.1). */
export function zstdRoom(bytes: Uint8Array): number {
  const frames = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let room = 0;
  for (let at = 0; at < frames.length;) {
    if (frames.readUInt32LE(at) !== ZSTD_MAGIC) {
      // Any other frame is a skippable one, or else the decoder refuses it.
      at += 8 + frames.readUInt32LE(at + 4);
      continue;
    }
    const descriptor = frames.readUInt8(at + 4);
    const singleSegment = (descriptor >> 5) & 1;
    const contentSizeBytes = [singleSegment, 2, 4, 8][descriptor >> 6];
    at += 6 - singleSegment + [0, 1, 2, 4][descriptor & 3] + contentSizeBytes;
    for (let isLast = 0; !isLast; room += ZSTD_BLOCK) {
      const header = frames.readUIntLE(at, 3);
      const isOneRepeatedByte = (header & 6) === 2;
      isLast = header & 1;
      at += 3 + (isOneRepeatedByte ? 1 : header >> 3);
    }
    if (descriptor & 4) at += 4;
  }
  return room;
}
