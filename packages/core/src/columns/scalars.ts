/**
 * Converts between columns and scalars. Scalars are assumed to fit their type; `toScalar` checks
 * that.
 */
import { BINARY, childFields } from "../schema/data-types.js";
import type { DataType } from "../schema/types.js";
import { allocateLike, checkOffset, copyBytes, wordsOf } from "./buffers.js";
import type { BytesColumn, Column, DecimalColumn, ListColumn, NumberArray } from "./column.js";
import type { Scalar } from "./column.js";
import { encodeStrings, stringReader } from "./strings.js";
import { take } from "./take.js";

type Reader = (row: number) => Scalar;
type Tuples = readonly (readonly Scalar[] | null)[];

const NUMBER_ARRAYS = {
  boolean: Uint8Array,
  void: Uint8Array,
  byte: Int8Array,
  short: Int16Array,
  integer: Int32Array,
  date: Int32Array,
  float: Float32Array,
  double: Float64Array,
};

export function columnOf(type: DataType, scalars: readonly Scalar[]): Column {
  const column = withoutValidity(type, scalars);
  let valid: Uint8Array | undefined;
  for (let row = 0; row < scalars.length; row++) {
    if (scalars[row] == null) (valid ??= new Uint8Array(scalars.length).fill(1))[row] = 0;
  }
  return valid ? { ...column, valid } : column;
}

function withoutValidity(type: DataType, scalars: readonly Scalar[]): Column {
  const { length } = scalars;
  switch (type.kind) {
    case "long":
    case "time":
    case "timestamp":
    case "timestamp_ns":
    case "timestamptz_ns":
    case "timestamp_ntz": {
      const values = new BigInt64Array(length);
      for (let row = 0; row < length; row++) values[row] = (scalars[row] ?? 0n) as bigint;
      return { layout: "long", type, length, values };
    }
    case "decimal":
      return { layout: "decimal", type, length, words: decimalWords(scalars) };
    case "string":
      return { layout: "bytes", type, length, ...encodeStrings(scalars as (string | null)[]) };
    case "binary":
    case "fixed":
    case "uuid":
      return binaryColumn(type, scalars as (Uint8Array | null)[]);
    case "struct":
    case "variant": {
      const types = type.kind === "struct" ? type.fields.map((f) => f.type) : [BINARY, BINARY];
      return { layout: "struct", type, length, children: unzip(types, scalars as Tuples) };
    }
    case "array":
    case "map":
      return listColumn(type, scalars as Tuples);
    default: {
      const values: NumberArray = new NUMBER_ARRAYS[type.kind](length);
      for (let row = 0; row < length; row++) values[row] = Number(scalars[row] ?? 0);
      return { layout: "number", type, length, values };
    }
  }
}

function decimalWords(scalars: readonly Scalar[]): BigInt64Array {
  const words = new BigInt64Array(scalars.length * 2);
  for (let row = 0; row < scalars.length; row++) {
    const value = (scalars[row] ?? 0n) as bigint;
    words[2 * row] = value;
    words[2 * row + 1] = value >> 64n;
  }
  return words;
}

function offsetsOf(items: readonly (ArrayLike<unknown> | null)[]): Int32Array {
  const offsets = new Int32Array(items.length + 1);
  let end = 0;
  for (let row = 0; row < items.length; row++) offsets[row + 1] = end += items[row]?.length ?? 0;
  checkOffset(end);
  return offsets;
}

function binaryColumn(type: DataType, items: readonly (Uint8Array | null)[]): BytesColumn {
  const offsets = offsetsOf(items);
  const bytes = new Uint8Array(offsets[items.length]);
  items.forEach((item, row) => item && bytes.set(item, offsets[row]));
  return { layout: "bytes", type, length: items.length, offsets, bytes };
}

function listColumn(type: DataType, lists: Tuples): ListColumn {
  const offsets = offsetsOf(lists);
  const items: Scalar[] = [];
  for (const list of lists) if (list) for (const item of list) items.push(item);
  const types = childFields(type).map((child) => child.type);
  const children =
    type.kind === "map" ? unzip(types, items as Tuples) : [columnOf(types[0], items)];
  return { layout: "list", type, length: lists.length, offsets, children };
}

function unzip(types: readonly DataType[], tuples: Tuples): Column[] {
  return types.map((type, i) => {
    const scalars = tuples.map((tuple) => tuple?.[i] ?? null);
    return columnOf(type, scalars);
  });
}

export function constantColumn(type: DataType, scalar: Scalar, length: number): Column {
  const one = columnOf(type, [scalar]);
  if (one.layout === "struct" || one.layout === "list") return take(one, new Uint32Array(length));
  const base = one.valid ? { length, valid: new Uint8Array(length) } : { length };
  switch (one.layout) {
    case "number":
      return { ...one, ...base, values: repeat(one.values, length) };
    case "long":
      return { ...one, ...base, values: repeat(one.values, length) };
    case "decimal":
      return { ...one, ...base, words: repeat(one.words, length) };
    case "bytes": {
      const width = one.bytes.length;
      checkOffset(width * length);
      const offsets = new Int32Array(length + 1);
      for (let row = 1; row <= length; row++) offsets[row] = row * width;
      return { ...one, ...base, offsets, bytes: repeat(one.bytes, length) };
    }
  }
}

function repeat<T extends NumberArray | BigInt64Array>(pattern: T, times: number): T {
  const result = allocateLike(pattern, pattern.length * times);
  if (result.length === 0) return result;
  const source = new Uint8Array(pattern.buffer, pattern.byteOffset, pattern.byteLength);
  Buffer.from(result.buffer).fill(source);
  return result;
}

/** Make one reader for a column and use it for every row. Bytes come out as copies. */
export function scalarReader(column: Column): Reader {
  const read = valueReader(column);
  const { valid } = column;
  return valid ? (row) => (valid[row] ? read(row) : null) : read;
}

export function scalarsOf(column: Column): Scalar[] {
  const read = scalarReader(column);
  const scalars = new Array<Scalar>(column.length);
  for (let row = 0; row < column.length; row++) scalars[row] = read(row);
  return scalars;
}

function valueReader(column: Column): Reader {
  switch (column.layout) {
    case "number": {
      const { values, type } = column;
      if (type.kind === "void") return () => null;
      return type.kind === "boolean" ? (row) => values[row] !== 0 : (row) => values[row];
    }
    case "long": {
      const { values } = column;
      return (row) => values[row];
    }
    case "decimal":
      return decimalReader(column);
    case "bytes":
      return column.type.kind === "string" ? stringReader(column) : binaryReader(column);
    case "struct":
      return tupleReader(column.children);
    case "list": {
      const { offsets, children, type } = column;
      const readItem = type.kind === "map" ? tupleReader(children) : scalarReader(children[0]);
      return (row) => {
        const items: Scalar[] = [];
        for (let i = offsets[row]; i < offsets[row + 1]; i++) items.push(readItem(i));
        return items;
      };
    }
  }
}

function decimalReader({ words }: DecimalColumn): Reader {
  const quarters = wordsOf(words);
  return (row) => {
    const sign = quarters[4 * row + 1] >> 31;
    if (quarters[4 * row + 2] === sign && quarters[4 * row + 3] === sign) return words[2 * row];
    return (words[2 * row + 1] << 64n) | BigInt.asUintN(64, words[2 * row]);
  };
}

function binaryReader({ offsets, bytes }: BytesColumn): Reader {
  return (row) => {
    const copy = new Uint8Array(offsets[row + 1] - offsets[row]);
    copyBytes(bytes, offsets[row], offsets[row + 1], copy, 0);
    return copy;
  };
}

function tupleReader(children: readonly Column[]): Reader {
  const readers = children.map(scalarReader);
  return (row) => readers.map((read) => read(row));
}
