/** Reads a FROM clause. */
import { keyOf } from "../../../expression/syntax/cursor.js";
import { checkDepth } from "../../../expression/syntax/tree.js";
import { readTableName } from "../../table-name.js";
import { readAsOf } from "../../time-travel.js";
import { atBracketedQuery, type ExpressionReader } from "./expressions.js";
import type { Alias, Cte, Join, RelationSyntax, TableReference } from "./tree.js";

const JOINS: readonly (readonly [words: string, type: Join["type"]])[] = [
  ["JOIN", "INNER"],
  ["INNER JOIN", "INNER"],
  ["CROSS JOIN", "INNER"],
  ...(["SEMI", "ANTI"] as const).flatMap((type) => [
    [`LEFT ${type} JOIN`, type] as const,
    [`${type} JOIN`, type] as const,
  ]),
  ...(["LEFT", "RIGHT", "FULL"] as const).flatMap((type) => [
    [`${type} OUTER JOIN`, type] as const,
    [`${type} JOIN`, type] as const,
  ]),
];

export class FromReader {
  /** Every table that has been named so far. */
  readonly references: TableReference[] = [];
  /** The WITH queries in scope, innermost last. */
  readonly ctes: Cte[] = [];
  /** The WITH queries that are still being read, so that a reference to one is recursion. */
  readonly unfinished = new Set<Cte>();
  private depth = 0;

  constructor(private readonly reader: ExpressionReader) {}

  from(): RelationSyntax {
    const { cursor } = this.reader;
    let left = this.joined(this.primary());
    for (;;) {
      const { start } = cursor.token;
      if (cursor.accept("LATERAL", "VIEW")) left = this.lateralView(left, start);
      else if (cursor.accept(",")) {
        const isLateral = cursor.accept("LATERAL");
        const right = isLateral ? this.primary() : this.joined(this.primary());
        left = this.joined({ kind: "join", type: "INNER", left, right, isLateral, start });
      } else return left;
    }
  }

  /** Reads a table, a subquery or the like, with its alias. */
  primary(): RelationSyntax {
    const { cursor } = this.reader;
    checkDepth(++this.depth);
    const input = this.unaliased();
    this.depth--;
    if (cursor.at("TABLESAMPLE"))
      throw cursor.error("TABLESAMPLE is not supported. Filter by rand(), or use LIMIT.");
    const aliased = this.aliased(input);
    if (readAsOf(this.reader.text, cursor))
      throw cursor.error(
        "AS OF must come right after the name of a table, before its alias.",
        input.start,
      );
    return aliased;
  }

  private aliased(input: RelationSyntax): RelationSyntax {
    const name = this.reader.alias();
    if (name === undefined) return input;
    const columns = this.reader.cursor.at("(") ? this.reader.names() : undefined;
    return { kind: "aliased", input, alias: { name, columns }, start: input.start };
  }

  private unaliased(): RelationSyntax {
    const { reader } = this;
    const { cursor, text } = reader;
    const { start } = cursor.token;
    if (atBracketedQuery(cursor)) return { kind: "query", query: reader.subquery(), start };
    if (cursor.at("(")) return reader.inBrackets(() => this.joined(this.primary()));
    if (cursor.accept("VALUES")) {
      const rows = reader
        .list()
        .map((row) => (row.kind === "call" && row.name === "struct" ? row.args : [row]));
      return { kind: "values", rows, start };
    }
    if (cursor.accept("TABLE_CHANGES")) {
      if (cursor.at("("))
        return this.table({
          changes: reader.inBrackets(() => cursor.list(() => text.constant())),
          start,
        });
      cursor.moveTo(start);
    }
    if (["FROM", "SELECT", "WHERE"].includes(cursor.key)) throw cursor.expected("a table");
    if (cursor.token.kind === "word" && keyOf(cursor.peek()) === "(")
      return { kind: "function", call: reader.expression(), start };
    const isPath = cursor.token.kind === "string";
    const name = readTableName(cursor);
    const isNamed = (cte: Cte) => cte.name.toLowerCase() === name.parts[0].toLowerCase();
    const cte = name.parts.length === 1 && !isPath ? this.ctes.findLast(isNamed) : undefined;
    if (cte) {
      cte.isRecursive ||= this.unfinished.has(cte);
      return { kind: "cte", cte, start };
    }
    if (cursor.at("AT", "("))
      throw cursor.error("AT is not supported. Write VERSION AS OF or TIMESTAMP AS OF.");
    return this.table({ name, asOf: readAsOf(text, cursor), start });
  }

  private table(reference: TableReference): RelationSyntax {
    this.references.push(reference);
    return { kind: "table", reference, start: reference.start };
  }

  private joined(first: RelationSyntax): RelationSyntax {
    const { reader } = this;
    const { cursor } = reader;
    for (let left = first; ;) {
      const { start } = cursor.token;
      if (cursor.at("PIVOT") || cursor.at("UNPIVOT")) {
        const isPivot = keyOf(cursor.next()) === "PIVOT";
        left = this.aliased(isPivot ? this.pivot(left, start) : this.unpivot(left, start));
        continue;
      }
      const isNatural = cursor.accept("NATURAL");
      const type = JOINS.find(([words]) => cursor.accept(...words.split(" ")))?.[1];
      if (!type && isNatural) throw cursor.expected("JOIN");
      if (!type) return left;
      const isLateral = cursor.accept("LATERAL");
      const join = { kind: "join", type, left, right: this.primary(), isLateral, start } as const;
      if (isNatural) left = { ...join, using: "natural" };
      else if (cursor.accept("USING")) left = { ...join, using: reader.names() };
      else left = { ...join, on: cursor.accept("ON") ? reader.expression() : undefined };
    }
  }

  private lateralView(input: RelationSyntax, start: number): RelationSyntax {
    const { reader } = this;
    const { cursor } = reader;
    const isOuter = cursor.accept("OUTER");
    const generator = reader.expression();
    const name = cursor.at("AS") ? undefined : reader.alias();
    const first = reader.alias();
    const rest = first !== undefined && cursor.accept(",") ? cursor.list(() => cursor.name()) : [];
    const alias: Alias = { name, columns: first === undefined ? undefined : [first, ...rest] };
    return { kind: "lateral view", input, isOuter, generator, alias, start };
  }

  private pivot(input: RelationSyntax, start: number): RelationSyntax {
    const { reader } = this;
    const { cursor } = reader;
    return reader.inBrackets(() => {
      const aggregates = cursor.list(() => reader.item());
      cursor.expect("FOR");
      const at = cursor.token.start;
      const name = cursor.name("one column to pivot on");
      cursor.expect("IN");
      const values = reader.inBrackets(() => cursor.list(() => reader.item()));
      const column = { kind: "name", parts: [name], start: at } as const;
      return { kind: "pivot", input, aggregates, column, values, start };
    });
  }

  private unpivot(input: RelationSyntax, start: number): RelationSyntax {
    const { reader } = this;
    const { cursor } = reader;
    const keepsNulls = !cursor.accept("EXCLUDE", "NULLS") && cursor.accept("INCLUDE", "NULLS");
    return reader.inBrackets(() => {
      const valueName = cursor.name("a name for the one column of values");
      cursor.expect("FOR");
      const labelName = cursor.name();
      cursor.expect("IN");
      const columns = reader.inBrackets(() => cursor.list(() => reader.item()));
      return { kind: "unpivot", input, keepsNulls, valueName, labelName, columns, start };
    });
  }
}
