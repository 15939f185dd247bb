/**
 * The loops that evaluate one operator over whole columns: masks, comparisons, IN, casts and calls.
 *
 * A mask is an array with a byte of 0 or 1 for each row. Comparisons with a literal work on the raw
 * typed arrays, so that they allocate no BigInt or string.
 */
import { wordsOf } from "../columns/buffers.js";
import type { Column, NumberColumn, BytesColumn, NumberArray, Scalar } from "../columns/column.js";
import { rowComparator } from "../columns/compare.js";
import { KeyIndex } from "../columns/key-index.js";
import { columnOf, constantColumn, scalarsOf } from "../columns/scalars.js";
import { widen } from "../columns/widen.js";
import { BOOLEAN, isNested, sameType } from "../schema/data-types.js";
import type { DataType } from "../schema/types.js";
import type { ComparisonOperator, Membership, Call, CastMode } from "./bound.js";
import { caster, isNumber, isTimestamp } from "./casts/cast.js";
import { definitionOf } from "./functions/registry.js";
import { intervalUnit } from "./intervals.js";

export function booleanColumn(values: Uint8Array, valid?: Uint8Array): NumberColumn {
  const column = { layout: "number", type: BOOLEAN, length: values.length, values } as const;
  return valid ? { ...column, valid } : column;
}

function bothValid(a: Uint8Array | undefined, b: Uint8Array | undefined): Uint8Array | undefined {
  if (!a || !b) return a ?? b;
  const both = new Uint8Array(a.length);
  for (let row = 0; row < both.length; row++) both[row] = a[row] & b[row];
  return both;
}

export function inverted(mask: ArrayLike<number>, length = mask.length): Uint8Array {
  const result = new Uint8Array(length);
  for (let row = 0; row < length; row++) result[row] = mask[row] ^ 1;
  return result;
}

export function nullRows({ valid, length }: Column): Uint8Array {
  return valid ? inverted(valid, length) : new Uint8Array(length);
}

/** A new mask of the rows in which a boolean column is TRUE. */
export function trueRows(column: Column): Uint8Array {
  const { values, valid, length } = column as NumberColumn;
  const mask = new Uint8Array(values.subarray(0, length));
  if (valid) for (let row = 0; row < length; row++) mask[row] &= valid[row];
  return mask;
}

/** The result when the left side is below, equal to, and above the right. */
type Outcomes = readonly [number, number, number];

const OUTCOMES: Readonly<Record<ComparisonOperator, Outcomes>> = {
  "=": [0, 1, 0],
  "<=>": [0, 1, 0],
  "<>": [1, 0, 1],
  "<": [1, 0, 0],
  "<=": [1, 1, 0],
  ">": [0, 0, 1],
  ">=": [0, 1, 1],
};
const indexes = new WeakMap<Membership, KeyIndex>();

export function compareColumns(
  operator: ComparisonOperator,
  left: Column,
  right: Column,
): NumberColumn {
  const results = compareRows(left, right, 1, OUTCOMES[operator]);
  return booleanColumn(
    results,
    operator === "<=>" ? undefined : bothValid(left.valid, right.valid),
  );
}

/** Compares a column with a literal. `value` must not be null, and `operator` must not be `<=>`. */
export function compareWithValue(
  operator: ComparisonOperator,
  column: Column,
  value: Scalar,
): NumberColumn {
  const one = columnOf(column.type, [value]);
  const outcomes = OUTCOMES[operator];
  const { length } = column;
  let results: Uint8Array;
  if (column.layout === "number" && !Number.isNaN(value)) {
    results = compareNumbers(column.values, length, Number(value), outcomes);
  } else if (column.layout === "long") {
    results = compareLongs(wordsOf(column.values), length, value as bigint, outcomes);
  } else if (column.layout === "bytes" && outcomes[0] === outcomes[2]) {
    results = matchBytes(column, (one as BytesColumn).bytes, outcomes[1]);
  } else {
    results = compareRows(column, one, 0, outcomes);
  }
  return booleanColumn(results, column.valid);
}

/** Compares row by row. With a `step` of 0, every row is compared with the first row of `right`. */
function compareRows(
  left: Column,
  right: Column,
  step: 0 | 1,
  [below, equal, above]: Outcomes,
): Uint8Array {
  const compare = rowComparator(left, right);
  const results = new Uint8Array(left.length);
  for (let row = 0; row < results.length; row++) {
    const order = compare(row, row * step);
    results[row] = order < 0 ? below : order > 0 ? above : equal;
  }
  return results;
}

/** NaN is neither below nor equal, and so counts as above, as it does in Spark. */
function compareNumbers(
  values: NumberArray,
  length: number,
  value: number,
  [below, equal, above]: Outcomes,
): Uint8Array {
  const results = new Uint8Array(length);
  // Every operator sets one outcome apart from the other two, so one comparison decides.
  if (below === above) {
    for (let row = 0; row < length; row++) results[row] = above ^ +(values[row] === value);
  } else if (below === equal) {
    for (let row = 0; row < length; row++) results[row] = above ^ +(values[row] <= value);
  } else {
    for (let row = 0; row < length; row++) results[row] = above ^ +(values[row] < value);
  }
  return results;
}

function compareLongs(
  words: Int32Array,
  length: number,
  value: bigint,
  [below, equal, above]: Outcomes,
): Uint8Array {
  const results = new Uint8Array(length);
  const [ifBelow, ifEqual] = [below ^ above, equal ^ above];
  // Flipping the top bit lets the low words, which have no sign, compare as signed.
  const low = Number(BigInt.asIntN(32, value)) ^ (1 << 31);
  const high = Number(value >> 32n) | 0;
  for (let row = 0; row < length; row++) {
    const ownLow = words[2 * row] ^ (1 << 31);
    const ownHigh = words[2 * row + 1];
    const sameHigh = +(ownHigh === high);
    const isBelow = +(ownHigh < high) | (sameHigh & +(ownLow < low));
    results[row] = above ^ (isBelow & ifBelow) ^ (sameHigh & +(ownLow === low) & ifEqual);
  }
  return results;
}

function matchBytes(
  { offsets, bytes, length }: BytesColumn,
  sought: Uint8Array,
  equal: number,
): Uint8Array {
  const results = new Uint8Array(length).fill(equal ^ 1);
  for (let row = 0; row < length; row++) {
    const start = offsets[row];
    if (offsets[row + 1] - start !== sought.length) continue;
    // Keys tend to share their start, so the end tells them apart sooner.
    let at = sought.length - 1;
    while (at >= 0 && bytes[start + at] === sought[at]) at--;
    if (at < 0) results[row] = equal;
  }
  return results;
}

export function membership(node: Membership, column: Column): NumberColumn {
  let index = indexes.get(node);
  if (!index) {
    indexes.set(node, (index = new KeyIndex()));
    index.add([columnOf(column.type, node.values)]);
  }
  const ids = index.find([column]);
  const found = new Uint8Array(column.length);
  for (let row = 0; row < found.length; row++) found[row] = ~ids[row] >>> 31;
  return booleanColumn(found, node.hasNull ? bothValid(found, column.valid) : column.valid);
}

export type RowReader = (row: number) => Scalar;

export function castColumn(column: Column, type: DataType, mode: CastMode): Column {
  const from = column.type;
  if (from.kind === "void") return constantColumn(type, null, column.length);
  if (isTimestamp(from) && isTimestamp(type)) return { ...column, type };
  if (isNested(from) && sameType(from, type)) return column;
  const widened = isNumber(from) && !intervalUnit(type) ? widen(column, type) : undefined;
  return widened ?? columnOf(type, scalarsOf(column).map(caster(from, type, mode)!));
}

/** Gives null wherever an argument is null, unless the function takes nulls. */
export function applyFunction(call: Call, args: readonly RowReader[], length: number): Column {
  const definition = definitionOf(call);
  const kernel = definition.kernel(call) as (...values: Scalar[]) => Scalar;
  const strict = !definition.takesNulls;
  const results = new Array<Scalar>(length);
  const [first, second] = args;
  if (strict && args.length === 1) {
    for (let row = 0; row < length; row++) {
      const value = first(row);
      results[row] = value === null ? null : kernel(value);
    }
  } else if (strict && args.length === 2) {
    for (let row = 0; row < length; row++) {
      const left = first(row);
      const right = second(row);
      results[row] = left === null || right === null ? null : kernel(left, right);
    }
  } else {
    const values = new Array<Scalar>(args.length);
    for (let row = 0; row < length; row++) {
      for (let at = 0; at < args.length; at++) values[at] = args[at](row);
      results[row] = strict && values.includes(null) ? null : kernel(...values);
    }
  }
  return columnOf(call.type, results);
}
