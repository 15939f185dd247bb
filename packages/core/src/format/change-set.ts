import type { Batch } from "../columns/column.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { DataFile, RowPositions, WrittenFile } from "./data-file.js";
import type { TableState } from "./table-state.js";

/**
 * An application's progress marker. It is committed with the rows, so a repeated write is detected.
 */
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

/** Starts the app ids under which Varve commits state of its own. They never expire. */
export const OWN_APP_PREFIX = "varve.";

/**
 * The app whose version is the time of the table's last erasure, in milliseconds. From the commit
 * that sets it on, a format keeps no record of the files that were removed before, as their paths
 * and partition values may be personal.
 */
export const ERASURE_APP = `${OWN_APP_PREFIX}erase`;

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

/** Everything that one commit does. No path is in both `removed` and `positionDeletes`. */
export interface ChangeSet {
  /** A unique id that is stored in the commit, so that a writer can recognise its own commit. */
  readonly id: string;
  readonly operation: OperationInfo;
  /** The state that the files were written for: the one that was read, or a draft evolved from it. */
  readonly writtenFor: TableState;
  /** Whether the definition of `writtenFor` is to be committed. */
  readonly redefines: boolean;
  /** False when rows only move between files. */
  readonly dataChange: boolean;
  /** Whether the operation only adds rows, without having read the table. */
  readonly blindAppend: boolean;
  readonly added: readonly WrittenFile[];
  readonly removed: readonly DataFile[];
  readonly positionDeletes: readonly PositionDelete[];
  /** Equality deletes: rows from earlier commits that equal one of these keys are deleted. */
  readonly keyDeletes: readonly Batch[];
  /** Change data files, whose rows have a `_change_type` column. */
  readonly changeFiles: readonly WrittenFile[];
  readonly txns: readonly AppTransaction[];
  /** Makes the table's rows and `txn` versions those of an earlier state. Comes with no other change. */
  readonly restore?: TableState;
  /** Merges all the small manifests of the base, in a format that has manifests. */
  readonly mergesManifests?: boolean;
}

/** What an operation read. A concurrent commit that changes any of it is a conflict. */
export interface ReadSet {
  /** The operation's filters. A concurrently added file that might match one of them conflicts. */
  readonly filters: readonly StatisticsFilter[];
  /** The paths of the files that were read. Removing rows from one of them conflicts. */
  readonly files: ReadonlySet<string>;
}
