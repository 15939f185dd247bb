/**
 * Spark stores `char(n)` and `varchar(n)` as `string`, and keeps the declared type of the whole
 * top-level column as text in its metadata. These functions move lengths between that text and the
 * type, so that the text follows a change to a nested field.
 */
import { isVarveError } from "#errors";
import { childFields, isNested, STRING, withChildFields } from "./data-types.js";
import { isLimitedString, readTypeText } from "./ddl-parser.js";
import { printType } from "./ddl-printer.js";
import { findField } from "./lookup.js";
import type { DataType, Field } from "./types.js";

const DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING";

export function hasLengths(type: DataType): boolean {
  return isLimitedString(type) || childFields(type).some((child) => hasLengths(child.type));
}

export function withoutLengths(type: DataType): DataType {
  if (!isNested(type)) return isLimitedString(type) ? STRING : type;
  const children = childFields(type).map((child) => ({
    ...child,
    type: withoutLengths(child.type),
  }));
  return withChildFields(type, children);
}

/** Moves the lengths in a top-level column's type into its metadata. */
export function recordLengths(field: Field): Field {
  if (!hasLengths(field.type)) return field;
  const native = { ...field.native, [DECLARED_TYPE]: printType(field.type, "spark") };
  return { ...field, type: withoutLengths(field.type), native };
}

/** The reverse of `recordLengths`. */
export function restoreLengths(field: Field): Field {
  const { native: { [DECLARED_TYPE]: text, ...native } = {}, ...rest } = field;
  if (typeof text !== "string") return field;
  try {
    const type = copyLengths(readTypeText(text), field.type);
    return Object.keys(native).length > 0 ? { ...rest, type, native } : { ...rest, type };
  } catch (error) {
    // Spark does not quote unusual nested names in this text, so it may not parse. Keep it as it
    // is.
    if (isVarveError(error)) return field;
    throw error;
  }
}

function copyLengths(declared: DataType, type: DataType): DataType {
  if (declared.kind !== type.kind) return type;
  if (isLimitedString(declared)) return declared;
  const declaredChildren = childFields(declared);
  const children = childFields(type).map((child) => {
    const match = findField(declaredChildren, child.name);
    return match ? { ...child, type: copyLengths(match.type, child.type) } : child;
  });
  return withChildFields(type, children);
}
