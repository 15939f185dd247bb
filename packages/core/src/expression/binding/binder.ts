import { isVarveError } from "#errors";
import {
  arrayType,
  DATE,
  isIntegral,
  STRING,
  TIMESTAMP,
  TIMESTAMP_NTZ,
} from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { literal, type BoundExpression } from "../bound.js";
import { invalid, syntaxError } from "../errors.js";
import { overloadsOf } from "../functions/registry.js";
import { checkDepth, isList, type Parameter, type Syntax } from "../syntax/tree.js";
import { applyNamed, isForm } from "./forms.js";
import { applyHigherOrder, HIGHER_ORDER_NAMES } from "./lambdas.js";
import { hasColumn, resolveColumn, subscript, type Scope } from "./names.js";
import { call, cast, inCommonType } from "./nodes.js";

type CallSyntax = Extract<Syntax, { kind: "call" }>;
type LambdaSyntax = Extract<Syntax, { kind: "lambda" }>;

export const CLOCKS = new Map<string, DataType>([
  ["current_date", DATE],
  ["curdate", DATE],
  ["current_timestamp", TIMESTAMP],
  ["now", TIMESTAMP],
  ["localtimestamp", TIMESTAMP_NTZ],
]);

/** Resolves the names and types of one expression. The clock is read once, for all of its rows. */
export class Binder {
  isVolatile = false;
  private readonly variables: (readonly [name: string, value: BoundExpression])[] = [];
  private depth = 0;

  constructor(
    private readonly source: string,
    private readonly scope: Scope,
    private readonly now = Date.now(),
  ) {}

  bind(syntax: Syntax): BoundExpression {
    checkDepth(++this.depth);
    try {
      const bound = this.build(syntax);
      const isComputed =
        bound.kind === "literal" && syntax.kind !== "value" && isIntegral(bound.type);
      return isComputed ? { ...bound, isComputed } : bound;
    } catch (error) {
      if (!isVarveError(error, "INVALID_EXPRESSION") || error.details.position) throw error;
      throw syntaxError(this.source, syntax.start, error.message);
    } finally {
      this.depth--;
    }
  }

  protected build(syntax: Syntax): BoundExpression {
    switch (syntax.kind) {
      case "value":
        return valueOf(syntax.value);
      case "name":
        return this.name(syntax.parts);
      case "cast":
        return cast(this.bind(syntax.operand), syntax.type, syntax.lenient ? "try" : "cast");
      case "call":
        return this.call(syntax);
      case "lambda":
        throw invalid(`A lambda belongs in one of: ${HIGHER_ORDER_NAMES.join(", ")}.`);
      case "query-part":
        throw invalid("Only a query can hold this.");
    }
  }

  protected hasColumn(name: string): boolean {
    return hasColumn(this.scope, name);
  }

  /** Resolves the column at the start of a dotted name. Also returns how many parts it used. */
  protected column(parts: readonly string[]): readonly [BoundExpression, number] {
    return resolveColumn(this.scope, parts);
  }

  private name(parts: readonly string[]): BoundExpression {
    const first = parts[0].toLowerCase();
    const variable = this.variables.findLast(([name]) => name === first);
    if (first.startsWith("current_") && CLOCKS.has(first) && !this.hasColumn(first)) {
      return this.clock(first);
    }
    const [base, used] = variable ? [variable[1], 1] : this.column(parts);
    return parts
      .slice(used)
      .reduce((parent, part) => subscript(parent, literal(STRING, part)), base);
  }

  private clock(name: string): BoundExpression {
    this.isVolatile = true;
    return cast(literal(TIMESTAMP, BigInt(this.now) * 1000n), CLOCKS.get(name)!);
  }

  private call({ name, args }: CallSyntax): BoundExpression {
    if (CLOCKS.has(name) && args.length === 0) return this.clock(name);
    if (name === "unix_timestamp" && args.length === 0) return call(name, [this.clock("now")]);
    if (HIGHER_ORDER_NAMES.includes(name)) return this.higherOrder(name, args);
    const overloads = overloadsOf(name);
    if (overloads.length === 0 && !isForm(name)) {
      throw invalid(`Varve has no function ${name}${CLOCKS.has(name) ? " with arguments" : ""}.`);
    }
    if (overloads.some(({ volatile }) => volatile)) this.isVolatile = true;
    const [, list] = args;
    if (name === "in" && args.length === 2 && list.kind === "value" && isList(list.value)) {
      return applyNamed(name, [this.bind(args[0])].concat(list.value.map(valueOf)));
    }
    return applyNamed(
      name,
      args.map((arg) => this.bind(arg)),
    );
  }

  /** Binds a lambda's body, with each of its parameters standing for one of `values`. */
  private applied(lambda: LambdaSyntax, values: readonly BoundExpression[]): BoundExpression {
    const { length } = this.variables;
    lambda.variables.forEach((name, at) => this.variables.push([name.toLowerCase(), values[at]]));
    const body = this.bind(lambda.body);
    this.variables.length = length;
    return body;
  }

  private higherOrder(name: string, args: readonly Syntax[]): BoundExpression {
    const values = args.filter(({ kind }) => kind !== "lambda").map((arg) => this.bind(arg));
    const lambdas = args
      .filter((arg) => arg.kind === "lambda")
      .map((lambda) => ({
        arity: lambda.variables.length,
        variable: `${lambda.variables[0]} ${this.variables.length}`,
        apply: (given: readonly BoundExpression[]) => this.applied(lambda, given),
      }));
    return applyHigherOrder(name, values, lambdas);
  }
}

export function valueOf(parameter: Parameter): BoundExpression {
  if (!isList(parameter)) return parameter;
  const items = inCommonType(parameter.map(valueOf));
  if (items.length === 0 || items.some(({ kind }) => kind !== "literal"))
    return call("array", items);
  return literal(
    arrayType(items[0].type),
    items.map((item) => (item.kind === "literal" ? item.value : null)),
  );
}
