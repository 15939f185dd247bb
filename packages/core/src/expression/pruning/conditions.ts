/**
 * The two steps of data skipping.
 *
 * `conditionOf` rewrites a predicate as ANDs and ORs of tests on single columns, with NOT pushed
 * into the tests. A part that cannot be rewritten becomes `opaque`. `somePass` and `allPass` then
 * answer one test from a column's bounds. Pruning, whole-file deletes and conflict checks all read
 * bounds through them, so they agree about nulls, NaN and truncated strings.
 */
import type { Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { isNested, isFloating, isOrderable } from "../../schema/data-types.js";
import {
  constantOf,
  literal,
  operandsOf,
  type BoundExpression,
  type Call,
  type ColumnReference,
} from "../bound.js";
import { unlessFailing } from "../errors.js";
import { evaluateConstant } from "../evaluate.js";
import { likePrefix } from "../functions/like.js";
import { definitionOf } from "../functions/registry.js";
import { referencedPaths, replaceColumns } from "../references.js";
import type { ColumnCondition, ColumnTest, Statistics, ColumnBounds } from "../statistics.js";

/** Whether a condition holds for every row of a file or for none. Undefined if that is not known. */
type Decider = (statistics: Statistics) => boolean | undefined;

export const ALWAYS: ColumnCondition = { kind: "and", operands: [] };
const NEVER: ColumnCondition = { kind: "or", operands: [] };
const deciders = new WeakMap<ColumnCondition, Decider>();

export function columnTest(
  { path, type }: Pick<ColumnTest, "path" | "type">,
  operator: ColumnTest["operator"],
  values: readonly Scalar[] = [],
): ColumnTest {
  return { kind: "test", path, type, operator, values };
}

/**
 * Returns a way to evaluate an opaque condition on a file in which all of its columns are constant.
 */
export function deciderOf(opaque: ColumnCondition): Decider | undefined {
  return deciders.get(opaque);
}

/**
 * Returns a condition that holds for exactly the rows where `node` equals `wanted`. A row where
 * `node` is NULL satisfies neither the condition for true nor the one for false.
 */
export function conditionOf(node: BoundExpression, wanted: boolean): ColumnCondition {
  if (node.kind === "literal") return node.value === wanted ? ALWAYS : NEVER;
  if (node.kind === "column") return columnTest(node, "in", [wanted]);
  if (node.kind === "not") return conditionOf(node.operands[0], !wanted);
  if (node.kind === "and" || node.kind === "or") {
    const operands = node.operands.map((operand) => conditionOf(operand, wanted));
    return { kind: (node.kind === "and") === wanted ? "and" : "or", operands };
  }
  if (node.kind === "in" && node.hasNull && !wanted) return NEVER;
  const [column] = operandsOf(node);
  if (column?.kind !== "column") return opaque(node, wanted);
  const test = testOf(node, column);
  if (test) return wanted ? test : { ...test, operator: OPPOSITES[test.operator] };
  const prefix = node.kind === "call" && wanted ? prefixOf(node) : "";
  if (!prefix) return opaque(node, wanted);
  return {
    kind: "and",
    operands: [columnTest(column, "starts-with", [prefix]), opaque(node, wanted)],
  };
}

function testOf(node: BoundExpression, column: ColumnReference): ColumnTest | undefined {
  if (node.kind === "is-null") return columnTest(column, "is-null");
  if (isNested(column.type)) return undefined;
  if (node.kind === "in")
    return node.values.length > 0 ? columnTest(column, "in", node.values) : undefined;
  const value = constantOf(operandsOf(node)[1]);
  if (value == null) return undefined;
  if (node.kind === "call" && node.name === "startswith")
    return columnTest(column, "starts-with", [value]);
  if (node.kind !== "compare" || node.operator === "<=>") return undefined;
  const { operator } = node;
  return columnTest(column, operator === "=" ? "in" : operator === "<>" ? "not-in" : operator, [
    value,
  ]);
}

function prefixOf({ name, operands }: Call): string {
  const pattern = constantOf(operands[1]);
  return name === "like" && operands.length === 2 && typeof pattern === "string"
    ? likePrefix(pattern).prefix
    : "";
}

function isRandom(node: BoundExpression): boolean {
  return (
    (node.kind === "call" && definitionOf(node).volatile === true) ||
    operandsOf(node).some(isRandom)
  );
}

function opaque(node: BoundExpression, wanted: boolean): ColumnCondition {
  const condition = { kind: "opaque" } as const;
  if (isRandom(node)) return condition;
  const paths = referencedPaths(node);
  deciders.set(condition, (statistics) => {
    if (paths.some((path) => statistics.bounds(path)?.constant === undefined)) return undefined;
    const constant = replaceColumns(node, ({ type, path }) =>
      literal(type, statistics.bounds(path)!.constant!),
    );
    return unlessFailing(() => evaluateConstant(constant) === wanted, undefined);
  });
  return condition;
}

type Operator = ColumnTest["operator"];
type BoundsTest = (bounds: ColumnBounds) => boolean;

/** The negation of each operator, for values that are not null. */
export const OPPOSITES: Readonly<Record<Operator, Operator>> = {
  "is-null": "not-null",
  "not-null": "is-null",
  "<": ">=",
  "<=": ">",
  ">": "<=",
  ">=": "<",
  in: "not-in",
  "not-in": "in",
  "starts-with": "not-starts-with",
  "not-starts-with": "starts-with",
};

const mayHoldNulls: BoundsTest = ({ constant, hasNulls }) =>
  constant === undefined ? hasNulls !== false : constant === null;
const mayHoldValues: BoundsTest = ({ constant, hasValues }) =>
  constant === undefined ? hasValues !== false : constant !== null;

function startsWith(value: Scalar, prefix: Scalar): boolean {
  if (typeof value === "string") return value.startsWith(prefix as string);
  const start = prefix as Uint8Array;
  return Buffer.compare((value as Uint8Array).subarray(0, start.length), start) === 0;
}

/** Returns a test of bounds that is false only if no row can pass `test`. */
export function somePass(test: ColumnTest): BoundsTest {
  if (test.operator === "is-null") return mayHoldNulls;
  if (test.operator === "not-null" || !isOrderable(test.type)) return mayHoldValues;
  const inRange = rangeTest(test);
  return (bounds) => {
    if (!mayHoldValues(bounds)) return false;
    const { constant, min, max } = bounds;
    if (constant !== undefined) {
      return inRange({ min: constant, max: constant, hasNaN: Number.isNaN(constant) });
    }
    // If a writer put NaN in a bound, its other comparisons may be wrong too, so ignore both
    // bounds.
    return inRange(Number.isNaN(min) || Number.isNaN(max) ? {} : bounds);
  };
}

/** Returns a test of bounds that is true only if every row passes `test`. */
export function allPass(test: ColumnTest): BoundsTest {
  const someFail = somePass({ ...test, operator: OPPOSITES[test.operator] });
  return (bounds) => !someFail(bounds) && (test.operator === "is-null" || !mayHoldNulls(bounds));
}

function rangeTest({ type, operator, values }: ColumnTest): BoundsTest {
  const compare = scalarComparator(type);
  const [value] = values;
  const floating = isFloating(type);
  const mayHoldNaN = ({ hasNaN }: ColumnBounds) => floating && hasNaN !== false;
  const reaches = ({ max, maxIsPrefix }: ColumnBounds, limit: Scalar, strictly = false) =>
    max == null ||
    compare(max, limit) >= (strictly ? 1 : 0) ||
    (maxIsPrefix === true && startsWith(limit, max));
  const firstNotBelow = (min: Scalar | undefined) => {
    let [low, high] = [0, min == null ? 0 : values.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compare(values[middle], min!) < 0) low = middle + 1;
      else high = middle;
    }
    return values[low] as Scalar | undefined;
  };
  const listsNaN = Number.isNaN(values.at(-1));
  switch (operator) {
    case "<":
      return ({ min }) => min == null || compare(min, value) < 0;
    case "<=":
      return ({ min }) => min == null || compare(min, value) <= 0;
    case ">":
      return (bounds) => !listsNaN && (mayHoldNaN(bounds) || reaches(bounds, value, true));
    case ">=":
      return (bounds) => mayHoldNaN(bounds) || reaches(bounds, value);
    case "in":
      return (bounds) => {
        const candidate = firstNotBelow(bounds.min);
        return (
          (listsNaN && mayHoldNaN(bounds)) ||
          (candidate !== undefined && reaches(bounds, candidate))
        );
      };
    case "not-in":
      return (bounds) => {
        const { min, max, maxIsPrefix } = bounds;
        if (min == null || max == null || maxIsPrefix || compare(min, max) !== 0) return true;
        return (mayHoldNaN(bounds) && !listsNaN) || compare(firstNotBelow(min) ?? null, min) !== 0;
      };
    case "starts-with":
      return (bounds) => {
        const { min } = bounds;
        return (
          reaches(bounds, value) &&
          (min == null || compare(min, value) <= 0 || startsWith(min, value))
        );
      };
    default:
      return ({ min, max }) =>
        min == null || max == null || !startsWith(min, value) || !startsWith(max, value);
  }
}
