import { isDate } from "node:util/types";
import { stringifyExactJson, type TextBatch } from "#core";

/** Turns a report's records into text. `names` chooses the columns, but JSON keeps every key. */
export function recordBatch(
  records: readonly object[],
  names?: readonly string[],
  amounts?: readonly string[],
): TextBatch {
  const rows = records as readonly Record<string, unknown>[];
  const columns = (names ?? [...new Set(rows.flatMap(Object.keys))]).map((name) => ({
    name,
    numeric:
      amounts?.includes(name) ||
      rows.some((row) => typeof row[name] === "number" || typeof row[name] === "bigint"),
    text: (row: number) => valueText(rows[row][name]),
  }));
  return { columns, length: rows.length, json: (row) => stringifyExactJson(rows[row]) };
}

export function valueText(value: unknown): string | null {
  if (value == null) return null;
  if (isDate(value)) return value.toISOString();
  return typeof value === "string" ? value : stringifyExactJson(value);
}
