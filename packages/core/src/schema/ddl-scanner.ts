import { VarveError } from "#errors";
import { keyOf, readToken, type Token } from "./sql-tokenizer.js";

/** A name may start with a digit, so `1d` is one here even though it also spells a number. */
const UNQUOTED_NAME = /^\w+$/;

/** Walks the SQL tokens of a schema or a type. Its errors are INVALID_SCHEMA. */
export class DdlScanner {
  private token: Token;

  constructor(private readonly text: string) {
    this.token = this.tokenAt(0);
  }

  get position(): number {
    return this.token.start;
  }

  get atEnd(): boolean {
    return this.token.kind === "end";
  }

  /** Consumes a keyword, in any case, or one punctuation mark. */
  accept(wanted: string): boolean {
    if (this.key !== wanted.toUpperCase()) return false;
    this.token = this.tokenAt(this.token.kind === "symbol" ? this.position + 1 : this.token.end);
    return true;
  }

  expect(...tokens: string[]): void {
    for (const token of tokens) if (!this.accept(token)) throw this.expected(`"${token}"`);
  }

  word(description: string): string {
    const { kind, text } = this.token;
    const isWord = kind === "word" || (kind === "number" && UNQUOTED_NAME.test(text));
    if (!isWord) throw this.expected(description);
    return this.next().text;
  }

  integer(): bigint {
    const isNegative = this.accept("-");
    if (!isNegative) this.accept("+");
    const { kind, text } = this.token;
    if (kind !== "number" || /\D/.test(text)) throw this.expected("a whole number");
    this.next();
    return isNegative ? -BigInt(text) : BigInt(text);
  }

  name(): string {
    if (this.token.kind === "name") return this.next().text;
    return this.word("a column name (in backticks, if it has spaces or punctuation)");
  }

  quotedText(): string {
    if (this.token.kind !== "string") throw this.expected("text between two quotes");
    return this.next().text;
  }

  /**
   * Returns a SQL expression as written, without parsing it. Outside brackets, it ends at one of
   * the characters in `stops`. Unless it is itself in brackets, the next column option ends it too.
   */
  expression(stops: string): string {
    const start = this.position;
    let end = start;
    let depth = 0;
    let previous = "";
    while (!this.atEnd) {
      const { key } = this;
      if (depth === 0 && this.token.kind === "symbol" && stops.includes(key)) break;
      if (depth === 0 && stops !== ")" && this.atColumnOption(previous)) break;
      if (key === "(" || key === "[") depth++;
      if ((key === ")" || key === "]") && --depth < 0) throw this.error(`unmatched "${key}"`);
      previous = key;
      end = this.next().end;
    }
    if (depth > 0) throw this.expected("a closing bracket");
    if (end === start) throw this.expected("an expression");
    return this.text.slice(start, end);
  }

  expected(description: string): VarveError {
    const { start, end } = this.token;
    const found = JSON.stringify(this.text.slice(start, Math.min(end, start + 40)));
    return this.error(`expected ${description}, but found ${this.atEnd ? "the end" : found}`);
  }

  error(problem: string, offset = this.position): VarveError {
    const nearby = JSON.stringify(this.text.slice(Math.max(0, offset - 25), offset + 25));
    const position = offset + 1;
    return new VarveError(
      "INVALID_SCHEMA",
      `Invalid schema at position ${position}, near ${nearby}: ${problem}.`,
      { details: { position } },
    );
  }

  /** A symbol counts by its first character, since the `>>` in `array<array<int>>` is two brackets. */
  private get key(): string {
    return this.token.kind === "symbol" ? this.token.text[0] : keyOf(this.token);
  }

  /** The NOT NULL of `x IS NOT NULL` belongs to the expression. */
  private atColumnOption(previous: string): boolean {
    if (this.key !== "NOT") return this.key === "COMMENT" || this.key === "GENERATED";
    return previous !== "IS" && keyOf(this.tokenAt(this.token.end)) === "NULL";
  }

  private next(): Token {
    const { token } = this;
    this.token = this.tokenAt(token.end);
    return token;
  }

  private tokenAt(offset: number): Token {
    const unclosed = (what: string, start: number) =>
      this.error(`this ${what} is never closed`, start);
    return readToken(this.text, offset, { unclosed });
  }
}
