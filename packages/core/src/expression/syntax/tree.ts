import { VarveError } from "#errors";
import type { DataType } from "../../schema/types.js";
import type { Literal } from "../bound.js";

/** How many brackets, operators and calls may lie inside one another. */
const MAX_DEPTH = 256;

/** A bound value. An array stays a list, for IN. */
export type Parameter = Literal | readonly Parameter[];

/** An expression as written. Operators and keyword forms are calls too, named in lower case. */
export type Syntax = { readonly start: number } & (
  | { readonly kind: "value"; readonly value: Parameter }
  | { readonly kind: "name"; readonly parts: readonly string[] }
  | { readonly kind: "call"; readonly name: string; readonly args: readonly Syntax[] }
  | {
      readonly kind: "cast";
      readonly operand: Syntax;
      readonly type: DataType;
      readonly lenient: boolean;
    }
  | { readonly kind: "lambda"; readonly variables: readonly string[]; readonly body: Syntax }
  /** A subquery, a window or the like. Only the parser and the binder of queries know its `node`. */
  | { readonly kind: "query-part"; readonly node: object }
);

export function isList(parameter: Parameter): parameter is readonly Parameter[] {
  return Array.isArray(parameter);
}

export function checkDepth(depth: number): void {
  if (depth <= MAX_DEPTH) return;
  throw new VarveError(
    "LIMIT_EXCEEDED",
    `The expression is nested more than ${MAX_DEPTH} levels deep. Flat lists of AND, OR and IN have no such limit.`,
  );
}
