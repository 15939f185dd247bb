/** Schema changes. Each function returns a new schema, and matches paths without regard to case. */
import { VarveError } from "#errors";
import { recordLengths, restoreLengths } from "./char-varchar.js";
import { childFields, isNested, withChildFields } from "./data-types.js";
import { findField, pathToString, resolvePath } from "./lookup.js";
import { typeToString } from "./type-text.js";
import type { DataType, Field, FieldPath, Schema } from "./types.js";
import { validateSchema } from "./validate.js";

/** Appends `field` to the struct at `parentPath`, or to the schema if that is empty. */
export function addField(fields: Schema, parentPath: FieldPath, field: Field): Field[] {
  return editStruct(fields, parentPath, "add", (siblings) => {
    refuseTakenName(siblings, parentPath, field.name);
    return [...siblings, restoreLengths(field)];
  });
}

export function renameField(fields: Schema, path: FieldPath, name: string): Field[] {
  const oldName = resolvePath(fields, path).field.name;
  const parentPath = path.slice(0, -1);
  return editStruct(fields, parentPath, "rename", (siblings) => {
    const others = siblings.filter((field) => field.name !== oldName);
    refuseTakenName(others, parentPath, name);
    return siblings.map((field) => (field.name === oldName ? { ...field, name } : field));
  });
}

export function dropField(fields: Schema, path: FieldPath): Field[] {
  const { name } = resolvePath(fields, path).field;
  return editStruct(fields, path.slice(0, -1), "drop", (siblings) => {
    if (siblings.length > 1) return siblings.filter((field) => field.name !== name);
    const advice = path.length > 1 ? "Drop its parent instead." : "Add another column first.";
    throw new VarveError(
      "INVALID_SCHEMA",
      `Cannot drop ${pathToString(path)}, because it is the only one left. ${advice}`,
    );
  });
}

export function updateField(
  fields: Schema,
  path: FieldPath,
  update: (field: Field) => Field,
): Field[] {
  const exact = resolvePath(fields, path).path;
  const name = exact[exact.length - 1];
  return editChildren(fields, exact.slice(0, -1), (siblings) =>
    siblings.map((field) => (field.name === name ? update(field) : field)),
  );
}

type Edit = (siblings: Schema) => Field[];

function editStruct(fields: Schema, parentPath: FieldPath, verb: string, edit: Edit): Field[] {
  const parent = parentPath.length > 0 ? resolvePath(fields, parentPath) : undefined;
  if (parent && parent.field.type.kind !== "struct") {
    throw new VarveError(
      "INVALID_SCHEMA",
      `Cannot ${verb} a field in ${pathToString(parent.path)}, which is ` +
        `${typeToString(parent.field.type)}. Name a struct; one inside an array or a map is ` +
        "reached through element, key or value.",
    );
  }
  const edited = editChildren(fields, parent?.path ?? [], edit);
  validateSchema(edited);
  return edited;
}

function editChildren(fields: Schema, exactParent: FieldPath, edit: Edit): Field[] {
  const descend = (siblings: Schema, depth: number): Field[] => {
    if (depth === exactParent.length) return edit(siblings);
    return siblings.map((field) => {
      if (field.name !== exactParent[depth]) return field;
      const children = descend(childFields(field.type), depth + 1);
      return { ...field, type: withChildFields(field.type, children) };
    });
  };
  const restored = fields.map((field) =>
    field.name === exactParent[0] ? restoreLengths(field) : field,
  );
  return descend(restored, 0).map(recordLengths);
}

function refuseTakenName(siblings: Schema, parentPath: FieldPath, name: string): void {
  const taken = findField(siblings, name);
  if (!taken) return;
  const column = pathToString([...parentPath, taken.name]);
  throw new VarveError("INVALID_SCHEMA", `Column ${column} already exists. Choose another name.`, {
    details: { column },
  });
}

const WIDER_KINDS: Partial<Record<DataType["kind"], readonly DataType["kind"][]>> = {
  byte: ["short", "integer", "long", "double"],
  short: ["integer", "long", "double"],
  integer: ["long", "double"],
  float: ["double"],
  date: ["timestamp_ntz"],
};

/** How many digits before the point Delta requires of a decimal that replaces each integer type. */
const INTEGER_DIGITS: Partial<Record<DataType["kind"], number>> = {
  byte: 10,
  short: 10,
  integer: 10,
  long: 20,
};

/** Whether Delta's type widening allows this change. A type does not widen to itself. */
export function isWidening(from: DataType, to: DataType): boolean {
  if (to.kind !== "decimal") return WIDER_KINDS[from.kind]?.includes(to.kind) ?? false;
  const digits = to.precision - to.scale;
  if (from.kind !== "decimal") return digits >= (INTEGER_DIGITS[from.kind] ?? Infinity);
  return (
    to.precision > from.precision && to.scale >= from.scale && digits >= from.precision - from.scale
  );
}

/**
 * Adds the fields that only `incoming` has, nested ones too, as nullable and without the ids they
 * had at their source. No type changes. Gives `table` itself if nothing is new.
 */
export function mergeSchemas(table: Schema, incoming: Schema): Field[] {
  if (mergeFields(table, incoming) === table) return table as Field[];
  const merged = mergeFields(table.map(restoreLengths), incoming).map(recordLengths);
  validateSchema(merged);
  return merged;
}

function mergeFields(existing: Schema, incoming: Schema): Schema {
  const merged = existing.map((field) => {
    const match = isNested(field.type) ? findField(incoming, field.name) : undefined;
    if (match?.type.kind !== field.type.kind) return field;
    const children = childFields(field.type);
    const mergedChildren = mergeFields(children, childFields(match.type));
    if (mergedChildren === children) return field;
    return { ...field, type: withChildFields(field.type, mergedChildren) };
  });
  for (const field of incoming) {
    if (!findField(existing, field.name)) merged.push(asNewField(restoreLengths(field)));
  }
  return merged.every((field, i) => field === existing[i]) ? existing : merged;
}

function asNewField({ name, type, comment }: Field, nullable = true): Field {
  const children = childFields(type).map((child, i) =>
    asNewField(child, type.kind !== "map" || i > 0),
  );
  const field = { name, type: withChildFields(type, children), nullable };
  return comment === undefined ? field : { ...field, comment };
}
