/**
 * Encodes batches as the pages and statistics of a row group.
 *
 * The addon takes a copy of each field, and encodes it on one of libuv's threads. Without it, pages are
 * encoded on the calling thread, with a turn for the event loop between them, and only their
 * compression goes to those threads.
 */
import { VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { countNulls } from "../../columns/arrow/bitmaps.js";
import { bytesBetween } from "../../columns/batch.js";
import type { Batch, Column, StructColumn } from "../../columns/column.js";
import { concat } from "../../columns/concat.js";
import { firstNullViolation } from "../../columns/not-null.js";
import { withScratch } from "../../columns/scratch.js";
import { slice } from "../../columns/slice.js";
import { sumOf } from "../../runtime/sum-of.js";
import { sameType } from "../../schema/data-types.js";
import type { Field } from "../../schema/types.js";
import type { Codec } from "../codecs/compression.js";
import { leavesUnder } from "../footer/stored-fields.js";
import { ChunkWriter, type EncodedChunk } from "./chunk-writer.js";
import type { EncodedGroup, FileLayout } from "./file-layout.js";
import { encodeNatively, type FieldToEncode } from "./native-chunks.js";
import { storedMembers } from "./schema-elements.js";
import { shred } from "./shred.js";

/** A look-up reads a page of each column, and a scan pays a little for each page. */
const PAGE_ROWS = 16_384;
const PAGE_BYTES = 512 * 1024;
/** A nested column's leaves are cut into pages together, and get this many pages' bytes at most. */
const MOST_PAGES_TOGETHER = 8;

interface Piece {
  readonly column: Column;
  readonly start: number;
  readonly end: number;
}

/**
 * Resolves once the batches are no longer needed, which is before the group is compressed. Each
 * batch has a column for each of the layout's fields.
 */
export async function encodeGroup(
  batches: readonly Batch[],
  layout: FileLayout,
  compression: Codec,
): Promise<{ compressed: Promise<EncodedGroup> }> {
  const { fields, stored, summarized } = layout;
  for (const batch of batches) checkFit({ ...batch, fields });
  const rowCount = sumOf(batches, ({ length }) => length);
  const boundTypes = new Map(summarized.map(({ leaf, type }) => [leaf, type]));
  const members = new Map(storedMembers(fields).map((field, i) => [field, stored[i]]));
  const chunks: Promise<EncodedChunk[]>[] = [];
  const nullCounts: number[] = [];
  for (const [index, field] of fields.entries()) {
    const parts = batches.map(({ columns }) => columns[index]);
    nullCounts.push(...countFieldNulls(field, parts));
    const member = members.get(field);
    if (!member) continue;
    const leaves = leavesUnder(member);
    const pages = pagesOf(parts, PAGE_BYTES * Math.min(leaves.length, MOST_PAGES_TOGETHER));
    const pageRows = pages.map((pieces) => sumOf(pieces, ({ start, end }) => end - start));
    const input = { field, parts, leaves, boundTypes, pageRows };
    const begun =
      (await encodeNatively(input, compression)) ?? (await encodeHere(input, pages, compression));
    chunks.push(handled(begun.chunks));
  }
  const group = Promise.all(chunks).then((ofFields) => {
    const encoded = ofFields.flat();
    return {
      rowCount,
      pages: encoded.map(({ parts }) => parts),
      chunks: encoded.map(({ chunk }) => chunk),
      indexes: encoded.map(({ index }) => index),
      summaries: summarized.map(
        ({ leaf }, i) => (leaf && encoded[leaf.index].summary) ?? { nullCount: nullCounts[i] },
      ),
    };
  });
  return { compressed: handled(group) };
}

/** A failure is reported when the promise is awaited, and must not count as unhandled before. */
function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}

/** One count for each field that is not a struct, through structs, depth first. */
function countFieldNulls({ type }: Field, parts: readonly Column[]): number[] {
  if (type.kind !== "struct") return [sumOf(parts, countNulls)];
  return type.fields.flatMap((field, i) =>
    countFieldNulls(
      field,
      parts.map((part) => (part as StructColumn).children[i]),
    ),
  );
}

/**
 * Cuts a column into pages. They follow the batches, so that only small batches have to be joined,
 * and so that all columns' pages start at the same rows unless their size parts them further.
 */
function pagesOf(parts: readonly Column[], mostBytes: number): Piece[][] {
  const pages: Piece[][] = [];
  let [rows, bytes] = [Infinity, 0];
  const add = (column: Column, from: number, to: number, count: number) => {
    const step = Math.ceil((to - from) / count);
    for (let start = from; start < to; start += step) {
      const end = Math.min(to, start + step);
      const size = bytesBetween(column, start, end);
      if (size > mostBytes && end - start > 1) add(column, start, end, 2);
      else if ((rows += end - start) <= PAGE_ROWS && (bytes += size) <= mostBytes) {
        pages.at(-1)!.push({ column, start, end });
      } else {
        pages.push([{ column, start, end }]);
        [rows, bytes] = [end - start, size];
      }
    }
  };
  for (const part of parts) add(part, 0, part.length, Math.ceil(part.length / PAGE_ROWS));
  return pages;
}

async function encodeHere(
  { field, leaves, boundTypes, pageRows }: FieldToEncode,
  pages: readonly Piece[][],
  compression: Codec,
): Promise<{ chunks: Promise<EncodedChunk[]> }> {
  const rowCount = sumOf(pageRows, Number);
  const writers = leaves.map((leaf) => new ChunkWriter(leaf, rowCount, boundTypes.get(leaf)));
  for (let i = 0; i < pages.length; i++) {
    addPage(field, pages[i], writers);
    await shareEventLoop();
  }
  return { chunks: handled(Promise.all(writers.map((writer) => writer.finish(compression)))) };
}

function addPage(field: Field, pieces: readonly Piece[], writers: readonly ChunkWriter[]): void {
  withScratch(() => {
    const page = concat(pieces.map(({ column, start, end }) => slice(column, start, end)));
    shred(field, page).forEach((leaf, i) => writers[i].addPage(leaf, page.length));
  });
}

/**
 * Checks the columns against their fields. The footer describes the fields, so a column of another
 * type would be stored wrongly for good.
 */
function checkFit(batch: Batch): void {
  const { fields, columns } = batch;
  const mismatch = fields.find(({ type }, i) => !columns[i] || !sameType(type, columns[i].type));
  if (mismatch || columns.length !== fields.length) {
    const message = `Column ${mismatch?.name ?? fields.length} differs from its file's schema. Please report this as a bug in Varve.`;
    throw new VarveError("INTERNAL", message);
  }
  const column = firstNullViolation(batch)?.path.join(".");
  if (column === undefined) return;
  const message = `Column ${JSON.stringify(column)} is NOT NULL, and a row has no value for it.`;
  throw new VarveError("CONSTRAINT_VIOLATION", message, { details: { column } });
}
