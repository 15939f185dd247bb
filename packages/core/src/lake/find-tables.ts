/**
 * Finds a lake's tables. In storage it walks down the folders, asks each whether it has a Delta log
 * or Iceberg metadata, and goes no deeper if it has. So no table's data files are listed.
 */
import { stat } from "node:fs/promises";
import { isVarveError, messageOf, throwIfAborted, VarveError, type ErrorCode } from "#errors";
import { openFolder, type Folder } from "#storage";
import type { Catalog } from "../catalog/catalog.js";
import { mapConcurrently } from "../runtime/concurrency.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { parsePath, pathToString } from "../schema/lookup.js";
import { Table } from "../table/table.js";
import type { LakeOptions } from "./lake.js";

const REQUESTS_AT_ONCE = 16;
const MARKERS = [
  ["_delta_log/", /^_delta_log\/(?:\d{20}\.|_last_checkpoint$)/],
  ["metadata/", /^metadata\/(?:version-hint\.text|.*\.metadata\.json(?:\.gz)?)$/s],
] as const;
/** How a catalog with one level of namespaces answers when it is asked for a second. */
const NO_NESTING = [400, 404, 406, 501];

/** Why a table, folder or namespace could not be served. */
export interface LakeError {
  code: ErrorCode;
  message: string;
}

export interface FoundTable {
  /** Its path below the root, or its dotted name in the catalog. */
  readonly name: string;
  /** What the command line takes for it. */
  readonly argument: string;
  /** Throws what kept the search from looking here, if anything did. */
  open(signal?: AbortSignal): Promise<Table>;
}

/** One folder or namespace: the tables that it is or holds, and the places to look next. */
interface Visit<Place> {
  readonly tables: FoundTable[];
  readonly below: Place[];
}

export function lakeError(error: unknown): LakeError {
  return { code: isVarveError(error) ? error.code : "INTERNAL", message: messageOf(error) };
}

/** Gives the tables in the order of their names. */
export async function findTables(
  root: string | Catalog,
  lake: LakeOptions,
  options: LongCallOptions,
): Promise<FoundTable[]> {
  const found = await (typeof root === "string"
    ? inStorage(root, lake, options)
    : inCatalog(root, lake, options));
  return found.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A failure at the root is thrown. One below it stands in the list, as a table that cannot be opened. */
async function walk<Place>(
  root: Place,
  visit: (place: Place) => Promise<Visit<Place>>,
  label: (place: Place) => Omit<FoundTable, "open">,
  { signal, onProgress }: LongCallOptions,
): Promise<FoundTable[]> {
  const { tables, below } = await visit(root);
  for (let level = below; level.length > 0;) {
    const next = await mapConcurrently(level, REQUESTS_AT_ONCE, async (place) => {
      try {
        const found = await visit(place);
        for (const table of found.tables) tables.push(table);
        onProgress?.({ phase: "finding", unit: "tables", done: tables.length });
        return found.below;
      } catch (error) {
        throwIfAborted(signal);
        if (!isVarveError(error)) throw error;
        tables.push({ ...label(place), open: () => Promise.reject(error) });
        return [];
      }
    });
    level = next.flat();
  }
  return tables;
}

async function inStorage(url: string, lake: LakeOptions, options: LongCallOptions) {
  const { storage, relocate, user, onWarning } = lake;
  const { signal } = options;
  const root = await openFolder(url, storage);
  const local = root.localPath("");
  if (local && !(await stat(local).then((found) => found.isDirectory(), isThereButDenied))) {
    throw new VarveError("TABLE_NOT_FOUND", `There is no folder at ${local}. Check the path.`);
  }
  const label = (prefix: string) => {
    const path = prefix.slice(0, -1);
    const name = path || root.url.slice(root.url.lastIndexOf("/") + 1);
    return { name, argument: argumentOf(root.child(path)) };
  };
  async function visit(prefix: string): Promise<Visit<string>> {
    if (await isTable(root.child(prefix), signal)) {
      const { name, argument } = label(prefix);
      const open = (signal?: AbortSignal) =>
        Table.open(argument, { storage, relocate, user, onWarning, signal });
      return { tables: [{ name, argument, open }], below: [] };
    }
    const below: string[] = [];
    for await (const name of root.listFolders(prefix, { signal })) {
      // Hidden folders hold such things as a file system's trash and snapshots.
      if (!name.startsWith(".")) below.push(`${prefix}${name}/`);
    }
    return { tables: [], below };
  }
  return walk("", visit, label, options);
}

/** The text by which `Table.open` and the command line reach a folder. */
export function argumentOf(folder: Folder): string {
  const { url } = folder;
  // A file URL is read as percent-encoded, and a folder's own URL is not.
  return folder.localPath("") ?? (url.startsWith("file:") ? url.replaceAll("%", "%25") : url);
}

function isThereButDenied(error: NodeJS.ErrnoException): boolean {
  return error.code !== "ENOENT" && error.code !== "ENOTDIR";
}

async function isTable(folder: Folder, signal?: AbortSignal): Promise<boolean> {
  for (const [prefix, marker] of MARKERS) {
    for await (const { path } of folder.list(prefix, { shallow: true, signal })) {
      if (marker.test(path)) return true;
    }
  }
  return false;
}

async function inCatalog(catalog: Catalog, lake: LakeOptions, options: LongCallOptions) {
  const { namespace = [], user, onWarning } = lake;
  const { signal } = options;
  const start = typeof namespace === "string" ? parsePath(namespace) : namespace;
  const label = (path: readonly string[]) => {
    const name = pathToString(path);
    return { name, argument: name };
  };
  const tableAt = (levels: readonly string[], name: string): FoundTable => ({
    ...label([...levels, name]),
    open: (signal) => catalog.openTable(levels, name, { user, onWarning, signal }),
  });
  async function visit(levels: readonly string[]): Promise<Visit<readonly string[]>> {
    if (levels.length === 0) return { tables: [], below: await catalog.listNamespaces({ signal }) };
    const names = await catalog.listTables(levels, { signal }).catch((error: unknown) => {
      // Unity's first level holds only schemas.
      if (levels.length === 1 && isVarveError(error, "INVALID_ARGUMENT")) return undefined;
      throw error;
    });
    const children = await catalog
      .listNamespaces({ parent: levels, signal })
      .catch((error: unknown) => {
        const status = isVarveError(error) ? (error.details.status as number) : 0;
        if (names && NO_NESTING.includes(status)) return [];
        throw error;
      });
    // A catalog that ignores `parent` gives its top level again.
    const below = children.filter((child) => child.length > levels.length);
    return { tables: (names ?? []).map((name) => tableAt(levels, name)), below };
  }
  if (start.length > 1) {
    const [parent, name] = [start.slice(0, -1), start.at(-1)!];
    const siblings = await catalog.listTables(parent, { signal }).catch((): string[] => []);
    if (siblings.includes(name)) return [tableAt(parent, name)];
  }
  return walk(start, visit, label, options);
}
