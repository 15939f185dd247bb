import fs from "node:fs";
import { join } from "node:path";
import { throwIfAborted } from "#errors";
import type { ListOptions, ObjectMeta } from "../object-store.js";
import { shareEventLoop } from "./blocking.js";
import { fileError } from "./file-errors.js";
import { metaOf, unlessMissing } from "./read-file.js";

const ENTRIES_PER_READ = 128;

/** Walks the folder that `prefix` names, one open folder at a time. Symbolic links are left out. */
export async function* listFiles(
  root: string,
  prefix: string,
  { startAfter = "", shallow, signal }: ListOptions,
): AsyncGenerator<ObjectMeta> {
  const pending = [prefix.slice(0, prefix.lastIndexOf("/") + 1)];
  for (let folder = pending.pop(); folder !== undefined; folder = pending.pop()) {
    const location = join(root, folder, "/");
    let entries: fs.Dir | undefined;
    try {
      entries = unlessMissing(() => fs.opendirSync(location, { bufferSize: ENTRIES_PER_READ }));
      for (let seen = 0; ; seen++) {
        if (seen % ENTRIES_PER_READ === 0) await shareEventLoop();
        throwIfAborted(signal);
        const entry = entries?.readSync();
        if (!entry) break;
        const path = folder + entry.name;
        if (!path.startsWith(prefix)) continue;
        if (entry.isDirectory()) {
          const below = `${path}/`;
          if (!shallow && (below > startAfter || startAfter.startsWith(below))) pending.push(below);
        } else if (path > startAfter) {
          const stats = unlessMissing(() => fs.lstatSync(location + entry.name));
          if (stats?.isFile()) yield metaOf(path, stats);
        }
      }
    } catch (error) {
      throw fileError(error, "list", location);
    } finally {
      entries?.closeSync();
    }
  }
}

/** The names of the folders in `location`. Symbolic links are left out. */
export async function listFolders(location: string, signal?: AbortSignal): Promise<string[]> {
  await shareEventLoop();
  throwIfAborted(signal);
  try {
    const entries = unlessMissing(() => fs.readdirSync(location, { withFileTypes: true })) ?? [];
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
  } catch (error) {
    throw fileError(error, "list", location);
  }
}
