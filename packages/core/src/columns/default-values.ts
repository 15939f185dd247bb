import { childFields } from "../schema/data-types.js";
import type { DataType, DefaultValue } from "../schema/types.js";
import type { Scalar } from "./column.js";

/** A field's default as a scalar of `type`, which may hold only some fields of a struct. */
export function defaultScalar(given: DefaultValue | undefined, type: DataType): Scalar {
  const value = (given?.value ?? null) as Scalar;
  if (!given || value === null || type.kind !== "struct") return value;
  const own = childFields(given.type);
  return type.fields.map((wanted) => {
    const at = own.findIndex(({ id }) => id === wanted.id);
    const member = at < 0 ? undefined : { type: own[at].type, value: (value as Scalar[])[at] };
    return defaultScalar(member, wanted.type);
  });
}
