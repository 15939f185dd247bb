/**
 * Takes a column apart into Parquet's leaves, as in the Dremel paper.
 *
 * A leaf has an entry for each of its values, and for each null or empty list on the way down to it.
 * An entry's definition level counts the optional and repeated nodes that are present above it. Its
 * repetition level is the depth of the list that it adds an item to, or 0 if it starts a row.
 *
 * Each loop has a function of its own that takes only arrays. V8 otherwise discards its optimised
 * code at every call, when the lines after the loop meet an object of another shape.
 */
import { countNulls } from "../../columns/arrow/bitmaps.js";
import type { Column, ListColumn } from "../../columns/column.js";
import { newArray } from "../../columns/scratch.js";
import { take } from "../../columns/take.js";
import type { Field } from "../../schema/types.js";
import { partsOf, storedMembers } from "./schema-elements.js";

export interface Levels {
  readonly count: number;
  readonly maxDef: number;
  readonly maxRep: number;
  /** Absent if every entry is at `maxDef`. */
  readonly defs?: Uint8Array;
  /** Absent outside lists. */
  readonly reps?: Uint8Array;
}

export interface ShreddedLeaf extends Levels {
  /** The values alone, without any null. */
  readonly values: Column;
}

interface Entries extends Levels {
  /** The row of the current column for each entry at `maxDef`. Absent if it is the entry's number. */
  readonly rows?: Int32Array;
}

/** Returns the field's leaves in the order of the file's schema. */
export function shred(field: Field, column: Column): ShreddedLeaf[] {
  return descend(field, column, { count: column.length, maxDef: 0, maxRep: 0 });
}

function descend({ type, nullable }: Field, column: Column, above: Entries): ShreddedLeaf[] {
  const entries = nullable ? withNulls(above, column) : above;
  if (!("children" in column)) return [{ ...entries, values: presentValues(column, entries) }];
  const parts = partsOf(type);
  const inner = column.layout === "list" ? withItems(entries, column) : entries;
  return (column.layout === "list" ? parts : storedMembers(parts)).flatMap((part) =>
    descend(part, column.children[parts.indexOf(part)], inner),
  );
}

function withNulls(entries: Entries, column: Column): Entries {
  const { count, maxDef, defs, rows } = entries;
  const valid = countNulls(column) > 0 ? column.valid : undefined;
  const deeper = { ...entries, maxDef: maxDef + 1 };
  if (!valid && !defs) return deeper;
  if (maxDef === 0) return { ...deeper, defs: valid!.subarray(0, count) };
  const levels = newArray(Uint8Array, count);
  const above = defs ?? levels.fill(maxDef);
  if (!valid) deepenAll(above, maxDef, levels);
  else if (rows) deepenItems(above, maxDef, levels, valid, rows);
  else deepenRows(above, maxDef, levels, valid);
  return { ...deeper, defs: levels };
}

function deepenAll(defs: Uint8Array, maxDef: number, levels: Uint8Array): void {
  for (let i = 0; i < levels.length; i++) levels[i] = defs[i] + +(defs[i] === maxDef);
}

function deepenRows(defs: Uint8Array, maxDef: number, levels: Uint8Array, valid: Uint8Array): void {
  for (let i = 0; i < levels.length; i++) levels[i] = defs[i] + (+(defs[i] === maxDef) & valid[i]);
}

function deepenItems(
  defs: Uint8Array,
  maxDef: number,
  levels: Uint8Array,
  valid: Uint8Array,
  rows: Int32Array,
): void {
  for (let i = 0; i < levels.length; i++) {
    levels[i] = defs[i] + (+(defs[i] === maxDef) & valid[rows[i]]);
  }
}

function withItems(entries: Entries, { offsets, length }: ListColumn): Entries {
  const { count, maxDef, maxRep, defs, reps, rows } = entries;
  const room = count + offsets[length];
  const items = {
    defs: newArray(Uint8Array, room).fill(maxDef + 1),
    reps: newArray(Uint8Array, room).fill(maxRep + 1),
    rows: newArray(Int32Array, room),
  };
  const lists = {
    defs: defs ?? newArray(Uint8Array, count).fill(maxDef),
    reps: reps ?? newArray(Uint8Array, count),
    rows: rows ?? countUp(newArray(Int32Array, count)),
  };
  const found = listItems(lists, maxDef, offsets, items);
  return {
    count: found,
    maxDef: maxDef + 1,
    maxRep: maxRep + 1,
    defs: items.defs.subarray(0, found),
    reps: items.reps.subarray(0, found),
    rows: items.rows,
  };
}

type EntryArrays = Required<Pick<Entries, "defs" | "reps" | "rows">>;

/** `items` comes filled with the levels of an item that is not the first of its list. */
function listItems(lists: EntryArrays, maxDef: number, offsets: Int32Array, items: EntryArrays) {
  let at = 0;
  for (let i = 0; i < lists.defs.length; i++) {
    const level = lists.defs[i];
    const row = lists.rows[i];
    const end = offsets[row + 1];
    let item = offsets[row];
    items.reps[at] = lists.reps[i];
    if (level < maxDef || item === end) items.defs[at++] = level;
    else while (item < end) items.rows[at++] = item++;
  }
  return at;
}

function countUp(rows: Int32Array): Int32Array {
  for (let i = 0; i < rows.length; i++) rows[i] = i;
  return rows;
}

function presentValues(column: Column, { count, maxDef, defs, rows }: Entries): Column {
  const values = { ...column, valid: undefined };
  if (!defs) return values;
  const present = newArray(Uint32Array, count + 1);
  const found = findPresent(defs, maxDef, rows ?? countUp(newArray(Int32Array, count)), present);
  return found === column.length ? values : take(values, present.subarray(0, found));
}

function findPresent(defs: Uint8Array, maxDef: number, rows: Int32Array, present: Uint32Array) {
  let found = 0;
  for (let i = 0; i < defs.length; i++) {
    present[found] = rows[i];
    found += +(defs[i] === maxDef);
  }
  return found;
}
