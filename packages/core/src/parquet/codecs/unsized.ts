/** Decompresses blocks whose size the file does not record, as in ORC and Avro. */
import { promisify } from "node:util";
import zlib from "node:zlib";
import { copyBytes } from "../../columns/buffers.js";
import { asBuffer } from "../../columns/text/bytes.js";
import { check } from "../../data-files/file-errors.js";
import { CODEC, decompress, isInline, snappySize, ZSTD_SLACK, zstdRoom } from "./compression.js";
import { nativeCodec } from "./native.js";

export type BlockCodec = "deflate" | "snappy" | "zstd" | "lz4" | "brotli";

const TOO_LARGE = "a block grows to an impossible size";
const LZ4_SHORTEST_MATCH = 4;

/** Throws if the block would grow past `limit` bytes. */
export async function decompressBlock(
  codec: BlockCodec,
  bytes: Uint8Array,
  limit: number,
): Promise<Uint8Array> {
  const options = { maxOutputLength: limit };
  switch (codec) {
    case "deflate": {
      if (isInline(bytes.length)) return zlib.inflateRawSync(bytes, options);
      const chunkSize = Math.max(zlib.constants.Z_MIN_CHUNK, Math.min(limit, 8 * bytes.length));
      return promisify(zlib.inflateRaw)(bytes, { ...options, chunkSize });
    }
    case "brotli":
      return promisify(zlib.brotliDecompress)(bytes, options);
    case "snappy": {
      const size = snappySize(bytes);
      check(size <= limit, TOO_LARGE);
      return decompress(CODEC.snappy, bytes, size);
    }
    case "zstd":
      return expandZstd(bytes, limit);
    case "lz4":
      return expandLz4(bytes, limit);
  }
}

async function expandZstd(bytes: Uint8Array, limit: number): Promise<Uint8Array> {
  check(zstdWindowSize(asBuffer(bytes)) <= limit + ZSTD_SLACK, TOO_LARGE);
  check(zstdRoom(bytes) <= limit + ZSTD_SLACK, TOO_LARGE);
  const native = nativeCodec("zstd");
  let plain: Uint8Array;
  if (!native) plain = (await import("fzstd")).decompress(bytes);
  else if (isInline(bytes.length)) plain = native.uncompressSync(bytes);
  else plain = await native.uncompress(bytes);
  check(plain.length <= limit, TOO_LARGE);
  return plain;
}

/** The memory that a frame's header asks the decoder to allocate (RFC 8878, section 3.1.1.1). */
function zstdWindowSize(frame: Buffer): number {
  const descriptor = frame.readUInt8(4);
  const isSingleSegment = descriptor & 0x20;
  const at = (isSingleSegment ? 5 : 6) + [0, 1, 2, 4][descriptor & 3];
  const width = descriptor >> 6 ? 1 << (descriptor >> 6) : Number(isSingleSegment > 0);
  const content = width === 8 ? frame.readBigUInt64LE(at) : width && frame.readUIntLE(at, width);
  return Math.max(Number(content), isSingleSegment ? 0 : 2 ** (10 + (frame.readUInt8(5) >> 3)));
}

/** An LZ4 block alternates literal bytes with copies of earlier output. */
function expandLz4(block: Uint8Array, limit: number): Uint8Array {
  const plain = new Uint8Array(limit);
  let [at, size] = [0, 0];
  const length = (nibble: number) => {
    for (let more = nibble === 15; more && at < block.length; more = block[at++] === 255) {
      nibble += block[at];
    }
    return nibble;
  };
  while (at < block.length) {
    const token = block[at++];
    const literals = length(token >> 4);
    check(at + literals <= block.length && size + literals <= limit, TOO_LARGE);
    copyBytes(block, at, at + literals, plain, size);
    size += literals;
    if ((at += literals) === block.length) break;
    const distance = block[at++] | (block[at++] << 8);
    const end = size + length(token & 15) + LZ4_SHORTEST_MATCH;
    check(distance > 0 && distance <= size && end <= limit, "a block cannot be decompressed");
    for (; size < end; size++) plain[size] = plain[size - distance];
  }
  return plain.subarray(0, size);
}
