/** The parts of dates and timestamps, and their conversion to and from text and numbers. */
import type { Scalar } from "../../columns/column.js";
import { showValue } from "../../columns/value-errors.js";
import { civilFromDays, floorDiv } from "../../columns/text/temporal.js";
import {
  DATE,
  decimalType,
  INTEGER,
  LONG,
  STRING,
  TIMESTAMP,
  TIMESTAMP_NTZ,
} from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { caster, isDateOrTimestamp } from "../casts/cast.js";
import { civilDays, civilMicros } from "../casts/from-text.js";
import { findZone, localToInstant, type Zone } from "../casts/zones.js";
import { fail } from "../errors.js";
import { narrower } from "../numbers.js";
import { numberTypeOf } from "./arithmetic.js";
import * as calendar from "./calendar.js";
import { MONTHS, patternReader, patternWriter, WEEKDAYS } from "./date-patterns.js";
import {
  compiling,
  fixed,
  lenient,
  onlyFor,
  prepared,
  type FunctionTable,
  type SqlFunction,
} from "./definition.js";

const DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss";
const SECOND = 1_000_000n;

/** The units of a fixed length, in microseconds. */
export const CLOCK_UNITS = new Map([
  ["microsecond", 1n],
  ["millisecond", 1000n],
  ["second", SECOND],
  ["minute", 60n * SECOND],
  ["hour", 3600n * SECOND],
  ["day", 86_400n * SECOND],
]);

const toInstant = narrower(TIMESTAMP);
const datePart = (read: (days: number) => number) => fixed([DATE], INTEGER, read);
const sinceEpoch = (unit: bigint) =>
  fixed([TIMESTAMP], LONG, (micros: bigint) => floorDiv(micros, unit));
const fromEpoch = (unit: bigint) =>
  fixed([LONG], TIMESTAMP, (count: bigint) => toInstant(count * unit));
const clockPart = (unit: number, per: number) =>
  fixed(
    [TIMESTAMP],
    INTEGER,
    (micros: bigint) => Math.floor(calendar.timeOfDay(micros) / unit) % per,
  );

function parsing(result: DataType, finish: (micros: bigint) => Scalar, required = 2): SqlFunction {
  return prepared(
    [STRING, STRING],
    result,
    ({ operands }) => {
      const readerFor = compiling(operands[1], (pattern) =>
        patternReader(pattern, result.kind !== "timestamp_ntz"),
      );
      return (text: string, pattern = DEFAULT_PATTERN) =>
        finish(
          readerFor(pattern)(text) ??
            fail(`${showValue(text)} does not fit the pattern ${pattern}.`),
        );
    },
    required,
  );
}

function formatting(input: DataType, unit: bigint, required: number): SqlFunction {
  return prepared(
    [input, STRING],
    STRING,
    ({ operands }) => {
      const writerFor = compiling(operands[1], patternWriter);
      return (value: bigint, pattern = DEFAULT_PATTERN) =>
        writerFor(pattern)(toInstant(value * unit) as bigint);
    },
    required,
  );
}

function shifting(shift: (micros: bigint, zone: Zone) => bigint): SqlFunction {
  return prepared([TIMESTAMP, STRING], TIMESTAMP, ({ operands }) => {
    const zoneFor = compiling(
      operands[1],
      (name) => findZone(name) ?? fail(`${showValue(name)} is not a time zone.`),
    );
    return (micros: bigint, name: string) => toInstant(shift(micros, zoneFor(name)));
  });
}

function truncateInstant(unit: string, micros: bigint): Scalar {
  const size = CLOCK_UNITS.get(unit.toLowerCase().replace(/^dd$/, "day"));
  if (size) return toInstant(floorDiv(micros, size) * size);
  const days = calendar.truncateDate(calendar.dayOf(micros), unit);
  return days === undefined ? null : toInstant(calendar.startOf(days));
}

function nextDay(days: number, name: string): number {
  const wanted = WEEKDAYS.findIndex((day) =>
    [day, day.slice(0, 2), day.slice(0, 3)].some(
      (form) => form.toUpperCase() === name.toUpperCase(),
    ),
  );
  if (wanted < 0) fail(`${showValue(name)} is not a day of the week.`);
  return days + 1 + ((wanted - calendar.weekday(days) + 6) % 7);
}

function making(result: DataType): SqlFunction {
  const parameters = [INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, decimalType(16, 6)];
  return fixed(
    parameters,
    result,
    (year: number, month: number, day: number, hour: number, minute: number, second: bigint) => {
      // Spark takes exactly 60 seconds as the next minute.
      const carried = second === 60n * SECOND ? second : 0n;
      const micros = civilMicros(
        civilDays(year, month, day),
        hour,
        minute,
        Number(second - carried),
      );
      return micros === undefined
        ? fail(
            `There is no such time as ${year}-${month}-${day} ${hour}:${minute}:${Number(second) / 1e6}.`,
          )
        : micros + carried;
    },
  );
}

const secondsOfTime: SqlFunction = {
  signature: ([value, pattern]) =>
    value && isDateOrTimestamp(value.type)
      ? { parameters: pattern ? [TIMESTAMP, STRING] : [TIMESTAMP], result: LONG }
      : undefined,
  kernel: () => (micros: bigint) => micros / SECOND,
};

const fromSeconds: SqlFunction = {
  signature: ([value]) => {
    const type = value && numberTypeOf(value);
    return type && { parameters: [type], result: TIMESTAMP };
  },
  kernel: ({ operands }) => caster(operands[0].type, TIMESTAMP)!,
};

export const DATES: FunctionTable = {
  year: datePart((days) => civilFromDays(days).year),
  quarter: datePart(calendar.quarterOf),
  month: datePart((days) => civilFromDays(days).month),
  "day, dayofmonth": datePart((days) => civilFromDays(days).day),
  dayofyear: datePart(calendar.dayOfYear),
  dayofweek: datePart((days) => calendar.weekday(days + 1) + 1),
  weekday: datePart(calendar.weekday),
  weekofyear: datePart(calendar.weekOfYear),
  hour: clockPart(3.6e9, 24),
  minute: clockPart(6e7, 60),
  second: clockPart(1e6, 60),
  "extract second": fixed([TIMESTAMP], decimalType(8, 6), (micros: bigint) =>
    BigInt(calendar.timeOfDay(micros) % 6e7),
  ),
  last_day: fixed([DATE], DATE, calendar.lastDayOfMonth),
  next_day: fixed([DATE, STRING], DATE, nextDay),
  dayname: fixed([DATE], STRING, (days: number) => WEEKDAYS[calendar.weekday(days)].slice(0, 3)),
  monthname: fixed([DATE], STRING, (days: number) =>
    MONTHS[civilFromDays(days).month - 1].slice(0, 3),
  ),
  trunc: fixed(
    [DATE, STRING],
    DATE,
    (days: number, unit: string) => calendar.truncateDate(days, unit) ?? null,
  ),
  date_trunc: fixed([STRING, TIMESTAMP], TIMESTAMP, truncateInstant),
  make_date: fixed(
    [INTEGER, INTEGER, INTEGER],
    DATE,
    (year: number, month: number, day: number) =>
      civilDays(year, month, day) ?? fail(`There is no such date as ${year}-${month}-${day}.`),
  ),
  make_timestamp: making(TIMESTAMP),
  make_timestamp_ntz: making(TIMESTAMP_NTZ),
  date_format: formatting(TIMESTAMP, 1n, 2),
  from_unixtime: formatting(LONG, SECOND, 1),
  to_date: parsing(DATE, calendar.dayOf),
  to_timestamp: parsing(TIMESTAMP, BigInt),
  to_timestamp_ntz: parsing(TIMESTAMP_NTZ, BigInt),
  try_to_date: lenient(parsing(DATE, calendar.dayOf)),
  try_to_timestamp: lenient(parsing(TIMESTAMP, BigInt)),
  "unix_timestamp, to_unix_timestamp": [
    secondsOfTime,
    onlyFor(
      ["string", "void"],
      parsing(LONG, (micros) => micros / SECOND, 1),
    ),
  ],
  unix_date: fixed([DATE], INTEGER, Number),
  date_from_unix_date: fixed([INTEGER], DATE, Number),
  unix_seconds: sinceEpoch(SECOND),
  unix_millis: sinceEpoch(1000n),
  unix_micros: sinceEpoch(1n),
  timestamp_seconds: fromSeconds,
  timestamp_millis: fromEpoch(1000n),
  timestamp_micros: fromEpoch(1n),
  from_utc_timestamp: shifting((micros, zone) => micros + zone(micros)),
  to_utc_timestamp: shifting(localToInstant),
};
