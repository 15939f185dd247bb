/** A table's vacuum deletes the files in its folder that it does not name, so ours must not lie there. */
import { isVarveError } from "#errors";
import { toUtf8, type Folder } from "#storage";
import { isOutside, SHARED_MARK } from "../../format/outside-files.js";
import {
  listMetadataFiles,
  newestCatalogFiles,
  newestVersionFile,
} from "../metadata/metadata-files.js";
import { decodeMetadata } from "../metadata/metadata-json.js";
import type { TableMetadata } from "../metadata/table-metadata.js";
import { TablePaths } from "../table-paths.js";
import { namedFolders, unfitFolder } from "./file-folders.js";

const MARK_TEXT =
  "Iceberg tables that lie elsewhere keep files here. Varve's vacuum takes none of them for an orphan.\n";

/** The folders that each open table has claimed. */
const claimed = new WeakMap<TablePaths, Set<string>>();

/**
 * Marks the outside folders that the properties name, for a table that may be created around them.
 *
 * @throws UNSUPPORTED_FEATURE if one lies in another table.
 */
export async function claimFolders(paths: TablePaths, metadata: TableMetadata): Promise<void> {
  const known = claimed.get(paths) ?? new Set();
  const folders = namedFolders(paths, metadata).filter(({ path }) => !known.has(path));
  for (const { key, path } of folders) {
    for (const url of foldersAround(paths.folder, path)) {
      if (!(await ifPermitted(() => holdsOtherTable(paths.folder.at(url), metadata)))) continue;
      const problem = `lies inside the table at ${url}, whose vacuum could delete the files`;
      throw unfitFolder(key, metadata.properties[key], problem);
    }
  }
  for (const { path } of folders) {
    if (isOutside(path)) await ifPermitted(() => mark(paths.folder.at(path)));
    claimed.set(paths, known.add(path));
  }
}

/** The URL of a folder and of each one above it, short of the table's own folder. */
function* foldersAround(table: Folder, path: string): Generator<string> {
  const [, root = `${table.url}/`, rest] = /^([^/]+:\/\/[^/]*\/)?(.*)$/s.exec(path)!;
  const names = rest.split("/").filter(Boolean);
  for (; names.length > 0; names.pop()) yield root + names.join("/");
  if (isOutside(path)) yield root;
}

async function holdsOtherTable(folder: Folder, ours: TableMetadata): Promise<boolean> {
  for await (const { path } of folder.list("_delta_log/", { shallow: true })) if (path) return true;
  const paths = await listMetadataFiles(folder, "");
  const file = newestVersionFile(paths) ?? newestCatalogFiles(paths).at(0);
  const stored = file && (await folder.get(file));
  if (!stored) return false;
  // Metadata files alone make no table: `write.metadata.path` may have put them there.
  const found = decodeMetadata(stored.bytes, folder.urlOf(file));
  return (
    found["table-uuid"] !== ours["table-uuid"] && !new TablePaths(folder, found.location).moved
  );
}

async function mark(folder: Folder): Promise<void> {
  if (!(await folder.head(SHARED_MARK))) await folder.put(SHARED_MARK, toUtf8(MARK_TEXT));
}

/** A table's credentials often reach no further than its own files. */
async function ifPermitted<T>(request: () => Promise<T>): Promise<T | undefined> {
  try {
    return await request();
  } catch (error) {
    if (!isVarveError(error) || error.retryable) throw error;
    return undefined;
  }
}
