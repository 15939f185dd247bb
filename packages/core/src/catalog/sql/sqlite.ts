import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type Libsql from "libsql";
import { messageOf, missingDependency, throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { requireNative } from "../../runtime/require-native.js";
import { backOff } from "../../runtime/sleep.js";
import type { Database, Result } from "./database.js";

const BACK_OFF = { firstMs: 2, maxMs: 100 };

/** A SQLite file, which other processes may have open too. */
export class Sqlite implements Database {
  readonly url: string;
  readonly defaultWarehouse: string;
  readonly #path: string;
  readonly #timeoutMs: number;
  #connection: Libsql.Database | undefined;

  /** `place` is what follows `sqlite:` in the URL. */
  constructor(place: string, timeoutMs: number) {
    this.#path = pathOf(place);
    this.#timeoutMs = timeoutMs;
    this.url = `sqlite:${this.#path}`;
    this.defaultWarehouse = join(dirname(this.#path), "warehouse");
  }

  async query(
    text: string,
    values: readonly string[],
    { signal }: RequestOptions = {},
  ): Promise<Result> {
    const deadline = Date.now() + this.#timeoutMs;
    // SQLite's own wait for a lock would block the event loop.
    for (let tries = 0; ; tries++) {
      throwIfAborted(signal);
      const Connection = loadLibsql();
      try {
        return this.#run(Connection, text, values);
      } catch (error) {
        const { code = "" } = error as { code?: string };
        const isBusy = /^SQLITE_(BUSY|LOCKED)/.test(code);
        if (!isBusy || Date.now() > deadline) throw this.#failure(error, code, isBusy);
      }
      await backOff(tries, BACK_OFF, signal);
    }
  }

  /** A mistyped path must not leave an empty database behind. */
  async columnsOf(table: string, options?: RequestOptions): Promise<string[]> {
    if (!existsSync(this.#path)) return [];
    const { rows } = await this.query("SELECT name FROM pragma_table_info($1)", [table], options);
    return rows.map(({ name }) => name!);
  }

  #run(Connection: typeof Libsql, text: string, values: readonly string[]): Result {
    if (!this.#connection) mkdirSync(dirname(this.#path), { recursive: true });
    this.#connection ??= new Connection(this.#path, { timeout: 0 });
    const inOrder = [...text.matchAll(/\$(\d+)/g)].map(([, number]) => values[Number(number) - 1]);
    const connection = this.#connection;
    const isRead = text.startsWith("SELECT");
    // A prepared statement that finds the file busy stays open until it is collected, and keeps later
    // ones from ending their transactions. So the lock is taken first, by statements that always close.
    try {
      connection.exec(isRead ? "BEGIN; SELECT count(*) FROM sqlite_master" : "BEGIN EXCLUSIVE");
      const statement = connection.prepare(text.replace(/\$\d+/g, "?"));
      const result = isRead
        ? { rows: statement.all(inOrder) as Result["rows"], changed: 0 }
        : { rows: [], changed: statement.run(inOrder).changes };
      connection.exec("COMMIT");
      return result;
    } finally {
      if (connection.inTransaction) connection.exec("ROLLBACK");
    }
  }

  #failure(error: unknown, code: string, isBusy: boolean): VarveError {
    const mayHaveActed = /^SQLITE_(IOERR|FULL)/.test(code);
    return new VarveError(
      isBusy || mayHaveActed ? "CATALOG_UNAVAILABLE" : "CATALOG_FAILED",
      `The catalog at ${this.url} failed: ${messageOf(error)}.`,
      {
        cause: error,
        details: { sent: !isBusy, conflict: /^SQLITE_CONSTRAINT_(PRIMARYKEY|UNIQUE)/.test(code) },
      },
    );
  }
}

function pathOf(place: string): string {
  const path = place.replace(/^\/\/(?=.)/, "");
  if (path === "" || /^\/?:memory:$/.test(path)) {
    throw new VarveError("INVALID_ARGUMENT", "Give the catalog's file, as in sqlite:catalog.db.");
  }
  // To SQLAlchemy, and so to PyIceberg, three slashes start a relative path.
  const relative = /^\/\/\/([^/].*)/s.exec(place)?.[1];
  if (relative && !existsSync(path) && existsSync(relative)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `sqlite:${place} names ${path}, which does not exist. For the file in this folder, write sqlite:${relative}.`,
    );
  }
  return resolve(path);
}

function loadLibsql(): typeof Libsql {
  try {
    return requireNative("libsql");
  } catch (cause) {
    throw missingDependency("A SQLite catalog", "libsql", cause);
  }
}
