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
import { mayBeUnreadable } from "../duckdb/errors.js";
import { loadDuckDb } from "../duckdb/load.js";
import { registerStreams } from "../duckdb/streams.js";
import { VectorReader } from "../duckdb/vectors.js";
import type { Rows } from "../result.js";
import type { Tables } from "../tables.js";
import type { CheckOptions } from "./page-checks.js";
import { registerPlaceholders } from "./placeholders.js";
import { planQuery, type Pushdowns } from "./planning.js";
import { QueryText } from "./query-text.js";
import { resolveSources, type Resolved, type Source } from "./sources.js";
import type { TableReference } from "./syntax/tree.js";
import { ViewBuilder } from "./table-view.js";
import { translate, type Translated } from "./translate/translate.js";

const NARROW_OVERFLOW = /DECIMAL\(\d/;

export class Query implements Rows {
  readonly #schema: Schema;
  readonly sources: readonly Source[];
  #pushdowns: Pushdowns = [];
  #hasFetched = false;

  private constructor(
    private readonly text: QueryText,
    private readonly resolved: ReadonlyMap<TableReference, Resolved>,
    private readonly options: LongCallOptions & CheckOptions,
  ) {
    this.sources = [...resolved.values()].filter(
      (found): found is Source => !(found instanceof QueryText),
    );
    this.#schema = translate(text, resolved, false).schema;
  }

  /**
   * Pins each table that the query names to one version, and checks the query's names and types. A
   * write must not trust earlier checks of pages, because it would store damage under a new checksum.
   */
  static async open(
    text: QueryText,
    tables: Tables,
    { trustsEarlierChecks = false } = {},
  ): Promise<Query> {
    const { signal, onProgress } = tables.options;
    await loadDuckDb();
    return new Query(text, await resolveSources(text, tables), {
      signal,
      onProgress,
      trustsEarlierChecks,
    });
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
  async plan(): Promise<Pushdowns> {
    const translated = translate(this.text, this.resolved, true);
    const deactivate = await prepareFunctions(translated);
    const connection = await (await Connection.open(this.options.signal)).begin();
    try {
      return await planQuery(connection, this.sources, translated, this.options.signal);
    } finally {
      await connection.close();
      deactivate();
    }
  }

  async *columnBatches(): AsyncGenerator<Batch> {
    let narrowSums = true;
    let mayFetch = true;
    for (let hasRows = false; ;) {
      try {
        const translated = translate(this.text, this.resolved, narrowSums);
        for await (const batch of this.run(translated, mayFetch)) {
          hasRows = true;
          yield batch;
        }
        return;
      } catch (error) {
        if (hasRows || !isVarveError(error)) throw error;
        // Varve's own reader either can decode the file, or says what is wrong with it.
        if (mayFetch && this.#hasFetched && mayBeUnreadable(error)) mayFetch = false;
        else if (narrowSums && NARROW_OVERFLOW.test(error.message)) narrowSums = false;
        else throw error;
      }
    }
  }

  private async *run(translated: Translated, mayFetch: boolean): AsyncGenerator<Batch> {
    const deactivate = await prepareFunctions(translated);
    try {
      if (yield* this.execute(translated, mayFetch)) return;
      // DuckDB gives no error for a stream that fails midway. An aggregate of it does not stream.
      const digest = `SELECT max(hash(varve_row)) FROM (${translated.sql}) AS varve_row`;
      await this.execute({ ...translated, sql: digest, schema: [] }, mayFetch).next();
      throw new VarveError(
        "QUERY_FAILED",
        "The query failed after its first rows, so the result is not complete.",
      );
    } finally {
      deactivate();
    }
  }

  /** Yields the rows, and returns whether those were all. With no schema, it only runs the query. */
  private async *execute(
    translated: Translated,
    mayFetch: boolean,
  ): AsyncGenerator<Batch, boolean> {
    const { sql, schema: fields } = translated;
    const { signal } = this.options;
    const connection = await (await Connection.open(signal)).begin();
    try {
      const pushdowns = (this.#pushdowns = await planQuery(
        connection,
        this.sources,
        translated,
        signal,
      ));
      const views = new ViewBuilder(connection, { ...this.options, mayFetch });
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
      this.#hasFetched ||= !connection.memoryFiles.isEmpty;
      await connection.close();
    }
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
