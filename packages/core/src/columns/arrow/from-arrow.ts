/** Converts Arrow data to batches, sharing buffers where it can. It does not load apache-arrow. */
import type * as arrow from "apache-arrow";
import { batchLimit } from "../../runtime/settings.js";
import { childFields } from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";
import { maskChildren } from "../batch.js";
import { checkOffset, copyBytes, wordsOf } from "../buffers.js";
import type { Batch, Column, NumberArray } from "../column.js";
import { concat } from "../concat.js";
import { cutRows, MOST_ROWS } from "../cut.js";
import { inTablePrecision } from "../precision.js";
import { constantColumn } from "../scalars.js";
import { slice } from "../slice.js";
import { take } from "../take.js";
import { VARIANT_PARTS } from "../variant/encoding.js";
import { ARROW, fieldFromArrow } from "./arrow-types.js";
import { unpackBits } from "./bitmaps.js";
import { checkOffsets, checkRange, checkText, malformed } from "./checks.js";
import { bytesOf, decimalsFromWords, evenOffsets, fromHalfFloats } from "./values.js";
import { fromUnsigned32, toMicros, type Rows } from "./values.js";

type Data = arrow.Data<arrow.DataType>;

const UNITS = ["s", "ms", "us", "ns"] as const;
const MILLIS_PER_DAY = 86_400_000;
const VIEW_BYTES = 16;
const LONGEST_INLINE_VIEW = 12;

/** Caches converted dictionaries, because the batches of an Arrow table share them. */
const dictionaries = new WeakMap<object, Column>();

export function fieldsFromArrow(schema: arrow.Schema): Schema {
  return inTablePrecision(exactFields(schema), []);
}

function exactFields(schema: arrow.Schema): Schema {
  return (schema.fields as arrow.Field<arrow.DataType>[]).map((each) => fieldFromArrow(each));
}

/**
 * Converts the rows a part at a time, as they are asked for. Nanoseconds become microseconds, unless
 * `keepNanos` is set.
 */
export function* toBatches(
  input: arrow.Table | arrow.RecordBatch,
  { keepNanos = false } = {},
): Generator<Batch> {
  const fields = (keepNanos ? exactFields : fieldsFromArrow)(input.schema);
  for (const { data, numRows } of "batches" in input ? input.batches : [input]) {
    const sources = data.children as Data[];
    let start = 0;
    for (const end of partEnds(sources, fields, numRows)) {
      const length = end - start;
      const columns = fields.map(({ name, type }, i) => {
        const source = length < numRows ? sources[i].slice(start, length) : sources[i];
        return slice(fromData(source, type, name), 0, length);
      });
      yield { fields, columns, length };
      start = end;
    }
  }
}

/** A dictionary's rows are copied out of it, and a few bytes of keys can stand for any amount. */
function* partEnds(sources: readonly Data[], fields: Schema, rowCount: number): Generator<number> {
  const encoded = fields.flatMap(({ name, type }, i) => {
    const isEncoded = (sources[i].typeId as number) === ARROW.dictionary && type.kind !== "void";
    return isEncoded
      ? [{ keys: keysOf(sources[i]), entries: entriesOf(sources[i], type, name) }]
      : [];
  });
  const share = batchLimit() / encoded.length;
  for (let start = 0; start === 0 || start < rowCount; start += MOST_ROWS) {
    const last = Math.min(rowCount, start + MOST_ROWS);
    const ends = new Set([last]);
    for (const { keys, entries } of encoded.filter(({ entries }) => entries.length > 0)) {
      const rows = new Uint32Array(last - start);
      for (let row = start; row < last; row++) {
        // What lies under a null need not be a key.
        rows[row - start] = Math.max(0, Math.min(Number(keys[row]), entries.length - 1));
      }
      const batch = { fields: [], columns: [entries], length: entries.length };
      let end = start;
      for (const { length } of cutRows(batch, rows, share, MOST_ROWS)) ends.add((end += length));
    }
    yield* [...ends].sort((a, b) => a - b);
  }
}

function fromData(data: Data, type: DataType, name: string): Column {
  const { length } = data;
  if (length === 0 || type.kind === "void") return constantColumn(type, null, length);
  const hasNulls = data.nullBitmap?.length && data.nullCount !== 0;
  const rows = hasNulls
    ? { length, valid: unpackBits(data.nullBitmap, data.offset, length) }
    : { length };
  if ((data.typeId as number) === ARROW.dictionary) return fromDictionary(data, type, rows, name);
  switch (type.kind) {
    case "struct":
    case "variant": {
      const fields = type.kind === "struct" ? type.fields : VARIANT_PARTS;
      const children = fromChildren(data.children, fields, name).map((c) => slice(c, 0, length));
      return maskChildren({ layout: "struct", type, ...rows, children });
    }
    case "array":
    case "map": {
      const sources = type.kind === "map" ? data.children[0].children : data.children;
      const { offsets, start, end } = offsetsOf(data);
      checkOffsets(offsets, sources[0].length - start, name);
      const items = fromChildren(sources, childFields(type), name, start, end);
      return { layout: "list", type, ...rows, offsets, children: items };
    }
    case "string":
    case "binary":
    case "fixed":
    case "uuid": {
      const column = { layout: "bytes" as const, type, ...rows, ...bytesIn(data, rows) };
      checkOffsets(column.offsets, column.bytes.length, name);
      return type.kind === "string" ? checkText(column, name) : column;
    }
    default:
      return checkRange(fromPrimitive(data, type, rows, name), name);
  }
}

function fromChildren(sources: Data[], fields: Schema, parent: string, start = 0, end?: number) {
  return fields.map(({ name, type }, i) => {
    const source = end === undefined ? sources[i] : sources[i].slice(start, end - start);
    return fromData(source, type, `${parent}.${name}`);
  });
}

const keysOf = (data: Data) => data.values as ArrayLike<number | bigint>;

function entriesOf(data: Data, type: DataType, name: string): Column {
  const dictionary = data.dictionary!;
  let entries = dictionaries.get(dictionary);
  if (entries?.type.kind !== type.kind) {
    const parts = (dictionary.data as Data[]).map((part) => fromData(part, type, name));
    entries = parts.length > 0 ? concat(parts) : constantColumn(type, null, 0);
    dictionaries.set(dictionary, entries);
  }
  return entries;
}

function fromDictionary(data: Data, type: DataType, { length, valid }: Rows, name: string): Column {
  const [keys, entries] = [keysOf(data), entriesOf(data, type, name)];
  const rows = new Int32Array(length);
  for (let row = 0; row < length; row++) {
    if (valid?.[row] === 0) {
      rows[row] = -1;
      continue;
    }
    const key = Number(keys[row]);
    if (!(key >= 0 && key < entries.length)) throw malformed(name);
    rows[row] = key;
  }
  return { ...take(entries, rows), type };
}

function offsetsOf(data: Data): { offsets: Int32Array; start: number; end: number } {
  const { length, stride } = data;
  const source = data.valueOffsets as Int32Array | BigInt64Array | undefined;
  if (!source) return { offsets: evenOffsets(length, stride), start: 0, end: length * stride };
  const [start, end] = [Number(source[0]), Number(source[length])];
  checkOffset(end - start);
  if (start === 0 && source.BYTES_PER_ELEMENT === 4) {
    return { offsets: source.subarray(0, length + 1) as Int32Array, start, end };
  }
  const offsets = new Int32Array(length + 1);
  for (let row = 1; row <= length; row++) offsets[row] = Number(source[row]) - start;
  return { offsets, start, end };
}

function bytesIn(data: Data, rows: Rows): { offsets: Int32Array; bytes: Uint8Array } {
  const typeId = data.typeId as number;
  if (typeId === ARROW.utf8View || typeId === ARROW.binaryView) return bytesInViews(data, rows);
  const { offsets, start, end } = offsetsOf(data);
  const values = (data.values as Uint8Array | undefined) ?? new Uint8Array(0);
  return { offsets, bytes: bytesOf(values).subarray(start, end) };
}

function bytesInViews(data: Data, { length, valid }: Rows) {
  const views = data.values as Uint8Array;
  const words = new DataView(views.buffer, views.byteOffset, views.byteLength);
  const offsets = new Int32Array(length + 1);
  for (let row = 0, end = 0; row < length; row++) {
    if (valid?.[row] !== 0) end += words.getInt32(row * VIEW_BYTES, true);
    offsets[row + 1] = checkOffset(end);
  }
  const bytes = new Uint8Array(offsets[length]);
  for (let row = 0; row < length; row++) {
    const size = offsets[row + 1] - offsets[row];
    const at = row * VIEW_BYTES;
    const inline = size <= LONGEST_INLINE_VIEW;
    const source = inline ? views : data.variadicBuffers[words.getInt32(at + 8, true)];
    const start = inline ? at + 4 : words.getInt32(at + 12, true);
    copyBytes(source, start, start + size, bytes, offsets[row]);
  }
  return { offsets, bytes };
}

function fromPrimitive(data: Data, type: DataType, rows: Rows, name: string): Column {
  const { length } = rows;
  const source = data.values as NumberArray;
  if (type.kind === "boolean") {
    const values = unpackBits(source as Uint8Array, data.offset, length);
    return { layout: "number", type, ...rows, values };
  }
  const { bitWidth, isSigned, unit } = data.type as unknown as arrow.Int & { unit: number };
  // Older copies of the library hold 64-bit values as pairs of 32-bit ones.
  const width = source.BYTES_PER_ELEMENT * data.stride;
  if (source.byteLength < length * width) throw malformed(name);
  const words = () => new Int32Array(source.buffer, source.byteOffset, (length * width) / 4);
  const longs = () => longsIn(words());
  const numbers = (values: NumberArray): Column => ({ layout: "number", type, ...rows, values });
  switch (type.kind) {
    case "decimal": {
      if (width === 16) return { layout: "decimal", type, ...rows, words: longs() };
      return decimalsFromWords(type, rows, words(), { width: width / 4, signed: isSigned ?? true });
    }
    case "long":
    case "timestamp_ns":
    case "timestamptz_ns":
      if (bitWidth === 32) return fromUnsigned32(rows, words());
      return { layout: "long", type, ...rows, values: longs() };
    case "time":
    case "timestamp":
    case "timestamp_ntz": {
      const values = width === 4 ? BigInt64Array.from(words(), BigInt) : longs();
      const column = { layout: "long" as const, type, ...rows, values };
      return toMicros(column, UNITS[unit], { name, truncate: false });
    }
    case "date":
      return numbers(width === 4 ? words() : daysOf(longs()));
    case "short":
      return numbers(
        isSigned ? source.subarray(0, length) : new Int16Array(source.subarray(0, length)),
      );
    case "integer":
      return numbers(isSigned ? words() : new Int32Array(source.subarray(0, length)));
    default:
      return width === 2
        ? fromHalfFloats(rows, bytesOf(source))
        : numbers(source.subarray(0, length));
  }
}

function longsIn(words: Int32Array): BigInt64Array {
  const count = words.length / 2;
  if (words.byteOffset % 8 === 0) return new BigInt64Array(words.buffer, words.byteOffset, count);
  const aligned = new BigInt64Array(count);
  wordsOf(aligned).set(words);
  return aligned;
}

/** Converts milliseconds to their day in UTC, as is done for a Date in a row. */
function daysOf(millis: BigInt64Array): Int32Array {
  return Int32Array.from(millis, (value) => Math.floor(Number(value) / MILLIS_PER_DAY));
}
