import type { Folder, RequestOptions } from "#storage";
import type { ChangeSet } from "./change-set.js";
import type { CommitAttempt } from "./commit-outcome.js";
import type { DataFile } from "./data-file.js";
import type { TableInspector } from "./table-inspector.js";
import type { TableDefinition, TableState } from "./table-state.js";

export type StateSelector =
  | { readonly version: number }
  | { readonly time: number }
  | { readonly ref: string }
  | { readonly snapshotId: bigint };

export interface HistoryEntry {
  readonly version: number;
  readonly snapshotId?: bigint;
  /** Milliseconds since the epoch. */
  readonly timestamp: number;
  readonly operation: string | null;
  readonly parameters: Readonly<Record<string, unknown>>;
  readonly metrics: Readonly<Record<string, unknown>>;
  readonly user: string | null;
  readonly userMetadata: string | null;
  /** The size of the files that it added, less that of those it removed, as far as it records them. */
  readonly growth: number;
}

/** What another writer's commit did, as far as conflicts go. */
export interface WinningCommit {
  readonly version: number;
  readonly blindAppend: boolean;
  /** Files of new rows, which leaves out compaction's output and files that only gained deletes. */
  readonly added: readonly DataFile[];
  /** The paths of files that it removed, or deleted rows from by position. */
  readonly touched: readonly string[];
  readonly deletesByKey: boolean;
}

/** Where some of a commit's changed rows are found. */
export type ChangeSource =
  /** A change data file, in which each row has its own `_change_type`. */
  | { readonly kind: "stored"; readonly file: DataFile }
  /** Every live row of the file. */
  | { readonly kind: "insert" | "delete"; readonly file: DataFile }
  /** One file under two sets of deletes: the rows that are live under only one of them. */
  | { readonly kind: "difference"; readonly before: DataFile; readonly after: DataFile };

export interface CommitChanges {
  /** The table just after the commit. Its files are loaded only if they are asked for. */
  readonly state: TableState;
  /** False where the table did not record changes, so that a rewritten row may show as two. */
  readonly recorded: boolean;
  /** Where the changed rows are, in the same order on every read. It is empty if no row changed. */
  readonly sources: readonly ChangeSource[];
  /** Whether it deleted or replaced any row. */
  readonly removesRows: boolean;
  /** The parent snapshot, which lets a reader detect a rollback. */
  readonly parentSnapshotId?: bigint;
  /** Its removed and added files may hold the same rows, which a reader then leaves out. */
  readonly copiesRows?: boolean;
}

/** A commit that landed. */
export interface Committed {
  readonly version: number;
  readonly snapshotId: bigint | undefined;
  /** The table at that version, or at a later one. */
  readonly state: TableState;
}

export interface PendingCommit {
  /**
   * Writes what it takes to make this the commit after `base`, and sends nothing yet. It is called
   * again only after the attempt before is proven lost. Resolves to `undefined` if `base` is so far
   * behind that its files are gone.
   */
  attemptOn(base: TableState): Promise<CommitAttempt<Committed> | undefined>;
  /** Deletes the files that the attempts wrote. Called only when none of them committed. */
  discard(): Promise<void>;
}

export interface LatestOptions extends RequestOptions {
  /** The caller will attempt a commit, which notices a stale state, so one request may be saved. */
  forCommit?: boolean;
}

export interface WinningCommitsOptions extends RequestOptions {
  /** The caller read nothing, so commits whose files are costly to read may be left out. */
  mayOmit?: boolean;
}

/** One table in one format. Everything above the formats works through this. */
export interface TableFormat {
  readonly name: "delta" | "iceberg";
  readonly folder: Folder;

  /**
   * Returns the latest state, reading only new commits. Throws TABLE_NOT_FOUND if there is no
   * table.
   */
  latest(options?: LatestOptions): Promise<TableState>;
  stateAt(selector: StateSelector, options?: RequestOptions): Promise<TableState>;
  /** The state at version -1 of a table that a commit on it would create. */
  draft(definition: TableDefinition): TableState;
  /** Lists the table's commits, newest first, starting at `from`. */
  history(from: TableState, options?: RequestOptions): AsyncIterable<HistoryEntry>;
  /** Absent from a format whose `history` and data files tell all that there is. */
  inspector?(state: TableState): TableInspector;
  /**
   * The version that wrote the rows of each live file of `state`, by path. It leaves out a file that
   * may hold rows copied from others, and one whose commit the log no longer holds.
   */
  fileVersions(state: TableState, options?: RequestOptions): Promise<ReadonlyMap<string, number>>;

  /**
   * The commits after `base` up to `head`, oldest first. Throws COMMIT_CONFLICT if they can no
   * longer be told, as after log clean-up or a rollback.
   */
  winningCommits(
    base: TableState,
    head: TableState,
    options?: WinningCommitsOptions,
  ): AsyncIterable<WinningCommit>;
  prepare(changes: ChangeSet): PendingCommit;
  /** Maintenance after a commit, such as a checkpoint that is due. A failure does not undo the commit. */
  afterCommit(state: TableState): Promise<void>;
  /** Throws UNSUPPORTED_FEATURE if the table's catalog keeps this work to itself. */
  assertPermitted?(operation: "optimize" | "vacuum", options?: RequestOptions): Promise<void>;

  /**
   * The commits from `fromVersion` up to `head`, both included, oldest first. Throws CHANGES_EXPIRED,
   * with `details.resumeFrom`, if the first of them are gone from the log.
   */
  changes(
    fromVersion: number,
    head: TableState,
    options?: RequestOptions,
  ): AsyncIterable<CommitChanges>;
}
