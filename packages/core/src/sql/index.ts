/**
 * Spark SQL queries and statements on tables. Start at {@link sql}.
 *
 * @module varve/sql
 */
import { throwIfAborted } from "#errors";
import type { ExpressionInput } from "../expression/sql.js";
import { checkSqlOptions, type SqlOptions } from "./options.js";
import { SqlResult } from "./result.js";
import { StatementText } from "./statement-text.js";
import { runStatement } from "./statements/run-statement.js";
import { Tables } from "./tables.js";

export type { SqlOptions } from "./options.js";
export type { SqlOutcome, SqlResult } from "./result.js";
export { SqlSession, type ScriptOptions, type StatementOptions } from "./session.js";

/**
 * Runs one SQL statement. One that changes a table has committed when the promise resolves. A query
 * has then fixed its tables' versions, and runs on DuckDB each time that its result is read.
 *
 * @example
 * ```ts
 * const result = await sql("SELECT count(*) AS n FROM o WHERE day = ?", {
 *   tables: { o: "./orders" },
 *   params: ["2026-01-31"],
 * });
 * const [{ n }] = await result.toArray();
 * ```
 */
export async function sql<Row = Record<string, unknown>>(
  statement: ExpressionInput,
  options: SqlOptions = {},
): Promise<SqlResult<Row>> {
  checkSqlOptions(options);
  throwIfAborted(options.signal);
  const answer = await runStatement(
    new StatementText(statement, options.params),
    new Tables(options),
  );
  return new SqlResult(answer, options);
}
