/**
 * Binds comparisons and IN, rewriting them as tests of a bare column where it can.
 *
 * If a cast or function never decreases, a range of its results comes from a range of its inputs,
 * which a binary search finds exactly. So `year(ts) = 2024` and `int_column > 1.5` become tests of
 * the column itself, which statistics can answer and the fast kernels can run.
 */
import type { Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { powerOfTen } from "../../columns/text/decimal.js";
import { BOOLEAN, isFloating, isIntegral, isNanos, isOrderable } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { constantOf, literal, type BoundExpression, type ComparisonOperator } from "../bound.js";
import { caster, isDateOrTimestamp, isNumber } from "../casts/cast.js";
import { asDecimal } from "../casts/coercion.js";
import { invalid } from "../errors.js";
import { definitionOf } from "../functions/registry.js";
import { typeName } from "../intervals.js";
import { bitsOf } from "../numbers.js";
import { refuseAmbiguousDay } from "../parameters.js";
import { asOperatorOperands, connective, folded, inCommonType, isNull, negate } from "./nodes.js";

const MIRRORED: Partial<Record<ComparisonOperator, ComparisonOperator>> = {
  "<": ">",
  "<=": ">=",
  ">": "<",
  ">=": "<=",
};
/** Past this many ranges, one look-up of the computed value is quicker than testing each. */
const MAX_RANGES = 32;

function requireOrder(type: DataType): void {
  if (!isOrderable(type)) throw invalid(`Values of type ${typeName(type)} cannot be compared.`);
}

export function comparison(
  operator: ComparisonOperator,
  a: BoundExpression,
  b: BoundExpression,
): BoundExpression {
  refuseAmbiguousDay(a, b.type);
  refuseAmbiguousDay(b, a.type);
  const [left, right] = inCommonType(asOperatorOperands([a, b]));
  requireOrder(left.type);
  if (left.kind === "literal" && right.kind !== "literal") {
    return comparison(MIRRORED[operator] ?? operator, right, left);
  }
  const value = constantOf(right);
  if (value === null) return operator === "<=>" ? isNull(left) : literal(BOOLEAN, null);
  if (value !== undefined && operator === "<=>") {
    return connective("and", [negate(isNull(left)), comparison("=", left, right)]);
  }
  const monotone = value === undefined ? undefined : asMonotone(left);
  if (monotone) return comparisonOfInput(operator, monotone, value!);
  return folded({ kind: "compare", type: BOOLEAN, operator, operands: [left, right] });
}

function comparisonOfInput(
  operator: ComparisonOperator,
  monotone: Monotone,
  value: Scalar,
): BoundExpression {
  const { first, last } = monotone.domain;
  const [from, past] = [false, true].map((strictly) => monotone.firstReaching(value, strictly));
  if (operator === "<") return inRange(monotone, first, from - 1n);
  if (operator === "<=") return inRange(monotone, first, past - 1n);
  if (operator === ">") return inRange(monotone, past, last);
  if (operator === ">=") return inRange(monotone, from, last);
  const equal = inRange(monotone, from, past - 1n);
  return operator === "<>" ? negate(equal) : equal;
}

/**
 * Tests whether the input is in a range. A null input gives null, even if the range is empty or
 * full.
 */
function inRange({ input, domain }: Monotone, low: bigint, high: bigint): BoundExpression {
  const test = (operator: ComparisonOperator, ordinal: bigint) =>
    comparison(operator, input, literal(input.type, domain.valueAt(ordinal)));
  if (low > high) return test(">", domain.last);
  if (low === high) return test("=", low);
  if (low === domain.first) return test("<=", high);
  return high === domain.last
    ? test(">=", low)
    : connective("and", [test(">=", low), test("<=", high)]);
}

export function sortedDistinct(type: DataType, values: readonly Scalar[]): Scalar[] {
  const compare = scalarComparator(type);
  return values
    .toSorted(compare)
    .filter((value, at, all) => at === 0 || compare(all[at - 1], value) !== 0);
}

export function inList(
  subject: BoundExpression,
  list: readonly BoundExpression[],
): BoundExpression {
  if (list.length === 0) return literal(BOOLEAN, false);
  for (const item of list) refuseAmbiguousDay(item, subject.type);
  const [operand, ...items] = inCommonType([subject, ...list]);
  requireOrder(operand.type);
  const constants = items.map(constantOf).filter((value) => value !== undefined);
  const computed = items
    .filter(({ kind }) => kind !== "literal")
    .map((item) => comparison("=", operand, item));
  const present = constants.filter((value) => value !== null);
  const tests =
    constants.length > 0 ? [inValues(operand, present, present.length < constants.length)] : [];
  return connective("or", tests.concat(computed));
}

function inValues(
  operand: BoundExpression,
  given: readonly Scalar[],
  hasNull: boolean,
): BoundExpression {
  const values = sortedDistinct(operand.type, given);
  const monotone = asMonotone(operand);
  const ranges =
    monotone &&
    values
      .map((value) => [
        monotone.firstReaching(value, false),
        monotone.firstReaching(value, true) - 1n,
      ])
      .filter(([low, high]) => low <= high);
  if (monotone && ranges?.every(([low, high]) => low === high)) {
    return inValues(
      monotone.input,
      ranges.map(([low]) => monotone.domain.valueAt(low)),
      hasNull,
    );
  }
  if (monotone && ranges && ranges.length <= MAX_RANGES) {
    const tests = ranges.map(([low, high]) => inRange(monotone, low, high));
    return connective("or", hasNull ? [...tests, literal(BOOLEAN, null)] : tests);
  }
  return folded({ kind: "in", type: BOOLEAN, operands: [operand], values, hasNull });
}

/** A type's values, numbered in their order. */
interface Domain {
  readonly first: bigint;
  readonly last: bigint;
  valueAt(ordinal: bigint): Scalar;
}

interface Monotone {
  readonly input: BoundExpression;
  readonly domain: Domain;
  /**
   * Finds the first input whose result is at least `value`, or above it with `strictly`. Returns
   * its ordinal, or `last + 1` if there is none.
   */
  firstReaching(value: Scalar, strictly: boolean): bigint;
}

/** The most days whose microseconds fit in 64 bits. */
const MAX_DAYS = 106_751_991n;
const FLOAT_INFINITY_BITS = 0x7f800000n;

function domainOf(type: DataType): Domain {
  if (type.kind === "float") {
    const view = new DataView(new ArrayBuffer(4));
    const valueAt = (ordinal: bigint) => {
      view.setUint32(0, Math.abs(Number(ordinal)));
      return ordinal < 0n ? -view.getFloat32(0) : view.getFloat32(0);
    };
    // One past infinity is NaN, which is also where it sorts.
    return { first: -FLOAT_INFINITY_BITS, last: FLOAT_INFINITY_BITS + 1n, valueAt };
  }
  if (type.kind === "date") return { first: -MAX_DAYS, last: MAX_DAYS, valueAt: Number };
  const size =
    type.kind === "decimal" ? powerOfTen(type.precision) : 1n << BigInt(bitsOf(type) - 1);
  const first = type.kind === "decimal" ? 1n - size : -size;
  return { first, last: size - 1n, valueAt: bitsOf(type) < 64 ? Number : BigInt };
}

/** Whether the cast keeps the order of values, and fails for none. */
export function castKeepsOrder(from: DataType, to: DataType): boolean {
  if (isDateOrTimestamp(from)) return isDateOrTimestamp(to);
  if (!isNumber(from) || !isNumber(to) || from.kind === "double") return false;
  if (isFloating(from) || isFloating(to)) return to.kind === "double";
  if (isIntegral(to)) return isIntegral(from) && bitsOf(from) <= bitsOf(to);
  const [source, target] = [asDecimal(from), asDecimal(to)];
  const spareDigits = target.precision - target.scale - (source.precision - source.scale);
  return spareDigits >= (target.scale < source.scale ? 1 : 0);
}

function mappingOf(node: BoundExpression): ((value: Scalar) => Scalar) | undefined {
  if (node.kind === "cast") {
    const from = node.operands[0].type;
    const dropsDigits = isNanos(from) && (isNanos(node.type) || isDateOrTimestamp(node.type));
    return dropsDigits || castKeepsOrder(from, node.type) ? caster(from, node.type) : undefined;
  }
  const isYear = node.kind === "call" && node.name === "year";
  return isYear ? (definitionOf(node).kernel(node) as (value: Scalar) => Scalar) : undefined;
}

function asMonotone(node: BoundExpression): Monotone | undefined {
  const map = mappingOf(node);
  if (!map || !("operands" in node)) return undefined;
  const [input] = node.operands;
  const domain = domainOf(input.type);
  const compare = scalarComparator(node.type);
  const firstReaching = (value: Scalar, strictly: boolean) => {
    let [low, high] = [domain.first, domain.last + 1n];
    while (low < high) {
      const middle = (low + high) >> 1n;
      const order = compare(map(domain.valueAt(middle)), value);
      if (order > 0 || (order === 0 && !strictly)) high = middle;
      else low = middle + 1n;
    }
    return low;
  };
  return { input, domain, firstReaching };
}
