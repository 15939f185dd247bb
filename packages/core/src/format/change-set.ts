import type { Batch } from "../columns/column.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { DataFile, RowPositions, WrittenFile } from "./data-file.js";
import type { TableState } from "./table-state.js";

/** An application's own progress, committed with its rows so that a replay can be told. */
export interface AppTransaction {
  readonly appId: string;
  readonly version: bigint;
  /** Commit only if this is the app's stored version; `null` if it must have none. */
  readonly expected?: bigint | null;
}

/**
 * The stored version that stands for none, because Delta's log cannot remove a `txn`. Every real
 * version is above it, so other engines too take the app's next write for a new one.
 */
export const NO_TXN_VERSION = -(2n ** 63n);

/** What history shows of a commit. */
export interface OperationInfo {
  /** In Delta's vocabulary: WRITE, DELETE, UPDATE, MERGE, OPTIMIZE, RESTORE, CREATE TABLE... */
  readonly name: string;
  readonly parameters: Readonly<Record<string, string>>;
  readonly metrics: Readonly<Record<string, number>>;
  readonly user?: string;
  readonly userMetadata?: string;
}

/** Rows to delete, beside those that are deleted already, from a file that stays or is being added. */
export interface PositionDelete {
  readonly file: DataFile;
  readonly positions: RowPositions;
}

/** All that one commit does. No path is both in `removed` and in `positionDeletes`. */
export interface ChangeSet {
  /** Unique and stored in the commit, so that a writer can recognise its own. */
  readonly id: string;
  readonly operation: OperationInfo;
  /** The state that the files were written for: the one that was read, or a draft evolved from it. */
  readonly writtenFor: TableState;
  /** Whether the definition of `writtenFor` is to be committed. */
  readonly redefines: boolean;
  /** False when rows only move between files. */
  readonly dataChange: boolean;
  /** Only adds rows, and read none. */
  readonly blindAppend: boolean;
  readonly added: readonly WrittenFile[];
  readonly removed: readonly DataFile[];
  readonly positionDeletes: readonly PositionDelete[];
  /** Keys, as top-level columns, whose rows from earlier commits are deleted. */
  readonly keyDeletes: readonly Batch[];
  /** Files of changed rows, with a `_change_type` column. */
  readonly changeFiles: readonly WrittenFile[];
  readonly txns: readonly AppTransaction[];
  /** Makes the table's rows and `txn` versions those of an earlier state. Comes with no other change. */
  readonly restore?: TableState;
}

/** What an operation's result depends on. */
export interface ReadSet {
  /** New rows that one of these might match would have changed the result. */
  readonly filters: readonly StatisticsFilter[];
  /** The paths of files that must keep their rows. */
  readonly files: ReadonlySet<string>;
}
