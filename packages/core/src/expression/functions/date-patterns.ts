/** Spark's datetime patterns, such as `yyyy-MM-dd HH:mm`, for writing and for reading. */
import { civilFromDays, daysFromCivil } from "../../columns/text/temporal.js";
import { civilDays, civilMicros } from "../casts/from-text.js";
import { findZone, localToInstant } from "../casts/zones.js";
import { invalid } from "../errors.js";
import { dayOf, dayOfYear, quarterOf, timeOfDay, weekday } from "./calendar.js";
import { escapeRegExp } from "./like.js";

/** A run of one pattern letter, or text that stands for itself. */
type PatternToken = { readonly letter: string; readonly width: number } | string;
type Writer = (days: number, micros: number) => string;

export const MONTHS =
  "January February March April May June July August September October November December".split(
    " ",
  );
export const WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");
const WIDEST: Readonly<Record<string, number>> = {
  y: 6,
  M: 4,
  d: 2,
  D: 3,
  H: 2,
  h: 2,
  m: 2,
  s: 2,
  S: 9,
  a: 1,
  E: 4,
  Q: 2,
  X: 3,
  Z: 3,
};

const pad = (value: number, width: number) => String(value).padStart(width, "0");
const named = (name: string, width: number) => (width < 4 ? name.slice(0, 3) : name);
const hourOf = (micros: number) => Math.floor(micros / 3.6e9);

function readPattern(pattern: string): PatternToken[] {
  return Array.from(
    pattern.matchAll(/'((?:[^']|'')*)'|([a-zA-Z])\2*|[^]/g),
    ([found, quoted, letter]) => {
      if (quoted !== undefined) return quoted.replaceAll("''", "'") || "'";
      if (letter ? found.length <= WIDEST[letter] : !"'[]{}#".includes(found))
        return letter ? { letter, width: found.length } : found;
      throw invalid(
        `Varve does not know ${found} in a datetime pattern. It knows ${Object.keys(WIDEST).join(" ")} and text in quotes.`,
      );
    },
  );
}

function writerOf(token: PatternToken): Writer {
  if (typeof token === "string") return () => token;
  const { letter, width } = token;
  const number =
    (read: (days: number, micros: number) => number): Writer =>
    (days, micros) =>
      pad(read(days, micros), width);
  switch (letter) {
    case "y":
      return (days) => {
        const { year } = civilFromDays(days);
        if (width === 2) return pad(Math.abs(year) % 100, 2);
        return (
          (year < 0 ? "-" : width >= 4 && year >= 10 ** width ? "+" : "") +
          pad(Math.abs(year), width)
        );
      };
    case "M":
      return width > 2
        ? (days) => named(MONTHS[civilFromDays(days).month - 1], width)
        : number((days) => civilFromDays(days).month);
    case "d":
      return number((days) => civilFromDays(days).day);
    case "D":
      return number(dayOfYear);
    case "Q":
      return number(quarterOf);
    case "E":
      return (days) => named(WEEKDAYS[weekday(days)], width);
    case "H":
      return number((_, micros) => hourOf(micros));
    case "h":
      return number((_, micros) => hourOf(micros) % 12 || 12);
    case "m":
      return number((_, micros) => Math.floor(micros / 6e7) % 60);
    case "s":
      return number((_, micros) => Math.floor(micros / 1e6) % 60);
    case "S":
      return (_, micros) =>
        pad(micros % 1e6, 6)
          .padEnd(width, "0")
          .slice(0, width);
    case "a":
      return (_, micros) => (hourOf(micros) < 12 ? "AM" : "PM");
    default:
      return () => (letter === "X" ? "Z" : "+0000");
  }
}

export function patternWriter(pattern: string): (instant: bigint) => string {
  const writers = readPattern(pattern).map(writerOf);
  return (instant) => {
    const [days, micros] = [dayOf(instant), timeOfDay(instant)];
    return writers.reduce((text, write) => text + write(days, micros), "");
  };
}

function sourceOf(token: PatternToken): string {
  if (typeof token === "string") return escapeRegExp(token);
  const { letter, width } = token;
  if (letter === "E" || letter === "Q")
    throw invalid(`${letter} can write a date, but not read one.`);
  if (letter === "M" && width > 2)
    return `(${MONTHS.map((month) => named(month, width)).join("|")})`;
  if (letter === "a") return "([AP]M)";
  if (letter === "Z") return String.raw`([+-]\d{4})`;
  if (letter === "X")
    return String.raw`(Z|[+-]\d\d${["(?:\\d\\d)?", "\\d\\d", ":\\d\\d"][width - 1]})`;
  if (letter === "S") return String.raw`(\d{1,${width}})`;
  return String.raw`(\d{${width === 1 || letter === "D" ? `${width},${WIDEST[letter]}` : width}})`;
}

/**
 * Returns a parser, which gives undefined for text that does not match. Without `zoned`, it ignores
 * an offset in the text.
 */
export function patternReader(
  pattern: string,
  zoned: boolean,
): (text: string) => bigint | undefined {
  const tokens = readPattern(pattern);
  const regex = new RegExp(`^${tokens.map(sourceOf).join("")}$`, "i");
  const fields = tokens.filter((token) => typeof token !== "string");
  const century = fields.some(({ letter, width }) => letter === "y" && width === 2) ? 2000 : 0;
  return (text) => {
    const match = regex.exec(text);
    if (!match) return undefined;
    const found: Partial<Record<string, string>> = Object.fromEntries(
      fields.map(({ letter }, at) => [letter, match[at + 1].toUpperCase()]),
    );
    const { y = "1970", M = "1", d = "1", D, H, h, m = "0", s = "0", S = "", a } = found;
    const year = century + Number(y);
    const month = Number(M) || MONTHS.findIndex((name) => name.toUpperCase().startsWith(M)) + 1;
    const days = D ? daysFromCivil(year, 1, Number(D)) : civilDays(year, month, Number(d));
    if (
      days === undefined ||
      civilFromDays(days).year !== year ||
      (h && !(Number(h) >= 1 && Number(h) <= 12))
    )
      return undefined;
    const hour = H ? Number(H) : (Number(h ?? 0) % 12) + (a === "PM" ? 12 : 0);
    const local = civilMicros(days, hour, Number(m), Number(s + S.slice(0, 6).padEnd(6, "0")));
    const zone = findZone((zoned && (found.X ?? found.Z)) || "Z");
    return local === undefined || !zone ? undefined : localToInstant(local, zone);
  };
}
