/** A Pratt parser for Spark SQL expressions. */
import { BOOLEAN, STRING, VOID } from "../../schema/data-types.js";
import type { Token } from "../../schema/sql-tokenizer.js";
import { literal } from "../bound.js";
import { LONE_SURROGATE } from "../errors.js";
import { keyOf, type Cursor } from "./cursor.js";
import { readInterval } from "./interval-literals.js";
import { readKeywordCall } from "./keyword-calls.js";
import { numberLiteral, readType, readTypedLiteral } from "./literals.js";
import { checkDepth, type Parameter, type Syntax } from "./tree.js";

const [OR, AND, NOT, PREDICATE, COMPARISON] = [1, 2, 3, 4, 5];
const BINARY_LEVELS = [
  ["=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>"],
  ["|"],
  ["^"],
  ["&"],
  ["<<", ">>", ">>>"],
  ["+", "-", "||"],
  ["*", "/", "%", "DIV"],
];
const UNARY = COMPARISON + BINARY_LEVELS.length;
const MATCHERS = ["LIKE", "ILIKE", "RLIKE", "REGEXP"];
const POWERS = new Map<string, number>([
  ["OR", OR],
  ["AND", AND],
  ...["IS", "IN", "BETWEEN", ...MATCHERS].map((key) => [key, PREDICATE] as const),
  ...BINARY_LEVELS.flatMap((keys, level) => keys.map((key) => [key, COMPARISON + level] as const)),
]);
const CONSTANTS = new Map([
  ["NULL", literal(VOID, null)],
  ["TRUE", literal(BOOLEAN, true)],
  ["FALSE", literal(BOOLEAN, false)],
]);
const RESERVED = ["AND", "OR", "WHEN", "THEN", "ELSE", "WHERE"];

const call = (name: string, args: Syntax[], start: number): Syntax => {
  return { kind: "call", name: name.toLowerCase(), args, start };
};

/** Reads what follows the colon in `payload:items[0].name`, as a JSON path. */
function readVariantPath(cursor: Cursor): string {
  let path = cursor.at("[") ? "$" : `$['${cursor.name("a field name")}']`;
  for (;;) {
    if (cursor.accept(".")) path += `['${cursor.name("a field name")}']`;
    else if (cursor.accept("[")) {
      const { kind, text } = cursor.next();
      path += kind === "string" ? `['${text}']` : `[${text}]`;
      cursor.expect("]");
    } else return path;
  }
}

/** Reads one expression, and leaves the cursor on the first token that is no part of it. */
export function readExpression(cursor: Cursor, valueOf: (token: Token) => Parameter): Syntax {
  return new Parser(cursor, valueOf).expression();
}

/** The parser of queries extends the protected methods with subqueries, aggregates and windows. */
export class Parser {
  private depth = 0;

  constructor(
    readonly cursor: Cursor,
    private readonly valueOf: (token: Token) => Parameter,
  ) {}

  expression(minimum = OR): Syntax {
    const { cursor } = this;
    checkDepth(++this.depth);
    let left = this.prefixed();
    for (;;) {
      const { start } = cursor.token;
      const negated = cursor.at("NOT") && POWERS.get(keyOf(cursor.peek())) === PREDICATE;
      const power = negated ? PREDICATE : (POWERS.get(cursor.key) ?? 0);
      if (power < minimum) break;
      if (negated) cursor.next();
      const key = keyOf(cursor.next());
      if (power === PREDICATE) {
        left = this.predicate(key, left, start);
        if (negated) left = call("not", [left], start);
        continue;
      }
      const args = [left, this.expression(power + 1)];
      while ((power <= AND || key === "||") && cursor.accept(key)) {
        args.push(this.expression(power + 1));
      }
      left = call(key, args, start);
    }
    this.depth--;
    return left;
  }

  private predicate(key: string, left: Syntax, start: number): Syntax {
    const { cursor } = this;
    if (key === "IS") {
      const negated = cursor.accept("NOT");
      const test = this.isTest(left, start);
      return negated ? call("not", [test], start) : test;
    }
    if (key === "IN") return this.membership(left, start);
    if (key === "BETWEEN") {
      const low = this.expression(COMPARISON);
      cursor.expect("AND");
      return call("between", [left, low, this.expression(COMPARISON)], start);
    }
    if (["ANY", "SOME", "ALL"].some((quantifier) => cursor.at(quantifier, "("))) {
      const joiner = keyOf(cursor.next()) === "ALL" ? "and" : "or";
      const tests = this.bracketed().map((pattern) => call(key, [left, pattern], start));
      if (cursor.source.slice(start, start + 3).toUpperCase() !== "NOT")
        return call(joiner, tests, start);
      // The NOT in NOT LIKE ANY belongs to each pattern.
      return call(joiner === "and" ? "or" : "and", tests, start);
    }
    const args = [left, this.expression(COMPARISON)];
    if (cursor.accept("ESCAPE")) args.push(this.primary());
    return call(key, args, start);
  }

  protected membership(left: Syntax, start: number): Syntax {
    const { cursor } = this;
    const items = cursor.token.kind === "parameter" ? [this.primary()] : this.bracketed();
    if (items.length === 0) throw cursor.error("IN needs at least one value.", start);
    return call("in", [left].concat(items), start);
  }

  private isTest(left: Syntax, start: number): Syntax {
    const { cursor } = this;
    if (cursor.accept("NULL") || cursor.accept("UNKNOWN")) return call("isnull", [left], start);
    if (cursor.at("TRUE") || cursor.at("FALSE")) return call("<=>", [left, this.primary()], start);
    if (!cursor.accept("DISTINCT", "FROM"))
      throw cursor.expected("NULL, TRUE, FALSE or DISTINCT FROM");
    return call("not", [call("<=>", [left, this.expression(COMPARISON)], start)], start);
  }

  private prefixed(): Syntax {
    const { cursor } = this;
    const { start } = cursor.token;
    if (cursor.accept("NOT") || cursor.accept("!"))
      return call("not", [this.expression(NOT)], start);
    if (cursor.at("-") && cursor.peek().kind === "number") return this.postfixed(this.number());
    if (cursor.accept("-")) return call("negative", [this.expression(UNARY)], start);
    if (cursor.accept("+")) return call("positive", [this.expression(UNARY)], start);
    if (cursor.accept("~")) return call("~", [this.expression(UNARY)], start);
    return this.postfixed(this.primary());
  }

  private postfixed(operand: Syntax): Syntax {
    const { cursor } = this;
    for (;;) {
      const { start } = cursor.token;
      if (cursor.accept("[")) {
        operand = call("[]", [operand, this.expression()], start);
        cursor.expect("]");
      } else if (cursor.accept("::")) {
        operand = { kind: "cast", operand, type: readType(cursor), lenient: false, start };
      } else if (cursor.accept(":")) {
        const path: Syntax = {
          kind: "value",
          value: literal(STRING, readVariantPath(cursor)),
          start,
        };
        operand = call("variant_get", [operand, path], start);
      } else if (cursor.accept(".")) {
        const name = cursor.name("a field name");
        operand =
          operand.kind === "name"
            ? { ...operand, parts: [...operand.parts, name] }
            : call("[]", [operand, { kind: "value", value: literal(STRING, name), start }], start);
        if (operand.kind === "name") checkDepth(operand.parts.length);
      } else return operand;
    }
  }

  protected primary(): Syntax {
    const { cursor } = this;
    const { kind, start } = cursor.token;
    if (kind === "number") return this.number();
    if (kind === "parameter") return { kind: "value", value: this.valueOf(cursor.next()), start };
    if (kind === "string") {
      let text = "";
      while (cursor.token.kind === "string") text += cursor.next().text;
      if (!text.isWellFormed()) throw cursor.error(LONE_SURROGATE, start);
      return { kind: "value", value: literal(STRING, text), start };
    }
    if (cursor.at("(")) {
      const items = this.bracketed();
      if (cursor.at("->")) return this.lambda(items, start);
      if (items.length === 0) throw cursor.error("These brackets are empty.", start);
      return items.length === 1 ? items[0] : call("struct", items, start);
    }
    if (cursor.accept("CASE")) return this.caseExpression(start);
    const value = CONSTANTS.has(cursor.key)
      ? CONSTANTS.get(keyOf(cursor.next()))
      : (readTypedLiteral(cursor) ?? readInterval(cursor));
    return value ? { kind: "value", value, start } : this.named(start);
  }

  private named(start: number): Syntax {
    const { cursor } = this;
    if (RESERVED.includes(cursor.key)) throw cursor.expected("an expression");
    const name = cursor.name("an expression");
    const named: Syntax = { kind: "name", parts: [name], start };
    if (cursor.at("->")) return this.lambda([named], start);
    if (!cursor.at("(")) return named;
    const read = (valueOnly?: boolean) => this.expression(valueOnly ? COMPARISON : OR);
    return readKeywordCall(cursor, name, start, read) ?? this.call(name, start);
  }

  protected call(name: string, start: number): Syntax {
    return call(name, this.bracketed(), start);
  }

  private lambda(parameters: readonly Syntax[], start: number): Syntax {
    const { cursor } = this;
    const variables = parameters.map((parameter) => {
      if (parameter.kind === "name" && parameter.parts.length === 1) return parameter.parts[0];
      throw cursor.error("A lambda's parameter must be a name.", parameter.start);
    });
    cursor.expect("->");
    if (cursor.at(">")) throw cursor.error("Use get_json_object or variant_get in place of ->>.");
    return { kind: "lambda", variables, body: this.expression(), start };
  }

  private number(): Syntax {
    const { cursor } = this;
    const { start } = cursor.token;
    const value = numberLiteral((cursor.accept("-") ? "-" : "") + cursor.next().text);
    if (!value) throw cursor.error("This number does not fit its type.", start);
    return { kind: "value", value, start };
  }

  private bracketed(): Syntax[] {
    const { cursor } = this;
    cursor.expect("(");
    if (cursor.at("SELECT")) throw cursor.error("An expression cannot hold a subquery.");
    const items = cursor.at(")") ? [] : cursor.list(() => this.expression());
    cursor.expect(")");
    return items;
  }

  private caseExpression(start: number): Syntax {
    const { cursor } = this;
    const subject = cursor.at("WHEN") ? undefined : this.expression();
    const args: Syntax[] = [];
    do {
      cursor.expect("WHEN");
      const test = this.expression();
      cursor.expect("THEN");
      args.push(subject ? call("=", [subject, test], test.start) : test, this.expression());
    } while (cursor.at("WHEN"));
    const nothing: Syntax = { kind: "value", value: literal(VOID, null), start };
    args.push(cursor.accept("ELSE") ? this.expression() : nothing);
    cursor.expect("END");
    return call("case", args, start);
  }
}
