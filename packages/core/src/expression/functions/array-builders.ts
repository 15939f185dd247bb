/** The functions that make an array from other things than its elements. */
import type { Scalar } from "../../columns/column.js";
import { arrayType, field, INTEGER, isIntegral, structType } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { isDateOrTimestamp } from "../casts/cast.js";
import { commonTypeOf } from "../casts/coercion.js";
import { fail } from "../errors.js";
import { INTERVAL_UNITS, intervalUnit, kindOf } from "../intervals.js";
import { addMonthsToInstant, dayOf, startOf } from "./calendar.js";
import type { FunctionTable, SqlFunction } from "./definition.js";

type Items = readonly Scalar[];

const MAX_ELEMENTS = 10_000_000;
const elementOf = (type: DataType | undefined) =>
  type?.kind === "array" ? type.element.type : undefined;

function checkedCount(count: number): number {
  return count <= MAX_ELEMENTS
    ? count
    : fail(`An array cannot grow past ${MAX_ELEMENTS} elements.`);
}

/** The values `at(0)`, `at(1)` and so on, as far as `stop`. */
function steps(start: bigint, stop: bigint, step: bigint, at: (index: bigint) => bigint): bigint[] {
  if (start === stop) return [start];
  if (step === 0n || step > 0n !== stop > start)
    fail("The step of sequence does not lead to its end.");
  const values: bigint[] = [];
  for (let value = start; step > 0n ? value <= stop : value >= stop;) {
    value = at(BigInt(checkedCount(values.push(value))));
  }
  return values;
}

const numberSequence: SqlFunction = {
  signature(args) {
    const type = commonTypeOf(args.map((arg) => arg.type));
    if (!type || !isIntegral(type) || intervalUnit(type) || ![2, 3].includes(args.length))
      return undefined;
    return { parameters: args.map(() => type), result: arrayType(type) };
  },
  kernel:
    ({ operands }) =>
    (from: bigint, to: bigint, by?: bigint) => {
      const [start, stop, step] = [from, to, by ?? (from <= to ? 1 : -1)].map((value) =>
        BigInt(value),
      );
      const values = steps(start, stop, step, (index) => start + index * step);
      return operands[0].type.kind === "long" ? values : values.map(Number);
    },
};

const timeSequence: SqlFunction = {
  signature([from, to, by]) {
    const type = to && commonTypeOf([from.type, to.type]);
    if (!type || !isDateOrTimestamp(type) || (by && !intervalUnit(by.type))) return undefined;
    return { parameters: by ? [type, type, by.type] : [type, type], result: arrayType(type) };
  },
  kernel({ operands: [{ type }, , interval] }) {
    const isDate = type.kind === "date";
    const inMonths = interval && kindOf(interval.type) === "months";
    return (from: bigint | number, to: bigint | number, by?: bigint) => {
      const [start, stop] = [from, to].map((value) =>
        isDate ? startOf(value as number) : (value as bigint),
      );
      const step = by ?? (start <= stop ? 1n : -1n) * INTERVAL_UNITS.day;
      if (isDate && !inMonths && step % INTERVAL_UNITS.day !== 0n)
        fail("A sequence of dates steps by whole days.");
      const values = steps(start, stop, step, (index) =>
        inMonths ? addMonthsToInstant(start, Number(index * step)) : start + index * step,
      );
      return isDate ? values.map(dayOf) : values;
    };
  },
};

const zip: SqlFunction = {
  signature(args) {
    if (args.length === 0 || !args.every(({ type }) => type.kind === "array")) return undefined;
    const names = args.map((arg, at) => (arg.kind === "column" ? arg.path.at(-1)! : `${at}`));
    // The fields of a struct must differ in name.
    const nameAt = (at: number) => (names.indexOf(names[at]) === at ? names[at] : `${at}`);
    const fields = args.map(({ type }, at) => field(nameAt(at), elementOf(type)!));
    return { parameters: args.map(({ type }) => type), result: arrayType(structType(fields)) };
  },
  kernel:
    () =>
    (...arrays: Items[]) =>
      Array.from({ length: Math.max(...arrays.map(({ length }) => length)) }, (_, at) =>
        arrays.map((items) => items[at] ?? null),
      ),
};

export const ARRAY_BUILDERS: FunctionTable = {
  sequence: [numberSequence, timeSequence],
  arrays_zip: zip,
  array_repeat: {
    signature: ([item]) =>
      item && { parameters: [item.type, INTEGER], result: arrayType(item.type) },
    takesNulls: true,
    kernel: () => (item: Scalar, count: number | null) =>
      count === null ? null : new Array<Scalar>(checkedCount(Math.max(count, 0))).fill(item),
  },
  flatten: {
    signature([arrays]) {
      const result = elementOf(arrays?.type);
      return result?.kind === "array" ? { parameters: [arrays.type], result } : undefined;
    },
    kernel: () => (arrays: (Items | null)[]) => (arrays.includes(null) ? null : arrays.flat()),
  },
  "with indexes": {
    signature([{ type }]) {
      const element = elementOf(type);
      const pair = element && structType([field("element", element), field("index", INTEGER)]);
      return pair && { parameters: [type], result: arrayType(pair) };
    },
    kernel: () => (items: Items) => items.map((item, at) => [item, at]),
  },
};
