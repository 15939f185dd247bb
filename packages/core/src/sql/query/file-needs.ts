/** Works out which columns and row groups a scan needs of a Parquet file. */
import type { TableView } from "../../engine/deleted-rows.js";
import type { ColumnCondition, StatisticsFilter } from "../../expression/statistics.js";
import type { ParquetFile } from "../../parquet/parquet-file.js";
import type { GroupStatistics } from "../../parquet/read/page-filter.js";
import type { ColumnOrigin } from "../../data-files/file-reader.js";
import type { DataFile } from "../../format/data-file.js";
import type { Schema } from "../../schema/types.js";

/** Up to this size, skipping pages saves less than a stream costs. */
export const SMALL_READ = 2 ** 20;
/** A dictionary of this size holds thousands of values. */
const LARGE_DICTIONARY = 32 * 1024;

export interface Scan {
  readonly view: TableView;
  readonly fields: Schema;
  readonly pruning: StatisticsFilter | undefined;
}

export function storedNames(origins: readonly ColumnOrigin[]): string[] {
  return origins.flatMap((origin) => ("stored" in origin ? [origin.stored.name] : []));
}

/** Gives the row groups in which a row can pass the filter, and whether the filter looks up keys. */
export function matchingGroups(
  { view, fields, pruning }: Scan,
  file: DataFile,
  reader: ParquetFile,
): { groups: number[]; isLookUp: boolean } {
  const projection = reader.project(fields, {
    matchBy: view.state.matchColumnsBy,
    constants: file.constants,
  });
  const groups = reader.rowGroups.flatMap(({ rowCount }, group) =>
    rowCount > 0 && (pruning?.mightMatch(projection.statistics(group)) ?? true) ? [group] : [],
  );
  const isLookUp =
    !!pruning &&
    groups.length > 0 &&
    seeksKeys(pruning.condition, projection.statistics(groups[0]));
  return { groups, isLookUp };
}

/** Whether the filter names values of a column that has many. Varve then fetches only a few pages. */
function seeksKeys(condition: ColumnCondition, statistics: GroupStatistics): boolean {
  if (condition.kind === "and") return condition.operands.some((c) => seeksKeys(c, statistics));
  if (condition.kind !== "test" || condition.operator !== "in") return false;
  const chunk = statistics.column(condition.path)?.chunk;
  if (!chunk || condition.type.kind === "boolean") return false;
  return chunk.dictionarySize === 0 || chunk.dictionarySize >= LARGE_DICTIONARY;
}
