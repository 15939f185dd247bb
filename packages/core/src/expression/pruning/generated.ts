/**
 * Derives tests on generated columns from tests on their source columns, so that a filter on a
 * timestamp can prune a table that is partitioned by its date.
 *
 * Another engine computes a generated column in its session's time zone, which the table does not
 * record. So a test on a timestamp is first widened by the largest offset that any zone has from
 * UTC.
 */
import { isVarveError } from "#errors";
import type { Scalar } from "../../columns/column.js";
import { isFloating, isNested, isNumeric } from "../../schema/data-types.js";
import type { DataType, FieldPath, Schema } from "../../schema/types.js";
import { bindAssignment } from "../bind.js";
import { sortedDistinct, castKeepsOrder } from "../binding/comparisons.js";
import { constantOf, literal, type BoundExpression } from "../bound.js";
import { isDateOrTimestamp } from "../casts/cast.js";
import { unlessFailing } from "../errors.js";
import { evaluateConstant } from "../evaluate.js";
import { isDeterministic, referencedPaths, replaceColumns } from "../references.js";
import type { ColumnCondition, ColumnTest } from "../statistics.js";
import { somePass, ALWAYS, columnTest } from "./conditions.js";

interface Generated {
  readonly path: FieldPath;
  readonly type: DataType;
  readonly formula: BoundExpression;
  /** The path of the one column that it reads, as JSON. */
  readonly source: string;
}

const MAX_ZONE_OFFSET = 14n * 3_600_000_000n;
const MAX_MAPPED_VALUES = 1000;
const CALENDAR_PARTS = [["year"], ["month"], ["day", "dayofmonth"], ["hour"]];
const SORTABLE_FORMAT = /^yyyy(?:[-/_]?MM(?:[-/_]?dd(?:(?:[-/_ ]|'T')?HH(?:[-:]?mm)?)?)?)?$/;

/** A condition that holds wherever `condition` does, and tests the generated columns too. */
export function withGeneratedTests(condition: ColumnCondition, schema: Schema): ColumnCondition {
  const columns = generatedColumns(schema);
  const extend = (part: ColumnCondition): ColumnCondition => {
    if (part.kind === "opaque") return part;
    if (part.kind !== "test") return { kind: part.kind, operands: part.operands.map(extend) };
    const own = columns.filter(({ source }) => source === JSON.stringify(part.path));
    if (own.length === 0 || isFloating(part.type) || isNested(part.type)) return part;
    const derived = unlessFailing(() => derive(part, own), []);
    return { kind: "and", operands: [...derived, part] };
  };
  return columns.length > 0 ? extend(condition) : condition;
}

function generatedColumns(schema: Schema): Generated[] {
  return schema.flatMap((field) => {
    if (field.generated === undefined || isNested(field.type)) return [];
    try {
      const formula = bindAssignment(field.generated, schema, field);
      const paths = referencedPaths(formula);
      if (paths.length !== 1 || !isDeterministic(formula)) return [];
      return [{ path: [field.name], type: field.type, formula, source: JSON.stringify(paths[0]) }];
    } catch (error) {
      // An expression that Varve cannot evaluate gives no pruning, but must not stop the read.
      if (isVarveError(error)) return [];
      throw error;
    }
  });
}

function valueFor({ formula }: Generated, source: Scalar): Scalar {
  return evaluateConstant(replaceColumns(formula, ({ type }) => literal(type, source)));
}

/**
 * Tests a generated column. Delta stores an empty partition value as null, so a null may pass too.
 */
function tested(
  column: Generated,
  operator: ColumnTest["operator"],
  values: Scalar[],
): ColumnCondition {
  const present = sortedDistinct(
    column.type,
    values.filter((value) => value !== null),
  );
  const test = columnTest(column, operator, present);
  const passesEmpty = column.type.kind === "string" && somePass(test)({ constant: "" });
  if (!passesEmpty && !values.includes(null)) return test;
  const isNull = columnTest(column, "is-null");
  return present.length > 0 ? { kind: "or", operands: [test, isNull] } : isNull;
}

function derive(
  { operator, values, type }: ColumnTest,
  columns: readonly Generated[],
): ColumnCondition[] {
  const [first, last] = [values[0], values.at(-1)!];
  const step = (by: number) =>
    typeof first === "bigint" ? first + BigInt(by) : typeof first === "number" ? first + by : first;
  const limit = (side: "<=" | ">=", value: Scalar) =>
    limits(columns, side, widened(type, side, value));
  switch (operator) {
    case "is-null": {
      // If the source is a partition column too, its null may have been written as "".
      const sources = type.kind === "string" ? [null, ""] : [null];
      return columns.map((column) =>
        tested(
          column,
          "in",
          sources.map((source) => valueFor(column, source)),
        ),
      );
    }
    case "in": {
      const mapped =
        type.kind === "timestamp" || values.length > MAX_MAPPED_VALUES
          ? []
          : columns.filter(isZoneFree);
      const exact = mapped.map((column) =>
        tested(
          column,
          "in",
          values.map((value) => valueFor(column, value)),
        ),
      );
      return [...exact, ...limit(">=", first), ...limit("<=", last)];
    }
    case "<":
    case "<=":
      return limit("<=", operator === "<" ? step(-1) : first);
    case ">":
    case ">=":
      return limit(">=", operator === ">" ? step(1) : first);
    case "starts-with":
      return columns
        .filter(({ formula }) => isPrefix(formula))
        .map((column) => tested(column, "starts-with", [valueFor(column, first)]));
    default:
      return [];
  }
}

function isZoneFree({ formula }: Generated): boolean {
  const usesInstant = (node: BoundExpression): boolean =>
    node.type.kind === "timestamp" ||
    (node.kind === "call" && node.name.includes("unix")) ||
    ("operands" in node && node.operands.some(usesInstant));
  return !usesInstant(formula);
}

function widened(type: DataType, side: "<=" | ">=", value: Scalar): Scalar {
  if (type.kind !== "timestamp") return value;
  const moved = (value as bigint) + (side === "<=" ? MAX_ZONE_OFFSET : -MAX_ZONE_OFFSET);
  return BigInt.asIntN(64, moved) === moved ? moved : value;
}

function limits(
  columns: readonly Generated[],
  side: "<=" | ">=",
  value: Scalar,
): ColumnCondition[] {
  const conditions = columns
    .filter(({ formula }) => keepsOrder(formula))
    .map((column) => {
      const result = widened(column.type, side, valueFor(column, value));
      if (result === null) return ALWAYS;
      const condition = tested(column, side, [result]);
      if (column.formula.kind !== "call" || column.formula.name !== "date_format") return condition;
      // A year outside 0000 to 9999 is written with a sign, which sorts below the digits.
      if ((result as string) < "0") return ALWAYS;
      return { kind: "or", operands: [condition, columnTest(column, "<", ["0"])] } as const;
    });
  return [...conditions, calendarLimit(columns, side, value)];
}

/** Year, month, day and hour sort as one key, for as many of them as the table has. */
function calendarLimit(
  columns: readonly Generated[],
  side: "<=" | ">=",
  value: Scalar,
  level = 0,
): ColumnCondition {
  const column = columns.find(({ formula }) => {
    const part = formula.kind === "cast" && isNumeric(formula.type) ? formula.operands[0] : formula;
    return (
      part.kind === "call" &&
      CALENDAR_PARTS[level]?.includes(part.name) &&
      isBareTime(part.operands[0])
    );
  });
  if (!column) return ALWAYS;
  const values = [valueFor(column, value)];
  const finer = calendarLimit(columns, side, value, level + 1);
  const beyond = columnTest(column, side === "<=" ? "<" : ">", values);
  return {
    kind: "or",
    operands: [beyond, { kind: "and", operands: [columnTest(column, "in", values), finer] }],
  };
}

function isBareTime(node: BoundExpression): boolean {
  return (
    isDateOrTimestamp(node.type) &&
    (node.kind === "column" || (node.kind === "cast" && isBareTime(node.operands[0])))
  );
}

function isPrefix(node: BoundExpression): boolean {
  if (node.kind !== "call" || node.operands[0]?.kind !== "column" || node.type.kind !== "string")
    return false;
  const start = constantOf(node.operands[1]);
  return node.name === "left"
    ? start !== undefined
    : node.name === "substring" && (start === 0 || start === 1);
}

function keepsOrder(node: BoundExpression, isRoot = true): boolean {
  if (node.kind === "column") return true;
  if (node.kind === "cast") {
    return castKeepsOrder(node.operands[0].type, node.type) && keepsOrder(node.operands[0], false);
  }
  if (node.kind !== "call") return false;
  const [first, second] = node.operands;
  if (node.name === "year") return keepsOrder(first, false);
  if (node.name === "trunc") return second.kind === "literal" && keepsOrder(first, false);
  if (node.name === "date_trunc") return first.kind === "literal" && keepsOrder(second, false);
  if (node.name !== "date_format")
    return isPrefix(node) && node.operands.slice(1).every(({ kind }) => kind === "literal");
  const format = constantOf(second);
  return (
    isRoot && typeof format === "string" && SORTABLE_FORMAT.test(format) && keepsOrder(first, false)
  );
}
