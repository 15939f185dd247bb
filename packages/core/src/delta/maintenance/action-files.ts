import type { Folder } from "#storage";
import { resolveLogPath } from "../files/file-paths.js";
import type { FileAction } from "../log/actions.js";
import { vectorPath } from "../vectors/vector-files.js";

/** The files that actions refer to, with those of their deletion vectors. */
export function* filesBehind(folder: Folder, actions: Iterable<FileAction>): Generator<string> {
  for (const { path, deletionVector } of actions) {
    yield resolveLogPath(folder, path);
    const vectorFile = deletionVector && vectorPath(folder, deletionVector);
    if (vectorFile) yield vectorFile;
  }
}
