/** What Spark's CAST accepts from a string, which is more than ISO 8601 and JSON do. */
import type { Scalar } from "../../columns/column.js";
import { parseUuid } from "../../columns/text/bytes.js";
import { fitsPrecision, parseDecimal } from "../../columns/text/decimal.js";
import { parseNanos } from "../../columns/text/nanos.js";
import {
  daysFromCivil,
  daysInMonth,
  MICROS_PER_DAY,
  parseTime,
} from "../../columns/text/temporal.js";
import type { DataType } from "../../schema/types.js";
import { bitsOf, roundToScale } from "../numbers.js";
import { findZone, localToInstant } from "./zones.js";

type TextParser = (text: string) => Scalar | undefined;

const FLOAT = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)[df]?$/i;
const DATE = /^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](.*))?)?)?$/s;
const CLOCK = /^(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?(\D.*)?)?)?$/;

/** Returns a parser, which gives undefined for text that is not a value of `type`. */
export function textParser(type: DataType): TextParser {
  if (type.kind === "binary") return (text) => Buffer.from(text);
  const parse = trimmedParser(type);
  return (text) => parse(trimControls(text));
}

function trimControls(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && text.charCodeAt(start) <= 32) start++;
  while (start < end && text.charCodeAt(end - 1) <= 32) end--;
  return text.slice(start, end);
}

function trimmedParser(type: DataType): TextParser {
  switch (type.kind) {
    case "boolean":
      return (text) =>
        /^(?:t|true|y|yes|1)$/i.test(text)
          ? true
          : /^(?:f|false|n|no|0)$/i.test(text)
            ? false
            : undefined;
    case "float":
      return (text) => parseFloating(text, Math.fround);
    case "double":
      return (text) => parseFloating(text, Number);
    case "decimal":
      return (text) => {
        const parsed = parseDecimal(text);
        const value = parsed && roundToScale(parsed.unscaled, parsed.scale, type.scale);
        return value !== undefined && fitsPrecision(value, type.precision) ? value : undefined;
      };
    case "date":
      return (text) => daysOf(DATE.exec(text));
    case "time":
      return parseTime;
    case "timestamp":
    case "timestamp_ntz":
      return (text) => parseInstant(text, type.kind === "timestamp");
    case "timestamp_ns":
    case "timestamptz_ns":
      return (text) => {
        const nanos = parseNanos(text, (rest) =>
          parseInstant(rest, type.kind === "timestamptz_ns"),
        );
        return nanos !== undefined && BigInt.asIntN(64, nanos) === nanos ? nanos : undefined;
      };
    case "uuid":
      return parseUuid;
    default:
      return (text) => {
        const value = /^[+-]?\d{1,100}$/.test(text) ? BigInt(text) : undefined;
        if (value === undefined || BigInt.asIntN(bitsOf(type), value) !== value) return undefined;
        return type.kind === "long" ? value : Number(value);
      };
  }
}

function parseFloating(text: string, round: (value: number) => number): number | undefined {
  const match = FLOAT.exec(text);
  if (match) return round(Number(match[1]));
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^nan$/i.test(text) ? NaN : undefined;
}

/** Days since 1970, if there is such a day. */
export function civilDays(year: number, month: number, day: number): number | undefined {
  if (month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return undefined;
  const days = daysFromCivil(year, month, day);
  return days === (days | 0) ? days : undefined;
}

/** Microseconds since 1970, if there is such a time. */
export function civilMicros(
  days: number | undefined,
  hour: number,
  minute: number,
  micros: number,
): bigint | undefined {
  const inRange = Math.min(hour, minute, micros) >= 0 && hour < 24 && minute < 60 && micros < 60e6;
  if (days === undefined || !inRange) return undefined;
  const value = BigInt(days) * MICROS_PER_DAY + BigInt((hour * 60 + minute) * 60e6 + micros);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

function daysOf(match: RegExpExecArray | null): number | undefined {
  return match
    ? civilDays(Number(match[1]), Number(match[2] ?? 1), Number(match[3] ?? 1))
    : undefined;
}

function parseInstant(text: string, zoned: boolean): bigint | undefined {
  const date = DATE.exec(text);
  const clock = CLOCK.exec(date?.[4] ?? "0");
  if (!clock) return undefined;
  const [, hour, minute = "0", second = "0", fraction = "", zoneName = "Z"] = clock;
  const micros = Number(second + fraction.slice(0, 6).padEnd(6, "0"));
  const local = civilMicros(daysOf(date), Number(hour), Number(minute), micros);
  const zone = findZone(zoneName.trim());
  if (local === undefined || !zone) return undefined;
  return zoned ? localToInstant(local, zone) : local;
}
