/**
 * Converts batches to Arrow data, sharing buffers where it can. Import it lazily, with `loadArrow`.
 */
import * as arrow from "apache-arrow";
import { childFields } from "../../schema/data-types.js";
import type { DataType, Field, Schema } from "../../schema/types.js";
import type { Batch, Column } from "../column.js";
import { VARIANT_PARTS } from "../variant/encoding.js";
import { EXTENSION_KEY, EXTENSIONS } from "./arrow-types.js";
import { countNulls, packBits } from "./bitmaps.js";
import { fixedWidthBytes } from "./values.js";

const SIMPLE_TYPES = {
  void: new arrow.Null(),
  boolean: new arrow.Bool(),
  byte: new arrow.Int8(),
  short: new arrow.Int16(),
  integer: new arrow.Int32(),
  long: new arrow.Int64(),
  float: new arrow.Float32(),
  double: new arrow.Float64(),
  string: new arrow.Utf8(),
  binary: new arrow.Binary(),
  uuid: new arrow.FixedSizeBinary(16),
  date: new arrow.DateDay(),
  time: new arrow.TimeMicrosecond(),
  timestamp: new arrow.TimestampMicrosecond("UTC"),
  timestamp_ntz: new arrow.TimestampMicrosecond(),
  timestamp_ns: new arrow.TimestampNanosecond(),
  timestamptz_ns: new arrow.TimestampNanosecond("UTC"),
};

export function toRecordBatch(batch: Batch): arrow.RecordBatch {
  return recordBatch(toSchema(batch.fields), batch);
}

export function toTable(fields: Schema, batches: readonly Batch[]): arrow.Table {
  const schema = toSchema(fields);
  return new arrow.Table(
    schema,
    batches.map((batch) => recordBatch(schema, batch)),
  );
}

function toSchema(fields: Schema): arrow.Schema {
  return new arrow.Schema(fields.map(toField));
}

function recordBatch(schema: arrow.Schema, { columns, length }: Batch): arrow.RecordBatch {
  const type = new arrow.Struct(schema.fields);
  const data = new arrow.Data(type, 0, length, 0, undefined, childData(type, columns));
  return new arrow.RecordBatch(schema, data);
}

function toField({ name, type, nullable }: Field): arrow.Field<arrow.DataType> {
  const metadata = new Map<string, string>();
  if (type.kind === "uuid" || type.kind === "variant") {
    metadata.set(EXTENSION_KEY, EXTENSIONS[type.kind]);
  }
  return new arrow.Field(name, toType(type), nullable, metadata);
}

function toType(type: DataType): arrow.DataType {
  switch (type.kind) {
    case "decimal":
      return new arrow.Decimal(type.scale, type.precision);
    case "fixed":
      return new arrow.FixedSizeBinary(type.length);
    case "variant":
      return new arrow.Struct(VARIANT_PARTS.map(toField));
    case "struct":
      return new arrow.Struct(type.fields.map(toField));
    case "array":
      return new arrow.List(toField(type.element));
    case "map": {
      const entries = new arrow.Struct<{ key: arrow.DataType; value: arrow.DataType }>(
        childFields(type).map(toField),
      );
      return new arrow.Map_(new arrow.Field("entries", entries, false));
    }
    default:
      return SIMPLE_TYPES[type.kind];
  }
}

function childData(parent: arrow.DataType, columns: readonly Column[]): arrow.Data[] {
  return columns.map((column, i) => toData(parent.children[i].type as arrow.DataType, column));
}

function toData(type: arrow.DataType, column: Column): arrow.Data {
  const { length } = column;
  if (arrow.DataType.isNull(type)) return arrow.makeData({ type, length });
  const nullCount = countNulls(column);
  const bitmap = nullCount > 0 ? packBits(column.valid!, length) : new Uint8Array(0);
  const data = (offsets?: Int32Array, values?: ArrayBufferView, children?: arrow.Data[]) =>
    new arrow.Data(type, 0, length, nullCount, [offsets, values, bitmap] as never, children);
  switch (column.layout) {
    case "number": {
      const { values } = column;
      const isBoolean = column.type.kind === "boolean";
      return data(undefined, isBoolean ? packBits(values as Uint8Array, length) : values);
    }
    case "long":
      return data(undefined, column.values);
    case "decimal":
      return data(
        undefined,
        new Uint32Array(column.words.buffer, column.words.byteOffset, 4 * length),
      );
    case "bytes":
      return arrow.DataType.isFixedSizeBinary(type)
        ? data(undefined, fixedWidthBytes(column, type.byteWidth))
        : data(column.offsets, column.bytes);
    case "struct":
      return data(undefined, undefined, childData(type, column.children));
    case "list": {
      const { offsets, children } = column;
      if (column.type.kind === "array") return data(offsets, undefined, childData(type, children));
      const entry = type.children[0].type as arrow.DataType;
      const entries = new arrow.Data(
        entry,
        0,
        children[0].length,
        0,
        undefined,
        childData(entry, children),
      );
      return data(offsets, undefined, [entries]);
    }
  }
}
