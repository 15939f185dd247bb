import {
  childFields,
  isNanos,
  isNested,
  TIMESTAMP,
  TIMESTAMP_NTZ,
  withChildFields,
} from "./data-types.js";
import { findField } from "./lookup.js";
import type { Schema } from "./types.js";

/**
 * An input's fields, with nanoseconds only where the table has them. Many tools label every
 * timestamp as nanoseconds, so the label alone must not give a new column a type that few tables have.
 */
export function inTablePrecision(fields: Schema, table: Schema): Schema {
  return fields.map((field) => {
    const { type } = field;
    if (!isNested(type) && !isNanos(type)) return field;
    const known = findField(table, field.name)?.type;
    if (isNested(type)) {
      const children = inTablePrecision(childFields(type), known ? childFields(known) : []);
      return { ...field, type: withChildFields(type, children) };
    }
    if (known && isNanos(known)) return field;
    return { ...field, type: type.kind === "timestamp_ns" ? TIMESTAMP_NTZ : TIMESTAMP };
  });
}
