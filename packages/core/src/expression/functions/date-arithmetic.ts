/** Adding to dates and timestamps, the distance between them, and the operators on intervals. */
import { civilFromDays, floorDiv } from "../../columns/text/temporal.js";
import { parseDecimal, powerOfTen } from "../../columns/text/decimal.js";
import * as t from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { constantOf, type BoundExpression } from "../bound.js";
import { isDateOrTimestamp, isNumber, isTimestamp } from "../casts/cast.js";
import { commonType } from "../casts/coercion.js";
import { fail, invalid } from "../errors.js";
import {
  INTERVAL_UNITS,
  intervalType,
  intervalUnit,
  kindOf,
  type IntervalUnit,
} from "../intervals.js";
import { divideRounding, narrower, scaleOf } from "../numbers.js";
import { nonZero } from "./arithmetic.js";
import {
  addMonths,
  addMonthsToInstant,
  dayOf,
  lastDayOfMonth,
  monthsApart,
  startOf,
  timeOfDay,
} from "./calendar.js";
import { CLOCK_UNITS } from "./dates.js";
import { fixed, type FunctionTable, type SqlFunction } from "./definition.js";

const { DATE, INTEGER, LONG, STRING, TIMESTAMP } = t;
const MONTH_UNITS = new Map([
  ["month", 1],
  ["quarter", 3],
  ["year", 12],
]);
const FIXED_UNITS = new Map([...CLOCK_UNITS, ["dayofyear", startOf(1)], ["week", startOf(7)]]);
const narrowToDate = narrower(DATE);
const toDate = (days: number) => narrowToDate(BigInt(days));

/** The same function, with its two arguments the other way round. */
function swapped(definition: SqlFunction): SqlFunction {
  return {
    signature(args) {
      const signature = definition.signature(args.toReversed());
      return signature && { ...signature, parameters: signature.parameters.toReversed() };
    },
    kernel(call) {
      const kernel = definition.kernel({ ...call, operands: call.operands.toReversed() });
      return (a, b) => kernel(b, a);
    },
  };
}

function byDays(sign: 1 | -1): SqlFunction {
  return {
    signature: ([date, days]) =>
      date?.type.kind === "date" &&
      days &&
      ["byte", "short", "integer", "void"].includes(days.type.kind)
        ? { parameters: [DATE, INTEGER], result: DATE }
        : undefined,
    kernel: () => (date: number, days: number) => toDate(date + sign * days),
  };
}

/** Adds or subtracts an interval. A date becomes a timestamp unless it moves by days or months. */
function byInterval(sign: 1n | -1n): SqlFunction {
  return {
    signature([time, interval]) {
      const unit = interval && intervalUnit(interval.type);
      if (!unit) return undefined;
      const staysDate = time.type.kind === "date" && ["year", "month", "day"].includes(unit);
      const result =
        staysDate || isTimestamp(time.type) || t.isNanos(time.type) ? time.type : TIMESTAMP;
      return intervalUnit(time.type) ? undefined : { parameters: [result, interval.type], result };
    },
    kernel({ type, operands }) {
      const inMonths = kindOf(operands[1].type) === "months";
      const narrow = narrower(type);
      if (type.kind === "date") {
        return (days: number, by: bigint) =>
          toDate(inMonths ? addMonths(days, Number(sign * by)) : days + dayOf(sign * by));
      }
      const move = (micros: bigint, by: bigint) =>
        inMonths ? addMonthsToInstant(micros, Number(sign * by)) : micros + sign * by;
      if (!t.isNanos(type)) return (micros: bigint, by: bigint) => narrow(move(micros, by));
      return (nanos: bigint, by: bigint) => {
        const micros = floorDiv(nanos, 1000n);
        return narrow(nanos + (move(micros, by) - micros) * 1000n);
      };
    },
  };
}

const commonOfTwo = ([a, b]: readonly BoundExpression[]) => b && commonType(a.type, b.type);
const toLong = narrower(LONG);

function ofIntervals(sign: 1n | -1n): SqlFunction {
  return {
    signature(args) {
      const type = commonOfTwo(args);
      return type && intervalUnit(type) ? { parameters: [type, type], result: type } : undefined;
    },
    kernel: () => (a: bigint, b: bigint) => toLong(a + sign * b),
  };
}

const distance: SqlFunction = {
  signature(args) {
    const type = commonOfTwo(args);
    if (!type || !isDateOrTimestamp(type)) return undefined;
    return {
      parameters: [type, type],
      result: intervalType(type.kind === "date" ? "day" : "second"),
    };
  },
  kernel: ({ operands }) =>
    operands[0].type.kind === "date"
      ? (a: number, b: number) => toLong(startOf(a - b))
      : (a: bigint, b: bigint) => toLong(a - b),
};

function scaling(divides: boolean): SqlFunction {
  return {
    signature([interval, factor]) {
      if (!factor || !intervalUnit(interval.type) || !isNumber(factor.type)) return undefined;
      const result = intervalType(kindOf(interval.type) === "months" ? "month" : "second");
      return { parameters: [interval.type, factor.type], result };
    },
    kernel:
      ({ operands: [, { type }] }) =>
      (interval: bigint, factor: number | bigint) => {
        const exact = t.isFloating(type)
          ? parseDecimal(String(factor))
          : { unscaled: BigInt(factor), scale: scaleOf(type) };
        const { unscaled, scale } = exact ?? fail(`An interval cannot be scaled by ${factor}.`);
        const [above, below] = divides
          ? [powerOfTen(scale), nonZero(unscaled)]
          : [unscaled, powerOfTen(scale)];
        return toLong(divideRounding(interval * above, below));
      },
  };
}

function unitOf(argument: BoundExpression): { months?: number; micros?: bigint } {
  const text = constantOf(argument);
  const unit = typeof text === "string" ? text.toLowerCase() : "";
  if (MONTH_UNITS.has(unit) || FIXED_UNITS.has(unit))
    return { months: MONTH_UNITS.get(unit), micros: FIXED_UNITS.get(unit) };
  throw invalid("The first argument must be a unit, such as DAY or MONTH.");
}

const timestampAdd: SqlFunction = {
  signature([, , time]) {
    // It counts in microseconds, and would drop the finer digits.
    if (time && t.isNanos(time.type)) return undefined;
    const result: DataType = time && isTimestamp(time.type) ? time.type : TIMESTAMP;
    return { parameters: [STRING, LONG, result], result };
  },
  kernel({ type, operands }) {
    const [{ months, micros }, narrow] = [unitOf(operands[0]), narrower(type)];
    return (_: string, count: bigint, time: bigint) =>
      narrow(months ? addMonthsToInstant(time, months * Number(count)) : time + count * micros!);
  },
};

/** As in Java, the end moves a day toward the start if its time of day leaves the last day short. */
function wholeMonths(from: bigint, to: bigint): number {
  const [start, end] = [dayOf(from), dayOf(to)];
  const direction = Math.sign(end - start);
  const isShort = Math.sign(timeOfDay(to) - timeOfDay(from)) === -direction;
  const last = isShort ? end - direction : end;
  const days = civilFromDays(last).day - civilFromDays(start).day;
  return Math.trunc((monthsApart(start, last) * 32 + days) / 32);
}

const timestampDiff: SqlFunction = {
  signature: () => ({ parameters: [STRING, TIMESTAMP, TIMESTAMP], result: LONG }),
  kernel({ operands }) {
    const { months, micros } = unitOf(operands[0]);
    return (_: string, from: bigint, to: bigint) =>
      months ? BigInt(wholeMonths(from, to)) / BigInt(months) : toLong((to - from) / micros!);
  },
};

/** Spark's `months_between`, whose fraction assumes that every month has 31 days. */
function monthsBetween(end: bigint, start: bigint, rounds = true): number {
  const [to, from] = [dayOf(end), dayOf(start)];
  const days = civilFromDays(to).day - civilFromDays(from).day;
  const months = monthsApart(from, to);
  if (days === 0 || (to === lastDayOfMonth(to) && from === lastDayOfMonth(from))) return months;
  const seconds =
    days * 86_400 + Math.floor(timeOfDay(end) / 1e6) - Math.floor(timeOfDay(start) / 1e6);
  const exact = months + seconds / (31 * 86_400);
  return rounds ? Math.round(exact * 1e8) / 1e8 : exact;
}

/** A field of an interval: its count of `unit`, less what the next larger unit holds. */
function intervalPart(unit: IntervalUnit, per?: bigint): SqlFunction {
  const type = intervalType(unit);
  return fixed([type], per ? t.BYTE : INTEGER, (interval: bigint) => {
    const count = interval / INTERVAL_UNITS[unit];
    return Number(per ? count % per : count);
  });
}

export const DATE_ARITHMETIC: FunctionTable = {
  "interval year": intervalPart("year"),
  "interval month": intervalPart("month", 12n),
  "interval day": intervalPart("day"),
  "interval hour": intervalPart("hour", 24n),
  "interval minute": intervalPart("minute", 60n),
  "+": [byDays(1), swapped(byDays(1)), ofIntervals(1n), byInterval(1n), swapped(byInterval(1n))],
  "-": [byDays(-1), ofIntervals(-1n), byInterval(-1n), distance],
  "*": [scaling(false), swapped(scaling(false))],
  "/": scaling(true),
  "date_add, dateadd": fixed([DATE, INTEGER], DATE, (date: number, days: number) =>
    toDate(date + days),
  ),
  date_sub: fixed([DATE, INTEGER], DATE, (date: number, days: number) => toDate(date - days)),
  "datediff, date_diff": fixed([DATE, DATE], INTEGER, (end: number, start: number) => end - start),
  add_months: fixed([DATE, INTEGER], DATE, (date: number, months: number) =>
    toDate(addMonths(date, months)),
  ),
  months_between: fixed([TIMESTAMP, TIMESTAMP, t.BOOLEAN], t.DOUBLE, monthsBetween, 2),
  timestampadd: timestampAdd,
  timestampdiff: timestampDiff,
};
