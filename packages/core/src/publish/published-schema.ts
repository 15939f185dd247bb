/**
 * A Delta schema with Iceberg's field ids. Under column mapping they are Delta's own, which the
 * files hold. Otherwise the files hold none, and a column keeps its id for as long as its name.
 */
import { VarveError } from "#errors";
import { storedName } from "../delta/metadata/schema-json.js";
import { isPromotion } from "../iceberg/definition/evolve-schema.js";
import { childFields, INTEGER, isNested, sameType, withChildFields } from "../schema/data-types.js";
import { pathToString, walkFields } from "../schema/lookup.js";
import type { DataType, Field, Schema } from "../schema/types.js";

/** Under column mapping, the ids that we add start high enough never to meet Delta's own. */
const FIRST_ID_UNDER_MAPPING = 1_000_000_000;

export function publishedSchema(schema: Schema, previous: Schema, lastId: number): Field[] {
  const isMapped = schema.some(({ id }) => id !== undefined);
  let nextId = Math.max(lastId + 1, isMapped ? FIRST_ID_UNDER_MAPPING : 1);
  const assign = (fields: Schema, before: Schema): Field[] =>
    fields.map((field) => {
      const old = before.find((each) =>
        field.id === undefined ? each.name === field.name : each.id === field.id,
      );
      const isOurs = old && (!isMapped || old.id! >= FIRST_ID_UNDER_MAPPING);
      const id = field.id ?? (isOurs ? old.id : nextId++);
      const children = assign(childFields(field.type), old ? childFields(old.type) : []);
      const { name, nullable, comment } = field;
      const type = withChildFields(icebergType(field.type), children);
      return { id, name, type, nullable, comment, physicalName: storedName(field) };
    });
  refuseUnknownTypes(schema);
  return assign(schema, previous);
}

function refuseUnknownTypes(schema: Schema): void {
  for (const { path, field } of walkFields(schema)) {
    if (field.type.kind !== "variant" && field.type.kind !== "void") continue;
    const column = pathToString(path);
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `The table cannot be published: column ${column} has the type ${field.type.kind}, which Iceberg V2 lacks.`,
      { details: { column, feature: field.type.kind } },
    );
  }
}

export function icebergType(type: DataType): DataType {
  return type.kind === "byte" || type.kind === "short" ? INTEGER : type;
}

/** Whether `next` follows from `previous` by Iceberg's rules, so that what is published can stay. */
export function isEvolution(previous: Schema, next: Schema): boolean {
  const isNew = ({ id }: Field) => !previous.some((old) => old.id === id);
  if (next.some((field) => isNew(field) && !field.nullable)) return false;
  return previous.every((old) => {
    const field = next.find(({ id }) => id === old.id);
    if (!field || (old.nullable && !field.nullable)) return false;
    if (!old.mappedNames?.includes(storedName(field))) return false;
    if (!isNested(old.type)) {
      return sameType(old.type, field.type) || isPromotion(old.type, field.type);
    }
    const sameKind = old.type.kind === field.type.kind;
    return sameKind && isEvolution(childFields(old.type), childFields(field.type));
  });
}
