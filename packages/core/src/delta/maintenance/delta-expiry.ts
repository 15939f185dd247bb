/**
 * Plans the vacuum of a Delta table: which files it needs, which it has released, which unknown
 * files may be deleted as orphans, and how much of the log can go.
 *
 * A version and all later ones need the head's live files, and the files that the commits after
 * that version name. Retention keeps them for the version that was current when the retention
 * period began, and a consumer's pin for the version that it has read.
 */
import { isVarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { UNCOMMITTED_FILE_AGE_MS } from "../../engine/commit.js";
import { OWN_FOLDER } from "../../format/table-maintenance.js";
import type { Expiry, Pin, Ref, Retention, VacuumPlan } from "../../format/table-maintenance.js";
import type { TableState } from "../../format/table-state.js";
import { isVisiblePath } from "../../format/visible-path.js";
import { hasWritersName } from "../../format/writer-names.js";
import type { DeltaFormat } from "../delta-format.js";
import type { DeltaState } from "../delta-state.js";
import { resolveLogPath } from "../files/file-paths.js";
import type { FileAction } from "../log/actions.js";
import { missingCommit, readCommits, versionsBetween, type Commit } from "../log/commit-file.js";
import { versionAtTime } from "../log/commit-times.js";
import { earliestVersion, listLog, type LogListing } from "../log/listing.js";
import { loadReplay } from "../log/load-replay.js";
import { tableReplaced } from "../log/log-errors.js";
import { LOG_FOLDER, parseLogPath, SIDECAR_FOLDER, STAGED_FOLDER } from "../log/log-paths.js";
import { invalidProperty } from "../metadata/properties.js";
import { storedName } from "../metadata/schema-json.js";
import { vectorPath } from "../vectors/vector-files.js";
import { logFilesBefore, startLogAt, unusedSidecars } from "./log-expiry.js";

const MIN_VERSIONS = "varve.vacuum.minVersions";
/** Where UniForm, and converters like it, keep Iceberg metadata. */
const ICEBERG_FOLDER = "metadata/";
const CHANGE_FOLDER = /^_change_data\//;
/** A writer puts files in the root, in partition folders, or under a random prefix. */
const WRITERS_FOLDER = /^(?:_change_data\/)?(?:\w{2}\/)?(?:[^/]+=[^/]*\/)*[^/]+$/;
/** No action can make vacuum delete from these. */
const RESERVED_FOLDERS = [LOG_FOLDER, OWN_FOLDER, ICEBERG_FOLDER];

interface Limits {
  readonly tableId: string;
  readonly retention: Retention;
  /** The oldest version whose files stay, or -1 if the first one is still inside retention. */
  readonly filesFrom: number;
  /** The oldest version whose log stays. */
  readonly logFrom: number;
  /** Files of later commits are too young to be deleted as orphans, so those commits are read. */
  readonly recentAfter: number;
  readonly oldestCommit: number;
}

export async function deltaExpiry(
  format: DeltaFormat,
  listRefs: (options?: RequestOptions) => Promise<Ref[]>,
  head: DeltaState,
  retention: Retention,
  options?: RequestOptions,
): Promise<Expiry> {
  // The files of a commit that took the place of one of ours would look like orphans.
  await format.assertNotOverwritten(head, options);
  const { settings } = head.config;
  const listing = await listLog(format.folder, 0, options);
  const versionAged = (age: number) =>
    age === 0
      ? head.version
      : versionAt(format.folder, head, listing, retention.now - age, options);
  const mustKeep = head.version - (retention.minVersions ?? minVersionsOf(head)) + 1;
  const { retainLogMs = settings.expiredLogCleanup ? settings.logRetentionMs : undefined } =
    retention;
  const limits: Limits = {
    tableId: head.tableId,
    retention,
    filesFrom: Math.max(-1, Math.min(await versionAged(retention.retainMs), mustKeep)),
    logFrom: retainLogMs === undefined ? -1 : Math.min(await versionAged(retainLogMs), mustKeep),
    recentAfter: await versionAged(UNCOMMITTED_FILE_AGE_MS),
    oldestCommit: oldestCommitOf(listing) ?? head.version + 1,
  };
  return {
    floor: Math.max(0, limits.filesFrom, limits.logFrom),
    async plan(pins, request) {
      const tags = (await listRefs(request)).map((ref) => ({ ...ref, onwards: false }));
      return planVacuum(format, limits, [...pins, ...tags], request);
    },
  };
}

async function versionAt(
  folder: Folder,
  head: DeltaState,
  listing: LogListing,
  time: number,
  options?: RequestOptions,
): Promise<number> {
  try {
    const { timedFrom } = head.config;
    return await versionAtTime(folder, listing, timedFrom, Math.max(time, 0), options);
  } catch (error) {
    if (isVarveError(error, "VERSION_NOT_FOUND")) return -1;
    throw error;
  }
}

async function planVacuum(
  format: DeltaFormat,
  limits: Limits,
  pins: readonly Pin[],
  options?: RequestOptions,
): Promise<VacuumPlan> {
  const { folder } = format;
  const head = await latestOf(format, limits.tableId, options);
  const { needed, lastNamedBy } = await namedFiles(folder, head, limits, pins, options);

  const holdings: { pin: Pin; paths: Set<string> }[] = [];
  for (const pin of pins) {
    const files = pin.onwards
      ? [...lastNamedBy].flatMap(([path, version]) => (version > pin.version ? [path] : []))
      : await filesAt(folder, pin.version, options);
    if (files) holdings.push({ pin, paths: new Set(files.filter((path) => !needed.has(path))) });
  }

  const oldLog = await logFilesBefore(folder, limits.logFrom, options);
  for (const { pin, paths } of holdings) {
    for (const { file, version } of oldLog) if (version >= pin.version) paths.add(file.path);
  }
  const oldestKept = holdings.reduce((low, { pin }) => Math.min(low, pin.version), limits.logFrom);
  // Under checkpointProtection, the log before that version goes all at once or not at all.
  const logFrom = oldestKept < head.config.settings.checkpointProtectionVersion ? 0 : oldestKept;
  const expired = oldLog.filter(({ version }) => version < logFrom);
  const sidecars = await unusedSidecars(folder, logFrom, limits.retention.now, options);
  const isReserved = (path: string) => RESERVED_FOLDERS.some((name) => path.startsWith(name));
  return {
    version: head.version,
    needed,
    holdings,
    released: new Set([...lastNamedBy.keys()].filter((path) => !isReserved(path))),
    mayBeOrphan: orphanTest(head),
    async namedByOldCommits(paths, request) {
      const named = new Set<string>();
      const commits = survivingCommits(folder, limits.oldestCommit, limits.filesFrom, request);
      for await (const { actions } of commits) {
        for (const path of filesBehind(folder, [...actions.removes, ...actions.changeFiles])) {
          if (paths.has(path) && !isReserved(path)) named.add(path);
        }
      }
      return named;
    },
    sharedWith: await sharedWith(folder, head, options),
    expiredLog: [...expired.map(({ file }) => file), ...sidecars],
    recentLog: (request) => unusedSidecars(folder, logFrom, Infinity, request),
    isLogFile: (path) =>
      parseLogPath(path) !== undefined ||
      [SIDECAR_FOLDER, STAGED_FOLDER].some((name) => path.startsWith(name)),
    async logDeletableWithoutWriting(request) {
      const { checkpoints } = await listLog(folder, 0, request);
      const start = checkpoints.findLast(({ version }) => version <= logFrom)?.version ?? 0;
      if (start === 0 || start < head.config.settings.checkpointProtectionVersion) return [];
      await startLogAt(format, head, start, request);
      return expired.filter(({ version }) => version < start).map(({ file }) => file);
    },
    versionsExpired: expired.filter(({ isCommit }) => isCommit).length,
    async expire(request) {
      if (expired.length > 0) await startLogAt(format, head, logFrom, request);
      const { version } = await latestOf(format, limits.tableId, request);
      const added = new Set<string>();
      for await (const { actions } of survivingCommits(
        folder,
        head.version + 1,
        version,
        request,
      )) {
        for (const path of filesBehind(folder, actions.adds)) added.add(path);
      }
      return added;
    },
  };
}

async function latestOf(format: DeltaFormat, tableId: string, options?: RequestOptions) {
  const head = await format.latest(options);
  if (head.tableId !== tableId) throw tableReplaced(format.folder);
  head.config.assertWritable();
  return head;
}

/** The files that retention keeps and, for the others, the last version whose commit names them. */
async function namedFiles(
  folder: Folder,
  head: DeltaState,
  { filesFrom, recentAfter, oldestCommit, retention }: Limits,
  pins: readonly Pin[],
  options?: RequestOptions,
) {
  const needed = new Set(filesBehind(folder, await head.liveFiles(options)));
  const lastNamedBy = new Map<string, number>();
  const cutoff = retention.retainMs === 0 ? Infinity : retention.now - retention.retainMs;
  // Tombstones outlast their commits where the log is kept for less time than the files.
  for (const remove of await head.tombstones(options)) {
    for (const path of filesBehind(folder, [remove])) {
      if ((remove.deletionTimestamp ?? -Infinity) >= cutoff) needed.add(path);
      else lastNamedBy.set(path, -1);
    }
  }
  const after = pins.reduce(
    (low, pin) => (pin.onwards ? Math.min(low, pin.version) : low),
    Math.min(filesFrom, recentAfter),
  );
  const first = Math.max(after + 1, oldestCommit);
  for await (const { version, actions } of survivingCommits(folder, first, head.version, options)) {
    for (const group of [actions.adds, actions.removes, actions.changeFiles]) {
      for (const path of filesBehind(folder, group)) {
        if (version > filesFrom) needed.add(path);
        else if (!needed.has(path)) lastNamedBy.set(path, version);
      }
    }
  }
  // If another vacuum cut the log meanwhile, what was read below the cut may be a stale writer's.
  const oldest = oldestCommitOf(await listLog(folder, 0, options)) ?? Infinity;
  for (const [path, version] of lastNamedBy) {
    if (version >= first && version < oldest) lastNamedBy.delete(path);
  }
  return { needed, lastNamedBy };
}

/**
 * A commit file below the oldest checkpoint does not count. A stale writer may have put it where
 * clean-up left a gap, and may yet commit the files that it names as a later version.
 */
function oldestCommitOf(listing: LogListing): number | undefined {
  const earliest = earliestVersion(listing) ?? 0;
  return listing.commits.find(({ version }) => version >= earliest)?.version;
}

/** `undefined` where another engine has cleaned the version from the log. */
async function filesAt(folder: Folder, version: number, options?: RequestOptions) {
  try {
    const { files } = await loadReplay(folder, version, options);
    return [...filesBehind(folder, await files.adds(options?.signal))];
  } catch (error) {
    if (isVarveError(error, "VERSION_NOT_FOUND")) return undefined;
    throw error;
  }
}

/** The files that actions refer to, with those of their deletion vectors. */
export function* filesBehind(folder: Folder, actions: Iterable<FileAction>): Generator<string> {
  for (const { path, deletionVector } of actions) {
    yield resolveLogPath(folder, path);
    const vectorFile = deletionVector && vectorPath(folder, deletionVector);
    if (vectorFile) yield vectorFile;
  }
}

function minVersionsOf({ definition }: TableState): number {
  const text = definition.properties[MIN_VERSIONS] ?? "1";
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw invalidProperty(
    MIN_VERSIONS,
    `must be a whole number from 1, not ${JSON.stringify(text)}.`,
  );
}

/** Commits `first` to `last`, less those that a clean-up has deleted. Any other gap is damage. */
async function* survivingCommits(
  folder: Folder,
  first: number,
  last: number,
  options?: RequestOptions,
): AsyncGenerator<Commit> {
  let oldest = first;
  for await (const commit of readCommits(folder, versionsBetween(first, last), options)) {
    if (typeof commit !== "number") yield commit;
    else if (commit >= oldest) {
      oldest = oldestCommitOf(await listLog(folder, 0, options)) ?? Infinity;
      if (commit > oldest) throw missingCommit(commit);
    }
  }
}

/** Tells which files may be orphans. Any other file in the folder is the user's own, and stays. */
function orphanTest({ config }: DeltaState): (path: string) => boolean {
  const partitionNames = config.partitionFields.map(storedName);
  return (path) =>
    WRITERS_FOLDER.test(path) &&
    hasWritersName(path) &&
    isVisiblePath(path.replace(CHANGE_FOLDER, ""), partitionNames);
}

/** Iceberg metadata that does not follow this table's log may name files that the log does not. */
async function sharedWith(
  folder: Folder,
  { definition }: DeltaState,
  options?: RequestOptions,
): Promise<string | undefined> {
  if (/iceberg/i.test(definition.properties["delta.universalFormat.enabledFormats"] ?? "")) return;
  for await (const { path } of folder.list(ICEBERG_FOLDER, { ...options, shallow: true })) {
    if (path.includes(".metadata.json")) return ICEBERG_FOLDER;
  }
  return undefined;
}
