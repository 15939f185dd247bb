/**
 * The Protocol Buffers messages of an ORC file. Each is described by a table of its field numbers,
 * and only the fields that Varve uses are listed.
 */
import { PbfReader } from "pbf";
import { asBuffer } from "../columns/text/bytes.js";
import { check } from "../data-files/file-errors.js";

type Read<T> = (reader: PbfReader) => T;
type Fields = Record<string, readonly [number: number, read: Read<unknown>, repeated?: "repeated"]>;
type Message<F extends Fields> = {
  readonly [Name in keyof F]: F[Name][2] extends "repeated"
    ? ReturnType<F[Name][1]>[]
    : ReturnType<F[Name][1]> | undefined;
};

const LENGTH_DELIMITED = 2;

const count: Read<number> = (reader) => reader.readVarint();
/** Past 2^53 the value is rounded, and its sign is lost. */
const signed: Read<number> = (reader) => reader.readSVarint();
const double: Read<number> = (reader) => reader.readDouble();
const bytes: Read<Uint8Array> = (reader) => reader.readBytes();
const text: Read<string> = (reader) => asBuffer(reader.readBytes()).toString();

/** Repeated numbers may be packed into one field. */
const counts: Read<number[]> = (reader) => {
  if (reader.type !== LENGTH_DELIMITED) return [reader.readVarint()];
  const packed = new PbfReader(reader.readBytes());
  const values = [];
  while (packed.pos < packed.length) values.push(packed.readVarint());
  return values;
};

/** An exact signed number, which `readSVarint` cannot give. */
const long: Read<bigint> = (reader) => {
  const start = reader.pos;
  reader.readVarint();
  let value = 0n;
  for (let at = reader.pos - 1; at >= start; at--)
    value = (value << 7n) | BigInt(reader.buf[at] & 127);
  return BigInt.asIntN(64, (value >> 1n) ^ -(value & 1n));
};

function message<const F extends Fields>(fields: F): (stored: Uint8Array) => Message<F> {
  const entries = Object.entries(fields);
  const byNumber = new Map(entries.map((entry) => [entry[1][0], entry]));
  return (stored) => {
    const values: Record<string, unknown> = {};
    for (const [name, [, , repeated]] of entries) values[name] = repeated && [];
    const reader = new PbfReader(stored);
    reader.readFields((number) => {
      const entry = byNumber.get(number);
      if (!entry) return;
      const [name, [, read, repeated]] = entry;
      if (repeated) (values[name] as unknown[]).push(read(reader));
      else values[name] = read(reader);
    }, undefined);
    check(reader.pos === stored.length, "its metadata cannot be parsed");
    return values as Message<F>;
  };
}

/** A nested message is parsed from its own bytes, so a damaged length cannot lead out of them. */
function nested<const F extends Fields>(fields: F): Read<Message<F>> {
  const parse = message(fields);
  return (reader) => parse(reader.readBytes());
}

export const parsePostscript = message({
  footerSize: [1, count],
  compression: [2, count],
  chunkSize: [3, count],
  version: [4, counts, "repeated"],
  metadataSize: [5, count],
  writerVersion: [6, count],
  magic: [8000, text],
});

export const parseFooter = message({
  stripes: [
    3,
    nested({
      offset: [1, count],
      indexSize: [2, count],
      dataSize: [3, count],
      footerSize: [4, count],
      rowCount: [5, count],
    }),
    "repeated",
  ],
  types: [
    4,
    nested({
      kind: [1, count],
      children: [2, counts, "repeated"],
      names: [3, text, "repeated"],
      precision: [5, count],
      scale: [6, count],
      attributes: [7, nested({ key: [1, text], value: [2, text] }), "repeated"],
    }),
    "repeated",
  ],
  rowCount: [6, count],
  writer: [9, count],
  encryption: [10, bytes],
  calendar: [11, count],
});

export const parseMetadata = message({ stripes: [1, bytes, "repeated"] });

export const parseStripeStatistics = message({ columns: [1, bytes, "repeated"] });

export const parseColumnStatistics = message({
  valueCount: [1, count],
  integers: [2, nested({ min: [1, long], max: [2, long] })],
  doubles: [3, nested({ min: [1, double], max: [2, double], sum: [3, double] })],
  strings: [4, nested({ min: [1, bytes], max: [2, bytes] })],
  decimals: [6, nested({ min: [1, text], max: [2, text] })],
  dates: [7, nested({ min: [1, signed], max: [2, signed] })],
  timestamps: [9, nested({ min: [3, long], max: [4, long] })],
});

export const parseStripeFooter = message({
  streams: [1, nested({ kind: [1, count], column: [2, count], size: [3, count] }), "repeated"],
  encodings: [2, nested({ kind: [1, count], dictionarySize: [2, count] }), "repeated"],
  timeZone: [3, text],
});

export type Footer = ReturnType<typeof parseFooter>;
export type StripeFooter = ReturnType<typeof parseStripeFooter>;
export type ColumnStatistics = ReturnType<typeof parseColumnStatistics>;
