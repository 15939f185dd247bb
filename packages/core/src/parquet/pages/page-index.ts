/**
 * The page index of a column chunk, which lies between the last row group and the footer. Its offset
 * index says where each page is and which row it starts at. Its column index holds each page's bounds.
 */
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { viewOf } from "../../data-files/byte-pool.js";
import type { Chunk, ChunkStatistics, Thrift } from "../footer/footer.js";
import { check } from "../../data-files/file-errors.js";

const UNORDERED = 0;
const THRIFT_FALSE = 2;
const NO_BYTES = new Uint8Array(0);

/** A data page, with its header. */
export interface PageLocation {
  /** Counted from the start of the chunk. */
  readonly start: number;
  readonly size: number;
  readonly firstRow: number;
}

/** A chunk's index in a form that stays true wherever the chunk is placed. */
export interface PageIndex {
  readonly pages: readonly PageLocation[];
  /** Already encoded. */
  readonly columnIndex?: Uint8Array;
}

export function encodeOffsetIndex(pages: readonly PageLocation[], chunkStart: number): Uint8Array {
  return encode({
    field_1: pages.map(({ start, size, firstRow }) => ({
      field_1: BigInt(chunkStart + start),
      field_2: size,
      field_3: BigInt(firstRow),
    })),
  });
}

export function parseOffsetIndex(
  bytes: Uint8Array,
  chunk: Chunk,
  rowCount: number,
): PageLocation[] {
  const pages = (parse(bytes).field_1 as Thrift[]).map((page) => ({
    start: Number(page.field_1) - chunk.start,
    size: Number(page.field_2),
    firstRow: Number(page.field_3),
  }));
  const follows = ({ start, size, firstRow }: PageLocation, i: number) =>
    size > 0 &&
    start >= 0 &&
    start + size <= (pages[i + 1]?.start ?? chunk.size) &&
    firstRow <= (pages[i + 1]?.firstRow ?? rowCount);
  check(pages[0]?.firstRow === 0 && pages.every(follows), "its page index is malformed");
  return pages;
}

/** A page without bounds is recorded as holding only nulls. */
export function encodeColumnIndex(pages: readonly ChunkStatistics[]): Uint8Array {
  const bytes = encode({
    field_1: pages.map(({ min }) => min === undefined),
    field_2: pages.map(({ min }) => min ?? NO_BYTES),
    field_3: pages.map(({ max }) => max ?? NO_BYTES),
    field_4: UNORDERED,
    field_5: pages.map(({ nullCount }) => BigInt(nullCount!)),
  });
  // The library writes false in a list as 0, which older Rust readers refuse.
  let at = 2;
  if (pages.length >= 15) while (bytes[at++] >= 128);
  pages.forEach((_, page) => (bytes[at + page] ||= THRIFT_FALSE));
  return bytes;
}

export function parseColumnIndex(bytes: Uint8Array): ChunkStatistics[] {
  const index = parse(bytes);
  const [mins, maxes] = [index.field_2, index.field_3] as Uint8Array[][];
  const nullCounts = index.field_5 as bigint[] | undefined;
  return (index.field_1 as boolean[]).map((isNull, page) => {
    const count = Number(nullCounts?.[page]);
    // Writers have marked pages as null when they merely had no bounds, so only the count is used.
    const nullCount = count >= 0 ? count : undefined;
    return isNull ? { nullCount } : { nullCount, min: mins[page], max: maxes[page] };
  });
}

function encode(struct: Thrift): Uint8Array {
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, struct);
  return writer.getBytes();
}

function parse(bytes: Uint8Array): Thrift {
  return deserializeTCompactProtocol({ view: viewOf(bytes), offset: 0 });
}
