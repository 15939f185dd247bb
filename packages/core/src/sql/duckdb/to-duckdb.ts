/** Converts Varve's types and values to DuckDB's. */
import type { DuckDBType, DuckDBValue } from "@duckdb/node-api";
import type { Scalar } from "../../columns/column.js";
import { asBuffer } from "../../columns/text/bytes.js";
import { invalid } from "../../expression/errors.js";
import { childFields } from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";
import type { DuckApi } from "./load.js";

export interface TypedValue {
  readonly value: DuckDBValue;
  readonly type: DuckDBType;
}

const SIMPLE_TYPES = {
  boolean: "BOOLEAN",
  byte: "TINYINT",
  short: "SMALLINT",
  integer: "INTEGER",
  long: "BIGINT",
  float: "FLOAT",
  double: "DOUBLE",
  string: "VARCHAR",
  binary: "BLOB",
  fixed: "BLOB",
  date: "DATE",
  time: "TIME",
  timestamp: "TIMESTAMPTZ",
  timestamp_ntz: "TIMESTAMP",
  timestamp_ns: "TIMESTAMP_NS",
  // DuckDB has no such type with a zone, so it is given the time in UTC.
  timestamptz_ns: "TIMESTAMP_NS",
  uuid: "UUID",
  variant: "VARCHAR",
  void: "INTEGER",
} as const;

export const quoteIdentifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** DuckDB's parser stops at a NUL, so that is written as a call. */
export function quoteString(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  if (!text.includes("\0")) return quoted;
  return `concat(${quoted.replaceAll("\0", "', chr(0), '")})`;
}

function requireFieldNames(fields: Schema): void {
  const names = new Set(fields.map(({ name }) => name.toLowerCase()));
  if (names.size === 0 || names.size < fields.length || names.has(""))
    throw invalid("In a query, a struct needs at least one field, and a different name for each.");
}

/** A variant is JSON. */
export function typeSql(type: DataType): string {
  const children = childFields(type).map((child) => typeSql(child.type));
  switch (type.kind) {
    case "decimal":
      return `DECIMAL(${type.precision}, ${type.scale})`;
    case "array":
      return `${children[0]}[]`;
    case "map":
      return `MAP(${children.join(", ")})`;
    case "struct":
      requireFieldNames(type.fields);
      return `STRUCT(${type.fields.map(({ name }, at) => `${quoteIdentifier(name)} ${children[at]}`).join(", ")})`;
    default:
      return type.kind === "variant" ? "JSON" : SIMPLE_TYPES[type.kind];
  }
}

export function duckType(api: DuckApi, type: DataType): DuckDBType {
  const children = childFields(type).map((child) => duckType(api, child.type));
  switch (type.kind) {
    case "decimal":
      return api.DECIMAL(type.precision, type.scale);
    case "array":
      return api.LIST(children[0]);
    case "map":
      return api.MAP(children[0], children[1]);
    case "struct":
      return new api.DuckDBStructType(
        type.fields.map(({ name }) => name),
        children,
      );
    default:
      return type.kind === "variant"
        ? api.DuckDBVarCharType.create("JSON")
        : api[SIMPLE_TYPES[type.kind]];
  }
}

export function typedValue(api: DuckApi, type: DataType, scalar: Scalar): TypedValue {
  return { value: duckValue(api, type, scalar), type: duckType(api, type) };
}

function duckValue(api: DuckApi, type: DataType, scalar: Scalar): DuckDBValue {
  if (scalar === null) return null;
  const child = (at: number, value: Scalar) => duckValue(api, childFields(type)[at].type, value);
  const items = scalar as readonly Scalar[];
  switch (type.kind) {
    case "decimal":
      return api.decimalValue(scalar as bigint, type.precision, type.scale);
    case "date":
      return api.dateValue(scalar as number);
    case "time":
      return api.timeValue(scalar as bigint);
    case "timestamp":
      return api.timestampTZValue(scalar as bigint);
    case "timestamp_ntz":
      return api.timestampValue(scalar as bigint);
    case "timestamp_ns":
    case "timestamptz_ns":
      return api.timestampNanosValue(scalar as bigint);
    case "binary":
    case "fixed":
      return api.blobValue(scalar as Uint8Array);
    case "uuid":
      return api.uuidValue(BigInt(`0x${asBuffer(scalar as Uint8Array).toString("hex")}`));
    case "array":
      return api.listValue(items.map((item) => child(0, item)));
    case "map":
      return api.mapValue(
        (items as Scalar[][]).map(([key, value]) => ({
          key: child(0, key),
          value: child(1, value),
        })),
      );
    case "struct":
      return api.structValue(
        Object.fromEntries(type.fields.map(({ name }, at) => [name, child(at, items[at])])),
      );
    default:
      return scalar as DuckDBValue;
  }
}
