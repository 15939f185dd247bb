import type { Batch, Column } from "./column.js";
import { newArray } from "./scratch.js";

/** Rows `start` to `end`, sharing the column's buffers. An `end` past the last row is cut to it. */
export function slice(column: Column, start: number, end: number): Column {
  end = Math.min(end, column.length);
  start = Math.min(start, end);
  if (start === 0 && end === column.length) return column;
  const { type, valid } = column;
  const base = { type, length: end - start, ...(valid && { valid: valid.subarray(start, end) }) };
  switch (column.layout) {
    case "number":
      return { layout: "number", ...base, values: column.values.subarray(start, end) };
    case "long":
      return { layout: "long", ...base, values: column.values.subarray(start, end) };
    case "decimal":
      return { layout: "decimal", ...base, words: column.words.subarray(2 * start, 2 * end) };
    case "bytes": {
      const { offsets } = column;
      const bytes = column.bytes.subarray(offsets[start], offsets[end]);
      return { layout: "bytes", ...base, offsets: sliceOffsets(offsets, start, end), bytes };
    }
    case "struct": {
      const children = column.children.map((child) => slice(child, start, end));
      return { layout: "struct", ...base, children };
    }
    case "list": {
      const { offsets } = column;
      const children = column.children.map((child) => slice(child, offsets[start], offsets[end]));
      return { layout: "list", ...base, offsets: sliceOffsets(offsets, start, end), children };
    }
  }
}

export function sliceBatch(batch: Batch, start: number, end: number): Batch {
  end = Math.min(end, batch.length);
  start = Math.min(start, end);
  if (start === 0 && end === batch.length) return batch;
  const columns = batch.columns.map((column) => slice(column, start, end));
  return { fields: batch.fields, columns, length: end - start };
}

function sliceOffsets(source: Int32Array, start: number, end: number): Int32Array {
  const first = source[start];
  if (first === 0) return source.subarray(start, end + 1);
  const offsets = newArray(Int32Array, end - start + 1);
  for (let i = 0; i < offsets.length; i++) offsets[i] = source[start + i] - first;
  return offsets;
}
