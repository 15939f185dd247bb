import type {
  ArrayType,
  DataType,
  DecimalType,
  Field,
  Geospatial,
  MapType,
  SimpleType,
  StructType,
} from "./types.js";

export const BOOLEAN: SimpleType = { kind: "boolean" };
export const BYTE: SimpleType = { kind: "byte" };
export const SHORT: SimpleType = { kind: "short" };
export const INTEGER: SimpleType = { kind: "integer" };
export const LONG: SimpleType = { kind: "long" };
export const FLOAT: SimpleType = { kind: "float" };
export const DOUBLE: SimpleType = { kind: "double" };
export const STRING: SimpleType = { kind: "string" };
export const BINARY: SimpleType = { kind: "binary" };
export const DATE: SimpleType = { kind: "date" };
export const TIME: SimpleType = { kind: "time" };
export const TIMESTAMP: SimpleType = { kind: "timestamp" };
export const TIMESTAMP_NTZ: SimpleType = { kind: "timestamp_ntz" };
export const TIMESTAMP_NS: SimpleType = { kind: "timestamp_ns" };
export const TIMESTAMPTZ_NS: SimpleType = { kind: "timestamptz_ns" };
export const UUID: SimpleType = { kind: "uuid" };
export const VARIANT: SimpleType = { kind: "variant" };
export const VOID: SimpleType = { kind: "void" };

export const MAX_DECIMAL_PRECISION = 38;
/** How many structs, arrays and maps may lie inside one another. */
export const MAX_NESTING = 100;

export function decimalType(precision: number, scale: number): DecimalType {
  return { kind: "decimal", precision, scale };
}

export function structType(fields: readonly Field[]): StructType {
  return { kind: "struct", fields };
}

export function arrayType(elementType: DataType, nullable = true): ArrayType {
  return { kind: "array", element: field("element", elementType, nullable) };
}

export function mapType(keyType: DataType, valueType: DataType, nullable = true): MapType {
  return {
    kind: "map",
    key: field("key", keyType, false),
    value: field("value", valueType, nullable),
  };
}

export function field(name: string, type: DataType, nullable = true): Field {
  return { name, type, nullable };
}

/** A struct's fields, an array's element, or a map's key and value. A variant has none. */
export function childFields(type: DataType): Field[] {
  switch (type.kind) {
    case "struct":
      return [...type.fields];
    case "array":
      return [type.element];
    case "map":
      return [type.key, type.value];
    default:
      return [];
  }
}

export function withChildFields(type: DataType, fields: readonly Field[]): DataType {
  switch (type.kind) {
    case "struct":
      return structType(fields);
    case "array":
      return { kind: "array", element: fields[0] };
    case "map":
      return { kind: "map", key: fields[0], value: fields[1] };
    default:
      return type;
  }
}

/** Struct fields must have the same names in the same order. Nullability and ids do not count. */
export function sameType(a: DataType, b: DataType): boolean {
  if (a === b) return true;
  switch (a.kind) {
    case "decimal":
      return b.kind === "decimal" && a.precision === b.precision && a.scale === b.scale;
    case "fixed":
      return b.kind === "fixed" && a.length === b.length;
    case "struct":
      return (
        b.kind === "struct" &&
        a.fields.length === b.fields.length &&
        a.fields.every(
          ({ name, type }, i) => name === b.fields[i].name && sameType(type, b.fields[i].type),
        )
      );
    case "array":
      return b.kind === "array" && sameType(a.element.type, b.element.type);
    case "map":
      return (
        b.kind === "map" && sameType(a.key.type, b.key.type) && sameType(a.value.type, b.value.type)
      );
    default:
      return a.kind === b.kind;
  }
}

export function isIntegral({ kind }: DataType): boolean {
  return kind === "byte" || kind === "short" || kind === "integer" || kind === "long";
}

export function isFloating({ kind }: DataType): boolean {
  return kind === "float" || kind === "double";
}

export function isNumeric(type: DataType): boolean {
  return isIntegral(type) || isFloating(type) || type.kind === "decimal";
}

/** A timestamp in nanoseconds, with or without a zone. */
export function isNanos({ kind }: DataType): boolean {
  return kind === "timestamp_ns" || kind === "timestamptz_ns";
}

export function geospatialOf(type: DataType): Geospatial | undefined {
  return type.kind === "binary" ? type.geospatial : undefined;
}

/** In the order of their numbers in Parquet. */
export const EDGE_ALGORITHMS = ["spherical", "vincenty", "thomas", "andoyer", "karney"];
export const DEFAULT_CRS = "OGC:CRS84";

/** Leaves out a parameter that has its default, so that equal types look alike. */
export function geospatialType(
  kind: Geospatial["kind"],
  crs = DEFAULT_CRS,
  algorithm = EDGE_ALGORITHMS[0],
): SimpleType {
  const geospatial = {
    kind,
    ...(crs !== DEFAULT_CRS && { crs }),
    ...(algorithm !== EDGE_ALGORITHMS[0] && { algorithm }),
  };
  return { kind: "binary", geospatial };
}

/** A struct, array or map. */
export function isNested({ kind }: DataType): boolean {
  return kind === "struct" || kind === "array" || kind === "map";
}

/** As in Spark: every type that holds no map and no variant, structs and arrays included. */
export function isOrderable(type: DataType): boolean {
  if (type.kind === "map" || type.kind === "variant") return false;
  return childFields(type).every((child) => isOrderable(child.type));
}
