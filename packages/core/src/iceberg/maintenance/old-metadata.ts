import type { ObjectMeta, RequestOptions } from "#storage";
import { UNCOMMITTED_FILE_AGE_MS } from "../../engine/commit.js";
import type { Retention } from "../../format/table-maintenance.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LoadedMetadata } from "../catalog.js";
import { versionOfPath } from "../metadata/metadata-files.js";
import { decodeMetadata } from "../metadata/metadata-json.js";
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
    // So is a later state of this table, which another catalog has taken over.
    const isSettled = isOlder(UNCOMMITTED_FILE_AGE_MS, file);
    if (!isOurs || (isSettled && other["last-updated-ms"] > metadata["last-updated-ms"])) {
      foreign ??= file.path;
      return [];
    }
    return isSettled && hasExpired(file) ? [file] : [];
  };
  for await (const found of mapOrdered(named, CONCURRENT_REQUESTS, examine)) expired.push(...found);
  return { expired, foreign };
}
