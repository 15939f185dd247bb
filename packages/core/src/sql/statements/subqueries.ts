/**
 * Subqueries in a DELETE or an UPDATE. DuckDB runs each one first, and its result is bound as a
 * parameter.
 */
import { VarveError } from "#errors";
import { scalarsOf } from "../../columns/scalars.js";
import { literal, type Literal } from "../../expression/bound.js";
import { SqlExpression } from "../../expression/sql.js";
import { keyOf } from "../../expression/syntax/cursor.js";
import type { Parameter } from "../../expression/syntax/tree.js";
import { BOOLEAN } from "../../schema/data-types.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import { StatementText } from "../statement-text.js";
import type { Tables } from "../tables.js";

const MOST_IN_VALUES = 1_000_000;

interface Subquery {
  /** Where it lies in the statement, with its brackets and any EXISTS. */
  readonly start: number;
  readonly end: number;
  readonly isList: boolean;
  readonly isExists: boolean;
  readonly query: QueryText;
}

/**
 * Runs the subqueries in the rest of the statement, and returns the text with a parameter in place
 * of each.
 */
export async function answerSubqueries(
  text: StatementText,
  tables: Tables,
): Promise<{ text: StatementText; queries: Query[] }> {
  const resumeAt = text.cursor.consumedTo;
  const { subqueries, values } = readRest(text);
  const queries: Query[] = [];
  // In a script, other statements follow.
  let source = text.source.slice(0, text.cursor.token.start);
  for (const subquery of subqueries) {
    const { start, end } = subquery;
    queries.push(await Query.open(subquery.query, tables));
    values.set(start, await answerOf(subquery, queries.at(-1)!));
    // Pad with spaces, so that the offsets of later parameters and of errors do not change.
    const blanks = source.slice(start + 1, end).replace(/[^\n]/g, " ");
    source = `${source.slice(0, start)}?${blanks}${source.slice(end)}`;
  }
  const answered = new StatementText(new SqlExpression(source, values));
  answered.cursor.moveTo(resumeAt);
  return { text: answered, queries };
}

function readRest(text: StatementText) {
  const { cursor } = text;
  const subqueries: Subquery[] = [];
  const values = new Map<number, Parameter>();
  for (let previous = cursor.token; !cursor.atEnd && !cursor.at(";");) {
    const token = cursor.next();
    if (token.kind === "parameter") values.set(token.start, text.valueAt(token));
    if (keyOf(token) === "(" && ["SELECT", "WITH", "FROM"].includes(cursor.key)) {
      const isExists = keyOf(previous) === "EXISTS";
      const query = QueryText.read(text);
      cursor.expect(")");
      const { start } = isExists ? previous : token;
      subqueries.push({
        start,
        end: cursor.consumedTo,
        isList: keyOf(previous) === "IN",
        isExists,
        query,
      });
    }
    previous = token;
  }
  text.finish();
  return { subqueries, values };
}

async function answerOf({ start, isList, isExists, query: { text } }: Subquery, query: Query) {
  if (isExists) {
    for await (const { length } of query.columnBatches())
      if (length > 0) return literal(BOOLEAN, true);
    return literal(BOOLEAN, false);
  }
  const [{ type }, another] = await query.schema();
  if (another) throw text.error(start, "This subquery must give one column.");
  const values: Literal[] = [];
  for await (const { columns } of query.columnBatches()) {
    for (const value of scalarsOf(columns[0])) values.push(literal(type, value));
    if (!isList && values.length > 1) {
      throw new VarveError("QUERY_FAILED", "A subquery that stands for a value gave several rows.");
    }
    if (values.length > MOST_IN_VALUES) {
      throw new VarveError(
        "LIMIT_EXCEEDED",
        `A subquery after IN can give at most ${MOST_IN_VALUES} rows. Use MERGE, with the query as its source.`,
      );
    }
  }
  return isList ? values : (values[0] ?? literal(type, null));
}
