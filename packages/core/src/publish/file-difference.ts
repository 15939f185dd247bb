/**
 * Finds how the published table differs from a Delta version. It compares files and not commits, so it needs
 * no log, however many versions lie between the two.
 */
import { createHash } from "node:crypto";
import type { RequestOptions } from "#storage";
import { actionOf } from "../delta/files/data-files.js";
import { vectorId } from "../delta/log/actions.js";
import type { DataFile } from "../format/data-file.js";
import type { ContentFile, ManifestEntry } from "../iceberg/manifests/manifest-entry.js";
import {
  DATA_MANIFEST,
  DELETE_MANIFEST,
  liveFileCount,
} from "../iceberg/manifests/manifest-list.js";
import type { ManifestFile } from "../iceberg/manifests/manifest-list.js";
import { onlyTargetOf } from "../iceberg/read/delete-index.js";
import { TableShape } from "../iceberg/table-shape.js";
import type { Publication } from "./published-table.js";

export interface FileDifference {
  /** The publication's manifests that hold a live file. */
  readonly manifests: readonly ManifestFile[];
  readonly added: readonly DataFile[];
  readonly removed: readonly ManifestEntry[];
  /** Files whose deletion vector is not published yet, be they new or not. */
  readonly masked: readonly DataFile[];
  /** The position delete files that those vectors replace. */
  readonly replaced: readonly ContentFile[];
}

/** A label for a position delete file's name, which tells which deletion vector it was made from. */
export function vectorLabel(file: DataFile): string {
  return `-${createHash("sha256")
    .update(vectorId(actionOf(file)))
    .digest("hex")
    .slice(0, 16)}`;
}

export async function fileDifference(
  live: readonly DataFile[],
  base: Publication | undefined,
  record: (path: string) => string,
  options?: RequestOptions,
): Promise<FileDifference> {
  const { manifests, data, deletes } = await publishedFiles(base, options);
  const added: DataFile[] = [];
  const masked: DataFile[] = [];
  const replaced: ContentFile[] = [];
  for (const file of live) {
    const path = record(file.path);
    const positions = deletes.get(path);
    const deletedRows = file.deletedRowCount ?? 0;
    const isCurrent = positions ? positions.path.includes(vectorLabel(file)) : deletedRows === 0;
    // Rows that return, as after a restore, may lie outside the bounds that were published.
    const regainsRows = !isCurrent && deletedRows <= (positions?.rowCount ?? 0);
    const stays = !regainsRows && data.delete(path);
    if (!stays) added.push(file);
    if (deletedRows > 0 && !(stays && isCurrent)) masked.push(file);
    if (positions && !isCurrent) replaced.push(positions);
  }
  return { manifests, added, removed: [...data.values()], masked, replaced };
}

/** Data files by their recorded path, and delete files by that of their data file. */
async function publishedFiles(base: Publication | undefined, options?: RequestOptions) {
  const data = new Map<string, ManifestEntry>();
  const deletes = new Map<string | undefined, ContentFile>();
  if (!base) return { manifests: [], data, deletes };
  const { files, snapshot, loaded } = base;
  const shape = new TableShape(loaded.metadata);
  const manifests = (await files.manifestsOf(snapshot, options)).filter(
    (each) => liveFileCount(each) !== 0,
  );
  for (const entry of await files.allLiveEntries(manifests, DATA_MANIFEST, shape, options)) {
    data.set(entry.file.path, entry);
  }
  for (const { file } of await files.allLiveEntries(manifests, DELETE_MANIFEST, shape, options)) {
    deletes.set(onlyTargetOf(file), file);
  }
  return { manifests, data, deletes };
}
