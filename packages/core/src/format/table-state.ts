import type { RequestOptions } from "#storage";
import type { Batch, Column, Scalar } from "../columns/column.js";
import type { SortColumn } from "../columns/compare.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { Field, Schema } from "../schema/types.js";
import type { DataFile, FileDeletes, WrittenFile } from "./data-file.js";

/** What users declare about a table. */
export interface TableDefinition {
  readonly schema: Schema;
  /** Column names, or transforms such as `day(ts)` and `bucket(16, id)` where the format has them. */
  readonly partitionBy: readonly string[];
  /** The order of the rows in each new file, as terms such as `ts desc`. Absent if there is none. */
  readonly sortBy?: readonly string[];
  /** The columns that `optimize` clusters by when it is given none. Absent if there are none. */
  readonly clusterBy?: readonly string[];
  /** Leaves out the properties that only store constraints or transaction versions. */
  readonly properties: Readonly<Record<string, string>>;
  /** CHECK constraints: SQL by name. */
  readonly constraints: Readonly<Record<string, string>>;
}

/** What the table can do and asks of writers. Operations ask this, and never the format's name. */
export interface Capabilities {
  /** Rows can be deleted by position, without rewriting their file. */
  readonly positionDeletes: boolean;
  /** Rows can be deleted by key, without reading the table. */
  readonly keyDeletes: boolean;
  /** The change feed can be read for new commits. A Delta table must turn it on. */
  readonly changeFeed: boolean;
  /** Commits that rewrite or partly delete files must come with change files. */
  readonly changeFiles: boolean;
  /** Columns can be renamed and dropped without rewriting data. */
  readonly columnMapping: boolean;
  /** Files of several partitionings can be in the table at once. */
  readonly partitionEvolution: boolean;
  /** An empty string or binary value in a partition column is stored as null. */
  readonly emptyPartitionIsNull?: boolean;
  readonly appendOnly: boolean;
  readonly isolation: "serializable" | "write-serializable";
  /** The columns that `optimize` clusters by when it is given none. */
  readonly clusterBy: readonly string[];
  /** The id of the order in which new files are sorted, if they are. */
  readonly sortOrderId?: number;
  /** Conditions on every row beside the CHECK constraints: SQL by a name for messages. */
  readonly invariants: Readonly<Record<string, string>>;
  /** A new column's default also holds for the rows that are there, and struct fields can have one. */
  readonly fieldDefaults?: boolean;
  /** The hidden long columns in which a rewritten row keeps its id and its commit version. */
  readonly rowTracking?: { readonly rowId: Field; readonly version: Field };
}

export type Compression = "uncompressed" | "snappy" | "zstd" | "gzip" | "lz4Raw";

/** How new rows become files. */
export interface WriteLayout {
  /** The top-level columns that data files hold. */
  readonly storedFields: Schema;
  /** One column for each partition field, from a batch that has the table's schema. */
  partitionColumns(batch: Batch): Column[];
  /** Set if each file must be sorted. `keys` takes a batch that has the stored fields. */
  readonly sortOrder?: { readonly id: number; keys(batch: Batch): SortColumn[] };
  /** A new, unique path below the table's folder, or a URL if the table keeps its files elsewhere. */
  newFilePath(partition: readonly Scalar[], content: "data" | "changes"): string;
  /** The partition for a rewrite of `file`, or `undefined` if it was partitioned another way. */
  partitionOf(file: DataFile): readonly Scalar[] | undefined;
  /** Lets a file be read back before it is committed. */
  asDataFile(file: WrittenFile): DataFile;
  readonly compression: Compression;
  readonly targetFileSize: number;
}

export interface FilePlan {
  readonly files: readonly DataFile[];
  readonly skippedByPartition: number;
  readonly skippedByStatistics: number;
}

export interface EvolveOptions {
  /** The same commit removes every file, so no column need stay readable in the old ones. */
  readonly replacesAllRows?: boolean;
  /** With `replacesAllRows`: a column can become NOT NULL, though earlier snapshots hold nulls. */
  readonly allowsNotNull?: boolean;
}

/** A table at one version. It never changes. */
export interface TableState {
  /** -1 for a table that is still to be created. */
  readonly version: number;
  readonly snapshotId?: bigint;
  /** When the version was committed, in milliseconds since the epoch. */
  readonly timestamp: number;
  /** Differs after a table was dropped and created again. */
  readonly tableId: string;
  /** It stays the same object until a commit changes it, so it can be compared by identity. */
  readonly definition: TableDefinition;
  readonly capabilities: Capabilities;
  /** Facts for `describe`, such as protocol versions and features. Plain JSON. */
  readonly details: Readonly<Record<string, unknown>>;
  /** The `txn` version of every app, as decimal text. */
  readonly txnVersions: ReadonlyMap<string, string>;
  /** How fields are found in data files. By id, a file without ids is matched on `mappedNames`. */
  readonly matchColumnsBy: "name" | "id";

  /** The live files that might hold a matching row. */
  planFiles(filter?: StatisticsFilter, options?: RequestOptions): Promise<FilePlan>;
  readDeletes(file: DataFile, options?: RequestOptions): Promise<FileDeletes>;
  txnVersion(appId: string, options?: RequestOptions): Promise<bigint | undefined>;
  /**
   * Called before a write is skipped as a replay, where a format's `txn` versions can outlast their
   * rows. Throws TXN_MISMATCH if the first write was undone.
   */
  checkReplay?(txn: { appId: string; version: bigint }, options?: RequestOptions): Promise<void>;
  /** Throws UNSUPPORTED_FEATURE or READ_ONLY, naming the cause, if Varve must not write here. */
  writeLayout(): WriteLayout;
  /**
   * Returns an uncommitted state with another definition: new fields get ids and physical names, and
   * the protocol rises as far as needed. Refuses what the format cannot hold or change, such as a
   * type change that is no widening. A draft can be evolved again.
   */
  evolve(definition: TableDefinition, options?: EvolveOptions): TableState;
}
