/** A workbook stores dates, times and padded codes as numbers. Only a cell's format tells them apart. */
import { codeByFormat } from "./padded-codes.js";

const DAY = 86_400_000;
/** The serial numbers of 1 January 1970. */
const EPOCH = { from1900: 25_569, from1904: 24_107 };
/** Excel counts a 29 February 1900, so the days before it are off by one. */
const FALSE_LEAP_DAY = 60;
const LAST_DAY = 2_958_465;

/** Gives a format of the same kind as the one that has this id in every workbook. */
export function builtInFormat(id: number): string {
  if (id === 22) return "yyyy-mm-dd hh:mm";
  if (id === 46) return "[h]:mm:ss";
  if ([18, 19, 20, 21, 32, 33, 45, 47].includes(id)) return "hh:mm:ss";
  const isDate = (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return isDate ? "yyyy-mm-dd" : "General";
}

/** Gives a function that writes a cell as a date, a time or a code, or `undefined` if it is a number. */
export function textByFormat(
  format: string,
  countsFrom1904: boolean,
): (value: number) => string | undefined {
  const padded = codeByFormat(format);
  if (padded) return padded;
  const code = format.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general/gi, "").split(";")[0];
  const hasTime = /[hs]|\[m/i.test(code);
  if (!/[dy]/i.test(code) && (hasTime || !/m/i.test(code)))
    return (value) => (hasTime && value >= 0 ? clock(value) : undefined);
  return (value) => {
    if (value < 0 || value >= LAST_DAY + 1) return undefined;
    const days = countsFrom1904
      ? value - EPOCH.from1904
      : value - EPOCH.from1900 + Number(value < FALSE_LEAP_DAY);
    const iso = new Date(Math.round(days * DAY)).toISOString().slice(0, -1);
    return !hasTime && iso.endsWith("T00:00:00.000") ? iso.slice(0, 10) : iso.replace(".000", "");
  };
}

/** The hours go past 23 for a length of time. */
function clock(days: number): string {
  const millis = Math.round(days * DAY);
  const hours = String(Math.floor(millis / 3_600_000)).padStart(2, "0");
  return hours + new Date(millis % DAY).toISOString().slice(13, -1).replace(".000", "");
}

/**
 * Writes a stored number plainly. Excel replaces the digits of an id after the 15th with zeros, so
 * such a number gets the exponent by which rounded ids are known.
 */
export function numberText(stored: string): string {
  const value = Number(stored);
  const digits = /^-?\d+$/.test(stored) ? stored : String(value);
  return /^-?\d{15}0+$/.test(digits) ? value.toExponential().toUpperCase() : digits;
}
