/** The operators on numbers. Whole numbers and decimals are exact, and fail on overflow. */
import { powerOfTen } from "../../columns/text/decimal.js";
import * as t from "../../schema/data-types.js";
import type { DataType, DecimalType } from "../../schema/types.js";
import type { BoundExpression } from "../bound.js";
import { isNumber } from "../casts/cast.js";
import { asDecimal, commonType } from "../casts/coercion.js";
import { fail } from "../errors.js";
import { intervalUnit } from "../intervals.js";
import {
  bitsOf,
  divideRounding,
  magnitude,
  narrower,
  overflow,
  roundToScale,
  scaleOf,
} from "../numbers.js";
import { lenient, type FunctionTable, type Kernel, type SqlFunction } from "./definition.js";

interface Operator {
  readonly numbers: (a: number, b: number) => number;
  readonly bigints: (a: bigint, b: bigint) => bigint;
  /** The digits before and after the point that the exact result needs. */
  readonly digits: (a: DecimalType, b: DecimalType) => readonly [whole: number, scale: number];
  /**
   * Makes the decimal kernel from the operands' and the result's scales. The default is `bigints`,
   * at the larger scale.
   */
  readonly decimals?: (a: number, b: number, result: number) => (a: bigint, b: bigint) => bigint;
  /** The type in which non-decimal operands are computed. The default is their common type. */
  readonly computedAs?: DataType;
}

const MIN_KEPT_SCALE = 6;
const wholeDigits = ({ precision, scale }: DecimalType) => precision - scale;

export function nonZero<T extends number | bigint>(divisor: T): T {
  if (divisor !== 0 && divisor !== 0n) return divisor;
  return fail("Division by zero. Guard it with CASE or nullif, or use try_divide to get NULL.");
}

/** Limits a decimal to 38 digits. As in Spark, the scale is reduced first, but not below six. */
function boundedDecimal([whole, scale]: readonly [number, number]): DecimalType {
  const most = t.MAX_DECIMAL_PRECISION;
  if (whole + scale <= most) return t.decimalType(whole + scale, scale);
  return t.decimalType(most, Math.max(most - whole, Math.min(scale, MIN_KEPT_SCALE)));
}

/** The numeric type of a single argument. A string or a NULL counts as a double. */
export function numberTypeOf({ type }: BoundExpression): DataType | undefined {
  return isNumber(type)
    ? type
    : type.kind === "string" || type.kind === "void"
      ? t.DOUBLE
      : undefined;
}

function operandTypes(args: readonly BoundExpression[]): DataType[] | undefined {
  if (args.length !== 2 || args.every(({ type }) => type.kind === "string")) return undefined;
  const common = commonType(args[0].type, args[1].type);
  if (common?.kind === "void") return [t.DOUBLE, t.DOUBLE];
  if (!common || !isNumber(common)) return undefined;
  return args.map(({ type }) =>
    common.kind === "decimal" && type.kind !== "void" ? asDecimal(type) : common,
  );
}

function atOneScale(bigints: Operator["bigints"], a: number, b: number): Operator["bigints"] {
  const [left, right] = [a, b].map((scale) => powerOfTen(Math.max(a, b) - scale));
  return a === b ? bigints : (x, y) => bigints(x * left, y * right);
}

function arithmetic(operator: Operator): SqlFunction {
  const { numbers, bigints } = operator;
  return {
    signature(args) {
      const types = operandTypes(args);
      if (!types) return undefined;
      const [a, b] = types;
      if (a.kind === "decimal")
        return { parameters: types, result: boundedDecimal(operator.digits(a, asDecimal(b))) };
      const result = operator.computedAs ?? a;
      return { parameters: [result, result], result };
    },
    kernel({ type, operands }): Kernel {
      if (t.isFloating(type)) return numbers;
      const narrow = narrower(type);
      if (type.kind === "long") return (a: bigint, b: bigint) => narrow(bigints(a, b));
      if (type.kind === "decimal") {
        const [a, b] = operands.map((operand) => scaleOf(operand.type));
        const aligned = atOneScale(bigints, a, b);
        const work =
          operator.decimals?.(a, b, type.scale) ??
          ((x, y) => roundToScale(aligned(x, y), Math.max(a, b), type.scale));
        return (x: bigint, y: bigint) => narrow(work(x, y));
      }
      const limit = 2 ** (bitsOf(type) - 1);
      return (a: number, b: number) => {
        const result = numbers(a, b);
        return result >= -limit && result < limit ? result : overflow(type);
      };
    },
  };
}

const sumDigits: Operator["digits"] = (a, b) => [
  Math.max(wholeDigits(a), wholeDigits(b)) + 1,
  Math.max(a.scale, b.scale),
];
const remainderDigits: Operator["digits"] = (a, b) => [
  Math.min(wholeDigits(a), wholeDigits(b)),
  Math.max(a.scale, b.scale),
];

const add = arithmetic({ numbers: (a, b) => a + b, bigints: (a, b) => a + b, digits: sumDigits });
const subtract = arithmetic({
  numbers: (a, b) => a - b,
  bigints: (a, b) => a - b,
  digits: sumDigits,
});
const multiply = arithmetic({
  numbers: (a, b) => a * b,
  bigints: (a, b) => a * b,
  digits: (a, b) => [wholeDigits(a) + wholeDigits(b) + 1, a.scale + b.scale],
  decimals: (a, b, result) => (x, y) => roundToScale(x * y, a + b, result),
});
const divide = arithmetic({
  numbers: (a, b) => a / nonZero(b),
  bigints: (a, b) => a / nonZero(b),
  digits: (a, b) => [wholeDigits(a) + b.scale, Math.max(MIN_KEPT_SCALE, a.scale + b.precision + 1)],
  decimals: (a, b, result) => (x, y) =>
    divideRounding(x * powerOfTen(b + result), nonZero(y) * powerOfTen(a)),
  computedAs: t.DOUBLE,
});
const remainder = arithmetic({
  numbers: (a, b) => a % nonZero(b),
  bigints: (a, b) => a % nonZero(b),
  digits: remainderDigits,
});

const wholeDivision: SqlFunction = {
  signature(args) {
    const types = operandTypes(args);
    if (!types || t.isFloating(types[0])) return undefined;
    return { parameters: types[0].kind === "decimal" ? types : [t.LONG, t.LONG], result: t.LONG };
  },
  kernel({ operands: [a, b] }) {
    const quotient = atOneScale((x, y) => x / nonZero(y), scaleOf(a.type), scaleOf(b.type));
    const narrow = narrower(t.LONG);
    return (x: bigint, y: bigint) => narrow(quotient(x, y));
  },
};

/** Defines a function that keeps the type of its one argument, which may be an interval. */
function unary(
  numbers: (value: number) => number,
  bigints: (value: bigint) => bigint,
): SqlFunction {
  return {
    signature([arg]) {
      const type = arg && (intervalUnit(arg.type) ? arg.type : numberTypeOf(arg));
      return type && { parameters: [type], result: type };
    },
    kernel({ type }) {
      const narrow = narrower(type);
      return t.isFloating(type) ? numbers : (value: bigint) => narrow(bigints(BigInt(value)));
    },
  };
}

/** A decimal sum over a count, in the type of the third argument. It rounds only once. */
const decimalAverage: SqlFunction = {
  signature: (args) => ({ parameters: args.map(({ type }) => type), result: args[2].type }),
  kernel({ type, operands }) {
    const [narrow, unit] = [narrower(type), powerOfTen(scaleOf(type) - scaleOf(operands[0].type))];
    return (sum: bigint, count: bigint) => narrow(divideRounding(sum * unit, count));
  },
};

export const ARITHMETIC: FunctionTable = {
  "decimal average": decimalAverage,
  "+": add,
  "-": subtract,
  "*": multiply,
  "/": divide,
  "%": remainder,
  div: wholeDivision,
  pmod: arithmetic({
    numbers: (a, b) => (a % nonZero(b) < 0 ? ((a % b) + b) % b : a % b),
    bigints: (a, b) => (a % nonZero(b) < 0n ? ((a % b) + b) % b : a % b),
    digits: remainderDigits,
  }),
  try_add: lenient(add),
  try_subtract: lenient(subtract),
  try_multiply: lenient(multiply),
  try_divide: lenient(divide),
  try_mod: lenient(remainder),
  negative: unary(
    (value) => -value,
    (value) => -value,
  ),
  positive: unary(Number, BigInt),
  abs: unary(Math.abs, magnitude),
};
