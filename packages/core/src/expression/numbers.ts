/** Exact arithmetic and the ranges of the whole-number types. */
import type { Scalar } from "../columns/column.js";
import { fitsPrecision, powerOfTen } from "../columns/text/decimal.js";
import type { DataType } from "../schema/types.js";
import { fail } from "./errors.js";
import { typeName } from "./intervals.js";

const BITS: Partial<Record<DataType["kind"], number>> = {
  byte: 8,
  short: 16,
  integer: 32,
  date: 32,
};

export const bitsOf = (type: DataType): number => BITS[type.kind] ?? 64;
export const scaleOf = (type: DataType): number => (type.kind === "decimal" ? type.scale : 0);
export const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

export function overflow(type: DataType): never {
  return fail(`The result does not fit ${typeName(type)}. Cast to a wider type first.`);
}

/**
 * Returns a function that turns a bigint into a scalar of an integer, decimal, date or time type,
 * and fails if it is out of range.
 */
export function narrower(type: DataType): (value: bigint) => Scalar {
  if (type.kind === "decimal") {
    return (value) => (fitsPrecision(value, type.precision) ? value : overflow(type));
  }
  const bits = bitsOf(type);
  if (bits === 64) return (value) => (BigInt.asIntN(64, value) === value ? value : overflow(type));
  return (value) => (BigInt.asIntN(bits, value) === value ? Number(value) : overflow(type));
}

/** Divides and rounds. A half goes away from zero, or to the even neighbour with `halfEven`. */
export function divideRounding(dividend: bigint, divisor: bigint, halfEven = false): bigint {
  const quotient = dividend / divisor;
  const excess = 2n * magnitude(dividend % divisor) - magnitude(divisor);
  if (excess < 0n || (excess === 0n && halfEven && quotient % 2n === 0n)) return quotient;
  return quotient + (dividend < 0n === divisor < 0n ? 1n : -1n);
}

export function roundToScale(unscaled: bigint, from: number, to: number, halfEven = false): bigint {
  if (to === from) return unscaled;
  if (to > from) return unscaled * powerOfTen(to - from);
  return divideRounding(unscaled, powerOfTen(from - to), halfEven);
}
