import { childFields, isNested, STRING, withChildFields } from "./data-types.js";
import { findField, mapFields } from "./lookup.js";
import type { DataType, Schema } from "./types.js";

/**
 * Merges the schemas that were inferred from two chunks of the same input. Later rows can add
 * fields, give a type to a column of nulls, or turn a long into a double.
 */
export function commonFields(earlier: Schema, later: Schema): Schema {
  const widened = earlier.map((field) => {
    const other = findField(later, field.name);
    return other ? { ...field, type: commonType(field.type, other.type) } : field;
  });
  return [...widened, ...later.filter(({ name }) => !findField(earlier, name))];
}

/** Gives a type to the columns and nested fields that have held nothing but nulls. */
export function voidAsString(fields: Schema): Schema {
  return mapFields(fields, (field) =>
    field.type.kind === "void" ? { ...field, type: STRING } : field,
  );
}

function commonType(earlier: DataType, later: DataType): DataType {
  if (earlier.kind === "void" || (earlier.kind === "long" && later.kind === "double")) return later;
  if (earlier.kind !== later.kind || !isNested(later)) return earlier;
  return withChildFields(earlier, commonFields(childFields(earlier), childFields(later)));
}
