import fs from "node:fs";
import { glob } from "tinyglobby";
import { inputError } from "./locations.js";

/** Gives the paths below `base` of the files that match, and of those in the folders that match. */
export async function searchDisk(base: string, pattern: string): Promise<string[]> {
  let failure: Error | undefined;
  // The library passes over a folder that it cannot read, which would lose that folder's rows.
  const readdir = (
    path: string,
    options: { withFileTypes: true },
    done: (error: Error | null, entries: fs.Dirent[]) => void,
  ) =>
    fs.readdir(path, options, (error, entries) => {
      if (error && error.code !== "ENOENT" && error.code !== "ENOTDIR") failure ??= error;
      done(error, entries);
    });
  const paths = await glob([pattern, `${pattern}/**`], {
    expandDirectories: false,
    cwd: base || ".",
    dot: true,
    fs: { readdir: readdir as typeof fs.readdir },
  });
  if (failure) throw inputError({ file: base + pattern }, failure.message);
  return paths;
}
