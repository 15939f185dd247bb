import type { DatabaseError, Pool, PoolClient } from "pg";
import { messageOf, missingDependency, throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Database, Result } from "./database.js";

const MAX_CONNECTIONS = 4;
/** A unique key was broken, or a stricter isolation level met a concurrent update. */
const CONFLICTS = ["23505", "40001", "40P01"];
/** The classes of error with which a connection or the server ends, perhaps after the commit. */
const BROKEN = /^(08|57|58|XX)/;

export class Postgres implements Database {
  readonly url: string;
  readonly #connectionString: string;
  readonly #timeoutMs: number;
  #pool: Promise<Pool> | undefined;

  constructor(url: URL, timeoutMs: number) {
    this.url = `postgres://${url.username && `${url.username}@`}${url.host}${url.pathname}`;
    this.#connectionString = url.href;
    this.#timeoutMs = timeoutMs;
  }

  async query(
    text: string,
    values: readonly string[],
    { signal }: RequestOptions = {},
  ): Promise<Result> {
    throwIfAborted(signal);
    const client = await this.#connect();
    let released = false;
    const release = (destroy: boolean) => {
      if (!released) client.release(destroy);
      released = true;
    };
    const abort = () => release(true);
    signal?.addEventListener("abort", abort);
    try {
      throwIfAborted(signal);
      // A parameter that is both stored and compared would otherwise be given two types.
      const typed = text.replace(/\$\d+/g, "$&::text");
      const { rows, rowCount } = await client.query<Result["rows"][number]>(typed, [...values]);
      return { rows, changed: rowCount ?? 0 };
    } catch (error) {
      release(true);
      throwIfAborted(signal);
      throw this.#failure(error, true);
    } finally {
      signal?.removeEventListener("abort", abort);
      release(false);
    }
  }

  async columnsOf(table: string, options?: RequestOptions): Promise<string[]> {
    const text =
      "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND NOT attisdropped";
    return (await this.query(text, [table], options)).rows.map(({ attname }) => attname!);
  }

  async #connect(): Promise<PoolClient> {
    const pool = await (this.#pool ??= this.#openPool());
    try {
      return await pool.connect();
    } catch (error) {
      throw this.#failure(error, false);
    }
  }

  async #openPool(): Promise<Pool> {
    const pg = await loadPg();
    const pool = new pg.Pool({
      connectionString: this.#connectionString,
      max: MAX_CONNECTIONS,
      connectionTimeoutMillis: this.#timeoutMs,
      query_timeout: this.#timeoutMs,
      // A catalog has no `close`, so its idle connections must not keep the process alive.
      allowExitOnIdle: true,
    });
    // A broken connection fails its query and leaves the pool. With no listener it would end the process.
    const ignore = () => undefined;
    return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  }

  #failure(error: unknown, sent: boolean): VarveError {
    const { severity, code = "" } = error as Partial<DatabaseError>;
    const isAnswer = severity !== undefined && !BROKEN.test(code);
    const reason = (messageOf(error) || code).replace(/\.$/, "");
    return new VarveError(
      isAnswer ? "CATALOG_FAILED" : "CATALOG_UNAVAILABLE",
      `The catalog at ${this.url} failed: ${reason}. ${isAnswer ? "Nothing was changed." : "Check the URL, or try again later."}`,
      { details: { sent, conflict: CONFLICTS.includes(code) } },
    );
  }
}

async function loadPg() {
  try {
    return (await import("pg")).default;
  } catch (cause) {
    throw missingDependency("A PostgreSQL catalog", "pg", cause);
  }
}
