/**
 * Values such as `null`, `[]`, `{}` and `[{ a: null }]` do not show a type. A new field that has had
 * only such values cannot become a column yet.
 */
import { childFields, isNested, withChildFields } from "./data-types.js";
import type { DataType, Schema } from "./types.js";

export function hasType(type: DataType): boolean {
  if (!isNested(type)) return type.kind !== "void";
  return childFields(type).some((child) => hasType(child.type));
}

/** Leaves out the fields that have no type, nested ones too. Gives `fields` itself if all have one. */
export function typedFields(fields: Schema): Schema {
  const typed = fields.flatMap((field) => {
    if (!hasType(field.type)) return [];
    const type = typedParts(field.type);
    return type === field.type ? field : { ...field, type };
  });
  return isSame(typed, fields) ? fields : typed;
}

function typedParts(type: DataType): DataType {
  const before = childFields(type);
  // A map whose keys have a type holds data, even if its values have none.
  const after =
    type.kind === "struct"
      ? typedFields(before)
      : before.map((child) => typedFields([child])[0] ?? child);
  return isSame(after, before) ? type : withChildFields(type, after);
}

function isSame(fields: Schema, others: Schema): boolean {
  return fields.length === others.length && fields.every((field, i) => field === others[i]);
}
