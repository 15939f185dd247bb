/**
 * The sequence values of an upsert's changes, and each key's changes. Nothing here keeps an object
 * for each row, since collecting millions of those would hold the event loop.
 */
import type { Column, Scalar } from "../../columns/column.js";
import { rowComparator } from "../../columns/compare.js";
import { scalarReader } from "../../columns/scalars.js";
import { inRanges } from "../../runtime/steps.js";

/** With no columns, a row's position is its sequence value. */
export class Sequences {
  /** Gives null if all of the row's columns are. */
  readonly at: (row: number) => Scalar;
  /** Orders two rows as `scalarComparator` orders their values. */
  readonly compareRows: (a: number, b: number) => number;

  constructor(readonly columns: readonly Column[]) {
    const readers = columns.map(scalarReader);
    const comparators = columns.map((column) => rowComparator(column, column));
    if (columns.length <= 1) {
      this.at = readers.at(0) ?? ((row) => row);
      this.compareRows = comparators.at(0) ?? ((a, b) => a - b);
      return;
    }
    this.at = (row) => (this.isNull(row) ? null : readers.map((read) => read(row)));
    this.compareRows = (a, b) => {
      let order = 0;
      for (let i = 0; order === 0 && i < comparators.length; i++) order = comparators[i](a, b);
      return order;
    };
  }

  /** The first column that is null in `row`, or -1. */
  firstNull(row: number): number {
    const { columns } = this;
    for (let i = 0; i < columns.length; i++) if (isNullAt(columns[i], row)) return i;
    return -1;
  }

  isNull(row: number): boolean {
    return this.firstNull(row) === 0 && this.columns.every((column) => isNullAt(column, row));
  }
}

const isNullAt = ({ valid, type }: Column, row: number) =>
  valid?.[row] === 0 || type.kind === "void";

/** The arrays are by the key's id, but for `next`. */
export interface KeyChanges {
  readonly first: Int32Array;
  /** By row: the key's next row, or -1. */
  readonly next: Int32Array;
  /** Of two changes with one sequence value, a delete is the newer, and otherwise the later row. */
  readonly newest: Int32Array;
  /** 1 if another change has the sequence value of the newest. */
  readonly isTied: Uint8Array;
  /** 1 if a change has no sequence value. */
  readonly hasNull: Uint8Array;
}

/** `ids` gives each row's key, numbered in order of appearance. */
export async function changesByKey(
  ids: Int32Array,
  keyCount: number,
  sequences: Sequences,
  isDelete: (row: number) => boolean,
): Promise<KeyChanges> {
  const [first, last, newest] = [0, 1, 2].map(() => new Int32Array(keyCount));
  const [isTied, hasNull] = [0, 1].map(() => new Uint8Array(keyCount));
  const next = new Int32Array(ids.length);
  let seen = 0;
  await inRanges(ids.length, (start, end) => {
    next.fill(-1, start, end);
    for (let row = start; row < end; row++) {
      const key = ids[row];
      if (sequences.isNull(row)) hasNull[key] = 1;
      if (key === seen) {
        first[key] = last[key] = newest[key] = row;
        seen++;
        continue;
      }
      next[last[key]] = row;
      last[key] = row;
      const order = sequences.compareRows(row, newest[key]);
      if (order >= 0) isTied[key] = Number(order === 0);
      if (order > 0 || (order === 0 && !isDelete(newest[key]))) newest[key] = row;
    }
  });
  return { first, next, newest, isTied, hasNull };
}
