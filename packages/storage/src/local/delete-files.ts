import fs from "node:fs";
import { dirname, join } from "node:path";
import { throwIfAborted, VarveError } from "#errors";
import { fileError, isMissing } from "./file-errors.js";
import { syncFolder } from "./temporary-file.js";
import { unlessMissing } from "./read-file.js";

/** Deletes files in the order given, then the folders below `root` that this has emptied. */
export async function deleteFiles(
  root: string,
  paths: readonly string[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const files = paths.map((path) => join(root, path));
  const folders = new Set(files.map((file) => dirname(file)));
  let current = root;
  try {
    for (current of folders) refuseLinks(root, current);
    for (current of files) {
      throwIfAborted(signal);
      await fs.promises.unlink(current).catch((error: unknown) => {
        if (!isMissing(error) && !isFolder(current)) throw error;
      });
    }
    const remaining = new Set<string>();
    for (current of folders) remaining.add(await removeEmptyFolders(root, current));
    for (current of remaining) await syncFolder(current);
  } catch (error) {
    throw fileError(error, "delete", current);
  }
}

function isFolder(path: string): boolean {
  return unlessMissing(() => fs.lstatSync(path))?.isDirectory() ?? false;
}

function refuseLinks(root: string, folder: string): void {
  for (let path = folder; path.length > root.length; path = dirname(path)) {
    if (unlessMissing(() => fs.lstatSync(path))?.isSymbolicLink()) {
      throw new VarveError(
        "STORAGE_UNSAFE",
        `${path} is a symbolic link, and nothing is deleted through one. Replace it with a real folder, or delete the files yourself.`,
        { details: { path } },
      );
    }
  }
}

/**
 * Removes empty folders upwards, and returns the deepest that is left. This is safe beside writers,
 * because `rmdir` refuses a folder that holds a file.
 */
async function removeEmptyFolders(root: string, deepest: string): Promise<string> {
  let folder = deepest;
  try {
    for (; folder.length > root.length; folder = dirname(folder)) await fs.promises.rmdir(folder);
  } catch {
    // The folder is not empty, or we may not remove it.
  }
  return folder;
}
