/** Parsers for the values of flags. */
import { InvalidArgumentError } from "commander";

const MILLISECONDS: Record<string, number> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};
const DURATION =
  /^(\d+(?:\.\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)$/;

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 0 or more.");
}

export function bigInteger(text: string): bigint {
  if (/^-?\d{1,19}$/.test(text)) return BigInt(text);
  throw new InvalidArgumentError("Give a whole number of at most 19 digits.");
}

export function fraction(text: string): number {
  const match = /^(\d*\.?\d+)(%?)$/.exec(text);
  const share = match ? Number(match[1]) / (match[2] ? 100 : 1) : NaN;
  if (share <= 1) return share;
  throw new InvalidArgumentError("Give a share such as 0.1 or 10%.");
}

/** Parses a length of time, such as `90s`, to milliseconds. */
export function duration(text: string): number {
  if (text === "0") return 0;
  const [, amount, unit] = DURATION.exec(text) ?? [];
  if (!unit) throw new InvalidArgumentError("Give a duration such as 500ms, 30s, 15m, 12h or 7d.");
  return Math.round(Number(amount) * MILLISECONDS[unit === "ms" ? unit : unit[0]]);
}

/** Parses a size to bytes. As in Spark, a kilobyte is 1,024 bytes. */
export function byteSize(text: string): number {
  const [, amount, prefix] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Give a size such as 512KB, 256MB or 2GB.");
  return Math.round(Number(amount) * 1024 ** " kmgt".indexOf(prefix?.toLowerCase() ?? " "));
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Splits at the commas outside brackets and backticks, so `bucket(16, id)` is one item. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const items = text.match(/(?:`[^`]*`|\([^()]*\)|[^,])+/g) ?? [];
  return [...earlier, ...items.map((item) => item.trim()).filter((item) => item !== "")];
}

/** A repeatable `KEY=VALUE`. A key that holds `=` goes in backticks. */
export function keyValues(
  text: string,
  earlier: Record<string, string> = {},
): Record<string, string> {
  const [, left, value] = /^((?:`[^`]*`|[^=`])+)=(.*)$/s.exec(text) ?? [];
  const key = left?.trim();
  if (!key) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError(`${key} is given twice.`);
  return { ...earlier, [key]: value.trim() };
}
