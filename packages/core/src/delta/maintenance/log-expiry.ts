/**
 * The log expires from its oldest end only, up to a checkpoint. A tag therefore keeps every commit
 * after it: a hole behind an old version would look like the end of the log to an idle writer.
 */
import type { Folder, ObjectMeta, RequestOptions } from "#storage";
import { UNCOMMITTED_FILE_AGE_MS } from "../../engine/commit.js";
import { readCheckpoint } from "../checkpoint/read-checkpoint.js";
import type { DeltaFormat } from "../delta-format.js";
import type { DeltaState } from "../delta-state.js";
import { earliestVersion, listLog, readCheckpointHint } from "../log/listing.js";
import { corruptLog } from "../log/log-errors.js";
import { checkpointPath, LAST_CHECKPOINT, LOG_FOLDER, parseLogPath } from "../log/log-paths.js";
import { SIDECAR_FOLDER, STAGED_FOLDER } from "../log/log-paths.js";

/** Hadoop keeps `.NAME.crc` beside a local file. */
const CHECKSUM = /\/\.([^/]+)\.crc$/;
const STAGED_COMMIT = /\/(\d{20})\.[\da-f-]{36}\.json$/i;

export interface LogFile {
  readonly file: ObjectMeta;
  readonly version: number;
  readonly isCommit: boolean;
}

/** Every file that belongs to a version before `limit`, oldest first. */
export async function logFilesBefore(
  folder: Folder,
  limit: number,
  options?: RequestOptions,
): Promise<LogFile[]> {
  const files: LogFile[] = [];
  for await (const file of folder.list(LOG_FOLDER, { ...options, shallow: true })) {
    const name = parseLogPath(file.path.replace(CHECKSUM, "/$1"));
    if (!name || name.version >= limit) continue;
    const isCommit = name.kind === "commit" && !CHECKSUM.test(file.path);
    files.push({ file, version: name.version, isCommit });
  }
  for await (const file of folder.list(STAGED_FOLDER, { ...options, shallow: true })) {
    const version = Number(STAGED_COMMIT.exec(file.path)?.[1] ?? Infinity);
    if (version < limit) files.push({ file, version, isCommit: false });
  }
  return files.sort((a, b) => a.version - b.version || +a.isCommit - +b.isCommit);
}

/** The sidecars that no checkpoint from version `first` on uses, and that are too old to be in flight. */
export async function unusedSidecars(
  folder: Folder,
  first: number,
  now: number,
  options?: RequestOptions,
): Promise<ObjectMeta[]> {
  const old: ObjectMeta[] = [];
  for await (const file of folder.list(SIDECAR_FOLDER, { ...options, shallow: true })) {
    if (file.lastModified < now - UNCOMMITTED_FILE_AGE_MS) old.push(file);
  }
  if (old.length === 0) return old;
  const used = new Set<string>();
  for (const listed of (await listLog(folder, first, options)).checkpoints) {
    for (const path of (await readCheckpoint(folder, listed, options)).sidecarPaths) used.add(path);
  }
  return old.filter(({ path }) => !used.has(path.replace(CHECKSUM, "/$1")));
}

/** Makes `version` load without the log before it, and proves that it does. */
export async function startLogAt(
  format: DeltaFormat,
  head: DeltaState,
  version: number,
  options?: RequestOptions,
): Promise<void> {
  const { folder } = format;
  const listing = await listLog(folder, 0, options);
  // An earlier clean-up has already gone past `version`, so there is nothing to checkpoint.
  if (version < (earliestVersion(listing) ?? 0)) return;
  const isAtVersion = (checkpoint: { version: number }) => checkpoint.version === version;
  let listed = listing.checkpoints.findLast(isAtVersion);
  if (!listed) {
    const state = version === head.version ? head : await format.stateAt({ version }, options);
    await format.checkpoint(state, options);
    listed = (await listLog(folder, version, options)).checkpoints.findLast(isAtVersion);
  }
  if (!listed) throw corruptLog(checkpointPath(version), "the checkpoint is empty");
  const { contents } = await readCheckpoint(folder, listed, options);
  await Promise.all([contents.adds(options?.signal), contents.removes(options?.signal)]);
  // Not every engine looks past a hint that names a deleted checkpoint.
  if (((await readCheckpointHint(folder, options)) ?? version) < version) {
    await folder.delete([LAST_CHECKPOINT], options);
  }
}
