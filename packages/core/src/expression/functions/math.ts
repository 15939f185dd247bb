import { parseDecimal, powerOfTen } from "../../columns/text/decimal.js";
import { floorDiv } from "../../columns/text/temporal.js";
import * as t from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { constantOf } from "../bound.js";
import { caster } from "../casts/cast.js";
import { commonTypeOf } from "../casts/coercion.js";
import { kindOf } from "../intervals.js";
import { narrower, roundToScale, scaleOf } from "../numbers.js";
import { numberTypeOf } from "./arithmetic.js";
import {
  fixed,
  onlyFor,
  requireConstant,
  type FunctionTable,
  type SqlFunction,
} from "./definition.js";

const { DOUBLE, INTEGER, LONG } = t;
/** More decimal places than any double has. */
const MAX_PLACES = 400;

const real = (kernel: (value: number) => number | null) => fixed([DOUBLE], DOUBLE, kernel);
const logarithm = (log: (value: number) => number, above = 0) =>
  real((value) => (value <= above ? null : log(value)));

function roundedType(type: DataType, places: number): DataType {
  if (type.kind !== "decimal") return type;
  const whole = type.precision - type.scale + 1;
  const scale = Math.max(0, Math.min(type.scale, places));
  return t.decimalType(
    Math.min(Math.max(whole, 1 - places) + scale, t.MAX_DECIMAL_PRECISION),
    scale,
  );
}

/** A double is rounded as the decimal that it prints as, so 2.675 goes to 2.68. */
function rounding(name: string, halfEven: boolean): SqlFunction {
  return {
    signature([value, places]) {
      const type = value && numberTypeOf(value);
      if (!type) return undefined;
      const result = roundedType(type, places ? Number(requireConstant(name, "scale", places)) : 0);
      return { parameters: places ? [type, INTEGER] : [type], result };
    },
    kernel({ type, operands }) {
      const places = Math.max(
        -MAX_PLACES,
        Math.min(MAX_PLACES, Number(constantOf(operands[1]) ?? 0)),
      );
      if (t.isFloating(type)) {
        return (value: number) => {
          const exact = parseDecimal(String(value));
          return exact
            ? Number(`${roundToScale(exact.unscaled, exact.scale, places, halfEven)}e${-places}`)
            : value;
        };
      }
      const [scale, narrow] = [scaleOf(operands[0].type), narrower(type)];
      const kept = Math.min(scale, places);
      return (value: bigint) =>
        narrow(
          roundToScale(roundToScale(BigInt(value), scale, kept, halfEven), kept, scaleOf(type)),
        );
    },
  };
}

/** FLOOR for a `direction` of -1, and CEIL for 1. */
function toWhole(direction: 1n | -1n): SqlFunction {
  return {
    signature([value]) {
      const type = value && numberTypeOf(value);
      if (type?.kind !== "decimal")
        return type && { parameters: [t.isIntegral(type) ? LONG : DOUBLE], result: LONG };
      return { parameters: [type], result: type.scale === 0 ? type : roundedType(type, 0) };
    },
    kernel({ operands: [{ type }] }) {
      const unit = powerOfTen(scaleOf(type));
      if (type.kind !== "double")
        return (value: bigint) => -direction * floorDiv(-direction * value, unit);
      const toLong = caster(DOUBLE, LONG)!;
      const round = direction > 0 ? Math.ceil : Math.floor;
      return (value: number) =>
        Number.isNaN(value) ? 0n : toLong(Math.max(-(2 ** 63), Math.min(2 ** 63, round(value))));
    },
  };
}

const isWhole = (type: DataType) => t.isIntegral(type) && kindOf(type) === type.kind;

function bitwise(arity: number, work: (a: bigint, b: bigint) => bigint): SqlFunction {
  return {
    signature(args) {
      const type = commonTypeOf(args.map((arg) => arg.type));
      return type && isWhole(type)
        ? { parameters: new Array<DataType>(arity).fill(type), result: type }
        : undefined;
    },
    kernel: ({ type }) =>
      type.kind === "long" ? work : (a: number, b = 0) => Number(work(BigInt(a), BigInt(b))),
  };
}

function shift(
  integers: (value: number, by: number) => number,
  longs: (value: bigint, by: bigint) => bigint,
): SqlFunction[] {
  return [
    onlyFor(
      ["long"],
      fixed([LONG, INTEGER], LONG, (value: bigint, by: number) =>
        BigInt.asIntN(64, longs(value, BigInt(by & 63))),
      ),
    ),
    fixed([INTEGER, INTEGER], INTEGER, (value: number, by: number) => integers(value, by) | 0),
  ];
}

const SAME_IN_JAVASCRIPT = [
  "sqrt",
  "cbrt",
  "exp",
  "expm1",
  "sin",
  "cos",
  "tan",
  "asin",
  "acos",
  "atan",
  "sinh",
  "cosh",
  "tanh",
] as const;

export const MATH: FunctionTable = {
  ...Object.fromEntries(
    SAME_IN_JAVASCRIPT.map((name) => [name, real((value) => Math[name](value))]),
  ),
  round: rounding("round", false),
  bround: rounding("bround", true),
  floor: toWhole(-1n),
  "ceil, ceiling": toWhole(1n),
  "sign, signum": real(Math.sign),
  "pow, power": fixed([DOUBLE, DOUBLE], DOUBLE, Math.pow),
  "ln, log": logarithm(Math.log),
  log: fixed([DOUBLE, DOUBLE], DOUBLE, (base: number, value: number) =>
    base <= 0 || value <= 0 ? null : Math.log(value) / Math.log(base),
  ),
  log10: logarithm(Math.log10),
  log2: logarithm((value) => Math.log(value) / Math.LN2),
  log1p: logarithm(Math.log1p, -1),
  atan2: fixed([DOUBLE, DOUBLE], DOUBLE, (y: number, x: number) => Math.atan2(y + 0, x + 0)),
  degrees: real((radians) => radians * (180 / Math.PI)),
  radians: real((degrees) => degrees * (Math.PI / 180)),
  pi: fixed([], DOUBLE, () => Math.PI),
  e: fixed([], DOUBLE, () => Math.E),
  isnan: {
    ...fixed([DOUBLE], t.BOOLEAN, (value: number | null) => Number.isNaN(value)),
    takesNulls: true,
  },
  "rand, random": { ...fixed([], DOUBLE, Math.random), volatile: true },
  "&": bitwise(2, (a, b) => a & b),
  "|": bitwise(2, (a, b) => a | b),
  "^": bitwise(2, (a, b) => a ^ b),
  "~": bitwise(1, (value) => ~value),
  "<<, shiftleft": shift(
    (value, by) => value << by,
    (value, by) => value << by,
  ),
  ">>, shiftright": shift(
    (value, by) => value >> by,
    (value, by) => value >> by,
  ),
  ">>>, shiftrightunsigned": shift(
    (value, by) => value >>> by,
    (value, by) => BigInt.asUintN(64, value) >> by,
  ),
};
