/**
 * Runs a query on DuckDB. It is planned twice: first on empty placeholders, to learn what it needs
 * of each table, and then on views of just that.
 */
import type { DuckDBResult, DuckDBType } from "@duckdb/node-api";
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import { valueOf } from "../../expression/binding/binder.js";
import type { BoundExpression } from "../../expression/bound.js";
import { evaluateConstant } from "../../expression/evaluate.js";
import type { Parameter } from "../../expression/syntax/tree.js";
import type { TableState } from "../../format/table-state.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import type { Schema } from "../../schema/types.js";
import { Connection } from "../duckdb/connection.js";
import { loadDuckDb } from "../duckdb/load.js";
import { resultFields } from "../duckdb/result-types.js";
import { typedValue, type TypedValue } from "../duckdb/to-duckdb.js";
import { VectorReader } from "../duckdb/vectors.js";
import type { Rows } from "../result.js";
import type { Tables } from "../tables.js";
import { pushdownsOf, type Pushdown, type Operator } from "./pushdown.js";
import { registerPlaceholders, withPlaceholders } from "./placeholders.js";
import type { QueryText, Rendered } from "./query-text.js";
import { charOffset, findReferences } from "./references.js";
import { resolveSources, type Source } from "./sources.js";
import { Staging } from "./staging.js";
import { ViewBuilder } from "./table-view.js";

const PLAN =
  "json_serialize_plan($1::VARCHAR, optimize := true, skip_null := true, skip_empty := true)";

async function connect(signal: AbortSignal | undefined): Promise<Connection> {
  await registerPlaceholders(await loadDuckDb());
  return (await Connection.open(signal)).begin();
}

async function connected<T>(
  signal: AbortSignal | undefined,
  use: (connection: Connection) => Promise<T>,
): Promise<T> {
  const connection = await connect(signal);
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}

function caseTwins(schema: Schema): string[] {
  const seen = new Set<string>();
  return schema
    .map(({ name }) => name)
    .filter((name) => seen.size === seen.add(name.toLowerCase()).size);
}

export class Query implements Rows {
  #schema: Schema | undefined;
  #pushdowns: readonly (Pushdown | undefined)[] = [];

  private constructor(
    private readonly text: QueryText,
    private readonly sources: readonly Source[],
    private readonly options: LongCallOptions,
  ) {}

  /** Pins each table that the query names to one version. */
  static async open(text: QueryText, tables: Tables): Promise<Query> {
    const { signal, onProgress } = tables.options;
    const connection = await Connection.open(signal);
    const references = await findReferences(connection, text).finally(() => connection.close());
    return new Query(text, await resolveSources(text, references, tables), { signal, onProgress });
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
    return (this.#schema ??= await connected(this.options.signal, (connection) =>
      withPlaceholders(connection, this.sources, async () =>
        this.describe(connection, await this.forPlanning(connection)),
      ),
    ));
  }

  async *columnBatches(): AsyncGenerator<Batch> {
    const { signal } = this.options;
    const connection = await connect(signal);
    const staging = new Staging(signal);
    try {
      const result = await this.start(connection, staging, (sql) => sql);
      connection.isStreaming = true;
      yield* this.batchesOf(connection, result);
      connection.isStreaming = false;
    } finally {
      await connection.close();
      await staging.clear();
    }
  }

  private async start(
    connection: Connection,
    staging: Staging,
    wrap: (sql: string) => string,
  ): Promise<DuckDBResult> {
    const pushdowns = (this.#pushdowns = await this.pushdowns(connection));
    const views = new ViewBuilder(connection, staging, this.options);
    for (const [at, source] of this.sources.entries()) await views.create(source, pushdowns[at]);
    const rendered = this.render((_, index) => `$${index + 1}`);
    const values = this.text.parameters.map((parameter) => this.valueFor(connection, parameter));
    return this.located(rendered, async () => {
      const statement = await connection.prepare(wrap(rendered.sql), values);
      return connection.guard(() => statement.stream());
    });
  }

  private async *batchesOf(connection: Connection, result: DuckDBResult): AsyncGenerator<Batch> {
    const { api, bindings } = connection.duckDb;
    const types = result.columnTypes();
    const fields = this.fieldsOf(
      connection,
      this.#schema?.map(({ name }) => name) ?? result.columnNames(),
      types,
    );
    const reader = new VectorReader(connection.duckDb);
    for (;;) {
      const chunk = await connection.guard(() => result.fetchChunk());
      if (!chunk?.rowCount) break;
      const length = chunk.rowCount;
      const columns = fields.map(({ type }, at) =>
        reader.read(bindings.data_chunk_get_vector(chunk.chunk, at), types[at], type, length),
      );
      // Free the chunk here, because the garbage collector cannot see its native memory.
      chunk.reset();
      yield { fields, columns, length };
    }
    throwIfAborted(this.options.signal);
    // If the query fails midway, DuckDB ends the stream normally, and sets only this flag.
    if (result.returnType === api.ResultReturnType.INVALID) throw await this.lateFailure();
  }

  /**
   * Gets the error of a query that failed midway, by running it again as an aggregate, which does
   * not stream.
   */
  private async lateFailure(): Promise<unknown> {
    const { signal } = this.options;
    const staging = new Staging(signal);
    try {
      const digest = (sql: string) => `SELECT max(hash(varve_row)) FROM (${sql}\n) AS varve_row`;
      await connected(signal, (connection) => this.start(connection, staging, digest));
      return new VarveError(
        "QUERY_FAILED",
        "The query failed after its first rows, so the result is not complete.",
      );
    } catch (error) {
      return error;
    } finally {
      await staging.clear();
    }
  }

  private async pushdowns(connection: Connection): Promise<(Pushdown | undefined)[]> {
    if (this.sources.length === 0) return [];
    return withPlaceholders(connection, this.sources, async (ids) => {
      const rendered = await this.forPlanning(connection);
      const { plans } = await connection.describe<{ plans?: Operator[] }>(PLAN, rendered.sql);
      if (plans?.length === 1) {
        const pushdowns = pushdownsOf(
          plans[0],
          new Map(ids.map((id, at) => [id, this.sources[at].schema])),
        );
        return ids.map((id) => pushdowns.get(id));
      }
      // Either the query is invalid, and `describe` throws its error, or its plan has no JSON form.
      await this.describe(connection, rendered);
      return this.sources.map(({ schema }) => ({ fields: schema }));
    });
  }

  private async describe(connection: Connection, rendered: Rendered): Promise<Schema> {
    const statement = await this.located(rendered, () => connection.prepare(rendered.sql));
    const columns = Array.from({ length: statement.columnCount }, (_, at) => at);
    return this.fieldsOf(
      connection,
      columns.map((at) => statement.columnName(at)),
      columns.map((at) => statement.columnType(at)),
    );
  }

  /**
   * Renders the query with its parameters as constants, since only those show in a plan's filters.
   * The text is planned and never run. Strings and integers are written as literals, so that DuckDB
   * infers their types from context, as it will when they are bound.
   */
  private async forPlanning(connection: Connection): Promise<Rendered> {
    const constants: string[] = [];
    for (const parameter of this.text.parameters) {
      const typed = this.valueFor(connection, parameter);
      const { value } = typed;
      if (value === null) constants.push("NULL");
      else if (typeof value === "string" && !value.includes("\0"))
        constants.push(`'${value.replaceAll("'", "''")}'`);
      else if (typeof value === "bigint") constants.push(`(${value})::BIGINT`);
      else if (typed.type === connection.duckDb.api.INTEGER) constants.push(`(${value as number})`);
      else constants.push(await connection.variable(typed));
    }
    return this.render((_, index) => constants[index]);
  }

  /** DuckDB adds `_1` to a table's column that differs from an earlier one only in case. */
  private fieldsOf(
    { duckDb }: Connection,
    names: readonly string[],
    types: readonly DuckDBType[],
  ): Schema {
    const twins = this.sources.flatMap(({ schema }) => caseTwins(schema));
    return resultFields(duckDb.api, names, types).map((field) => {
      const twin = twins.find((name) => `${name}_1` === field.name);
      return twin === undefined ? field : { ...field, name: twin };
    });
  }

  private render(write: (value: Parameter, index: number) => string): Rendered {
    return this.text.render(
      this.sources.map(({ edit }) => edit),
      write,
    );
  }

  private valueFor({ duckDb }: Connection, parameter: Parameter): TypedValue {
    const bound = valueOf(parameter);
    return typedValue(
      duckDb.api,
      bound.type,
      bound.kind === "literal" ? bound.value : evaluateConstant(bound),
    );
  }

  /** Runs `step`, and maps the position of a DuckDB error back to the user's statement. */
  private async located<T>(rendered: Rendered, step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      if (!isVarveError(error) || typeof error.details.byteOffset !== "number") throw error;
      const offset = rendered.sourceOffset(charOffset(rendered.sql, error.details.byteOffset));
      throw this.text.text.error(offset, error.message);
    }
  }
}
