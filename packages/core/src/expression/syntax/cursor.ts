import type { VarveError } from "#errors";
import { keyOf, readToken, type Token, type TokenOptions } from "../../schema/sql-tokenizer.js";
import { syntaxError } from "../errors.js";

export { keyOf };

/** Walks SQL text a token at a time. Keywords are given in upper case and match in any. */
export class Cursor {
  token: Token;
  /** Where the last token that was consumed ends. */
  consumedTo: number;
  private readonly options: TokenOptions;

  constructor(
    readonly source: string,
    start = 0,
    escapes = true,
  ) {
    this.consumedTo = start;
    this.options = {
      escapes,
      unclosed: (what, offset) => this.error(`This ${what} is never closed.`, offset),
    };
    this.token = readToken(source, start, this.options);
  }

  /** The current token as an upper-case keyword or a symbol. It is empty for any other token. */
  get key(): string {
    return keyOf(this.token);
  }

  get atEnd(): boolean {
    return this.token.kind === "end";
  }

  peek(after = this.token): Token {
    return readToken(this.source, after.end, this.options);
  }

  next(): Token {
    const { token } = this;
    this.moveTo(token.end);
    return token;
  }

  moveTo(offset: number): void {
    this.consumedTo = offset;
    this.token = readToken(this.source, offset, this.options);
  }

  at(...keys: string[]): boolean {
    let { token } = this;
    return keys.every((key, index) => keyOf(index ? (token = this.peek(token)) : token) === key);
  }

  /** Consumes all of `keys` or none. */
  accept(...keys: string[]): boolean {
    if (!this.at(...keys)) return false;
    keys.forEach(() => this.next());
    return true;
  }

  expect(...keys: string[]): void {
    for (const key of keys) if (!this.accept(key)) throw this.expected(`"${key}"`);
  }

  name(description = "a name"): string {
    if (this.token.kind !== "word" && this.token.kind !== "name") throw this.expected(description);
    return this.next().text;
  }

  /** Reads one or more items, separated by commas. */
  list<T>(read: () => T): T[] {
    const items = [read()];
    while (this.accept(",")) items.push(read());
    return items;
  }

  expected(description: string): VarveError {
    const { start, end } = this.token;
    const found = JSON.stringify(this.source.slice(start, Math.min(end, start + 40)));
    return this.error(`Expected ${description}, but found ${this.atEnd ? "the end" : found}.`);
  }

  error(problem: string, offset = this.token.start): VarveError {
    return syntaxError(this.source, offset, problem);
  }
}
