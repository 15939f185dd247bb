/**
 * ORC stores a timestamp as seconds since 2015 began in the writer's time zone, and nanoseconds whose
 * trailing zeros are counted in their last three bits. An instant's zone is UTC.
 */
import { nanosecondsLost, timeOutOfRange } from "../columns/arrow/values.js";
import { getSafeInteger, setSafeInteger, wordsOf } from "../columns/buffers.js";
import type { LongColumn } from "../columns/column.js";
import { check, unsupported } from "../data-files/file-errors.js";
import { findZone, localToInstant } from "../expression/casts/zones.js";
import { isNanos } from "../schema/data-types.js";
import type { DataType } from "../schema/types.js";

const START_OF_2015 = 1_420_070_400;
const START_OF_1900 = -2_208_988_800;
const DAY = 86_400;
const NANOS_FACTORS = [1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
const UTC = /^(?:(?:Etc\/)?(?:UTC|GMT)|Z|Zulu|Universal)$/;

export interface TimestampPlan {
  readonly name: string;
  /** A type with a zone takes the instant, and one without takes the time on the writer's clock. */
  readonly type: DataType;
  readonly timeZone: string | undefined;
  readonly exactTimes: boolean;
}

export function isUtc(timeZone: string | undefined): boolean {
  return !timeZone || UTC.test(timeZone);
}

export function timestampDecoder(
  plan: TimestampPlan,
): (seconds: Int32Array, nanos: Int32Array) => LongColumn {
  const { name, type, exactTimes } = plan;
  const zone = isUtc(plan.timeZone) ? undefined : writerZone(plan.timeZone!, name);
  const epoch = zone?.epoch ?? START_OF_2015;
  const offsetAt =
    type.kind === "timestamp_ntz" || type.kind === "timestamp_ns" ? zone?.offsetAt : undefined;
  const perSecond = isNanos(type) ? 1e9 : 1e6;
  return (storedSeconds, storedNanos) => {
    const length = storedSeconds.length / 2;
    const values = new BigInt64Array(length);
    const words = wordsOf(values);
    const isPlain = !offsetAt && !exactTimes && perSecond === 1e6;
    const first = isPlain ? convertRecent(storedSeconds, storedNanos, epoch, words) : 0;
    for (let row = first; row < length; row++) {
      const low = storedNanos[2 * row];
      const nanos = (storedNanos[2 * row + 1] * 2 ** 29 + (low >>> 3)) * NANOS_FACTORS[low & 7];
      let seconds = getSafeInteger(storedSeconds, row) + epoch;
      check(Math.abs(nanos) < 1e9 && !Number.isNaN(seconds), "a timestamp is impossible");
      // Writers round the milliseconds of a time before 1970 towards zero.
      if (seconds < 0 && nanos >= 1e6) seconds--;
      if (zone && seconds < START_OF_1900) throw ancientTimestamp(name);
      if (offsetAt) seconds += offsetAt(seconds);
      const fraction = perSecond === 1e9 ? nanos : Math.floor(nanos / 1000);
      if (exactTimes && perSecond === 1e6 && fraction * 1000 !== nanos) throw nanosecondsLost(name);
      if (Math.abs(seconds * perSecond) < 9e15) {
        setSafeInteger(words, row, seconds * perSecond + fraction);
      } else {
        const exact = (values[row] = BigInt(seconds) * BigInt(perSecond) + BigInt(fraction));
        if (values[row] !== exact)
          throw timeOutOfRange(name, isNanos(type) ? "nanoseconds" : undefined);
      }
    }
    return { layout: "long", type, length, values };
  };
}

/** The usual times, from 1970 to 2083, in a loop of small integers. Gives the first row that is not one. */
function convertRecent(seconds: Int32Array, nanos: Int32Array, epoch: number, words: Int32Array) {
  let at = 0;
  for (; at < seconds.length; at += 2) {
    const since = seconds[at] + epoch;
    const fraction = (nanos[at] >>> 3) * NANOS_FACTORS[nanos[at] & 7];
    const isRecent = seconds[at + 1] === seconds[at] >> 31 && since >= 0;
    if (!isRecent || nanos[at + 1] !== 0 || fraction >= 1e9) break;
    const micros = since * 1e6 + (((fraction | 0) / 1000) | 0);
    words[at] = micros;
    words[at + 1] = micros * 2 ** -32;
  }
  return at / 2;
}

function writerZone(timeZone: string, column: string) {
  const zone = findZone(timeZone);
  if (!zone) {
    const message = `Column ${JSON.stringify(column)} was written in the unknown time zone ${JSON.stringify(timeZone)}.`;
    throw unsupported("time zone", message);
  }
  const exactOffset = (seconds: number) => Number(zone(BigInt(seconds) * 1_000_000n) / 1_000_000n);
  // Intl is slow, so it is asked about each midnight, and about a time only on a day of change.
  const midnights = new Map<number, number>();
  const atMidnight = (day: number) =>
    midnights.get(day) ?? midnights.set(day, exactOffset(day * DAY)).get(day)!;
  return {
    epoch: Number(localToInstant(BigInt(START_OF_2015) * 1_000_000n, zone) / 1_000_000n),
    offsetAt: (seconds: number) => {
      const day = Math.floor(seconds / DAY);
      return atMidnight(day) === atMidnight(day + 1) ? atMidnight(day) : exactOffset(seconds);
    },
  };
}

/** Java's zones and Node's disagree about the offsets of those years. */
function ancientTimestamp(column: string) {
  return unsupported(
    "legacy calendar",
    `Column ${JSON.stringify(column)} holds a timestamp before 1900 that was written in a time zone other than UTC. Write the file again in UTC.`,
  );
}
