/** Where a table's new files go: `data/` and `metadata/`, unless its properties name other folders. */
import { isVarveError, VarveError } from "#errors";
import { isOutside } from "../../format/outside-files.js";
import { OWN_FOLDER } from "../../format/table-maintenance.js";
import { hasWritersName } from "../../format/writer-names.js";
import { booleanProperty, type TableMetadata } from "../metadata/table-metadata.js";
import type { TablePaths } from "../table-paths.js";

const PROPERTIES = { data: "write.data.path", metadata: "write.metadata.path" };
const ABSOLUTE = /^(?:\/|[a-z][a-z\d+.-]*:\/)/i;
/** What Iceberg's object storage layout puts before the partition folders: bits, or a short hash. */
const HASH_FOLDERS = /^(?:(?:[01]{4,8}\/)+|[\w-]{6,8}\/)/;

type Kind = keyof typeof PROPERTIES;
const KINDS = Object.keys(PROPERTIES) as Kind[];

/**
 * The path of a new file: relative to the table's folder, or a URL if it lies outside.
 *
 * @throws UNSUPPORTED_FEATURE if the table names a folder that its store cannot reach.
 */
export function newFilePath(
  paths: TablePaths,
  { properties }: TableMetadata,
  kind: Kind,
  name: string,
): string {
  const key = PROPERTIES[kind];
  const location = properties[key] as string | undefined;
  if (location === undefined) return `${kind}/${name}`;
  const refuse = (problem: string, cause?: unknown) => unfitFolder(key, location, problem, cause);
  if (!ABSOLUTE.test(location)) throw refuse("is no URL or absolute path");
  let path: string;
  try {
    path = paths.resolve(`${location.replace(/\/+$/, "")}/${name}`);
    if (isOutside(path)) paths.folder.at(path.slice(0, path.lastIndexOf("/")));
  } catch (cause) {
    if (!isVarveError(cause)) throw cause;
    throw refuse("is not on the table's own bucket or disk, where alone Varve writes", cause);
  }
  if (path.startsWith(OWN_FOLDER)) throw refuse("Varve keeps for its own records");
  return path;
}

/** Refuses a change of the properties after which no file could be written. */
export function checkFileFolders(
  paths: TablePaths,
  before: TableMetadata,
  after: TableMetadata,
): void {
  for (const kind of KINDS) {
    const key = PROPERTIES[kind];
    if (after.properties[key] !== before.properties[key]) newFilePath(paths, after, kind, "file");
  }
}

export function unfitFolder(key: string, location: string, problem: string, cause?: unknown) {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    `${key} is ${location}, which ${problem}. Change or remove the property.`,
    { cause, details: { property: key } },
  );
}

/** The usable folders that the properties name. Each path ends in a slash, or is empty. */
export function namedFolders(paths: TablePaths, metadata: TableMetadata) {
  return KINDS.filter((kind) => PROPERTIES[kind] in metadata.properties).flatMap((kind) => {
    try {
      return { key: PROPERTIES[kind], path: newFilePath(paths, metadata, kind, "-").slice(0, -1) };
    } catch (error) {
      if (isVarveError(error, "UNSUPPORTED_FEATURE")) return [];
      throw error;
    }
  });
}

/**
 * Gives a test of whether a writer of this table could have made a file, by its folder and its name.
 * A table may also list files that were imported from elsewhere. With `partitionNames`, the file
 * must lie just where a writer would put it, because any other subfolder may be another table's.
 */
export function writersFileTest(
  paths: TablePaths,
  metadata: TableMetadata,
  partitionNames?: readonly string[],
): (path: string) => boolean {
  const named = namedFolders(paths, metadata).map(({ path }) => path);
  const folders = [...KINDS.map((kind) => `${kind}/`), ...named];
  const isHashed = booleanProperty(metadata, "write.object-storage.enabled", false);
  const isPlaced = (below: string) =>
    !partitionNames ||
    (isHashed ? below.replace(HASH_FOLDERS, "") : below)
      .split("/")
      .slice(0, -1)
      .every((folder) => partitionNames.some((name) => folder.startsWith(`${name}=`)));
  // A property that names the table's own folder gives an empty prefix, which must not match a URL.
  const isIn = (folder: string, path: string) =>
    path.startsWith(folder) &&
    isOutside(folder) === isOutside(path) &&
    isPlaced(path.slice(folder.length));
  return (path) => folders.some((folder) => isIn(folder, path)) && hasWritersName(path);
}
