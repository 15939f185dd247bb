/** Refuses the source rows that an upsert would double, or whose stored values it would lose. */
import { VarveError } from "#errors";
import { columnNamed } from "../columns/batch.js";
import { emptyAsNullFields, emptyRows } from "../engine/empty-partitions.js";
import type { TableState } from "../format/table-state.js";
import { findField, requireField } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";
import type { MergeSource } from "./merge/source.js";

/** A key that is null, or is stored as null, matches nothing, so each run would insert it again. */
export function refuseMissingKeys(
  { batch, inputRows }: MergeSource,
  on: readonly string[],
  state: TableState,
): void {
  for (const key of on) {
    const { name } = requireField(state.definition.schema, key);
    const column = columnNamed(batch, requireField(batch.fields, key).name);
    const nullAt = column.valid?.indexOf(0) ?? -1;
    if (nullAt >= 0) throw unmatchableKey(inputRows[nullAt], name, "null");
    if (!emptyAsNullFields(state).some((field) => field.name === name)) continue;
    const emptyAt = emptyRows(column).indexOf(1);
    if (emptyAt >= 0) throw unmatchableKey(inputRows[emptyAt], name, "empty");
  }
}

export function unmatchableKey(row: number, column: string, kind: "null" | "empty"): VarveError {
  const problem =
    kind === "null"
      ? `a null key in "${column}"`
      : `an empty key in the partition column "${column}", which the table stores as null`;
  return new VarveError(
    "INVALID_VALUE",
    `Row ${row} has ${problem}. It matches no row, so each run would insert it again. Give it a value, or append the row. Nothing was written.`,
    { details: { row, column } },
  );
}

/** An equality delete removes the old row unread, so a value that the new row lacks would be lost. */
export function refusePartialRows(
  { batch, omitted, inputRows }: MergeSource,
  schema: Schema,
  markers: ArrayLike<number> | undefined,
): void {
  for (const { name } of schema) {
    const given = findField(batch.fields, name);
    const mask = given && omitted.get(given.name);
    if (given && !mask) continue;
    const row = inputRows.find((_, index) => !markers?.[index] && (!mask || mask[index] === 1));
    if (row === undefined) continue;
    throw new VarveError(
      "SCHEMA_MISMATCH",
      `Row ${row} leaves out "${name}". With equalityDeletes (--equality-deletes) it replaces the whole row, so the stored value would be lost. Give every column, if only as null, or upsert without that option. Nothing was written.`,
      { details: { row, column: name } },
    );
  }
}
