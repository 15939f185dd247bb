/**
 * Rewrites a query's text for DuckDB. Varve only tokenizes it, and replaces what DuckDB does not
 * know: time travel, `table_changes`, backticks, two of Spark's literals, and arrays bound to an
 * IN.
 */
import type { Literal } from "../../expression/bound.js";
import { Cursor, keyOf } from "../../expression/syntax/cursor.js";
import { readTypedLiteral } from "../../expression/syntax/literals.js";
import { isList, type Parameter } from "../../expression/syntax/tree.js";
import type { Token } from "../../schema/sql-tokenizer.js";
import { quoteIdentifier } from "../duckdb/to-duckdb.js";
import type { StatementText } from "../statement-text.js";
import { readAsOf, type AsOf } from "../time-travel.js";
import { withDoubles } from "./doubles.js";

/** Replaces a range of the statement with text and parameters. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly parts: readonly (string | { readonly value: Parameter })[];
}

export interface Rendered {
  readonly sql: string;
  /** Maps an offset in `sql` back to an offset in the user's statement. */
  sourceOffset(offset: number): number;
}

const DOLLAR_QUOTE = /\$(?:[a-z_]\w*)?\$/iy;

export class QueryText {
  readonly start: number;
  readonly end: number;
  readonly edits: Edit[] = [];
  /** The AS OF clauses, by the offset at which their table's name ends. */
  readonly asOfs = new Map<number, AsOf>();
  /** The arguments of each `table_changes`, by the offset at which it starts. */
  readonly changeCalls = new Map<number, { readonly args: Literal[]; readonly end: number }>();
  /** The offsets at which a table's name takes no alias. */
  readonly aliasless = new Set<number>();
  /** The last token, if it is a name that could be an alias. */
  alias: string | undefined;

  /** Reads from the statement's cursor up to its end, or to `stopAt` outside any bracket. */
  constructor(
    readonly text: StatementText,
    private readonly prefix = "",
    stopAt?: string,
    private readonly suffix = "",
  ) {
    this.start = text.cursor.token.start;
    const cursor = new Cursor(text.source, this.start, false);
    let keys = ["", ""];
    for (
      let depth = 0;
      !cursor.atEnd && cursor.key !== ";" && (depth > 0 || cursor.key !== stopAt);
    ) {
      const { key, token } = cursor;
      depth += key === "(" ? 1 : key === ")" ? -1 : 0;
      if (this.takeAsOf(cursor)) continue;
      this.blankGap(cursor);
      if (["TABLE", "SUMMARIZE", "DESCRIBE"].includes(keys[1])) this.aliasless.add(token.start);
      // The names of `AS alias(columns)` are inside brackets, and the alias is before them.
      if (depth === 0 && key !== ")")
        this.alias =
          token.kind === "word" || token.kind === "name" || token.kind === "string"
            ? token.text
            : undefined;
      this.take(cursor, keys);
      keys = [keys[1], key];
    }
    this.end = cursor.consumedTo;
    text.cursor.moveTo(this.end);
  }

  /**
   * Returns the SQL for DuckDB. An edit in `more` overrides any of this query's own that it covers.
   */
  render(more: readonly Edit[], write: (value: Parameter, index: number) => string): Rendered {
    const { source } = this.text;
    const own = this.edits.filter(
      ({ start }) => !more.some((edit) => edit.start <= start && start < edit.end),
    );
    const marks = [{ at: this.prefix.length, from: this.start, limit: Infinity }];
    let sql = this.prefix;
    let copiedTo = this.start;
    let index = 0;
    for (const { start, end, parts } of [...own, ...more].sort((a, b) => a.start - b.start)) {
      sql += source.slice(copiedTo, start);
      marks.push({ at: sql.length, from: start, limit: 0 });
      sql += parts
        .map((part) => (typeof part === "string" ? part : write(part.value, index++)))
        .join("");
      marks.push({ at: sql.length, from: (copiedTo = end), limit: Infinity });
    }
    const sourceOffset = (offset: number) => {
      const mark = marks.findLast(({ at }) => at <= offset);
      return mark ? mark.from + Math.min(offset - mark.at, mark.limit) : this.start;
    };
    return { sql: sql + source.slice(copiedTo, this.end) + this.suffix, sourceOffset };
  }

  /** The bound parameters, in the order in which `render` numbers them. */
  get parameters(): Parameter[] {
    const parts = this.edits.flatMap((edit) => edit.parts);
    return parts.filter((part) => typeof part !== "string").map(({ value }) => value);
  }

  /**
   * Replaces comments and Unicode spaces between tokens with a space. DuckDB would rewrite such
   * spaces, which shifts its offsets, and a quote in a comment confuses that rewriting.
   */
  private blankGap({ consumedTo: start, token: { start: end } }: Cursor): void {
    if (/[^ \t\r\n]/.test(this.text.source.slice(start, end)))
      this.edits.push({ start, end, parts: [" "] });
  }

  private takeAsOf(cursor: Cursor): boolean {
    const start = cursor.consumedTo;
    const asOf =
      /^(?:FOR|VERSION|TIMESTAMP|SYSTEM_)/.test(cursor.key) && readAsOf(this.text, cursor);
    if (!asOf) return false;
    this.asOfs.set(start, asOf);
    this.edits.push({ start, end: cursor.consumedTo, parts: [" "] });
    return true;
  }

  private take(cursor: Cursor, previousKeys: readonly string[]): void {
    const { source } = this.text;
    const { token } = cursor;
    const { start, end } = token;
    DOLLAR_QUOTE.lastIndex = start;
    const quote = DOLLAR_QUOTE.exec(source)?.[0];
    if (quote) {
      const close = source.indexOf(quote, start + quote.length);
      if (close < 0) throw cursor.error(`This ${quote} is never closed.`);
      return cursor.moveTo(close + quote.length);
    }
    if (cursor.key === "E" && source[end] === "'")
      return cursor.moveTo(new Cursor(source, end).token.end);
    if (cursor.key === "X" && source[end] === "'") {
      // To DuckDB this would be text that starts with an x, and would silently match nothing.
      const value = readTypedLiteral(cursor)!;
      this.edits.push({ start, end: cursor.consumedTo, parts: [" ", { value }, " "] });
      return;
    }
    if (cursor.key === "TIMESTAMP_NTZ" && cursor.peek().kind === "string")
      this.edits.push({ start, end, parts: ["TIMESTAMP"] });
    if (cursor.accept("TABLE_CHANGES", "(")) {
      const args = cursor.list(() => this.text.constant(cursor));
      cursor.expect(")");
      this.changeCalls.set(start, { args, end: cursor.consumedTo });
      this.edits.push({ start, end: cursor.consumedTo, parts: ["table_changes "] });
      return;
    }
    if (token.kind === "name")
      this.edits.push({ start, end, parts: [quoteIdentifier(token.text)] });
    if (token.kind === "parameter")
      this.edits.push({
        start,
        end,
        parts: this.parameterParts(token, previousKeys, keyOf(cursor.peek())),
      });
    cursor.next();
  }

  /** After IN, an array becomes a parameter for each item. */
  private parameterParts(
    token: Token,
    [earlier, previous]: readonly string[],
    next: string,
  ): Edit["parts"] {
    const value = withDoubles(this.text.valueAt(token));
    const isBracketed = earlier === "IN" && previous === "(" && next === ")";
    if (!isList(value) || (previous !== "IN" && !isBracketed)) return [" ", { value }, " "];
    const items =
      value.length > 0
        ? value.flatMap((item) => [", ", { value: item }]).slice(1)
        : ["SELECT NULL WHERE false"];
    return isBracketed ? items : [" (", ...items, ")"];
  }
}
