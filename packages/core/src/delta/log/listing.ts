import { fromUtf8, type Folder, type ObjectMeta, type RequestOptions } from "#storage";
import { LAST_CHECKPOINT, LOG_FOLDER, parseLogPath, versionPrefix } from "./log-paths.js";

export interface ListedCommit {
  readonly version: number;
  readonly file: ObjectMeta;
}

export interface ListedCompaction extends ListedCommit {
  readonly end: number;
}

/** A checkpoint with all of its parts. */
export interface ListedCheckpoint {
  readonly version: number;
  readonly files: readonly ObjectMeta[];
}

/** Each list ascends by version. */
export interface LogListing {
  readonly commits: readonly ListedCommit[];
  readonly checkpoints: readonly ListedCheckpoint[];
  readonly compactions: readonly ListedCompaction[];
  /** -1 where there is neither a commit nor a checkpoint. */
  readonly latestVersion: number;
}

export async function listLog(
  folder: Folder,
  fromVersion: number,
  options?: RequestOptions,
): Promise<LogListing> {
  const commits: ListedCommit[] = [];
  const compactions: ListedCompaction[] = [];
  const checkpoints: ListedCheckpoint[] = [];
  const partsFound = new Map<string, ObjectMeta[]>();
  const startAfter = fromVersion > 0 ? versionPrefix(fromVersion) : undefined;
  const files = folder.list(LOG_FOLDER, { signal: options?.signal, shallow: true, startAfter });
  for await (const file of files) {
    const name = parseLogPath(file.path);
    if (!name) continue;
    const { version } = name;
    if (name.kind === "commit") commits.push({ version, file });
    // An empty checkpoint or compaction is what a crashed writer leaves on some file systems.
    else if (file.size === 0) continue;
    else if (name.kind === "compaction") compactions.push({ version, end: name.end, file });
    else if (name.kind === "checkpoint") {
      const key = name.parts ? `${version}/${name.parts}` : file.path;
      const parts = partsFound.get(key) ?? [];
      partsFound.set(key, parts);
      if (parts.push(file) === (name.parts ?? 1)) checkpoints.push({ version, files: parts });
    }
  }
  for (const list of [commits, checkpoints, compactions]) list.sort(byVersion);
  const latestVersion = Math.max(commits.at(-1)?.version ?? -1, checkpoints.at(-1)?.version ?? -1);
  return { commits, checkpoints, compactions, latestVersion };
}

function byVersion(a: { version: number }, b: { version: number }): number {
  return a.version - b.version;
}

/** The version in `_last_checkpoint`, which is only a hint: it can be absent, torn or stale. */
export async function readCheckpointHint(
  folder: Folder,
  options?: RequestOptions,
): Promise<number | undefined> {
  const stored = await folder.get(LAST_CHECKPOINT, options);
  if (!stored) return undefined;
  try {
    const { version } = JSON.parse(fromUtf8(stored.bytes)) as { version?: unknown };
    return Number.isSafeInteger(version) ? (version as number) : undefined;
  } catch {
    return undefined;
  }
}

/** Lists as little of the log as is needed to load `version`, or the latest one. */
export async function listForVersion(
  folder: Folder,
  version: number | undefined,
  options?: RequestOptions,
): Promise<LogListing> {
  const limit = version ?? Infinity;
  const hint = await readCheckpointHint(folder, options);
  if (hint !== undefined && hint > 0 && hint <= limit) {
    const recent = await listLog(folder, hint, options);
    if (recent.checkpoints.some((checkpoint) => checkpoint.version <= limit)) return recent;
  }
  return listLog(folder, 0, options);
}

/** The oldest version that a listing of the whole log can rebuild. */
export function earliestVersion(listing: LogListing): number | undefined {
  return listing.commits[0]?.version === 0 ? 0 : listing.checkpoints[0]?.version;
}
