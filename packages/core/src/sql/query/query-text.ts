import type { StatementText } from "../statement-text.js";
import { QueryParser, selectAll } from "./syntax/parser.js";
import type { QuerySyntax, TableReference } from "./syntax/tree.js";

/** A query that has been parsed, and whose tables are not yet resolved. */
export class QueryText {
  private constructor(
    readonly text: StatementText,
    readonly syntax: QuerySyntax,
    /** The tables that it names, in the order of the text. */
    readonly references: readonly TableReference[],
    /** The name by which the rest of a statement refers to a relation. */
    readonly alias?: string,
  ) {}

  /** The same query, with these names for its columns. */
  withColumns(columns: readonly string[]): QueryText {
    const input = { kind: "query", query: this.syntax, start: 0 } as const;
    const body = selectAll({ kind: "aliased", input, alias: { columns }, start: 0 });
    return new QueryText(this.text, { ctes: [], body, orderBy: [] }, this.references);
  }

  /** Reads a query at the statement's cursor. */
  static read(text: StatementText): QueryText {
    const parser = new QueryParser(text);
    return new QueryText(text, parser.query(), parser.relations.references);
  }

  /** Reads a table or a subquery and its alias, as after the USING of a MERGE. */
  static readRelation(text: StatementText): QueryText {
    const { relations } = new QueryParser(text);
    const from = relations.primary();
    const table = from.kind === "table" && "name" in from.reference ? from.reference : undefined;
    const alias = from.kind === "aliased" ? from.alias.name : table?.name.parts.at(-1);
    const syntax = { ctes: [], body: selectAll(from), orderBy: [] };
    return new QueryText(text, syntax, relations.references, alias);
  }
}
