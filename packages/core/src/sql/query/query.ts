/**
 * Runs a query on DuckDB. Its translation is planned twice: first on empty placeholders, to learn
 * what it needs of each table, and then on views of just that.
 */
import type { DuckDBResult } from "@duckdb/node-api";
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import type { BoundExpression } from "../../expression/bound.js";
import type { TableState } from "../../format/table-state.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import type { Schema } from "../../schema/types.js";
import { activate } from "../duckdb/callbacks.js";
import { Connection } from "../duckdb/connection.js";
import { loadDuckDb } from "../duckdb/load.js";
import { registerStreams } from "../duckdb/streams.js";
import { VectorReader } from "../duckdb/vectors.js";
import type { Rows } from "../result.js";
import type { Tables } from "../tables.js";
import { pushdownsOf, type Pushdown, type Operator } from "./pushdown.js";
import { registerPlaceholders, withPlaceholders } from "./placeholders.js";
import { QueryText } from "./query-text.js";
import { resolveSources, type Resolved, type Source } from "./sources.js";
import type { TableReference } from "./syntax/tree.js";
import { ViewBuilder } from "./table-view.js";
import { translate, type Translated } from "./translate/translate.js";

const PLAN =
  "json_serialize_plan($1::VARCHAR, optimize := true, skip_null := true, skip_empty := true)";

const NARROW_OVERFLOW = /DECIMAL\(\d/;

export class Query implements Rows {
  readonly #schema: Schema;
  readonly sources: readonly Source[];
  #pushdowns: readonly (Pushdown | undefined)[] = [];

  private constructor(
    private readonly text: QueryText,
    private readonly resolved: ReadonlyMap<TableReference, Resolved>,
    private readonly options: LongCallOptions,
  ) {
    this.sources = [...resolved.values()].filter(
      (found): found is Source => !(found instanceof QueryText),
    );
    this.#schema = translate(text, resolved, false).schema;
  }

  /** Pins each table that the query names to one version, and checks the query's names and types. */
  static async open(text: QueryText, tables: Tables): Promise<Query> {
    const { signal, onProgress } = tables.options;
    await loadDuckDb();
    return new Query(text, await resolveSources(text, tables), { signal, onProgress });
  }

  reads(url: string): boolean {
    return this.sources.some((source) => source.url === url);
  }

  /**
   * Returns the filter of each scan that the query made of this table version. Call it after the
   * query has run.
   */
  filtersOn(url: string, { tableId, version }: TableState): (BoundExpression | undefined)[] {
    return this.sources.flatMap((source, at) => {
      if (source.url !== url || !this.#pushdowns[at]) return [];
      if (!("snapshot" in source)) return [undefined];
      const { state } = source.snapshot;
      const isSame = state.tableId === tableId && state.version === version;
      return isSame ? [this.#pushdowns[at].filter] : [];
    });
  }

  async schema(): Promise<Schema> {
    return this.#schema;
  }

  /** Plans the query without running it, and gives what it needs of each of `sources`. */
  async plan(): Promise<readonly (Pushdown | undefined)[]> {
    const translated = translate(this.text, this.resolved, true);
    const deactivate = await prepareFunctions(translated);
    const connection = await (await Connection.open(this.options.signal)).begin();
    try {
      return await this.pushdowns(connection, translated.sql);
    } finally {
      await connection.close();
      deactivate();
    }
  }

  async *columnBatches(): AsyncGenerator<Batch> {
    let hasRows = false;
    try {
      for await (const batch of this.run(translate(this.text, this.resolved, true))) {
        hasRows = true;
        yield batch;
      }
    } catch (error) {
      if (hasRows || !isVarveError(error) || !NARROW_OVERFLOW.test(error.message)) throw error;
      yield* this.run(translate(this.text, this.resolved, false));
    }
  }

  private async *run(translated: Translated): AsyncGenerator<Batch> {
    const deactivate = await prepareFunctions(translated);
    try {
      if (yield* this.execute(translated.sql, this.#schema)) return;
      // DuckDB gives no error for a stream that fails midway. An aggregate of it does not stream.
      const digest = `SELECT max(hash(varve_row)) FROM (${translated.sql}) AS varve_row`;
      await this.execute(digest, []).next();
      throw new VarveError(
        "QUERY_FAILED",
        "The query failed after its first rows, so the result is not complete.",
      );
    } finally {
      deactivate();
    }
  }

  /** Yields the rows, and returns whether those were all. With no `fields`, it only runs the query. */
  private async *execute(sql: string, fields: Schema): AsyncGenerator<Batch, boolean> {
    const { signal } = this.options;
    const connection = await (await Connection.open(signal)).begin();
    try {
      const pushdowns = (this.#pushdowns = await this.pushdowns(connection, sql));
      const views = new ViewBuilder(connection, this.options);
      for (const [at, source] of this.sources.entries()) await views.create(source, pushdowns[at]);
      const statement = await connection.prepare(sql);
      const result = await connection.execute(() => statement.stream());
      connection.isStreaming = true;
      if (fields.length === 0) return true;
      yield* batchesOf(connection, result, fields);
      connection.isStreaming = false;
      throwIfAborted(signal);
      connection.streams.throwIfFailed();
      return result.returnType !== connection.duckDb.api.ResultReturnType.INVALID;
    } finally {
      await connection.close();
    }
  }

  private async pushdowns(connection: Connection, sql: string): Promise<(Pushdown | undefined)[]> {
    if (this.sources.length === 0) return [];
    return withPlaceholders(connection, this.sources, async (ids) => {
      const { plans } = await connection.describe<{ plans?: Operator[] }>(PLAN, sql);
      if (plans?.length === 1) {
        const pushdowns = pushdownsOf(
          plans[0],
          new Map(ids.map((id, at) => [id, this.sources[at].schema])),
        );
        return ids.map((id) => pushdowns.get(id));
      }
      // Either DuckDB refuses the query, and `prepare` throws its error, or its plan has no JSON form.
      await connection.prepare(sql);
      return this.sources.map(({ schema }) => ({ fields: schema }));
    });
  }
}

/** Makes Varve's functions known to DuckDB. Call the result when the query has ended. */
async function prepareFunctions({ callbacks }: Translated): Promise<() => void> {
  const duckDb = await loadDuckDb();
  await registerPlaceholders(duckDb);
  await registerStreams(duckDb);
  return activate(duckDb, callbacks);
}

async function* batchesOf(
  connection: Connection,
  result: DuckDBResult,
  fields: Schema,
): AsyncGenerator<Batch> {
  const { bindings } = connection.duckDb;
  const types = result.columnTypes();
  const reader = new VectorReader(connection.duckDb);
  for (;;) {
    const chunk = await connection.execute(() => result.fetchChunk());
    if (!chunk?.rowCount) return;
    const length = chunk.rowCount;
    const columns = fields.map(({ type }, at) =>
      reader.read(bindings.data_chunk_get_vector(chunk.chunk, at), types[at], type, length),
    );
    // Free the chunk here, because the garbage collector cannot see its native memory.
    chunk.reset();
    yield { fields, columns, length };
  }
}
