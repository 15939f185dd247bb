/** Converts single values between JavaScript and scalars, by the same rules as whole columns. */
import type { DataType } from "../schema/types.js";
import type { Scalar } from "./column.js";
import { buildColumn, type BuildOptions } from "./js/build-column.js";
import { valueReader, type ValueOptions } from "./js/value-reader.js";
import { columnOf, scalarReader } from "./scalars.js";

/** A value that does not fit is INVALID_VALUE, which names `options.column` if it is given. */
export function toScalar(
  type: DataType,
  value: unknown,
  options: BuildOptions & { column?: string } = {},
): Scalar {
  return scalarReader(buildColumn([value], type, { column: options.column }, options))(0);
}

export function fromScalar(type: DataType, scalar: Scalar, options?: ValueOptions): unknown {
  return valueReader(columnOf(type, [scalar]), options)(0);
}
