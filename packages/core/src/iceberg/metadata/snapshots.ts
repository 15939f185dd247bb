/**
 * Snapshots by id, version and ancestry.
 *
 * A version is the sequence number, or on V1 what `v1-versions.ts` gives. After our upgrade, sequence
 * numbers go on from there. Where another writer starts again at 1, V1 snapshots count as version 0.
 */
import { findRef, missing, type Snapshot, type TableMetadata } from "./table-metadata.js";
import { v1Versions } from "./v1-versions.js";

type Index = Map<bigint, { snapshot: Snapshot; version: number }>;
const indexes = new WeakMap<readonly Snapshot[], Index>();

function indexOf(metadata: TableMetadata): Index {
  const { snapshots } = metadata;
  let index = indexes.get(snapshots);
  if (!index) indexes.set(snapshots, (index = buildIndex(metadata)));
  return index;
}

function buildIndex(metadata: TableMetadata): Index {
  const index: Index = new Map();
  let firstSequenced = Infinity;
  for (const snapshot of metadata.snapshots) {
    const version = sequenceNumberOf(snapshot);
    index.set(snapshot["snapshot-id"], { snapshot, version });
    if (version > 0) firstSequenced = Math.min(firstSequenced, version);
  }
  for (const [snapshot, version] of v1Versions(metadata, firstSequenced)) {
    index.set(snapshot["snapshot-id"], { snapshot, version });
  }
  return index;
}

export function sequenceNumberOf(snapshot: Snapshot | undefined): number {
  return snapshot?.["sequence-number"] ?? 0;
}

export function findSnapshot(
  metadata: TableMetadata,
  id: bigint | undefined,
): Snapshot | undefined {
  return id === undefined ? undefined : indexOf(metadata).get(id)?.snapshot;
}

/** The version of a snapshot that has not expired. */
export function versionOf(metadata: TableMetadata, id: bigint): number | undefined {
  return indexOf(metadata).get(id)?.version;
}

export function nextVersion(metadata: TableMetadata): number {
  let last = metadata["last-sequence-number"];
  for (const { version } of indexOf(metadata).values()) last = Math.max(last, version);
  return last + 1;
}

/** The snapshot that a tag or branch points at, if there is such a ref. */
export function snapshotOfRef(metadata: TableMetadata, name: string): Snapshot | undefined {
  const id = findRef(metadata, name)?.["snapshot-id"];
  if (id === undefined) return undefined;
  return findSnapshot(metadata, id) ?? missing(`snapshot ${id}, the head of ${name},`);
}

/** `head` and the snapshots before it, newest first, as far as they have not expired. */
export function* ancestorsOf(
  metadata: TableMetadata,
  head: Snapshot | undefined,
): Generator<Snapshot> {
  // The walk is limited, so that damaged parent ids that form a cycle cannot hang a reader.
  let remaining = metadata.snapshots.length;
  for (let snapshot = head; snapshot && remaining-- > 0;) {
    yield snapshot;
    snapshot = findSnapshot(metadata, snapshot["parent-snapshot-id"]);
  }
}
