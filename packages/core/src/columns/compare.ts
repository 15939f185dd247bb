/** Spark's order: nulls first, NaN above all and equal to itself, -0 equal to 0, text by UTF-8. */
import { VarveError } from "#errors";
import { ROWS_PER_STEP, type Steps } from "../runtime/steps.js";
import { isOrderable } from "../schema/data-types.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType } from "../schema/types.js";
import { wordsOf } from "./buffers.js";
import type {
  BytesColumn,
  Column,
  DecimalColumn,
  ListColumn,
  LongColumn,
  NumberColumn,
  Scalar,
  StructColumn,
} from "./column.js";
import { radixSort, reversedKey, sortKeysOf } from "./radix-sort.js";

type Comparator<T> = (a: T, b: T) => number;

function requireOrderable(type: DataType): void {
  if (isOrderable(type)) return;
  throw new VarveError(
    "INVALID_ARGUMENT",
    `Values of type ${typeToString(type)} have no order. Use a column that holds no map or variant.`,
  );
}

export function scalarComparator(type: DataType): Comparator<Scalar> {
  requireOrderable(type);
  const compare = valueComparator(type) as Comparator<Scalar>;
  return (a, b) => (a === null || b === null ? +(b === null) - +(a === null) : compare(a, b));
}

function valueComparator(type: DataType): Comparator<never> {
  switch (type.kind) {
    case "string":
      return compareStrings;
    case "binary":
    case "fixed":
    case "uuid":
      return (a: Uint8Array, b: Uint8Array) => Buffer.compare(a, b);
    case "float":
    case "double":
      return compareNumbers;
    case "struct": {
      const comparators = type.fields.map((field) => scalarComparator(field.type));
      return sequenceComparator((index) => comparators[index]);
    }
    case "array": {
      const compare = scalarComparator(type.element.type);
      return sequenceComparator(() => compare);
    }
    default:
      return (a: bigint, b: bigint) => (a < b ? -1 : a > b ? 1 : 0);
  }
}

function sequenceComparator(at: (index: number) => Comparator<Scalar>): Comparator<Scalar[]> {
  return (a, b) => {
    for (let i = 0; i < a.length && i < b.length; i++) {
      const order = at(i)(a[i], b[i]);
      if (order !== 0) return order;
    }
    return a.length - b.length;
  };
}

function compareNumbers(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : +Number.isNaN(a) - +Number.isNaN(b);
}

/** JavaScript's own `<` compares UTF-16, which puts emoji before U+E000 to U+FFFF. */
function compareStrings(a: string, b: string): number {
  if (a === b) return 0;
  const length = Math.min(a.length, b.length);
  for (let i = 0; i < length; i++) {
    const left = a.charCodeAt(i);
    const right = b.charCodeAt(i);
    if (left !== right) return codeUnitRank(left) - codeUnitRank(right);
  }
  return a.length - b.length;
}

function codeUnitRank(unit: number): number {
  return unit >= 0xd800 && unit < 0xe000 ? unit + 0x10000 : unit;
}

/** Compares row `i` of `left` with row `j` of `right`, a column of the same type. */
export function rowComparator(left: Column, right: Column): Comparator<number> {
  requireOrderable(left.type);
  const compare = validRowComparator(left, right);
  const { valid: leftValid } = left;
  const { valid: rightValid } = right;
  if (!leftValid && !rightValid) return compare;
  return (i, j) => {
    const a = leftValid ? leftValid[i] : 1;
    const b = rightValid ? rightValid[j] : 1;
    return a && b ? compare(i, j) : a - b;
  };
}

function validRowComparator(left: Column, right: Column): Comparator<number> {
  const scale = ({ type }: Column) => (type.kind === "decimal" ? type.scale : 0);
  if (left.layout !== right.layout || scale(left) !== scale(right)) {
    const types = `${typeToString(left.type)} with ${typeToString(right.type)}`;
    throw new VarveError("INTERNAL", `Cannot compare ${types}. Please report this bug in Varve.`);
  }
  switch (left.layout) {
    case "number": {
      const a = left.values;
      const b = (right as NumberColumn).values;
      return (i, j) => compareNumbers(a[i], b[j]);
    }
    case "long":
      return integerComparator(left.values, (right as LongColumn).values, 2);
    case "decimal":
      return integerComparator(left.words, (right as DecimalColumn).words, 4);
    case "bytes":
      return bytesComparator(left, right as BytesColumn);
    case "struct":
      return structComparator(left, right as StructColumn);
    case "list":
      return listComparator(left, right as ListColumn);
  }
}

/** Signed integers of `width` 32-bit words each. */
function integerComparator(left: BigInt64Array, right: BigInt64Array, width: number) {
  const a = wordsOf(left);
  const b = wordsOf(right);
  return (i: number, j: number) => {
    for (let word = width - 1, flip = 0; word >= 0; word--, flip = 1 << 31) {
      const x = a[i * width + word] ^ flip;
      const y = b[j * width + word] ^ flip;
      if (x !== y) return x < y ? -1 : 1;
    }
    return 0;
  };
}

function bytesComparator(left: BytesColumn, right: BytesColumn): Comparator<number> {
  const { offsets: leftOffsets, bytes: a } = left;
  const { offsets: rightOffsets, bytes: b } = right;
  return (i, j) => {
    const leftEnd = leftOffsets[i + 1];
    const rightEnd = rightOffsets[j + 1];
    let x = leftOffsets[i];
    let y = rightOffsets[j];
    for (; x < leftEnd && y < rightEnd; x++, y++) if (a[x] !== b[y]) return a[x] - b[y];
    return leftEnd - x - (rightEnd - y);
  };
}

function structComparator(left: StructColumn, right: StructColumn): Comparator<number> {
  const comparators = left.children.map((child, i) => rowComparator(child, right.children[i]));
  return (i, j) => {
    for (const compare of comparators) {
      const order = compare(i, j);
      if (order !== 0) return order;
    }
    return 0;
  };
}

function listComparator(left: ListColumn, right: ListColumn): Comparator<number> {
  const compare = rowComparator(left.children[0], right.children[0]);
  return (i, j) => {
    const leftEnd = left.offsets[i + 1];
    const rightEnd = right.offsets[j + 1];
    let x = left.offsets[i];
    let y = right.offsets[j];
    for (; x < leftEnd && y < rightEnd; x++, y++) {
      const order = compare(x, y);
      if (order !== 0) return order;
    }
    return leftEnd - x - (rightEnd - y);
  };
}

/** A column to sort by, in either direction. */
export interface SortColumn {
  readonly column: Column;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** Gives the rows in the order of one or more columns. Equal rows keep their order. */
export function* orderingSteps(order: readonly SortColumn[]): Steps<Uint32Array> {
  const ranks = new Map<ListColumn, Int32Array>();
  for (const { column } of order) {
    requireOrderable(column.type);
    for (const list of listsIn(column)) ranks.set(list, yield* rankLists(list));
  }
  const keys = order.flatMap(({ column, descending, nullsFirst }) => {
    return sortKeysOf(column, (list) => ranks.get(list)!).map((key, index) => {
      const isReversed = column.valid && index === 0 ? !nullsFirst : descending;
      return isReversed ? reversedKey(key) : key;
    });
  });
  return yield* radixSort(keys, order[0].column.length);
}

/** Compares row `i` of `left` with row `j` of `right`, in the order of `orderingSteps`. */
export function orderComparator(
  left: readonly SortColumn[],
  right: readonly SortColumn[],
): Comparator<number> {
  const comparators = left.map(({ column }, index) => rowComparator(column, right[index].column));
  return (i, j) => {
    for (let index = 0; index < left.length; index++) {
      const order = comparators[index](i, j);
      if (order === 0) continue;
      const { column, descending, nullsFirst } = left[index];
      const hasNull = column.valid?.[i] === 0 || right[index].column.valid?.[j] === 0;
      return (hasNull ? !nullsFirst : descending) ? -order : order;
    }
    return 0;
  };
}

function listsIn(column: Column): ListColumn[] {
  if (column.layout === "struct") return column.children.flatMap(listsIn);
  return column.layout === "list" ? [column] : [];
}

/** Ranks lists with a merge sort, so that the radix sort can use the ranks as digits. */
function* rankLists(column: ListColumn): Steps<Int32Array> {
  const { length } = column;
  const compare = rowComparator(column, column);
  let [rows, merged] = [new Int32Array(length).map((_, row) => row), new Int32Array(length)];
  for (let width = 1; width < length; width *= 2) {
    for (let at = 0; at < length;) {
      const middle = Math.min(length, at + width);
      const end = Math.min(length, middle + width);
      for (let i = at, j = middle; at < end;) {
        const takesLeft = j === end || (i < middle && compare(rows[i], rows[j]) <= 0);
        merged[at++] = rows[takesLeft ? i++ : j++];
        if (at % ROWS_PER_STEP === 0) yield;
      }
    }
    [rows, merged] = [merged, rows];
  }
  const ranks = new Int32Array(length);
  for (let i = 1; i < length; i++) {
    ranks[rows[i]] = compare(rows[i - 1], rows[i]) === 0 ? ranks[rows[i - 1]] : i;
    if (i % ROWS_PER_STEP === 0) yield;
  }
  return ranks;
}
