/** Names for versions. Delta has none of its own, so each is a small file that other engines ignore. */
import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import validateTag from "#validators/delta-tag";
import {
  decodeRecord,
  encodeRecord,
  escapeName,
  type RecordFormat,
} from "../format/own-records.js";
import { OWN_FOLDER } from "../format/table-maintenance.js";
import { collect, mapConcurrently } from "../runtime/concurrency.js";
import { READ_CONCURRENCY } from "./log/commit-file.js";
import { loadReplay } from "./log/load-replay.js";

const TAG_FOLDER = `${OWN_FOLDER}tags/`;
const MAX_NAME_BYTES = 80;

export interface Tag {
  readonly name: string;
  readonly version: number;
  /** Tells a tag from one that a dropped table left behind. */
  readonly tableId: string;
}

const TAG_RECORD: RecordFormat<Tag> = {
  name: "tag",
  versionKey: "formatVersion",
  version: 1,
  remedy: "Drop it and add it again.",
  isValid: validateTag,
};

function tagPath(name: string): string {
  if (name === "" || Buffer.byteLength(name) > MAX_NAME_BYTES) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `A tag's name must be 1 to ${MAX_NAME_BYTES} bytes long.`,
    );
  }
  return `${TAG_FOLDER}${escapeName(name)}.json`;
}

async function readTagFile(folder: Folder, path: string, options?: RequestOptions) {
  const stored = await folder.get(path, options);
  if (!stored) return undefined;
  const { name, version, tableId } = decodeRecord(TAG_RECORD, stored.bytes, path);
  return { name, version, tableId };
}

export function readTag(
  folder: Folder,
  name: string,
  options?: RequestOptions,
): Promise<Tag | undefined> {
  return readTagFile(folder, tagPath(name), options);
}

/**
 * Whether the tag names a version of the log that now has the id `tableId`. Another engine's
 * CREATE OR REPLACE can carry a log on under a new id, so the tagged version's own id counts too.
 */
export async function isOwnTag(
  folder: Folder,
  tag: Tag,
  tableId: string,
  options?: RequestOptions,
): Promise<boolean> {
  if (tag.tableId === tableId) return true;
  try {
    return (await loadReplay(folder, tag.version, options)).metadata.id === tag.tableId;
  } catch (error) {
    if (isVarveError(error, "VERSION_NOT_FOUND")) return false;
    throw error;
  }
}

/** Every tag, sorted by name. */
export async function listTags(folder: Folder, options?: RequestOptions): Promise<Tag[]> {
  const files = await collect(folder.list(TAG_FOLDER, { signal: options?.signal, shallow: true }));
  const paths = files.map(({ path }) => path).filter((path) => path.endsWith(".json"));
  const tags = await mapConcurrently(paths, READ_CONCURRENCY, (path) =>
    readTagFile(folder, path, options),
  );
  return tags.filter((tag) => tag !== undefined).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Resolves to false if the name is taken. */
export async function createTag(
  folder: Folder,
  { name, version, tableId }: Tag,
  options?: RequestOptions,
): Promise<boolean> {
  const bytes = encodeRecord(TAG_RECORD, { name, version, tableId });
  return (await folder.putIfAbsent(tagPath(name), bytes, options)).created;
}

export function deleteTag(folder: Folder, name: string, options?: RequestOptions): Promise<void> {
  return folder.delete([tagPath(name)], options);
}
