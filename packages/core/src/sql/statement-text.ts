import type { VarveError } from "#errors";
import { bind } from "../expression/bind.js";
import type { Literal } from "../expression/bound.js";
import { invalid, syntaxError } from "../expression/errors.js";
import { evaluateConstant } from "../expression/evaluate.js";
import { toParameter } from "../expression/parameters.js";
import { displayText, SqlExpression, type ExpressionInput } from "../expression/sql.js";
import { Cursor } from "../expression/syntax/cursor.js";
import { readExpression } from "../expression/syntax/parser.js";
import type { Parameter } from "../expression/syntax/tree.js";
import type { Token } from "../schema/sql-tokenizer.js";
import type { SqlOptions } from "./options.js";

/** The text of a statement or a script, with a cursor on it, and the values that are bound to it. */
export class StatementText {
  readonly source: string;
  readonly cursor: Cursor;
  readonly #params: NonNullable<SqlOptions["params"]>;
  readonly #templated: ReadonlyMap<number, Parameter>;
  /** The parameter values that have been looked up, by the offset of their placeholder. */
  readonly #met = new Map<number, Parameter>();
  readonly #usedKeys = new Set<string>();
  #questionMarks = 0;
  #isScript = false;
  /** Where the current statement starts. */
  #start = 0;
  #line = 1;

  constructor(input: ExpressionInput, params: SqlOptions["params"] = []) {
    this.source = displayText(input);
    this.cursor = new Cursor(this.source);
    this.#params = params;
    this.#templated = typeof input === "string" ? new Map() : input.values;
  }

  /** The line on which a script's current statement starts. */
  get line(): number {
    return this.#line;
  }

  /** Lets statements follow each other. Their parameters are checked before the first one runs. */
  beginScript(): void {
    this.#isScript = true;
    if (this.#templated.size + Object.keys(this.#params).length === 0) return;
    for (const cursor = new Cursor(this.source); !cursor.atEnd; cursor.next())
      if (cursor.token.kind === "parameter") this.valueAt(cursor.token);
    this.#refuseUnusedValues();
  }

  /** Moves to a script's next statement, and returns whether there is one. */
  nextStatement(): boolean {
    const { cursor } = this;
    while (cursor.accept(";"));
    this.#line += this.source.slice(this.#start, cursor.token.start).split("\n").length - 1;
    this.#start = cursor.token.start;
    return !cursor.atEnd;
  }

  /**
   * Returns a placeholder's value. Each `?` is numbered when first seen, so call this in text
   * order.
   */
  valueAt({ start, text }: Token): Parameter {
    let value = this.#met.get(start) ?? this.#templated.get(start);
    if (!value) {
      const name = text === "?" ? String(++this.#questionMarks) : text.slice(1);
      const key = Array.isArray(this.#params) ? String(Number(name) - 1) : name;
      if (!Object.hasOwn(this.#params, key))
        throw this.error(start, `params has no value for this ${text}.`);
      value = toParameter((this.#params as Readonly<Record<string, unknown>>)[key]);
      this.#usedKeys.add(key);
    }
    this.#met.set(start, value);
    return value;
  }

  /** Reads a Spark SQL expression. */
  expression(cursor = this.cursor): SqlExpression {
    const { start } = cursor.token;
    const placeholders = new Map<number, Token>();
    readExpression(cursor, (token) => {
      placeholders.set(token.start, token);
      return this.valueAt(token);
    });
    const values = new Map<number, Parameter>();
    let text = "";
    let copiedTo = start;
    for (const placeholder of placeholders.values()) {
      text += this.source.slice(copiedTo, placeholder.start);
      values.set(text.length, this.valueAt(placeholder));
      text += "?";
      copiedTo = placeholder.end;
    }
    return new SqlExpression(text + this.source.slice(copiedTo, cursor.consumedTo), values);
  }

  /** Reads a constant expression, and evaluates it. */
  constant(cursor = this.cursor): Literal {
    const bound = bind(this.expression(cursor), []);
    return { kind: "literal", type: bound.type, value: evaluateConstant(bound) };
  }

  /** Reads text in quotes, or a bound string. */
  quoted(description: string): string {
    const { token } = this.cursor;
    if (token.kind === "string") return this.cursor.next().text;
    const value = token.kind === "parameter" && (this.valueAt(token) as Partial<Literal>).value;
    if (typeof value !== "string") throw this.cursor.expected(`${description} in quotes`);
    this.cursor.next();
    return value;
  }

  /** Throws if any text or parameter is unused. Call it before the statement changes anything. */
  finish(): void {
    const { cursor } = this;
    if (!cursor.atEnd && !cursor.at(";")) throw cursor.expected("the end of the statement");
    if (this.#isScript) return;
    while (cursor.accept(";"));
    if (!cursor.atEnd)
      throw cursor.error("Give one statement at a time, or run them as a script (--file).");
    this.#refuseUnusedValues();
  }

  #refuseUnusedValues(): void {
    for (const offset of this.#templated.keys()) {
      if (!this.#met.has(offset))
        throw this.error(
          offset,
          "A bound value lies inside quotes or a comment. Remove the quotes.",
        );
    }
    const unused = Object.keys(this.#params).find((key) => !this.#usedKeys.has(key));
    if (unused === undefined) return;
    const name = Array.isArray(this.#params) ? Number(unused) + 1 : unused;
    throw invalid(
      `The statement has no place for parameter ${name}. Is its ? or $${name} inside quotes?`,
    );
  }

  /** An offset of 0 stands for the statement as a whole. */
  error(offset: number, problem: string): VarveError {
    return syntaxError(this.source, offset || this.#start, problem);
  }
}
