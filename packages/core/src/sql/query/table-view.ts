/**
 * Builds the DuckDB view of one table. Varve plans which files to read. DuckDB reads local files in
 * place, without their deleted rows, once Varve has checked their pages. It reads remote files in the
 * same way, from copies in memory, where the query needs all of their rows before it can answer.
 * Varve reads the other files, and streams the columns and rows that the query needs.
 */
import { selectColumns } from "../../columns/batch.js";
import { wordsOf } from "../../columns/buffers.js";
import type { Batch, Scalar } from "../../columns/column.js";
import { positionsBetween } from "../../columns/positions.js";
import { deletedRows, type TableView } from "../../engine/deleted-rows.js";
import { readFiles, type FileRows } from "../../engine/read-files.js";
import { statisticsFilter } from "../../expression/pruning.js";
import type { StatisticsFilter } from "../../expression/statistics.js";
import type { DataFile } from "../../format/data-file.js";
import type { FilePlan, TableState } from "../../format/table-state.js";
import { mapOrdered, type AnyIterable } from "../../runtime/concurrency.js";
import { withProgress, type LongCallOptions } from "../../runtime/progress.js";
import { sumOf } from "../../runtime/sum-of.js";
import { arrayType, field, LONG, STRING } from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";
import type { Connection } from "../duckdb/connection.js";
import type { StreamSource } from "../duckdb/streams.js";
import { quoteIdentifier, typedValue, typeSql } from "../duckdb/to-duckdb.js";
import type { Pushdown } from "./pushdown.js";
import { FetchedFiles } from "./fetched-files.js";
import { checkInPlace, fileExaminer, type InPlace } from "./in-place.js";
import type { CheckOptions } from "./page-checks.js";
import { checkPlainFiles, plainFileSql } from "./plain-files.js";
import type { Source } from "./sources.js";

const FILES_AT_ONCE = 16;
/** Up to this LIMIT, a read is narrowed to the first rows. */
const SMALL_LIMIT = 100_000;
const GUESSED_ROW_BYTES = 50;
const POSITION = [field("position", LONG)];

/** Gives the files in which a row can pass the filter. */
export async function planScan(
  state: TableState,
  filter: Pushdown["filter"],
  signal: AbortSignal | undefined,
): Promise<FilePlan & { pruning?: StatisticsFilter }> {
  const pruning = filter && statisticsFilter(filter, { generated: state.definition.schema });
  const { files, skippedByPartition, skippedByStatistics } = await state.planFiles(pruning, {
    signal,
  });
  return { files, skippedByPartition, skippedByStatistics, pruning };
}

/** Narrows a read with no filter to its first `limit` rows, as far as the table's counts tell. */
export function firstRows(
  files: readonly FileRows[],
  { filter, limit = Infinity }: Pushdown,
): readonly FileRows[] {
  if (filter || limit > SMALL_LIMIT) return files;
  const needed: FileRows[] = [];
  let left = limit;
  for (const { file } of files) {
    if (left <= 0) break;
    const { rowCount, deletedRowCount } = file;
    if (rowCount === undefined || deletedRowCount === undefined) {
      needed.push({ file });
      continue;
    }
    const length = left + deletedRowCount;
    const isPart = length < rowCount && length <= 2 * SMALL_LIMIT;
    needed.push({ file, keep: isPart ? Uint32Array.from({ length }, (_, row) => row) : undefined });
    left -= rowCount - deletedRowCount;
  }
  return needed;
}

export class ViewBuilder {
  readonly #fetched: FetchedFiles;

  constructor(
    private readonly connection: Connection,
    private readonly options: LongCallOptions & CheckOptions & { readonly mayFetch: boolean },
  ) {
    this.#fetched = new FetchedFiles(connection.memoryFiles, options);
  }

  /**
   * Creates the view. Reading a column that `pushdown` leaves out is an error, so that it never shows
   * as null.
   */
  async create(source: Source, pushdown: Pushdown | undefined): Promise<void> {
    const define = (sql: string) =>
      this.connection.run(`CREATE OR REPLACE TEMP VIEW ${source.view} AS ${sql}`);
    if ("file" in source) {
      if (pushdown) await checkPlainFiles(this.connection, source.file, pushdown, this.options);
      return define(plainFileSql(source.file, source.schema));
    }
    const fields = pushdown?.fields ?? [];
    const parts = !pushdown
      ? []
      : "rows" in source
        ? [this.streamed({ fields, batches: () => narrowed(source.rows.columnBatches(), fields) })]
        : await this.tableParts(
            { folder: source.snapshot.context.format.folder, state: source.snapshot.state },
            pushdown,
          );
    const nothing = `${select(fields, () => "NULL")} WHERE false`;
    const columns = source.schema.map((column) => {
      const at = fields.indexOf(column);
      return at < 0
        ? `error('Varve did not plan to read this column. Please report this bug.')::${typeSql(column.type)}`
        : `c${at}`;
    });
    await define(`SELECT ${columns.join(", ")} FROM (${parts.join(" UNION ALL ") || nothing})`);
  }

  private async tableParts(
    view: TableView,
    { fields, filter, limit = Infinity, isDrained, mayStopEarly }: Pushdown,
  ): Promise<string[]> {
    const { signal, onProgress, mayFetch } = this.options;
    const { files, pruning } = await planScan(view.state, filter, signal);
    const groups = new Map<string, InPlace[]>();
    const add = (found: InPlace) =>
      groups.get(found.key)?.push(found) ?? groups.set(found.key, [found]);
    let others: DataFile[] = [];
    const examiner = fileExaminer(view, fields, signal);
    const scan = { view, fields, pruning };
    const examine = async (file: DataFile) => {
      // A stream checks only the pages that the query gets to.
      const found = mayStopEarly ? undefined : await examiner(file);
      const isChecked = found && (await checkInPlace(scan, filter, found, this.options));
      return { file, found: isChecked ? found : undefined };
    };
    for await (const { file, found } of mapOrdered(files, FILES_AT_ONCE, examine)) {
      if (found) add(found);
      else others.push(file);
    }
    if (mayFetch && isDrained && fields.length > 0) {
      const { fetched, left } = await this.#fetched.fetch(scan, others);
      fetched.forEach(add);
      others = left;
    }
    const parts: string[] = [];
    for (const group of groups.values()) parts.push(await this.inPlace(view, group, fields));
    if (others.length === 0) return parts;

    const needed = firstRows(
      others.map((file) => ({ file })),
      { fields, filter, limit },
    );
    async function* batches(stop: AbortSignal): AsyncGenerator<Batch> {
      const request = { fields, filter, pruning, signal: stop };
      const reported = withProgress(needed, "scanning", onProgress);
      for await (const { batch } of readFiles(view, reported, request)) yield batch;
    }
    const rowCount = sumOf(needed, ({ file }) => file.rowCount ?? file.size / GUESSED_ROW_BYTES);
    return [...parts, this.streamed({ fields, rowCount: Math.ceil(rowCount), limit, batches })];
  }

  private async inPlace(
    view: TableView,
    files: readonly InPlace[],
    fields: Schema,
  ): Promise<string> {
    const values: string[] = [];
    for (const [at, origin] of files[0].origins.entries()) {
      if ("stored" in origin) {
        values.push(quoteIdentifier(origin.stored.name));
        continue;
      }
      const constants = files.map(({ origins }) => (origins[at] as { constant: Scalar }).constant);
      const isNull = constants.every((constant) => constant === null);
      values.push(
        isNull ? "NULL" : `${await this.list(fields[at].type, constants)}[file_index::BIGINT + 1]`,
      );
    }
    const paths = await this.list(
      STRING,
      files.map(({ path }) => path),
    );
    const sql = `${select(fields, (at) => values[at])} FROM ${files[0].tableFunction(paths)}`;
    if (files[0].file.deleteFileCount === 0) return sql;
    const deleted = this.connection.streams.add({
      fields: POSITION,
      rowCount: sumOf(files, ({ file }) => file.deletedRowCount ?? file.deleteFileCount),
      batches: (stop) => this.deletedPositions(view, files, stop),
    });
    return `${sql} AS stored ANTI JOIN ${deleted} AS deleted ON deleted.c0 = (stored.file_index::BIGINT << 32) + stored.file_row_number`;
  }

  /**
   * Yields a 64-bit key for each deleted row: the file's index in the high half, and the row's
   * position in the low half.
   */
  private async *deletedPositions(
    view: TableView,
    files: readonly InPlace[],
    signal: AbortSignal,
  ): AsyncGenerator<Batch> {
    let index = 0;
    for await (const positions of mapOrdered(files, FILES_AT_ONCE, async ({ file, rowGroups }) =>
      withinGroups(await deletedRows(view, file, { signal }), rowGroups),
    )) {
      const { length } = positions;
      const values = new BigInt64Array(length);
      const words = wordsOf(values).fill(index++);
      for (let row = 0; row < length; row++) words[2 * row] = positions[row];
      yield { fields: POSITION, columns: [{ layout: "long", type: LONG, length, values }], length };
    }
  }

  private streamed(source: StreamSource): string {
    return `${select(source.fields, (at) => `c${at}`)} FROM ${this.connection.streams.add(source)}`;
  }

  private list(type: DataType, values: readonly Scalar[]): Promise<string> {
    return this.connection.variable(
      typedValue(this.connection.duckDb.api, arrayType(type), values),
    );
  }
}

/** Turns positions in a file into positions in a copy that holds only `rowGroups`. */
function withinGroups(positions: Uint32Array, rowGroups: InPlace["rowGroups"]): Uint32Array {
  if (!rowGroups) return positions;
  const moved = new Uint32Array(positions.length);
  let [count, start] = [0, 0];
  for (const { firstRow, rowCount } of rowGroups) {
    for (const position of positionsBetween(positions, firstRow, firstRow + rowCount))
      moved[count++] = position - firstRow + start;
    start += rowCount;
  }
  return moved.subarray(0, count);
}

function select(fields: Schema, valueAt: (index: number) => string): string {
  return `SELECT ${fields.map(({ type }, at) => `(${valueAt(at)})::${typeSql(type)} AS c${at}`).join(", ") || "true"}`;
}

async function* narrowed(batches: AnyIterable<Batch>, fields: Schema): AsyncGenerator<Batch> {
  for await (const batch of batches)
    yield selectColumns(
      batch,
      fields.map(({ name }) => name),
    );
}
