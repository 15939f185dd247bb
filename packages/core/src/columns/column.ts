/**
 * Columns are Arrow's layouts as plain data, so they become Arrow without a copy and need no
 * library loaded. They differ from Arrow in three ways that keep kernels simple: validity and
 * booleans take a byte a row, row 0 is at index 0, and offsets start at 0.
 *
 * A column is never changed once built. What lies under a null is unspecified, but the children
 * of a null struct are null too, whatever their fields say.
 */
import type { DataType, Schema } from "../schema/types.js";

interface ColumnBase {
  readonly type: DataType;
  readonly length: number;
  /** 1 for a value and 0 for a null. May be absent when no row is null. */
  readonly valid?: Uint8Array;
}

export type NumberArray =
  Uint8Array | Int8Array | Int16Array | Int32Array | Float32Array | Float64Array;

/** boolean and void (Uint8), byte, short, integer, date (Int32, days), float and double. */
export interface NumberColumn extends ColumnBase {
  readonly layout: "number";
  readonly values: NumberArray;
}

/** long, and time, timestamp and timestamp_ntz in microseconds, or the `_ns` timestamps in nanoseconds. */
export interface LongColumn extends ColumnBase {
  readonly layout: "long";
  readonly values: BigInt64Array;
}

/** Unscaled 128-bit integers: two words a row, the low one first. */
export interface DecimalColumn extends ColumnBase {
  readonly layout: "decimal";
  readonly words: BigInt64Array;
}

/** string (UTF-8), binary, fixed and uuid. */
export interface BytesColumn extends ColumnBase {
  readonly layout: "bytes";
  readonly offsets: Int32Array;
  readonly bytes: Uint8Array;
}

/** struct, and variant as its two binary children `metadata` and `value`. */
export interface StructColumn extends ColumnBase {
  readonly layout: "struct";
  readonly children: readonly Column[];
}

/** array with one child, and map with two: keys and values. */
export interface ListColumn extends ColumnBase {
  readonly layout: "list";
  readonly offsets: Int32Array;
  readonly children: readonly Column[];
}

export type Column =
  NumberColumn | LongColumn | DecimalColumn | BytesColumn | StructColumn | ListColumn;

/** Columns of equal length, one for each field. A batch without fields still has a row count. */
export interface Batch {
  readonly fields: Schema;
  readonly columns: readonly Column[];
  readonly length: number;
}

/**
 * One value as the engine holds it, which only its type gives a meaning:
 * - boolean: boolean. byte, short, integer, float, double: number. date: number of days.
 * - long: bigint. time and timestamps: bigint of their unit. decimal: unscaled bigint.
 * - string: string. binary, fixed, uuid: Uint8Array.
 * - struct: its fields in order. variant: `[metadata, value]`.
 * - array: its elements. map: `[key, value]` pairs.
 */
export type Scalar = null | boolean | number | bigint | string | Uint8Array | readonly Scalar[];

/** Row numbers for `take`. In an Int32Array, -1 produces a null. */
export type RowIndices = Int32Array | Uint32Array;
