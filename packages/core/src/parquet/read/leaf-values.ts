/**
 * Converts a leaf's physical values to the wanted type. Statistics use the same code as rows do.
 */
import { decimalsFromWords, evenOffsets, fromHalfFloats } from "../../columns/arrow/values.js";
import { fromUnsigned32, nanosecondsLost, timeOutOfRange } from "../../columns/arrow/values.js";
import { toMicros, type Rows, type UnitOptions } from "../../columns/arrow/values.js";
import type { Column, NumberArray } from "../../columns/column.js";
import { MICROS_PER_DAY } from "../../columns/text/temporal.js";
import { promote } from "../../data-files/match-columns.js";
import { isNanos } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { allocateBytes, wordsIn, type Allocate } from "../../data-files/byte-pool.js";
import { extendLongs } from "../codecs/kernels.js";
import { PHYSICAL } from "../footer/footer.js";
import { check } from "../../data-files/file-errors.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import type { PhysicalValues } from "../pages/plain.js";
import { fromLegacyCalendar, type LegacyCalendar } from "./calendar.js";

const JULIAN_DAY_OF_EPOCH = 2_440_588;

export interface LeafPlan extends UnitOptions {
  readonly leaf: StoredLeaf;
  readonly type: DataType;
  readonly calendar?: LegacyCalendar;
}

/** Whether the leaf's column never shares memory with its physical values. */
export function isRewritten({ type, physical }: StoredLeaf): boolean {
  return type.kind === "decimal" || physical === PHYSICAL.int96;
}

export function leafColumn(
  plan: LeafPlan,
  rows: Rows,
  values: PhysicalValues,
  allocate = allocateBytes,
): Column {
  const { type, name, calendar } = plan;
  const column = storedColumn(plan, rows, values, allocate);
  return promote(calendar ? fromLegacyCalendar(column, calendar, name) : column, type, name);
}

function storedColumn(
  plan: LeafPlan,
  rows: Rows,
  { bytes, offsets, isExtended }: PhysicalValues,
  allocate: Allocate,
): Column {
  const { type, physical, width, unit, unsigned } = plan.leaf;
  const { buffer, byteOffset } = bytes;
  const numbers = (values: NumberArray): Column => ({ layout: "number", type, ...rows, values });
  const longs = (values: BigInt64Array): Column =>
    unit === "ns" && isNanos(plan.type)
      ? { layout: "long", type: plan.type, ...rows, values }
      : toMicros({ layout: "long", type, ...rows, values }, unit ?? "us", plan);
  if (isExtended) {
    const words = new BigInt64Array(buffer, byteOffset, 2 * rows.length);
    return { layout: "decimal", type, ...rows, words };
  }
  if (type.kind === "decimal" && (physical === PHYSICAL.int32 || physical === PHYSICAL.int64)) {
    const layout = { width: physical === PHYSICAL.int32 ? 1 : 2, signed: !unsigned };
    const target = allocate(16 * rows.length);
    const words = new BigInt64Array(target.buffer, target.byteOffset, 2 * rows.length);
    if (layout.width === 2 && layout.signed && extendLongs(bytes, target)) {
      return { layout: "decimal", type, ...rows, words };
    }
    return decimalsFromWords(type, rows, wordsIn(bytes), layout, words);
  }
  switch (physical) {
    case PHYSICAL.boolean:
      return numbers(bytes);
    case PHYSICAL.float:
      return numbers(new Float32Array(buffer, byteOffset, rows.length));
    case PHYSICAL.double:
      return numbers(new Float64Array(buffer, byteOffset, rows.length));
    case PHYSICAL.int32: {
      const values = wordsIn(bytes);
      if (unit) return longs(BigInt64Array.from(values, BigInt));
      if (type.kind === "long") return fromUnsigned32(rows, values);
      if (type.kind === "byte") return numbers(new Int8Array(values));
      return numbers(type.kind === "short" ? new Int16Array(values) : values);
    }
    case PHYSICAL.int64:
      return longs(new BigInt64Array(buffer, byteOffset, rows.length));
    case PHYSICAL.int96:
      return longs(microsOfInt96(wordsIn(bytes), rows, plan));
    default:
      if (type.kind === "float") return fromHalfFloats(rows, bytes);
      offsets ??= evenOffsets(rows.length, width!);
      if (type.kind !== "decimal") return { layout: "bytes", type, ...rows, offsets, bytes };
      return { layout: "decimal", type, ...rows, words: fromBigEndian(bytes, offsets, rows) };
  }
}

/** Each value is 8 bytes of nanoseconds within a day, and then the Julian day number. */
function microsOfInt96(words: Int32Array, { length, valid }: Rows, options: UnitOptions) {
  const values = new BigInt64Array(length);
  for (let row = 0; row < length; row++) {
    if (valid?.[row] === 0) continue;
    const nanos = words[3 * row + 1] * 2 ** 32 + (words[3 * row] >>> 0);
    if (!options.truncate && nanos % 1000 !== 0) throw nanosecondsLost(options.name);
    const day = words[3 * row + 2] - JULIAN_DAY_OF_EPOCH;
    const micros = BigInt(day) * MICROS_PER_DAY + BigInt(Math.floor(nanos / 1000));
    values[row] = micros;
    if (values[row] === micros) continue;
    // Spark counts from the Julian epoch in 64 bits, which wrap around for the latest years.
    const julian = micros + BigInt(JULIAN_DAY_OF_EPOCH) * MICROS_PER_DAY;
    if (BigInt.asIntN(64, julian) !== julian) throw timeOutOfRange(options.name);
  }
  return values;
}

function fromBigEndian(bytes: Uint8Array, offsets: Int32Array, { length, valid }: Rows) {
  const words = new BigInt64Array(2 * length);
  const target = new Uint8Array(words.buffer);
  for (let row = 0; row < length; row++) {
    const [start, end] = [offsets[row], offsets[row + 1]];
    if (valid?.[row] === 0 || start === end) continue;
    const sign = bytes[start] >= 128 ? 255 : 0;
    for (let i = 0; i < 16; i++) target[16 * row + i] = end - i > start ? bytes[end - i - 1] : sign;
    for (let at = start; at < end - 16; at++) check(bytes[at] === sign, "a decimal is too long");
  }
  return words;
}
