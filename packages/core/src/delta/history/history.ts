import type { Folder, RequestOptions } from "#storage";
import { copiedNoRows } from "../../format/copied-rows.js";
import type { HistoryEntry } from "../../format/table-format.js";
import type { DeltaState } from "../delta-state.js";
import { resolveLogPath } from "../files/file-paths.js";
import { byResolvedPath } from "../files/file-set.js";
import { changesData } from "../log/actions.js";
import { inCommitTimestamp, infoObject, infoText, readCommits } from "../log/commit-file.js";
import { versionsBetween, type Commit } from "../log/commit-file.js";
import { fileTimes } from "../log/commit-times.js";
import { listLog } from "../log/listing.js";

/** Gives each commit the time by which time travel finds it. */
export async function* readHistory(
  folder: Folder,
  from: DeltaState,
  options?: RequestOptions,
): AsyncGenerator<HistoryEntry> {
  const { commits } = await listLog(folder, 0, options);
  const times = new Map(fileTimes(commits).map((time, index) => [commits[index].version, time]));
  const versions = [...times.keys()].filter((version) => version <= from.version).reverse();
  for await (const commit of readCommits(folder, versions, options)) {
    // Clean-up has overtaken the listing.
    if (typeof commit === "number") return;
    const { version } = commit;
    const recorded = version >= from.config.timedFrom ? inCommitTimestamp(commit) : undefined;
    const metrics = Object.entries(infoObject(commit, "operationMetrics"));
    yield {
      version,
      timestamp: recorded ?? times.get(version)!,
      operation: infoText(commit, "operation") ?? null,
      parameters: infoObject(commit, "operationParameters"),
      metrics: Object.fromEntries(metrics.map(([name, value]) => [name, asCount(value)])),
      user: infoText(commit, "userName") ?? infoText(commit, "userId") ?? null,
      userMetadata: infoText(commit, "userMetadata") ?? null,
      growth: sizeOf(commit.actions.adds) - sizeOf(commit.actions.removes),
    };
  }
}

function sizeOf(files: readonly { size?: number | null }[]): number {
  return files.reduce((sum, { size }) => sum + Number(size ?? 0), 0);
}

/** Spark stores metrics as text. */
function asCount(value: unknown): unknown {
  return typeof value === "string" && /^\d{1,15}$/.test(value) ? Number(value) : value;
}

/** Walks back until it has seen each file enter the table, or the log ends. */
export async function readFileVersions(
  folder: Folder,
  state: DeltaState,
  options?: RequestOptions,
): Promise<Map<string, number>> {
  const wanted = byResolvedPath(folder, await state.liveFiles(options));
  const versions = new Map<string, number>();
  for await (const commit of readCommits(folder, versionsBetween(state.version, 0, -1), options)) {
    if (typeof commit === "number" || wanted.size === 0) break;
    const { adds, removes } = commit.actions;
    const removed = byResolvedPath(folder, removes);
    const restores = infoText(commit, "operation") === "RESTORE";
    const added = byResolvedPath(folder, adds);
    const dropsFiles = [...removed.keys()].some((path) => !added.has(path));
    const mayCopy = dropsFiles && !replacesRows(commit);
    for (const add of adds) {
      const path = resolveLogPath(folder, add.path);
      // A file is added again for a new deletion vector, new statistics or row ids, and by a restore.
      const isNew = !removed.has(path) && !restores && (changesData(add) || removes.length > 0);
      if (!isNew || !wanted.delete(path)) continue;
      if (changesData(add) && !mayCopy) versions.set(path, commit.version);
    }
  }
  return versions;
}

/** Whether a commit shows that it took no row over from the files that it dropped. */
function replacesRows(commit: Commit): boolean {
  const { mode, predicate } = infoObject(commit, "operationParameters");
  const overwritesAll = mode === "Overwrite" && predicate == null;
  return overwritesAll || copiedNoRows(infoObject(commit, "operationMetrics"));
}
