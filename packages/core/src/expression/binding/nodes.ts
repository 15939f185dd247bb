/** Builds bound nodes, coercing their operands and folding constants. */
import { VarveError } from "#errors";
import { showValue } from "../../columns/value-errors.js";
import { BOOLEAN, isIntegral, sameType, STRING } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { constantOf, literal, operandsOf, type BoundExpression, type CastMode } from "../bound.js";
import { caster } from "../casts/cast.js";
import { commonTypeOf, isAssignable } from "../casts/coercion.js";
import { invalid, unlessFailing } from "../errors.js";
import { evaluateConstant } from "../evaluate.js";
import { definitionOf, overloadsOf } from "../functions/registry.js";
import { intervalUnit, kindOf, typeName } from "../intervals.js";
import { decimalLiteral } from "../syntax/literals.js";

/** BETWEEN and NULLIF use an operand twice, so nesting them doubles the work at each level. */
const MAX_PARTS = 1_000_000;
const MAX_ARGUMENTS = 10_000;
const sizes = new WeakMap<BoundExpression, number>();

export const partCount = (node: BoundExpression): number => sizes.get(node) ?? 1;

/**
 * Folds a node whose operands are constants. If that fails, the node is kept, because a CASE or an
 * AND around it may mean that it is never evaluated.
 */
export function folded(node: BoundExpression): BoundExpression {
  const operands = operandsOf(node);
  const size = operands.reduce((sum, operand) => sum + partCount(operand), 1);
  if (size > MAX_PARTS) {
    throw new VarveError(
      "LIMIT_EXCEEDED",
      `The expression has more than ${MAX_PARTS} parts. Simplify it.`,
    );
  }
  sizes.set(node, size);
  if (!operands.every(({ kind }) => kind === "literal")) return node;
  if (node.kind === "call" && definitionOf(node).volatile) return node;
  return unlessFailing(() => literal(node.type, evaluateConstant(node)), node);
}

export function cast(
  operand: BoundExpression,
  type: DataType,
  mode: CastMode = "cast",
): BoundExpression {
  const from = operand.type;
  if (sameType(from, type) && intervalUnit(from) === intervalUnit(type)) return operand;
  if (from.kind === "variant" && mode !== "store") {
    const args = [operand, literal(STRING, "$"), literal(STRING, typeName(type))];
    return call(mode === "try" ? "try_variant_get" : "variant_get", args);
  }
  const convert = caster(from, type, mode);
  if (!convert) throw invalid(`${typeName(from)} cannot be cast to ${typeName(type)}.`);
  const node = { kind: "cast", type, mode, operands: [operand] } as const;
  if (operand.kind !== "literal") return folded(node);
  return unlessFailing(() => literal(type, convert(operand.value)), node);
}

/**
 * Adds an implicit cast. An invalid string literal is refused here, rather than at the first row.
 */
export function coerce(operand: BoundExpression, type: DataType, mode?: CastMode): BoundExpression {
  const result = cast(operand, type, mode);
  const text = constantOf(operand);
  if (typeof text !== "string" || result.kind === "literal") return result;
  throw invalid(`${showValue(text)} is not a valid ${typeName(type)}.`);
}

export function asBoolean(operand: BoundExpression): BoundExpression {
  if (["boolean", "void", "string"].includes(operand.type.kind)) return coerce(operand, BOOLEAN);
  throw invalid(
    `Expected a condition, but this gives ${typeName(operand.type)}. Compare it with something.`,
  );
}

/** Treats a string parameter beside a decimal as a decimal, since decimals are read as strings. */
function withExactParameters(operands: readonly BoundExpression[]): readonly BoundExpression[] {
  if (!operands.some(({ type }) => type.kind === "decimal")) return operands;
  return operands.map((operand) =>
    operand.kind === "literal" && operand.isParameter
      ? (decimalLiteral(operand.value as string) ?? operand)
      : operand,
  );
}

/** Beside a decimal, an integer literal becomes a decimal of just its own digits, as in Spark. */
export function asOperatorOperands(operands: readonly BoundExpression[]): BoundExpression[] {
  const hasDecimal = operands.some(({ type }) => type.kind === "decimal");
  return withExactParameters(operands).map((operand) => {
    const value =
      operand.kind === "literal" && !operand.isComputed ? (operand.value as bigint | null) : null;
    const isWhole = isIntegral(operand.type) && kindOf(operand.type) === operand.type.kind;
    return hasDecimal && isWhole && value !== null ? decimalLiteral(String(value))! : operand;
  });
}

export function inCommonType(given: readonly BoundExpression[]): BoundExpression[] {
  const operands = withExactParameters(given);
  const type = commonTypeOf(operands.map((operand) => operand.type));
  if (type) return operands.map((operand) => coerce(operand, type));
  const names = new Set(operands.map((operand) => typeName(operand.type)));
  throw invalid(`These types do not go together: ${[...names].join(", ")}. Cast one of them.`);
}

export function call(name: string, args: readonly BoundExpression[]): BoundExpression {
  if (args.length > MAX_ARGUMENTS) {
    throw new VarveError("LIMIT_EXCEEDED", `A function takes at most ${MAX_ARGUMENTS} arguments.`);
  }
  for (const [overload, definition] of overloadsOf(name).entries()) {
    const signature = definition.signature(args);
    if (signature?.parameters.length !== args.length) continue;
    if (!args.every(({ type }, at) => isAssignable(type, signature.parameters[at]))) continue;
    const operands = args.map((arg, at) => coerce(arg, signature.parameters[at]));
    const node = { kind: "call", name, overload, type: signature.result, operands } as const;
    // Making the kernel checks constant patterns and units before any row is read.
    definition.kernel(node);
    return folded(node);
  }
  throw invalid(`${name} does not take (${args.map(({ type }) => typeName(type)).join(", ")}).`);
}

export function connective(kind: "and" | "or", parts: readonly BoundExpression[]): BoundExpression {
  const operands = parts
    .map(asBoolean)
    .flatMap((part) => (part.kind === kind ? part.operands : [part]));
  return operands.length === 1 ? operands[0] : folded({ kind, type: BOOLEAN, operands });
}

export function negate(part: BoundExpression): BoundExpression {
  return folded({ kind: "not", type: BOOLEAN, operands: [asBoolean(part)] });
}

export function isNull(operand: BoundExpression): BoundExpression {
  return folded({ kind: "is-null", type: BOOLEAN, operands: [operand] });
}

/** Builds a CASE. `parts` alternate between conditions and results, and end with the ELSE. */
export function caseOf(parts: readonly BoundExpression[]): BoundExpression {
  const isResult = (at: number) => at % 2 === 1 || at === parts.length - 1;
  const results = inCommonType(parts.filter((_, at) => isResult(at)));
  const operands = parts.map((part, at) => (isResult(at) ? results[at >> 1] : asBoolean(part)));
  return folded({ kind: "case", type: results[0].type, operands });
}

export function coalesce(parts: readonly BoundExpression[]): BoundExpression {
  const operands = inCommonType(parts);
  return folded({ kind: "coalesce", type: operands[0].type, operands });
}
