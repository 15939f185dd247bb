/** Binds SQL to a schema: resolves its names and types, and gives an expression to evaluate. */
import { VarveError } from "#errors";
import { childFields } from "../schema/data-types.js";
import type { DataType, Field, Schema } from "../schema/types.js";
import { Binder } from "./binding/binder.js";
import type { Scope } from "./binding/names.js";
import { asBoolean, coerce, connective } from "./binding/nodes.js";
import type { BoundExpression } from "./bound.js";
import { isAssignable } from "./casts/coercion.js";
import { invalid } from "./errors.js";
import { intervalUnit, typeName } from "./intervals.js";
import { refuseAmbiguousDay } from "./parameters.js";
import { displayText, parse, type ExpressionInput } from "./sql.js";

export { negate } from "./binding/nodes.js";
export { literal } from "./bound.js";

/** With `relations`, a bare name is looked for inside each relation, and refused if ambiguous. */
type BindOptions = Pick<Scope, "relations">;

function bindAs(
  input: ExpressionInput,
  scope: Scope,
  finish: (bound: BoundExpression) => BoundExpression,
): BoundExpression {
  const binder = new Binder(displayText(input), scope);
  const bound = finish(binder.bind(parse(input)));
  return binder.isVolatile ? { ...bound, volatile: true } : bound;
}

export function holdsInterval(type: DataType): boolean {
  return (
    intervalUnit(type) !== undefined || childFields(type).some((child) => holdsInterval(child.type))
  );
}

export function bind(
  input: ExpressionInput,
  fields: Schema,
  options?: BindOptions,
): BoundExpression {
  return bindAs(input, { ...options, fields }, (bound) => {
    if (!holdsInterval(bound.type)) return bound;
    throw invalid("An interval cannot be the result. Add it to a date, or cast it to a number.");
  });
}

export function bindPredicate(
  input: ExpressionInput,
  fields: Schema,
  options?: BindOptions,
): BoundExpression {
  return bindAs(input, { ...options, fields }, asBoolean);
}

/** Binds a value for `target`, converting it to that type by Spark's store assignment rules. */
export function bindAssignment(
  input: ExpressionInput,
  fields: Schema,
  target: Field,
  options?: BindOptions,
): BoundExpression {
  return bindAs(input, { ...options, fields }, (bound) => {
    refuseAmbiguousDay(bound, target.type);
    if (isAssignable(bound.type, target.type)) return coerce(bound, target.type, "store");
    const [from, to] = [bound.type, target.type].map(typeName);
    throw new VarveError(
      "INVALID_EXPRESSION",
      `Column "${target.name}" holds ${to}, but ${displayText(input).slice(0, 200)} gives ${from}. Cast it.`,
      { details: { column: target.name } },
    );
  });
}

export function allOf(parts: readonly BoundExpression[]): BoundExpression {
  return connective("and", parts);
}
