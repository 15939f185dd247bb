/**
 * Lines a wanted schema up with the table's, field by field: by id under column mapping, and
 * otherwise by name. What would need data to be rewritten is refused.
 */
import { randomUUID } from "node:crypto";
import { VarveError } from "#errors";
import {
  childFields,
  geospatialOf,
  isNested,
  sameType,
  structType,
} from "../../schema/data-types.js";
import { withChildFields } from "../../schema/data-types.js";
import { isWidening } from "../../schema/evolve.js";
import { mapFields, pathToString, walkFields } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { DataType, Field, FieldPath, Schema } from "../../schema/types.js";
import { typeToJson } from "./schema-json.js";
import { typeChangesOf, withTypeChanges, type TypeChange } from "./type-changes.js";

/** The types that Delta lacks, and what to use for each. */
const INSTEAD_OF: Readonly<Partial<Record<string, string>>> = {
  time: "string",
  uuid: "string",
  fixed: "binary",
  timestamp_ns: "timestamp_ntz",
  timestamptz_ns: "timestamp",
  geometry: "binary",
  geography: "binary",
};

export function invalidColumn(path: FieldPath, problem: string): VarveError {
  const column = pathToString(path);
  return new VarveError("INVALID_SCHEMA", `Column ${column} ${problem}`, { details: { column } });
}

/** Strips the ids and physical names that fields bring from another table or file. */
export function asNewFields(fields: Schema, parent: FieldPath = []): Field[] {
  const fresh = (field: Field, path: FieldPath): Field => {
    const kind = geospatialOf(field.type)?.kind ?? field.type.kind;
    const advice = INSTEAD_OF[kind];
    if (advice) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `Column ${pathToString(path)} is of type ${typeToString(field.type)}, which Delta tables do not have. Use ${advice}.`,
        { details: { column: pathToString(path), feature: kind } },
      );
    }
    if (kind === "void" && !field.nullable) {
      throw invalidColumn(path, "is void, so it holds only nulls and must allow them.");
    }
    const identity = field.identity && { ...field.identity, highWaterMark: undefined };
    return { ...withTypeChanges(field, []), identity, id: undefined, physicalName: undefined };
  };
  return mapFields(fields, fresh, parent);
}

/** `mapping` is whether the table has column mapping before the change, and after it. */
export function evolveFields(
  old: Schema,
  wanted: Schema,
  mapping: { before: boolean; after: boolean },
  parent: FieldPath = [],
): Field[] {
  const key = (field: Field) => (mapping.before ? field.id : field.name);
  const unmatched = new Map(old.map((field) => [key(field), field]));
  const matches = wanted.map((field) => {
    const before = unmatched.get(key(field));
    unmatched.delete(key(field));
    return before;
  });
  if (!mapping.before && unmatched.size > 0) {
    const [{ name }] = unmatched.values();
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `Column ${pathToString([...parent, name])} can be renamed or dropped only with column mapping. First set the table property delta.columnMapping.mode to name.`,
      { details: { feature: "columnMapping" } },
    );
  }
  return wanted.map((field, index) => {
    const before = matches[index];
    const path = [...parent, field.name];
    if (!before) return asNewFields([field], parent)[0];
    const changes = [...typeChangesOf(before)];
    const type = evolveType(before, field, { mapping, path, changes, depth: path.length });
    const physicalName = mapping.after ? (before.physicalName ?? before.name) : undefined;
    return { ...withTypeChanges(field, changes), type, id: before.id, physicalName };
  });
}

interface Place {
  readonly mapping: { before: boolean; after: boolean };
  readonly path: FieldPath;
  /** Those of the nearest struct field, whose path is `depth` long. */
  readonly changes: TypeChange[];
  readonly depth: number;
}

function evolveType(old: Field, wanted: Field, place: Place): DataType {
  const { path } = place;
  const [from, to] = [old.type, wanted.type];
  if (from.kind === "struct" && to.kind === "struct") {
    return structType(evolveFields(from.fields, to.fields, place.mapping, path));
  }
  if (isNested(from) && from.kind === to.kind) {
    const before = childFields(from);
    const children = childFields(to).map((child, index) => ({
      ...child,
      id: before[index].id,
      type: evolveType(before[index], child, { ...place, path: [...path, child.name] }),
    }));
    return withChildFields(to, children);
  }
  if (sameType(from, to)) return to;
  // No file holds a void column, so this is like adding one, and no change is recorded.
  if (from.kind === "void") return asNewFields([wanted], path.slice(0, -1))[0].type;
  if (!isWidening(from, to)) {
    throw invalidColumn(
      path,
      `cannot change from ${typeToString(from)} to ${typeToString(to)}, because that is not a widening. Add a new column instead.`,
    );
  }
  const [fromType, toType] = [typeToJson(from) as string, typeToJson(to) as string];
  const fieldPath = path.slice(place.depth).join(".") || undefined;
  place.changes.push({ fromType, toType, fieldPath });
  return to;
}

/** Gives ids and physical names to the fields without them; with `nestedIds`, to elements too. */
export function assignMapping(schema: Schema, maxColumnId: number, nestedIds: boolean) {
  for (const { field } of walkFields(schema)) maxColumnId = Math.max(maxColumnId, field.id ?? 0);
  const assign = (field: Field, inStruct: boolean): Field => {
    const id = field.id ?? (inStruct || nestedIds ? ++maxColumnId : undefined);
    const physicalName = inStruct ? (field.physicalName ?? `col-${randomUUID()}`) : undefined;
    const { type } = field;
    const children = childFields(type).map((child) => assign(child, type.kind === "struct"));
    return { ...field, id, physicalName, type: withChildFields(type, children) };
  };
  return { schema: schema.map((field) => assign(field, true)), maxColumnId };
}
