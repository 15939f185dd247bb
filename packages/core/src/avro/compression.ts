/** Decompresses the blocks of an Avro file. What a block may grow to is bounded by its stored size. */
import { crc32 } from "node:zlib";
import { check, unsupported } from "../data-files/file-errors.js";
import { decompressBlock } from "../parquet/codecs/unsized.js";

/** Deflate cannot shrink data by more than this. */
const MAX_RATIO = 1032;
/** Zstandard can, so any block may grow to this size. It is also that format's usual window limit. */
const MIN_LIMIT = 128 * 1024 * 1024;
const CHECKSUM_BYTES = 4;

export type Decompress = (data: Buffer) => Promise<Uint8Array>;

/** `name` is the file's, for messages. */
export function decompressor(codec: string, name: string): Decompress {
  const limit = (data: Buffer) => Math.min(2 ** 31, Math.max(MIN_LIMIT, data.length * MAX_RATIO));
  switch (codec) {
    case "null":
      return async (data) => data;
    case "deflate":
      return (data) => decompressBlock("deflate", data, limit(data));
    case "zstandard":
      return (data) => decompressBlock("zstd", data, limit(data));
    case "snappy":
      return async (data) => {
        const end = data.length - CHECKSUM_BYTES;
        const plain = await decompressBlock("snappy", data.subarray(0, end), limit(data));
        check(crc32(plain) === data.readUInt32BE(end), "a block fails its checksum");
        return plain;
      };
    default:
      throw unsupported(
        codec,
        `${name} is compressed with ${codec}, which Varve cannot read. Write it again with deflate, snappy or zstd.`,
      );
  }
}
