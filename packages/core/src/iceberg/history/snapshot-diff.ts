/**
 * The files that a snapshot added and removed.
 *
 * Entries for deleted files are only informational, so the manifests that differ from the parent's
 * are compared. Once the parent has expired, those entries are all that is left to go by.
 */
import type { RequestOptions } from "#storage";
import { mapConcurrently } from "../../runtime/concurrency.js";
import type { IcebergState } from "../iceberg-state.js";
import { ADDED, DATA, fileKey, isLive, type ManifestEntry } from "../manifests/manifest-entry.js";
import type { ManifestFile } from "../manifests/manifest-list.js";
import { findSnapshot } from "../metadata/snapshots.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { CONCURRENT_REQUESTS } from "../table-files.js";

export interface SnapshotDiff {
  readonly addedData: readonly ManifestEntry[];
  readonly removedData: readonly ManifestEntry[];
  readonly addedDeletes: readonly ManifestEntry[];
  readonly removedDeletes: readonly ManifestEntry[];
}

export async function diffSnapshot(
  { files, shape, metadata }: IcebergState,
  snapshot: Snapshot,
  options?: RequestOptions,
): Promise<SnapshotDiff> {
  const entriesOf = async (manifests: readonly ManifestFile[]) => {
    const read = (manifest: ManifestFile) => files.entriesOf(manifest, shape, options);
    return (await mapConcurrently(manifests, CONCURRENT_REQUESTS, read)).flat();
  };
  const id = snapshot["snapshot-id"];
  const parent = findSnapshot(metadata, snapshot["parent-snapshot-id"]);
  const [older, newer] = await Promise.all(
    [parent, snapshot].map((each) => files.manifestsOf(each, options)),
  );
  if (!parent) {
    const own = newer.filter((manifest) => (manifest.added_snapshot_id ?? id) === id);
    const entries = (await entriesOf(own)).filter((entry) => entry.snapshotId === id);
    return byContent(
      entries.filter((entry) => entry.status === ADDED),
      entries.filter((entry) => !isLive(entry)),
    );
  }
  const pathOf = (manifest: ManifestFile) => manifest.manifest_path;
  const [before, after] = await Promise.all(
    [subtract(older, newer, pathOf), subtract(newer, older, pathOf)].map(async (manifests) =>
      (await entriesOf(manifests)).filter(isLive),
    ),
  );
  return byContent(subtract(after, before, entryKey), subtract(before, after, entryKey));
}

export function entryKey({ sequenceNumber, file }: ManifestEntry): string {
  return `${sequenceNumber} ${fileKey(file)}`;
}

/** Counts repeats, as a table can list one file twice. */
export function subtract<T>(
  from: readonly T[],
  take: readonly T[],
  keyOf: (item: T) => string,
): T[] {
  const counts = new Map<string, number>();
  for (const key of take.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return from.filter((item) => {
    const key = keyOf(item);
    const count = counts.get(key);
    if (count) counts.set(key, count - 1);
    return !count;
  });
}

function byContent(added: ManifestEntry[], removed: ManifestEntry[]): SnapshotDiff {
  return {
    addedData: added.filter(({ file }) => file.content === DATA),
    removedData: removed.filter(({ file }) => file.content === DATA),
    addedDeletes: added.filter(({ file }) => file.content !== DATA),
    removedDeletes: removed.filter(({ file }) => file.content !== DATA),
  };
}
