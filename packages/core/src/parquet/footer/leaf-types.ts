/** What a primitive Parquet column holds, from its physical type and its annotations. */
import { UNSIGNED_LONG, type TimeUnit } from "../../columns/arrow/values.js";
import * as types from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { CONVERTED, LOGICAL, PHYSICAL, type SchemaElement, type Thrift } from "./footer.js";
import { check } from "../../data-files/file-errors.js";

export interface LeafType {
  readonly type: DataType;
  readonly unit?: TimeUnit;
  readonly unsigned?: boolean;
  /** A description of the column's type, if no table type can hold it. */
  readonly unsupported?: string;
}

const INTEGER_WIDTHS = new Map<number | undefined, [bits: number, signed: boolean]>([
  [CONVERTED.int8, [8, true]],
  [CONVERTED.int16, [16, true]],
  [CONVERTED.uint8, [8, false]],
  [CONVERTED.uint16, [16, false]],
  [CONVERTED.uint32, [32, false]],
  [CONVERTED.uint64, [64, false]],
]);

const OLD_TIMES = new Map<number | undefined, LeafType>([
  [CONVERTED.timeMillis, { type: types.TIME, unit: "ms" }],
  [CONVERTED.timeMicros, { type: types.TIME, unit: "us" }],
  [CONVERTED.timestampMillis, { type: types.TIMESTAMP, unit: "ms" }],
  [CONVERTED.timestampMicros, { type: types.TIMESTAMP, unit: "us" }],
]);

export function isAnnotated(element: SchemaElement, kind: keyof typeof LOGICAL): boolean {
  const converted = kind === "string" ? CONVERTED.utf8 : CONVERTED[kind as keyof typeof CONVERTED];
  return (
    element.logical?.[LOGICAL[kind]] !== undefined ||
    (converted !== undefined && element.converted === converted)
  );
}

export function leafType(element: SchemaElement): LeafType {
  if (isAnnotated(element, "unknown")) return { type: types.VOID };
  if (isAnnotated(element, "decimal")) return decimalType(element);
  switch (element.physical) {
    case PHYSICAL.boolean:
      return { type: types.BOOLEAN };
    case PHYSICAL.float:
      return { type: types.FLOAT };
    case PHYSICAL.double:
      return { type: types.DOUBLE };
    case PHYSICAL.int96:
      return { type: types.TIMESTAMP };
    case PHYSICAL.int32:
      if (isAnnotated(element, "date")) return { type: types.DATE };
      return timeType(element) ?? integerType(element);
    case PHYSICAL.int64:
      return timeType(element) ?? integerType(element);
    case PHYSICAL.bytes: {
      const isText = (["string", "enum", "json"] as const).some((kind) =>
        isAnnotated(element, kind),
      );
      return { type: isText ? types.STRING : types.BINARY };
    }
    default: {
      const { physical, length = 0 } = element;
      check(physical === PHYSICAL.fixed && length > 0, "a column has no valid type");
      if (length === 16 && isAnnotated(element, "uuid")) return { type: types.UUID };
      if (length === 2 && isAnnotated(element, "float16")) return { type: types.FLOAT };
      return { type: { kind: "fixed", length } };
    }
  }
}

function decimalType(element: SchemaElement): LeafType {
  const logical = element.logical?.[LOGICAL.decimal] as Thrift | undefined;
  const scale = Number(logical?.field_1 ?? element.scale ?? 0);
  const precision = Number(logical?.field_2 ?? element.precision);
  const holders: unknown[] = [PHYSICAL.int32, PHYSICAL.int64, PHYSICAL.bytes, PHYSICAL.fixed];
  check(
    precision > 0 && scale >= 0 && scale <= precision && holders.includes(element.physical),
    "a decimal column has no valid type",
  );
  const type = types.decimalType(precision, scale);
  if (precision <= types.MAX_DECIMAL_PRECISION) return { type };
  return { type, unsupported: `a decimal of ${precision} digits` };
}

function timeType({ logical, converted }: SchemaElement): LeafType | undefined {
  const timestamp = logical?.[LOGICAL.timestamp] as Thrift | undefined;
  const unit = (timestamp ?? (logical?.[LOGICAL.time] as Thrift | undefined))?.field_2 as Thrift;
  if (!unit) return OLD_TIMES.get(converted);
  return {
    type: !timestamp ? types.TIME : timestamp.field_1 ? types.TIMESTAMP : types.TIMESTAMP_NTZ,
    unit: unit.field_1 ? "ms" : unit.field_2 ? "us" : "ns",
  };
}

function integerType({ logical, converted, physical }: SchemaElement): LeafType {
  const integer = logical?.[LOGICAL.integer] as Thrift | undefined;
  const [bits, signed] = integer
    ? [integer.field_1, integer.field_2]
    : (INTEGER_WIDTHS.get(converted) ?? [32, true]);
  if (physical === PHYSICAL.int64) {
    return signed ? { type: types.LONG } : { type: UNSIGNED_LONG, unsigned: true };
  }
  const narrowest = bits === 8 ? 0 : bits === 16 ? 1 : 2;
  const integers = [types.BYTE, types.SHORT, types.INTEGER, types.LONG];
  return signed ? { type: integers[narrowest] } : { type: integers[narrowest + 1], unsigned: true };
}
