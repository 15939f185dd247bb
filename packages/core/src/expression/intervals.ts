/**
 * No table stores an interval, so it is no DataType of its own: it is a long that counts months or
 * microseconds, marked with the smallest unit that it was written in.
 */
import { printType } from "../schema/ddl-printer.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType } from "../schema/types.js";

export const INTERVAL_UNITS = {
  year: 12n,
  month: 1n,
  day: 86_400_000_000n,
  hour: 3_600_000_000n,
  minute: 60_000_000n,
  second: 1_000_000n,
};

export type IntervalUnit = keyof typeof INTERVAL_UNITS;
export type Kind = DataType["kind"] | "months" | "duration";

interface IntervalType {
  readonly kind: "long";
  readonly unit: IntervalUnit;
}

export function intervalType(unit: IntervalUnit): IntervalType {
  return { kind: "long", unit };
}

export function intervalUnit(type: DataType): IntervalUnit | undefined {
  return (type as Partial<IntervalType>).unit;
}

/** The type's kind, with the two families of interval told apart from a long. */
export function kindOf(type: DataType): Kind {
  const unit = intervalUnit(type);
  if (!unit) return type.kind;
  return unit === "year" || unit === "month" ? "months" : "duration";
}

/** Of two intervals of one family, the one with the smaller unit. */
export function finerInterval(a: DataType, b: DataType): DataType {
  return INTERVAL_UNITS[intervalUnit(a)!] <= INTERVAL_UNITS[intervalUnit(b)!] ? a : b;
}

export function sparkTypeName(type: DataType): string {
  return intervalUnit(type) ? typeName(type) : printType(type, "spark").replaceAll("`", "");
}

export function typeName(type: DataType): string {
  const unit = intervalUnit(type);
  return unit ? `interval ${unit}` : typeToString(type);
}
