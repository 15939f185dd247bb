import type { LongCallOptions } from "../runtime/progress.js";
import type { MaintenanceAction } from "../table/advice.js";
import { fileFacts } from "../table/describe.js";
import type { FormatName } from "../table/formats.js";
import type { Table } from "../table/table.js";
import type { FoundTable, LakeError } from "./find-tables.js";
import { hasExpiredFiles, type Inspection } from "./needs.js";
import { survey } from "./survey.js";

/** One table of a lake. If it has an `error`, its facts are null. */
export interface LakeTable {
  /** Its path below the root, or its dotted name in the catalog. */
  name: string;
  format: FormatName | null;
  url: string | null;
  version: number | null;
  /** Live rows. Also null where only reading the files would tell. */
  rows: number | null;
  /** The size of its live data files. */
  bytes: number | null;
  files: number | null;
  lastWrite: Date | null;
  needs: MaintenanceAction[];
  error: LakeError | null;
}

export async function listTables(
  tables: readonly FoundTable[],
  options: LongCallOptions,
): Promise<LakeTable[]> {
  const read = async (table: Table, inspection: Inspection) => ({
    summary: summaryOf(table, inspection),
    hasExpired: await hasExpiredFiles(table, inspection, options.signal),
  });
  return (await survey(tables, read, options)).map(({ found, facts, error, sharedWith }) => {
    if (error) return failedTable(found.name, error);
    if (facts.hasExpired && sharedWith === undefined) facts.summary.needs.push("vacuum");
    return { name: found.name, ...facts.summary, error: null };
  });
}

export function summaryOf({ format, url }: Table, { state, files, needs }: Inspection) {
  const { rows, bytes } = fileFacts(files);
  return {
    ...{ format, url, version: state.version, rows, bytes, files: files.length },
    lastWrite: new Date(state.timestamp),
    needs: needs.map(({ action }) => action),
  };
}

export function failedTable(name: string, error: LakeError): LakeTable {
  const amounts = { rows: null, bytes: null, files: null };
  return {
    name,
    format: null,
    url: null,
    version: null,
    ...amounts,
    lastWrite: null,
    needs: [],
    error,
  };
}
