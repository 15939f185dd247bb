import type { Folder, RequestOptions } from "#storage";
import { isVisiblePath } from "../../format/visible-path.js";
import type { DeltaState } from "../delta-state.js";
import { storedName } from "../metadata/schema-json.js";

/** Where UniForm, and converters like it, keep Iceberg metadata. */
export const ICEBERG_FOLDER = "metadata/";
const CHANGE_FOLDER = /^_change_data\//;
/** A Parquet file, a vector file, or a file of Trino's, which has no extension. */
const WRITERS_FILE =
  /\.parquet$|(?:^|\/)(?:deletion_vector_[^/]+\.bin|\d{8}_\d{6}_\d{5}_\w{5}[-_][\da-f-]{36})$/;

/** Any other file in the table's folder is somebody's own, and stays. */
export function orphanTest({ config }: DeltaState): (path: string) => boolean {
  const partitionNames = config.partitionFields.map(storedName);
  return (path) =>
    WRITERS_FILE.test(path) &&
    !path.startsWith(ICEBERG_FOLDER) &&
    isVisiblePath(path.replace(CHANGE_FOLDER, ""), partitionNames);
}

/** Iceberg metadata that does not follow this table's log may name files that the log does not. */
export async function sharedWith(
  folder: Folder,
  { definition }: DeltaState,
  options?: RequestOptions,
): Promise<string | undefined> {
  if (/iceberg/i.test(definition.properties["delta.universalFormat.enabledFormats"] ?? "")) return;
  for await (const { path } of folder.list(ICEBERG_FOLDER, { ...options, shallow: true })) {
    if (path.includes(".metadata.json")) return ICEBERG_FOLDER;
  }
  return undefined;
}
