/** Decides which data files DuckDB can read in place, without Varve decoding their rows. */
import { LRUCache } from "lru-cache";
import type { ColumnOrigin, FileReader, RowGroupExtent } from "../../data-files/file-reader.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { referencedColumns } from "../../expression/references.js";
import type { BoundExpression } from "../../expression/bound.js";
import type { DataFile } from "../../format/data-file.js";
import { openDataFile } from "../../format/file-formats.js";
import type { TableState } from "../../format/table-state.js";
import { openParquet } from "../../parquet/parquet-file.js";
import type { Schema } from "../../schema/types.js";
import { matchingGroups, SMALL_READ, storedNames, type Scan } from "./file-needs.js";
import { PageChecks, type CheckOptions } from "./page-checks.js";

/** Writes the call of a DuckDB table function, given SQL for a list of paths. */
export type TableFunction = (paths: string) => string;

/** Without `can_have_nan`, DuckDB would skip row groups by bounds that leave NaN out. */
const readParquet: TableFunction = (paths) =>
  `read_parquet(${paths}, hive_partitioning = false, can_have_nan = true)`;

/** The file formats that DuckDB reads without an extension to download. */
const TABLE_FUNCTIONS = new Map([["parquet", readParquet]]);

/** DuckDB adds columns of these names, and a file's own would hide them. */
const VIRTUAL_COLUMNS = ["file_index", "file_row_number"];

/** The characters that make DuckDB take a path for a pattern. */
const GLOB = /[*?[]/;
const REMEMBERED_COLUMN_SETS = 4;

export interface InPlace {
  readonly file: DataFile;
  readonly path: string;
  readonly tableFunction: TableFunction;
  readonly origins: readonly ColumnOrigin[];
  /** Files with the same key can be read in one call of the table function. */
  readonly key: string;
  /** Set if `path` is a copy that holds only these row groups of the file. */
  readonly rowGroups?: readonly RowGroupExtent[];
}

/** Cached by table version, columns and path. A file never changes, so a repeated query reads no footer again. */
const examined = new WeakMap<TableState, LRUCache<string, Map<string, InPlace | undefined>>>();

/** Returns a function that says how DuckDB reads a file, or undefined if Varve has to read it. */
export function fileExaminer(
  view: TableView,
  fields: Schema,
  signal: AbortSignal | undefined,
): (file: DataFile) => Promise<InPlace | undefined> {
  const byColumns = examined.get(view.state) ?? new LRUCache({ max: REMEMBERED_COLUMN_SETS });
  const columns = JSON.stringify(fields.map(({ name }) => name));
  const known = byColumns.get(columns) ?? new Map<string, InPlace | undefined>();
  examined.set(view.state, byColumns.set(columns, known));
  return async (file) => {
    // One path can be in a table twice, with other deletes or partition values.
    const entry = `${file.deleteFileCount} ${file.partition.key} ${file.path}`;
    if (!known.has(entry)) known.set(entry, await examine(view, file, fields, signal));
    const found = known.get(entry);
    return found && { ...found, file };
  };
}

async function examine(
  { folder, state }: TableView,
  file: DataFile,
  fields: Schema,
  signal: AbortSignal | undefined,
): Promise<InPlace | undefined> {
  const path = folder.localPath(file.path);
  if (!TABLE_FUNCTIONS.has(file.format) || path === undefined || GLOB.test(path)) return undefined;
  const how = howToRead(state, file, await openDataFile(folder, file, { signal }), fields);
  return how && { ...how, path };
}

/**
 * Checks every page that can affect what DuckDB makes of a file. Returns false, with nothing checked,
 * for a look-up of keys, which Varve answers from a few pages.
 */
export async function checkInPlace(
  scan: Scan,
  filter: BoundExpression | undefined,
  { file, origins }: InPlace,
  options: CheckOptions,
): Promise<boolean> {
  const { view, fields } = scan;
  const names = storedNames(origins);
  if (names.length === 0) return true;
  const checks = await PageChecks.of(view.folder, file.path, options);
  if (names.every((name) => checks.isSound(name))) return true;
  const { signal } = options;
  const reader = await openParquet(view.folder, file.path, {
    size: file.size,
    signal,
    cache: true,
  });
  const { groups, isLookUp } = matchingGroups(scan, file, reader);
  const isSmall = reader.size <= SMALL_READ;
  if (isLookUp && !isSmall) return false;
  // DuckDB may read a row group that Varve would skip. Its rows fail the filter if these are sound.
  const tested = filter ? referencedColumns(filter) : [];
  const filtered = storedNames(origins.filter((_, at) => tested.includes(fields[at].name)));
  for (const name of names)
    await checks.check(reader, name, isSmall || filtered.includes(name) ? undefined : groups);
  return true;
}

/** Returns undefined if DuckDB might see other values in the file than Varve does. */
export function howToRead(
  state: TableState,
  file: DataFile,
  reader: FileReader,
  fields: Schema,
): Omit<InPlace, "path"> | undefined {
  const tableFunction = TABLE_FUNCTIONS.get(file.format);
  if (!tableFunction) return undefined;
  const names = reader.fields.map(({ name }) => name.toLowerCase()).concat(VIRTUAL_COLUMNS);
  if (new Set(names).size < names.length || reader.fields.length === 0) return undefined;
  // A wrong row count is damage, which Varve's own read reports.
  if ((file.rowCount ?? reader.rowCount) !== reader.rowCount) return undefined;
  const options = { matchBy: state.matchColumnsBy, constants: file.constants };
  const direct = reader.directRead?.(fields, options);
  if (!direct) return undefined;
  const { origins, layout } = direct;
  const stored = origins.map((origin) => ("stored" in origin ? origin.stored : null));
  const key = JSON.stringify([file.format, layout, stored, file.deleteFileCount > 0]);
  return { file, tableFunction, origins, key };
}
