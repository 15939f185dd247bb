/**
 * Deletes a table's earlier metadata files, after a commit and during vacuum. Numbered files go
 * oldest first. A gap above a file that is still there would look like the end of the table to an
 * idle writer, which would then commit into it.
 */
import type { Folder, ObjectMeta, RequestOptions } from "#storage";
import { UNCOMMITTED_FILE_AGE_MS } from "../../engine/commit.js";
import type { Retention } from "../../format/table-maintenance.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LoadedMetadata } from "../catalog.js";
import { listMetadataFiles, versionOfPath, versionPath } from "../metadata/metadata-files.js";
import { decodeMetadata } from "../metadata/metadata-json.js";
import { DELETE_AFTER_COMMIT } from "../metadata/properties.js";
import { booleanProperty, type TableMetadata } from "../metadata/table-metadata.js";
import { CONCURRENT_REQUESTS } from "../table-files.js";
import type { TablePaths } from "../table-paths.js";

const METADATA_NAME = /^metadata\/[^.][^/]*\.metadata\.json(\.gz)?$/;

export interface OldMetadata {
  /** Oldest first. */
  readonly expired: readonly ObjectMeta[];
  /** A metadata file of another table. */
  readonly foreign: string | undefined;
}

/**
 * Earlier metadata files go once they are past retention and out of the metadata log, or past
 * `retainLogMs` where that is given. `superseded` says that a commit will follow `current`.
 */
export async function oldMetadata(
  paths: TablePaths,
  { metadata, file: currentFile }: LoadedMetadata,
  { now, retainMs, retainLogMs, superseded }: Retention & { superseded: boolean },
  options?: RequestOptions,
): Promise<OldMetadata> {
  const { folder } = paths;
  const current = paths.resolve(currentFile);
  const currentNumber = versionOfPath(current);
  const logged = new Set(
    metadata["metadata-log"].map((entry) => paths.resolve(entry["metadata-file"])),
  );
  logged.add(current);
  const isOlder = (age: number, file: ObjectMeta) => age === 0 || file.lastModified < now - age;
  const hasExpired = (file: ObjectMeta) =>
    (file.path !== current || superseded) &&
    (retainLogMs === undefined
      ? !logged.has(file.path) && isOlder(retainMs, file)
      : isOlder(retainLogMs, file));

  const numbered: ObjectMeta[] = [];
  const named: ObjectMeta[] = [];
  for await (const file of folder.list("metadata/", { ...options, shallow: true })) {
    if (!METADATA_NAME.test(file.path)) continue;
    const number = versionOfPath(file.path);
    if (currentNumber === undefined || number === undefined) named.push(file);
    else if (number <= currentNumber) numbered.push(file);
  }
  // Only an unbroken run from the oldest may go, or an idle writer could commit into the hole.
  numbered.sort((a, b) => versionOfPath(a.path)! - versionOfPath(b.path)!);
  const firstKept = numbered.findIndex((file) => !hasExpired(file));
  const expired = numbered.slice(0, firstKept < 0 ? undefined : firstKept);

  // A catalog's file that the log does not name may be a commit in flight, or another table's.
  let foreign: string | undefined;
  const examine = async (file: ObjectMeta) => {
    if (logged.has(file.path)) return hasExpired(file) ? [file] : [];
    const stored = await folder.get(file.path, options);
    const other = stored && decodeMetadata(stored.bytes, folder.urlOf(file.path));
    if (!other) return [];
    const isOurs = other["table-uuid"] === metadata["table-uuid"];
    // A later state of this table also counts as foreign: another catalog has taken the table over.
    const isPastCommitting = isOlder(UNCOMMITTED_FILE_AGE_MS, file);
    if (!isOurs || (isPastCommitting && other["last-updated-ms"] > metadata["last-updated-ms"])) {
      foreign ??= file.path;
      return [];
    }
    return isPastCommitting && hasExpired(file) ? [file] : [];
  };
  for await (const found of mapOrdered(named, CONCURRENT_REQUESTS, examine)) expired.push(...found);
  return { expired, foreign };
}

/** A longer backlog is left to the commits that follow. */
const MAX_DELETES = 100;

/**
 * Deletes the metadata files that a commit dropped from the metadata log. If an earlier writer
 * failed to delete older ones, those are deleted first.
 */
export async function deleteUnlogged(
  folder: Folder,
  before: TableMetadata,
  after: TableMetadata,
): Promise<void> {
  if (!booleanProperty(after, DELETE_AFTER_COMMIT, false)) return;
  const logged = new Set(after["metadata-log"].map((entry) => entry["metadata-file"]));
  let paths = before["metadata-log"]
    .filter((entry) => !logged.has(entry["metadata-file"]))
    .map((entry) => folder.locate(entry["metadata-file"]))
    .filter((path) => versionOfPath(path) !== undefined);
  if (paths.length === 0) return;

  const version = (path: string) => versionOfPath(path) ?? Infinity;
  if (await folder.head(versionPath(version(paths[0]) - 1, paths[0].includes(".gz")))) {
    const last = version(paths.at(-1)!);
    paths = (await listMetadataFiles(folder, "v"))
      .filter((path) => version(path) <= last)
      .sort((a, b) => version(a) - version(b));
  }
  for (const path of paths.slice(0, MAX_DELETES)) await folder.delete([path]);
}
