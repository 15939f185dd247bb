import { allocateLike, checkOffset, copyBytes, wordsOf } from "./buffers.js";
import type { Batch, Column, NumberArray, RowIndices } from "./column.js";
import { newArray } from "./scratch.js";

const WORD = 4;
const BLOCK = 16;
/** With fewer than one in this many rows set, it is faster to skip the gaps. */
const SPARSE = 32;
const LONGEST_COPY_BY_WORDS = 192;

/** Returns a new column of the rows at `rows`, in that order. */
export function take(column: Column, rows: RowIndices): Column {
  return gather(column, asSigned(rows), hasNullRows(rows));
}

export function takeBatch(batch: Batch, rows: RowIndices): Batch {
  const signed = asSigned(rows);
  const nullRows = hasNullRows(rows);
  const columns = batch.columns.map((column) => gather(column, signed, nullRows));
  return { fields: batch.fields, columns, length: rows.length };
}

/** The rows where `mask` is not 0. */
export function selectedRows(mask: Uint8Array): Uint32Array {
  const count = countSet(mask);
  const rows = newArray(Uint32Array, count);
  if (count < mask.length / SPARSE) {
    const view = new DataView(mask.buffer, mask.byteOffset, mask.length);
    for (let row = 0, found = 0, last = mask.length - WORD; found < count; row++) {
      while (row <= last && view.getInt32(row, true) === 0) row += WORD;
      if (mask[row] !== 0) rows[found++] = row;
    }
    return rows;
  }
  // This loop does not branch on the mask, which the processor could not predict.
  for (let row = 0, found = 0; found < count; row++) {
    rows[found] = row;
    found += (mask[row] + 255) >> 8;
  }
  return rows;
}

function countSet(mask: Uint8Array): number {
  const whole = mask.length - (mask.length % WORD);
  let count = countInWords(new DataView(mask.buffer, mask.byteOffset, whole));
  for (let row = whole; row < mask.length; row++) count += (mask[row] + 255) >> 8;
  return count;
}

/** Stands apart, because V8 would deoptimise it at any code after the loop, on every call. */
function countInWords(view: DataView): number {
  let count = 0;
  for (let at = 0, size = view.byteLength; at < size; at += WORD) {
    // The top bit of each byte says that it is not 0, and the product adds those up.
    const word = view.getInt32(at, true);
    const isSet = ((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word;
    count += Math.imul((isSet >>> 7) & 0x01010101, 0x01010101) >>> 24;
  }
  return count;
}

export function filterBatch(batch: Batch, mask: Uint8Array): Batch {
  return mask.includes(0) ? takeBatch(batch, selectedRows(mask)) : batch;
}

/** One array type keeps the loops below monomorphic. */
function asSigned(rows: RowIndices): Int32Array {
  return new Int32Array(rows.buffer, rows.byteOffset, rows.length);
}

function hasNullRows(rows: RowIndices): boolean {
  return rows[Symbol.toStringTag] === "Int32Array" && rows.includes(-1);
}

function gather(column: Column, rows: Int32Array, nullRows: boolean): Column {
  const { type } = column;
  const { length } = rows;
  const valid = gatherValidity(column.valid, rows, nullRows);
  const base = valid ? { type, length, valid } : { type, length };
  switch (column.layout) {
    case "number":
      return { layout: "number", ...base, values: gatherNumbers(column.values, rows) };
    case "long": {
      const values = newArray(BigInt64Array, length);
      gatherWordPairs(wordsOf(column.values), rows, wordsOf(values));
      return { layout: "long", ...base, values };
    }
    case "decimal": {
      const words = newArray(BigInt64Array, length * 2);
      gatherWordQuads(wordsOf(column.words), rows, wordsOf(words));
      return { layout: "decimal", ...base, words };
    }
    case "bytes": {
      const offsets = gatherOffsets(column.offsets, rows);
      const bytes = newArray(Uint8Array, offsets[length]);
      gatherBytes(asBytes(column.bytes), column.offsets, rows, bytes, offsets);
      return { layout: "bytes", ...base, offsets, bytes };
    }
    case "struct": {
      const children = column.children.map((child) => gather(child, rows, nullRows));
      return { layout: "struct", ...base, children };
    }
    case "list": {
      const offsets = gatherOffsets(column.offsets, rows);
      const items = itemRows(column.offsets, rows, offsets[length]);
      const children = column.children.map((child) => gather(child, items, false));
      return { layout: "list", ...base, offsets, children };
    }
  }
}

function gatherValidity(source: Uint8Array | undefined, rows: Int32Array, nullRows: boolean) {
  if (!source && !nullRows) return undefined;
  const valid = newArray(Uint8Array, rows.length);
  if (source) gatherSingleBytes(source, rows, valid);
  else for (let i = 0; i < rows.length; i++) valid[i] = ~rows[i] >>> 31;
  return valid.includes(0) ? valid : undefined;
}

/** Values move as raw bits, so that each width has one loop that sees one array type. */
function gatherNumbers(source: NumberArray, rows: Int32Array): NumberArray {
  const target = allocateLike(source, rows.length);
  const width = source.BYTES_PER_ELEMENT;
  if (width === 1) gatherSingleBytes(asBytes(source), rows, asBytes(target));
  else if (width === 4) gatherWords(asWords(source), rows, asWords(target));
  else if (width === 8) gatherWordPairs(asWords(source), rows, asWords(target));
  else for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) target[i] = source[rows[i]];
  return target;
}

function asBytes(values: NumberArray): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

function asWords(values: NumberArray): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, values.byteLength / 4);
}

function gatherSingleBytes(source: Uint8Array, rows: Int32Array, target: Uint8Array): void {
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) target[i] = source[rows[i]];
}

function gatherWords(source: Int32Array, rows: Int32Array, target: Int32Array): void {
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) target[i] = source[rows[i]];
}

function gatherWordPairs(source: Int32Array, rows: Int32Array, target: Int32Array): void {
  for (let i = 0; i < rows.length; i++) {
    const from = 2 * rows[i];
    if (from < 0) continue;
    target[2 * i] = source[from];
    target[2 * i + 1] = source[from + 1];
  }
}

function gatherWordQuads(source: Int32Array, rows: Int32Array, target: Int32Array): void {
  for (let i = 0; i < rows.length; i++) {
    const from = 4 * rows[i];
    if (from < 0) continue;
    target[4 * i] = source[from];
    target[4 * i + 1] = source[from + 1];
    target[4 * i + 2] = source[from + 2];
    target[4 * i + 3] = source[from + 3];
  }
}

function gatherOffsets(source: Int32Array, rows: Int32Array): Int32Array {
  const offsets = newArray(Int32Array, rows.length + 1);
  let end = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    if (row >= 0) end += source[row + 1] - source[row];
    offsets[i + 1] = end;
  }
  checkOffset(end);
  return offsets;
}

/** Copies each run of consecutive rows at once, as a filter leaves long runs. */
function gatherBytes(
  bytes: Uint8Array,
  offsets: Int32Array,
  rows: Int32Array,
  target: Uint8Array,
  targetOffsets: Int32Array,
): void {
  const from = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const to = new DataView(target.buffer, target.byteOffset, target.length);
  for (let i = 0; i < rows.length; i++) {
    const first = rows[i];
    if (first < 0) continue;
    const at = targetOffsets[i];
    while (i + 1 < rows.length && rows[i + 1] === rows[i] + 1) i++;
    const start = offsets[first];
    const size = targetOffsets[i + 1] - at;
    if (size <= BLOCK && start + BLOCK <= bytes.length && at + BLOCK <= target.length) {
      copyBlock(from, start, to, at);
    } else if (size >= WORD && size < LONGEST_COPY_BY_WORDS) copyWords(from, start, size, to, at);
    else copyBytes(bytes, start, start + size, target, at);
  }
}

/** No branch depends on a short value's length. Later values overwrite what is copied past its end. */
function copyBlock(from: DataView, start: number, to: DataView, at: number): void {
  to.setInt32(at, from.getInt32(start, true), true);
  to.setInt32(at + 4, from.getInt32(start + 4, true), true);
  to.setInt32(at + 8, from.getInt32(start + 8, true), true);
  to.setInt32(at + 12, from.getInt32(start + 12, true), true);
}

/**
 * Copies four bytes at a time. The last word may overlap the one before, so no tail loop is needed.
 */
function copyWords(from: DataView, start: number, size: number, to: DataView, at: number): void {
  const last = size - WORD;
  for (let i = 0; i < last; i += WORD) to.setInt32(at + i, from.getInt32(start + i, true), true);
  to.setInt32(at + last, from.getInt32(start + last, true), true);
}

function itemRows(offsets: Int32Array, rows: Int32Array, count: number): Int32Array {
  const items = newArray(Int32Array, count);
  for (let i = 0, at = 0; i < rows.length; i++) {
    const row = rows[i];
    if (row < 0) continue;
    for (let item = offsets[row]; item < offsets[row + 1]; item++) items[at++] = item;
  }
  return items;
}
