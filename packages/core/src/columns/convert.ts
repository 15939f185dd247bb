/**
 * Changes a column's type without losing anything. Widenings work on the typed arrays. The rarer
 * conversions, where some values may not fit, go through JavaScript values and so follow the same
 * rules as rows do.
 */
import { isUtf8 } from "node:buffer";
import { VarveError } from "#errors";
import { RawNumber } from "../runtime/exact-json.js";
import { isFloating, isNanos, isNumeric, sameType } from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import { hasType } from "../schema/typed-fields.js";
import { refuseEmptyValues } from "./empty-values.js";
import type { DataType, Schema } from "../schema/types.js";
import { toMicros, toNanos } from "./arrow/values.js";
import { maskChildren } from "./batch.js";
import type { BytesColumn, Column, ListColumn, LongColumn, StructColumn } from "./column.js";
import { defaultScalar } from "./default-values.js";
import { buildColumn, requireDistinctKeys } from "./js/build-column.js";
import { toBytes } from "./js/coerce.js";
import { bytesReader, valueReader } from "./js/value-reader.js";
import {
  entryOrigin,
  fieldOrigin,
  locate,
  ValueError,
  rowOrigin,
  type ValueOrigin,
} from "./value-errors.js";
import { constantColumn } from "./scalars.js";
import { exactDouble, shortestFloat } from "./text/float.js";
import { VARIANT_PARTS } from "./variant/encoding.js";
import { widen } from "./widen.js";

const TIMESTAMPS = ["timestamp", "timestamp_ntz"];
const PARSED_FROM_STRING = [
  "long",
  "decimal",
  "date",
  "time",
  "uuid",
  "timestamp_ns",
  "timestamptz_ns",
  ...TIMESTAMPS,
];

/**
 * Converts a column to `type`. Struct fields match by name without regard to case; missing ones are
 * null, and extra ones are refused. Only a double to a float is ever rounded. Nothing is copied
 * where the types already agree.
 */
export function convertColumn(
  column: Column,
  type: DataType,
  options: { name: string; firstRow?: number },
): Column {
  return convert(column, type, rowOrigin(options.firstRow ?? 0, options.name));
}

function convert(column: Column, type: DataType, origin: ValueOrigin): Column {
  const from = column.type;
  if (from === type) return column;
  if (from.kind === "void") return constantColumn(type, null, column.length);
  if (column.layout === "list") return convertList(column, type, origin);
  if (column.layout === "struct") return convertStruct(column, type, origin);
  // Files and Arrow data often leave the zone off an instant, or put one on a local time.
  const bothTimestamps = TIMESTAMPS.includes(from.kind) && TIMESTAMPS.includes(type.kind);
  if (bothTimestamps || sameType(from, type)) return { ...column, type };
  const widened = widen(column, type) ?? convertNanos(column, type, origin);
  if (widened) return widened;
  if (isNumeric(from) && isNumeric(type)) return convertNumbers(column, type, origin);
  if (from.kind === "time" && type.kind === "string") {
    const shortest = (text: unknown) => (text as string).replace(/\.0+$/, "");
    return buildColumn(readEach(column, type, origin, shortest), type, origin);
  }
  const throughText =
    (from.kind === "string" && PARSED_FROM_STRING.includes(type.kind)) ||
    (from.kind === "uuid" && type.kind === "string") ||
    (from.kind === "date" && TIMESTAMPS.includes(type.kind));
  if (throughText) return buildColumn(readEach(column, type, origin), type, origin);
  if (column.layout === "bytes") return convertBytes(column, type, origin);
  throw mismatch(from, type, origin);
}

/** Converts to or from a timestamp in nanoseconds, if the other type is a date or a timestamp. */
function convertNanos(column: Column, type: DataType, origin: ValueOrigin): Column | undefined {
  if (!("values" in column)) return undefined;
  const [from, name] = [column.type, origin.column ?? ""];
  if (isNanos(from) && isNanos(type)) return { ...column, type };
  if (isNanos(type) && ["date", ...TIMESTAMPS].includes(from.kind))
    return toNanos(column, type, name);
  if (!isNanos(from) || !TIMESTAMPS.includes(type.kind)) return undefined;
  return toMicros({ ...(column as LongColumn), type }, "ns", { name, truncate: false });
}

function convertNumbers(column: Column, type: DataType, origin: ValueOrigin): Column {
  const exact = (value: unknown): unknown => {
    const { kind } = column.type;
    if (kind === "float" && type.kind === "decimal") return shortestFloat(value as number);
    if (kind !== "decimal") return value;
    if (!isFloating(type)) return new RawNumber(value as string);
    const double = exactDouble(value as string);
    if (double === undefined) throw new ValueError("It would lose digits. Use a decimal column.");
    return double;
  };
  return buildColumn(readEach(column, type, origin, exact), type, origin);
}

/** Converts between string, binary, fixed and uuid, without changing the bytes. */
function convertBytes(column: BytesColumn, type: DataType, origin: ValueOrigin): Column {
  if (type.kind === "binary") return { ...column, type };
  const sized = type.kind === "fixed" || type.kind === "uuid";
  if (!sized && type.kind !== "string") throw mismatch(column.type, type, origin);
  const check = (bytes: unknown) => {
    if (sized) toBytes(bytes, type);
    else if (!isUtf8(bytes as Uint8Array))
      throw new ValueError("It is not UTF-8. Use a binary column.");
  };
  readEach(column, type, origin, check, bytesReader(column));
  return { ...column, type };
}

function convertList(column: ListColumn, type: DataType, origin: ValueOrigin): Column {
  const targets =
    type.kind === "array" ? [type.element] : type.kind === "map" ? [type.key, type.value] : [];
  if (column.type.kind !== type.kind) throw mismatch(column.type, type, origin);
  const children = targets.map((target, index) =>
    convert(column.children[index], target.type, entryOrigin(origin, target.name, column.offsets)),
  );
  const converted = { ...column, type, children };
  if (type.kind === "map" && !sameType(column.children[0].type, type.key.type)) {
    requireDistinctKeys(converted, origin);
  }
  return converted;
}

/** A variant is stored as a struct of its two parts, so each converts to the other. */
function convertStruct(column: StructColumn, type: DataType, origin: ValueOrigin): Column {
  const sources = column.type.kind === "struct" ? column.type.fields : VARIANT_PARTS;
  if (type.kind === "struct") {
    return { ...column, type, children: convertFields(column, sources, type.fields, origin) };
  }
  if (type.kind !== "variant") throw mismatch(column.type, type, origin);
  if (findField(sources, "typed_value")) {
    const message = `Column ${quoted(origin)} is a shredded variant, which Varve cannot convert. Write it without shredding.`;
    throw new VarveError("UNSUPPORTED_FEATURE", message, { details: { column: origin.column } });
  }
  if (!VARIANT_PARTS.every(({ name }) => findField(sources, name))) {
    throw mismatch(column.type, type, origin);
  }
  return { ...column, type, children: convertFields(column, sources, VARIANT_PARTS, origin) };
}

function convertFields(
  column: StructColumn,
  sources: Schema,
  targets: Schema,
  origin: ValueOrigin,
) {
  const matched = new Map<unknown, Column>();
  sources.forEach(({ name, type }, index) => {
    const target = findField(targets, name);
    if (!target && !hasType(type)) return refuseEmptyValues(column.children[index], name);
    if (!target || matched.has(target)) {
      const problem = target
        ? "differs from another field only in case. Keep one of them."
        : "is not in the schema. Leave it out, or add it by merging the schema.";
      throw schemaMismatch(fieldOrigin(origin, name), problem);
    }
    matched.set(target, convert(column.children[index], target.type, fieldOrigin(origin, name)));
  });
  const defaults = targets.map(
    (target) =>
      matched.get(target) ??
      constantColumn(target.type, defaultScalar(target.writeDefault, target.type), column.length),
  );
  const hasDefaults = targets.some((target) => target.writeDefault && !matched.has(target));
  return hasDefaults ? maskChildren({ ...column, children: defaults }).children : defaults;
}

/** The column's values, with `adapt` applied to those that are not null. */
function readEach(
  column: Column,
  type: DataType,
  origin: ValueOrigin,
  adapt = (value: unknown): unknown => value,
  read: (row: number) => unknown = valueReader(column),
): unknown[] {
  const values = new Array<unknown>(column.length);
  let row = 0;
  try {
    for (; row < column.length; row++) {
      values[row] = column.valid?.[row] === 0 ? null : adapt(read(row));
    }
  } catch (error) {
    throw locate(error, origin, row, read(row), type);
  }
  return values;
}

function mismatch(from: DataType, to: DataType, origin: ValueOrigin): VarveError {
  const problem = `holds ${typeToString(from)} where the schema has ${typeToString(to)}. Convert it first.`;
  return schemaMismatch(origin, problem);
}

function schemaMismatch(origin: ValueOrigin, problem: string): VarveError {
  return new VarveError("SCHEMA_MISMATCH", `Column ${quoted(origin)} ${problem}`, {
    details: { column: origin.column },
  });
}

function quoted(origin: ValueOrigin): string {
  return JSON.stringify(origin.column);
}
