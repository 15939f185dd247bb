/**
 * The page index of a column chunk, which lies between the last row group and the footer. Its offset
 * index says where each page is and which row it starts at. Its column index holds each page's bounds.
 */
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { viewOf } from "../../data-files/byte-pool.js";
import type { Chunk, ChunkStatistics, Thrift } from "../footer/footer.js";
import { check } from "../../data-files/file-errors.js";
import { THRIFT, ThriftWriter } from "./thrift-writer.js";

const UNORDERED = 0;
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
  const writer = new ThriftWriter().list(THRIFT.struct, pages.length);
  for (const { start, size, firstRow } of pages) {
    writer.integerField(THRIFT.i64, chunkStart + start);
    writer.integerField(THRIFT.i32, size);
    writer.integerField(THRIFT.i64, firstRow).endStruct();
  }
  return writer.finish();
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
  const writer = new ThriftWriter().list(THRIFT.false, pages.length);
  for (const { min } of pages) writer.byte(min === undefined ? THRIFT.true : THRIFT.false);
  writer.list(THRIFT.binary, pages.length);
  for (const { min } of pages) writer.binary(min ?? NO_BYTES);
  writer.list(THRIFT.binary, pages.length);
  for (const { max } of pages) writer.binary(max ?? NO_BYTES);
  writer.integerField(THRIFT.i32, UNORDERED).list(THRIFT.i64, pages.length);
  for (const { nullCount } of pages) writer.integer(nullCount!);
  return writer.finish();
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

function parse(bytes: Uint8Array): Thrift {
  return deserializeTCompactProtocol({ view: viewOf(bytes), offset: 0 });
}
