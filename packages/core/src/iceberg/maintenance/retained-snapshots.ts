/**
 * The specification's snapshot retention policy, and what pins add to it. A snapshot's age counts
 * from when it was replaced, and not from when it was made, as a reader may have opened it until then.
 */
import type { Pin, Retention } from "../../format/table-maintenance.js";
import { ancestorsOf, snapshotOfRef, versionOf } from "../metadata/snapshots.js";
import { MAIN_BRANCH, numberProperty } from "../metadata/table-metadata.js";
import type { Snapshot, SnapshotRef, TableMetadata } from "../metadata/table-metadata.js";

export const MAX_SNAPSHOT_AGE = "history.expire.max-snapshot-age-ms";
const DEFAULT_SNAPSHOT_AGE_MS = 5 * 86_400_000;

/** The table's own retention, in milliseconds. */
export function maxSnapshotAge(metadata: TableMetadata): number {
  return numberProperty(metadata, MAX_SNAPSHOT_AGE, DEFAULT_SNAPSHOT_AGE_MS);
}

export interface RetainedSnapshots {
  /** What stays without any tag or side branch. */
  readonly byPolicy: ReadonlySet<bigint>;
  readonly byRef: readonly { pin: Pin; ids: ReadonlySet<bigint> }[];
  /** Refs that have passed their own `max-ref-age-ms`. */
  readonly expiredRefs: readonly string[];
}

export function retainedSnapshots(
  metadata: TableMetadata,
  retention: Retention,
): RetainedSnapshots {
  const { now, retainMs } = retention;
  const minVersions =
    retention.minVersions ?? numberProperty(metadata, "history.expire.min-snapshots-to-keep", 1);
  const maxRefAge = numberProperty(metadata, "history.expire.max-ref-age-ms", Infinity);
  const replacedAt = replacementTimes(metadata);
  const isWithin = (age: number, { "snapshot-id": id, "timestamp-ms": madeAt }: Snapshot) =>
    age > 0 && Math.max(madeAt, replacedAt.get(id) ?? 0) >= now - age;

  function keptBy(ref: SnapshotRef, head: Snapshot): Set<bigint> {
    if (ref.type === "tag") return new Set([head["snapshot-id"]]);
    const line = [...ancestorsOf(metadata, head)];
    const age = ref["max-snapshot-age-ms"] ?? retainMs;
    const recent = line.findLastIndex((snapshot) => isWithin(age, snapshot)) + 1;
    const count = Math.max(1, recent, ref["min-snapshots-to-keep"] ?? minVersions);
    return new Set(line.slice(0, count).map((snapshot) => snapshot["snapshot-id"]));
  }

  const byPolicy = new Set<bigint>();
  const byRef: { pin: Pin; ids: Set<bigint> }[] = [];
  const expiredRefs: string[] = [];
  const onBranches = new Set<bigint>();
  for (const [name, ref] of Object.entries(metadata.refs)) {
    const head = snapshotOfRef(metadata, name)!;
    const isMain = name === MAIN_BRANCH;
    if (!isMain && now - head["timestamp-ms"] > (ref["max-ref-age-ms"] ?? maxRefAge)) {
      expiredRefs.push(name);
      continue;
    }
    const ids = keptBy(ref, head);
    const snapshotId = head["snapshot-id"];
    const version = versionOf(metadata, snapshotId)!;
    if (!isMain)
      byRef.push({ pin: { kind: ref.type, name, version, snapshotId, onwards: false }, ids });
    for (const snapshot of ref.type === "branch" ? ancestorsOf(metadata, head) : []) {
      const id = snapshot["snapshot-id"];
      onBranches.add(id);
      if (ids.has(id) && (isMain || isWithin(retainMs, snapshot))) byPolicy.add(id);
    }
  }
  for (const snapshot of metadata.snapshots) {
    const id = snapshot["snapshot-id"];
    if (!onBranches.has(id) && isWithin(retainMs, snapshot)) byPolicy.add(id);
  }
  return { byPolicy, byRef, expiredRefs };
}

/** When each snapshot last stopped being a head: by a commit on it, a rollback or a fast-forward. */
function replacementTimes({ snapshots, "snapshot-log": log }: TableMetadata): Map<bigint, number> {
  const times = new Map<bigint, number>();
  const note = (id: bigint | undefined, time: number) => {
    if (id !== undefined) times.set(id, Math.max(time, times.get(id) ?? 0));
  };
  for (const child of snapshots) note(child["parent-snapshot-id"], child["timestamp-ms"]);
  log.forEach((entry, index) => note(log[index - 1]?.["snapshot-id"], entry["timestamp-ms"]));
  return times;
}

export function pinnedSnapshots(metadata: TableMetadata, pin: Pin): Set<bigint> {
  const { snapshotId, onwards } = pin;
  if (snapshotId === undefined) {
    const ids = new Set<bigint>();
    for (const { "snapshot-id": id, "parent-snapshot-id": parent } of metadata.snapshots) {
      const version = versionOf(metadata, id)!;
      if (version === pin.version) ids.add(id);
      if (!onwards || version <= pin.version) continue;
      ids.add(id);
      // A commit's changes need its parent, which after a rollback is not the version before.
      if (parent !== undefined) ids.add(parent);
    }
    return ids;
  }
  const ids = new Set([snapshotId]);
  if (onwards) {
    const children = new Map<bigint | undefined, bigint[]>();
    for (const { "snapshot-id": id, "parent-snapshot-id": parent } of metadata.snapshots) {
      if (!children.get(parent)?.push(id)) children.set(parent, [id]);
    }
    // A set's iteration takes in what is added on the way.
    for (const id of ids) for (const child of children.get(id) ?? []) ids.add(child);
  }
  return ids;
}
