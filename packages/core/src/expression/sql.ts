import { VarveError } from "#errors";
import { invalid, LONE_SURROGATE, syntaxError } from "./errors.js";
import { parameterText, toParameter } from "./parameters.js";
import { Cursor } from "./syntax/cursor.js";
import { readExpression } from "./syntax/parser.js";
import { isList, type Parameter, type Syntax } from "./syntax/tree.js";

/**
 * A Spark SQL expression with values bound to it. Make one with `expr`.
 *
 * @example
 * ```ts
 * const large: SqlExpression = expr`amount > ${100}`;
 * large.text; // "amount > ?"
 * ```
 */
export class SqlExpression {
  /** The SQL, with `?` for each bound value. */
  readonly text: string;
  /** @internal The bound values, by the offset of their `?` in `text`. */
  readonly values: ReadonlyMap<number, Parameter>;

  /** @internal */
  constructor(text: string, values: ReadonlyMap<number, Parameter> = new Map()) {
    this.text = text;
    this.values = values;
  }
}

/** A Spark SQL expression, either as a string or made with `expr`. */
export type ExpressionInput = string | SqlExpression;

const ONLY_A_NAME = /^`[^`]*`(?:\.?`[^`]*`)*$/;

/**
 * A template tag that builds a Spark SQL expression. Each `${value}` is bound as a parameter and
 * never becomes SQL text, so it is safe for untrusted input. Put no quotes around it.
 *
 * An array can be the list of an IN. Another `expr` is inserted as if it were in brackets.
 *
 * @example
 * ```ts
 * const recent = expr`placed > ${new Date("2026-02-01")}`;
 * await orders.delete({ where: expr`id IN ${[1, 2]} AND ${recent}` });
 * ```
 */
export function expr(strings: TemplateStringsArray, ...values: readonly unknown[]): SqlExpression {
  if (!Array.isArray(strings)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "Use expr as a template tag. For SQL in a string, use expr.raw.",
    );
  }
  // A part with an escape that JavaScript does not know, such as \1, has only its raw form.
  const part = (index: number) =>
    (strings as TemplateStringsArray)[index] ?? (strings as TemplateStringsArray).raw[index];
  let text = part(0);
  const bound = new Map<number, Parameter>();
  values.forEach((value, index) => {
    if (value instanceof SqlExpression) {
      const [open, close] = ONLY_A_NAME.test(value.text)
        ? ["", ""]
        : ["(", value.text.includes("--") ? "\n)" : ")"];
      for (const [offset, nested] of value.values)
        bound.set(text.length + open.length + offset, nested);
      text += open + value.text + close;
    } else {
      bound.set(text.length, toParameter(value));
      text += "?";
    }
    text += part(index + 1);
  });
  return new SqlExpression(text, bound);
}

/**
 * Makes an expression of SQL that is already in a string. Never pass it untrusted text.
 *
 * @example
 * ```ts
 * await orders.update({ set: { amount: expr.raw("amount * 2") }, where: "id = 1" });
 * ```
 */
expr.raw = (sql: string): SqlExpression => new SqlExpression(displayText(sql));

/**
 * Refers to a column whose name can hold any characters. Further names select fields of a struct.
 *
 * @example
 * ```ts
 * orders.scan({ where: expr`${expr.column("ship to", "city")} = ${"Oslo"}` });
 * ```
 */
expr.column = (name: string, ...fields: readonly string[]): SqlExpression =>
  new SqlExpression([name, ...fields].map(quoteName).join("."));

export function quoteName(name: string): string {
  if (typeof name !== "string")
    throw new VarveError("INVALID_ARGUMENT", "A column name must be a string.");
  return `\`${name.replaceAll("`", "``")}\``;
}

/** The SQL for messages, with `?` in place of each bound value. */
export function displayText(input: ExpressionInput): string {
  const text: unknown = input instanceof SqlExpression ? input.text : input;
  if (typeof text !== "string") {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "An expression must be SQL in a string, or come from expr.",
    );
  }
  if (!text.isWellFormed()) throw invalid(LONE_SURROGATE);
  return text;
}

/**
 * The SQL for a table's history, with `?` for every string and number, and no comments. History
 * outlives the rows, so it must not hold a value such as the address that a delete erased.
 */
export function withoutValues(input: ExpressionInput): string {
  const cursor = new Cursor(displayText(input));
  let text = "";
  while (!cursor.atEnd) {
    if (text !== "" && cursor.token.start > cursor.consumedTo) text += " ";
    const { kind, start, end } = cursor.next();
    text += kind === "string" || kind === "number" ? "?" : cursor.source.slice(start, end);
  }
  return text;
}

/** The SQL to store in a table, as for a constraint, with bound values written as literals. */
export function storedText(input: ExpressionInput): string {
  parse(input);
  if (typeof input === "string") return input;
  const { text, values } = input;
  let stored = "";
  let copiedTo = 0;
  for (const [offset, value] of values) {
    const before = text.slice(copiedTo, offset);
    const inList = isList(value) && /\bin\s*(\()?\s*$/i.exec(before);
    if (inList && value.length === 0)
      throw invalid("A stored expression cannot hold an empty IN list.");
    const written = inList ? value.map(parameterText).join(", ") : parameterText(value);
    stored += before + (inList && !inList[1] ? `(${written})` : written);
    copiedTo = offset + 1;
  }
  return stored + text.slice(copiedTo);
}

export function parse(input: ExpressionInput): Syntax {
  const cursor = new Cursor(displayText(input));
  const unused = new Map(typeof input === "string" ? [] : input.values);
  const syntax = readExpression(cursor, ({ start }) => {
    const value = unused.get(start);
    if (!unused.delete(start))
      throw cursor.error("No value is bound here. Use expr`... ${value}`.", start);
    return value!;
  });
  if (!cursor.atEnd) throw cursor.expected("an operator or the end");
  for (const offset of unused.keys()) {
    throw syntaxError(
      cursor.source,
      offset,
      "A bound value lies inside quotes or a comment. Remove the quotes.",
    );
  }
  return syntax;
}
