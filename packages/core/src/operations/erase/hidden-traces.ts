/** What vacuum passes over, and may still hold a value: hidden files, and the names of empty folders. */
import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { isTemporaryPath, type Folder, type ObjectMeta, type RequestOptions } from "#storage";
import { SHARED_MARK } from "../../format/outside-files.js";
import { OWN_FOLDER, type VacuumPlan } from "../../format/table-maintenance.js";
import { hasWritersName } from "../../format/writer-names.js";
import { mayHoldRows } from "./stored-files.js";

const HIDDEN = /(?:^|\/)[_.]/;
/** Checksums, hints and markers hold no values, but the name of a folder that they keep may. */
const MARKER = /\.crc$|(?:^|\/)(?:_last_\w+|_SUCCESS|\.DS_Store)$/;
/** The folders below which writers put partition folders. */
const PARTITION_ROOTS = ["", "_change_data/", "data/"];

export interface HiddenTraces {
  /** Hidden files that are no part of the table, such as a commit that another engine left half done. */
  readonly files: ObjectMeta[];
  readonly emptyPartitions: string[];
}

export async function hiddenTraces(
  folder: Folder,
  plan: VacuumPlan,
  options: RequestOptions,
): Promise<HiddenTraces> {
  const files: ObjectMeta[] = [];
  const markers: ObjectMeta[] = [];
  const withFiles = new Set<string>();
  /** The folders that have more than markers at any depth. */
  const inUse = new Set<string>();
  for await (const file of folder.list("", options)) {
    const parent = posix.dirname(file.path);
    withFiles.add(`${parent}/`);
    if (MARKER.test(file.path)) {
      if (posix.basename(parent).includes("=")) markers.push(file);
      continue;
    }
    for (let above = parent; !inUse.has(above); above = posix.dirname(above)) inUse.add(above);
    if (file.size > 0 && HIDDEN.test(file.path) && !isAccountedFor(plan, file.path))
      files.push(file);
  }
  for (const file of markers) if (!inUse.has(posix.dirname(file.path))) files.push(file);

  // Another engine's vacuum leaves the folders that it empties.
  const emptyPartitions: string[] = [];
  async function search(parent: string): Promise<void> {
    // Files lie beside subfolders only after a change of spec, and each remote listing is a request.
    if (parent.includes("=") && withFiles.has(parent) && !folder.localPath(`${parent}-`)) return;
    let isEmpty = parent.includes("=") && !withFiles.has(parent);
    for await (const name of folder.listFolders(parent, options)) {
      isEmpty = false;
      if (name.includes("=")) await search(`${parent}${name}/`);
    }
    if (isEmpty) emptyPartitions.push(parent);
  }
  for (const root of PARTITION_ROOTS) await search(root);
  return { files, emptyPartitions };
}

function isAccountedFor(plan: VacuumPlan, path: string): boolean {
  return (
    // Iceberg's metadata files are vacuum's concern.
    path.includes(".metadata.json") ||
    posix.basename(path) === SHARED_MARK ||
    path.startsWith(OWN_FOLDER) ||
    plan.isLogFile?.(path) ||
    isTemporaryPath(path) ||
    hasWritersName(path) ||
    mayHoldRows(path)
  );
}

/** A store removes the folders that a delete leaves empty, even if there was no file to delete. */
export async function removeEmptyFolders(
  folder: Folder,
  paths: readonly string[],
  options: RequestOptions,
): Promise<void> {
  const absent = paths.map((path) => `${path}${randomUUID()}`);
  if (absent.length > 0) await folder.delete(absent, options);
}
