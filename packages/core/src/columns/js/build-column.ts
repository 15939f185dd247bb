/**
 * Builds a column from JavaScript values. Nested values are flattened, and built child by child.
 */
import { types } from "node:util";
import { INTEGER } from "../../schema/data-types.js";
import type { ArrayType, DataType, Field, MapType, Schema } from "../../schema/types.js";
import type { Column, ListColumn } from "../column.js";
import { defaultScalar } from "../default-values.js";
import { KeyIndex } from "../key-index.js";
import { columnOf } from "../scalars.js";
import {
  entryOrigin,
  errorAt,
  fieldOrigin,
  locate,
  ValueError,
  showValue,
  type ValueOrigin,
} from "../value-errors.js";
import { buildPrimitive, validityOf } from "./build-primitive.js";
import type { EpochUnit } from "./coerce.js";
import { isRecord, splitRecords, type JsRecord } from "./records.js";
import { valueReader } from "./value-reader.js";

type Values = readonly unknown[];

export interface BuildOptions {
  /** The unit of a number given for a timestamp. Without one, such a number is refused. */
  readonly epochUnit?: EpochUnit;
  readonly unknownKeys?: "error" | "ignore";
}

export function buildColumn(
  values: Values,
  type: DataType,
  origin: ValueOrigin,
  options: BuildOptions = {},
): Column {
  switch (type.kind) {
    case "struct": {
      const records = mapValues(values, type, origin, toRecord);
      const children = buildFields(records, type.fields, origin, options, fillDefaults);
      return { layout: "struct", type, length: values.length, ...validityOf(values), children };
    }
    case "array":
      return buildArray(values, type, origin, options);
    case "map":
      return buildMap(values, type, origin, options);
    default:
      return buildPrimitive(values, type, origin, options.epochUnit);
  }
}

export function buildFields(
  records: readonly (JsRecord | undefined)[],
  fields: Schema,
  origin: ValueOrigin,
  options: BuildOptions,
  complete?: typeof fillDefaults,
): Column[] {
  const values = splitRecords(records, fields, origin, options.unknownKeys ?? "error");
  fields.forEach((field, slot) => complete?.(field, values[slot], records));
  return fields.map(({ name, type }, slot) =>
    buildColumn(values[slot], type, fieldOrigin(origin, name), options),
  );
}

/** A struct's omitted field takes its default. A column's is left to the write, as an update keeps it. */
function fillDefaults({ type, writeDefault }: Field, values: unknown[], records: Values): void {
  if (!writeDefault) return;
  const fallback = valueReader(columnOf(type, [defaultScalar(writeDefault, type)]))(0);
  for (let row = 0; row < records.length; row++) {
    if (records[row] && values[row] === undefined) values[row] = fallback;
  }
}

function buildArray(
  values: Values,
  type: ArrayType,
  origin: ValueOrigin,
  options: BuildOptions,
): Column {
  const { offsets, items } = flatten(mapValues(values, type, origin, toElements));
  const elementOrigin = entryOrigin(origin, "element", offsets);
  const children = [buildColumn(items, type.element.type, elementOrigin, options)];
  return { layout: "list", type, length: values.length, ...validityOf(values), offsets, children };
}

function buildMap(
  values: Values,
  type: MapType,
  origin: ValueOrigin,
  options: BuildOptions,
): Column {
  const textKeys = type.key.type.kind === "string";
  const { offsets, items } = flatten(
    mapValues(values, type, origin, (value) => toEntries(value, textKeys)),
  );
  const children = [type.key, type.value].map((child, part) =>
    buildColumn(
      items.map((entry) => entry[part]),
      child.type,
      entryOrigin(origin, child.name, offsets),
      options,
    ),
  );
  const rows = { length: values.length, ...validityOf(values) };
  const column: ListColumn = { layout: "list", type, ...rows, offsets, children };
  // String keys can repeat only in a list of pairs. Other keys can repeat anywhere, as 1 and 1n do.
  if (!textKeys || values.some(Array.isArray)) requireDistinctKeys(column, origin);
  return column;
}

export function requireDistinctKeys(
  { offsets, length, children }: ListColumn,
  origin: ValueOrigin,
): void {
  const [keys] = children;
  const owners = new Int32Array(keys.length);
  for (let row = 0; row < length; row++) owners.fill(row, offsets[row], offsets[row + 1]);
  const ownerColumn = { layout: "number", type: INTEGER, length: keys.length } as const;
  const groups = new KeyIndex().add([{ ...ownerColumn, values: owners }, keys]);
  const seen = new Uint8Array(keys.length);
  for (let entry = 0; entry < keys.length; entry++) {
    if (seen[groups[entry]]++ === 0) continue;
    const key = valueReader(keys)(entry);
    const problem = `The map has the key ${showValue(key)} twice. Keep one of the entries.`;
    throw errorAt("INVALID_VALUE", origin, owners[entry], key, problem);
  }
}

function toRecord(value: unknown): JsRecord {
  if (isRecord(value)) return value;
  throw new ValueError("Pass an object with a key for each field.");
}

function toElements(value: unknown): ArrayLike<unknown> {
  if (Array.isArray(value) || types.isTypedArray(value)) return value;
  throw new ValueError("Pass an array.");
}

function toEntries(value: unknown, textKeys: boolean): Values[] {
  if (textKeys && isRecord(value)) {
    return Object.entries(value).filter((entry) => entry[1] !== undefined);
  }
  const entries = types.isMap(value) || Array.isArray(value) ? [...(value as Values)] : undefined;
  if (!entries?.every((entry): entry is Values => Array.isArray(entry) && entry.length === 2)) {
    throw new ValueError(
      `Pass a Map${textKeys ? ", an object" : ""} or a list of [key, value] pairs.`,
    );
  }
  if (entries.some(([key]) => key == null)) throw new ValueError("A map key cannot be null.");
  return entries;
}

/** Converts each value that is not null. */
function mapValues<T>(
  values: Values,
  type: DataType,
  origin: ValueOrigin,
  convert: (value: unknown) => T,
) {
  const results = new Array<T | undefined>(values.length);
  let index = 0;
  try {
    for (; index < values.length; index++) {
      results[index] = values[index] == null ? undefined : convert(values[index]);
    }
  } catch (error) {
    throw locate(error, origin, index, values[index], type);
  }
  return results;
}

export function flatten<T>(lists: readonly (ArrayLike<T> | undefined)[]) {
  const offsets = new Int32Array(lists.length + 1);
  const items: T[] = [];
  for (let row = 0; row < lists.length; row++) {
    const list = lists[row];
    if (list) for (let index = 0; index < list.length; index++) items.push(list[index]);
    offsets[row + 1] = items.length;
  }
  return { offsets, items };
}
