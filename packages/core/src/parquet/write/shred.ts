/**
 * Takes a column apart into Parquet's leaves, as in the Dremel paper.
 *
 * A leaf has an entry for each of its values, and for each null or empty list on the way down to it.
 * An entry's definition level counts the optional and repeated nodes that are present above it. Its
 * repetition level is the depth of the list that it adds an item to, or 0 if it starts a row.
 */
import { countNulls } from "../../columns/arrow/bitmaps.js";
import type { Column, ListColumn } from "../../columns/column.js";
import { newArray } from "../../columns/scratch.js";
import { selectedRows, take } from "../../columns/take.js";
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
  for (let i = 0; i < count; i++) {
    const level = defs ? defs[i] : maxDef;
    levels[i] = level < maxDef ? level : level + (valid ? valid[rows ? rows[i] : i] : 1);
  }
  return { ...deeper, defs: levels };
}

function withItems(entries: Entries, { offsets, length }: ListColumn): Entries {
  const { count, maxDef, maxRep, defs, reps, rows } = entries;
  const room = count + offsets[length];
  const itemDefs = newArray(Uint8Array, room);
  const itemReps = newArray(Uint8Array, room);
  const items = newArray(Int32Array, room);
  let at = 0;
  for (let i = 0; i < count; i++) {
    const level = defs ? defs[i] : maxDef;
    const row = rows ? rows[i] : i;
    const first = at;
    if (level < maxDef || offsets[row] === offsets[row + 1]) itemDefs[at++] = level;
    else {
      for (let item = offsets[row], end = offsets[row + 1]; item < end; item++, at++) {
        itemDefs[at] = maxDef + 1;
        itemReps[at] = maxRep + 1;
        items[at] = item;
      }
    }
    itemReps[first] = reps ? reps[i] : 0;
  }
  return {
    count: at,
    maxDef: maxDef + 1,
    maxRep: maxRep + 1,
    defs: itemDefs.subarray(0, at),
    reps: itemReps.subarray(0, at),
    rows: items,
  };
}

function presentValues(column: Column, { count, maxDef, defs, rows }: Entries): Column {
  const values = { ...column, valid: undefined };
  if (!defs) return values;
  if (maxDef === 1 && !rows) return take(values, selectedRows(defs));
  const present = newArray(Uint32Array, count + 1);
  let found = 0;
  for (let i = 0; i < count; i++) {
    present[found] = rows ? rows[i] : i;
    found += +(defs[i] === maxDef);
  }
  return found === column.length ? values : take(values, present.subarray(0, found));
}
