/** The header before each page. It holds the page's CRC-32, but no checksum covers the header. */
import { crc32 } from "node:zlib";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { viewOf } from "../../data-files/byte-pool.js";
import type { Thrift } from "../footer/footer.js";
import { check } from "../../data-files/file-errors.js";
import { THRIFT, ThriftWriter } from "./thrift-writer.js";

export const PAGE = { data: 0, index: 1, dictionary: 2, dataV2: 3 } as const;

export const ENCODING = {
  plain: 0,
  plainDictionary: 2,
  rle: 3,
  bitPacked: 4,
  dictionary: 8,
  byteStreamSplit: 9,
} as const;

/** Zstandard cannot shrink a page by more than this. Brotli can, so any page may reach the minimum. */
const MAX_COMPRESSION_RATIO = 32_768;
const MIN_PAGE_LIMIT = 16 * 2 ** 20;

export interface PageHeader {
  readonly type: number;
  readonly headerSize: number;
  readonly storedSize: number;
  /** The size of the body once it is decompressed. */
  readonly size: number;
  readonly crc: number | undefined;
  /** The entries in the page, nulls included. */
  readonly count: number;
  readonly encoding: number;
  /** In a V1 page, the encodings of the repetition and the definition levels. */
  readonly levelEncodings: readonly unknown[];
  /** In a V2 page, the sizes of the repetition and the definition levels, which are not compressed. */
  readonly levelSizes: readonly [number, number] | undefined;
  readonly isCompressed: boolean;
}

/** Parses the header at the start of `bytes`. It throws if they hold only part of one. */
export function parsePageHeader(bytes: Uint8Array): PageHeader {
  const reader = { view: viewOf(bytes), offset: 0 };
  const header = deserializeTCompactProtocol(reader) as Thrift;
  const { field_1: type, field_2: size, field_3: storedSize } = header;
  check(isCount(storedSize), "a page lies outside its column");
  const limit = Math.max(MIN_PAGE_LIMIT, storedSize * MAX_COMPRESSION_RATIO);
  check(isCount(size) && size <= limit, "a page claims an impossible size");
  const isV2 = type === PAGE.dataV2;
  const byType = [header.field_5, { field_1: 0, field_2: 0 }, header.field_7, header.field_8];
  const own = byType[type as number] as Thrift | undefined;
  const [count, encoding] = [own?.field_1, isV2 ? own?.field_4 : own?.field_2];
  check(own !== undefined && isCount(count) && isCount(encoding), "a page's header is malformed");
  check(
    type !== PAGE.dictionary || count <= size * 8,
    "a dictionary claims more values than it can hold",
  );
  return {
    type: type as number,
    headerSize: reader.offset,
    storedSize,
    size,
    crc: header.field_4 as number | undefined,
    count,
    encoding,
    levelEncodings: [own.field_4, own.field_3],
    levelSizes: isV2 ? levelSizes(own, Math.min(size, storedSize)) : undefined,
    isCompressed: !isV2 || own.field_7 !== false,
  };
}

function levelSizes({ field_6: reps, field_5: defs }: Thrift, limit: number): [number, number] {
  check(isCount(reps) && isCount(defs) && reps + defs <= limit, "a page's header is malformed");
  return [reps, defs];
}

function isCount(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0;
}

/** A page without a checksum is accepted. Some writers record 0 for none. */
export function verifyChecksum({ crc }: PageHeader, body: Uint8Array): void {
  check(!crc || crc === (crc32(body) | 0), "a page fails its checksum");
}

export interface NewPage extends Pick<PageHeader, "encoding" | "count" | "size"> {
  readonly isDictionary: boolean;
}

/** The header of a dictionary page or a V1 data page. `body` is as it will be stored. */
export function encodePageHeader(page: NewPage, body: Uint8Array): Uint8Array {
  const { isDictionary, encoding, count, size } = page;
  const writer = new ThriftWriter();
  const integer = (value: number) => writer.integerField(THRIFT.i32, value);
  [isDictionary ? PAGE.dictionary : PAGE.data, size, body.length, crc32(body) | 0].forEach(integer);
  // After the checksum, which is field 4, comes field 7 or field 5.
  writer.field(THRIFT.struct, isDictionary ? 3 : 1);
  [count, encoding, ...(isDictionary ? [] : [ENCODING.rle, ENCODING.rle])].forEach(integer);
  return writer.endStruct().finish();
}
