import { VarveError } from "#errors";
import { childFields, isNested, withChildFields } from "./data-types.js";
import type { Field, FieldPath, Schema } from "./types.js";

export interface LocatedField {
  readonly path: FieldPath;
  readonly field: Field;
}

const MAX_SUGGESTIONS = 10;

/** The field with exactly this name, or else the one that differs only in case. */
export function findField(fields: Schema, name: string): Field | undefined {
  const exact = fields.find((field) => field.name === name);
  if (exact) return exact;
  const lowerName = name.toLowerCase();
  return fields.find((field) => field.name.toLowerCase() === lowerName);
}

export function requireField(fields: Schema, name: string, parent: FieldPath = []): Field {
  const field = findField(fields, name);
  if (field) return field;
  const column = pathToString([...parent, name]);
  throw new VarveError(
    "UNKNOWN_COLUMN",
    `There is no column ${column}. ${suggest(fields, name, parent)}`,
    { details: { column } },
  );
}

function suggest(fields: Schema, name: string, parent: FieldPath): string {
  const show = (field: Field) => pathToString([...parent, field.name]);
  if (fields.length === 0) {
    return parent.length > 0 ? `${pathToString(parent)} has no fields.` : "There are no columns.";
  }
  const wanted = name.toLowerCase();
  const allowedEdits = Math.min(3, Math.floor((wanted.length + 2) / 3));
  const [closest] = fields
    .filter((field) => Math.abs(field.name.length - wanted.length) <= allowedEdits)
    .map((field) => ({ field, edits: editDistance(wanted, field.name.toLowerCase()) }))
    .filter(({ edits }) => edits <= allowedEdits && edits < wanted.length)
    .sort((a, b) => a.edits - b.edits);
  const hidden = fields.length - MAX_SUGGESTIONS;
  const names = fields.slice(0, MAX_SUGGESTIONS).map(show).join(", ");
  const listing = `The columns are ${names}${hidden > 0 ? ` and ${hidden} more` : ""}.`;
  return closest ? `Did you mean ${show(closest.field)}? ${listing}` : listing;
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] === b[j] ? 0 : 1)));
    }
    above = row;
  }
  return above[b.length];
}

/**
 * Splits a dotted name, such as that of a nested column or of a table in a catalog. A part that
 * holds a dot or a backtick goes in backticks, and a backtick inside them is doubled.
 *
 * @example
 * ```ts
 * parsePath("sales.`orders.2026`"); // ["sales", "orders.2026"]
 * ```
 */
export function parsePath(text: string): string[] {
  const segment = /(?:`((?:[^`]|``)*)`|([^.`]+))(\.|$)/y;
  const path: string[] = [];
  for (let match = segment.exec(text); match; match = segment.exec(text)) {
    path.push(match[2] ?? match[1].replaceAll("``", "`"));
    if (match[3] === "") return path;
  }
  throw new VarveError(
    "INVALID_ARGUMENT",
    `${JSON.stringify(text)} is not a column name. Join nested names with dots, and put ` +
      "backticks around a name that holds a dot: a.`b.c`.",
  );
}

export function pathToString(path: FieldPath): string {
  return path
    .map((name) => (/^[A-Za-z_]\w*$/.test(name) ? name : `\`${name.replaceAll("`", "``")}\``))
    .join(".");
}

/** Finds a field whatever the case of `path`, and gives the path as the schema spells it. */
export function resolvePath(fields: Schema, path: FieldPath): LocatedField {
  if (path.length === 0) throw new VarveError("INVALID_ARGUMENT", "Give a column name.");
  let field = requireField(fields, path[0]);
  const exact = [field.name];
  for (const name of path.slice(1)) {
    field = requireField(childFields(field.type), name, exact);
    exact.push(field.name);
  }
  return { path: exact, field };
}

export function fieldAt(fields: Schema, exactPath: FieldPath): Field | undefined {
  let field: Field | undefined;
  for (const name of exactPath) {
    field = (field ? childFields(field.type) : fields).find((child) => child.name === name);
    if (!field) return undefined;
  }
  return field;
}

/** Yields every field at any depth, parents first, including those inside arrays and maps. */
export function* walkFields(fields: Schema, parent: FieldPath = []): Generator<LocatedField> {
  for (const field of fields) {
    const path = [...parent, field.name];
    yield { path, field };
    if (isNested(field.type)) yield* walkFields(childFields(field.type), path);
  }
}

/**
 * Applies `change` to every field, parents first. The paths that it gets hold the original names.
 */
export function mapFields(
  fields: Schema,
  change: (field: Field, path: FieldPath) => Field,
  parent: FieldPath = [],
): Field[] {
  return fields.map((original) => {
    const path = [...parent, original.name];
    const field = change(original, path);
    if (!isNested(field.type)) return field;
    const children = mapFields(childFields(field.type), change, path);
    return { ...field, type: withChildFields(field.type, children) };
  });
}

/** Spells a name as a Delta table without column mapping needs it: `Price (EUR)` gives `Price_EUR`. */
export function plainName(name: string): string {
  return (
    name
      .split(/[\s,;{}()=]+/)
      .filter(Boolean)
      .join("_") || name
  );
}

/** Drops a table's ids and physical names, which mean nothing outside it. */
export function bareFields(fields: Schema): Schema {
  return mapFields(fields, ({ name, type, nullable }) => ({ name, type, nullable }));
}
