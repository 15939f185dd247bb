import { isDeepStrictEqual } from "node:util";
import { columnAt } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { sliceBatch } from "../columns/slice.js";
import { BatchStream } from "../engine/batch-stream.js";
import type { TableView } from "../engine/deleted-rows.js";
import { countLiveRows, readFiles } from "../engine/read-files.js";
import { bindOrder, checkOrderBy, type OrderTerm } from "../engine/scan-order.js";
import { selectFields, type Selection } from "../engine/selection.js";
import { bindPredicate } from "../expression/bind.js";
import type { BoundExpression } from "../expression/bound.js";
import { statisticsFilter } from "../expression/pruning.js";
import { referencedColumns } from "../expression/references.js";
import type { ExpressionInput } from "../expression/sql.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { DataFile } from "../format/data-file.js";
import type { TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import { checkChoice, checkInteger, checkOptions } from "../runtime/options.js";
import { withProgress, type LongCallOptions } from "../runtime/progress.js";
import { sumOf } from "../runtime/sum-of.js";
import { startActivity, traced, type Activity } from "../runtime/telemetry.js";
import type { Schema } from "../schema/types.js";
import { Lineage, withLineageFields } from "./lineage.js";
import { readInOrder } from "./ordered-scan.js";

export interface ScanOptions extends LongCallOptions {
  /** Column names, or paths into structs such as `address.city`. */
  columns?: readonly string[];
  where?: ExpressionInput;
  /** Columns to sort by, such as `"placed_at desc, id"` or `["region nulls last", "id"]`. */
  orderBy?: string | readonly string[];
  limit?: number;
  /** Adds `_commit_version`, `_commit_timestamp` and `_commit_user`: the commit that wrote each row. */
  lineage?: boolean;
  /** With "date", rows hold timestamps as Dates, which drop microseconds. */
  timestamps?: "string" | "date";
}

/** What a scan read and what it skipped. */
export interface ScanReport {
  filesTotal: number;
  filesSkippedByPartition: number;
  filesSkippedByStatistics: number;
  filesRead: number;
  rowGroupsRead: number;
  rowGroupsSkipped: number;
  rowsReturned: number;
}

const OPTIONS = [
  "columns",
  "where",
  "orderBy",
  "limit",
  "lineage",
  "timestamps",
  "signal",
  "onProgress",
];
const FILES_COUNTED_AT_ONCE = 16;

interface BoundScan {
  readonly view: TableView;
  readonly selection: Selection;
  readonly order: readonly OrderTerm[];
  readonly filter: BoundExpression | undefined;
  readonly pruning: StatisticsFilter | undefined;
}

function emptyReport(): ScanReport {
  return {
    filesTotal: 0,
    filesSkippedByPartition: 0,
    filesSkippedByStatistics: 0,
    filesRead: 0,
    rowGroupsRead: 0,
    rowGroupsSkipped: 0,
    rowsReturned: 0,
  };
}

/**
 * A query on one version of a table. Nothing is read until a result is asked for.
 *
 * @example
 * ```ts
 * const scan = orders.scan({ columns: ["id", "amount"], where: "amount > 10" });
 * for await (const order of scan) console.log(order);
 * ```
 */
export class Scan<Row = Record<string, unknown>> extends BatchStream<Row> {
  readonly #format: TableFormat;
  readonly #loadState: () => Promise<TableState>;
  readonly #options: ScanOptions;
  readonly #onRead: ((filter: StatisticsFilter | undefined) => void) | undefined;
  #bound: Promise<BoundScan> | undefined;
  #report = emptyReport();

  /** @internal */
  constructor(
    format: TableFormat,
    loadState: () => Promise<TableState>,
    options: ScanOptions,
    onRead?: (filter: StatisticsFilter | undefined) => void,
  ) {
    checkOptions("scan", options, OPTIONS);
    checkInteger("limit", options.limit, 0);
    checkOrderBy(options.orderBy);
    checkChoice("lineage", options.lineage, [true, false]);
    super(options);
    this.#format = format;
    this.#loadState = loadState;
    this.#onRead = onRead;
    this.#options = { ...options };
  }

  /**
   * Tells what the latest read of this scan has read and skipped so far.
   *
   * @example
   * ```ts
   * await scan.toArray();
   * console.log(scan.report.filesRead, scan.report.filesSkippedByStatistics);
   * ```
   */
  get report(): ScanReport {
    return { ...this.#report };
  }

  /**
   * Gives the columns of the result.
   *
   * @example
   * ```ts
   * const names = (await scan.schema()).map((field) => field.name);
   * ```
   */
  async schema(): Promise<Schema> {
    const { fields } = (await this.#bind()).selection;
    return this.#options.lineage ? withLineageFields(fields) : fields;
  }

  /**
   * Counts the matching rows. A file is not read if its statistics show that every row in it
   * matches.
   *
   * @example
   * ```ts
   * const paid = await orders.scan({ where: "status = 'paid'" }).count();
   * ```
   */
  count(): Promise<number> {
    return traced("scan", { table: this.#format.folder.url }, async (activity) => {
      const count = await this.#count();
      this.#record(activity);
      return count;
    });
  }

  /** @internal */
  async *columnBatches(): AsyncGenerator<Batch> {
    const starting = startActivity("scan", { table: this.#format.folder.url });
    const activity = starting && (await starting);
    try {
      yield* this.#read();
    } catch (error) {
      activity?.fail(error);
      throw error;
    } finally {
      this.#record(activity);
      activity?.end();
    }
  }

  #record(activity: Activity | undefined): void {
    const { filesRead, filesSkippedByPartition, filesSkippedByStatistics, rowsReturned } =
      this.#report;
    activity?.count("scan.files.read", filesRead);
    activity?.count("scan.files.skipped", filesSkippedByPartition + filesSkippedByStatistics);
    activity?.count("scan.rows", rowsReturned);
  }

  async #count(): Promise<number> {
    const { limit = Infinity, signal } = this.#options;
    const { view, filter, pruning } = await this.#bind();
    const { files, report } = await this.#plan();
    const whole: DataFile[] = [];
    const mixed: DataFile[] = [];
    for (const file of files)
      (pruning?.allMatch(file.statistics) === false ? mixed : whole).push(file);

    const countFile = (file: DataFile) => countLiveRows(view, { file }, signal);
    let count = sumOf(await mapConcurrently(whole, FILES_COUNTED_AT_ONCE, countFile), Number);
    const request = { fields: [], filter, pruning, counters: report, signal };
    for await (const { batch } of readFiles(view, this.#reported(mixed), request)) {
      if ((count += batch.length) >= limit) break;
    }
    return (report.rowsReturned = Math.min(count, limit));
  }

  async *#read(): AsyncGenerator<Batch> {
    const { limit = Infinity } = this.#options;
    const { files, report } = await this.#plan();
    if (limit === 0) return;
    const fields = await this.schema();
    for await (const { columns, length } of await this.#rows(files, report, fields)) {
      const batch = { fields, columns: columns.slice(0, fields.length), length };
      const wanted = Math.min(length, limit - report.rowsReturned);
      report.rowsReturned += wanted;
      yield wanted < length ? sliceBatch(batch, 0, wanted) : batch;
      if (report.rowsReturned === limit) return;
    }
  }

  /** The batches have the `output` columns, and then those that only the order needs. */
  async #rows(files: readonly DataFile[], report: ScanReport, output: Schema) {
    const { limit = Infinity, signal, onProgress } = this.#options;
    const { view, selection, filter, pruning, order } = await this.#bind();
    const lineage = this.#options.lineage && new Lineage(this.#format, view.state, signal);
    const fields = lineage ? [...selection.read, ...lineage.hiddenFields] : selection.read;
    const unselected: OrderTerm[] = [];
    const keyColumns = order.map((term) => {
      const index = selection.paths.findIndex((path) => isDeepStrictEqual(path, term.path));
      return index >= 0 ? index : output.length + unselected.push(term) - 1;
    });
    const carried = [...output, ...unselected.map(({ field }) => field)];

    async function* read(some: Iterable<{ file: DataFile }>, pruning?: StatisticsFilter) {
      const request = { fields, filter, pruning, counters: report, signal };
      for await (const part of readFiles(view, some, request)) {
        if (part.batch.length === 0) continue;
        const { columns, length } = selection.project(part.batch);
        const added = lineage ? await lineage.columnsFor(part) : [];
        const keys = unselected.map(({ path }) => columnAt(part.batch, path));
        yield { fields: carried, columns: [...columns, ...added, ...keys], length };
      }
    }
    if (order.length === 0) return read(this.#reported(files), pruning);

    let done = 0;
    const advance = () =>
      onProgress?.({ phase: "scanning", unit: "files", done: ++done, total: files.length });
    function* counted(some: readonly DataFile[]) {
      for (const file of some) {
        yield { file };
        advance();
      }
    }
    return readInOrder(files, {
      ...{ order, keyColumns, limit, pruning, signal },
      read: (some, narrower) => read(counted(some), narrower),
      onSkipped() {
        report.filesSkippedByStatistics++;
        advance();
      },
    });
  }

  #reported(files: readonly DataFile[]): Iterable<{ file: DataFile }> {
    const rows = files.map((file) => ({ file }));
    return withProgress(rows, "scanning", this.#options.onProgress);
  }

  async #plan(): Promise<{ files: readonly DataFile[]; report: ScanReport }> {
    const { view, pruning } = await this.#bind();
    this.#onRead?.(pruning);
    const plan = await view.state.planFiles(pruning, { signal: this.#options.signal });
    this.#report = {
      ...emptyReport(),
      filesTotal: plan.files.length + plan.skippedByPartition + plan.skippedByStatistics,
      filesSkippedByPartition: plan.skippedByPartition,
      filesSkippedByStatistics: plan.skippedByStatistics,
    };
    return { files: plan.files, report: this.#report };
  }

  /** The version is fixed by the first use that succeeds. */
  #bind(): Promise<BoundScan> {
    this.#bound ??= this.#loadState().then(
      (state) => bindScan({ folder: this.#format.folder, state }, this.#options),
      (error: unknown) => {
        this.#bound = undefined;
        throw error;
      },
    );
    return this.#bound;
  }
}

function bindScan(view: TableView, { columns, where, orderBy }: ScanOptions): BoundScan {
  const { schema } = view.state.definition;
  const filter = where === undefined ? undefined : bindPredicate(where, schema);
  const order = bindOrder(orderBy, schema);
  const sortedBy = order.map(({ path }) => path);
  return {
    view,
    order,
    filter,
    pruning: filter && statisticsFilter(filter, { generated: schema }),
    selection: selectFields(schema, columns, filter && referencedColumns(filter), sortedBy),
  };
}
