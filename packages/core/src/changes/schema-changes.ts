import { childFields } from "../schema/data-types.js";
import { isWidening } from "../schema/evolve.js";
import { findField, pathToString } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import type { Field, FieldPath, Schema } from "../schema/types.js";

/**
 * Whether fields from two versions of a schema are the same stored column, even if it was renamed.
 */
export function isSameColumn(a: Field, b: Field): boolean {
  if (a.id !== undefined && b.id !== undefined) return a.id === b.id;
  return (a.physicalName ?? a.name) === (b.physicalName ?? b.name);
}

export interface SchemaComparison {
  /** The top-level columns that matter; all of them if left out. */
  readonly columns?: Schema;
  /** Makes a renamed column count as a dropped one. */
  readonly byName?: boolean;
}

/**
 * Returns the reason why rows of `older` cannot be read as rows of `newer`, or undefined if they
 * can.
 */
export function incompatibility(
  older: Schema,
  newer: Schema,
  { columns, byName = false }: SchemaComparison,
): string | undefined {
  if (older === newer) return undefined;
  const matters = (field: Field) =>
    !columns || findField(columns, field.name) || columns.some((c) => isSameColumn(c, field));
  return compareFields(older.filter(matters), newer.filter(matters), [], byName);
}

function compareFields(older: Schema, newer: Schema, parent: FieldPath, byName: boolean) {
  const matches = (a: Field, b: Field) => (byName ? a.name === b.name : isSameColumn(a, b));
  const named = (field: Field) => `column ${pathToString([...parent, field.name])}`;
  for (const old of older) {
    const now = newer.find((field) => matches(old, field));
    if (!now) return `${named(old)} was ${byName ? "renamed or dropped" : "dropped"}`;
    const reason = compareTypes(old, now, [...parent, old.name], byName);
    if (reason) return reason;
    if (!byName && old.nullable && !now.nullable) return `${named(old)} became NOT NULL`;
  }
  const required = newer.find(
    (now) => !now.nullable && !now.initialDefault && !older.some((old) => matches(old, now)),
  );
  return required && !byName ? `the NOT NULL ${named(required)} was added` : undefined;
}

function compareTypes(
  old: Field,
  now: Field,
  path: FieldPath,
  byName: boolean,
): string | undefined {
  const [from, to] = [old.type, now.type];
  if (from.kind === "struct" && to.kind === "struct") {
    return compareFields(from.fields, to.fields, path, byName);
  }
  if (from.kind === to.kind && (from.kind === "array" || from.kind === "map")) {
    const parts = childFields(to);
    return childFields(from)
      .map((part, index) => compareTypes(part, parts[index], [...path, part.name], byName))
      .find(Boolean);
  }
  if (typeToString(from) === typeToString(to) || isWidening(from, to)) return undefined;
  if (from.kind === "void" || (from.kind === "date" && to.kind === "timestamp_ns"))
    return undefined;
  return `column ${pathToString(path)} changed from ${typeToString(from)} to ${typeToString(to)}`;
}
