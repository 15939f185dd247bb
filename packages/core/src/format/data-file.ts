import type { Batch, Scalar } from "../columns/column.js";
import type { FileConstant } from "../data-files/match-columns.js";
import type { Statistics } from "../expression/statistics.js";
import type { WrittenParquet } from "../parquet/written-statistics.js";

export type { FileConstant };

export interface Partition {
  /** Equal for two files exactly when their rows may share a file. */
  readonly key: string;
  /** The partition fields by name, with their values as users read them. */
  describe(): Record<string, unknown>;
}

/** One data file of a table, with the deletes that it had at some version. `openDataFile` reads it. */
export interface DataFile {
  /** Decoded. Relative to the table's folder, or a URL if it lies outside. */
  readonly path: string;
  /** The file format in lower case, such as "parquet". */
  readonly format: string;
  readonly size: number;
  /** Rows stored, deleted ones included. */
  readonly rowCount: number | undefined;
  readonly partition: Partition;
  readonly constants: readonly FileConstant[];
  /** Covers partition values, and stays true of whichever rows are not deleted. */
  readonly statistics: Statistics;
  /** How many deletion vectors or delete files apply. */
  readonly deleteFileCount: number;
  /** How many rows they delete, if that is known without reading them. */
  readonly deletedRowCount: number | undefined;
  /** Under row tracking: the id of row 0, and the version of rows that store none. */
  readonly tracking?: { readonly baseRowId: bigint; readonly version: number };
  /** Another engine clustered it, in a table that declares clustering columns. */
  readonly clusteredElsewhere?: boolean;
}

/** The positions of rows in a file, ascending and distinct. */
export type RowPositions = Uint32Array;

export interface FileDeletes {
  readonly positions?: RowPositions;
  /**
   * A row is deleted if it equals a row of one of these, on that batch's fields; null equals null.
   * The fields can be partial structs, or dropped from the table since. A format hands out the same
   * Batch object for the same delete file, so that its index is built once.
   */
  readonly keys?: readonly Batch[];
}

/** A file that is stored but not yet part of the table. Plain data. */
export interface WrittenFile extends WrittenParquet {
  readonly path: string;
  /** One value for each field of the layout's partitioning. */
  readonly partition: readonly Scalar[];
  /** When the writing began, in milliseconds since the epoch. */
  readonly createdAt: number;
}
