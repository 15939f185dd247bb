/** Delta stores an empty string or binary value in a partition column as null. */
import type { BytesColumn, Column } from "../columns/column.js";
import type { TableState } from "../format/table-state.js";
import type { Field } from "../schema/types.js";

/** The columns whose empty values the table stores as null. */
export function emptyAsNullFields({ definition, capabilities }: TableState): Field[] {
  if (!capabilities.emptyPartitionIsNull) return [];
  return definition.schema.filter(
    ({ name, type }) =>
      (type.kind === "string" || type.kind === "binary") && definition.partitionBy.includes(name),
  );
}

/** 1 for each row whose value is empty, but not null. */
export function emptyRows(column: Column): Uint8Array {
  const { offsets, valid, length } = column as BytesColumn;
  return new Uint8Array(length).map((_, row) =>
    Number(offsets[row] === offsets[row + 1] && valid?.[row] !== 0),
  );
}
