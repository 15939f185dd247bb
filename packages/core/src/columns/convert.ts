/**
 * Changes a column's type without losing anything. Widenings work on the typed arrays. The rarer
 * conversions, where some values may not fit, go through JavaScript values and so follow the same
 * rules as rows do.
 */
import { isUtf8 } from "node:buffer";
import { VarveError } from "#errors";
import { RawNumber } from "../runtime/exact-json.js";
import { isFloating, isNumeric, sameType } from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType, Schema } from "../schema/types.js";
import type { BytesColumn, Column, ListColumn, StructColumn } from "./column.js";
import { buildColumn, requireDistinctKeys } from "./js/build-column.js";
import { toBytes } from "./js/coerce.js";
import { bytesReader, valueReader } from "./js/value-reader.js";
import { entrySite, fieldSite, locate, ValueError, rowSite, type Site } from "./value-errors.js";
import { constantColumn } from "./scalars.js";
import { exactDouble, shortestFloat } from "./text/float.js";
import { VARIANT_PARTS } from "./variant/encoding.js";
import { widen } from "./widen.js";

const TIMESTAMPS = ["timestamp", "timestamp_ntz"];
const PARSED_FROM_STRING = ["long", "decimal", "date", "time", "uuid", ...TIMESTAMPS];

/**
 * Struct fields match by name without regard to case; missing ones are null and extra ones are
 * refused. The one rounding is from double to float. Nothing is copied where the types agree.
 */
export function convertColumn(
  column: Column,
  type: DataType,
  options: { name: string; firstRow?: number },
): Column {
  return convert(column, type, rowSite(options.firstRow ?? 0, options.name));
}

function convert(column: Column, type: DataType, site: Site): Column {
  const from = column.type;
  if (from === type) return column;
  if (from.kind === "void") return constantColumn(type, null, column.length);
  if (column.layout === "list") return convertList(column, type, site);
  if (column.layout === "struct") return convertStruct(column, type, site);
  // Files and Arrow data often leave the zone off an instant, or put one on a local time.
  const bothTimestamps = TIMESTAMPS.includes(from.kind) && TIMESTAMPS.includes(type.kind);
  if (bothTimestamps || sameType(from, type)) return { ...column, type };
  const widened = widen(column, type);
  if (widened) return widened;
  if (isNumeric(from) && isNumeric(type)) return convertNumbers(column, type, site);
  const throughText =
    (from.kind === "string" && PARSED_FROM_STRING.includes(type.kind)) ||
    (from.kind === "uuid" && type.kind === "string") ||
    (from.kind === "date" && TIMESTAMPS.includes(type.kind));
  if (throughText) return buildColumn(readEach(column, type, site), type, site);
  if (column.layout === "bytes") return convertBytes(column, type, site);
  throw mismatch(from, type, site);
}

function convertNumbers(column: Column, type: DataType, site: Site): Column {
  const exact = (value: unknown): unknown => {
    const { kind } = column.type;
    if (kind === "float" && type.kind === "decimal") return shortestFloat(value as number);
    if (kind !== "decimal") return value;
    if (!isFloating(type)) return new RawNumber(value as string);
    const double = exactDouble(value as string);
    if (double === undefined) throw new ValueError("It would lose digits. Use a decimal column.");
    return double;
  };
  return buildColumn(readEach(column, type, site, exact), type, site);
}

/** Between string, binary, fixed and uuid, where the bytes stay as they are. */
function convertBytes(column: BytesColumn, type: DataType, site: Site): Column {
  if (type.kind === "binary") return { ...column, type };
  const sized = type.kind === "fixed" || type.kind === "uuid";
  if (!sized && type.kind !== "string") throw mismatch(column.type, type, site);
  const check = (bytes: unknown) => {
    if (sized) toBytes(bytes, type);
    else if (!isUtf8(bytes as Uint8Array))
      throw new ValueError("It is not UTF-8. Use a binary column.");
  };
  readEach(column, type, site, check, bytesReader(column));
  return { ...column, type };
}

function convertList(column: ListColumn, type: DataType, site: Site): Column {
  const targets =
    type.kind === "array" ? [type.element] : type.kind === "map" ? [type.key, type.value] : [];
  if (column.type.kind !== type.kind) throw mismatch(column.type, type, site);
  const children = targets.map((target, index) =>
    convert(column.children[index], target.type, entrySite(site, target.name, column.offsets)),
  );
  const converted = { ...column, type, children };
  if (type.kind === "map" && !sameType(column.children[0].type, type.key.type)) {
    requireDistinctKeys(converted, site);
  }
  return converted;
}

/** A variant is stored as a struct of its two parts, so each converts to the other. */
function convertStruct(column: StructColumn, type: DataType, site: Site): Column {
  const sources = column.type.kind === "struct" ? column.type.fields : VARIANT_PARTS;
  if (type.kind === "struct") {
    return { ...column, type, children: convertFields(column, sources, type.fields, site) };
  }
  if (type.kind !== "variant") throw mismatch(column.type, type, site);
  if (findField(sources, "typed_value")) {
    const message = `Column ${quoted(site)} is a shredded variant, which Varve cannot convert. Write it without shredding.`;
    throw new VarveError("UNSUPPORTED_FEATURE", message, { details: { column: site.column } });
  }
  if (!VARIANT_PARTS.every(({ name }) => findField(sources, name))) {
    throw mismatch(column.type, type, site);
  }
  return { ...column, type, children: convertFields(column, sources, VARIANT_PARTS, site) };
}

function convertFields(column: StructColumn, sources: Schema, targets: Schema, site: Site) {
  const matched = new Map<unknown, Column>();
  sources.forEach(({ name }, index) => {
    const target = findField(targets, name);
    if (!target || matched.has(target)) {
      const problem = target
        ? "differs from another field only in case. Keep one of them."
        : "is not in the schema. Leave it out, or add it by merging the schema.";
      throw schemaMismatch(fieldSite(site, name), problem);
    }
    matched.set(target, convert(column.children[index], target.type, fieldSite(site, name)));
  });
  return targets.map(
    (target) => matched.get(target) ?? constantColumn(target.type, null, column.length),
  );
}

/** The column's values, with `adapt` applied to those that are not null. */
function readEach(
  column: Column,
  type: DataType,
  site: Site,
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
    throw locate(error, site, row, read(row), type);
  }
  return values;
}

function mismatch(from: DataType, to: DataType, site: Site): VarveError {
  const problem = `holds ${typeToString(from)} where the schema has ${typeToString(to)}. Convert it first.`;
  return schemaMismatch(site, problem);
}

function schemaMismatch(site: Site, problem: string): VarveError {
  return new VarveError("SCHEMA_MISMATCH", `Column ${quoted(site)} ${problem}`, {
    details: { column: site.column },
  });
}

function quoted(site: Site): string {
  return JSON.stringify(site.column);
}
