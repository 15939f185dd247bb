import type { DuckDBConnection, DuckDBPreparedStatement } from "@duckdb/node-api";
import { throwIfAborted, VarveError } from "#errors";
import { duckError } from "./errors.js";
import { loadDuckDb, type DuckDb } from "./load.js";
import { MemoryFiles } from "./memory-files.js";
import { Streams } from "./streams.js";
import { leavingAThread } from "./thread-pool.js";
import type { TypedValue } from "./to-duckdb.js";

/** DuckDB forgets an interrupt that comes between two of its steps, so it is repeated. */
const INTERRUPT_EVERY_MS = 50;

/**
 * A connection for one query, with its own views and variables.
 */
export class Connection {
  isStreaming = false;
  readonly streams = new Streams();
  readonly memoryFiles = new MemoryFiles();
  readonly #statements: DuckDBPreparedStatement[] = [];
  #variables = 0;

  private constructor(
    readonly duckDb: DuckDb,
    readonly native: DuckDBConnection,
    private readonly signal: AbortSignal | undefined,
  ) {}

  static async open(signal: AbortSignal | undefined, duckDb?: DuckDb): Promise<Connection> {
    duckDb ??= await loadDuckDb();
    return new Connection(duckDb, await duckDb.instance.connect(), signal);
  }

  async begin(): Promise<this> {
    await this.native.run("SET errors_as_json = true; BEGIN");
    return this;
  }

  /** Runs one call into DuckDB, and interrupts it if the signal fires. */
  async guard<T>(step: () => Promise<T>): Promise<T> {
    const { signal } = this;
    throwIfAborted(signal);
    let timer: NodeJS.Timeout | undefined;
    const interrupt = () =>
      (timer = setInterval(() => this.native.interrupt(), INTERRUPT_EVERY_MS));
    signal?.addEventListener("abort", interrupt);
    try {
      return await step();
    } catch (error) {
      throwIfAborted(signal);
      this.streams.throwIfFailed();
      throw error instanceof VarveError ? error : duckError(error);
    } finally {
      signal?.removeEventListener("abort", interrupt);
      clearInterval(timer);
    }
  }

  /** Like `guard`, for a call that executes the query, and so may wait for its streams. */
  execute<T>(step: () => Promise<T>): Promise<T> {
    const guarded = () => this.guard(step);
    return this.streams.isEmpty ? guarded() : leavingAThread(guarded, this.signal);
  }

  async prepare(sql: string, values: readonly TypedValue[] = []): Promise<DuckDBPreparedStatement> {
    const statement = await this.guard(() => this.native.prepare(sql));
    this.#statements.push(statement);
    values.forEach(({ value, type }, index) => statement.bindValue(index + 1, value, type));
    return statement;
  }

  async run(sql: string, values: readonly TypedValue[] = []): Promise<void> {
    if (values.length === 0) await this.guard(() => this.native.run(sql));
    else await this.guard(async () => (await this.prepare(sql, values)).run());
  }

  /** Stores a value in a variable, and returns SQL that reads it. Views cannot take parameters. */
  async variable(value: TypedValue): Promise<string> {
    const name = `varve_${this.#variables++}`;
    await this.run(`SET VARIABLE ${name} = $1`, [value]);
    return `getvariable('${name}')`;
  }

  /** Calls one of DuckDB's functions that describe SQL as JSON. Long numbers and NaN come as text. */
  async describe<T>(call: string, sql: string): Promise<T> {
    const reader = await this.guard(() => this.native.runAndReadAll(`SELECT ${call}`, [sql]));
    const json = (reader.value(0, 0) as string).replace(
      /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|-?\d[\d.eE+-]{14,}/g,
      (token) => (token.startsWith('"') ? token : `"${token}"`),
    );
    return JSON.parse(json) as T;
  }

  /**
   * Closes the connection. A result that is still streaming is freed only by another statement,
   * hence the ROLLBACK.
   */
  async close(): Promise<void> {
    await this.streams.close();
    if (this.isStreaming) await this.native.run("ROLLBACK").catch(() => undefined);
    for (const statement of this.#statements) statement.destroySync();
    this.native.closeSync();
    await this.memoryFiles.close();
  }
}
