/** What the parts of the translator share. */
import { isVarveError } from "#errors";
import type { BoundExpression, ColumnReference } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import type { DataType } from "../../../schema/types.js";
import type { StatementText } from "../../statement-text.js";
import type { Resolved } from "../sources.js";
import type { Alias, Cte, TableReference } from "../syntax/tree.js";
import { ExpressionWriter } from "./expression-writer.js";

export interface Named {
  readonly name: string;
  readonly type: DataType;
}

export interface QueryColumn extends Named {
  /** Its name in DuckDB's SQL, which is unique in the whole query. */
  readonly id: string;
  /** The name of its table, or the alias. */
  readonly qualifier: readonly string[];
  /** Set for one side's key of a join with USING, which only a qualified name finds. */
  readonly isHidden?: boolean;
}

/** Something that can follow FROM in DuckDB's SQL, or else a whole query. */
export interface Relation {
  readonly sql: string;
  readonly columns: readonly QueryColumn[];
}

/** A column that a dotted name starts with, and how many of the name's parts that took. */
export type Found = readonly [column: BoundExpression, parts: number];

export interface Context {
  readonly translation: Translation;
  readonly text: StatementText;
  /** Finds a name in the queries around a subquery. */
  readonly outer?: (parts: readonly string[]) => Found | undefined;
}

export interface Output {
  readonly name: string;
  readonly value: BoundExpression;
}

export const ONE_ROW: Relation = { sql: "(SELECT 1)", columns: [] };

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export function referenceTo({ id, name, type }: Named & { id: string }): ColumnReference {
  return { kind: "column", id, type, path: [name] };
}

export const outputOf = (column: QueryColumn): Output => ({
  name: column.name,
  value: referenceTo(column),
});

export const visible = (columns: readonly QueryColumn[]): QueryColumn[] =>
  columns.filter(({ isHidden }) => !isHidden);

export const idsOf = (columns: readonly QueryColumn[]): string =>
  columns.map(({ id }) => id).join(", ");

export function withAlias(columns: readonly QueryColumn[], alias: Alias): QueryColumn[] {
  const shown = visible(columns);
  if (alias.columns && alias.columns.length !== shown.length)
    throw invalid(`There are ${alias.columns.length} names for ${shown.length} columns.`);
  const qualifier = alias.name === undefined ? [] : [alias.name];
  return shown.map((column, at) => ({
    ...column,
    name: alias.columns?.[at] ?? column.name,
    qualifier,
  }));
}

/** Runs `step`, and gives its mistakes this place in the statement unless they have one. */
export function located<T>({ text }: Context, start: number, step: () => T): T {
  try {
    return step();
  } catch (error) {
    if (!isVarveError(error, "INVALID_EXPRESSION") || error.details.position) throw error;
    throw text.error(start, error.message);
  }
}

/** The state of translating one query. */
export class Translation {
  readonly writer = new ExpressionWriter();
  readonly now = Date.now();
  /** The name in DuckDB and the columns of each WITH query. */
  readonly ctes = new Map<Cte, Relation>();
  /** Whether rows can come out before all of the query's aggregates are done. */
  hasUnionAll = false;
  #count = 0;

  constructor(
    readonly sources: ReadonlyMap<TableReference, Resolved>,
    /** Whether to sum decimals in 64 bits where DuckDB would, which fails if they outgrow that. */
    readonly narrowSums: boolean,
  ) {}

  newName(): string {
    return `r${this.#count++}`;
  }

  /** The ids of one relation's columns share the part before the underscore. */
  newColumns(fields: readonly Named[], qualifier: readonly string[] = []): QueryColumn[] {
    const relation = this.newName();
    return fields.map(({ name, type }, at) => ({ name, type, qualifier, id: `${relation}_${at}` }));
  }

  /** Returns new columns for the outputs, and the items of a SELECT that computes them. */
  compute(outputs: readonly Output[]): { columns: QueryColumn[]; items: string[] } {
    const columns = this.newColumns(outputs.map(({ name, value }) => ({ name, type: value.type })));
    const items = outputs.map(
      ({ value }, at) => `${this.writer.write(value)} AS ${columns[at].id}`,
    );
    return { columns, items };
  }

  /** A relation with the input's rows and only these columns. */
  project(input: Relation, outputs: readonly Output[]): Relation {
    const { columns, items } = this.compute(outputs);
    return { sql: `(SELECT ${items.join(", ")} FROM ${input.sql})`, columns };
  }

  filter(input: Relation, condition: BoundExpression): Relation {
    return { ...input, sql: `(SELECT * FROM ${input.sql} WHERE ${this.writer.filter(condition)})` };
  }
}
