import { VarveError } from "#errors";
import { fieldAt, findField, parsePath, resolvePath } from "./lookup.js";
import type { Field, FieldPath, Schema } from "./types.js";

/** Finds the field that a user named. A column with that whole name wins over a dotted path. */
export function resolveColumn(schema: Schema, name: string): { path: FieldPath; field: Field } {
  const field = findField(schema, name);
  return field ? { path: [field.name], field } : resolvePath(schema, parsePath(name));
}

/** Like `resolveColumn`, but refuses a field inside an array or a map. */
export function resolveStructPath(schema: Schema, name: string): { path: FieldPath; field: Field } {
  const resolved = resolveColumn(schema, name);
  for (let depth = 1; depth < resolved.path.length; depth++) {
    const { kind } = fieldAt(schema, resolved.path.slice(0, depth))!.type;
    if (kind !== "struct") {
      throw new VarveError(
        "INVALID_ARGUMENT",
        `${name} lies inside an array or map. Name the whole ${kind}.`,
      );
    }
  }
  return resolved;
}
