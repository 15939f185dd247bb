import type { DataType } from "../schema/types.js";
import { wordsOf, setSafeInteger } from "./buffers.js";
import type { Column, NumberColumn } from "./column.js";
import { columnOf, scalarsOf } from "./scalars.js";
import { powerOfTen } from "./text/decimal.js";
import { MICROS_PER_DAY } from "./text/temporal.js";

const INTEGER_DIGITS: Partial<Record<DataType["kind"], number>> = {
  byte: 3,
  short: 5,
  integer: 10,
  long: 19,
};

/** The most days whose microseconds fit in 64 bits. */
const MAX_TIMESTAMP_DAYS = 106_751_991;

/**
 * Converts a column to a type that can hold all of its values. Returns undefined if `type` cannot.
 */
export function widen(column: Column, type: DataType): Column | undefined {
  const from = column.type;
  if (type.kind !== "decimal") {
    return column.layout === "number" ? widenNumbers(column, type) : undefined;
  }
  const precision = from.kind === "decimal" ? from.precision : INTEGER_DIGITS[from.kind];
  const addedScale = type.scale - (from.kind === "decimal" ? from.scale : 0);
  if (precision === undefined || addedScale < 0 || precision + addedScale > type.precision) {
    return undefined;
  }
  if (column.layout === "decimal" && addedScale === 0) return { ...column, type };
  const factor = powerOfTen(addedScale);
  const scalars = scalarsOf(column) as (number | bigint | null)[];
  return columnOf(
    type,
    scalars.map((value) => (value === null ? null : BigInt(value) * factor)),
  );
}

function widenNumbers(column: NumberColumn, type: DataType): Column | undefined {
  const { kind } = column.type;
  const { length } = column;
  const values = column.values.subarray(0, length);
  const digits = INTEGER_DIGITS[kind];
  if (type.kind === "double" && (digits !== undefined || kind === "float")) {
    return { ...column, type, values: new Float64Array(values) };
  }
  if (kind === "date" && (type.kind === "timestamp_ntz" || type.kind === "timestamp")) {
    if (values.some((days) => Math.abs(days) > MAX_TIMESTAMP_DAYS)) return undefined;
    const micros = new BigInt64Array(length);
    for (let row = 0; row < length; row++) micros[row] = BigInt(values[row]) * MICROS_PER_DAY;
    return { ...column, layout: "long", type, values: micros };
  }
  if (digits === undefined || digits > (INTEGER_DIGITS[type.kind] ?? 0)) return undefined;
  if (type.kind === "short") return { ...column, type, values: new Int16Array(values) };
  if (type.kind === "integer") return { ...column, type, values: new Int32Array(values) };
  const longs = new BigInt64Array(length);
  const halves = wordsOf(longs);
  for (let row = 0; row < length; row++) setSafeInteger(halves, row, values[row]);
  return { ...column, layout: "long", type, values: longs };
}
