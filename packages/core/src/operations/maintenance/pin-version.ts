import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { checkFloor, withPin } from "../../engine/version-floor.js";
import type { TableMaintenance } from "../../format/table-maintenance.js";
import type { TableFormat } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LongCallOptions } from "../../runtime/progress.js";

const CONCURRENT_CHECKS = 32;
const NAMED_FILES = 3;

/**
 * Runs `work` once the files of `state` are known to exist, and keeps vacuum from deleting them
 * until it ends. `work` calls `assertHeld` before it commits.
 */
export function withPinnedVersion<T>(
  format: TableFormat,
  maintenance: TableMaintenance,
  { name, state }: { name: string; state: TableState },
  options: LongCallOptions & { dryRun?: boolean },
  work: (assertHeld: () => void) => Promise<T>,
): Promise<T> {
  const { version, snapshotId } = state;
  const pin = { name, version, snapshotId, onwards: false };
  const request = { signal: options.signal };
  async function run(assertHeld: () => void): Promise<T> {
    await checkFloor(format.folder, pin, request);
    await requireFiles(
      format.folder,
      state,
      await filesToCheck(format, maintenance, state, request),
      options,
    );
    assertHeld();
    return work(assertHeld);
  }
  const place = { folder: format.folder, optional: maintenance.expiresByCommit };
  return options.dryRun ? run(() => undefined) : withPin(place, pin, run);
}

/** The files that the latest version shares need no check: no vacuum has had cause to delete them. */
async function filesToCheck(
  format: TableFormat,
  maintenance: TableMaintenance,
  { version, snapshotId }: TableState,
  options: RequestOptions,
): Promise<string[]> {
  // Loaded again, as a vacuum that ended before the pin was written may have expired it.
  const state = await format.stateAt(
    snapshotId === undefined ? { version } : { snapshotId },
    options,
  );
  const live = await maintenance.filesOf(await format.latest(options), options);
  return [...(await maintenance.filesOf(state, options))].filter((path) => !live.has(path));
}

async function requireFiles(
  folder: Folder,
  { version }: TableState,
  paths: readonly string[],
  { signal, onProgress }: LongCallOptions,
): Promise<void> {
  const missing: string[] = [];
  let done = 0;
  const check = async (path: string) => ((await folder.head(path, { signal })) ? undefined : path);
  for await (const path of mapOrdered(paths, CONCURRENT_CHECKS, check)) {
    if (path !== undefined) missing.push(path);
    onProgress?.({ phase: "checking", unit: "files", done: ++done, total: paths.length });
  }
  if (missing.length === 0) return;
  const more = missing.length > NAMED_FILES ? ` and ${missing.length - NAMED_FILES} more` : "";
  throw new VarveError(
    "VERSION_NOT_FOUND",
    `Version ${version} can no longer be read, as files of it are missing, most likely after a vacuum: ${missing.slice(0, NAMED_FILES).join(", ")}${more}. Nothing was changed. Choose a later version.`,
    { details: { version, path: missing[0], missingFiles: missing.length } },
  );
}
