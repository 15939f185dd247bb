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
  /**
   * The path relative to the table's folder, or a URL if it lies outside. It is not URL-encoded.
   */
  readonly path: string;
  /** The file format in lower case, such as "parquet". */
  readonly format: string;
  readonly size: number;
  /** The number of rows in the file, deleted ones included, if the table recorded it. */
  readonly rowCount: number | undefined;
  readonly partition: Partition;
  readonly constants: readonly FileConstant[];
  /**
   * Column bounds, including partition values. They may be wider than the rows that are still live.
   */
  readonly statistics: Statistics;
  /** How many deletion vectors or delete files apply. */
  readonly deleteFileCount: number;
  /** Names those deletes. Two versions of a file with the same key have the same live rows. */
  readonly deletesKey?: string;
  /** How many rows they delete, if that is known without reading them. */
  readonly deletedRowCount: number | undefined;
  /**
   * With row tracking: the row id of the first row, and the commit version of rows that store none.
   */
  readonly tracking?: { readonly baseRowId: bigint; readonly version: number };
  /** Whether another engine has clustered this file by the table's clustering columns. */
  readonly clusteredElsewhere?: boolean;
  /** The id of the order that the rows are sorted in, if the table recorded one. */
  readonly sortOrderId?: number;
}

/** The positions of rows in a file, ascending and distinct. */
export type RowPositions = Uint32Array;

export interface FileDeletes {
  readonly positions?: RowPositions;
  /**
   * Equality deletes. A row is deleted if it equals a row of one of these batches on that batch's
   * fields, where null equals null. The fields can be partial structs, or columns that have since
   * been dropped. A table format must return the same Batch object for the same delete file, so
   * that its index is built only once.
   */
  readonly keys?: readonly Batch[];
}

/**
 * A file that has been written but not yet committed. It is plain data, so it can be serialised.
 */
export interface WrittenFile extends WrittenParquet {
  readonly path: string;
  /** One value for each field of the layout's partitioning. */
  readonly partition: readonly Scalar[];
  /** When the writing began, in milliseconds since the epoch. */
  readonly createdAt: number;
  readonly sortOrderId?: number;
}
