/** Timestamps in nanoseconds as text: that of their microsecond, and three more digits. */
import { floorDiv, formatTimestamp } from "./temporal.js";

const FINER_DIGITS = /(?<=\.\d{6})\d{1,3}/;

export function formatNanos(nanos: bigint, zoned: boolean): string {
  const micros = floorDiv(nanos, 1000n);
  const finer = String(nanos - micros * 1000n).padStart(3, "0");
  return `${formatTimestamp(micros, false)}${finer}${zoned ? "Z" : ""}`;
}

/** Leaves all but the last three digits to `parseMicros`. The result may not fit 64 bits. */
export function parseNanos(
  text: string,
  parseMicros: (text: string) => number | bigint | undefined,
): bigint | undefined {
  const finer = FINER_DIGITS.exec(text)?.[0] ?? "";
  const micros = parseMicros(text.replace(FINER_DIGITS, ""));
  return micros === undefined ? undefined : BigInt(micros) * 1000n + BigInt(finer.padEnd(3, "0"));
}
