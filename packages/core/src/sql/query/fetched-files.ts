/**
 * Fetches what a query needs of files in object storage into memory files. DuckDB decodes those at a
 * fraction of the cost of a stream, and orders its joins by their statistics.
 */
import type { RowGroupExtent } from "../../data-files/file-reader.js";
import type { TableView } from "../../engine/deleted-rows.js";
import type { ColumnCondition, StatisticsFilter } from "../../expression/statistics.js";
import type { DataFile } from "../../format/data-file.js";
import { openDataFile } from "../../format/file-formats.js";
import { ParquetFile } from "../../parquet/parquet-file.js";
import type { GroupStatistics } from "../../parquet/read/page-filter.js";
import { mapConcurrently, mapOrdered } from "../../runtime/concurrency.js";
import type { Schema } from "../../schema/types.js";
import type { MemoryFile, MemoryFiles } from "../duckdb/memory-files.js";
import { howToRead, type InPlace } from "./in-place.js";
import { ParquetExtract } from "./parquet-extract.js";

const FILES_OPENED_AHEAD = 8;
const STEPS_AT_ONCE = 8;
/** Up to this size, skipping a file's pages saves less than a stream costs. */
const SMALL_EXTRACT = 2 ** 20;
/** A dictionary of this size holds thousands of values. */
const LARGE_DICTIONARY = 32 * 1024;

export interface FetchRequest {
  readonly fields: Schema;
  readonly pruning: StatisticsFilter | undefined;
  readonly memory: MemoryFiles;
  readonly signal: AbortSignal | undefined;
  /** Is called for each file that needs no more reading. */
  onFile(): void;
}

interface Plan {
  readonly file: DataFile;
  /** Absent if no row of the file can match. */
  readonly copy?: {
    readonly how: Omit<InPlace, "path">;
    readonly extract: ParquetExtract;
    readonly rowGroups: readonly RowGroupExtent[];
  };
}

/** Returns the copies, and the files that are left for Varve to stream. */
export async function fetchFiles(
  view: TableView,
  files: readonly DataFile[],
  request: FetchRequest,
): Promise<{ fetched: InPlace[]; left: DataFile[] }> {
  const { memory, signal } = request;
  const left = new Set(files);
  const fetched: InPlace[] = [];
  // A file that is left gets opened twice, so the search ends once most files are.
  let patience = FILES_OPENED_AHEAD;
  function* candidates(): Generator<DataFile> {
    for (const file of files) {
      const isRemote = view.folder.localPath(file.path) === undefined;
      if (isRemote && file.format === "parquet" && patience > 0 && memory.hasRoom) yield file;
    }
  }
  const finish = (file: DataFile) => {
    left.delete(file);
    request.onFile();
  };
  const copies: { found: InPlace; target: MemoryFile }[] = [];
  async function* steps(): AsyncGenerator<() => Promise<unknown>> {
    const plan = (file: DataFile) => planCopy(view, file, request);
    for await (const planned of mapOrdered(candidates(), FILES_OPENED_AHEAD, plan)) {
      const target = planned?.copy && memory.create(planned.copy.extract.size);
      const isLeft = !planned || (planned.copy && !target);
      patience = isLeft ? patience - 1 : FILES_OPENED_AHEAD;
      if (planned && !planned.copy) finish(planned.file);
      if (!planned?.copy || !target) continue;
      const { how, extract, rowGroups } = planned.copy;
      const copy = { found: { ...how, path: target.path, rowGroups }, target };
      copies.push(copy);
      const own = extract.steps(target, signal);
      let running = own.length;
      yield* own.map((step) => async () => {
        if (target.isWhole) await step();
        if (--running > 0) return;
        if (target.isWhole) finish(planned.file);
        else await target.close();
      });
    }
  }
  await mapConcurrently(steps(), STEPS_AT_ONCE, (step) => step());
  for (const { found, target } of copies) if (target.isWhole) fetched.push(found);
  return { fetched, left: [...left] };
}

/** Returns undefined if the file is better streamed, or has to be. */
async function planCopy(
  { folder, state }: TableView,
  file: DataFile,
  { fields, pruning, signal }: FetchRequest,
): Promise<Plan | undefined> {
  const reader = await openDataFile(folder, file, { signal });
  const how = howToRead(state, file, reader, fields);
  if (!how || !(reader instanceof ParquetFile)) return undefined;
  const names = how.origins.flatMap((origin) => ("stored" in origin ? [origin.stored.name] : []));
  if (names.length === 0) return undefined;
  const projection = reader.project(fields, {
    matchBy: state.matchColumnsBy,
    constants: file.constants,
  });
  const groups = reader.rowGroups.flatMap(({ rowCount }, group) =>
    rowCount > 0 && (pruning?.mightMatch(projection.statistics(group)) ?? true) ? [group] : [],
  );
  if (groups.length === 0) return { file };
  const extract = new ParquetExtract(reader, new Set(names), groups);
  const isLookUp = pruning && seeksKeys(pruning.condition, projection.statistics(groups[0]));
  if (isLookUp && extract.size > SMALL_EXTRACT) return undefined;
  const rowGroups = groups.map((group) => reader.rowGroups[group]);
  return { file, copy: { how, extract, rowGroups } };
}

/** Whether the filter names values of a column that has many. Varve then fetches only a few pages. */
function seeksKeys(condition: ColumnCondition, statistics: GroupStatistics): boolean {
  if (condition.kind === "and") return condition.operands.some((c) => seeksKeys(c, statistics));
  if (condition.kind !== "test" || condition.operator !== "in") return false;
  const chunk = statistics.column(condition.path)?.chunk;
  if (!chunk || condition.type.kind === "boolean") return false;
  return chunk.dictionarySize === 0 || chunk.dictionarySize >= LARGE_DICTIONARY;
}
