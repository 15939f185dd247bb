/** The names of metadata files, and how to find the newest without a catalog. */
import { type Folder, fromUtf8, type RequestOptions } from "#storage";

export const VERSION_HINT = "metadata/version-hint.text";

const METADATA_NAME = /\.metadata\.json(\.gz)?$/;
const PATH_NAME = /^metadata\/v(\d+)(\.metadata\.json|\.gz\.metadata\.json|\.metadata\.json\.gz)$/;
const CATALOG_NAME = /^metadata\/(\d+)-/;

/** Whether the folder holds Iceberg metadata. It reads none of it. */
export async function isIcebergTable(folder: Folder, options?: RequestOptions): Promise<boolean> {
  if (await folder.head(VERSION_HINT, options)) return true;
  for await (const { path } of folder.list("metadata/", { ...options, shallow: true })) {
    if (METADATA_NAME.test(path)) return true;
  }
  return false;
}

export function versionPath(version: number, gzip: boolean): string {
  return `metadata/v${version}${gzip ? ".gz" : ""}.metadata.json`;
}

/** The N of `metadata/vN.metadata.json`. */
export function versionOfPath(path: string): number | undefined {
  return numberIn(path, PATH_NAME);
}

export async function readVersionHint(
  folder: Folder,
  options?: RequestOptions,
): Promise<number | undefined> {
  const hint = await folder.get(VERSION_HINT, options);
  return hint && numberIn(fromUtf8(hint.bytes).trim(), /^(\d+)$/);
}

export async function listMetadataFiles(
  folder: Folder,
  prefix: string,
  options?: RequestOptions,
): Promise<string[]> {
  const paths: string[] = [];
  for await (const { path } of folder.list(`metadata/${prefix}`, { ...options, shallow: true })) {
    if (METADATA_NAME.test(path)) paths.push(path);
  }
  return paths;
}

export function newestVersionFile(paths: readonly string[]): string | undefined {
  return highest(paths, PATH_NAME)[0];
}

/** The newest of the files that a catalog named, such as `00007-<uuid>.metadata.json`. */
export function newestCatalogFiles(paths: readonly string[]): readonly string[] {
  const numbered = highest(paths, CATALOG_NAME);
  return numbered.length > 0 || newestVersionFile(paths) ? numbered : paths;
}

function highest(paths: readonly string[], pattern: RegExp): string[] {
  const top = paths.reduce((max, path) => Math.max(max, numberIn(path, pattern) ?? -1), -1);
  return paths.filter((path) => numberIn(path, pattern) === top);
}

function numberIn(text: string, pattern: RegExp): number | undefined {
  const match = pattern.exec(text);
  return match ? Number(match[1]) : undefined;
}
