/** Converts dates and times, as people write them, to ISO 8601. */
import { parseTimestampInteger } from "../../columns/text/temporal.js";
import type { DateOrder } from "../options.js";

const MONTHS =
  "january february march april may june july august september october november december".split(
    " ",
  );
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /i;
const NUMERIC = /^(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)(.*)$/;
const DAY_FIRST =
  /^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]?([a-z]{3,9})\.?,?[ /-]?(\d{4}|\d\d)(?!\d)(.*)$/i;
const MONTH_FIRST = /^([a-z]{3,9})\.?[ /-](\d\d?)(?:st|nd|rd|th)?,?[ /-](\d{4}|\d\d)(?!\d)(.*)$/i;
const CLOCK =
  /^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:\s?([ap])\.?m\.?)?\s?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$/i;

export interface SpelledDate {
  readonly parts: readonly [string, string, string];
  /** Absent if the text does not show the order, as in `01/02/2026`. */
  readonly order?: DateOrder;
  readonly dotted?: boolean;
  /** ISO 8601, or "". */
  readonly time: string;
}

export function isoTime(text: string): string | undefined {
  const match = CLOCK.exec(text);
  if (!match) return undefined;
  const [, hours, minutes, seconds = "00", fraction, half, zone = ""] = match;
  if (half && (Number(hours) < 1 || Number(hours) > 12)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : hours;
  const clock = `${pad(hour)}:${minutes}:${seconds}${fraction ? `.${fraction}` : ""}`;
  return clock + zone.replace(/[a-z]+/i, "Z");
}

const pad = (value: string | number, width = 2): string => String(value).padStart(width, "0");

export function spelledDate(text: string): SpelledDate | undefined {
  const bare = text.replace(WEEKDAY, "");
  const numeric = NUMERIC.exec(bare);
  if (numeric) {
    const [, first, separator, second, third, rest] = numeric;
    const yearFirst = first.length === 4;
    if (yearFirst ? third.length === 4 : third.length === 1) return undefined;
    const order = yearFirst ? "ymd" : undefined;
    return withTime({ parts: [first, second, third], order, dotted: separator === "." }, rest);
  }
  const dayFirst = DAY_FIRST.exec(bare);
  const match = dayFirst ?? MONTH_FIRST.exec(bare);
  if (!match) return undefined;
  const [day, name] = dayFirst ? [match[1], match[2]] : [match[2], match[1]];
  const month = MONTHS.findIndex((month) => month.startsWith(name.toLowerCase())) + 1;
  if (month === 0) return undefined;
  return withTime({ parts: [day, String(month), match[3]], order: "dmy" }, match[4]);
}

function withTime(date: Omit<SpelledDate, "time">, rest: string): SpelledDate | undefined {
  if (rest === "") return { ...date, time: "" };
  const time = /^[T,\s]/.test(rest) ? isoTime(rest.replace(/^(?:T|,?\s+(?:at )?)/, "")) : undefined;
  return time === undefined ? undefined : { ...date, time };
}

export function hasShortYear({ parts }: SpelledDate): boolean {
  return parts[0].length < 4 && parts[2].length < 4;
}

/** `undefined` if no such day exists. A two-digit year falls in the century from `baseYear`. */
export function isoDate(date: SpelledDate, order: DateOrder, baseYear = 2000): string | undefined {
  const [year, month, day] = [..."ymd"].map((part) => date.parts[order.indexOf(part)]);
  const fullYear =
    year.length === 4 ? year : baseYear + ((Number(year) - (baseYear % 100) + 100) % 100);
  const iso = `${pad(fullYear, 4)}-${pad(month)}-${pad(day)}${date.time && `T${date.time}`}`;
  return parseTimestampInteger(iso, true) === undefined ? undefined : iso;
}

/** Gives the orders of day, month and year in which the date is valid. */
export function possibleOrders(date: SpelledDate): DateOrder[] {
  const open: DateOrder[] = hasShortYear(date) ? ["dmy", "mdy", "ymd"] : ["dmy", "mdy"];
  return (date.order ? [date.order] : open).filter((order) => isoDate(date, order));
}
