/** Where a table's new files go: `data/` and `metadata/`, unless its properties name other folders. */
import { isVarveError, VarveError } from "#errors";
import { isOutside } from "../../format/outside-files.js";
import { OWN_FOLDER } from "../../format/table-maintenance.js";
import { hasWritersName } from "../../format/writer-names.js";
import type { TableMetadata } from "../metadata/table-metadata.js";
import type { TablePaths } from "../table-paths.js";

const PROPERTIES = { data: "write.data.path", metadata: "write.metadata.path" };
const ABSOLUTE = /^(?:\/|[a-z][a-z\d+.-]*:\/)/i;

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
  const refuse = (problem: string, cause?: unknown) =>
    new VarveError(
      "UNSUPPORTED_FEATURE",
      `${key} is ${location}, which ${problem}. Change or remove the property.`,
      {
        cause,
        details: { property: key },
      },
    );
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

/**
 * Gives a test of whether a writer of this table could have made a file, by its folder and its name.
 * A table may also list files that were imported from elsewhere.
 */
export function writersFileTest(
  paths: TablePaths,
  metadata: TableMetadata,
): (path: string) => boolean {
  const folders = KINDS.flatMap((kind) => {
    try {
      return [`${kind}/`, newFilePath(paths, metadata, kind, "-").slice(0, -1)];
    } catch (error) {
      if (isVarveError(error, "UNSUPPORTED_FEATURE")) return `${kind}/`;
      throw error;
    }
  });
  // A property that names the table's own folder gives an empty prefix, which must not match a URL.
  const isIn = (folder: string, path: string) =>
    path.startsWith(folder) && isOutside(folder) === isOutside(path);
  return (path) => folders.some((folder) => isIn(folder, path)) && hasWritersName(path);
}
