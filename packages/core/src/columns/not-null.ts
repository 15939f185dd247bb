import { childFields, isNested } from "../schema/data-types.js";
import type { Field, FieldPath, Schema } from "../schema/types.js";
import type { Batch, Column } from "./column.js";

interface Violation {
  readonly row: number;
  readonly path: FieldPath;
}

/** A mask of the rows to check. A null inside a null struct, array or map is not a violation. */
type Reachable = Uint8Array | undefined;

/** The first row with a null where `batch.fields` allows none. */
export function firstNullViolation(batch: Batch): Violation | undefined {
  return firstAmong(batch.fields, batch.columns, undefined);
}

function firstAmong(fields: Schema, columns: readonly Column[], reachable: Reachable) {
  let first: Violation | undefined;
  fields.forEach((field, index) => {
    const column = columns[index];
    const own = field.nullable ? undefined : firstNull(column, reachable);
    for (const found of [own, firstInside(field, column, reachable)]) {
      if (found && (!first || found.row < first.row)) {
        first = { row: found.row, path: [field.name, ...found.path] };
      }
    }
  });
  return first;
}

function firstNull({ valid, length }: Column, reachable: Reachable): Violation | undefined {
  if (!valid) return undefined;
  for (let row = valid.indexOf(0); row >= 0 && row < length; row = valid.indexOf(0, row + 1)) {
    if (reachable?.[row] !== 0) return { row, path: [] };
  }
  return undefined;
}

function firstInside({ type }: Field, column: Column, reachable: Reachable): Violation | undefined {
  if (!("children" in column) || !isNested(type) || type.kind === "variant") return undefined;
  const { valid } = column;
  const present =
    valid && reachable ? valid.map((v, row) => v & reachable[row]) : (valid ?? reachable);
  if (column.layout === "struct") return firstAmong(childFields(type), column.children, present);
  const { offsets, length } = column;
  const entries = present && new Uint8Array(column.children[0].length);
  for (let row = 0; entries && row < length; row++) {
    if (present[row]) entries.fill(1, offsets[row], offsets[row + 1]);
  }
  const found = firstAmong(childFields(type), column.children, entries);
  return found && { ...found, row: offsets.findIndex((offset) => offset > found.row) - 1 };
}
