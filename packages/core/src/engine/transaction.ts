import { randomUUID } from "node:crypto";
import { VarveError } from "#errors";
import type { Batch } from "../columns/column.js";
import { unionPositions } from "../columns/positions.js";
import { conditionFilter } from "../expression/pruning.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type {
  AppTransaction,
  ChangeSet,
  OperationInfo,
  PositionDelete,
} from "../format/change-set.js";
import type { DataFile, RowPositions, WrittenFile } from "../format/data-file.js";
import type { EvolveOptions, TableDefinition, TableState } from "../format/table-state.js";
import { withProgress, type LongCallOptions } from "../runtime/progress.js";
import { sumOf } from "../runtime/sum-of.js";
import { isReplay } from "./app-transactions.js";
import { ChangeLog } from "./change-log.js";
import type { Reads } from "./conflicts.js";
import type { TableView } from "./deleted-rows.js";
import type { FileSink } from "./file-sink.js";
import { historyMetrics, noMetrics } from "./metrics.js";
import type { FileRows } from "./read-files.js";
import { RowSearch, type RowCondition } from "./row-search.js";
import type { Scratch } from "./scratch.js";

/** What history shows of a commit, less the metrics that the transaction counts itself. */
export type CommitLabel = Omit<OperationInfo, "metrics"> & Partial<Pick<OperationInfo, "metrics">>;

/**
 * One run of one or more operations on one version: what they read, and their net effect. A later
 * operation sees the table as the earlier ones left it.
 */
export class Transaction {
  readonly metrics = noMetrics();
  readonly changeLog: ChangeLog;
  /** False if rows only move between files, as in compaction. */
  dataChange = true;
  /** Asks the commit to merge the table's small manifests, even if it changes nothing else. */
  mergesManifests = false;
  /**
   * Set if the base is only the last version seen. An error or a replay must then be confirmed on
   * the latest version.
   */
  mayBeStale = false;

  /** The searches of the run that conflicted before this one, whose work need not be repeated. */
  earlierSearches: readonly RowSearch[] = [];

  /** Files that stay if the transaction commits, although they are no data files. */
  readonly sidecars: { readonly path: string }[] = [];

  #view: TableView;
  #restore: TableState | undefined;
  readonly #added = new Map<string, WrittenFile>();
  readonly #removed = new Map<string, DataFile>();
  readonly #positionDeletes = new Map<string, PositionDelete>();
  readonly #keyDeletes: Batch[] = [];
  readonly #txns = new Map<string, AppTransaction>();
  readonly #reads = {
    filters: [] as StatisticsFilter[],
    searches: new Map<StatisticsFilter, RowSearch>(),
    files: new Set<string>(),
    apps: new Map<string, bigint | undefined>(),
    serializable: false,
    addsStagedFiles: false,
  };

  constructor(
    readonly base: TableState,
    readonly scratch: Scratch,
    readonly onProgress?: LongCallOptions["onProgress"],
  ) {
    this.#view = { folder: scratch.folder, state: base };
    this.changeLog = new ChangeLog(scratch, () => this.#view);
  }

  /** The base version, with any schema or property changes that this transaction has made. */
  get view(): TableView {
    return this.#view;
  }

  get state(): TableState {
    return this.#view.state;
  }

  get signal(): AbortSignal | undefined {
    return this.scratch.signal;
  }

  get reads(): Reads {
    return this.#reads;
  }

  get isEmpty(): boolean {
    const files = this.#added.size + this.#removed.size + this.#positionDeletes.size;
    const others = this.#keyDeletes.length + this.#txns.size;
    return files + others === 0 && !this.#redefines && !this.#restore && !this.mergesManifests;
  }

  get addsRows(): boolean {
    return this.#added.size + this.#keyDeletes.length > 0;
  }

  get #redefines(): boolean {
    return this.state !== this.base || this.base.version < 0;
  }

  redefine(changes: Partial<TableDefinition>, options?: EvolveOptions): void {
    const state = this.state.evolve({ ...this.state.definition, ...changes }, options);
    this.#view = { ...this.#view, state };
  }

  /** Whether the write that carries `txns` was committed before. Throws TXN_MISMATCH if only partly. */
  async isReplay(txns: readonly AppTransaction[]): Promise<boolean> {
    const stored: (bigint | undefined)[] = [];
    for (const { appId } of txns) stored.push(await this.txnVersion(appId));
    if (!isReplay(txns, stored)) return false;
    for (const txn of txns) {
      if (!this.#txns.has(txn.appId)) await this.base.checkReplay?.(txn, { signal: this.signal });
    }
    return true;
  }

  /** An app's version as this transaction sees it. The commit then depends on the stored one. */
  async txnVersion(appId: string): Promise<bigint | undefined> {
    const committed = await this.base.txnVersion(appId, { signal: this.signal });
    this.#reads.apps.set(appId, committed);
    return this.#txns.get(appId)?.version ?? committed;
  }

  carry(txns: readonly AppTransaction[]): void {
    for (const txn of txns) this.#txns.set(txn.appId, txn);
  }

  /**
   * Gives the files that might hold a match. The commit conflicts with a change to any of them, and
   * with any new file that might match.
   */
  async plan(filter?: StatisticsFilter, { serializable = false } = {}): Promise<FileRows[]> {
    this.#reads.filters.push(filter ?? conditionFilter({ kind: "and", operands: [] }));
    this.#reads.serializable ||= serializable;
    const { files } = await this.base.planFiles(filter, { signal: this.signal });
    for (const { path } of files) this.#reads.files.add(path);
    return this.#withOwnChanges(files, filter);
  }

  /**
   * Like `plan`, but the commit depends only on the rows that really match. The caller reports those
   * to the search.
   */
  async search(condition: RowCondition): Promise<RowSearch> {
    const { view, signal } = this;
    const { pruning } = condition;
    const { files } = await this.base.planFiles(pruning, { signal });
    const planned = this.#withOwnChanges(files, pruning);
    const search = new RowSearch(condition, planned, view, signal, this.earlierSearches);
    this.#reads.filters.push(pruning);
    this.#reads.searches.set(pruning, search);
    return search;
  }

  /** Whether any file might hold a match. The commit does not depend on the answer. */
  async mightHold(filter: StatisticsFilter): Promise<boolean> {
    const { files } = await this.base.planFiles(filter, { signal: this.signal });
    return this.#withOwnChanges(files, filter).length > 0;
  }

  /** The base's `files` as the earlier operations of this transaction left them. */
  #withOwnChanges(files: readonly DataFile[], filter: StatisticsFilter | undefined): FileRows[] {
    const layout = this.state.writeLayout();
    const staged = [...this.#added.values()]
      .map((file) => layout.asDataFile(file))
      .filter(({ statistics }) => filter?.mightMatch(statistics) ?? true);
    return [...files.filter(({ path }) => !this.#removed.has(path)), ...staged].map((file) => ({
      file,
      drop: this.#positionDeletes.get(file.path)?.positions,
    }));
  }

  /** `files`, with progress reported as they are taken. */
  report(files: readonly FileRows[]): Iterable<FileRows> {
    return withProgress(files, "scanning", this.onProgress);
  }

  openSink(options: Partial<Parameters<Scratch["openSink"]>[0]> = {}): FileSink {
    return this.scratch.openSink({ layout: this.state.writeLayout(), content: "data", ...options });
  }

  /** Records a file of Varve's own that only this transaction's commit refers to. */
  addSidecar(path: string): void {
    this.scratch.track(path);
    this.sidecars.push({ path });
  }

  /** Adds files. The caller must record their rows in the metrics and the change log. */
  add(files: readonly WrittenFile[]): void {
    for (const file of files) this.#added.set(file.path, file);
  }

  /** Adds files of new rows only. */
  insert(files: readonly WrittenFile[]): void {
    this.add(files);
    this.metrics.rowsInserted += sumOf(files, ({ rowCount }) => rowCount);
    if (!this.state.capabilities.changeFiles) return;
    const layout = this.state.writeLayout();
    for (const file of files) this.changeLog.note("insert", { file: layout.asDataFile(file) });
  }

  insertStaged(files: readonly WrittenFile[]): void {
    this.#reads.addsStagedFiles = true;
    this.insert(files);
  }

  remove(file: DataFile): void {
    if (this.#added.delete(file.path)) {
      this.changeLog.requireNetting();
      return;
    }
    this.#positionDeletes.delete(file.path);
    this.#removed.set(file.path, file);
    this.#reads.files.add(file.path);
  }

  canDeletePositions(file: DataFile): boolean {
    return this.state.capabilities.positionDeletes && !this.#added.has(file.path);
  }

  deletePositions(file: DataFile, positions: RowPositions): void {
    const earlier = this.#positionDeletes.get(file.path)?.positions;
    const all = earlier ? unionPositions(earlier, positions) : positions;
    this.#positionDeletes.set(file.path, { file, positions: all });
  }

  deleteKeys(keys: Batch): void {
    this.#keyDeletes.push(keys);
  }

  restore(state: TableState): void {
    this.#restore = state;
  }

  refuseIfAppendOnly(): void {
    if (!this.base.capabilities.appendOnly) return;
    throw new VarveError(
      "APPEND_ONLY",
      "The table is append-only (delta.appendOnly), so its rows cannot be changed or deleted.",
    );
  }

  /** Adds the counts of data files to the metrics. */
  countFiles(): void {
    Object.assign(this.metrics, {
      filesAdded: this.#added.size,
      filesRemoved: this.#removed.size,
      filesMasked: this.#positionDeletes.size,
      bytesAdded: sumOf(this.#added.values(), ({ size }) => size),
      bytesRemoved: sumOf(this.#removed.values(), ({ size }) => size),
    });
  }

  async toChangeSet(label: CommitLabel): Promise<ChangeSet> {
    const changeFiles = await this.changeLog.close();
    this.countFiles();
    this.metrics.changeFilesAdded = changeFiles.length;
    const { filters, files } = this.#reads;
    return {
      id: randomUUID(),
      operation: { ...label, metrics: label.metrics ?? historyMetrics(label.name, this.metrics) },
      writtenFor: this.state,
      redefines: this.#redefines,
      dataChange: this.dataChange,
      blindAppend: filters.length + files.size + this.#keyDeletes.length === 0 && !this.#restore,
      added: [...this.#added.values()],
      removed: [...this.#removed.values()],
      positionDeletes: [...this.#positionDeletes.values()],
      keyDeletes: this.#keyDeletes,
      changeFiles,
      txns: [...this.#txns.values()],
      restore: this.#restore,
      ...(this.mergesManifests && { mergesManifests: true }),
    };
  }
}
