import type { Batch } from "../columns/column.js";
import { rowsToBatch } from "../columns/from-rows.js";
import { inferFields } from "../columns/infer.js";
import type { ValueOptions } from "../columns/js/value-reader.js";
import { BatchStream } from "../engine/batch-stream.js";
import type { WriteResult } from "../engine/run-transaction.js";
import type { RestoreResult, VacuumResult } from "../operations/maintenance/public.js";
import type { OptimizeResult } from "../operations/optimize/optimize.js";
import type { AnyIterable } from "../runtime/concurrency.js";
import { parseSchema } from "../schema/type-text.js";
import type { Schema } from "../schema/types.js";

/** What a statement did, as the result of the equivalent `Table` method. */
export type SqlOutcome =
  | { readonly kind: "write"; readonly result: WriteResult }
  | { readonly kind: "optimize"; readonly result: OptimizeResult }
  | { readonly kind: "vacuum"; readonly result: VacuumResult }
  | { readonly kind: "restore"; readonly result: RestoreResult };

/** @internal */
export interface Rows {
  /** Set if the row only names what a statement created or dropped. */
  readonly isReceipt?: boolean;
  schema(): Promise<Schema>;
  columnBatches(): AnyIterable<Batch>;
}

/** @internal */
export function rowsOf(schema: string | Schema, records: readonly object[]): Rows {
  const fields = typeof schema === "string" ? parseSchema(schema) : schema;
  return {
    schema: async () => fields,
    columnBatches: () => (records.length > 0 ? [rowsToBatch(records, fields)] : []),
  };
}

/**
 * A query's rows, which stream as a scan's do. A statement that changes a table has one row.
 *
 * @example
 * ```ts
 * for await (const row of await sql("SELECT * FROM './orders'")) console.log(row);
 * ```
 */
export class SqlResult<Row = Record<string, unknown>> extends BatchStream<Row> {
  /** Set if the statement wrote to a table, or maintained one. */
  readonly outcome: SqlOutcome | undefined;
  /** True if the statement was run for its rows: a query, DESCRIBE, SHOW or EXPLAIN. */
  readonly isQuery: boolean;
  readonly #rows: Rows;
  #wasRead = false;

  /** @internal */
  constructor(answer: Rows | SqlOutcome, options: ValueOptions) {
    super(options);
    this.outcome = "kind" in answer ? answer : undefined;
    this.isQuery = !("kind" in answer || answer.isReceipt);
    this.#rows = "kind" in answer ? rowsOf(inferFields([answer.result]), [answer.result]) : answer;
  }

  /**
   * Returns the result's columns and their types, without running the query.
   *
   * @example
   * ```ts
   * console.log(schemaToString(await result.schema()));
   * ```
   */
  schema(): Promise<Schema> {
    return this.#rows.schema();
  }

  /** @internal Runs a query that nobody has read, for the error that it may throw. */
  async runIfUnread(): Promise<void> {
    if (this.#wasRead || !this.isQuery) return;
    const batches = this.columnBatches();
    while (!(await batches.next()).done);
  }

  /** @internal */
  async *columnBatches(): AsyncGenerator<Batch> {
    this.#wasRead = true;
    yield* this.#rows.columnBatches();
  }
}
