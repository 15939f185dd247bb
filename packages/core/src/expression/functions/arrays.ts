import type { Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { arrayType, BOOLEAN, INTEGER, isOrderable, LONG, STRING } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import type { BoundExpression } from "../bound.js";
import { commonType, commonTypeOf } from "../casts/coercion.js";
import { fail } from "../errors.js";
import { fixed, lenient, type FunctionTable, type Kernel, type SqlFunction } from "./definition.js";

type Items = readonly Scalar[];
type Compare = (a: Scalar, b: Scalar) => number;
type ResultOf = (element: DataType) => DataType;

const elementOf = (type: DataType | undefined) =>
  type?.kind === "array" ? type.element.type : undefined;
const typesOf = (args: readonly BoundExpression[]) => args.map(({ type }) => type);
const itself: ResultOf = (element) => element;
const present = (items: Items) => items.filter((item) => item !== null);
const has = (items: Items, sought: Scalar, compare: Compare) =>
  items.some((item) => compare(item, sought) === 0);
const distinct = (items: Items, compare: Compare) =>
  items.filter((item, at) => items.findIndex((other) => compare(item, other) === 0) === at);

/** Defines a function whose arguments are an array and then values of the `extra` types. */
function ofArray(extra: readonly DataType[], resultOf: ResultOf, kernel: Kernel): SqlFunction {
  return {
    signature([array]) {
      const element = elementOf(array?.type);
      return element && { parameters: [array.type, ...extra], result: resultOf(element) };
    },
    kernel: () => kernel,
  };
}

/** A function that compares the elements of an array with each other, a value, or another array's. */
function comparing(
  second: "none" | "value" | "array" | "flag",
  resultOf: ResultOf,
  kernel: (compare: Compare) => Kernel,
): SqlFunction {
  return {
    signature([array, other]) {
      const own = elementOf(array?.type);
      const theirs =
        second === "value" ? other?.type : second === "array" ? elementOf(other?.type) : own;
      const element = own && theirs && commonType(own, theirs);
      if (!element || !isOrderable(element)) return undefined;
      const rest = {
        none: [],
        value: [element],
        array: [arrayType(element)],
        flag: other ? [BOOLEAN] : [],
      }[second];
      return { parameters: [arrayType(element), ...rest], result: resultOf(element) };
    },
    kernel: ({ operands }) => kernel(scalarComparator(elementOf(operands[0].type)!)),
  };
}

function extreme(items: Items, sign: 1 | -1, compare: Compare): Scalar {
  return present(items).reduce<Scalar>(
    (best, item) => (best === null || sign * compare(item, best) > 0 ? item : best),
    null,
  );
}

/** Defines GREATEST or LEAST, which ignore nulls. */
function extremeArgument(sign: 1 | -1): SqlFunction {
  return {
    signature(args) {
      const result = commonTypeOf(typesOf(args));
      return args.length > 1 && result && isOrderable(result)
        ? { parameters: args.map(() => result), result }
        : undefined;
    },
    takesNulls: true,
    kernel({ type }) {
      const compare = scalarComparator(type);
      return (...values: Scalar[]) => extreme(values, sign, compare);
    },
  };
}

function outOfRange(items: Items, index: number): never {
  return fail(
    `Index ${index} is outside an array of ${items.length}. Use get or try_element_at to get NULL instead.`,
  );
}

function elementAt(items: Items, position: number): Scalar {
  if (position === 0 || Math.abs(position) > items.length) outOfRange(items, position);
  return items.at(position > 0 ? position - 1 : position)!;
}

function slice(items: Items, position: number, count: number): Items {
  if (position === 0 || count < 0) fail("slice counts from 1, and takes no negative length.");
  const start = position > 0 ? position - 1 : items.length + position;
  return start < 0 ? [] : items.slice(start, start + count);
}

export const ARRAYS: FunctionTable = {
  array: {
    signature(args) {
      const element = commonTypeOf(typesOf(args));
      return element && { parameters: args.map(() => element), result: arrayType(element) };
    },
    takesNulls: true,
    kernel:
      () =>
      (...items: Scalar[]) =>
        items,
  },
  concat: {
    signature(args) {
      const result = commonTypeOf(typesOf(args));
      return result?.kind === "array" ? { parameters: args.map(() => result), result } : undefined;
    },
    kernel:
      () =>
      (...arrays: Items[]) =>
        arrays.flat(),
  },
  "[]": ofArray([INTEGER], itself, (items: Items, index: number) =>
    index in items ? items[index] : outOfRange(items, index),
  ),
  get: ofArray([INTEGER], itself, (items: Items, index: number) => items[index] ?? null),
  element_at: ofArray([INTEGER], itself, elementAt),
  try_element_at: lenient(ofArray([INTEGER], itself, elementAt)),
  "size, cardinality, array_size": ofArray(
    [],
    () => INTEGER,
    (items: Items) => items.length,
  ),
  slice: ofArray([INTEGER, INTEGER], arrayType, slice),
  reverse: ofArray([], arrayType, (items: Items) => items.toReversed()),
  array_compact: ofArray([], arrayType, present),
  "keep where": ofArray([arrayType(BOOLEAN)], arrayType, (items: Items, kept: Items) =>
    items.filter((_, at) => kept[at]),
  ),
  array_join: fixed(
    [arrayType(STRING), STRING, STRING],
    STRING,
    (items: (string | null)[], separator: string, forNull?: string) =>
      items.flatMap((item) => item ?? forNull ?? []).join(separator),
    2,
  ),
  array_contains: comparing(
    "value",
    () => BOOLEAN,
    (compare) => (items: Items, sought: Scalar) =>
      has(items, sought, compare) || (items.includes(null) ? null : false),
  ),
  array_position: comparing(
    "value",
    () => LONG,
    (compare) => (items: Items, sought: Scalar) =>
      BigInt(items.findIndex((item) => compare(item, sought) === 0) + 1),
  ),
  array_remove: comparing(
    "value",
    arrayType,
    (compare) => (items: Items, unwanted: Scalar) =>
      items.filter((item) => compare(item, unwanted) !== 0),
  ),
  array_append: {
    ...comparing(
      "value",
      arrayType,
      () => (items: Items | null, item: Scalar) => items && [...items, item],
    ),
    takesNulls: true,
  },
  array_prepend: {
    ...comparing(
      "value",
      arrayType,
      () => (items: Items | null, item: Scalar) => items && [item, ...items],
    ),
    takesNulls: true,
  },
  array_sort: comparing("none", arrayType, (compare) => (items: Items) => [
    ...present(items).sort(compare),
    ...items.filter((item) => item === null),
  ]),
  array_distinct: comparing(
    "none",
    arrayType,
    (compare) => (items: Items) => distinct(items, compare),
  ),
  array_min: comparing("none", itself, (compare) => (items: Items) => extreme(items, -1, compare)),
  array_max: comparing("none", itself, (compare) => (items: Items) => extreme(items, 1, compare)),
  sort_array: comparing(
    "flag",
    arrayType,
    (compare) =>
      (items: Items, ascending = true) =>
        items.toSorted((a, b) => (ascending ? compare(a, b) : compare(b, a))),
  ),
  array_union: comparing(
    "array",
    arrayType,
    (compare) => (a: Items, b: Items) => distinct([...a, ...b], compare),
  ),
  array_intersect: comparing(
    "array",
    arrayType,
    (compare) => (a: Items, b: Items) =>
      distinct(a, compare).filter((item) => has(b, item, compare)),
  ),
  array_except: comparing(
    "array",
    arrayType,
    (compare) => (a: Items, b: Items) =>
      distinct(a, compare).filter((item) => !has(b, item, compare)),
  ),
  arrays_overlap: comparing(
    "array",
    () => BOOLEAN,
    (compare) => (a: Items, b: Items) => {
      const unsure = a.length > 0 && b.length > 0 && (a.includes(null) || b.includes(null));
      return present(a).some((item) => has(b, item, compare)) || (unsure ? null : false);
    },
  ),
  greatest: extremeArgument(1),
  least: extremeArgument(-1),
};
