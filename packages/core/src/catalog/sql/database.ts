import type { RequestOptions } from "#storage";

export interface Result {
  readonly rows: readonly Readonly<Record<string, string | null>>[];
  /** How many rows the statement inserted, updated or deleted. */
  readonly changed: number;
}

/**
 * The database that holds a SQL catalog. Each statement is a transaction of its own, and has the
 * parameters `$1`, `$2` and so on.
 *
 * A statement that fails with CATALOG_UNAVAILABLE may have taken effect, unless `details.sent` is
 * false. One that fails in any other way has not. `details.conflict` says that it broke a unique key,
 * or met a concurrent transaction.
 */
export interface Database {
  /** Holds no password. */
  readonly url: string;
  /** Where new tables go if the user names no warehouse. */
  readonly defaultWarehouse?: string;
  query(text: string, values: readonly string[], options?: RequestOptions): Promise<Result>;
  /** The names of a table's columns, of which there are none if there is no such table. */
  columnsOf(table: string, options?: RequestOptions): Promise<string[]>;
}
