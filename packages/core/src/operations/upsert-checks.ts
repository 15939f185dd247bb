/** Refuses the source rows that an upsert would double, or whose stored values it would lose. */
import { VarveError } from "#errors";
import { columnNamed } from "../columns/batch.js";
import { scalarsOf } from "../columns/scalars.js";
import type { TableState } from "../format/table-state.js";
import { findField, requireField } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";
import type { MergeSource } from "./merge/source.js";

/** A key that is null, or is stored as null, matches nothing, so each run would insert it again. */
export function refuseMissingKeys(
  { batch, inputRows }: MergeSource,
  on: readonly string[],
  { definition, capabilities }: TableState,
): void {
  for (const key of on) {
    const { name, type } = requireField(definition.schema, key);
    const column = columnNamed(batch, requireField(batch.fields, key).name);
    const refuse = (index: number, problem: string) => {
      if (index < 0) return;
      const row = inputRows[index];
      throw new VarveError(
        "INVALID_VALUE",
        `Row ${row} has ${problem}. It matches no row, so each run would insert it again. Give it a value, or append the row. Nothing was written.`,
        { details: { row, column: name } },
      );
    };
    refuse(column.valid?.indexOf(0) ?? -1, `a null key in "${name}"`);
    const losesEmpty = capabilities.emptyPartitionIsNull && definition.partitionBy.includes(name);
    if (!losesEmpty || (type.kind !== "string" && type.kind !== "binary")) continue;
    refuse(
      scalarsOf(column).findIndex((value) => (value as string | Uint8Array).length === 0),
      `an empty key in the partition column "${name}", which the table stores as null`,
    );
  }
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
