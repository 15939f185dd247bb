/** Maps the types that DuckDB finds in a plain file to Varve's. */
import type { DuckDBType } from "@duckdb/node-api";
import * as t from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";
import type { DuckApi } from "./load.js";

/** Keyed by DuckDB's type name. */
const SIMPLE_TYPES: Readonly<Partial<Record<string, DataType>>> = {
  BOOLEAN: t.BOOLEAN,
  TINYINT: t.BYTE,
  SMALLINT: t.SHORT,
  INTEGER: t.INTEGER,
  BIGINT: t.LONG,
  HUGEINT: t.LONG,
  UTINYINT: t.SHORT,
  USMALLINT: t.INTEGER,
  UINTEGER: t.LONG,
  UBIGINT: t.decimalType(20, 0),
  FLOAT: t.FLOAT,
  DOUBLE: t.DOUBLE,
  BLOB: t.BINARY,
  UUID: t.UUID,
  DATE: t.DATE,
  TIME: t.TIME,
  TIMESTAMP: t.TIMESTAMP_NTZ,
  TIMESTAMP_S: t.TIMESTAMP_NTZ,
  TIMESTAMP_MS: t.TIMESTAMP_NTZ,
  TIMESTAMP_NS: t.TIMESTAMP_NS,
  TIMESTAMP_TZ: t.TIMESTAMP,
  SQLNULL: t.INTEGER,
};

/** A type that tables do not have, such as INTERVAL, is returned as a string. */
function resultType(api: DuckApi, type: DuckDBType): DataType {
  const Id = api.DuckDBTypeId;
  switch (type.typeId) {
    case Id.DECIMAL:
      return t.decimalType(type.width, type.scale);
    case Id.LIST:
    case Id.ARRAY:
      return t.arrayType(resultType(api, type.valueType));
    case Id.MAP:
      return t.mapType(resultType(api, type.keyType), resultType(api, type.valueType));
    case Id.STRUCT:
      return t.structType(resultFields(api, type.entryNames, type.entryTypes));
    default:
      return type.alias === "JSON" ? t.VARIANT : (SIMPLE_TYPES[Id[type.typeId]] ?? t.STRING);
  }
}

export function resultFields(
  api: DuckApi,
  names: readonly string[],
  types: readonly DuckDBType[],
): Schema {
  return types.map((type, at) => t.field(names[at], resultType(api, type)));
}
