/** Fields as a Parquet schema, in the layouts that both Delta and Iceberg prescribe. */
import { VarveError } from "#errors";
import { VARIANT_PARTS } from "../../columns/variant/encoding.js";
import { childFields, EDGE_ALGORITHMS } from "../../schema/data-types.js";
import type { DataType, DecimalType, Field, Geospatial, Schema } from "../../schema/types.js";
import { CONVERTED, LOGICAL, PHYSICAL, REPETITION, type SchemaElement } from "../footer/footer.js";

type Annotated = Omit<SchemaElement, "name">;

const inMicros = (isUtc: boolean) => ({ field_1: isUtc, field_2: { field_2: {} } });

const inNanos = (isUtc: boolean) => ({ field_1: isUtc, field_2: { field_3: {} } });

const PRIMITIVES = {
  void: { physical: PHYSICAL.int32, logical: { [LOGICAL.unknown]: {} } },
  boolean: { physical: PHYSICAL.boolean },
  byte: { physical: PHYSICAL.int32, converted: CONVERTED.int8 },
  short: { physical: PHYSICAL.int32, converted: CONVERTED.int16 },
  integer: { physical: PHYSICAL.int32 },
  long: { physical: PHYSICAL.int64 },
  float: { physical: PHYSICAL.float },
  double: { physical: PHYSICAL.double },
  string: {
    physical: PHYSICAL.bytes,
    converted: CONVERTED.utf8,
    logical: { [LOGICAL.string]: {} },
  },
  binary: { physical: PHYSICAL.bytes },
  uuid: { physical: PHYSICAL.fixed, length: 16, logical: { [LOGICAL.uuid]: {} } },
  date: { physical: PHYSICAL.int32, converted: CONVERTED.date, logical: { [LOGICAL.date]: {} } },
  time: { physical: PHYSICAL.int64, logical: { [LOGICAL.time]: inMicros(false) } },
  timestamp: {
    physical: PHYSICAL.int64,
    converted: CONVERTED.timestampMicros,
    logical: { [LOGICAL.timestamp]: inMicros(true) },
  },
  timestamp_ntz: { physical: PHYSICAL.int64, logical: { [LOGICAL.timestamp]: inMicros(false) } },
  timestamp_ns: { physical: PHYSICAL.int64, logical: { [LOGICAL.timestamp]: inNanos(false) } },
  timestamptz_ns: { physical: PHYSICAL.int64, logical: { [LOGICAL.timestamp]: inNanos(true) } },
} satisfies Record<string, Annotated>;

export function schemaElements(fields: Schema): SchemaElement[] {
  return group({ name: "schema" }, storedMembers(fields));
}

/** The fields of a struct that a file holds. Void ones are left out, unless nothing else is there. */
export function storedMembers(fields: Schema): Schema {
  const members = fields.filter(({ type }) => type.kind !== "void");
  return members.length > 0 ? members : fields;
}

/** The fields that a nested column's children stand for, stored or not. */
export function partsOf(type: DataType): Schema {
  return type.kind === "variant" ? VARIANT_PARTS : childFields(type);
}

export function primitiveElement(type: DataType): Annotated {
  if (type.kind === "decimal") return decimalElement(type);
  if (type.kind === "binary" && type.geospatial) return geospatialElement(type.geospatial);
  if (type.kind === "fixed") return { physical: PHYSICAL.fixed, length: type.length };
  return PRIMITIVES[type.kind as keyof typeof PRIMITIVES];
}

function group(element: SchemaElement, fields: Schema): SchemaElement[] {
  if (fields.length === 0) {
    throw new VarveError(
      "INVALID_SCHEMA",
      `Parquet cannot store ${JSON.stringify(element.name)}, which has no fields. Give it one.`,
    );
  }
  return [{ ...element, childCount: fields.length }, ...fields.flatMap(elementsOf)];
}

function elementsOf({ name, physicalName, id, nullable, type }: Field): SchemaElement[] {
  const repetition = nullable ? REPETITION.optional : REPETITION.required;
  const own = { name: physicalName ?? name, id, repetition };
  const parts = partsOf(type);
  // Iceberg requires a variant's annotation, and its fields are those with an id but no physical name.
  // Elsewhere it is left out, because readers that predate it fail on the whole file.
  if (type.kind === "variant" && id !== undefined && physicalName === undefined) {
    return group({ ...own, logical: { [LOGICAL.variant]: {} } }, parts);
  }
  if (type.kind === "struct" || type.kind === "variant") return group(own, storedMembers(parts));
  if (parts.length === 0) return [{ ...own, ...primitiveElement(type) }];
  const kind = type.kind === "map" ? "map" : "list";
  return [
    { ...own, childCount: 1, converted: CONVERTED[kind], logical: { [LOGICAL[kind]]: {} } },
    ...group(
      { name: kind === "map" ? "key_value" : "list", repetition: REPETITION.repeated },
      parts,
    ),
  ];
}

function geospatialElement({ kind, crs, algorithm }: Geospatial): Annotated {
  const parameters = {
    ...(crs && { field_1: crs }),
    ...(algorithm && { field_2: EDGE_ALGORITHMS.indexOf(algorithm) }),
  };
  return { physical: PHYSICAL.bytes, logical: { [LOGICAL[kind]]: parameters } };
}

function decimalElement({ precision, scale }: DecimalType): Annotated {
  const logical = { [LOGICAL.decimal]: { field_1: scale, field_2: precision } };
  const annotations = { converted: CONVERTED.decimal, scale, precision, logical };
  if (precision <= 9) return { physical: PHYSICAL.int32, ...annotations };
  if (precision <= 18) return { physical: PHYSICAL.int64, ...annotations };
  const length = Math.ceil((precision * Math.log2(10) + 1) / 8);
  return { physical: PHYSICAL.fixed, length, ...annotations };
}
