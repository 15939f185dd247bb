/** Time zones by offset or by name. The session's own zone is always UTC. */
import { daysFromCivil, floorDiv, MICROS_PER_DAY } from "../../columns/text/temporal.js";

/** Microseconds ahead of UTC at an instant. */
export type Zone = (instant: bigint) => bigint;

const OFFSET = /^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?([0-5]?\d)(?::?([0-5]\d))?)?$/;
/**
 * Instants are clamped to this range, because Intl formats very early years with an era. No zone's
 * rules change outside it.
 */
const [EARLIEST_SECOND, LATEST_SECOND] = [-1e10, 8e12];
const named = new Map<string, Zone>();

export function findZone(name: string): Zone | undefined {
  if (/^(?:Z|UTC|GMT|UT)$/.test(name)) return () => 0n;
  const match = OFFSET.exec(name);
  if (!match) return /^[A-Z]/.test(name) ? namedZone(name) : undefined;
  const [, sign, hours, minutes = "0", seconds = "0"] = match;
  const total = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  const offset = BigInt(sign === "-" ? -total : total) * 1_000_000n;
  return total > 18 * 3600 ? undefined : () => offset;
}

function namedZone(timeZone: string): Zone | undefined {
  const key = timeZone.toLowerCase();
  if (named.has(key)) return named.get(key);
  let format: Intl.DateTimeFormat;
  try {
    const numeric = "numeric";
    const date = { year: numeric, month: numeric, day: numeric } as const;
    const time = { hour: numeric, minute: numeric, second: numeric } as const;
    format = new Intl.DateTimeFormat("en-US", { timeZone, hourCycle: "h23", ...date, ...time });
  } catch {
    return undefined;
  }
  const zone: Zone = (instant) => {
    const at = Math.min(
      LATEST_SECOND,
      Math.max(EARLIEST_SECOND, Number(floorDiv(instant, 1_000_000n))),
    );
    const [month, day, year, hour, minute, second] = format
      .format(at * 1000)
      .match(/\d+/g)!
      .map(Number);
    const local = daysFromCivil(year, month, day) * 86_400 + hour * 3600 + minute * 60 + second;
    return BigInt(local - at) * 1_000_000n;
  };
  named.set(key, zone);
  return zone;
}

/** As in Java, a local time that is skipped or repeated takes the offset from before the change. */
export function localToInstant(local: bigint, zone: Zone): bigint {
  const [before, after] = [zone(local - MICROS_PER_DAY), zone(local + MICROS_PER_DAY)];
  const changed =
    before !== after && zone(local - before) !== before && zone(local - after) === after;
  return local - (changed ? after : before);
}
