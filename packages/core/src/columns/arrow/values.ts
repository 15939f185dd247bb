/** Conversions between Varve's values and the ones that Arrow and Parquet both use. */
import { VarveError } from "#errors";
import { decimalType, FLOAT, LONG } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { checkOffset, copyBytes, wordsOf } from "../buffers.js";
import type { BytesColumn, Column, LongColumn, NumberColumn } from "../column.js";
import { floorDiv, MICROS_PER_DAY } from "../text/temporal.js";

export type TimeUnit = "s" | "ms" | "us" | "ns";

export const UNSIGNED_LONG = decimalType(20, 0);

/** The length and nulls of a column that is being built. */
export interface Rows {
  readonly length: number;
  readonly valid?: Uint8Array;
}

export function rowsOf({ length, valid }: Rows): Rows {
  return valid ? { length, valid } : { length };
}

export interface UnitOptions {
  /** The column's name, for messages. */
  readonly name: string;
  /** Whether nanoseconds are dropped, or else refused. */
  readonly truncate: boolean;
}

export function toMicros(column: LongColumn, unit: TimeUnit, options: UnitOptions): LongColumn {
  if (unit === "us") return column;
  const { values, valid, length } = column;
  const micros = new BigInt64Array(length);
  const factor = unit === "s" ? 1_000_000n : 1000n;
  for (let row = 0; row < length; row++) {
    if (valid?.[row] === 0) continue;
    const value = values[row];
    const scaled = unit === "ns" ? floorDiv(value, factor) : value * factor;
    micros[row] = scaled;
    if (unit !== "ns" && micros[row] !== scaled) throw timeOutOfRange(options.name);
    if (unit === "ns" && !options.truncate && scaled * factor !== value) {
      throw nanosecondsLost(options.name);
    }
  }
  return { ...column, values: micros };
}

/** Multiplies a date or a timestamp in microseconds. The reverse is `toMicros`. */
export function toNanos(
  column: NumberColumn | LongColumn,
  type: DataType,
  name: string,
): LongColumn {
  const { values, valid, length } = column;
  const factor = (column.type.kind === "date" ? MICROS_PER_DAY : 1n) * 1000n;
  const nanos = new BigInt64Array(length);
  for (let row = 0; row < length; row++) {
    if (valid?.[row] === 0) continue;
    const scaled = (nanos[row] = BigInt(values[row]) * factor);
    if (nanos[row] !== scaled) throw timeOutOfRange(name, "nanoseconds");
  }
  return { layout: "long", type, ...rowsOf(column), values: nanos };
}

export function timeOutOfRange(column: string, unit = "microseconds"): VarveError {
  const message = `Column ${JSON.stringify(column)} holds a time beyond what 64 bits of ${unit} can count.`;
  return new VarveError("INVALID_VALUE", message, { details: { column } });
}

export function nanosecondsLost(column: string): VarveError {
  const message = `Column ${JSON.stringify(column)} holds nanoseconds, and a timestamp holds microseconds. Round the values first, or use timestamp_ns in an Iceberg V3 table.`;
  return new VarveError("INVALID_VALUE", message, { details: { column } });
}

export function fromUnsigned32(rows: Rows, values: Int32Array | Uint32Array): Column {
  const longs = new BigInt64Array(rows.length);
  const halves = wordsOf(longs);
  for (let row = 0; row < rows.length; row++) halves[2 * row] = values[row];
  return { layout: "long", type: LONG, ...rows, values: longs };
}

/**
 * Builds decimals from `width` 32-bit words a row, low word first. Words past the fourth are
 * ignored.
 */
export function decimalsFromWords(
  type: DataType,
  rows: Rows,
  source: Int32Array,
  { width, signed = true }: { width: number; signed?: boolean },
  words: BigInt64Array = new BigInt64Array(2 * rows.length),
): Column {
  extendWords(source, width, signed ? -1 : 0, wordsOf(words));
  return { layout: "decimal", type, ...rows, words };
}

function extendWords(source: Int32Array, width: number, signMask: number, target: Int32Array) {
  for (let to = 0, from = 0; to < target.length; to += 4, from += width) {
    const sign = (source[from + width - 1] >> 31) & signMask;
    target[to] = source[from];
    target[to + 1] = width > 1 ? source[from + 1] : sign;
    target[to + 2] = width > 2 ? source[from + 2] : sign;
    target[to + 3] = width > 3 ? source[from + 3] : sign;
  }
}

export function fromHalfFloats(rows: Rows, bytes: Uint8Array): Column {
  const values = new Float32Array(rows.length);
  for (let row = 0; row < rows.length; row++) {
    const bits = bytes[2 * row] | (bytes[2 * row + 1] << 8);
    const exponent = (bits >> 10) & 31;
    const fraction = (bits & 1023) / 1024;
    const finite = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
    const size = exponent < 31 ? finite : fraction === 0 ? Infinity : NaN;
    values[row] = bits >> 15 ? -size : size;
  }
  return { layout: "number", type: FLOAT, ...rows, values };
}

export function evenOffsets(length: number, width: number): Int32Array {
  checkOffset(length * width);
  const offsets = new Int32Array(length + 1);
  for (let row = 1; row <= length; row++) offsets[row] = row * width;
  return offsets;
}

/** Returns the values at a fixed stride, so that each null also takes `width` bytes. */
export function fixedWidthBytes(column: BytesColumn, width: number): Uint8Array {
  const { offsets, bytes, length, valid } = column;
  if (!valid) return bytes.subarray(0, length * width);
  const even = new Uint8Array(length * width);
  for (let row = 0; row < length; row++) {
    if (valid[row]) copyBytes(bytes, offsets[row], offsets[row] + width, even, row * width);
  }
  return even;
}

export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}
