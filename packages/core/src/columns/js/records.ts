/** Rows and structs as JavaScript objects, whose keys match fields without regard to case. */
import { RawNumber } from "../../runtime/exact-json.js";
import { findField } from "../../schema/lookup.js";
import type { Schema } from "../../schema/types.js";
import { errorAt, fieldOrigin, showValue, type ValueOrigin } from "../value-errors.js";

export type JsRecord = Record<string, unknown>;

const MAX_NAMES_SHOWN = 20;

/** Whether `value` is an object with named values, rather than an array, Map, Date or promise. */
export function isRecord(value: unknown): value is JsRecord {
  return (
    Object.prototype.toString.call(value) === "[object Object]" && !(value instanceof RawNumber)
  );
}

/** Whether a record may have getters, which a walk over its keys would miss. */
export function isInstance(record: object): boolean {
  const prototype = Object.getPrototypeOf(record) as object | null;
  return prototype !== null && Object.getPrototypeOf(prototype) !== null;
}

export function getterValue(record: JsRecord, name: string): unknown {
  const value = name === "__proto__" ? undefined : record[name];
  return typeof value === "function" ? undefined : value;
}

export function requireRows(rows: readonly unknown[], origin: ValueOrigin): readonly JsRecord[] {
  for (let row = 0; row < rows.length; row++) {
    if (isRecord(rows[row])) continue;
    const problem = `${showValue(rows[row])} is not a row. Pass an object with a key for each column.`;
    throw errorAt("INVALID_VALUE", origin, row, rows[row], problem);
  }
  return rows as readonly JsRecord[];
}

/**
 * The values of each field, one for each record. Records nearly always repeat the keys of the one
 * before, so a key is looked up only when it differs from the last key seen at its position.
 */
export function splitRecords(
  records: readonly (JsRecord | null | undefined)[],
  fields: Schema,
  origin: ValueOrigin,
  unknownKeys: "error" | "ignore",
): unknown[][] {
  const values = fields.map(() => new Array<unknown>(records.length));
  const filledAt = new Int32Array(fields.length).fill(-1);
  const slotOf = slotFinder(fields);
  const lastKeys: string[] = [];
  const lastSlots: number[] = [];
  for (let index = 0; index < records.length; index++) {
    const record = records[index];
    if (record == null) continue;
    let position = 0;
    let filled = 0;
    for (const key in record) {
      if (position === lastKeys.length || lastKeys[position] !== key) {
        lastKeys[position] = key;
        lastSlots[position] = slotOf(key);
      }
      const slot = lastSlots[position++];
      const value = record[key];
      if (value === undefined) continue;
      if (slot < 0) {
        if (unknownKeys === "ignore") continue;
        throw unknownKey(fields, origin, index, key, value);
      }
      if (filledAt[slot] === index) throw repeatedKey(record, origin, index, key);
      filledAt[slot] = index;
      values[slot][index] = value;
      filled++;
    }
    if (filled === fields.length || !isInstance(record)) continue;
    for (let slot = 0; slot < fields.length; slot++) {
      if (filledAt[slot] !== index) values[slot][index] = getterValue(record, fields[slot].name);
    }
  }
  return values;
}

function slotFinder(fields: Schema): (key: string) => number {
  const slots = new Map(fields.map((field, slot) => [field.name, slot]));
  return (key) => {
    let slot = slots.get(key);
    if (slot === undefined) {
      const field = findField(fields, key);
      slots.set(key, (slot = field ? fields.indexOf(field) : -1));
    }
    return slot;
  };
}

function unknownKey(
  fields: Schema,
  origin: ValueOrigin,
  index: number,
  key: string,
  value: unknown,
) {
  const names = fields.slice(0, MAX_NAMES_SHOWN).map((field) => field.name);
  if (fields.length > names.length) names.push("...");
  const problem =
    `${showValue(value)} has no column to go in. The schema has: ${names.join(", ")}. ` +
    "Remove the key, or add the column by merging the schema.";
  return errorAt("SCHEMA_MISMATCH", fieldOrigin(origin, key), index, value, problem);
}

function repeatedKey(record: JsRecord, origin: ValueOrigin, index: number, key: string): Error {
  const twins = Object.keys(record).filter((other) => other.toLowerCase() === key.toLowerCase());
  const given = twins.map((twin) => `${JSON.stringify(twin)} (${showValue(record[twin])})`);
  const problem = `The keys ${given.join(" and ")} differ only in case. Keep one of them.`;
  return errorAt("INVALID_VALUE", fieldOrigin(origin, key), index, record[key], problem);
}

/**
 * Makes an object whose keys are all null. Copies of it treat even `__proto__` as an ordinary key.
 */
export function blankRecord(names: readonly string[]): JsRecord {
  return Object.fromEntries(names.map((name) => [name, null]));
}
