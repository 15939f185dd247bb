/** Calendar arithmetic on days and microseconds since 1970. */
import {
  civilFromDays,
  daysFromCivil,
  daysInMonth,
  floorDiv,
  MICROS_PER_DAY,
} from "../../columns/text/temporal.js";

export const dayOf = (micros: bigint): number => Number(floorDiv(micros, MICROS_PER_DAY));
export const startOf = (days: number): bigint => BigInt(days) * MICROS_PER_DAY;
export const timeOfDay = (micros: bigint): number => Number(micros - startOf(dayOf(micros)));

/** The day of the week, from 0 for Monday. */
export const weekday = (days: number): number => (((days + 3) % 7) + 7) % 7;
export const dayOfYear = (days: number): number =>
  days - daysFromCivil(civilFromDays(days).year, 1, 1) + 1;
export const quarterOf = (days: number): number => Math.ceil(civilFromDays(days).month / 3);

/** An ISO week belongs to the year of its Thursday. */
export const weekOfYear = (days: number): number =>
  Math.ceil(dayOfYear(days - weekday(days) + 3) / 7);

export function lastDayOfMonth(days: number): number {
  const { year, month, day } = civilFromDays(days);
  return days - day + daysInMonth(year, month);
}

/** Adds months to a date. A day past the end of the new month becomes its last day. */
export function addMonths(days: number, months: number): number {
  const from = civilFromDays(days);
  const total = from.year * 12 + from.month - 1 + months;
  const year = Math.floor(total / 12);
  const month = total - year * 12 + 1;
  return daysFromCivil(year, month, Math.min(from.day, daysInMonth(year, month)));
}

export function addMonthsToInstant(micros: bigint, months: number): bigint {
  return startOf(addMonths(dayOf(micros), months)) + BigInt(timeOfDay(micros));
}

/** Counts calendar months and ignores days, so January 31 and February 1 are one month apart. */
export function monthsApart(from: number, to: number): number {
  const [a, b] = [civilFromDays(from), civilFromDays(to)];
  return (b.year - a.year) * 12 + b.month - a.month;
}

/** Truncates a date to a week, month, quarter or year. Returns undefined for any other unit. */
export function truncateDate(days: number, unit: string): number | undefined {
  const { year, month } = civilFromDays(days);
  switch (unit.toLowerCase()) {
    case "year":
    case "yyyy":
    case "yy":
      return daysFromCivil(year, 1, 1);
    case "quarter":
      return daysFromCivil(year, month - ((month - 1) % 3), 1);
    case "month":
    case "mon":
    case "mm":
      return daysFromCivil(year, month, 1);
    case "week":
      return days - weekday(days);
    default:
      return undefined;
  }
}
