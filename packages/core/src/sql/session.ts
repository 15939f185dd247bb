import { isVarveError, throwIfAborted, VarveError } from "#errors";
import { syntaxError } from "../expression/errors.js";
import type { ExpressionInput } from "../expression/sql.js";
import { checkOptions } from "../runtime/options.js";
import { checkSqlOptions, type SqlOptions } from "./options.js";
import { SqlResult } from "./result.js";
import { StatementText } from "./statement-text.js";
import { runStatement } from "./statements/run-statement.js";
import { Tables, type SessionNames } from "./tables.js";

/** What can differ from one statement of a session to the next. */
export type StatementOptions = Pick<SqlOptions, "params" | "signal" | "onProgress">;

export interface ScriptOptions extends StatementOptions {
  /** Gets each statement's result and first line. The next statement waits for it. */
  onResult?: (result: SqlResult, statement: { line: number }) => unknown;
}

const STATEMENT_OPTIONS = ["params", "signal", "onProgress"];

/**
 * Runs statements that share temporary views and a current namespace. It holds nothing that needs
 * closing, and is no transaction: each statement commits by itself.
 *
 * @example
 * ```ts
 * const session = new SqlSession({ tables: { orders: "./orders" } });
 * await session.sql("CREATE TEMP VIEW large AS SELECT * FROM orders WHERE amount > 100");
 * console.log(await (await session.sql("SELECT count(*) FROM large")).toArray());
 * ```
 */
export class SqlSession {
  readonly #options: SqlOptions;
  readonly #names: SessionNames = { defined: new Map() };

  constructor(options: SqlOptions = {}) {
    checkSqlOptions(options);
    this.#options = { ...options };
  }

  /**
   * Runs one statement, as the function `sql` does.
   *
   * @example
   * ```ts
   * await session.sql("DELETE FROM orders WHERE id = ?", { params: [7] });
   * ```
   */
  async sql<Row = Record<string, unknown>>(
    statement: ExpressionInput,
    options: StatementOptions = {},
  ): Promise<SqlResult<Row>> {
    checkOptions("sql", options, STATEMENT_OPTIONS);
    const all = this.#with(options);
    return this.#run(new StatementText(statement, all.params), all);
  }

  /**
   * Runs statements that end in semicolons, and gives their results. It stops at the first error,
   * whose `details.line` says where, and the statements before that stay committed. A query that
   * `onResult` does not read is run all the same, so that its failure stops the script too.
   *
   * @example
   * ```ts
   * await session.script(await readFile("nightly.sql", "utf8"), {
   *   onResult: async (result) => console.table(await result.toArray()),
   * });
   * ```
   */
  async script(script: ExpressionInput, options: ScriptOptions = {}): Promise<SqlResult[]> {
    checkOptions("script", options, [...STATEMENT_OPTIONS, "onResult"]);
    const { onResult, ...rest } = options;
    const all = this.#with(rest);
    const results: SqlResult[] = [];
    let text: StatementText | undefined;
    try {
      text = new StatementText(script, all.params);
      for (text.beginScript(); text.nextStatement();) {
        const result = await this.#run<Record<string, unknown>>(text, all);
        await onResult?.(result, { line: text.line });
        await result.runIfUnread();
        results.push(result);
      }
    } catch (error) {
      throw isVarveError(error) ? stoppedAt(error, text, results.length) : error;
    }
    return results;
  }

  #with({ params, signal, onProgress }: StatementOptions): SqlOptions {
    const own = this.#options;
    const all = {
      ...own,
      params: params ?? own.params,
      signal: signal ?? own.signal,
      onProgress: onProgress ?? own.onProgress,
    };
    checkSqlOptions(all);
    return all;
  }

  async #run<Row>(text: StatementText, options: SqlOptions): Promise<SqlResult<Row>> {
    throwIfAborted(options.signal);
    return new SqlResult(await runStatement(text, new Tables(options, this.#names)), options);
  }
}

/** Gives the line of a mistake in the text, and for any other error the statement's first line. */
function stoppedAt(error: VarveError, text: StatementText | undefined, completed: number) {
  const { position, line: ownLine = 1, column, ...details } = error.details;
  // An expression that is bound apart from its statement counts its lines from its own start.
  const isInScript =
    typeof position === "number" &&
    (!text || error.message.startsWith(syntaxError(text.source, position - 1, "").message));
  const line = isInScript || !text ? (ownLine as number) : text.line;
  const problem = isInScript ? error.message : error.message.replace(/^At [^"]*, near/, "Near");
  return new VarveError(error.code, `The script stopped at line ${line}. ${problem}`, {
    cause: error,
    details: {
      ...details,
      ...(isInScript && { position, column }),
      line,
      statementsCompleted: completed,
    },
  });
}
