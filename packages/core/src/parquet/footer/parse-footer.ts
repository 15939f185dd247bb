/**
 * Parses a Parquet footer. Damage is thrown as a plain Error, which `inFile` turns into
 * CORRUPT_FILE.
 */
import { check } from "../../data-files/file-errors.js";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { fromUtf8, type ByteRange } from "#storage";
import { unsupported } from "../../data-files/file-errors.js";
import { sumOf } from "../../runtime/sum-of.js";
import { MAGIC, TRAILER_BYTES } from "./footer.js";
import type { Chunk, ChunkStatistics, Footer, RowGroup, SchemaElement, Thrift } from "./footer.js";

/** parquet-mr before 1.2.9 left the header of a dictionary page out of its chunk's size. */
const SHORT_CHUNKS = /^parquet-mr(?:$| version 1\.(?:[01]\.|2\.[0-8]\b))/;
const LONGEST_DICTIONARY_HEADER = 100;

/** How many bytes the footer and the trailer take, from the end of a file. */
export function footerSize(tail: Uint8Array): number {
  const view = new DataView(tail.buffer, tail.byteOffset, tail.length);
  return view.getUint32(tail.length - TRAILER_BYTES, true) + TRAILER_BYTES;
}

/** `tail` is the end of a file of `fileSize` bytes, and holds the whole footer. */
export function parseFooter(tail: Uint8Array, fileSize: number): Footer {
  const size = footerSize(tail);
  const start = tail.byteOffset + tail.length - size;
  const view = new DataView(tail.buffer, start, size - TRAILER_BYTES);
  const file = deserializeTCompactProtocol({ view, offset: 0 }) as Thrift;
  const elements = structs(file.field_2).map(schemaElement);
  const leaves = elements.slice(1).filter(isLeaf);
  const orders = structs(file.field_7 ?? []);
  const groups = structs(file.field_4).map((group): RowGroup => {
    const chunks = structs(group.field_1);
    check(chunks.length === leaves.length, "a row group lacks a column");
    return {
      rowCount: count(group.field_3),
      chunks: chunks.map((each, i) => chunk(each, leaves[i], orders[i], fileSize - size)),
    };
  });
  const rowCount = sumOf(groups, (group) => group.rowCount);
  // Some writers leave the file's own count at 0.
  check([0, rowCount].includes(count(file.field_3)), "its row counts disagree");
  const pairs = structs(file.field_5 ?? []);
  const metadata = new Map(pairs.map((pair) => [text(pair.field_1), text(pair.field_2)]));
  const createdBy = text(file.field_6);
  const whole = SHORT_CHUNKS.test(createdBy) ? withWholeChunks(groups, fileSize - size) : groups;
  return { elements, groups: whole, metadata, createdBy };
}

/** Gives each chunk the few bytes between it and the next one, or the footer at `end`. */
function withWholeChunks(groups: readonly RowGroup[], end: number): RowGroup[] {
  const starts = groups.flatMap(({ chunks }) => chunks.map(({ start }) => start));
  let next = 0;
  const whole = (chunk: Chunk) => {
    const missing = (starts[++next] ?? end) - chunk.start - chunk.size;
    return missing > 0 && missing <= LONGEST_DICTIONARY_HEADER
      ? { ...chunk, size: chunk.size + missing }
      : chunk;
  };
  return groups.map((group) => ({ ...group, chunks: group.chunks.map(whole) }));
}

export function isLeaf({ physical, childCount }: SchemaElement): boolean {
  return physical !== undefined && !childCount;
}

function schemaElement(element: Thrift): SchemaElement {
  return {
    physical: small(element.field_1),
    length: small(element.field_2),
    repetition: small(element.field_3),
    name: text(element.field_4),
    childCount: small(element.field_5),
    converted: small(element.field_6),
    scale: small(element.field_7),
    precision: small(element.field_8),
    id: small(element.field_9),
    logical: element.field_10 as Thrift | undefined,
  };
}

function chunk(column: Thrift, leaf: SchemaElement, order: Thrift | undefined, end: number): Chunk {
  if (column.field_8 !== undefined) {
    throw unsupported(
      "encryption",
      `Column ${JSON.stringify(leaf.name)} is encrypted, which Varve cannot read.`,
    );
  }
  const meta = column.field_3 as Thrift | undefined;
  check(meta !== undefined && meta.field_1 === leaf.physical, "a column differs from its schema");
  const size = count(meta.field_7);
  const dataStart = count(meta.field_9);
  // Some writers record 0 where there is no dictionary.
  const start = Math.min(count(meta.field_11 ?? 0n) || dataStart, dataStart || Infinity);
  check(size === 0 || (start >= MAGIC.length && start + size <= end), "a column lies outside it");
  return {
    codec: count(meta.field_4),
    encodings: (meta.field_2 as unknown[]).map(count),
    valueCount: count(meta.field_5),
    start,
    size,
    dictionarySize: Math.max(0, dataStart - start),
    uncompressedSize: count(meta.field_6),
    statistics: meta.field_12 ? statistics(meta.field_12 as Thrift, order) : undefined,
    offsetIndex: indexRange(column.field_4, column.field_5, end),
    // Like the newer bounds, a column index means nothing unless the file declares an order.
    columnIndex: order?.field_1 ? indexRange(column.field_6, column.field_7, end) : undefined,
  };
}

/** A file can be read without its page index, so one that lies outside it is ignored. */
function indexRange(offset: unknown, length: unknown, limit: number): ByteRange | undefined {
  const [start, end] = [Number(offset), Number(offset) + Number(length)];
  const isWhole = Number.isInteger(start) && Number.isInteger(end);
  return isWhole && start >= MAGIC.length && start < end && end <= limit
    ? { start, end }
    : undefined;
}

function statistics(stored: Thrift, order: Thrift | undefined): ChunkStatistics {
  // The newer bounds mean nothing unless the file declares the order of their type.
  const ordered = order?.field_1 !== undefined && stored.field_5 !== undefined;
  const known = (value: unknown) =>
    typeof value === "bigint" && value >= 0n ? Number(value) : undefined;
  return {
    min: (ordered ? stored.field_6 : stored.field_2) as Uint8Array | undefined,
    max: (ordered ? stored.field_5 : stored.field_1) as Uint8Array | undefined,
    nullCount: known(stored.field_3),
    nanCount: known(stored.field_9),
    signedOrder: !ordered,
  };
}

function structs(value: unknown): Thrift[] {
  check(Array.isArray(value), "its footer lacks a list");
  return value as Thrift[];
}

function count(value: unknown): number {
  const number = typeof value === "bigint" ? Number(value) : (value as number);
  check(Number.isSafeInteger(number) && number >= 0, "its footer holds an impossible number");
  return number;
}

function small(value: unknown): number | undefined {
  check(value === undefined || typeof value === "number", "its schema is malformed");
  return value;
}

function text(value: unknown): string {
  return value === undefined ? "" : fromUtf8(value as Uint8Array);
}
