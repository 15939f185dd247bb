/**
 * A table's folder writes and deletes only inside itself. An Iceberg table can name other folders
 * for its files, and its paths are then URLs. These functions take either kind of path.
 */
import type { Folder } from "#storage";

/** The file that marks a folder in which tables from elsewhere keep files. */
export const SHARED_MARK = "_varve_shared";
/** A file's name, with the partition folders that it lies in. */
const IN_PARTITIONS = /\/((?:[^/]+=[^/]*\/)*[^/]+)$/;

/** Whether a path that `Folder.locate` gave lies outside that folder. */
export function isOutside(path: string): boolean {
  return /^[a-z][a-z\d+.-]*:\/\//i.test(path);
}

/** The folder through which `path` can be written, and its path there. */
export function placeOf(folder: Folder, path: string): [folder: Folder, path: string] {
  if (!isOutside(path)) return [folder, path];
  const slash = path.lastIndexOf("/");
  return [folder.at(path.slice(0, slash)), path.slice(slash + 1)];
}

export async function deleteFiles(folder: Folder, paths: readonly string[]): Promise<void> {
  const inside = paths.filter((path) => !isOutside(path));
  if (inside.length > 0) await folder.delete(inside);
  const byFolder = new Map<string, [Folder, string[]]>();
  for (const path of paths.filter(isOutside)) {
    // A store removes the folders that a delete empties, and a partition's name may be personal.
    const { index, 1: name } = IN_PARTITIONS.exec(path)!;
    const place = folder.at(path.slice(0, index + 1));
    if (!byFolder.get(place.url)?.[1].push(name)) byFolder.set(place.url, [place, [name]]);
  }
  for (const [place, names] of byFolder.values()) await place.delete(names);
}
