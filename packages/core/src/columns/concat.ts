import { VarveError } from "#errors";
import { runAtOnce, type Steps } from "../runtime/steps.js";
import { sameType } from "../schema/data-types.js";
import { typeToString } from "../schema/type-text.js";
import { allocateLike, checkOffset } from "./buffers.js";
import type { Batch, BytesColumn, Column, DecimalColumn, ListColumn } from "./column.js";
import type { LongColumn, NumberArray, NumberColumn, StructColumn } from "./column.js";
import { newArray } from "./scratch.js";
import { slice } from "./slice.js";

/** Copying fewer bytes is not worth a pause. */
const STEP_BYTES = 65_536;

/** Joins one or more columns of one type. */
export function concat(columns: readonly Column[]): Column {
  return columns.length === 1 ? columns[0] : runAtOnce(concatSteps(columns));
}

export function* concatSteps(columns: readonly Column[]): Steps<Column> {
  if (columns.length === 0) throw cannotJoin("no columns");
  if (columns.length === 1) return columns[0];
  const { type } = columns[0];
  const other = columns.find((column) => !sameType(column.type, type));
  if (other) throw cannotJoin(`${typeToString(type)} and ${typeToString(other.type)} columns`);
  return yield* join(columns);
}

/** Joins one or more batches that have the same columns in the same order. */
export function concatBatches(batches: readonly Batch[]): Batch {
  return runAtOnce(concatBatchSteps(batches));
}

export function* concatBatchSteps(batches: readonly Batch[]): Steps<Batch> {
  if (batches.length === 0) throw cannotJoin("no batches");
  if (batches.length === 1) return batches[0];
  const { fields } = batches[0];
  const matches = (batch: Batch) =>
    batch.fields.length === fields.length &&
    batch.fields.every(({ name }, i) => name === fields[i].name);
  if (!batches.every(matches)) throw cannotJoin("batches with different columns");
  const columns: Column[] = [];
  for (const i of fields.keys())
    columns.push(yield* concatSteps(batches.map((batch) => batch.columns[i])));
  return { fields, columns, length: totalLength(batches) };
}

function cannotJoin(what: string): VarveError {
  return new VarveError("INTERNAL", `Cannot join ${what}. Please report this as a bug in Varve.`);
}

function totalLength(parts: readonly { length: number }[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

function* join(columns: readonly Column[]): Steps<Column> {
  const { type, layout } = columns[0];
  const length = totalLength(columns);
  const valid = joinValidity(columns, length);
  const base = valid ? { type, length, valid } : { type, length };
  switch (layout) {
    case "number": {
      const parts = (columns as NumberColumn[]).map((c) => c.values.subarray(0, c.length));
      return { layout, ...base, values: yield* joinArrays(parts) };
    }
    case "long": {
      const parts = (columns as LongColumn[]).map((c) => c.values.subarray(0, c.length));
      return { layout, ...base, values: yield* joinArrays(parts) };
    }
    case "decimal": {
      const parts = (columns as DecimalColumn[]).map((c) => c.words.subarray(0, 2 * c.length));
      return { layout, ...base, words: yield* joinArrays(parts) };
    }
    case "bytes": {
      const offsets = yield* joinOffsets(columns as BytesColumn[], length);
      const parts = (columns as BytesColumn[]).map((c) => c.bytes.subarray(0, c.offsets[c.length]));
      return { layout, ...base, offsets, bytes: yield* joinArrays(parts) };
    }
    case "struct": {
      const structs = columns as StructColumn[];
      const children: Column[] = [];
      for (const i of structs[0].children.keys())
        children.push(yield* join(structs.map((c) => c.children[i])));
      return { layout, ...base, children };
    }
    case "list": {
      const lists = columns as ListColumn[];
      const offsets = yield* joinOffsets(lists, length);
      const children: Column[] = [];
      for (const i of lists[0].children.keys()) {
        const items = lists.map((list) => slice(list.children[i], 0, list.offsets[list.length]));
        children.push(yield* join(items));
      }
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

function* joinArrays<T extends NumberArray | BigInt64Array>(parts: readonly T[]): Steps<T> {
  const joined = allocateLike(parts[0], totalLength(parts));
  let [at, paused] = [0, 0];
  for (const part of parts) {
    (joined as { set(part: T, at: number): void }).set(part, at);
    at += part.length;
    if ((at - paused) * part.BYTES_PER_ELEMENT < STEP_BYTES) continue;
    paused = at;
    yield;
  }
  return joined;
}

function* joinOffsets(
  columns: readonly (BytesColumn | ListColumn)[],
  rows: number,
): Steps<Int32Array> {
  const joined = newArray(Int32Array, rows + 1);
  let [at, paused] = [0, 0];
  for (const { offsets, length } of columns) {
    checkOffset(joined[at] + offsets[length]);
    appendOffsets(offsets, length, joined, at);
    at += length;
    if ((at - paused) * joined.BYTES_PER_ELEMENT < STEP_BYTES) continue;
    paused = at;
    yield;
  }
  return joined;
}

function appendOffsets(offsets: Int32Array, length: number, joined: Int32Array, at: number): void {
  const base = joined[at];
  for (let row = 1; row <= length; row++) joined[at + row] = base + offsets[row];
}
