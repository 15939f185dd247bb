/**
 * ISO 8601 text for dates and times in the proleptic Gregorian calendar. `Date` cannot do this
 * work: it holds only milliseconds, and reads February 30 as a day in March.
 *
 * The calendar arithmetic counts 400-year eras of years that start in March, which puts each leap
 * day last. A year outside 0000 to 9999 is written with a sign.
 */
export const MICROS_PER_DAY = 86_400_000_000n;

const DAY = 86_400_000_000;
const SECOND = 1_000_000;
const DAYS_PER_ERA = 146_097;
const EPOCH_IN_ERA_DAYS = 719_468;
const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const [PLUS, DASH, DOT, ZERO, COLON, LETTER_T, LETTER_Z] = [43, 45, 46, 48, 58, 84, 90];
const LONG_YEAR = /^[+-]\d{4,7}(?=-)/;
const ZONE = /^ ?(?:[Zz]|UTC|([+-])(\d\d)(?::?([0-5]\d))?)$/;

export function floorDiv(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  return dividend % divisor !== 0n && dividend < 0n !== divisor < 0n ? quotient - 1n : quotient;
}

export function civilFromDays(days: number): { year: number; month: number; day: number } {
  const era = Math.floor((days + EPOCH_IN_ERA_DAYS) / DAYS_PER_ERA);
  const dayOfEra = (days + EPOCH_IN_ERA_DAYS - era * DAYS_PER_ERA) | 0;
  const leapDays = ((dayOfEra / 1460) | 0) - ((dayOfEra / 36_524) | 0) + ((dayOfEra / 146_096) | 0);
  const yearOfEra = ((dayOfEra - leapDays) / 365) | 0;
  const dayOfYear = dayOfEra - daysBeforeYear(yearOfEra);
  const fromMarch = ((5 * dayOfYear + 2) / 153) | 0;
  const month = fromMarch < 10 ? fromMarch + 3 : fromMarch - 9;
  return {
    year: era * 400 + yearOfEra + (month <= 2 ? 1 : 0),
    month,
    day: dayOfYear - daysBeforeMonth(fromMarch) + 1,
  };
}

/** Returns the days since 1970 of a calendar date. `month` runs from 1 to 12. */
export function daysFromCivil(year: number, month: number, day: number): number {
  const marchYear = month <= 2 ? year - 1 : year;
  const era = Math.floor(marchYear / 400);
  const dayOfYear = daysBeforeMonth(month <= 2 ? month + 9 : month - 3) + day - 1;
  return era * DAYS_PER_ERA + daysBeforeYear(marchYear - era * 400) + dayOfYear - EPOCH_IN_ERA_DAYS;
}

export function daysInMonth(year: number, month: number): number {
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return leapDay ? 29 : MONTH_LENGTHS[month - 1];
}

function daysBeforeYear(yearOfEra: number): number {
  return yearOfEra * 365 + (yearOfEra >> 2) - ((yearOfEra / 100) | 0);
}

function daysBeforeMonth(fromMarch: number): number {
  return ((153 * fromMarch + 2) / 5) | 0;
}

export function formatDate(days: number): string {
  const { year, month, day } = civilFromDays(days);
  if (year < 0 || year > 9999) {
    const pad = (value: number, width: number) => String(value).padStart(width, "0");
    return `${year < 0 ? "-" : "+"}${pad(Math.abs(year), 4)}-${pad(month, 2)}-${pad(day, 2)}`;
  }
  // prettier-ignore
  return String.fromCharCode(
    digit(year, 1000), digit(year, 100), digit(year, 10), digit(year, 1), DASH,
    digit(month, 10), digit(month, 1), DASH, digit(day, 10), digit(day, 1),
  );
}

export function formatTime(micros: bigint | number): string {
  return formatInstant(0, Number(micros), false).slice("1970-01-01T".length);
}

/** Formats microseconds since 1970 in ISO 8601. If they are a number, it must be a safe integer. */
export function formatTimestamp(micros: bigint | number, zoned: boolean): string {
  const approximate = Number(micros);
  if (Number.isSafeInteger(approximate)) {
    const days = Math.floor(approximate / DAY);
    return formatInstant(days, approximate - days * DAY, zoned);
  }
  const days = floorDiv(BigInt(micros), MICROS_PER_DAY);
  return formatInstant(Number(days), Number(BigInt(micros) - days * MICROS_PER_DAY), zoned);
}

/** Uses one `fromCharCode` call, because V8 would keep joined parts as a slower, nested string. */
function formatInstant(days: number, microsOfDay: number, zoned: boolean): string {
  const { year, month, day } = civilFromDays(days);
  if (year < 0 || year > 9999) {
    return `${formatDate(days)}T${formatTime(microsOfDay)}${zoned ? "Z" : ""}`;
  }
  const seconds = (microsOfDay / SECOND) | 0;
  const micro = (microsOfDay - seconds * SECOND) | 0;
  const hour = (seconds / 3600) | 0;
  const minute = ((seconds / 60) | 0) % 60;
  const second = seconds % 60;
  // prettier-ignore
  const text = String.fromCharCode(
    digit(year, 1000), digit(year, 100), digit(year, 10), digit(year, 1), DASH,
    digit(month, 10), digit(month, 1), DASH, digit(day, 10), digit(day, 1), LETTER_T,
    digit(hour, 10), digit(hour, 1), COLON, digit(minute, 10), digit(minute, 1), COLON,
    digit(second, 10), digit(second, 1), DOT, digit(micro, 100_000), digit(micro, 10_000),
    digit(micro, 1000), digit(micro, 100), digit(micro, 10), digit(micro, 1), LETTER_Z,
  );
  return zoned ? text : text.slice(0, -1);
}

function digit(value: number, place: number): number {
  return ZERO + (((value / place) | 0) % 10);
}

/** Days since 1970 of `YYYY-MM-DD`. */
export function parseDate(text: string): number | undefined {
  const end = dateLength(text);
  const days = text.length === end ? readDate(text, end) : NaN;
  return days === (days | 0) ? days : undefined;
}

/** Microseconds since midnight of `HH:MM`, `HH:MM:SS` or `HH:MM:SS.ffffff`. */
export function parseTime(text: string): bigint | undefined {
  const end = clockEnd(text, 0);
  const micros = text.length === end ? readClock(text, 0, end) : NaN;
  return Number.isNaN(micros) ? undefined : BigInt(micros);
}

/**
 * Microseconds since 1970 of a date, then optionally `T` or a space and a time. Only `zoned` text
 * may end in `Z`, `UTC` or an offset, and with none it is UTC.
 */
export function parseTimestamp(text: string, zoned: boolean): bigint | undefined {
  const micros = parseTimestampInteger(text, zoned);
  return micros === undefined ? undefined : BigInt(micros);
}

/** Like `parseTimestamp`, but returns a number where that is exact, to avoid making a bigint. */
export function parseTimestampInteger(text: string, zoned: boolean): number | bigint | undefined {
  const dateEnd = dateLength(text);
  const days = readDate(text, dateEnd);
  let micros = 0;
  if (text.length > dateEnd) {
    const separator = text[dateEnd];
    if (separator !== "T" && separator !== " " && separator !== "t") return undefined;
    const end = clockEnd(text, dateEnd + 1);
    micros = readClock(text, dateEnd + 1, end);
    if (text.length > end) micros -= zoned ? readOffset(text, end) : NaN;
  }
  if (Number.isNaN(days + micros)) return undefined;
  if (Math.abs(days) < 100_000) return days * DAY + micros;
  const exact = BigInt(days) * MICROS_PER_DAY + BigInt(micros);
  return BigInt.asIntN(64, exact) === exact ? exact : undefined;
}

// The readers below give NaN for bad text, which then flows through the arithmetic.

function dateLength(text: string): number {
  return text.charCodeAt(0) >= ZERO ? 10 : (LONG_YEAR.exec(text)?.[0].length ?? 4) + 6;
}

function readDate(text: string, end: number): number {
  if (text.charCodeAt(end - 6) !== DASH || text.charCodeAt(end - 3) !== DASH) return NaN;
  const year =
    end === 10 ? twoDigits(text, 0) * 100 + twoDigits(text, 2) : Number(text.slice(0, end - 6));
  const month = twoDigits(text, end - 5);
  const day = twoDigits(text, end - 2);
  const exists = month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
  return exists ? daysFromCivil(year, month, day) : NaN;
}

function clockEnd(text: string, start: number): number {
  if (text.length <= start + 5 || text.charCodeAt(start + 5) !== COLON) return start + 5;
  if (text.length <= start + 8 || text.charCodeAt(start + 8) !== DOT) return start + 8;
  let end = start + 9;
  while (end < text.length && isDigit(text.charCodeAt(end))) end++;
  return end;
}

function readClock(text: string, start: number, end: number): number {
  const hour = twoDigits(text, start);
  const minute = text.charCodeAt(start + 2) === COLON ? twoDigits(text, start + 3) : NaN;
  const second = end > start + 5 ? twoDigits(text, start + 6) : 0;
  const fractionStart = start + 9;
  if (!(hour < 24 && minute < 60 && second < 60) || end === fractionStart) return NaN;
  let fraction = 0;
  for (let at = fractionStart; at < fractionStart + 6; at++) {
    fraction = fraction * 10 + (at < end ? text.charCodeAt(at) - ZERO : 0);
  }
  for (let at = fractionStart + 6; at < end; at++) {
    if (text.charCodeAt(at) !== ZERO) return NaN;
  }
  return (hour * 3600 + minute * 60 + second) * SECOND + fraction;
}

function readOffset(text: string, start: number): number {
  if (text.length === start + 1 && text.charCodeAt(start) === LETTER_Z) return 0;
  const match = ZONE.exec(text.slice(start));
  if (!match) return NaN;
  const [, sign = "+", hours = "0", minutes = "0"] = match;
  const offset = Number(hours) * 60 + Number(minutes);
  return offset > 18 * 60 ? NaN : (sign.charCodeAt(0) === PLUS ? offset : -offset) * 60 * SECOND;
}

function twoDigits(text: string, at: number): number {
  const tens = text.charCodeAt(at);
  const ones = text.charCodeAt(at + 1);
  return isDigit(tens) && isDigit(ones) ? (tens - ZERO) * 10 + ones - ZERO : NaN;
}

function isDigit(code: number): boolean {
  return code >= ZERO && code <= ZERO + 9;
}
