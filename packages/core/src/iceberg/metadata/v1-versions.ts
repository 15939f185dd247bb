/**
 * Versions for V1 snapshots, which have no sequence numbers. A version never comes to mean other rows.
 *
 * The version is the snapshot's ordinal in the table's life. Our commits record it in their summary.
 * Other engines' are counted on from the snapshot before, which is right only if none in between has
 * expired. After such a gap, the ordinal is looked up in the earlier metadata file that committed the
 * snapshot. Where that is gone too, the version is the commit's time in milliseconds, which is above
 * every ordinal and needs no history.
 */
import type { Snapshot, TableMetadata } from "./table-metadata.js";

export const ORDINAL_KEY = "varve.version";
/** Each expiry in the table's past costs the read of one metadata file. */
const MAX_EARLIER_FILES = 16;
const LOST = -1;

/** The ordinals that were looked up, by table and snapshot. They are facts, so all handles share them. */
const recalled = new Map<string, number>();

const keyOf = (metadata: TableMetadata, snapshot: Snapshot) =>
  `${metadata.location} ${snapshot["snapshot-id"]}`;
const recordedOrdinal = (snapshot: Snapshot) => Number(snapshot.summary?.[ORDINAL_KEY]) || 0;

function v1Snapshots({ snapshots }: TableMetadata): Snapshot[] {
  return snapshots
    .filter((snapshot) => !snapshot["sequence-number"])
    .sort((a, b) => a["timestamp-ms"] - b["timestamp-ms"]);
}

/** Gives a test of whether a snapshot that came just before the given one may have expired. */
function gapTest({ snapshots, "snapshot-log": log }: TableMetadata) {
  const madeAt = new Map(snapshots.map((each) => [each["snapshot-id"], each["timestamp-ms"]]));
  // A rollback from a snapshot that has expired leaves its target in the log twice, or first and late.
  const afterLostRollback = new Set(
    log.flatMap(({ "snapshot-id": id, "timestamp-ms": time }, index) => {
      const isLeftOver =
        index === 0 ? time !== madeAt.get(id) : id === log[index - 1]["snapshot-id"];
      return isLeftOver && index + 1 < log.length ? [log[index + 1]["snapshot-id"]] : [];
    }),
  );
  return ({ "snapshot-id": id, "parent-snapshot-id": parent }: Snapshot) =>
    (parent !== undefined && !madeAt.has(parent)) || afterLostRollback.has(id);
}

/** The version of each V1 snapshot, oldest first. It is 0 where there is no number left to give. */
export function v1Versions(metadata: TableMetadata, below = Infinity): Map<Snapshot, number> {
  const snapshots = v1Snapshots(metadata);
  if (snapshots.length === 0) return new Map();
  const followsGap = gapTest(metadata);
  let [last, isCounting] = [0, true];
  const versions = snapshots.map((snapshot) => {
    const known = recordedOrdinal(snapshot) || recalled.get(keyOf(metadata, snapshot));
    if (known !== undefined) isCounting = known !== LOST;
    else if (followsGap(snapshot)) isCounting = false;
    if (known !== undefined && known !== LOST) return (last = known);
    return (last = Math.max(last + 1, isCounting ? 0 : snapshot["timestamp-ms"]));
  });
  // Versions must rise with time, so one that is not below the next has to give way.
  for (let index = versions.length - 1; index >= 0; index--) {
    if (versions[index] < below) below = versions[index];
    else versions[index] = 0;
  }
  return new Map(snapshots.map((snapshot, index) => [snapshot, versions[index]]));
}

export interface EarlierMetadata {
  /** Resolves to `undefined` if the file is gone. */
  read(recordedPath: string): Promise<TableMetadata | undefined>;
  /** Some engines clear the id of a parent that expires, but the manifest list still has it. */
  hadParent(snapshot: Snapshot): Promise<boolean>;
}

/** Looks up the ordinals that `v1Versions` cannot count. Call it before that. */
export async function recallOrdinals(
  metadata: TableMetadata,
  earlier: EarlierMetadata,
  filesLeft = MAX_EARLIER_FILES,
): Promise<void> {
  const snapshots = v1Snapshots(metadata);
  if (snapshots.every(recordedOrdinal)) return;
  const followsGap = gapTest(metadata);
  const log = metadata["metadata-log"];
  /** The place in the log of the file that committed a snapshot, or past its end. */
  const fileOf = (snapshot: Snapshot) =>
    log.findLastIndex((entry) => entry["timestamp-ms"] < snapshot["timestamp-ms"]) + 1;

  for (const [index, snapshot] of snapshots.entries()) {
    const key = keyOf(metadata, snapshot);
    if (recordedOrdinal(snapshot) || recalled.has(key)) continue;
    const isRoot = snapshot["parent-snapshot-id"] === undefined;
    const hasGap = followsGap(snapshot) || (isRoot && (await earlier.hadParent(snapshot)));
    // A commit in between may have been to a branch that has since been dropped.
    const at = fileOf(snapshot);
    const mayHaveGap = index > 0 && at > fileOf(snapshots[index - 1]) + 1;
    if (!hasGap && !mayHaveGap) continue;

    const then =
      log[at] && filesLeft > 0 ? await earlier.read(log[at]["metadata-file"]) : undefined;
    const same = then?.snapshots.find((each) => each["snapshot-id"] === snapshot["snapshot-id"]);
    if (then && same) {
      await recallOrdinals(then, earlier, filesLeft - 1);
      const version = v1Versions(then).get(same)!;
      recalled.set(key, version > 0 && version < snapshot["timestamp-ms"] ? version : LOST);
    } else if (hasGap || log[at]) recalled.set(key, LOST);
  }
}
