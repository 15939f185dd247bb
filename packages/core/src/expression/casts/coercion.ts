/** Which types Spark converts without being asked, under ANSI rules. */
import * as t from "../../schema/data-types.js";
import type { DataType, DecimalType } from "../../schema/types.js";
import { finerInterval, intervalUnit, kindOf } from "../intervals.js";
import { caster, isNumber, matchFields } from "./cast.js";

const WHOLE_DIGITS: Partial<Record<DataType["kind"], number>> = {
  byte: 3,
  short: 5,
  integer: 10,
  long: 20,
};
const TIME_ORDER = ["date", "timestamp_ntz", "timestamp", "timestamp_ns", "timestamptz_ns"];

/** The decimal type that holds every value of an integer type. A decimal is returned as it is. */
export function asDecimal(type: DataType): DecimalType {
  return type.kind === "decimal" ? type : t.decimalType(WHOLE_DIGITS[type.kind]!, 0);
}

/** The least common type of two types, or undefined if they have none. */
export function commonType(a: DataType, b: DataType): DataType | undefined {
  if (a.kind === "void" || b.kind === "void") return a.kind === "void" ? b : a;
  if (intervalUnit(a) || intervalUnit(b))
    return kindOf(a) === kindOf(b) ? finerInterval(a, b) : undefined;
  if (t.isNested(a) || t.isNested(b)) return commonNestedType(a, b);
  if (t.sameType(a, b)) return a;
  if (a.kind === "string" || b.kind === "string") return typeForText(a.kind === "string" ? b : a);
  if (isNumber(a) && isNumber(b)) return commonNumberType(a, b);
  if (TIME_ORDER.includes(a.kind) && TIME_ORDER.includes(b.kind)) {
    return TIME_ORDER.indexOf(a.kind) > TIME_ORDER.indexOf(b.kind) ? a : b;
  }
  const pair = [a, b].sort((x, y) => +(x.kind === "binary") - +(y.kind === "binary"));
  return pair[0].kind === "fixed" && pair[1].kind === "binary" ? pair[0] : undefined;
}

export function commonTypeOf(types: readonly DataType[]): DataType | undefined {
  return types.reduce<DataType | undefined>(
    (common, type) => common && commonType(common, type),
    t.VOID,
  );
}

function typeForText(other: DataType): DataType | undefined {
  if (t.isNumeric(other)) return t.isIntegral(other) ? t.LONG : t.DOUBLE;
  return caster(t.STRING, other) ? other : undefined;
}

function commonNumberType(a: DataType, b: DataType): DataType {
  if (t.isFloating(a) || t.isFloating(b)) return t.DOUBLE;
  const [x, y] = [asDecimal(a), asDecimal(b)];
  if (t.isIntegral(a) && t.isIntegral(b)) return x.precision > y.precision ? a : b;
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  const scale = Math.min(Math.max(x.scale, y.scale), t.MAX_DECIMAL_PRECISION - whole);
  return t.decimalType(whole + scale, scale);
}

function commonNestedType(a: DataType, b: DataType): DataType | undefined {
  const [left, right] = [t.childFields(a), t.childFields(b)];
  if (a.kind !== b.kind || left.length !== right.length) return undefined;
  const names = (fields: typeof left) => fields.map(({ name }) => name.toLowerCase());
  const unnamed = (fields: typeof left) => fields.every(({ name }, at) => name === `col${at + 1}`);
  const reordered = names(left).some(
    (name, at) => name !== names(right)[at] && names(right).includes(name),
  );
  if (reordered) return undefined;
  const types = left.map((child, at) => commonType(child.type, right[at].type));
  if (!types.every((type) => type !== undefined)) return undefined;
  return t.withChildFields(
    a,
    (unnamed(left) ? right : left).map((child, at) => ({ ...child, type: types[at] })),
  );
}

/** Whether a value may be stored in a column, or passed to a function, of type `to` with no CAST. */
export function isAssignable(from: DataType, to: DataType): boolean {
  if (from.kind === "void") return true;
  if (intervalUnit(from) || intervalUnit(to)) return kindOf(from) === kindOf(to);
  if (t.isNested(from) || t.isNested(to)) {
    const [sources, targets] = [t.childFields(from), t.childFields(to)];
    const slots = from.kind === to.kind ? matchFields(sources, targets, "store") : undefined;
    return (
      slots?.every((slot, at) => slot < 0 || isAssignable(sources[slot].type, targets[at].type)) ??
      false
    );
  }
  const eitherIsText = from.kind === "string" || to.kind === "string";
  return caster(from, to) !== undefined && (eitherIsText || t.isNumeric(from) === t.isNumeric(to));
}
