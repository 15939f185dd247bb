/** What each primitive type accepts from JavaScript. Each function throws a ValueError otherwise. */
import { types } from "node:util";
import { RawNumber } from "../../runtime/exact-json.js";
import type { DataType, DecimalType } from "../../schema/types.js";
import { parseNanos } from "../text/nanos.js";
import { ValueError } from "../value-errors.js";
import { hasLoneSurrogate, parseBase64, parseUuid } from "../text/bytes.js";
import { fitsPrecision, parseDecimal, rescale } from "../text/decimal.js";
import { exactDouble } from "../text/float.js";
import { parseDate, parseTime, parseTimestampInteger } from "../text/temporal.js";

export type EpochUnit = "s" | "ms" | "us";

/** A 64-bit integer. A safe integer may stay a number, which avoids making a bigint. */
export type Int64 = number | bigint;

const DIGITS = /^[+-]?\d{1,40}$/;
const NOT_FINITE = new Set<unknown>(["NaN", "Infinity", "-Infinity"]);
const MICRO_DIGITS = { s: 6, ms: 3, us: 0 };
export const MILLIS_PER_DAY = 86_400_000;
const UNSAFE_NUMBER = "A number past 2^53 may have lost digits. Pass a bigint or a string.";
export const NOT_A_DAY =
  "A Date that is not midnight UTC falls on different days in different time zones. Pass the day as YYYY-MM-DD.";

function refuse(reason: string): never {
  throw new ValueError(reason);
}

/** The second test finds a Date of another realm, but is a call into Node. */
const isDate = (value: unknown): value is Date => value instanceof Date || types.isDate(value);

export function toBoolean(value: unknown): boolean {
  return typeof value === "boolean" ? value : refuse("Pass true or false.");
}

/** Converts to a byte, short or integer, whose range is from `-limit` to `limit - 1`. */
export function toSmallInteger(value: unknown, limit: number): number {
  const number = typeof value === "number" ? value : Number(atScale(value, 0) ?? NaN);
  if (Number.isInteger(number) && number >= -limit && number < limit) return number;
  return refuse(`Pass a whole number from ${-limit} to ${limit - 1}.`);
}

export function toLong(value: unknown): Int64 {
  if (typeof value === "bigint") return inLongRange(value);
  if (Number.isSafeInteger(value)) return value as number;
  const whole = typeof value === "string" && DIGITS.test(value) ? BigInt(value) : atScale(value, 0);
  return inLongRange(whole ?? refuse("Pass a bigint, a whole number or a string of digits."));
}

function inLongRange(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : refuse("It is outside the 64-bit range.");
}

export function toDouble(value: unknown): number {
  if (typeof value === "number") return value;
  if (NOT_FINITE.has(value)) return Number(value);
  if (typeof value === "bigint") {
    const number = Number(value);
    if (Number.isFinite(number) && BigInt(number) === value) return number;
    // JSON prints a large double as an integer, with zeros in place of its last digits.
    return exactDouble(String(value)) ?? refuse("It would lose digits. Use a long or a decimal.");
  }
  if (!(value instanceof RawNumber)) return refuse("Pass a number.");
  const number = Number(value.text);
  return Number.isFinite(number) ? number : refuse("It is outside the range of a double.");
}

export function toFloat(value: unknown): number {
  const double = toDouble(value);
  const float = Math.fround(double);
  if (Number.isFinite(float) || !Number.isFinite(double)) return float;
  return refuse("It is outside the range of a float. Use a double column.");
}

export function toDecimal(value: unknown, { precision, scale }: DecimalType): bigint {
  const given =
    (typeof value === "string" ? parseDecimal(value) : decimalOf(value)) ??
    refuse('Pass a finite number, a bigint or a string such as "12.50".');
  const unscaled =
    rescale(given.unscaled, given.scale, scale) ??
    refuse(`It has more digits after the point than the ${scale} allowed. Round it first.`);
  if (fitsPrecision(unscaled, precision)) return unscaled;
  return refuse(`It has more digits before the point than the ${precision - scale} allowed.`);
}

/** Reads a value as a decimal. A JavaScript number is taken as the decimal that it prints as. */
function decimalOf(value: unknown): { unscaled: bigint; scale: number } | undefined {
  if (typeof value === "bigint") return { unscaled: value, scale: 0 };
  if (value instanceof RawNumber) return parseDecimal(value.text);
  if (typeof value !== "number") return undefined;
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) refuse(UNSAFE_NUMBER);
  return parseDecimal(String(value));
}

function atScale(value: unknown, scale: number): bigint | undefined {
  const given = decimalOf(value);
  return given && rescale(given.unscaled, given.scale, scale);
}

export function toDays(value: unknown): number {
  if (isDate(value)) {
    const millis = millisOf(value);
    return millis % MILLIS_PER_DAY === 0 ? millis / MILLIS_PER_DAY : refuse(NOT_A_DAY);
  }
  const days = typeof value === "string" ? parseDate(value) : undefined;
  return days ?? refuse("Pass a day that exists, written as YYYY-MM-DD.");
}

export function toTime(value: unknown): Int64 {
  const micros = typeof value === "string" ? parseTime(value) : undefined;
  return micros ?? refuse("Pass a time of day as HH:MM:SS, with at most six decimal places.");
}

export function toTimestamp(value: unknown, zoned: boolean, epochUnit?: EpochUnit): Int64 {
  if (typeof value === "string") {
    return parseTimestampInteger(value, zoned) ?? refuse(whyNotTimestamp(value));
  }
  if (isDate(value)) {
    if (zoned) return scaleUp(millisOf(value), 1000);
    return refuse("A Date is an instant, and this type has no zone. Pass a string without one.");
  }
  if (typeof value !== "number" && typeof value !== "bigint" && !(value instanceof RawNumber)) {
    return refuse(`Pass an ISO 8601 string${zoned ? " or a Date" : " without a zone"}.`);
  }
  if (epochUnit === undefined) {
    return refuse('The number has no unit. Set the epoch unit to "s", "ms" or "us".');
  }
  const digits = MICRO_DIGITS[epochUnit];
  if (Number.isSafeInteger(value)) return scaleUp(value as number, 10 ** digits);
  return inLongRange(atScale(value, digits) ?? refuse("It is not a whole number of microseconds."));
}

export function toNanos(value: unknown, zoned: boolean, epochUnit?: EpochUnit): bigint {
  if (typeof value === "string" && /\.\d{9}0*[1-9]/.test(value))
    refuse("It is finer than a nanosecond. Round it first.");
  const toMicros = (given: unknown) => toTimestamp(given, zoned, epochUnit);
  const nanos =
    typeof value === "string" ? parseNanos(value, toMicros)! : BigInt(toMicros(value)) * 1000n;
  if (BigInt.asIntN(64, nanos) === nanos) return nanos;
  return refuse("A timestamp in nanoseconds reaches only from September 1677 to April 2262.");
}

function whyNotTimestamp(text: string): string {
  if (parseTimestampInteger(text, true) !== undefined) {
    return "It has a zone, and this type has none. Leave the zone out, or use a timestamp column.";
  }
  if (/\.\d{6}0*[1-9]/.test(text)) return "It is finer than a microsecond. Round it first.";
  return "Pass a date and time that exist, written as YYYY-MM-DDTHH:MM:SS.";
}

function scaleUp(value: number, factor: number): Int64 {
  const product = value * factor;
  return Number.isSafeInteger(product) ? product : inLongRange(BigInt(value) * BigInt(factor));
}

export function millisOf(date: Date): number {
  const millis = date.getTime();
  return Number.isNaN(millis) ? refuse("Pass a valid Date.") : millis;
}

export function toText(value: unknown): string {
  if (typeof value !== "string") return refuse("Pass a string.");
  if (!hasLoneSurrogate(value)) return value;
  return refuse("It holds half of a surrogate pair, which UTF-8 cannot store. Was it cut short?");
}

/** Converts to a binary, fixed or uuid value. */
export function toBytes(value: unknown, type: DataType): Uint8Array {
  const isUuid = type.kind === "uuid";
  const bytes = typeof value === "string" ? (isUuid ? parseUuid : parseBase64)(value) : value;
  if (!types.isUint8Array(bytes)) {
    return refuse(`Pass a Uint8Array, or ${isUuid ? "a UUID with its dashes" : "base64 text"}.`);
  }
  const length = type.kind === "fixed" ? type.length : isUuid ? 16 : bytes.length;
  return bytes.length === length ? bytes : refuse(`It has ${bytes.length} bytes, not ${length}.`);
}
