import { VarveError } from "#errors";
import { sameType } from "../schema/data-types.js";
import { typeToString } from "../schema/type-text.js";
import { allocateLike, checkOffset } from "./buffers.js";
import type { Batch, BytesColumn, Column, DecimalColumn, ListColumn } from "./column.js";
import type { LongColumn, NumberArray, NumberColumn, StructColumn } from "./column.js";
import { newArray } from "./scratch.js";
import { slice } from "./slice.js";

/** Joins one or more columns of one type. */
export function concat(columns: readonly Column[]): Column {
  if (columns.length === 0) throw cannotJoin("no columns");
  if (columns.length === 1) return columns[0];
  const { type } = columns[0];
  const other = columns.find((column) => !sameType(column.type, type));
  if (other) throw cannotJoin(`${typeToString(type)} and ${typeToString(other.type)} columns`);
  return join(columns);
}

/** Joins one or more batches that have the same columns in the same order. */
export function concatBatches(batches: readonly Batch[]): Batch {
  if (batches.length === 0) throw cannotJoin("no batches");
  if (batches.length === 1) return batches[0];
  const { fields } = batches[0];
  const matches = (batch: Batch) =>
    batch.fields.length === fields.length &&
    batch.fields.every(({ name }, i) => name === fields[i].name);
  if (!batches.every(matches)) throw cannotJoin("batches with different columns");
  const columns = fields.map((_, i) => concat(batches.map((batch) => batch.columns[i])));
  return { fields, columns, length: totalLength(batches) };
}

function cannotJoin(what: string): VarveError {
  return new VarveError("INTERNAL", `Cannot join ${what}. Please report this as a bug in Varve.`);
}

function totalLength(parts: readonly { length: number }[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

function join(columns: readonly Column[]): Column {
  const { type, layout } = columns[0];
  const length = totalLength(columns);
  const valid = joinValidity(columns, length);
  const base = valid ? { type, length, valid } : { type, length };
  switch (layout) {
    case "number": {
      const parts = (columns as NumberColumn[]).map((c) => c.values.subarray(0, c.length));
      return { layout, ...base, values: joinArrays(parts) };
    }
    case "long": {
      const parts = (columns as LongColumn[]).map((c) => c.values.subarray(0, c.length));
      return { layout, ...base, values: joinArrays(parts) };
    }
    case "decimal": {
      const parts = (columns as DecimalColumn[]).map((c) => c.words.subarray(0, 2 * c.length));
      return { layout, ...base, words: joinArrays(parts) };
    }
    case "bytes": {
      const offsets = joinOffsets(columns as BytesColumn[], length);
      const parts = (columns as BytesColumn[]).map((c) => c.bytes.subarray(0, c.offsets[c.length]));
      return { layout, ...base, offsets, bytes: joinArrays(parts) };
    }
    case "struct": {
      const structs = columns as StructColumn[];
      const children = structs[0].children.map((_, i) => join(structs.map((c) => c.children[i])));
      return { layout, ...base, children };
    }
    case "list": {
      const lists = columns as ListColumn[];
      const offsets = joinOffsets(lists, length);
      const children = lists[0].children.map((_, i) =>
        join(lists.map((list) => slice(list.children[i], 0, list.offsets[list.length]))),
      );
      return { layout, ...base, offsets, children };
    }
  }
}

function joinValidity(columns: readonly Column[], length: number): Uint8Array | undefined {
  if (!columns.some((column) => column.valid)) return undefined;
  const valid = newArray(Uint8Array, length).fill(1);
  let at = 0;
  for (const column of columns) {
    if (column.valid) valid.set(column.valid.subarray(0, column.length), at);
    at += column.length;
  }
  return valid;
}

function joinArrays<T extends NumberArray | BigInt64Array>(parts: readonly T[]): T {
  const joined = allocateLike(parts[0], totalLength(parts));
  let at = 0;
  for (const part of parts) {
    (joined as { set(part: T, at: number): void }).set(part, at);
    at += part.length;
  }
  return joined;
}

function joinOffsets(columns: readonly (BytesColumn | ListColumn)[], rows: number): Int32Array {
  const joined = newArray(Int32Array, rows + 1);
  let at = 0;
  for (const { offsets, length } of columns) {
    const base = joined[at];
    checkOffset(base + offsets[length]);
    for (let row = 1; row <= length; row++) joined[at + row] = base + offsets[row];
    at += length;
  }
  return joined;
}
