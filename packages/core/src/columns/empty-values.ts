import { VarveError } from "#errors";
import type { Column } from "./column.js";

/** A new field with no type gets no column and later reads as null, which is wrong for `[]` or `{}`. */
export function refuseEmptyValues(column: Column, name: string): void {
  if (column.type.kind === "void" || column.length === 0 || column.valid?.includes(1) === false)
    return;
  throw new VarveError(
    "SCHEMA_MISMATCH",
    `The new field "${name}" has only empty values, such as [] or {}, which show no type. Add it to the table with its type, or leave it out.`,
    { details: { column: name } },
  );
}
