/**
 * Builds a primitive or variant column from JavaScript values. Each common type has its own loop,
 * which keeps the loop monomorphic for V8.
 */
import type { DataType } from "../../schema/types.js";
import { wordsOf, setSafeInteger } from "../buffers.js";
import type { BytesColumn, Column, NumberArray, Scalar } from "../column.js";
import { columnOf } from "../scalars.js";
import { locate, ValueError, type ValueOrigin } from "../value-errors.js";
import { encodeVariant } from "../variant/write.js";
import * as coerce from "./coerce.js";

type Values = readonly unknown[];

const MAX_JOINED_LENGTH = 2 ** 26;

/** The value being converted, for the message if it is refused. */
interface Cursor {
  index: number;
}

export function validityOf(values: Values): { valid?: Uint8Array } {
  let valid: Uint8Array | undefined;
  for (let index = 0; index < values.length; index++) {
    // Unlike `== null`, this need not fetch the object that the value points to.
    const value = values[index];
    if (value === null || value === undefined)
      (valid ??= new Uint8Array(values.length).fill(1))[index] = 0;
  }
  return valid ? { valid } : {};
}

export function buildPrimitive(
  values: Values,
  type: DataType,
  origin: ValueOrigin,
  epochUnit?: coerce.EpochUnit,
): Column {
  const at: Cursor = { index: 0 };
  try {
    return build(values, type, at, epochUnit);
  } catch (error) {
    throw locate(error, origin, at.index, values[at.index], type);
  }
}

function build(values: Values, type: DataType, at: Cursor, epochUnit?: coerce.EpochUnit): Column {
  const base = { type, length: values.length, ...validityOf(values) };
  const numbers = (array: NumberArray): Column => ({ layout: "number", ...base, values: array });
  const longs = (convert: (value: unknown) => coerce.Int64): Column => ({
    layout: "long",
    ...base,
    values: fillLongs(values, at, convert),
  });
  const scalars = (convert: (value: unknown) => Scalar) =>
    columnOf(type, toScalars(values, at, convert));
  switch (type.kind) {
    case "boolean":
      return numbers(fillBooleans(values, at));
    case "byte":
      return numbers(new Int8Array(fillIntegers(values, at, 2 ** 7)));
    case "short":
      return numbers(new Int16Array(fillIntegers(values, at, 2 ** 15)));
    case "integer":
      return numbers(fillIntegers(values, at, 2 ** 31));
    case "float":
      return scalars(coerce.toFloat);
    case "double":
      return numbers(fillDoubles(values, at));
    case "date":
      return scalars(coerce.toDays);
    case "long":
      return longs(coerce.toLong);
    case "time":
      return longs(coerce.toTime);
    case "timestamp":
    case "timestamp_ntz": {
      const zoned = type.kind === "timestamp";
      return longs((value) => coerce.toTimestamp(value, zoned, epochUnit));
    }
    case "timestamp_ns":
    case "timestamptz_ns":
      return longs((value) => coerce.toNanos(value, type.kind === "timestamptz_ns", epochUnit));
    case "decimal":
      return scalars((value) => coerce.toDecimal(value, type));
    case "string": {
      const ascii = packAscii(values);
      return ascii ? { layout: "bytes", ...base, ...ascii } : scalars(coerce.toText);
    }
    case "binary":
    case "fixed":
    case "uuid":
      return scalars((value) => coerce.toBytes(value, type));
    case "variant":
      return scalars(encodeVariant);
    default:
      return scalars(() => {
        throw new ValueError("This type holds only nulls.");
      });
  }
}

function toScalars(values: Values, at: Cursor, convert: (value: unknown) => Scalar): Scalar[] {
  const scalars = new Array<Scalar>(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[(at.index = index)];
    scalars[index] = value == null ? null : convert(value);
  }
  return scalars;
}

function fillBooleans(values: Values, at: Cursor): Uint8Array {
  const array = new Uint8Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[(at.index = index)];
    if (value != null && coerce.toBoolean(value)) array[index] = 1;
  }
  return array;
}

function fillIntegers(values: Values, at: Cursor, limit: number): Int32Array {
  const array = new Int32Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[(at.index = index)];
    if (value != null) array[index] = coerce.toSmallInteger(value, limit);
  }
  return array;
}

function fillDoubles(values: Values, at: Cursor): Float64Array {
  const array = new Float64Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[(at.index = index)];
    if (value != null) array[index] = coerce.toDouble(value);
  }
  return array;
}

function fillLongs(values: Values, at: Cursor, convert: (value: unknown) => coerce.Int64) {
  const array = new BigInt64Array(values.length);
  const halves = wordsOf(array);
  for (let index = 0; index < values.length; index++) {
    const value = values[(at.index = index)];
    if (value == null) continue;
    const integer = convert(value);
    if (typeof integer === "number") setSafeInteger(halves, index, integer);
    else array[index] = integer;
  }
  return array;
}

/** Encodes an all-ASCII column in one call, since its string lengths are also its byte lengths. */
function packAscii(values: Values): Pick<BytesColumn, "offsets" | "bytes"> | undefined {
  const offsets = new Int32Array(values.length + 1);
  let size = 0;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (typeof value === "string") size += value.length;
    else if (value != null) return undefined;
    offsets[index + 1] = size;
  }
  if (size > MAX_JOINED_LENGTH) return undefined;
  const bytes = new Uint8Array(size);
  const { read } = new TextEncoder().encodeInto(values.join(""), bytes);
  return read === size ? { offsets, bytes } : undefined;
}
