import { VarveError } from "#errors";
import { childFields, structType } from "../schema/data-types.js";
import { pathToString } from "../schema/lookup.js";
import type { Field, FieldPath, Schema } from "../schema/types.js";
import { allocateLike } from "./buffers.js";
import type { Batch, Column, NumberArray, StructColumn } from "./column.js";
import { columnOf } from "./scalars.js";

type ColumnArray = NumberArray | BigInt64Array;

function indexOfField(fields: Schema, path: FieldPath, depth = 0): number {
  const index = fields.findIndex((field) => field.name === path[depth]);
  if (index >= 0) return index;
  const column = pathToString(path);
  throw new VarveError("UNKNOWN_COLUMN", `The batch has no column ${column}.`, {
    details: { column },
  });
}

export function columnNamed(batch: Batch, exactName: string): Column {
  return batch.columns[indexOfField(batch.fields, [exactName])];
}

/** Returns the column at `path`. Inside an array or a map, it has one row for each item. */
export function columnAt(batch: Batch, path: FieldPath): Column {
  let column = batch.columns[indexOfField(batch.fields, path)];
  for (let depth = 1; depth < path.length; depth++) {
    const index = indexOfField(childFields(column.type), path, depth);
    column = (column as StructColumn).children[index];
  }
  return column;
}

export function selectColumns(batch: Batch, exactNames: readonly string[]): Batch {
  const indices = exactNames.map((name) => indexOfField(batch.fields, [name]));
  return {
    fields: indices.map((i) => batch.fields[i]),
    columns: indices.map((i) => batch.columns[i]),
    length: batch.length,
  };
}

/** Replaces the column that has exactly the field's name, or else appends it. */
export function withColumn(batch: Batch, field: Field, column: Column): Batch {
  const found = batch.fields.findIndex(({ name }) => name === field.name);
  const index = found >= 0 ? found : batch.fields.length;
  return {
    fields: batch.fields.toSpliced(index, 1, field),
    columns: batch.columns.toSpliced(index, 1, column),
    length: batch.length,
  };
}

export function emptyBatch(fields: Schema): Batch {
  return { fields, columns: fields.map(({ type }) => columnOf(type, [])), length: 0 };
}

export function asStructColumn({ fields, columns, length }: Batch): StructColumn {
  return { layout: "struct", type: structType(fields), length, children: columns };
}

/** Makes the children of each null row null too, and so on down through nested structs. */
export function maskChildren(column: StructColumn): StructColumn {
  const mask = column.valid?.includes(0) ? column.valid : undefined;
  const children = column.children.map((child) => {
    const masked = mask ? { ...child, valid: bothValid(mask, child.valid) } : child;
    return masked.layout === "struct" ? maskChildren(masked) : masked;
  });
  return { ...column, children };
}

function bothValid(a: Uint8Array, b: Uint8Array | undefined): Uint8Array {
  if (!b || a === b) return a;
  const valid = new Uint8Array(a.length);
  for (let row = 0; row < valid.length; row++) valid[row] = a[row] & b[row];
  return valid;
}

/**
 * The size of the batch's own rows in bytes, not counting the rest of any buffer that it shares.
 */
export function batchBytes(batch: Batch): number {
  return arraysOfBatch(batch).reduce((sum, array) => sum + array.byteLength, 0);
}

export function arraysOfBatch(batch: Batch): ColumnArray[] {
  const arrays: ColumnArray[] = [];
  for (const column of batch.columns) addArrays(column, arrays);
  return arrays;
}

/** The size in bytes that rows `start` to `end` would have as a column of their own. */
export function bytesBetween(column: Column, start: number, end: number): number {
  const rows = end - start;
  const own = (column.valid ? rows : 0) + ("offsets" in column ? 4 * rows : 0);
  if ("values" in column) return own + rows * column.values.BYTES_PER_ELEMENT;
  if (column.layout === "decimal") return own + 16 * rows;
  if (column.layout === "bytes") return own + column.offsets[end] - column.offsets[start];
  if (column.layout === "list") [start, end] = [column.offsets[start], column.offsets[end]];
  return column.children.reduce((sum, child) => sum + bytesBetween(child, start, end), own);
}

/** Copies each array that is only part of a buffer, so a small slice holds on to no large one. */
export function compactBatch(batch: Batch): Batch {
  return { ...batch, columns: batch.columns.map(compactColumn) };
}

function addArrays(column: Column, arrays: ColumnArray[]): void {
  if (column.valid) arrays.push(column.valid);
  if ("values" in column) arrays.push(column.values);
  if ("words" in column) arrays.push(column.words);
  if ("offsets" in column) arrays.push(column.offsets);
  if ("bytes" in column) arrays.push(column.bytes);
  if ("children" in column) for (const child of column.children) addArrays(child, arrays);
}

function compactColumn(original: Column): Column {
  const column = original.valid ? { ...original, valid: compact(original.valid) } : original;
  switch (column.layout) {
    case "number":
      return { ...column, values: compact(column.values) };
    case "long":
      return { ...column, values: compact(column.values) };
    case "decimal":
      return { ...column, words: compact(column.words) };
    case "bytes":
      return { ...column, offsets: compact(column.offsets), bytes: compact(column.bytes) };
    case "struct":
      return { ...column, children: column.children.map(compactColumn) };
    case "list": {
      const children = column.children.map(compactColumn);
      return { ...column, offsets: compact(column.offsets), children };
    }
  }
}

function compact<T extends ColumnArray>(array: T): T {
  if (array.byteLength === array.buffer.byteLength) return array;
  const copy = allocateLike(array, array.length);
  (copy as { set(source: T): void }).set(array);
  return copy;
}
