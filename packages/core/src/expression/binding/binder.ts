import { isVarveError } from "#errors";
import {
  arrayType,
  BOOLEAN,
  DATE,
  STRING,
  TIMESTAMP,
  TIMESTAMP_NTZ,
} from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { literal, type BoundExpression } from "../bound.js";
import { invalid, syntaxError } from "../errors.js";
import { overloadsOf } from "../functions/registry.js";
import { typeName } from "../intervals.js";
import { checkDepth, isList, type Parameter, type Syntax } from "../syntax/tree.js";
import { applyNamed, isForm } from "./forms.js";
import { hasColumn, resolveColumn, subscript, type Scope } from "./names.js";
import { asBoolean, call, cast, folded, inCommonType, negate } from "./nodes.js";

type CallSyntax = Extract<Syntax, { kind: "call" }>;

const CLOCKS = new Map<string, DataType>([
  ["current_date", DATE],
  ["curdate", DATE],
  ["current_timestamp", TIMESTAMP],
  ["now", TIMESTAMP],
  ["localtimestamp", TIMESTAMP_NTZ],
]);
const WITH_LAMBDA = ["transform", "filter", "exists", "forall"];

/** Resolves the names and types of one expression. The clock is read once, for all of its rows. */
export class Binder {
  isVolatile = false;
  private readonly now = literal(TIMESTAMP, BigInt(Date.now()) * 1000n);
  private readonly variables: { name: string; type: DataType }[] = [];
  private depth = 0;

  constructor(
    private readonly source: string,
    private readonly scope: Scope,
  ) {}

  bind(syntax: Syntax): BoundExpression {
    checkDepth(++this.depth);
    try {
      return this.build(syntax);
    } catch (error) {
      if (!isVarveError(error, "INVALID_EXPRESSION") || error.details.position) throw error;
      throw syntaxError(this.source, syntax.start, error.message);
    } finally {
      this.depth--;
    }
  }

  private build(syntax: Syntax): BoundExpression {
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
        throw invalid(`A lambda belongs in one of: ${WITH_LAMBDA.join(", ")}.`);
    }
  }

  private name(parts: readonly string[]): BoundExpression {
    const first = parts[0].toLowerCase();
    const variable = this.variables.findLast(({ name }) => name === first);
    if (first.startsWith("current_") && CLOCKS.has(first) && !hasColumn(this.scope, first)) {
      return this.clock(first);
    }
    const [base, used] = variable
      ? [{ kind: "variable", ...variable } as const, 1]
      : resolveColumn(this.scope, parts);
    return parts
      .slice(used)
      .reduce((parent, part) => subscript(parent, literal(STRING, part)), base);
  }

  private clock(name: string): BoundExpression {
    this.isVolatile = true;
    return cast(this.now, CLOCKS.get(name)!);
  }

  private call({ name, args }: CallSyntax): BoundExpression {
    if (CLOCKS.has(name) && args.length === 0) return this.clock(name);
    if (name === "unix_timestamp" && args.length === 0) return call(name, [this.clock("now")]);
    if (WITH_LAMBDA.includes(name)) return this.withLambda(name, args);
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

  private withLambda(name: string, [input, lambda, extra]: readonly Syntax[]): BoundExpression {
    if (lambda?.kind !== "lambda" || extra) throw invalid(`Write it as ${name}(array, x -> ...).`);
    const array = this.bind(input);
    if (array.type.kind !== "array")
      throw invalid(`${name} takes an array, not ${typeName(array.type)}.`);
    const variable = lambda.variable.toLowerCase();
    this.variables.push({ name: variable, type: array.type.element.type });
    const body = this.bind(lambda.body);
    this.variables.pop();
    const each = (result: BoundExpression) =>
      folded({
        kind: "transform",
        type: arrayType(result.type),
        variable,
        operands: [array, result],
      });
    if (name === "transform") return each(body);
    const results = each(asBoolean(body));
    if (name === "filter") return call("keep where", [array, results]);
    const found = call("array_contains", [results, literal(BOOLEAN, name === "exists")]);
    return name === "exists" ? found : negate(found);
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
