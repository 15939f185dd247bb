/**
 * Translates the expressions in DuckDB's plan to Varve's, for filter pushdown. Only those that mean
 * exactly the same in both are translated, and DuckDB still applies the whole filter afterwards.
 */
import type { Scalar } from "../../columns/column.js";
import { parseUuid } from "../../columns/text/bytes.js";
import { comparison, inList, castKeepsOrder } from "../../expression/binding/comparisons.js";
import { subscript } from "../../expression/binding/names.js";
import { call, cast, connective, isNull, negate } from "../../expression/binding/nodes.js";
import {
  constantOf,
  literal,
  type BoundExpression,
  type ComparisonOperator,
} from "../../expression/bound.js";
import { isDateOrTimestamp } from "../../expression/casts/cast.js";
import { scaleOf } from "../../expression/numbers.js";
import * as t from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";

interface PlanType {
  readonly id: string;
  readonly type_info?: { readonly width?: number; readonly scale?: number };
}

export interface PlanValue {
  readonly type: PlanType;
  readonly is_null: boolean;
  readonly value?:
    | boolean
    | number
    | string
    | { readonly upper: number | string; readonly lower: number | string };
}

export interface PlanExpression {
  readonly expression_class: string;
  readonly type: string;
  readonly return_type?: PlanType;
  readonly index?: number;
  readonly name?: string;
  readonly value?: PlanValue;
  readonly children?: readonly PlanExpression[];
  readonly child?: PlanExpression;
  readonly left?: PlanExpression;
  readonly right?: PlanExpression;
  readonly input?: PlanExpression;
  readonly lower?: PlanExpression;
  readonly upper?: PlanExpression;
  readonly lower_inclusive?: boolean;
  readonly upper_inclusive?: boolean;
}

/** The translated expression, or undefined if Varve cannot evaluate it. */
export type Translated = BoundExpression | undefined;

const TYPES: Readonly<Partial<Record<string, DataType>>> = {
  BOOLEAN: t.BOOLEAN,
  TINYINT: t.BYTE,
  SMALLINT: t.SHORT,
  INTEGER: t.INTEGER,
  BIGINT: t.LONG,
  FLOAT: t.FLOAT,
  DOUBLE: t.DOUBLE,
  VARCHAR: t.STRING,
  UUID: t.UUID,
  DATE: t.DATE,
  TIME: t.TIME,
  TIMESTAMP: t.TIMESTAMP_NTZ,
  "TIMESTAMP WITH TIME ZONE": t.TIMESTAMP,
};
const COMPARISONS: Readonly<Partial<Record<string, ComparisonOperator>>> = {
  COMPARE_EQUAL: "=",
  COMPARE_NOTEQUAL: "<>",
  COMPARE_LESSTHAN: "<",
  COMPARE_LESSTHANOREQUALTO: "<=",
  COMPARE_GREATERTHAN: ">",
  COMPARE_GREATERTHANOREQUALTO: ">=",
  COMPARE_NOT_DISTINCT_FROM: "<=>",
};
const TEXT_TESTS: Readonly<Partial<Record<string, string>>> = {
  prefix: "startswith",
  starts_with: "startswith",
  suffix: "endswith",
  contains: "contains",
};
const TIME_PARTS = ["month", "day", "hour", "quarter"];

/**
 * Types with extra information, such as a collation or an alias, may compare differently and are
 * not translated.
 */
function typeOf({ id, type_info: info }: PlanType): DataType | undefined {
  if (id === "DECIMAL") return t.decimalType(info!.width!, info!.scale ?? 0);
  return info ? undefined : TYPES[id];
}

export function translateValue({
  type: planType,
  is_null: isMissing,
  value,
}: PlanValue): Translated {
  const type = typeOf(planType);
  if (!type || isMissing) return type && literal(type, null);
  const whole = () =>
    typeof value === "object" ? (BigInt(value.upper) << 64n) + BigInt(value.lower) : BigInt(value!);
  let scalar: Scalar | undefined;
  if (type.kind === "string") scalar = (value as string | undefined) ?? "";
  else if (type.kind === "boolean") scalar = value as boolean;
  else if (type.kind === "uuid")
    scalar = parseUuid(
      (whole() + 2n ** 127n)
        .toString(16)
        .padStart(32, "0")
        .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    );
  else if (["byte", "short", "integer", "date", "double"].includes(type.kind))
    scalar = Number(value);
  else scalar = type.kind === "float" ? Math.fround(Number(value)) : whole();
  return scalar === undefined ? undefined : literal(type, scalar);
}

export function isComparable(operands: readonly Translated[]): operands is BoundExpression[] {
  const [first] = operands;
  if (!first || t.isNested(first.type) || first.type.kind === "variant") return false;
  return operands.every((operand) => operand && t.sameType(operand.type, first.type));
}

/** Translates an expression of the plan. `inputs` are the output columns of the child operator. */
export function translate(expression: PlanExpression, inputs: readonly Translated[]): Translated {
  const {
    type,
    expression_class: kind,
    children,
    child,
    left,
    right,
    input,
    lower,
    upper,
  } = expression;
  if (kind === "BOUND_REF") return inputs[expression.index!];
  if (kind === "BOUND_CONSTANT") return translateValue(expression.value!);
  const operands = (
    children ?? [child, left, right, input, lower, upper].filter((part) => part !== undefined)
  ).map((part) => translate(part, inputs));
  if (operands.length === 0 || !operands.every((operand) => operand !== undefined))
    return undefined;
  const [first, second, third] = operands;
  if (kind === "BOUND_CAST") return translateCast(first, typeOf(expression.return_type!));
  if (kind === "BOUND_FUNCTION") return translateFunction(expression.name!, operands);
  if (kind === "BOUND_CONJUNCTION")
    return connective(type === "CONJUNCTION_AND" ? "and" : "or", operands);
  if (type === "OPERATOR_NOT") return negate(first);
  if (type === "OPERATOR_IS_NULL") return isNull(first);
  if (type === "OPERATOR_IS_NOT_NULL") return negate(isNull(first));
  if (!isComparable(operands)) return undefined;
  if (type === "COMPARE_IN") return inList(first, operands.slice(1));
  if (type === "COMPARE_NOT_IN") return negate(inList(first, operands.slice(1)));
  if (type === "COMPARE_DISTINCT_FROM") return negate(comparison("<=>", first, second));
  if (type === "COMPARE_BETWEEN") {
    const above = comparison(expression.lower_inclusive ? ">=" : ">", first, second);
    return connective("and", [
      above,
      comparison(expression.upper_inclusive ? "<=" : "<", first, third),
    ]);
  }
  const operator = COMPARISONS[type];
  return operator && comparison(operator, first, second);
}

/**
 * DuckDB and Varve round decimals differently, so a cast that could round one is not translated.
 */
function translateCast(operand: BoundExpression, type: DataType | undefined): Translated {
  if (!type || !castKeepsOrder(operand.type, type)) return undefined;
  const rounds =
    operand.type.kind === "decimal" &&
    (type.kind !== "decimal" || type.scale < scaleOf(operand.type));
  return rounds ? undefined : cast(operand, type);
}

function translateFunction(name: string, operands: readonly BoundExpression[]): Translated {
  const [first, second] = operands;
  if (
    name === "struct_extract" &&
    first.kind === "column" &&
    typeof constantOf(second) === "string"
  )
    return subscript(first, second);
  const test = Object.hasOwn(TEXT_TESTS, name) ? TEXT_TESTS[name] : undefined;
  if (test && operands.every(({ type }) => type.kind === "string")) return call(test, operands);
  if (operands.length > 1 || !isDateOrTimestamp(first.type)) return undefined;
  // For an instant before year 1, DuckDB gives the year of the era.
  const isPart = TIME_PARTS.includes(name) || (name === "year" && first.type.kind !== "timestamp");
  return isPart ? cast(call(name, operands), t.LONG) : undefined;
}
