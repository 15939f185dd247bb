import type { Column, Scalar } from "../../columns/column.js";
import { columnOf, scalarReader } from "../../columns/scalars.js";
import { civilFromDays, floorDiv } from "../../columns/text/temporal.js";
import { DATE, geospatialOf, INTEGER, isNanos, TIMESTAMP } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { encodeValue } from "../metadata/single-value.js";
import { murmur3 } from "./murmur3.js";

export type TimeUnit = "year" | "month" | "day" | "hour";

export type Transform =
  | { readonly kind: "identity" | "void" | "unknown" | TimeUnit }
  | { readonly kind: "bucket" | "truncate"; readonly width: number };

const TIMESTAMPS = ["timestamp", "timestamp_ntz", "timestamp_ns", "timestamptz_ns"];
const DATES = ["date", ...TIMESTAMPS];
const TRUNCATED = ["integer", "long", "decimal", "string", "binary"];
const HASHED = [...TRUNCATED, ...DATES, "time", "uuid", "fixed"];
const PRIMITIVES = [...HASHED, "boolean", "float", "double"];
const SOURCE_KINDS: Record<Transform["kind"], readonly string[]> = {
  identity: PRIMITIVES,
  void: PRIMITIVES,
  bucket: HASHED,
  truncate: TRUNCATED,
  year: DATES,
  month: DATES,
  day: DATES,
  hour: TIMESTAMPS,
  unknown: [],
};
const MICROS_PER_HOUR = 3_600_000_000n;

/** From the metadata's spelling, such as `bucket[16]`. */
export function parseTransform(text: string): Transform {
  const name = text.toLowerCase();
  const sized = /^(bucket|truncate)\[([1-9]\d*)\]$/.exec(name);
  if (sized) return { kind: sized[1] as "bucket" | "truncate", width: Number(sized[2]) };
  const plain = /^(identity|void|year|month|day|hour)$/.test(name);
  return { kind: plain ? (name as "identity" | "void" | TimeUnit) : "unknown" };
}

export function acceptsSource(transform: Transform, source: DataType): boolean {
  return SOURCE_KINDS[transform.kind].includes(source.kind) && !geospatialOf(source);
}

export function resultType({ kind }: Transform, source: DataType): DataType {
  if (kind === "identity" || kind === "truncate" || kind === "void") return source;
  return kind === "day" ? DATE : INTEGER;
}

/** The transform as a function of values that are not null. */
export function transformer(transform: Transform, source: DataType): (value: Scalar) => Scalar {
  if (isNanos(source) && transform.kind !== "identity") {
    // Nanoseconds fall in the partition of their microsecond, buckets included.
    const ofMicros = transformer(transform, TIMESTAMP);
    return (value) => ofMicros(floorDiv(value as bigint, 1000n));
  }
  const toDays = (value: Scalar) =>
    typeof value === "number" ? value : Math.floor(toHours(value) / 24);
  switch (transform.kind) {
    case "identity":
      return (value) => value;
    case "void":
    case "unknown":
      return () => null;
    case "bucket": {
      const hash = hasher(source);
      return (value) => bucketOf(hash(value), transform.width);
    }
    case "truncate":
      return truncator(source, transform.width);
    case "year":
      return (value) => civilFromDays(toDays(value)).year - 1970;
    case "month":
      return (value) => {
        const { year, month } = civilFromDays(toDays(value));
        return (year - 1970) * 12 + month - 1;
      };
    case "day":
      return toDays;
    case "hour":
      return (value) => toHours(value) | 0;
  }
}

export function transformColumn(transform: Transform, column: Column): Column {
  if (transform.kind === "identity") return column;
  const { length, valid } = column;
  if (transform.kind === "bucket" && column.layout === "bytes") {
    const { bytes, offsets } = column;
    const values = new Int32Array(length);
    for (let row = 0; row < length; row++) {
      values[row] = bucketOf(murmur3(bytes, offsets[row], offsets[row + 1]), transform.width);
    }
    return { layout: "number", type: INTEGER, length, valid, values };
  }
  const read = scalarReader(column);
  const apply = transformer(transform, column.type);
  const values = new Array<Scalar>(length);
  for (let row = 0; row < length; row++) {
    const value = read(row);
    values[row] = value === null ? null : apply(value);
  }
  return columnOf(resultType(transform, column.type), values);
}

function toHours(micros: Scalar): number {
  const value = micros as bigint;
  return Number((value < 0n ? value - MICROS_PER_HOUR + 1n : value) / MICROS_PER_HOUR);
}

function bucketOf(hash: number, count: number): number {
  return (hash & 0x7fffffff) % count;
}

function hasher(source: DataType): (value: Scalar) => number {
  if (["decimal", "string", "binary", "fixed", "uuid"].includes(source.kind)) {
    return (value) => murmur3(encodeValue(source, value));
  }
  // Every integer hashes as a long, so that promoting a column keeps its buckets.
  const bytes = new Uint8Array(8);
  const view = new DataView(bytes.buffer);
  return (value) => {
    view.setBigInt64(0, BigInt(value as number | bigint), true);
    return murmur3(bytes);
  };
}

/** Next to a type's minimum, integers wrap round, as they do in the Java implementation. */
function truncator(source: DataType, width: number): (value: Scalar) => Scalar {
  const step = BigInt(width);
  const floor = (value: bigint) => value - (((value % step) + step) % step);
  switch (source.kind) {
    case "integer":
      return (value) => (Math.floor((value as number) / width) * width) | 0;
    case "long":
      return (value) => BigInt.asIntN(64, floor(value as bigint));
    case "decimal":
      return (value) => floor(value as bigint);
    case "string":
      return (value) => [...(value as string).slice(0, width * 2)].slice(0, width).join("");
    default:
      return (value) => (value as Uint8Array).subarray(0, width);
  }
}
