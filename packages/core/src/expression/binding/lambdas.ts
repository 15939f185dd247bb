/**
 * The functions that take lambdas. All but `aggregate` become a `transform` of one array. Where a
 * lambda has several parameters, that array holds structs, and each parameter is a field.
 */
import { arrayType, BOOLEAN, childFields, INTEGER, STRING } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { literal, type BoundExpression } from "../bound.js";
import { invalid } from "../errors.js";
import { typeName } from "../intervals.js";
import { asBoolean, call, folded, negate } from "./nodes.js";

type Values = readonly BoundExpression[];

interface Lambda {
  readonly arity: number;
  /** A name for its variable that no lambda around it has. */
  readonly variable: string;
  apply(values: Values): BoundExpression;
}

interface HigherOrder {
  /** Its arguments, for the message that says how to call it. */
  readonly usage: string;
  readonly inputs: number;
  readonly arities: readonly number[];
  build(inputs: Values, lambda: Lambda, finish?: Lambda): BoundExpression;
}

function elementOf({ type }: BoundExpression): DataType {
  if (type.kind === "array") return type.element.type;
  throw invalid(`Expected an array, but this gives ${typeName(type)}.`);
}

/** `finish` gets the lambda's result and its parameters, and gives the new element. */
function each(
  array: BoundExpression,
  lambda: Lambda,
  finish: (result: BoundExpression, parameters: Values) => BoundExpression = (result) => result,
): BoundExpression {
  const { variable } = lambda;
  const element = { kind: "variable", name: variable, type: elementOf(array) } as const;
  const parameters =
    lambda.arity === 1
      ? [element]
      : childFields(element.type).map((_, at) =>
          call("pick field", [element, literal(INTEGER, at)]),
        );
  const body = finish(lambda.apply(parameters), parameters);
  const type = arrayType(body.type);
  return folded({ kind: "transform", type, variable, operands: [array, body] });
}

const indexed = (array: BoundExpression, { arity }: Lambda) =>
  arity === 1 ? array : call("with indexes", [array]);
const entry = (key: BoundExpression, value: BoundExpression) =>
  call("named_struct", [literal(STRING, "key"), key, literal(STRING, "value"), value]);
const finds = (array: BoundExpression, lambda: Lambda, sought: boolean) =>
  call("array_contains", [each(array, lambda, asBoolean), literal(BOOLEAN, sought)]);

const ofArray = (arities: number[], build: HigherOrder["build"]): HigherOrder => {
  return { usage: "array, x -> ...", inputs: 1, arities, build };
};

const ofEntries = (
  rebuild: (entries: BoundExpression, lambda: Lambda) => BoundExpression,
): HigherOrder => ({
  usage: "map, (key, value) -> ...",
  inputs: 1,
  arities: [2],
  build: ([map], lambda) => call("map_from_entries", [rebuild(call("map_entries", [map]), lambda)]),
});

const aggregate: HigherOrder = {
  usage: "array, start, (total, x) -> ... [, total -> ...]",
  inputs: 2,
  arities: [2],
  build([array, start], lambda, finish) {
    const [{ type }, { variable }, total] = [start, lambda, `${lambda.variable} total`];
    const step = lambda.apply([
      { kind: "variable", name: total, type },
      { kind: "variable", name: variable, type: elementOf(array) },
    ]);
    if (typeName(step.type) !== typeName(type)) {
      throw invalid(
        `The total starts as ${typeName(type)}, but the lambda gives ${typeName(step.type)}. Cast the start.`,
      );
    }
    const result = folded({ kind: "fold", type, total, variable, operands: [array, start, step] });
    if (!finish) return result;
    const finished = finish.apply([result]);
    const isNull = folded({ kind: "is-null", type: BOOLEAN, operands: [array] });
    const operands = [isNull, literal(finished.type, null), finished];
    return folded({ kind: "case", type: finished.type, operands });
  },
};

const HIGHER_ORDER: Readonly<Record<string, HigherOrder>> = {
  transform: ofArray([1, 2], ([array], lambda) => each(indexed(array, lambda), lambda)),
  filter: ofArray([1, 2], ([array], lambda) =>
    call("keep where", [array, each(indexed(array, lambda), lambda, asBoolean)]),
  ),
  exists: ofArray([1], ([array], lambda) => finds(array, lambda, true)),
  forall: ofArray([1], ([array], lambda) => negate(finds(array, lambda, false))),
  zip_with: {
    usage: "array, array, (x, y) -> ...",
    inputs: 2,
    arities: [2],
    build: (arrays, lambda) => each(call("arrays_zip", arrays), lambda),
  },
  aggregate,
  reduce: aggregate,
  map_filter: ofEntries((entries, lambda) =>
    call("keep where", [entries, each(entries, lambda, asBoolean)]),
  ),
  transform_keys: ofEntries((entries, lambda) =>
    each(entries, lambda, (key, [, value]) => entry(key, value)),
  ),
  transform_values: ofEntries((entries, lambda) =>
    each(entries, lambda, (value, [key]) => entry(key, value)),
  ),
};

export const HIGHER_ORDER_NAMES = Object.keys(HIGHER_ORDER);

export function applyHigherOrder(
  name: string,
  inputs: Values,
  [lambda, ...more]: readonly Lambda[],
): BoundExpression {
  const definition = HIGHER_ORDER[name];
  const isFinish = definition === aggregate && more.length === 1 && more[0].arity === 1;
  const fits = inputs.length === definition.inputs && definition.arities.includes(lambda?.arity);
  if (fits && (more.length === 0 || isFinish)) return definition.build(inputs, lambda, more[0]);
  throw invalid(`Write it as ${name}(${definition.usage}).`);
}
