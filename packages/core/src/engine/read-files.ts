/**
 * Reads planned files as batches. Files are opened ahead of need and row groups are decoded a few
 * at a time, but batches come out in file order, and nothing runs far ahead of the consumer.
 */
import { throwIfAborted, VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import type { Batch } from "../columns/column.js";
import { positionsBetween, unionPositions } from "../columns/positions.js";
import type { Allocate } from "../data-files/byte-pool.js";
import { readAhead, streamGroup, type ReadBatch } from "../data-files/file-reader.js";
import type { BoundExpression } from "../expression/bound.js";
import { statisticsFilter } from "../expression/pruning.js";
import { referencedColumns } from "../expression/references.js";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { DataFile, RowPositions } from "../format/data-file.js";
import { openDataFile } from "../format/file-formats.js";
import { mapOrdered, type AnyIterable } from "../runtime/concurrency.js";
import type { Schema } from "../schema/types.js";
import { deletedRows, NO_POSITIONS, type TableView } from "./deleted-rows.js";

const FILES_OPENED_AHEAD = 8;

/** Some of a file's live rows: all, only those in `keep`, or all but those in `drop`. */
export interface FileRows {
  readonly file: DataFile;
  readonly keep?: RowPositions;
  readonly drop?: RowPositions;
}

export interface ReadCounters {
  filesRead: number;
  rowGroupsRead: number;
  rowGroupsSkipped: number;
}

export interface ReadRequest {
  /** The columns to return. They may include hidden ones that the table's schema lacks. */
  readonly fields: Schema;
  /** Bound to the table's schema. */
  readonly filter?: BoundExpression;
  /** Skips row groups in place of what `filter` would skip. */
  readonly pruning?: StatisticsFilter;
  readonly positions?: boolean;
  readonly counters?: ReadCounters;
  /** Where a reader may take the memory of the columns that it returns, such as `borrowBytes`. */
  readonly arena?: Allocate;
  readonly signal?: AbortSignal;
}

export interface FileBatch {
  readonly file: DataFile;
  readonly batch: Batch;
  /** Where each row lies in its file. Empty unless the request asked for it. */
  readonly positions: RowPositions;
}

type GroupRead = AsyncGenerator<FileBatch>;

export async function* readFiles(
  view: TableView,
  files: AnyIterable<FileRows>,
  request: ReadRequest,
): AsyncGenerator<FileBatch> {
  const { filter } = request;
  const planned = { ...request, pruning: request.pruning ?? (filter && statisticsFilter(filter)) };
  const projected = withFilterColumns(view.state.definition.schema, request);

  async function* groupReads(): AsyncGenerator<GroupRead> {
    const plan = (rows: FileRows) => planGroupReads(view, rows, projected, planned);
    for await (const reads of mapOrdered(files, FILES_OPENED_AHEAD, plan)) yield* reads;
  }

  for await (const batch of readAhead(groupReads())) {
    await shareEventLoop();
    throwIfAborted(request.signal);
    yield batch;
  }
}

function withFilterColumns(schema: Schema, { fields, filter }: ReadRequest): Schema {
  if (!filter) return fields;
  const needed = new Set(referencedColumns(filter));
  for (const { name } of fields) needed.delete(name);
  return [...fields, ...schema.filter(({ name }) => needed.has(name))];
}

async function planGroupReads(
  view: TableView,
  { file, keep, drop: dropped = NO_POSITIONS }: FileRows,
  projected: Schema,
  { fields, filter, pruning, positions, counters, arena, signal }: ReadRequest,
): Promise<GroupRead[]> {
  throwIfAborted(signal);
  const opened = await openDataFile(view.folder, file, { signal, cache: true });
  if (file.rowCount !== undefined && file.rowCount !== opened.rowCount) {
    throw new VarveError(
      "CORRUPT_FILE",
      `${file.path} holds ${opened.rowCount} rows, but the table recorded ${file.rowCount}. Restore the file from a backup.`,
      { details: { path: file.path } },
    );
  }
  const deleted = unionPositions(await deletedRows(view, file, { signal, opened }), dropped);
  const projection = opened.project(projected, {
    matchBy: view.state.matchColumnsBy,
    constants: file.constants,
  });
  const output = fields.map(({ name }) => name);

  const reads: GroupRead[] = [];
  opened.rowGroups.forEach(({ firstRow, rowCount }, group) => {
    const kept = keep && positionsBetween(keep, firstRow, firstRow + rowCount);
    const drop = positionsBetween(deleted, firstRow, firstRow + rowCount);
    if (kept?.length === 0 || drop.length === rowCount) return;
    if (pruning && !pruning.mightMatch(projection.statistics(group))) return;
    const rows = { keep: kept, drop: drop.length > 0 ? drop : undefined, filter, pruning };
    reads.push(
      ofFile(file, streamGroup(projection, group, { ...rows, output, positions, arena, signal })),
    );
  });
  if (counters) {
    counters.filesRead++;
    counters.rowGroupsRead += reads.length;
    counters.rowGroupsSkipped += opened.rowGroups.length - reads.length;
  }
  return reads;
}

async function* ofFile(file: DataFile, parts: AsyncIterable<ReadBatch>): GroupRead {
  for await (const { batch, positions = NO_POSITIONS } of parts) yield { file, batch, positions };
}

/** How many of `rows` are live, from the table's metadata where that tells. */
export async function countLiveRows(
  view: TableView,
  { file, drop = NO_POSITIONS }: Omit<FileRows, "keep">,
  signal?: AbortSignal,
): Promise<number> {
  const stored = file.rowCount ?? (await openDataFile(view.folder, file, { signal })).rowCount;
  const deleted = file.deletedRowCount ?? (await deletedRows(view, file, { signal })).length;
  return stored - deleted - drop.length;
}
