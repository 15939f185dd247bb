/**
 * The contract that the reader of a data file format implements. Everything above the file formats
 * reads a table's files through it, after `openDataFile` has chosen the reader.
 *
 * A reader parses its format and decodes its values. The rest is the same for every format, and is
 * in this folder: `matchColumns` and `promote` map a file's columns to the table's, `selectRows`
 * applies deletes and filters, and `file-errors.ts` words the failures.
 */
import type { ObjectStore, RequestOptions } from "#storage";
import type { Batch, Scalar } from "../columns/column.js";
import type { BoundExpression } from "../expression/bound.js";
import type { Statistics, StatisticsFilter } from "../expression/statistics.js";
import { mapOrdered, type AnyIterable } from "../runtime/concurrency.js";
import { settings } from "../runtime/settings.js";
import type { Field, Schema } from "../schema/types.js";
import type { MatchOptions } from "./match-columns.js";
import type { Allocate } from "./byte-pool.js";

export interface FileFormat {
  /** The format's name as messages spell it, such as "Parquet". */
  readonly name: string;
  /**
   * Reads the file's metadata, and none of its rows. A reader holds no handle, so nothing closes it.
   *
   * @throws FILE_NOT_FOUND or CORRUPT_FILE, naming the file.
   */
  open(store: ObjectStore, path: string, options: OpenOptions): Promise<FileReader>;
}

export interface OpenOptions extends RequestOptions {
  /** The size that the table recorded. It saves a request, but a reader must not trust it. */
  readonly size?: number;
  /** Lets the reader keep what it reads, and use what it has kept, while the etag stays the same. */
  readonly cache?: boolean;
}

/** Rows that are decoded or skipped together: a Parquet row group, an ORC stripe, or Avro blocks. */
export interface RowGroupExtent {
  /** The position in the file of the group's first row. */
  readonly firstRow: number;
  readonly rowCount: number;
}

/** An open data file. Its optional methods are capabilities, and every caller can do without them. */
export interface FileReader {
  readonly path: string;
  readonly size: number;
  readonly rowCount: number;
  /** The file's own schema, with field ids where it has them. */
  readonly fields: Schema;
  /** In file order, covering every row once. */
  readonly rowGroups: readonly RowGroupExtent[];

  /**
   * Prepares to read the file as `fields`, which may hold partial structs or be empty.
   *
   * @throws SCHEMA_MISMATCH if a stored column cannot be read as its field.
   */
  project(fields: Schema, options: MatchOptions): FileProjection;

  /** Whether a new data file of `fields` can take this file's row groups without decoding them. */
  copyable?(fields: Schema, options: Pick<MatchOptions, "matchBy">): boolean;

  /**
   * Tells another engine how to read `fields` straight from the file. Returns undefined if that
   * engine might see other values than `project` gives, and throws whatever `project` would.
   */
  directRead?(fields: Schema, options: MatchOptions): DirectRead | undefined;
}

/** A file, seen as the fields that were given to `project`. */
export interface FileProjection {
  /** The bounds of a row group, in the fields' types. They may be absent, but never too narrow. */
  statistics(group: number): Statistics;
  /** Decodes a row group into batches, none of them empty. Calls may overlap. */
  read(group: number, options?: ReadOptions): Promise<ReadBatch[]>;
  /** Gives the same batches one at a time, so that a large row group need not fit in memory. */
  stream?(group: number, options?: ReadOptions): AsyncIterable<ReadBatch>;
}

export interface ReadOptions extends RequestOptions {
  /** Returns only the rows at these positions in the file, which ascend. Applied before `filter`. */
  readonly keep?: Uint32Array;
  /** Leaves out the rows at these positions in the file, which ascend. Applied before `filter`. */
  readonly drop?: Uint32Array;
  readonly filter?: BoundExpression;
  /** A reader may leave out any rows whose statistics show that this cannot match. */
  readonly pruning?: StatisticsFilter;
  /** The names of the fields to return. The default is all of them. */
  readonly output?: readonly string[];
  /** Whether to return each row's position in the file. */
  readonly positions?: boolean;
  /** Where a reader may take the memory of the columns that it returns, such as `borrowBytes`. */
  readonly arena?: Allocate;
}

export interface ReadBatch {
  readonly batch: Batch;
  readonly positions?: Uint32Array;
}

/** Where a column's values come from: a top-level column of the file, or one value for every row. */
export type ColumnOrigin = { readonly stored: Field } | { readonly constant: Scalar };

export interface DirectRead {
  /** One for each field that was asked for. */
  readonly origins: readonly ColumnOrigin[];
  /** Equal for files of one physical schema, which an engine can read in one scan. */
  readonly layout: string;
}

/** Reads every row of a file in order, decoding a few row groups at a time. */
export async function* readBatches(
  reader: FileReader,
  fields: Schema,
  options: MatchOptions & RequestOptions,
): AsyncGenerator<Batch> {
  const projection = reader.project(fields, options);
  const groups = reader.rowGroups.map((_, group) =>
    streamGroup(projection, group, { signal: options.signal }),
  );
  for await (const { batch } of readAhead(groups)) yield batch;
}

/** A row group's batches. Nothing is read until the first is asked for. */
export async function* streamGroup(
  projection: FileProjection,
  group: number,
  options: ReadOptions,
): AsyncGenerator<ReadBatch> {
  yield* projection.stream?.(group, options) ?? (await projection.read(group, options));
}

/** Goes through row groups in order, while the next few get their first batches ready. */
export async function* readAhead<T>(
  groups: AnyIterable<AsyncGenerator<T>>,
  count = settings().workers + 2,
): AsyncGenerator<T> {
  const started = new Set<AsyncGenerator<T>>();
  const start = async (rest: AsyncGenerator<T>) => {
    started.add(rest);
    return { first: await rest.next(), rest };
  };
  try {
    for await (const { first, rest } of mapOrdered(groups, count, start)) {
      if (!first.done) {
        yield first.value;
        yield* rest;
      }
      started.delete(rest);
    }
  } finally {
    // They may hold memory that the collector cannot see.
    await Promise.allSettled([...started].map((rest) => rest.return(undefined)));
  }
}
