/** Copies columns into DuckDB's vectors. */
import { isUtf8 } from "node:buffer";
import type { Vector } from "@duckdb/node-bindings";
import { VarveError } from "#errors";
import type { BytesColumn, Column, ListColumn } from "../../columns/column.js";
import { scalarsOf } from "../../columns/scalars.js";
import { asBuffer } from "../../columns/text/bytes.js";
import { variantToJson } from "../../columns/variant/read.js";
import { childFields } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import type { DuckDb } from "./load.js";

const STRING_BYTES = 16;
const LONGEST_INLINE_STRING = 12;
const PREFIX_BYTES = 4;

/** Holds a vector's bytes until they are copied, so that a chunk makes no garbage. */
const reused = new Uint8Array(2048 * STRING_BYTES);

function zeroedBytes(size: number): Uint8Array {
  return size > reused.length ? new Uint8Array(size) : reused.subarray(0, size).fill(0);
}

export function writeVector(
  duckDb: DuckDb,
  vector: Vector,
  type: DataType,
  column: Column,
  parentValid?: Uint8Array,
): void {
  const { bindings } = duckDb;
  const { length } = column;
  if (length === 0) return;
  const own = type.kind === "void" ? new Uint8Array(length) : column.valid;
  // DuckDB expects the fields of a null struct to be null too.
  const valid =
    own && parentValid ? own.map((bit, row) => bit & parentValid[row]) : (own ?? parentValid);
  const copy = ({ buffer, byteOffset, byteLength }: ArrayBufferView) =>
    bindings.copy_data_to_vector(vector, 0, buffer as ArrayBuffer, byteOffset, byteLength);
  if (valid) writeValidity(duckDb, vector, valid, length);
  if (type.kind === "void") return;
  if (type.kind === "uuid") return copy(uuidWords(column));
  if (type.kind === "variant") {
    scalarsOf(column).forEach((value, row) => {
      if (value === null || valid?.[row] === 0) return;
      const json = variantToJson(...(value as [Uint8Array, Uint8Array]));
      bindings.vector_assign_string_element(vector, row, json);
    });
    return;
  }
  switch (column.layout) {
    case "number":
    case "long":
      return copy(column.values.subarray(0, length));
    case "decimal":
      return copy(decimalBytes(column.words, (type as { precision: number }).precision, length));
    case "bytes":
      return copy(stringEntries(duckDb, vector, type, column));
    case "struct":
      return writeFields(duckDb, vector, type, column.children, valid);
    case "list":
      copy(listEntries(column));
      return writeItems(duckDb, vector, type, column);
  }
}

/**
 * Each string is its length, and then either its bytes or its first four and a pointer. A call into
 * DuckDB for each is slow. So they are all stored as one string, and the pointers lead into that.
 */
function stringEntries(
  { bindings }: DuckDb,
  vector: Vector,
  type: DataType,
  { bytes, offsets, length }: BytesColumn,
): Uint8Array {
  const all = bytes.subarray(offsets[0], offsets[length]);
  const isText = type.kind === "string";
  if (isText && !isUtf8(all)) throw notText();
  const entries = zeroedBytes(length * STRING_BYTES);
  const words = new Uint32Array(entries.buffer, 0, length * 4);
  let stored: Uint32Array | undefined;
  for (let row = 0; row < length; row++) {
    const start = offsets[row];
    const size = (words[4 * row] = offsets[row + 1] - start);
    if (isText && size > 0 && (bytes[start] & 0xc0) === 0x80) throw notText();
    const inline = size > LONGEST_INLINE_STRING ? PREFIX_BYTES : size;
    for (let at = 0; at < inline; at++) entries[row * STRING_BYTES + 4 + at] = bytes[start + at];
    if (size <= LONGEST_INLINE_STRING) continue;
    if (!stored) {
      bindings.vector_assign_string_element_len(vector, 0, all);
      stored = new Uint32Array(
        new Uint8Array(bindings.vector_get_data(vector, STRING_BYTES)).buffer,
      );
    }
    const low = stored[2] + (start - offsets[0]);
    words[4 * row + 2] = low;
    words[4 * row + 3] = stored[3] + Number(low >= 2 ** 32);
  }
  return entries;
}

const notText = () =>
  new VarveError("QUERY_FAILED", "A string is not valid UTF-8, so a query cannot use it.");

function writeValidity(
  { bindings }: DuckDb,
  vector: Vector,
  valid: Uint8Array,
  length: number,
): void {
  const bits = new Uint8Array(Math.ceil(length / 64) * 8).fill(0xff);
  for (let row = 0; row < length; row++) bits[row >> 3] ^= (valid[row] ^ 1) << (row & 7);
  bindings.vector_ensure_validity_writable(vector);
  bindings.copy_data_to_vector_validity(vector, 0, bits.buffer, 0, bits.length);
}

function writeFields(
  duckDb: DuckDb,
  vector: Vector,
  type: DataType,
  children: readonly Column[],
  valid?: Uint8Array,
): void {
  childFields(type).forEach((child, at) =>
    writeVector(
      duckDb,
      duckDb.bindings.struct_vector_get_child(vector, at),
      child.type,
      children[at],
      valid,
    ),
  );
}

function writeItems(
  duckDb: DuckDb,
  vector: Vector,
  type: DataType,
  { children }: ListColumn,
): void {
  const { bindings } = duckDb;
  bindings.list_vector_reserve(vector, children[0].length);
  bindings.list_vector_set_size(vector, children[0].length);
  const items = bindings.list_vector_get_child(vector);
  if (type.kind === "array") writeVector(duckDb, items, type.element.type, children[0]);
  else writeFields(duckDb, items, type, children);
}

/** Each list is an offset and a length of 64 bits. */
function listEntries({ offsets, length }: ListColumn): Uint32Array {
  const entries = new Uint32Array(length * 4);
  for (let row = 0; row < length; row++) {
    entries[4 * row] = offsets[row];
    entries[4 * row + 2] = offsets[row + 1] - offsets[row];
  }
  return entries;
}

/** DuckDB keeps a decimal in the fewest bytes that its precision needs, and those are the low ones. */
function decimalBytes(words: BigInt64Array, precision: number, length: number): ArrayBufferView {
  if (precision > 18) return words.subarray(0, 2 * length);
  const source = new Int32Array(words.buffer, words.byteOffset, 4 * length);
  const { buffer } = zeroedBytes(8 * length);
  if (precision > 9) {
    const halves = new Int32Array(buffer, 0, 2 * length);
    for (let row = 0; row < length; row++) {
      halves[2 * row] = source[4 * row];
      halves[2 * row + 1] = source[4 * row + 1];
    }
    return halves;
  }
  const narrow = new (precision > 4 ? Int32Array : Int16Array)(buffer as ArrayBuffer, 0, length);
  for (let row = 0; row < length; row++) narrow[row] = source[4 * row];
  return narrow;
}

/** DuckDB keeps a UUID as a 128-bit integer with its top bit flipped. */
function uuidWords(column: Column): BigUint64Array {
  const words = new BigUint64Array(2 * column.length);
  scalarsOf(column).forEach((value, row) => {
    if (value === null) return;
    const bytes = asBuffer(value as Uint8Array);
    words[2 * row] = bytes.readBigUInt64BE(8);
    words[2 * row + 1] = bytes.readBigUInt64BE(0) ^ (1n << 63n);
  });
  return words;
}
