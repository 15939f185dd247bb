/**
 * Snapshots by id, version and ancestry.
 *
 * A version is the sequence number. V1 has none, so there it is an ordinal, which our commits record
 * in their summary so that it outlives expiry. After our upgrade, sequence numbers go on from the
 * last ordinal. Where another writer starts again at 1, the V1 snapshots all count as version 0.
 */
import { findRef, missing, type Snapshot, type TableMetadata } from "./table-metadata.js";

export const ORDINAL_KEY = "varve.version";

type Index = Map<bigint, { snapshot: Snapshot; version: number }>;
const indexes = new WeakMap<readonly Snapshot[], Index>();

function indexOf({ snapshots }: TableMetadata): Index {
  let index = indexes.get(snapshots);
  if (!index) indexes.set(snapshots, (index = buildIndex(snapshots)));
  return index;
}

function buildIndex(snapshots: readonly Snapshot[]): Index {
  const index: Index = new Map();
  const unsequenced: Snapshot[] = [];
  let firstSequenced = Infinity;
  for (const snapshot of snapshots) {
    const version = sequenceNumberOf(snapshot);
    index.set(snapshot["snapshot-id"], { snapshot, version });
    if (version === 0) unsequenced.push(snapshot);
    else firstSequenced = Math.min(firstSequenced, version);
  }
  let ordinal = 0;
  const ordinals = unsequenced
    .sort((a, b) => a["timestamp-ms"] - b["timestamp-ms"])
    .map((snapshot) => {
      return (ordinal = Math.max(ordinal + 1, Number(snapshot.summary?.[ORDINAL_KEY]) || 0));
    });
  if (ordinal < firstSequenced) {
    unsequenced.forEach((each, at) => (index.get(each["snapshot-id"])!.version = ordinals[at]));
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
