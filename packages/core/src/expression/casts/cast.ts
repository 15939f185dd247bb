/** Spark's ANSI CAST, a value at a time. */
import type { Scalar } from "../../columns/column.js";
import { defaultScalar } from "../../columns/default-values.js";
import { showValue } from "../../columns/value-errors.js";
import { formatDecimal, parseDecimal, powerOfTen } from "../../columns/text/decimal.js";
import { floorDiv, MICROS_PER_DAY } from "../../columns/text/temporal.js";
import * as t from "../../schema/data-types.js";
import { findField } from "../../schema/lookup.js";
import type { DataType, Schema } from "../../schema/types.js";
import type { CastMode } from "../bound.js";
import { fail, unlessFailing } from "../errors.js";
import { INTERVAL_UNITS, intervalUnit, kindOf, typeName } from "../intervals.js";
import { divideRounding, narrower, roundToScale, scaleOf } from "../numbers.js";
import { textParser } from "./from-text.js";
import { textFormatter } from "./to-text.js";

type Caster = (value: Scalar) => Scalar;
/** Converts a value that is not null. If it does not fit, this returns undefined or throws. */
type Conversion = (value: never) => Scalar | undefined;

const SECONDS = t.decimalType(19, 6);
const BYTES = ["binary", "fixed", "uuid"];
const identity: Caster = (value) => value;

export const isTimestamp = ({ kind }: DataType) => kind === "timestamp" || kind === "timestamp_ntz";
export const isDateOrTimestamp = (type: DataType) => type.kind === "date" || isTimestamp(type);
/** Whether the type is numeric. An interval is not, although it is stored as a long. */
export const isNumber = (type: DataType) => t.isNumeric(type) && !intervalUnit(type);

/** Returns a function that casts one value, or undefined if the types allow no cast. */
export function caster(from: DataType, to: DataType, mode: CastMode = "cast"): Caster | undefined {
  const convert = conversion(from, to, mode) as ((value: Scalar) => Scalar | undefined) | undefined;
  if (!convert || convert === identity) return convert as Caster | undefined;
  if (mode === "try") {
    return (value) => (value === null ? null : (unlessFailing(() => convert(value), null) ?? null));
  }
  const refuse = (value: Scalar) => {
    const shown = from.kind === "string" ? showValue(value) : textFormatter(from)(value);
    return fail(`${shown} cannot be cast to ${typeName(to)}. Use try_cast to get NULL instead.`);
  };
  return (value) => {
    const result = value === null ? null : convert(value);
    return result === undefined ? refuse(value) : result;
  };
}

function conversion(from: DataType, to: DataType, mode: CastMode): Conversion | undefined {
  if (from.kind === "void") return identity;
  if (intervalUnit(from) || intervalUnit(to)) return intervalConversion(from, to);
  if (t.isNested(from) && from.kind === to.kind) return nestedConversion(from, to, mode);
  if (t.sameType(from, to)) return identity;
  if (to.kind === "string") return textFormatter(from);
  if (from.kind === "string") {
    return t.isNested(to) || ["variant", "void", "fixed"].includes(to.kind)
      ? undefined
      : textParser(to);
  }
  if (BYTES.includes(from.kind) && BYTES.includes(to.kind)) {
    const length = to.kind === "fixed" ? to.length : to.kind === "uuid" ? 16 : undefined;
    return (value: Uint8Array) => (value.length === (length ?? value.length) ? value : undefined);
  }
  if (t.isNanos(from) || t.isNanos(to)) return nanosConversion(from, to, mode);
  if (isDateOrTimestamp(from) && isDateOrTimestamp(to)) {
    if (to.kind === "date") return (value: bigint) => Number(floorDiv(value, MICROS_PER_DAY));
    const narrow = narrower(to);
    return from.kind === "date"
      ? (value: number) => narrow(BigInt(value) * MICROS_PER_DAY)
      : identity;
  }
  if (from.kind === "timestamp" && isNumber(to)) {
    if (!t.isIntegral(to)) return numberConversion(SECONDS, to);
    const narrow = narrower(to);
    return (value: bigint) => narrow(floorDiv(value, 1_000_000n));
  }
  if (isNumber(from) && to.kind === "timestamp") {
    const narrow = narrower(to);
    if (t.isFloating(from)) {
      return (value: number) =>
        Number.isFinite(value * 1e6) ? narrow(BigInt(Math.trunc(value * 1e6))) : undefined;
    }
    return (value: bigint) => narrow((BigInt(value) * 1_000_000n) / powerOfTen(scaleOf(from)));
  }
  if (isNumber(from) && to.kind === "boolean") return (value: number) => Number(value) !== 0;
  if (from.kind === "boolean" && isNumber(to)) {
    const convert = numberConversion(t.INTEGER, to) as Caster;
    return (value: boolean) => convert(Number(value));
  }
  return isNumber(from) && isNumber(to) ? numberConversion(from, to) : undefined;
}

/** Casts a timestamp in nanoseconds to or from another type, by way of microseconds. */
function nanosConversion(from: DataType, to: DataType, mode: CastMode): Conversion | undefined {
  if (t.isNanos(from) && t.isNanos(to)) return identity;
  if (t.isNanos(from)) {
    const rest = conversion(t.TIMESTAMP, to, mode) as Caster | undefined;
    return rest && ((value: bigint) => rest(floorDiv(value, 1000n)));
  }
  const toMicros = conversion(from, t.TIMESTAMP, mode) as
    ((value: Scalar) => bigint | undefined) | undefined;
  if (!toMicros) return undefined;
  return (value: Scalar) => {
    const micros = toMicros(value);
    return micros !== undefined && BigInt.asIntN(64, micros * 1000n) === micros * 1000n
      ? micros * 1000n
      : undefined;
  };
}

function numberConversion(from: DataType, to: DataType): Conversion {
  const scale = scaleOf(from);
  if (t.isFloating(to)) {
    const round = to.kind === "float" ? Math.fround : Number;
    if (from.kind === "decimal")
      return (value: bigint) => round(Number(formatDecimal(value, scale)));
    return (value: number) => round(Number(value));
  }
  const checked = narrower(to);
  const narrow = (value: bigint) => unlessFailing(() => checked(value), undefined);
  if (to.kind === "decimal") {
    if (!t.isFloating(from))
      return (value: bigint) => narrow(roundToScale(BigInt(value), scale, to.scale));
    return (value: number) => {
      const parsed = parseDecimal(String(value));
      return parsed ? narrow(roundToScale(parsed.unscaled, parsed.scale, to.scale)) : null;
    };
  }
  if (!t.isFloating(from)) return (value: bigint) => narrow(BigInt(value) / powerOfTen(scale));
  return (value: number) => {
    // The largest long rounds to 2^63 as a double, so Spark casts that double back to it.
    if (value === 2 ** 63) return narrow(2n ** 63n - 1n);
    return Number.isFinite(value) ? narrow(BigInt(Math.trunc(value))) : undefined;
  };
}

/** Casts an interval. As a number, it is a count of its smallest unit. */
function intervalConversion(from: DataType, to: DataType): Conversion | undefined {
  if (kindOf(from) === kindOf(to)) return identity;
  const unit = intervalUnit(from);
  if (!unit || !isNumber(to) || t.isFloating(to)) return undefined;
  const [size, narrow] = [INTERVAL_UNITS[unit], narrower(to)];
  if (to.kind !== "decimal") return (value: bigint) => narrow(value / size);
  return (value: bigint) => narrow(divideRounding(value * powerOfTen(to.scale), size));
}

/** For each target field, the index of the field that fills it, or -1 for none. */
export function matchFields(from: Schema, to: Schema, mode: CastMode): number[] | undefined {
  const unnamed = from.every(({ name }, at) => name === `col${at + 1}` && !findField(to, name));
  if (mode !== "store" || unnamed)
    return from.length === to.length ? to.map((_, at) => at) : undefined;
  if (!from.every(({ name }) => findField(to, name))) return undefined;
  return to.map(({ name }) => from.indexOf(findField(from, name)!));
}

function nestedConversion(from: DataType, to: DataType, mode: CastMode): Conversion | undefined {
  const [sources, targets] = [t.childFields(from), t.childFields(to)];
  const slots = matchFields(sources, targets, from.kind === "struct" ? mode : "cast");
  const casts = slots?.map((slot, at) =>
    caster(sources[slot]?.type ?? t.VOID, targets[at].type, mode),
  );
  if (!slots || !casts?.every((cast) => cast !== undefined)) return undefined;
  const defaults = targets.map(({ writeDefault, type }) => defaultScalar(writeDefault, type));
  const tuple = (values: Scalar[]) =>
    casts.map((cast, at) => (slots[at] < 0 ? defaults[at] : cast(values[slots[at]] ?? null)));
  if (from.kind === "struct") return tuple;
  if (from.kind === "array") return (items: Scalar[]) => items.map((item) => casts[0](item));
  return (entries: Scalar[][]) => {
    const converted = entries.map(tuple);
    return converted.some(([key]) => key === null) ? undefined : converted;
  };
}
