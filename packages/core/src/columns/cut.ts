/** Cuts rows into runs of bounded bytes, so that memory does not follow the width of a row. */
import { batchLimit } from "../runtime/settings.js";
import { ROWS_PER_STEP } from "../runtime/steps.js";
import { bytesBetween } from "./batch.js";
import type { Batch, Column } from "./column.js";
import { sliceBatch } from "./slice.js";

export const MOST_ROWS = 65_536;

/** Slices of at most `mostBytes` each. A larger row comes alone. */
export function* cutBatch(batch: Batch, mostBytes = batchLimit()): Generator<Batch> {
  const sizeOf = (start: number, end: number) =>
    batch.columns.reduce((sum, column) => sum + bytesBetween(column, start, end), 0);
  for (let start = 0, end; start < batch.length; start = end) {
    end = Math.min(batch.length, start + MOST_ROWS);
    while (end - start > 1 && sizeOf(start, end) > mostBytes) end -= (end - start) >>> 1;
    yield sliceBatch(batch, start, end);
  }
}

/** Runs of `rows`, each of which takes at most `mostBytes` out of `batch`. A larger row comes alone. */
export function* cutRows(
  batch: Batch,
  rows: Uint32Array,
  mostBytes = batchLimit(),
  mostRows = ROWS_PER_STEP,
): Generator<Uint32Array> {
  for (let first = 0; first < rows.length; first += mostRows) {
    const some = rows.subarray(first, first + mostRows);
    const sizes = new Float64Array(some.length);
    let fixed = 0;
    for (const column of batch.columns) fixed += addVaryingSizes(column, some, sizes);
    let start = 0;
    for (let at = 0, bytes = 0; at < some.length; at++) {
      bytes += fixed + sizes[at];
      if (bytes <= mostBytes || at === start) continue;
      yield some.subarray(start, at);
      [start, bytes] = [at, fixed + sizes[at]];
    }
    yield some.subarray(start);
  }
}

/** Gives the bytes that every row has beside those. */
function addVaryingSizes(column: Column, rows: Uint32Array, sizes: Float64Array): number {
  if (column.layout === "struct") {
    return column.children.reduce((sum, child) => sum + addVaryingSizes(child, rows, sizes), 0);
  }
  if (column.layout === "bytes") {
    const { offsets } = column;
    for (let i = 0; i < rows.length; i++) sizes[i] += offsets[rows[i] + 1] - offsets[rows[i]];
    return offsets.BYTES_PER_ELEMENT;
  }
  if (column.layout !== "list") return bytesBetween(column, 0, 1);
  for (let i = 0; i < rows.length; i++) sizes[i] += bytesBetween(column, rows[i], rows[i] + 1);
  return 0;
}
