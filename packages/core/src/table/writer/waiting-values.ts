/**
 * A new field's `[]` or `{}` shows no type, so it can have no column yet. A writer with no rescue
 * column of its own rescues just those values, so that it neither stops nor loses them.
 */
import { isRecord, type JsRecord } from "../../columns/js/records.js";
import type { TableState } from "../../format/table-state.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { childFields } from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { DataType, Schema } from "../../schema/types.js";
import { isRowError } from "./invalid-rows.js";
import { plainCopy, toJsonValue, withNewColumns } from "./rescue.js";

export const DEFAULT_RESCUE_COLUMN = "_rescued";
/** Types nest no deeper, and a circular value must not be followed for ever. */
const MAX_DEPTH = 100;

/** Gives a replacement for each row that has such a value. */
export function rescueWaitingValues(
  rows: readonly unknown[],
  state: TableState,
  isControl: (key: string) => boolean,
): Map<unknown, object> {
  const records = rows.filter(isRecord);
  const schema = withNewColumns(records, state);
  const replacements = new Map<unknown, object>();
  for (const row of records.filter((each) => each[DEFAULT_RESCUE_COLUMN] == null)) {
    const split = splitRecord(row, schema, isControl);
    if (!split) continue;
    try {
      split.kept[DEFAULT_RESCUE_COLUMN] = stringifyExactJson(toJsonValue(split.rescued, 0));
      replacements.set(row, { ...split.kept });
    } catch (error) {
      if (!isRowError(error)) throw error;
    }
  }
  return replacements;
}

/** Gives `undefined` if nothing in the value waits. */
function splitValue(
  value: unknown,
  type: DataType,
): { kept: unknown; rescued: unknown } | undefined {
  if (type.kind === "struct" && isRecord(value)) return splitRecord(value, type.fields);
  if (type.kind !== "array" || !Array.isArray(value)) return undefined;
  const splits = value.map((item) => splitValue(item, childFields(type)[0].type));
  if (!splits.some(Boolean)) return undefined;
  return {
    kept: splits.map((split, index): unknown => split?.kept ?? value[index]),
    rescued: value,
  };
}

function splitRecord(record: JsRecord, fields: Schema, isControl?: (key: string) => boolean) {
  const kept = plainCopy(record, fields);
  const rescued = Object.create(null) as JsRecord;
  for (const [key, value] of Object.entries(record)) {
    if (value == null || isControl?.(key)) continue;
    const field = findField(fields, key);
    const split = field
      ? splitValue(value, field.type)
      : isEmpty(value, 0) && { kept: undefined, rescued: value };
    if (split) [kept[key], rescued[key]] = [split.kept, split.rescued];
  }
  return Object.keys(rescued).length > 0 ? { kept, rescued } : undefined;
}

function isEmpty(value: unknown, depth: number): boolean {
  if (value == null) return true;
  if (depth > MAX_DEPTH || !(Array.isArray(value) || isRecord(value))) return false;
  return Object.values(value).every((item) => isEmpty(item, depth + 1));
}
