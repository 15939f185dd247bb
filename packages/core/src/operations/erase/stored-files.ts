import { throwIfAborted } from "#errors";
import type { Batch } from "../../columns/column.js";
import { statisticsFilter } from "../../expression/pruning.js";
import { hasWritersName } from "../../format/writer-names.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import type { Schema } from "../../schema/types.js";
import type { RowFinder, StoredFile } from "./row-finder.js";

const SEARCHED_AT_ONCE = 4;
const METADATA = /^(?:_delta_log|_varve|metadata)\/|(?:^|\/)\./;
const POSITIONS_ONLY = /\.(?:bin|puffin)$/;

/** Whether a path is that of a data, change or delete file that may hold values. */
export function mayHoldRows(path: string): boolean {
  if (METADATA.test(path) || POSITIONS_ONLY.test(path)) return false;
  return /\.(?:parquet|orc|avro)$/.test(path) || hasWritersName(path);
}

export interface SearchedFile extends StoredFile {
  /** The rows that match, or `undefined` if the file cannot be read. */
  readonly rows: number | undefined;
}

export interface SearchOptions extends LongCallOptions {
  readonly phase: string;
  /** Files to search beside the live ones and those in the table's folder. */
  readonly outside?: readonly string[];
  readonly fields?: Schema;
  readonly onRows?: (batch: Batch) => void;
}

/** Gives the files that hold a matching row or cannot be read, whether or not the table names them. */
export async function searchFiles(
  finder: RowFinder,
  { phase, outside = [], fields, onRows, signal, onProgress }: SearchOptions,
): Promise<SearchedFile[]> {
  const { folder, state } = finder.view;
  const pruning = statisticsFilter(finder.filter);
  const { files: live } = await state.planFiles(undefined, { signal });
  const livePaths = new Set(live.map(({ path }) => path));
  // A writer may have narrowed a file's bounds to the rows that are not deleted.
  const files: StoredFile[] = live
    .filter((file) => file.deleteFileCount > 0 || pruning.mightMatch(file.statistics))
    .map((file) => ({ path: file.path, size: file.size, live: file }));
  for await (const { path, size } of folder.list("", { signal })) {
    if (!livePaths.has(path) && mayHoldRows(path)) files.push({ path, size });
  }
  for (const path of outside.filter((each) => !livePaths.has(each) && mayHoldRows(each))) {
    const found = await folder.head(path, { signal });
    if (found) files.push({ path, size: found.size });
  }

  const found: SearchedFile[] = [];
  const search = async (file: StoredFile) => ({
    ...file,
    rows: await finder.count(file, fields, onRows),
  });
  let done = 0;
  for await (const file of mapOrdered(files, SEARCHED_AT_ONCE, search)) {
    throwIfAborted(signal);
    if (file.rows !== 0) found.push(file);
    onProgress?.({ phase, unit: "files", done: ++done, total: files.length });
  }
  return found;
}
