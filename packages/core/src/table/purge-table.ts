/** Deletes a table that has no catalog. Its files are all that there is of it. */
import { VarveError } from "#errors";
import { isTemporaryPath, type RequestOptions } from "#storage";
import { hasWritersName } from "../format/writer-names.js";
import { subjectOf } from "../operations/maintenance/sweep.js";
import { vacuum, type VacuumFindings } from "../operations/maintenance/vacuum.js";
import type { OpenTable } from "./open-table.js";

const METADATA = /^(?:_delta_log|metadata|_varve)\//;
/** The log, Varve's records, Iceberg's metadata files, and the markers of jobs and folders. */
const BOOKKEEPING =
  /^(?:_delta_log|_varve)\/|^metadata\/(?:version-hint\.text|[^/]*\.metadata\.json(?:\.gz)?)$|(?:^|\/)_SUCCESS$|\/$/;

/** Refuses, before it deletes anything, a folder that holds more than the table. */
export async function purgeTable(table: OpenTable, options: RequestOptions): Promise<void> {
  const { format } = table;
  const { folder } = format;
  const refusal = (reason: string) =>
    new VarveError("UNSUPPORTED_FEATURE", `Cannot purge ${folder.url}, because ${reason}.`);
  const stranger = (path: string) =>
    refusal(`it also holds ${path}, which is not the table's. Move that first`);
  const state = await format.latest(options);
  // This throws for a table that Varve must not change.
  state.writeLayout();
  await format.assertPermitted?.("vacuum", options);
  if (state.definition.properties["gc.enabled"]?.toLowerCase() === "false")
    throw refusal("gc.enabled is false, so another table may use its files");

  const { plan, found } = await previewVacuum(table, options);
  if (found.otherTables.length > 0) throw stranger(found.otherTables[0]);
  const expired = new Set(found.files.map(({ path }) => path));
  const isOwn = (path: string) =>
    BOOKKEEPING.test(path) ||
    hasWritersName(path) ||
    isTemporaryPath(path) ||
    [plan.needed, plan.released, expired].some((paths) => paths.has(path)) ||
    plan.holdings.some(({ paths }) => paths.has(path));

  const [data, metadata]: string[][] = [[], []];
  for await (const { path } of folder.list("", options)) {
    if (!isOwn(subjectOf(path))) throw stranger(path);
    (METADATA.test(path) ? metadata : data).push(path);
  }
  // The metadata goes last, so that a purge that stops among the data files can be run again.
  await folder.delete(data, options);
  await folder.delete(metadata, options);
}

/** Vacuum knows which files some version names, whatever they are called. */
async function previewVacuum(table: OpenTable, { signal }: RequestOptions) {
  let findings: VacuumFindings | undefined;
  const noPins = async () => [];
  const options = { dryRun: true, signal };
  await vacuum(table, await table.maintenance(), options, noPins, (seen) => (findings = seen));
  return findings!;
}
