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
import type { RowOf } from "../schema/row-types.js";
import type { ConvertOptions, ConvertResult } from "./convert-folder.js";
import { createTable, type CreateOptions, type NewTableOptions } from "./create-table.js";
import type { DescribeOptions, TableDescription } from "./describe.js";
import { FileInput } from "./file-input.js";
import { writeFiles } from "./file-writes.js";
import {
  findTable,
  FORMAT_CAPABILITIES,
  holdsTable,
  onBranch,
  type FormatCapabilities,
  type FormatName,
  type LocationOptions,
} from "./formats.js";
import { ACCESS_OPTIONS, OpenTable, requireSchema, type AccessOptions } from "./open-table.js";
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
import type {
  AppendedRow,
  AssignedRow,
  ScannedRow,
  Giving,
  IfUntyped,
  RowFor,
  RowsOf,
  SelectedRow,
  Shaping,
  TimestampsAs,
  UpsertedRow,
  WriterRow,
} from "./typed-rows.js";
import { VERB_OPTIONS, WriteGroup } from "./write-group.js";
import {
  checkInputOptions,
  runOptions,
  type CommitOptions,
  type RowChangeOptions,
} from "./write-options.js";
import { BufferedWriter, type WriterOptions } from "./writer/buffered-writer.js";

export interface OpenOptions<Ddl extends string = string> extends LocationOptions, AccessOptions {
  /** The columns that the program expects. They are checked against the table, and type its rows. */
  schema?: Ddl;
  /** Reads and writes this branch of an Iceberg table. */
  branch?: string;
}

/**
 * The type of a table that was created or opened with the schema `Ddl`.
 *
 * @example
 * ```ts
 * const SCHEMA = "id long not null, status string";
 * const countOrders = (orders: TableOf<typeof SCHEMA>) => orders.scan().count();
 * ```
 */
export type TableOf<Ddl extends string> = Table<RowOf<Ddl>, Ddl>;

const LOCATION_OPTIONS = ["storage", "relocate", "signal"];

/**
 * A Delta Lake or Apache Iceberg table. Each call works on the table's latest version, so one
 * handle can serve a process for its whole life.
 *
 * @example
 * ```ts
 * const orders = await Table.open("s3://lake/orders");
 * await orders.append([{ id: 1, status: "new" }]);
 * ```
 */
export class Table<
  out Row = Record<string, unknown>,
  out Ddl extends string = string,
> extends MaintainedTable {
  readonly url: string;
  readonly format: FormatName;
  /** What the table's format can do, such as `snapshotIds`. */
  readonly capabilities: FormatCapabilities;
  readonly #context: OpenTable;

  /** @internal */
  constructor(context: OpenTable) {
    super();
    this.#context = context;
    this.url = context.format.folder.url;
    this.format = context.format.name;
    this.capabilities = FORMAT_CAPABILITIES[this.format];
  }

  /** @internal */
  get context(): OpenTable {
    return this.#context;
  }

  /**
   * Opens the table at a path or URL, in whichever format it has.
   *
   * @throws TABLE_NOT_FOUND if there is no table there.
   * @throws SCHEMA_MISMATCH if the table lacks a column of `schema`, or has it with another type.
   *
   * @example
   * ```ts
   * const orders = await Table.open("lake/orders", { readOnly: true });
   * ```
   */
  static async open<Row = Record<string, unknown>, Ddl extends string = string>(
    url: string,
    options: OpenOptions<Ddl> = {},
  ): Promise<Table<RowFor<Row, Ddl>, Ddl>> {
    checkOptions("open", options, [...LOCATION_OPTIONS, ...ACCESS_OPTIONS, "branch", "schema"]);
    const { folder, format } = await findTable(url, options);
    if (!format) {
      throw new VarveError(
        "TABLE_NOT_FOUND",
        `There is no table at ${folder.url}, neither Delta nor Iceberg.`,
      );
    }
    const { branch, readOnly, user, onWarning } = options;
    const opened = branch === undefined ? format : onBranch(format, branch);
    await requireSchema(opened, options);
    return new Table(new OpenTable(opened, { readOnly, user, onWarning }));
  }

  /**
   * Tells whether there is a table of either format at a path or URL.
   *
   * @example
   * ```ts
   * if (!(await Table.exists("lake/orders"))) console.log("Nothing has been loaded yet.");
   * ```
   */
  static async exists(url: string, options: LocationOptions = {}): Promise<boolean> {
    checkOptions("exists", options, LOCATION_OPTIONS);
    return holdsTable(url, options);
  }

  /**
   * Creates a table from a schema, from its first rows, or from both. It is a Delta table unless
   * `format` says otherwise.
   *
   * @example
   * ```ts
   * const orders = await Table.create("lake/orders", {
   *   schema: "id long not null, day date, status string",
   *   partitionBy: ["day"],
   *   ifNotExists: true,
   * });
   * ```
   */
  static async create<
    Row = Record<string, unknown>,
    Ddl extends string = string,
    Input = never,
    Option extends keyof CreateOptions = never,
  >(
    url: string,
    options: CreateOptions<NoInfer<AppendedRow<Ddl, Option, Partial<Row>>>, Ddl, Input> &
      Giving<Option>,
  ): Promise<Table<RowFor<Row, Ddl>, Ddl>> {
    const { rows, ifNotExists, ...rest } = options ?? {};
    checkChoice("ifNotExists", ifNotExists, [true, false]);
    const { context } = await createTable(url, rest, {
      rows,
      ifExists: ifNotExists ? "check" : "fail",
    });
    return new Table(context);
  }

  /**
   * Appends to the table at `url`. If there is none, the same commit creates it from `options` and
   * the rows.
   *
   * @example
   * ```ts
   * await Table.appendTo("lake/visits", [{ page: "/", ms: 12 }]);
   * ```
   */
  static async appendTo(
    url: string,
    rows: WriteInput | FileInput,
    options: NewTableOptions = {},
  ): Promise<WriteResult> {
    return (await createTable(url, options, { rows: rows ?? null, ifExists: "append" })).result;
  }

  /**
   * Makes a table of a folder of Parquet files, in place and without rewriting them.
   *
   * @example
   * ```ts
   * await Table.convert("exports/orders");
   * ```
   */
  static async convert(url: string, options: ConvertOptions = {}): Promise<ConvertResult> {
    return (await import("./convert-folder.js")).convertFolder(url, options);
  }

  /**
   * Gives the table as it is now, or as it was at a version, time, tag or branch.
   *
   * @example
   * ```ts
   * const before = await orders.snapshot({ version: 3 });
   * console.log(await before.scan().count());
   * ```
   */
  async snapshot(options: PointInTime & RequestOptions = {}): Promise<Snapshot<Row, Ddl>> {
    checkOptions("snapshot", options, ["version", "time", "ref", "snapshotId", "signal"]);
    const { format } = this.#context;
    const { selector, rest: request } = splitPointInTime(options);
    const state = await (selector ? format.stateAt(selector, request) : format.latest(request));
    return new Snapshot(this.#context, state);
  }

  /**
   * Reads rows. Files that cannot match `where` are skipped, and the result streams.
   *
   * @example
   * ```ts
   * for await (const order of orders.scan({ where: expr`amount > ${10}` })) console.log(order);
   * ```
   */
  scan<
    Result = Row,
    Column extends string = never,
    Timestamps extends TimestampsAs = "string",
    HasLineage extends boolean = false,
  >(
    options: ScanOptions & Shaping<Column, Timestamps, HasLineage> = {},
  ): Scan<
    ScannedRow<NoInfer<Result>, Row, Ddl, NoInfer<Column>, NoInfer<Timestamps>, NoInfer<HasLineage>>
  > {
    const { format } = this.#context;
    return new Scan(format, () => format.latest({ signal: options.signal }), options);
  }

  /**
   * Lists the data files of the latest version.
   *
   * @example
   * ```ts
   * const files = await orders.files({ where: "day = DATE '2025-06-01'" });
   * ```
   */
  async files(options: FilesOptions = {}): Promise<FileInfo[]> {
    return (await this.snapshot({ signal: options.signal })).files(options);
  }

  /**
   * Lists the commits, newest first.
   *
   * @example
   * ```ts
   * const [latest] = await orders.history({ limit: 1 });
   * console.log(latest.version, latest.operation);
   * ```
   */
  async history(options: HistoryOptions = {}): Promise<CommitInfo[]> {
    return (await this.snapshot({ signal: options.signal })).history(options);
  }

  /**
   * Gives the table's definition and size, with advice on the maintenance that would help.
   *
   * @example
   * ```ts
   * const { advice } = await orders.describe();
   * ```
   */
  async describe(options: DescribeOptions = {}): Promise<TableDescription> {
    return (await this.snapshot({ signal: options.signal })).describe(options);
  }

  /**
   * Gives the last `txn` version that an application committed, so that it knows where to resume.
   *
   * @example
   * ```ts
   * const lastLoaded = (await orders.txnVersion("nightly-import")) ?? 0n;
   * ```
   */
  async txnVersion(appId: string, options: RequestOptions = {}): Promise<bigint | undefined> {
    return (await this.snapshot({ signal: options.signal })).txnVersion(appId, options);
  }

  /**
   * Adds rows. Appends that overlap in time on one handle share a commit. With a `txn`, a replay of
   * the same append is skipped.
   *
   * @example
   * ```ts
   * await orders.append([{ id: 1, status: "new" }], { txn: { appId: "checkout", version: 42 } });
   * ```
   */
  async append<Input, Option extends keyof (InputOptions & CommitOptions) = never>(
    rows: RowsOf<NoInfer<AppendedRow<Ddl, Option, Partial<Row>>>, Input> | FileInput,
    options: InputOptions & CommitOptions & Giving<Option> = {},
  ): Promise<WriteResult> {
    if (rows instanceof FileInput) {
      return writeFiles(this, rows, "append", options, (read) => this.append(read, options));
    }
    const run = runOptions(this.#context, "append", options, VERB_OPTIONS.append);
    const { mergeSchema, epochUnit } = options;
    return this.#context.appends.append(rows, { ...run, mergeSchema, epochUnit });
  }

  /**
   * Replaces all of the table's rows in one commit, or only those that match `where`.
   *
   * @example
   * ```ts
   * await orders.overwrite(rowsOfTheDay, { where: "day = DATE '2025-06-01'" });
   * ```
   */
  overwrite<Input, Option extends keyof (OverwriteSpec & CommitOptions) = never>(
    rows: RowsOf<NoInfer<AppendedRow<Ddl, Option, Partial<Row>>>, Input> | FileInput,
    options: OverwriteSpec & CommitOptions & Giving<Option> = {},
  ): Promise<WriteResult> {
    if (rows instanceof FileInput) {
      return writeFiles(this, rows, "overwrite", options, (read) => this.overwrite(read, options));
    }
    const own = [...VERB_OPTIONS.overwrite, "partitionBy"];
    return this.#write("overwrite", options, own, () => overwrite(rows, options));
  }

  /**
   * Deletes the rows that match `where`.
   *
   * @example
   * ```ts
   * const { metrics } = await orders.delete({ where: expr`id = ${7}` });
   * ```
   */
  delete(options: { where: ExpressionInput } & RowChangeOptions): Promise<WriteResult> {
    return this.#write("delete", options, [...VERB_OPTIONS.delete, "dryRun"], () =>
      deleteRows(options.where),
    );
  }

  /**
   * Sets columns in the rows that match `where`. In `set`, an `expr` is SQL and anything else is a
   * value.
   *
   * @example
   * ```ts
   * await stock.update({ set: { count: expr`count - 1`, note: "sold one" }, where: "id = 1" });
   * ```
   */
  update<Input>(
    options: UpdateSpec<AssignedRow<Ddl> | IfUntyped<Input>> & RowChangeOptions,
  ): Promise<WriteResult> {
    return this.#write("update", options, [...VERB_OPTIONS.update, "dryRun"], () =>
      update(options as UpdateSpec),
    );
  }

  /**
   * Joins `source` to the table, and updates, deletes or inserts rows as SQL's MERGE does.
   *
   * @throws AMBIGUOUS_MERGE if two source rows would change the same row.
   *
   * @example
   * ```ts
   * await stock.merge([{ id: 1, sold: 2 }], {
   *   on: ["id"],
   *   whenMatched: { update: { count: expr`t.count - s.sold` } },
   * });
   * ```
   */
  merge(
    source: WriteInput | FileInput,
    options: MergeSpec & RowChangeOptions,
  ): Promise<WriteResult> {
    if (source instanceof FileInput) {
      return writeFiles(this, source, "merge", options, (read) => this.merge(read, options));
    }
    return this.#write("merge", options, [...VERB_OPTIONS.merge, "dryRun"], () =>
      merge(source, options),
    );
  }

  /**
   * Updates the rows whose key is in `source`, and inserts the other source rows.
   *
   * @example
   * ```ts
   * await orders.upsert([{ id: 1, status: "paid" }], { on: ["id"] });
   * ```
   */
  upsert<Input, Key extends string, Option extends keyof (UpsertSpec & RowChangeOptions) = never>(
    source: RowsOf<NoInfer<UpsertedRow<Ddl, Key, Option>>, Input> | FileInput,
    options: UpsertSpec<Key> & RowChangeOptions & Giving<Option>,
  ): Promise<WriteResult> {
    if (source instanceof FileInput) {
      return writeFiles(this, source, "upsert", options, (read) => this.upsert(read, options));
    }
    const own = [...VERB_OPTIONS.upsert, "equalityDeletes", "dryRun"];
    return this.#write("upsert", options, own, () => upsert(source, options));
  }

  /**
   * Commits every write that `build` lists, or none of them. `build` is called once, and the writes
   * run in order after it returns.
   *
   * @example
   * ```ts
   * await accounts.transaction((writes) => {
   *   writes.append([{ id: 2, balance: 10 }]);
   *   writes.delete({ where: "balance = 0" });
   * });
   * ```
   */
  async transaction(
    build: (writes: WriteGroup<Row, Ddl>) => unknown,
    options: CommitOptions = {},
  ): Promise<WriteResult> {
    const run = runOptions(this.#context, "transaction", options, []);
    const group = new WriteGroup<Row, Ddl>();
    await build(group);
    return runTransaction(this.#context, group.close(run.txns), run);
  }

  /**
   * Makes a writer that buffers rows and commits them in batches, for a service that receives a few
   * rows at a time.
   *
   * @example
   * ```ts
   * const writer = events.writer({ maxRows: 10_000, maxDelayMs: 200 });
   * await writer.write({ id: 1, name: "page_view" });
   * await writer.close();
   * ```
   */
  writer<Key extends string, Option extends keyof WriterOptions = never>(
    options: WriterOptions<NoInfer<WriterRow<Row, Ddl, Key, Option>>> & {
      on?: readonly Key[];
    } & Giving<Option> = {},
  ): BufferedWriter<WriterRow<Row, Ddl, Key, Option>> {
    return new BufferedWriter(this.#context, options);
  }

  /**
   * Checks and stores rows without committing them. The result is plain JSON, which `commitStaged`
   * takes in any process.
   *
   * @example
   * ```ts
   * const message = JSON.stringify(await orders.stage([{ id: 3 }]));
   * ```
   */
  async stage<Input>(
    rows: RowsOf<AppendedRow<Ddl, never, Partial<Row>>, Input> | FileInput,
    options: Pick<InputOptions, "epochUnit"> & LongCallOptions = {},
  ): Promise<StagedFiles> {
    checkOptions("stage", options, ["epochUnit", "signal", "onProgress"]);
    checkInputOptions(options);
    if (rows instanceof FileInput) {
      return writeFiles(this, rows, "append", options, (read) => this.stage(read, options));
    }
    return stage(this.#context, rows, options);
  }

  /**
   * Appends staged files in one commit. Files that were committed before are skipped.
   *
   * @example
   * ```ts
   * await orders.commitStaged(messages.map((message) => JSON.parse(message)));
   * ```
   */
  async commitStaged(
    staged: StagedFiles | readonly StagedFiles[],
    options: CommitOptions = {},
  ): Promise<WriteResult> {
    const operation = commitStaged(this.#context, [staged].flat());
    return this.#write("commitStaged", options, [], () => operation);
  }

  /**
   * Changes columns, properties or partitioning, without rewriting any data.
   *
   * @example
   * ```ts
   * await orders.alter({ addColumns: ["note string"], properties: { owner: "billing" } });
   * ```
   */
  alter(options: Alteration & CommitOptions): Promise<WriteResult> {
    return this.#write("alter", options, ALTERATIONS, () => alter(options));
  }

  /**
   * Adds a CHECK constraint, provided that every row in the table satisfies it.
   *
   * @example
   * ```ts
   * await orders.addConstraint("positive_amount", "amount > 0");
   * ```
   */
  addConstraint(
    name: string,
    condition: ExpressionInput,
    options: CommitOptions = {},
  ): Promise<WriteResult> {
    return this.#write("addConstraint", options, [], () => addConstraint(name, condition));
  }

  /**
   * Removes a CHECK constraint.
   *
   * @example
   * ```ts
   * await orders.dropConstraint("positive_amount", { ifExists: true });
   * ```
   */
  dropConstraint(
    name: string,
    options: { ifExists?: boolean } & CommitOptions = {},
  ): Promise<WriteResult> {
    return this.#write("dropConstraint", options, ["ifExists"], () =>
      dropConstraint(name, options),
    );
  }

  /**
   * Reads the rows that changed between two versions or times.
   *
   * @example
   * ```ts
   * for await (const change of orders.changes({ fromVersion: 2 })) {
   *   console.log(change._change_type, change.id);
   * }
   * ```
   */
  changes<Column extends string = never, Timestamps extends TimestampsAs = "string">(
    options: changes.ChangesOptions & Shaping<Column, Timestamps>,
  ): changes.ChangeFeed<SelectedRow<Row, Ddl, Column, Timestamps>> {
    return new changes.ChangeFeed(this.#context, options);
  }

  /**
   * Follows the table's changes under a name, which keeps its position across restarts.
   *
   * @example
   * ```ts
   * for await (const batch of orders.consumer("cache")) {
   *   console.log(batch.rows());
   *   await batch.save();
   * }
   * ```
   */
  consumer<Column extends string = never, Timestamps extends TimestampsAs = "string">(
    name: string,
    options: changes.ConsumerOptions & Shaping<Column, Timestamps> = {},
  ): changes.Consumer<SelectedRow<Row, Ddl, Column, Timestamps>> {
    return new changes.Consumer(this.#context, name, options);
  }

  /**
   * Passes each batch of changes to `handler`, and saves the position once the handler has
   * succeeded.
   *
   * @example
   * ```ts
   * await orders.consume("audit", (batch) => console.log(batch.rows()), { follow: false });
   * ```
   */
  consume<Column extends string = never, Timestamps extends TimestampsAs = "string">(
    name: string,
    handler: changes.ChangeHandler<SelectedRow<Row, Ddl, Column, Timestamps>>,
    options: changes.ConsumerOptions & Shaping<Column, Timestamps> = {},
  ): Promise<void> {
    return changes.consume(this.#context, name, handler, options);
  }

  /**
   * Lists each consumer with its position and lag.
   *
   * @example
   * ```ts
   * for (const { name } of await orders.consumers()) console.log(name);
   * ```
   */
  consumers(options: changes.ConsumersOptions = {}): Promise<changes.ConsumerStatus[]> {
    return changes.listConsumers(this.#context, options);
  }

  /**
   * Forgets a consumer, so that vacuum can delete the changes that it has not read.
   *
   * @example
   * ```ts
   * await orders.dropConsumer("cache");
   * ```
   */
  dropConsumer(name: string, options: changes.DropConsumerOptions = {}): Promise<void> {
    return changes.dropConsumer(this.#context, name, options);
  }

  /**
   * Moves a consumer's position. A process that still runs under that name can save no more.
   *
   * @example
   * ```ts
   * await orders.resetConsumer("cache", { fromVersion: 0 });
   * ```
   */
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
