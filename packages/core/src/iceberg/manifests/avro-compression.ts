/** Decompresses the blocks of an Avro file. What a block may grow to is bounded by its stored size. */
import { crc32, inflateRawSync } from "node:zlib";
import { VarveError } from "#errors";
import { loadSnappy } from "../../parquet/codecs/compression.js";

/** Deflate cannot shrink data by more than this. */
const MAX_RATIO = 1032;
/** Zstandard can, so any block may grow to this size. It is also that format's usual window limit. */
const MIN_ZSTD_LIMIT = 128 * 1024 * 1024;
const CHECKSUM_BYTES = 4;

/** `name` is the file's, for messages. */
export async function decompressor(
  codec: string,
  name: string,
): Promise<(data: Buffer) => Uint8Array> {
  switch (codec) {
    case "null":
      return (data) => data;
    case "deflate":
      return (data) => inflateRawSync(data);
    case "snappy": {
      const uncompress = await loadSnappy();
      return (data) => {
        const end = data.length - CHECKSUM_BYTES;
        const plain = uncompress(data.subarray(0, end));
        if (crc32(plain) !== data.readUInt32BE(end)) throw new Error("a block fails its checksum");
        return plain;
      };
    }
    case "zstandard": {
      const { Decompress } = await import("fzstd");
      return (data) => {
        let room = Math.max(MIN_ZSTD_LIMIT, data.length * MAX_RATIO);
        if (zstdWindowSize(data) > room) throw new Error("a block claims an impossible size");
        const parts: Uint8Array[] = [];
        new Decompress((part) => {
          room -= part.length;
          if (room < 0) throw new Error("a block grows to an impossible size");
          parts.push(part);
        }).push(data, true);
        return Buffer.concat(parts);
      };
    }
    default:
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `${name} is compressed with ${codec}, which Varve cannot read. Rewrite the table's manifests with gzip, snappy or zstd.`,
      );
  }
}

/** The memory that a frame's header asks the decoder to allocate (RFC 8878, section 3.1.1.1). */
function zstdWindowSize(frame: Buffer): number {
  const descriptor = frame.readUInt8(4);
  const isSingleSegment = descriptor & 0x20;
  if (!isSingleSegment) return 2 ** (10 + (frame.readUInt8(5) >> 3));
  const at = 5 + [0, 1, 2, 4][descriptor & 3];
  const width = 1 << (descriptor >> 6);
  return width === 8 ? Number(frame.readBigUInt64LE(at)) : frame.readUIntLE(at, width);
}
