import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import * as changes from "../changes/index.js";
import { runTransaction, type Operation, type WriteResult } from "../engine/run-transaction.js";
import type { WriteInput } from "../engine/write-input.js";
import type { ExpressionInput } from "../expression/sql.js";
import { alter, ALTERATIONS, type Alteration } from "../operations/alter.js";
import { addConstraint, dropConstraint } from "../operations/constraints.js";
import { deleteRows } from "../operations/delete.js";
import { merge } from "../operations/merge/merge.js";
import type { MergeSpec } from "../operations/merge/spec.js";
import { overwrite, type OverwriteSpec } from "../operations/overwrite.js";
import type { StagedFiles } from "../operations/staged-files.js";
import { commitStaged, stage } from "../operations/staging.js";
import type { InputOptions } from "../operations/store-rows.js";
import { update, type UpdateSpec } from "../operations/update.js";
import { upsert, type UpsertSpec } from "../operations/upsert.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import type { ConvertOptions, ConvertResult } from "./convert-folder.js";
import { createTable, type CreateOptions, type NewTableOptions } from "./create-table.js";
import type { DescribeOptions, TableDescription } from "./describe.js";
import { findTable, onBranch, type FormatName, type LocationOptions } from "./formats.js";
import { ACCESS_OPTIONS, OpenTable, type AccessOptions } from "./open-table.js";
import { splitPointInTime, type PointInTime } from "./point-in-time.js";
import { Scan, type ScanOptions } from "./scan.js";
import {
  Snapshot,
  type CommitInfo,
  type FileInfo,
  type FilesOptions,
  type HistoryOptions,
} from "./snapshot.js";
import { MaintainedTable } from "./maintained-table.js";
import { VERB_OPTIONS, WriteGroup } from "./write-group.js";
import { checkInputOptions, runOptions, type CommitOptions } from "./write-options.js";
import { BufferedWriter, type WriterOptions } from "./writer/buffered-writer.js";

export interface OpenOptions extends LocationOptions, AccessOptions {
  /** Reads and writes this branch of an Iceberg table. */
  branch?: string;
}

const LOCATION_OPTIONS = ["storage", "relocate", "signal"];

/** A Delta or Iceberg table. Each call works on its latest version. Keep one for as long as you like. */
export class Table<Row = Record<string, unknown>> extends MaintainedTable {
  readonly url: string;
  readonly format: FormatName;
  readonly #context: OpenTable;

  /** @internal */
  constructor(context: OpenTable) {
    super();
    this.#context = context;
    this.url = context.format.folder.url;
    this.format = context.format.name;
  }

  /** @internal */
  get context(): OpenTable {
    return this.#context;
  }

  /** Opens the table at a path or URL, in whichever format it has. */
  static async open<Row = Record<string, unknown>>(
    url: string,
    options: OpenOptions = {},
  ): Promise<Table<Row>> {
    checkOptions("open", options, [...LOCATION_OPTIONS, ...ACCESS_OPTIONS, "branch"]);
    const { folder, format } = await findTable(url, options);
    if (!format) {
      throw new VarveError(
        "TABLE_NOT_FOUND",
        `There is no table at ${folder.url}, neither Delta nor Iceberg.`,
      );
    }
    const { branch, readOnly, user, onWarning } = options;
    const opened = branch === undefined ? format : onBranch(format, branch);
    return new Table(new OpenTable(opened, { readOnly, user, onWarning }));
  }

  static async exists(url: string, options: LocationOptions = {}): Promise<boolean> {
    checkOptions("exists", options, LOCATION_OPTIONS);
    return (await findTable(url, options)).format !== undefined;
  }

  static async create<Row = Record<string, unknown>>(
    url: string,
    options: CreateOptions<NoInfer<Row>>,
  ): Promise<Table<Row>> {
    const { rows, ifNotExists, ...rest } = options ?? {};
    checkChoice("ifNotExists", ifNotExists, [true, false]);
    const { context } = await createTable(url, rest, {
      rows,
      ifExists: ifNotExists ? "skip" : "fail",
    });
    return new Table(context);
  }

  /** Appends to the table at `url`. If there is none, the same commit creates it, from `options` and the rows. */
  static async appendTo(
    url: string,
    rows: WriteInput,
    options: NewTableOptions = {},
  ): Promise<WriteResult> {
    return (await createTable(url, options, { rows: rows ?? null, ifExists: "append" })).result;
  }

  /** Makes a Delta table of a folder of Parquet files, in place. */
  static async convert(url: string, options: ConvertOptions = {}): Promise<ConvertResult> {
    return (await import("./convert-folder.js")).convertFolder(url, options);
  }

  /** The latest version, or a past one. */
  async snapshot(options: PointInTime & RequestOptions = {}): Promise<Snapshot<Row>> {
    checkOptions("snapshot", options, ["version", "time", "ref", "snapshotId", "signal"]);
    const { format } = this.#context;
    const { selector, rest: request } = splitPointInTime(options);
    const state = await (selector ? format.stateAt(selector, request) : format.latest(request));
    return new Snapshot(this.#context, state);
  }

  scan<Result = Row>(options: ScanOptions = {}): Scan<Result> {
    const { format } = this.#context;
    return new Scan(format, () => format.latest({ signal: options.signal }), options);
  }

  async files(options: FilesOptions = {}): Promise<FileInfo[]> {
    return (await this.snapshot({ signal: options.signal })).files(options);
  }

  /** Newest first. */
  async history(options: HistoryOptions = {}): Promise<CommitInfo[]> {
    return (await this.snapshot({ signal: options.signal })).history(options);
  }

  async describe(options: DescribeOptions = {}): Promise<TableDescription> {
    return (await this.snapshot({ signal: options.signal })).describe(options);
  }

  /** The last `txn` version that an application committed, if any. */
  async txnVersion(appId: string, options: RequestOptions = {}): Promise<bigint | undefined> {
    return (await this.snapshot({ signal: options.signal })).txnVersion(appId, options);
  }

  /** Appends that overlap in time share commits. */
  async append(
    rows: WriteInput<Partial<Row>>,
    options: InputOptions & CommitOptions = {},
  ): Promise<WriteResult> {
    const run = runOptions(this.#context, "append", options, VERB_OPTIONS.append);
    const { mergeSchema, epochUnit } = options;
    return this.#context.appends.append(rows, { ...run, mergeSchema, epochUnit });
  }

  overwrite(
    rows: WriteInput<Partial<Row>>,
    options: OverwriteSpec & CommitOptions = {},
  ): Promise<WriteResult> {
    const own = [...VERB_OPTIONS.overwrite, "partitionBy"];
    return this.#write("overwrite", options, own, () => overwrite(rows, options));
  }

  delete(options: { where: ExpressionInput } & CommitOptions): Promise<WriteResult> {
    return this.#write("delete", options, VERB_OPTIONS.delete, () => deleteRows(options.where));
  }

  update(options: UpdateSpec & CommitOptions): Promise<WriteResult> {
    return this.#write("update", options, VERB_OPTIONS.update, () => update(options));
  }

  merge(source: WriteInput, options: MergeSpec & CommitOptions): Promise<WriteResult> {
    return this.#write("merge", options, VERB_OPTIONS.merge, () => merge(source, options));
  }

  /** Updates the rows whose key is in `source`, and inserts the rest. */
  upsert(source: WriteInput, options: UpsertSpec & CommitOptions): Promise<WriteResult> {
    const own = [...VERB_OPTIONS.upsert, "equalityDeletes"];
    return this.#write("upsert", options, own, () => upsert(source, options));
  }

  /** Commits every write that `build` lists, or none. `build` is called once, and the writes run after it. */
  async transaction(
    build: (writes: WriteGroup<Row>) => unknown,
    options: CommitOptions = {},
  ): Promise<WriteResult> {
    const run = runOptions(this.#context, "transaction", options, []);
    const group = new WriteGroup<Row>();
    await build(group);
    return runTransaction(this.#context, group.close(run.txns), run);
  }

  /** Buffers rows, and appends them in batches. */
  writer(options: WriterOptions<Row> = {}): BufferedWriter<Row> {
    return new BufferedWriter(this.#context, options);
  }

  /** Stores rows without committing them. `commitStaged` takes the result, in any process. */
  async stage(
    rows: WriteInput<Partial<Row>>,
    options: Pick<InputOptions, "epochUnit"> & LongCallOptions = {},
  ): Promise<StagedFiles> {
    checkOptions("stage", options, ["epochUnit", "signal", "onProgress"]);
    checkInputOptions(options);
    return stage(this.#context, rows, options);
  }

  /** Appends staged files in one commit. Those that were committed before are skipped. */
  async commitStaged(
    staged: StagedFiles | readonly StagedFiles[],
    options: CommitOptions = {},
  ): Promise<WriteResult> {
    const operation = commitStaged(this.#context, [staged].flat());
    const result = await this.#write("commitStaged", options, [], () => operation);
    // What cannot be deleted is an orphan, which vacuum removes.
    if (result.committed)
      await this.#context.format.folder.delete(operation.superseded).catch(() => undefined);
    return result;
  }

  /** Changes columns, properties or partitioning, without rewriting data. */
  alter(options: Alteration & CommitOptions): Promise<WriteResult> {
    return this.#write("alter", options, ALTERATIONS, () => alter(options));
  }

  /** Adds a CHECK constraint, if the rows that are there keep it. */
  addConstraint(
    name: string,
    condition: ExpressionInput,
    options: CommitOptions = {},
  ): Promise<WriteResult> {
    return this.#write("addConstraint", options, [], () => addConstraint(name, condition));
  }

  dropConstraint(
    name: string,
    options: { ifExists?: boolean } & CommitOptions = {},
  ): Promise<WriteResult> {
    return this.#write("dropConstraint", options, ["ifExists"], () =>
      dropConstraint(name, options),
    );
  }

  /** The rows that changed between two versions or times. */
  changes(options: changes.ChangesOptions): changes.ChangeFeed<Row> {
    return new changes.ChangeFeed<Row>(this.#context, options);
  }

  /** Follows the table's changes under a name, which keeps its position across restarts. */
  consumer(name: string, options: changes.ConsumerOptions = {}): changes.Consumer<Row> {
    return new changes.Consumer<Row>(this.#context, name, options);
  }

  /** Hands each batch of changes to `handler`, and saves the position once it has succeeded. */
  consume(
    name: string,
    handler: changes.ChangeHandler<Row>,
    options: changes.ConsumerOptions = {},
  ): Promise<void> {
    return changes.consume(this.#context, name, handler, options);
  }

  /** Each consumer's position and lag. */
  consumers(options: changes.ConsumersOptions = {}): Promise<changes.ConsumerStatus[]> {
    return changes.listConsumers(this.#context, options);
  }

  /** Forgets a consumer, and so releases what vacuum kept for it. */
  dropConsumer(name: string, options: changes.DropConsumerOptions = {}): Promise<void> {
    return changes.dropConsumer(this.#context, name, options);
  }

  /** Moves a consumer's position, and fences off the process that holds its name. */
  resetConsumer(
    name: string,
    options: changes.ResetConsumerOptions = {},
  ): Promise<changes.ConsumerStatus> {
    return changes.resetConsumer(this.#context, name, options);
  }

  async #write(
    call: string,
    options: CommitOptions,
    own: readonly string[],
    build: () => Operation,
  ): Promise<WriteResult> {
    const run = runOptions(this.#context, call, options, own);
    return runTransaction(this.#context, build(), run);
  }
}
