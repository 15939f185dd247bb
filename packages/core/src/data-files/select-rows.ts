/**
 * Applies a read's deletes and filter to decoded rows, in any file format. The filter's columns are
 * asked for first, so a reader that decodes lazily skips the others when no row matches.
 */
import type { Batch, Column } from "../columns/column.js";
import { complementPositions, positionsBetween, subtractPositions } from "../columns/positions.js";
import { selectedRows, take, takeBatch } from "../columns/take.js";
import type { BoundExpression } from "../expression/bound.js";
import { matchingRows } from "../expression/evaluate.js";
import { referencedColumns } from "../expression/references.js";
import type { Schema } from "../schema/types.js";
import type { ReadOptions } from "./file-reader.js";

/** `ReadOptions` with columns as indexes into `fields`. */
export interface RowSelection {
  readonly fields: Schema;
  readonly keep?: Uint32Array;
  readonly drop?: Uint32Array;
  readonly filter?: { readonly predicate: BoundExpression; readonly columns: readonly number[] };
  readonly output: readonly number[];
  readonly positions: boolean;
}

export interface SelectedRows {
  readonly columns: readonly Column[];
  readonly length: number;
  readonly positions?: Uint32Array;
}

export function rowSelection(fields: Schema, options: ReadOptions): RowSelection {
  const { keep, drop, filter, positions = false } = options;
  const indexOf = (name: string) => fields.findIndex((field) => field.name === name);
  return {
    fields,
    keep,
    drop,
    filter: filter && {
      predicate: filter,
      columns: [...new Set(referencedColumns(filter))].map(indexOf),
    },
    output: options.output?.map(indexOf) ?? [...fields.keys()],
    positions,
  };
}

/**
 * Selects from the `length` rows that start at position `first` of the file. `column` decodes those
 * rows of one field. Returns undefined if no row is left.
 */
export function selectRows(
  selection: RowSelection,
  first: number,
  length: number,
  column: (index: number) => Column,
): SelectedRows | undefined {
  const picked = chooseRows(selection, first, length, column);
  if (picked?.length === 0) return undefined;
  return {
    columns: selection.output.map((index) =>
      picked ? take(column(index), picked) : column(index),
    ),
    length: picked?.length ?? length,
    positions: selection.positions
      ? picked
        ? shift(picked, first)
        : run(first, length)
      : undefined,
  };
}

/** The rows that `selectRows` takes, counted from `first`. Undefined means all of them. */
export function chooseRows(
  selection: RowSelection,
  first: number,
  length: number,
  column: (index: number) => Column,
): Uint32Array | undefined {
  let rows = liveRows(selection, first, length);
  if (selection.filter && rows?.length !== 0) {
    const { predicate, columns } = selection.filter;
    const fields = columns.map((index) => selection.fields[index]);
    rows = matching(predicate, { fields, columns: columns.map(column), length }, rows);
  }
  return rows?.length === length && length > 0 ? undefined : rows;
}

/** The rows that `keep` and `drop` leave, counted from `first`. Undefined means all of them. */
function liveRows({ keep, drop }: RowSelection, first: number, length: number) {
  const local = (all: Uint32Array) => shift(positionsBetween(all, first, first + length), -first);
  if (keep) return drop ? subtractPositions(local(keep), local(drop)) : local(keep);
  const dropped = drop && local(drop);
  return dropped?.length ? complementPositions(dropped, length) : undefined;
}

/** Deleted rows are taken out first, because the predicate could raise an error on one. */
function matching(predicate: BoundExpression, batch: Batch, live?: Uint32Array): Uint32Array {
  if (!live || live.length === batch.length) return selectedRows(matchingRows(predicate, batch));
  return selectedRows(matchingRows(predicate, takeBatch(batch, live))).map((row) => live[row]);
}

function run(first: number, length: number): Uint32Array {
  const positions = new Uint32Array(length);
  for (let i = 0; i < length; i++) positions[i] = first + i;
  return positions;
}

function shift(rows: Uint32Array, by: number): Uint32Array {
  const shifted = new Uint32Array(rows.length);
  for (let i = 0; i < rows.length; i++) shifted[i] = rows[i] + by;
  return shifted;
}
