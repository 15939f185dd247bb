import { isVarveError, throwIfAborted } from "#errors";
import type { DataFile } from "../format/data-file.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import type { LongCallOptions } from "../runtime/progress.js";
import type { Table } from "../table/table.js";
import { lakeError, type FoundTable, type LakeError } from "./find-tables.js";
import { inspect, type Inspection } from "./needs.js";

const TABLES_AT_ONCE = 8;

export type Surveyed<T> = {
  readonly found: FoundTable;
  /** Another table that reads files in this one's folder, as a shallow clone does. Vacuum could break it. */
  sharedWith?: string;
} & ({ readonly facts: T; error?: undefined } | { facts?: undefined; readonly error: LakeError });

/**
 * Reads facts from each table, and keeps only those, so that memory follows the largest tables and
 * not the lake. One table's failure does not stop the others.
 */
export async function survey<T>(
  tables: readonly FoundTable[],
  read: (table: Table, inspection: Inspection) => Promise<T>,
  { signal, onProgress }: LongCallOptions,
): Promise<Surveyed<T>[]> {
  const byUrl = new Map<string, Surveyed<T>>();
  const readers = new Map<string, string>();
  async function visit(found: FoundTable): Promise<Surveyed<T>[]> {
    try {
      const table = await found.open(signal);
      const inspection = await inspect(table, signal);
      for (const url of foldersOutside(inspection.files)) readers.set(url, found.name);
      const result = { found, facts: await read(table, inspection) };
      byUrl.set(table.url, result);
      return [result];
    } catch (error) {
      throwIfAborted(signal);
      // A catalog also lists views, and tables of other formats.
      const isOtherKind = isVarveError(error) && error.details.listedAs !== undefined;
      return isOtherKind ? [] : [{ found, error: lakeError(error) }];
    }
  }
  let done = 0;
  const results = await mapConcurrently(tables, TABLES_AT_ONCE, async (found) => {
    const result = await visit(found);
    onProgress?.({ phase: "reading", unit: "tables", done: ++done, total: tables.length });
    return result;
  });
  for (const [url, owner] of byUrl) owner.sharedWith = readers.get(url);
  return results.flat();
}

/** Every folder above the files that lie outside their table's own. */
function foldersOutside(files: readonly DataFile[]): Set<string> {
  const folders = new Set<string>();
  for (const { path } of files.filter(({ path }) => path.includes("://"))) {
    for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) {
      folders.add(path.slice(0, end));
    }
  }
  return folders;
}
