/** Converts a minimum or maximum to and from JSON. A conversion may loosen it, but never tightens it. */
import type { Scalar } from "../../columns/column.js";
import { formatDecimal, parseDecimal, powerOfTen } from "../../columns/text/decimal.js";
import { floorDiv, formatDate, formatTimestamp } from "../../columns/text/temporal.js";
import { parseDate, parseTimestamp } from "../../columns/text/temporal.js";
import { RawNumber } from "../../runtime/exact-json.js";
import type { DataType, DecimalType } from "../../schema/types.js";

export type Side = "min" | "max";

const INTEGER = /^-?\d+$/;
const FOUR_DIGIT_YEAR = /^(?!0000)\d{4}-/;
const DOUBLE_DIGITS = 15;
const LAST_MILLISECOND = 253_402_300_799_999_000n;
const ZONE_OFFSET = /:[\d.]+[+-][\d:]+$/;
const MINUTE = 60_000_000n;

/**
 * Spark prints a bound in its session's zone and cuts the offset to minutes. Historic offsets have
 * seconds, such as Berlin's +00:53:28, so the text can be up to a minute off in either direction.
 */
export function withOffsetSlack(micros: bigint, side: Side): bigint {
  return side === "max" ? micros + MINUTE : micros - MINUTE;
}

export function hasBounds({ kind }: DataType): boolean {
  return !["struct", "array", "map", "variant", "binary", "boolean", "void"].includes(kind);
}

export function parseBound(type: DataType, text: string, side: Side): Scalar | undefined {
  switch (type.kind) {
    case "string":
      // Spark ends a shortened maximum with U+FFFD, which sorts below an emoji that was cut off.
      return text.replace(
        side === "max" ? /(?:[\ud800-\udbff?]?\ufffd|[\ud800-\udbff])$/ : /[\ud800-\udbff]$/,
        "",
      );
    case "boolean":
      return text === "true" ? true : text === "false" ? false : undefined;
    case "byte":
    case "short":
    case "integer":
      return INTEGER.test(text) ? Number(text) : undefined;
    case "long":
      return INTEGER.test(text) ? BigInt(text) : undefined;
    case "float":
    case "double": {
      const value = text === "" ? NaN : Number(text);
      if (Number.isNaN(value)) return undefined;
      return type.kind === "float" ? Math.fround(value) : value;
    }
    case "decimal":
      return parseDecimalBound(type, text, side);
    case "date":
      return parseDate(text);
    case "timestamp":
    case "timestamp_ntz": {
      const micros = parseTimestamp(text, true);
      if (micros === undefined) return undefined;
      const bound = side === "max" && micros % 1000n === 0n ? micros + 999n : micros;
      return ZONE_OFFSET.test(text) ? withOffsetSlack(bound, side) : bound;
    }
    default:
      return undefined;
  }
}

function parseDecimalBound(type: DecimalType, text: string, side: Side): bigint | undefined {
  const value = parseDecimal(text);
  if (!value) return undefined;
  const outward = side === "max" ? 1n : -1n;
  const scaled = value.unscaled * powerOfTen(type.scale);
  const bound = -outward * floorDiv(-outward * scaled, powerOfTen(value.scale));
  // delta-rs writes decimal bounds through a double, so digits that a double could give are inexact.
  const digits = value.unscaled.toString().replace(/^-|0+$/g, "").length;
  if (type.precision <= DOUBLE_DIGITS || digits > DOUBLE_DIGITS + 2) return bound;
  return bound + (outward * (bound < 0n ? -bound : bound)) / powerOfTen(DOUBLE_DIGITS);
}

/** A value for `stringifyExactJson`, or `undefined` where other engines could not read it. */
export function formatBound(type: DataType, scalar: Scalar, side: Side): unknown {
  switch (type.kind) {
    case "float":
    case "double":
      return Number.isFinite(scalar) ? scalar : undefined;
    case "decimal":
      return new RawNumber(formatDecimal(scalar as bigint, type.scale));
    case "date":
      return withPlainYear(formatDate(scalar as number));
    case "timestamp":
    case "timestamp_ntz": {
      const micros = scalar as bigint;
      // Rounding a maximum up also suits readers that forget that it may have been cut.
      const roundUp = side === "max" && micros < LAST_MILLISECOND;
      const whole = floorDiv(roundUp ? micros + 999n : micros, 1000n) * 1000n;
      const text = formatTimestamp(whole, false).slice(0, -3);
      return withPlainYear(type.kind === "timestamp" ? `${text}Z` : text);
    }
    default:
      return hasBounds(type) ? scalar : undefined;
  }
}

function withPlainYear(text: string): string | undefined {
  return FOUR_DIGIT_YEAR.test(text) ? text : undefined;
}
