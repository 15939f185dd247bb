/** Questions about a bound expression's shape. */
import type { FieldPath } from "../schema/types.js";
import { operandsOf, type BoundExpression, type ColumnReference } from "./bound.js";

/** The paths of the columns that an expression reads, each once, in order of appearance. */
export function referencedPaths(bound: BoundExpression): FieldPath[] {
  const paths = new Map<string, FieldPath>();
  const visit = (node: BoundExpression): void => {
    if (node.kind === "column") paths.set(JSON.stringify(node.path), node.path);
    operandsOf(node).forEach(visit);
  };
  visit(bound);
  return [...paths.values()];
}

/** The top-level columns that it reads. */
export function referencedColumns(bound: BoundExpression): string[] {
  return [...new Set(referencedPaths(bound).map(([name]) => name))];
}

/** The parts that AND joins, or else the expression alone. */
export function conjuncts(bound: BoundExpression): BoundExpression[] {
  return bound.kind === "and" ? bound.operands.flatMap(conjuncts) : [bound];
}

/** The two sides of `=` or `<=>`, which have one type. */
export function equalityOf(
  bound: BoundExpression,
): { left: BoundExpression; right: BoundExpression; nullSafe: boolean } | undefined {
  if (bound.kind !== "compare" || (bound.operator !== "=" && bound.operator !== "<=>"))
    return undefined;
  const [left, right] = bound.operands;
  return { left, right, nullSafe: bound.operator === "<=>" };
}

export function columnPathOf(bound: BoundExpression): FieldPath | undefined {
  return bound.kind === "column" ? bound.path : undefined;
}

export function replaceColumns(
  bound: BoundExpression,
  replace: (column: ColumnReference) => BoundExpression,
): BoundExpression {
  if (bound.kind === "column") return replace(bound);
  if (!("operands" in bound)) return bound;
  return { ...bound, operands: bound.operands.map((operand) => replaceColumns(operand, replace)) };
}

/** Removes the table qualifier, which is the first name, from each column's path. */
export function withoutRelation(bound: BoundExpression): BoundExpression {
  return replaceColumns(bound, (column) => ({ ...column, path: column.path.slice(1) }));
}

/**
 * False if it reads the clock or random values. Only the root that `bind` returned records this.
 */
export function isDeterministic(bound: BoundExpression): boolean {
  return !bound.volatile;
}
