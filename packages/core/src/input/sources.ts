/** Finds the files that a source stands for: itself, those in a folder, or those that a glob matches. */
import { stat } from "node:fs/promises";
import { posix, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { isVarveError } from "#errors";
import { openFolder, type ObjectMeta } from "#storage";
import { FOREIGN_LOG, isHiddenName } from "../data-files/hive-partitions.js";
import { extensionOf, formatWith } from "./formats.js";
import { InputFile, type Origin } from "./input-file.js";
import { inputError } from "./locations.js";
import type { FileOptions, FileSource } from "./options.js";

const URL_START = /^[a-z][a-z0-9+.-]+:\/\//i;
const DATA_FILE = /\.(?:parquet|orc|avro)$/;
const WILDCARD = /[*?[{]/;
const ICEBERG_METADATA = /(?:^|\/)metadata\/[^/]+\.metadata\.json(?:\.gz)?$/;
/** What Windows and Excel leave in a folder. */
const CLUTTER = /(?:^|\/)(?:~\$[^/]*|thumbs\.db|desktop\.ini)$/i;
/** The `name=value` folders at the end of a folder's path. */
const PARTITION_FOLDERS = /(?<=^|\/)(?:[^/=]+=[^/]*\/)+$/;

interface Found {
  /** Relative to the folder that was searched. */
  readonly path: string;
  readonly origin: Origin;
  readonly size: number | undefined;
}

/** The local disk, or a store. A `base` is empty or ends in a slash. */
interface Place {
  /** Gives "folder" for a folder, if the place has such things. */
  find(base: string, name: string): Promise<Found | "folder" | undefined>;
  /** Gives the files that match, and those in the folders that match. */
  search(base: string, pattern: string): Promise<Found[]>;
}

export async function filesOf(
  source: FileSource,
  options: FileOptions,
  signal?: AbortSignal,
): Promise<InputFile[]> {
  if (typeof source !== "string") {
    const { name, stream } =
      Symbol.asyncIterator in source ? { name: "the stream", stream: source } : source;
    return [new InputFile(name, stream, undefined, signal)];
  }
  const inStore = URL_START.test(source) && !/^file:/i.test(source);
  const path = inStore ? source : localPath(source);
  const place = inStore ? await storeAt(source, options, signal) : DISK;
  const fileAt = (base: string, found: Found) => {
    const file = new InputFile(base + found.path, found.origin, found.size, signal);
    file.partitionPath = (PARTITION_FOLDERS.exec(base)?.[0] ?? "") + found.path;
    return file;
  };

  const parent = path.slice(0, path.lastIndexOf("/") + 1);
  const named = await place.find(parent, path.slice(parent.length));
  if (named && named !== "folder") return [fileAt(parent, named)];

  const wildcard = named ? -1 : path.search(WILDCARD);
  const base =
    wildcard < 0 ? path.replace(/\/*$/, "/") : path.slice(0, path.lastIndexOf("/", wildcard) + 1);
  const pattern = wildcard < 0 ? "**" : path.slice(base.length).replace(/\/+$/, "");
  const all = named || wildcard >= 0 || inStore ? await place.search(base, pattern) : [];
  refuseTable(source, all);
  if (all.some(({ path }) => DATA_FILE.test(path)))
    refuseTable(source, await logAround(place, base));
  const found = all.filter(isData).sort((a, b) => (a.path < b.path ? -1 : 1));
  if (found.length === 0) {
    const absent = wildcard < 0 ? "There is no such file." : "No file matches.";
    throw inputError(
      { file: source },
      named || all.length > 0 ? "It holds no data files." : absent,
    );
  }
  if (wildcard < 0) refuseMixture(base, found);
  return found.map((each) => fileAt(base, each));
}

function localPath(source: string): string {
  if (source === "") throw inputError({ file: '""' }, "There is no such file.");
  try {
    return (/^file:/i.test(source) ? fileURLToPath(source) : source).replaceAll(sep, "/");
  } catch {
    throw inputError({ file: source }, "This is no URL of a file on this machine.");
  }
}

const isData = ({ path, size }: Found) =>
  size !== 0 && !path.split("/").some(isHiddenName) && !CLUTTER.test(path);

/** Looks for the log of a table that has `base` as its folder, its data folder or a partition. */
async function logAround(place: Place, base: string): Promise<Found[]> {
  const parent = base.replace(PARTITION_FOLDERS, "");
  const roots = new Set([parent, parent.replace(/(?<=^|\/)data\/$/, "")]);
  const searches = [...roots].flatMap((root) =>
    ["_delta_log/", "metadata/"].map(async (log) => {
      const found = await place.search(root + log, "*.json").catch((error: unknown) => {
        // Access may be granted for the source's own prefix alone.
        if (isVarveError(error, "STORAGE_DENIED")) return [];
        throw error;
      });
      return found.map((each) => ({ ...each, path: log + each.path }));
    }),
  );
  return (await Promise.all(searches)).flat();
}

/** A table's folder also holds deleted and replaced rows, which only its log can tell apart. */
function refuseTable(source: string, found: readonly Found[]): void {
  const log = found.find(({ path }) => FOREIGN_LOG.test(path) || ICEBERG_METADATA.test(path));
  if (!log) return;
  const problem = `${log.path} belongs to a table's log, which says which files count. Scan that table and load the result.`;
  throw inputError({ file: source }, problem);
}

/** Beside the data, a file of another kind is a README, or the same rows once more. */
function refuseMixture(base: string, found: readonly Found[]): void {
  const kindOf = ({ path }: Found) => formatWith(extensionOf(path)) ?? extensionOf(path);
  const odd = found.find((each) => kindOf(each) !== kindOf(found[0]));
  if (!odd) return;
  const example = `${base}**/*${posix.extname((found.find(({ path }) => formatWith(extensionOf(path))) ?? odd).path)}`;
  throw inputError(
    { file: base },
    `It holds files of different kinds, ${found[0].path} and ${odd.path}. Choose with a glob, such as "${example}".`,
  );
}

/** Unlike a table's store, this follows symbolic links and reads named pipes. */
const DISK: Place = {
  async find(base, name) {
    const origin = base + name;
    const found = await stat(origin).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw inputError({ file: origin }, error.message);
    });
    if (!found) return undefined;
    if (found.isDirectory()) return "folder";
    return { path: name, origin, size: found.isFile() ? found.size : undefined };
  },
  async search(base, pattern) {
    const paths = await (await import("./search-disk.js")).searchDisk(base, pattern);
    const found = await Promise.all(paths.map((path) => this.find(base, path)));
    return found.filter((each) => typeof each === "object");
  },
};

async function storeAt(
  url: string,
  { storage }: FileOptions,
  signal?: AbortSignal,
): Promise<Place> {
  const root = await openFolder(url, storage);
  const entry = (base: string, object: ObjectMeta): Found => ({
    path: object.path,
    origin: { folder: root.at(base), object },
    size: object.size,
  });
  const store: Place = {
    async find(base, name) {
      const isBucket = base.endsWith("//");
      const object = !isBucket && name && (await root.at(base).head(name, { signal }));
      if (!object) return undefined;
      // Some tools mark a folder with an empty object of its name.
      const isMarker =
        object.size === 0 && (await store.search(`${base}${name}/`, "**")).length > 0;
      return isMarker ? "folder" : entry(base, { ...object, path: name });
    },
    async search(base, pattern) {
      const matches = (await import("picomatch")).default([pattern, `${pattern}/**`], {
        dot: true,
      });
      const found: Found[] = [];
      for await (const object of root.at(base).list("", { signal })) {
        if (matches(object.path)) found.push(entry(base, object));
      }
      return found;
    },
  };
  return store;
}
