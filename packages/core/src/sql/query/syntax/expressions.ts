/** Reads the expressions of a query, which can also hold subqueries, aggregates and windows. */
import { literal } from "../../../expression/bound.js";
import { keyOf, type Cursor } from "../../../expression/syntax/cursor.js";
import { Parser } from "../../../expression/syntax/parser.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import { INTEGER } from "../../../schema/data-types.js";
import type { StatementText } from "../../statement-text.js";
import type * as tree from "./tree.js";

const FIRST_WORDS = ["SELECT", "WITH", "FROM", "VALUES", "TABLE"];
const AFTER_BRACKETED_QUERY = [")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT"];
/** The words that start a clause, and so are an alias only after AS. */
const CLAUSE_WORDS = new Set(
  `SELECT FROM WHERE GROUP HAVING WINDOW QUALIFY ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET UNION
  INTERSECT EXCEPT MINUS JOIN INNER LEFT RIGHT FULL CROSS SEMI ANTI NATURAL LATERAL ON USING PIVOT
  UNPIVOT TABLESAMPLE FOR`.split(/\s+/),
);

const part = (node: tree.QueryPart, start: number): Syntax => ({ kind: "query-part", node, start });

/** Whether the bracket at the cursor holds a query, and not a list or a join that starts with one. */
export function atBracketedQuery(cursor: Cursor): boolean {
  let [token, opened] = [cursor.token, 0];
  for (; keyOf(token) === "("; token = cursor.peek(token)) opened++;
  if (opened === 0 || !FIRST_WORDS.includes(keyOf(token))) return false;
  // A column can be named `values` or `table`.
  if (/^[,).[=<>]/.test(keyOf(cursor.peek(token)))) return false;
  for (let depth = opened; opened > 1 && token.kind !== "end"; token = cursor.peek(token)) {
    depth += keyOf(token) === "(" ? 1 : keyOf(token) === ")" ? -1 : 0;
    if (depth === opened) continue;
    if (depth < opened && !AFTER_BRACKETED_QUERY.includes(keyOf(cursor.peek(token)))) return false;
    opened = Math.min(opened, depth);
  }
  return true;
}

export class ExpressionReader extends Parser {
  constructor(
    readonly text: StatementText,
    private readonly readQuery: () => tree.QuerySyntax,
  ) {
    super(text.cursor, (token) => text.valueAt(token));
  }

  inBrackets<T>(read: () => T): T {
    this.cursor.expect("(");
    const found = read();
    this.cursor.expect(")");
    return found;
  }

  list(): Syntax[] {
    return this.cursor.list(() => this.expression());
  }

  names(): string[] {
    return this.inBrackets(() => this.cursor.list(() => this.cursor.name()));
  }

  subquery(): tree.QuerySyntax {
    return this.inBrackets(this.readQuery);
  }

  /** Reads `[AS] name`, if that comes next. */
  alias(): string | undefined {
    const { cursor } = this;
    const { kind } = cursor.token;
    const isName = kind === "name" || (kind === "word" && !CLAUSE_WORDS.has(cursor.key));
    if (!isName) return undefined;
    if (cursor.accept("AS") && cursor.token.kind === "string")
      throw cursor.error("Text in quotes is a string. Put a name in backticks.");
    return cursor.name("an alias");
  }

  item(): tree.Item {
    const { cursor } = this;
    const { start } = cursor.token;
    if (["SELECT", "FROM", "UNION", "JOIN"].includes(cursor.key))
      throw cursor.expected("an expression");
    const value = this.expression();
    const written = cursor.source.slice(start, cursor.consumedTo);
    if (cursor.at("AS", "(") && cursor.accept("AS"))
      return { value, written, aliases: this.names() };
    const alias = this.alias();
    return { value, written, aliases: alias === undefined ? undefined : [alias] };
  }

  /** Reads `*` or `name.*`, if that comes next. */
  star(): tree.Star | undefined {
    const { cursor } = this;
    const { start } = cursor.token;
    const qualifier: string[] = [];
    let { token } = cursor;
    while (["word", "name"].includes(token.kind) && keyOf(cursor.peek(token)) === ".") {
      qualifier.push(token.text);
      token = cursor.peek(cursor.peek(token));
    }
    if (keyOf(token) !== "*") return undefined;
    cursor.moveTo(token.end);
    let except: Syntax[] = [];
    if (cursor.at("EXCEPT", "(") && cursor.accept("EXCEPT")) {
      if (atBracketedQuery(cursor)) cursor.moveTo(token.end);
      else except = this.inBrackets(() => this.list());
    }
    return { qualifier, except, start };
  }

  orderBy(): tree.SortItem[] {
    const { cursor } = this;
    if (!cursor.accept("ORDER", "BY")) return [];
    return cursor.list(() => {
      const value = this.expression();
      const descending = !cursor.accept("ASC") && cursor.accept("DESC");
      const nullsFirst =
        cursor.accept("NULLS", "FIRST") || (!cursor.accept("NULLS", "LAST") && !descending);
      return { value, descending, nullsFirst };
    });
  }

  windowSpec(): tree.WindowSpec {
    const { cursor } = this;
    return this.inBrackets(() => {
      const partitionBy = cursor.accept("PARTITION", "BY") ? this.list() : [];
      const orderBy = this.orderBy();
      if (!cursor.at("ROWS") && !cursor.at("RANGE")) return { partitionBy, orderBy };
      const unit = keyOf(cursor.next());
      const isPair = cursor.accept("BETWEEN");
      const first = this.frameBound();
      if (isPair) cursor.expect("AND");
      const bounds = [first, isPair ? this.frameBound() : { words: "CURRENT ROW" }];
      return { partitionBy, orderBy, frame: { unit, bounds } };
    });
  }

  private frameBound(): tree.FrameBound {
    const { cursor } = this;
    if (cursor.accept("CURRENT", "ROW")) return { words: "CURRENT ROW" };
    const offset = cursor.accept("UNBOUNDED") ? undefined : this.expression();
    if (!cursor.at("PRECEDING") && !cursor.at("FOLLOWING"))
      throw cursor.expected("PRECEDING or FOLLOWING");
    return { offset, words: (offset ? "" : "UNBOUNDED ") + keyOf(cursor.next()) };
  }

  protected override primary(): Syntax {
    const { cursor } = this;
    const { start } = cursor.token;
    if (atBracketedQuery(cursor)) return part({ kind: "scalar", query: this.subquery() }, start);
    if (cursor.at("["))
      throw cursor.error("Write an array as array(1, 2), and not in square brackets.");
    if (cursor.accept("EXISTS")) {
      if (atBracketedQuery(cursor)) return part({ kind: "exists", query: this.subquery() }, start);
      cursor.moveTo(start);
    }
    if (cursor.accept("STRUCT", "(")) {
      const star = this.star();
      if (star && cursor.accept(")")) return part({ kind: "struct", star }, start);
      cursor.moveTo(start);
    }
    return super.primary();
  }

  protected override membership(operand: Syntax, start: number): Syntax {
    if (!atBracketedQuery(this.cursor)) return super.membership(operand, start);
    return part({ kind: "in", operand, query: this.subquery() }, start);
  }

  protected override call(written: string, start: number): Syntax {
    const { cursor } = this;
    const name = written.toLowerCase();
    cursor.expect("(");
    const distinct = cursor.accept("DISTINCT") || undefined;
    if (!distinct) cursor.accept("ALL");
    const countsRows = name === "count" && !distinct && cursor.accept("*");
    const one: Syntax = { kind: "value", value: literal(INTEGER, 1), start };
    const args = countsRows ? [one] : cursor.at(")") ? [] : this.list();
    cursor.expect(")");
    const clauses = { distinct, ...this.callClauses() };
    if (Object.values(clauses).every((clause) => clause === undefined))
      return { kind: "call", name, args, start };
    return part({ kind: "aggregate", name, args, ...clauses }, start);
  }

  private callClauses(): Partial<tree.AggregateCall> {
    const { cursor } = this;
    const withinGroup = cursor.accept("WITHIN", "GROUP")
      ? this.inBrackets(() => this.orderBy())
      : undefined;
    const filter = cursor.accept("FILTER", "(", "WHERE") ? this.expression() : undefined;
    if (filter) cursor.expect(")");
    const ignoreNulls =
      (!cursor.accept("RESPECT", "NULLS") && cursor.accept("IGNORE", "NULLS")) || undefined;
    if (!cursor.accept("OVER")) return { withinGroup, filter, ignoreNulls };
    const over = cursor.at("(") ? this.windowSpec() : cursor.name("a window");
    return { withinGroup, filter, ignoreNulls, over };
  }
}
