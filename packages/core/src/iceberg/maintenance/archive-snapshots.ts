/** Decides, after a commit, which snapshots move to the archive that `snapshot-archive.ts` describes. */
import type { LoadedMetadata, MetadataChange, TableCatalog } from "../catalog.js";
import { DELETE_AFTER_COMMIT } from "../metadata/properties.js";
import { mayHaveArchive, type SnapshotArchive } from "../metadata/snapshot-archive.js";
import { sequenceNumberOf } from "../metadata/snapshots.js";
import { booleanProperty, numberProperty, type TableMetadata } from "../metadata/table-metadata.js";
import { saveAllTxnVersions } from "../metadata/txn-versions.js";
import { ORDINAL_KEY } from "../metadata/v1-versions.js";
import { commitMetadata, refUnmoved } from "./commit-metadata.js";
import { maxSnapshotAge, retainedSnapshots } from "./retained-snapshots.js";

const ARCHIVE_AFTER = "varve.snapshot-archive.after-ms";
/** Archiving costs a commit of its own, so it waits for this many snapshots. */
const BATCH = 100;
/** Concurrent writers find their base, and their own commits, among the newest snapshots. */
const ALWAYS_KEPT = 100;
/** The writer is waiting, and the next commit will try again. */
const MAX_TRIES = 3;

export async function archiveSnapshots(
  catalog: TableCatalog,
  archive: SnapshotArchive,
  loaded: LoadedMetadata,
): Promise<void> {
  const { metadata } = loaded;
  if (!mayHaveArchive(loaded) || !isArchiving(metadata)) return;
  const due = dueSnapshots(metadata);
  // Whole batches only, so that concurrent writers mostly choose the same snapshots.
  const ids = new Set(due.slice(0, due.length - (due.length % BATCH)));
  if (ids.size === 0) return;
  await archive.add(metadata, ids);

  let tries = 0;
  function build(current: TableMetadata): MetadataChange | undefined {
    const stillDue = dueSnapshots(current).filter((id) => ids.has(id));
    if (stillDue.length < ids.size || ++tries > MAX_TRIES) return undefined;
    return {
      requirements: Object.keys(current.refs).map((name) => refUnmoved(current, name)),
      updates: [
        ...saveAllTxnVersions(current, []),
        { action: "remove-snapshots", "snapshot-ids": stillDue },
      ],
    };
  }
  await commitMetadata(catalog, metadata["table-uuid"], build);
}

function isArchiving(metadata: TableMetadata): boolean {
  return (
    booleanProperty(metadata, DELETE_AFTER_COMMIT, false) &&
    booleanProperty(metadata, "gc.enabled", true) &&
    // Other engines' V1 snapshots are numbered by position, so removing any would change versions.
    metadata.snapshots.every((each) => sequenceNumberOf(each) > 0 || each.summary?.[ORDINAL_KEY])
  );
}

/** The ids of the snapshots that no engine needs inside the retention, or none if they are few. */
function dueSnapshots(metadata: TableMetadata): bigint[] {
  const now = Date.now();
  const retainMs = numberProperty(metadata, ARCHIVE_AFTER, maxSnapshotAge(metadata));
  const isOld = (item: { "timestamp-ms": number }) =>
    item["timestamp-ms"] < now - retainMs || retainMs === 0;
  const old = metadata.snapshots.slice(0, -ALWAYS_KEPT).filter(isOld);
  if (old.length < BATCH) return [];

  const { byPolicy, byRef } = retainedSnapshots(metadata, { now, retainMs });
  // A time inside the retention can resolve to an older snapshot: the one that was then current.
  const log = metadata["snapshot-log"];
  const reachedByTime = log.slice(Math.max(0, log.findLastIndex(isOld)));
  const kept = new Set([
    ...byPolicy,
    ...byRef.flatMap(({ ids }) => [...ids]),
    ...[...Object.values(metadata.refs), ...reachedByTime].map((each) => each["snapshot-id"]),
  ]);
  return old.map((each) => each["snapshot-id"]).filter((id) => !kept.has(id));
}
