/** Infers a schema from rows. Each column's type is decided from all of its values together. */
import { types } from "node:util";
import { RawNumber } from "../runtime/exact-json.js";
import * as t from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import type { DataType, Field, Schema } from "../schema/types.js";
import { nestedTooDeeply } from "../schema/validate.js";
import { flatten } from "./js/build-column.js";
import { getterValue, isInstance, isRecord, requireRows, type JsRecord } from "./js/records.js";
import {
  entryOrigin,
  errorAt,
  fieldOrigin,
  rowOrigin,
  showValue,
  type ValueOrigin,
} from "./value-errors.js";
import { parseDecimal } from "./text/decimal.js";
import { exactDouble } from "./text/float.js";

type Values = readonly unknown[];

interface InferenceContext extends ValueOrigin {
  readonly depth: number;
}

const PLAIN_TYPES = {
  boolean: t.BOOLEAN,
  string: t.STRING,
  timestamp: t.TIMESTAMP,
  binary: t.BINARY,
};

/**
 * Returns a field for each key, in order of first appearance. A field in `known` keeps its name and
 * type, but its structs gain any new keys. A new key that holds only nulls has the type void.
 */
export function inferFields(
  rows: readonly object[],
  known: Schema = [],
  options: { firstRow?: number } = {},
): Field[] {
  const origin = rowOrigin(options.firstRow ?? 0);
  return inferRecords(requireRows(rows, origin), known, { ...origin, depth: 0 });
}

/** The values seen under one key, ignoring case. They are kept only if they can affect its type. */
interface KeySample {
  readonly name: string;
  readonly known?: Field;
  readonly values?: unknown[];
  readonly indices: number[];
}

function inferRecords(records: Values, known: Schema, context: InferenceContext): Field[] {
  const byLowerName = new Map<string, KeySample>();
  const sampleFor = (key: string): KeySample => {
    let sample = byLowerName.get(key.toLowerCase());
    if (!sample) {
      const field = findField(known, key);
      const values = !field || holdsStruct(field.type) ? [] : undefined;
      sample = { name: field?.name ?? key, known: field, values, indices: [] };
      byLowerName.set(key.toLowerCase(), sample);
    }
    return sample;
  };
  const lastKeys: string[] = [];
  const lastSamples: KeySample[] = [];
  for (let index = 0; index < records.length; index++) {
    const record = records[index] as JsRecord | null | undefined;
    if (record == null) continue;
    let position = 0;
    for (const key in record) {
      const value = record[key];
      if (value === undefined) continue;
      if (position === lastKeys.length || lastKeys[position] !== key) {
        lastKeys[position] = key;
        lastSamples[position] = sampleFor(key);
      }
      const sample = lastSamples[position++];
      if (!sample.values) continue;
      sample.values.push(value);
      sample.indices.push(index);
    }
    if (position >= known.length || !isInstance(record)) continue;
    for (const { name } of known) {
      if (getterValue(record, name) !== undefined) sampleFor(name);
    }
  }
  return Array.from(byLowerName.values(), ({ name, known: field, values, indices }) => {
    const { rowOf } = context;
    const origin = {
      ...fieldOrigin(context, name),
      rowOf: rowOf && ((i: number) => rowOf(indices[i])),
    };
    return inferField(name, field, values ?? [], { ...origin, depth: context.depth + 1 });
  });
}

function inferField(
  name: string,
  known: Field | undefined,
  values: Values,
  context: InferenceContext,
): Field {
  if (!known) return t.field(name, inferType(values, context));
  if (!holdsStruct(known.type)) return known;
  const before = t.childFields(known.type);
  const after = inferChildren(known.type.kind, before, values, context);
  const same = after.length === before.length && after.every((child, i) => child === before[i]);
  return same ? known : { ...known, type: t.withChildFields(known.type, after) };
}

function holdsStruct(type: DataType): boolean {
  return type.kind === "struct" || t.childFields(type).some((child) => holdsStruct(child.type));
}

function inferType(values: Values, context: InferenceContext): DataType {
  const first = values.findIndex((value) => value != null);
  if (first < 0) return t.VOID;
  const kind = kindOf(values[first]);
  if (kind === undefined) {
    const problem = `No type can be inferred for ${showValue(values[first])}. Convert it, or give a schema.`;
    throw errorAt("INVALID_VALUE", context, first, values[first], problem);
  }
  const odd = values.findIndex((value) => value != null && kindOf(value) !== kind);
  if (odd >= 0) {
    const problem = `${showValue(values[odd])} has another type than the earlier ${showValue(values[first])}. Use one type, or give a schema.`;
    throw errorAt("INVALID_VALUE", context, odd, values[odd], problem);
  }
  if (kind === "number") return numberType(values);
  if (kind !== "struct" && kind !== "array" && kind !== "map") return PLAIN_TYPES[kind];
  if (context.depth > t.MAX_NESTING)
    throw nestedTooDeeply(`Column ${context.column?.split(".")[0]}`);
  const children = inferChildren(
    kind,
    [],
    context.depth > 2 ? withoutRepeats(values) : values,
    context,
  );
  if (kind === "struct") return t.structType(children);
  return kind === "map"
    ? t.mapType(children[0].type, children[1].type)
    : t.arrayType(children[0].type);
}

/**
 * Drops repeated objects. Circular ones would multiply at every level, long before the nesting
 * limit.
 */
function withoutRepeats(values: Values): Values {
  const seen = new Set<unknown>();
  return values.map((value) => (seen.size < seen.add(value).size ? value : null));
}

/**
 * Infers nested fields. A value of the wrong shape is skipped here, and refused when it is written.
 */
function inferChildren(
  kind: DataType["kind"],
  known: Schema,
  values: Values,
  context: InferenceContext,
): Field[] {
  if (kind === "struct") {
    const records = values.map((value) => (isRecord(value) ? value : null));
    const seen = inferRecords(records, known, context);
    const kept = known.map((field) => seen.find(({ name }) => name === field.name) ?? field);
    return [...kept, ...seen.filter(({ name }) => !findField(known, name))];
  }
  const { offsets, items } = flatten(values.map(kind === "map" ? entriesOf : elementsOf));
  return (kind === "map" ? ["key", "value"] : ["element"]).map((name, part) => {
    const parts = kind === "map" ? items.map((entry) => elementsOf(entry)?.[part]) : items;
    const origin = entryOrigin(context, name, offsets);
    return inferField(name, known[part], parts, { ...origin, depth: context.depth + 1 });
  });
}

function elementsOf(value: unknown): Values | undefined {
  return Array.isArray(value) ? value : undefined;
}

function entriesOf(value: unknown): Values | undefined {
  if (types.isMap(value)) return [...value];
  return isRecord(value) ? Object.entries(value) : elementsOf(value);
}

function kindOf(value: unknown) {
  if (typeof value === "string") return "string";
  if (typeof value === "boolean") return "boolean";
  if (typeof value === "number" || typeof value === "bigint") return "number";
  if (value instanceof RawNumber) return "number";
  if (Array.isArray(value)) return "array";
  if (isRecord(value)) return "struct";
  if (types.isDate(value)) return "timestamp";
  if (types.isUint8Array(value)) return "binary";
  return types.isMap(value) ? "map" : undefined;
}

/** Text with more digits than a double keeps makes the column a decimal. */
function numberType(values: Values): DataType {
  if (values.every(isWhole)) return t.LONG;
  if (!values.some((value) => value instanceof RawNumber && !fitsDouble(value.text))) {
    return t.DOUBLE;
  }
  const scale = values.reduce<number>(
    (most, value) => Math.max(most, parseDecimal(String(value))?.scale ?? 0),
    0,
  );
  return t.decimalType(t.MAX_DECIMAL_PRECISION, Math.min(scale, t.MAX_DECIMAL_PRECISION));
}

function isWhole(value: unknown): boolean {
  if (value instanceof RawNumber) return /^[+-]?\d+$/.test(value.text);
  return value == null || typeof value === "bigint" || Number.isSafeInteger(value);
}

/** Some programs print every double with 17 digits, as in 0.10000000000000001. */
export function fitsDouble(text: string): boolean {
  if (exactDouble(text) !== undefined) return true;
  const [given, printed] = [text, Number(text).toPrecision(17)].map(parseDecimal);
  return given !== undefined && given.unscaled === printed?.unscaled;
}
