/**
 * Page checksums. A page header can hold a CRC-32 of the page, without which a flipped bit would be
 * read as a different value. parquet-wasm neither writes nor checks it, so both happen here.
 */
import { crc32 } from "node:zlib";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { concatBytes } from "./bytes.js";
import type { Chunk, Thrift } from "./footer/footer.js";
import { check } from "./footer/parse-footer.js";

/** Zstandard cannot shrink a page by more than this. Brotli can, so any page may reach the minimum. */
const MAX_COMPRESSION_RATIO = 32_768;
const MIN_PAGE_LIMIT = 16 * 2 ** 20;

interface Page {
  readonly header: Thrift;
  readonly start: number;
  readonly body: Uint8Array;
}

/**
 * Checks each page of some whole column chunks. A page without a checksum is accepted. No checksum
 * covers a page's header, so the sizes in it are bounded before the decoder allocates for them.
 */
export function verifyPages(pages: Uint8Array): void {
  for (const { header, body } of pagesIn(pages)) {
    check(!header.field_4 || header.field_4 === (crc32(body) | 0), "a page fails its checksum");
    const size = header.field_2 as number;
    const limit = Math.max(MIN_PAGE_LIMIT, body.length * MAX_COMPRESSION_RATIO);
    check(size >= 0 && size <= limit, "a page claims an impossible size");
    const entries = ((header.field_7 as Thrift | undefined)?.field_1 ?? 0) as number;
    check(entries >= 0 && entries <= size * 8, "a dictionary claims more values than it can hold");
  }
}

/** Adds a checksum to each page. Returns the chunks' bytes, concatenated, and their new sizes. */
export function withChecksums(file: Uint8Array, chunks: readonly Chunk[]) {
  const parts: Uint8Array[] = [];
  const writer = new ByteWriter();
  const resized = chunks.map((chunk): Chunk => {
    let [size, dictionarySize] = [0, 0];
    for (const { header, start, body } of pagesIn(
      file.subarray(chunk.start, chunk.start + chunk.size),
    )) {
      const { field_1, field_2, field_3 } = header;
      const written = writer.index;
      serializeTCompactProtocol(writer, {
        field_1,
        field_2,
        field_3,
        field_4: crc32(body) | 0,
        ...header,
      });
      parts.push(writer.getBytes().subarray(written), body);
      size += writer.index - written + body.length;
      if (start < chunk.dictionarySize) dictionarySize = size;
    }
    return {
      ...chunk,
      size,
      dictionarySize,
      uncompressedSize: chunk.uncompressedSize + size - chunk.size,
    };
  });
  return { pages: [concatBytes(parts)], chunks: resized };
}

function* pagesIn(bytes: Uint8Array): Generator<Page> {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
  while (reader.offset < bytes.length) {
    const start = reader.offset;
    const header = deserializeTCompactProtocol(reader) as Thrift;
    const size = header.field_3;
    const fits = typeof size === "number" && size >= 0 && reader.offset + size <= bytes.length;
    check(fits, "a page lies outside its column");
    yield { header, start, body: bytes.subarray(reader.offset, (reader.offset += size)) };
  }
}
