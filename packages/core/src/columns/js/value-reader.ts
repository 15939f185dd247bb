/** Reads a column as the JavaScript values that docs/reference/types.md lists. */
import { VarveError } from "#errors";
import { isNanos } from "../../schema/data-types.js";
import type { DecimalType, Schema, StructType } from "../../schema/types.js";
import { wordsOf, getSafeInteger } from "../buffers.js";
import type { BytesColumn, Column, LongColumn, StructColumn } from "../column.js";
import { scalarReader } from "../scalars.js";
import { stringReader } from "../strings.js";
import { formatUuid } from "../text/bytes.js";
import { formatDecimal } from "../text/decimal.js";
import { formatNanos } from "../text/nanos.js";
import { floorDiv, formatDate, formatTime, formatTimestamp } from "../text/temporal.js";
import { decodeVariant } from "../variant/read.js";
import { blankRecord, type JsRecord } from "./records.js";

export interface ValueOptions {
  /** With "date", a timestamp is read as the Date of the millisecond that it falls in. */
  readonly timestamps?: "string" | "date";
}

type Reader<T = unknown> = (row: number) => T;

export function valueReader(column: Column, options: ValueOptions = {}): Reader {
  const read = presentReader(column, options);
  const { valid } = column;
  return valid ? (row) => (valid[row] ? read(row) : null) : read;
}

export function recordReader(
  fields: Schema,
  columns: readonly Column[],
  options: ValueOptions,
): Reader<JsRecord> {
  const names = fields.map((field) => field.name);
  const readers = columns.map((column) => valueReader(column, options));
  const blank = blankRecord(names);
  return (row) => {
    const record = { ...blank };
    for (let slot = 0; slot < names.length; slot++) record[names[slot]] = readers[slot](row);
    return record;
  };
}

function presentReader(column: Column, options: ValueOptions): Reader {
  const { kind } = column.type;
  switch (column.layout) {
    case "number": {
      const { values } = column;
      if (kind === "void") return () => null;
      if (kind === "boolean") return (row) => values[row] !== 0;
      return kind === "date" ? (row) => formatDate(values[row]) : (row) => values[row];
    }
    case "long":
      return longReader(column, options);
    case "decimal": {
      const { scale } = column.type as DecimalType;
      const unscaled = scalarReader(column) as Reader<bigint>;
      return (row) => formatDecimal(unscaled(row), scale);
    }
    case "bytes": {
      if (kind === "string") return stringReader(column);
      const view = bytesReader(column);
      return kind === "uuid" ? (row) => formatUuid(view(row)) : (row) => new Uint8Array(view(row));
    }
    case "struct":
      if (kind === "variant") return variantReader(column, decodeVariant);
      return recordReader((column.type as StructType).fields, column.children, options);
    case "list": {
      const { offsets } = column;
      const [first, second] = column.children.map((child) => valueReader(child, options));
      if (kind === "array") return listReader(offsets, first);
      const entries = listReader(offsets, (entry) => [first(entry), second(entry)] as const);
      return (row) => new Map(entries(row));
    }
  }
}

function longReader({ type, values }: LongColumn, options: ValueOptions): Reader {
  if (type.kind === "long") return (row) => values[row];
  if (type.kind === "time") return (row) => formatTime(values[row]);
  const zoned = type.kind === "timestamp" || type.kind === "timestamptz_ns";
  const halves = wordsOf(values);
  const asDate = zoned && options.timestamps === "date";
  if (isNanos(type)) {
    return (row) =>
      asDate
        ? new Date(Number(floorDiv(values[row], 1_000_000n)))
        : formatNanos(values[row], zoned);
  }
  return (row) => {
    const micros = getSafeInteger(halves, row);
    if (Number.isNaN(micros)) {
      return asDate ? distantDate(values[row]) : formatTimestamp(values[row], zoned);
    }
    return asDate ? new Date(Math.floor(micros / 1000)) : formatTimestamp(micros, zoned);
  };
}

function distantDate(micros: bigint): Date {
  const date = new Date(Number(floorDiv(micros, 1000n)));
  if (!Number.isNaN(date.getTime())) return date;
  throw new VarveError(
    "INVALID_VALUE",
    `A Date cannot hold ${formatTimestamp(micros, true)}. Read timestamps as strings.`,
  );
}

/** Reads each row as a view of the column's bytes, not as a copy. */
export function bytesReader({ offsets, bytes }: BytesColumn): Reader<Uint8Array> {
  return (row) => bytes.subarray(offsets[row], offsets[row + 1]);
}

export function variantReader<T>(
  column: StructColumn,
  decode: (metadata: Uint8Array, value: Uint8Array) => T,
): Reader<T> {
  const [metadata, value] = (column.children as readonly BytesColumn[]).map(bytesReader);
  return (row) => decode(metadata(row), value(row));
}

export function listReader<T>(offsets: Int32Array, readEntry: Reader<T>): Reader<T[]> {
  return (row) => {
    const list: T[] = [];
    for (let entry = offsets[row]; entry < offsets[row + 1]; entry++) list.push(readEntry(entry));
    return list;
  };
}
