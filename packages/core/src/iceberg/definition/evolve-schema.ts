import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { hasLengths, restoreLengths } from "../../schema/char-varchar.js";
import {
  childFields,
  geospatialOf,
  isNanos,
  isNested,
  sameType,
  withChildFields,
} from "../../schema/data-types.js";
import { pathToString, walkFields } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { DataType, Field, FieldPath, Schema } from "../../schema/types.js";
import { validateSchema } from "../../schema/validate.js";
import type { Update } from "../catalog.js";
import { LAST_ADDED } from "../metadata/apply-updates.js";
import type { FormatFeatures } from "../metadata/format-versions.js";
import { schemaToJson } from "../metadata/schema-json.js";
import type { SchemaJson } from "../metadata/table-metadata.js";
import type { TableShape } from "../table-shape.js";
import { withStoredDefaults } from "./evolve-defaults.js";

/** A field counts as existing if it has the same id and parent as before. Any other field is new. */
export function schemaUpdates(
  shape: TableShape | undefined,
  wanted: Schema,
  {
    isNew,
    allowsNotNull,
    features,
  }: { isNew: boolean; allowsNotNull?: boolean; features: FormatFeatures },
): Update[] {
  if (shape && isDeepStrictEqual(shape.schema, wanted)) return [];
  validateSchema(wanted);
  for (const { path, field } of walkFields(wanted)) {
    refuseDeltaOnly(field, path);
    refuseNewerFeatures(field, path, features);
  }

  let lastId = shape?.metadata["last-column-id"] ?? 0;
  const assignIds = (fields: Schema, before: Schema | undefined, parent: FieldPath): Field[] => {
    const unclaimed = new Map(before?.map((field) => [field.id, field]));
    // Siblings are numbered before their children, as in other engines.
    const numbered = fields.map((field) => {
      const old = unclaimed.get(field.id);
      unclaimed.delete(field.id);
      const checked = allowsNotNull ? { ...field, nullable: true } : field;
      if (before && !isNew) refuseUnsafeChange(old, checked, [...parent, field.name], features);
      return { old, field: old ? field : { ...field, id: ++lastId, native: undefined } };
    });
    return numbered.map(({ old, field }) => {
      const path = [...parent, field.name];
      const children = assignIds(childFields(field.type), old && childFields(old.type), path);
      return withStoredDefaults(
        { ...field, type: withChildFields(field.type, children) },
        old,
        path,
      );
    });
  };
  const struct = schemaToJson(assignIds(wanted, shape?.schema, []));

  const schemas = shape?.metadata.schemas ?? [];
  const identifiers = shape?.schemaJson["identifier-field-ids"] ?? [];
  const known = schemas.find(
    (each) =>
      isDeepStrictEqual(each["identifier-field-ids"] ?? [], identifiers) &&
      isDeepStrictEqual(each.fields, struct.fields),
  );
  if (known) return [{ action: "set-current-schema", "schema-id": known["schema-id"] }];
  const schema: SchemaJson = {
    ...struct,
    "schema-id": Math.max(-1, ...schemas.map((each) => each["schema-id"])) + 1,
    ...(identifiers.length > 0 && { "identifier-field-ids": identifiers }),
  };
  return [
    { action: "add-schema", schema, "last-column-id": lastId },
    { action: "set-current-schema", "schema-id": LAST_ADDED },
  ];
}

function refuseDeltaOnly(field: Field, path: FieldPath): void {
  const feature =
    (field.generated !== undefined && "a generated value") ||
    (field.identity !== undefined && "an identity") ||
    (hasLengths(restoreLengths(field).type) && "a length limit");
  if (!feature) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `Column ${pathToString(path)} has ${feature}, which Iceberg has no place for. Declare it without, or use a Delta table.`,
    { details: { column: pathToString(path) } },
  );
}

function refuseNewerFeatures(field: Field, path: FieldPath, features: FormatFeatures): void {
  const { type } = field;
  const column = pathToString(path);
  const isExtended = ["variant", "void"].includes(type.kind) || isNanos(type) || geospatialOf(type);
  const feature =
    (isExtended && !features.extendedTypes && `the type ${typeToString(type)}`) ||
    (field.default !== undefined && !features.defaultValues && "a default");
  if (feature) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `Column ${column} has ${feature}, which Iceberg V1 and V2 cannot hold. Use formatVersion 3 (--format-version 3).`,
      { details: { column } },
    );
  }
  if (type.kind === "void" && !field.nullable) {
    throw new VarveError(
      "INVALID_SCHEMA",
      `Column ${column} holds only nulls, so it cannot be NOT NULL.`,
      { details: { column } },
    );
  }
}

function refuseUnsafeChange(
  old: Field | undefined,
  field: Field,
  path: FieldPath,
  features: FormatFeatures,
): void {
  const problem = changeProblem(old, field, features);
  if (!problem) return;
  const column = pathToString(path);
  throw new VarveError("INVALID_SCHEMA", `Column ${column} ${problem}`, { details: { column } });
}

function changeProblem(
  old: Field | undefined,
  field: Field,
  { extendedTypes }: FormatFeatures,
): string | undefined {
  if (!field.nullable && (old ? old.nullable : field.default === undefined)) {
    return "cannot be NOT NULL, as the table's earlier rows may have no value for it. Leave it nullable.";
  }
  if (!old) return undefined;
  const [from, to] = [old.type, field.type];
  if (from.kind === "map" && to.kind === "map" && isNested(from.key.type)) {
    if (!sameType(from.key.type, to.key.type)) return "is a map, whose keys cannot change.";
  }
  if (isNested(from) ? from.kind === to.kind : sameType(from, to) || isPromotion(from, to)) {
    return undefined;
  }
  // V3 also lets a date become a timestamp. Varve reads such tables, but Spark fails on their old files.
  if (extendedTypes && from.kind === "void") return undefined;
  return `cannot change from ${typeToString(from)} to ${typeToString(to)}. Iceberg widens only int to long, float to double, and a decimal's precision. In V3, void can become any type.`;
}

export function isPromotion(from: DataType, to: DataType): boolean {
  if (from.kind === "decimal" && to.kind === "decimal") {
    return to.scale === from.scale && to.precision > from.precision;
  }
  return ["integer long", "float double"].includes(`${from.kind} ${to.kind}`);
}
