/**
 * Looks in a table's current metadata for proof of what became of a commit.
 *
 * That its snapshot is absent proves nothing: the snapshot may have expired, and some catalogs, such
 * as Nessie, show only the current one. The commit landed if anything names its snapshot, which the
 * manifests do for as long as its files are live. It did not land if another snapshot has its
 * sequence number, or if all history since its base is there to see and it is not in it.
 */
import { isDeepStrictEqual } from "node:util";
import type { Proof } from "../../format/commit-outcome.js";
import type { LoadedMetadata, MetadataCommit, TableCatalog } from "../catalog.js";
import { isLive } from "../manifests/manifest-entry.js";
import { applyUpdates, meetsRequirement, NO_METADATA } from "../metadata/apply-updates.js";
import { hasCommitId } from "../metadata/properties.js";
import { isArchived } from "../metadata/snapshot-archive.js";
import { findSnapshot, sequenceNumberOf, snapshotOfRef } from "../metadata/snapshots.js";
import type { Snapshot, TableMetadata } from "../metadata/table-metadata.js";
import type { TableFiles } from "../table-files.js";
import { TableShape } from "../table-shape.js";

export interface SentCommit {
  readonly catalog: TableCatalog;
  readonly files: TableFiles;
  /** Absent if the commit creates the table. */
  readonly base: LoadedMetadata | undefined;
  readonly commit: MetadataCommit;
  /** The id that a commit without a snapshot records in the table's properties. */
  readonly id?: string;
}

/** Resolves to `undefined` if the commit may have landed, or still may. */
export async function findCommitProof(
  sent: SentCommit,
  mayArriveLate: boolean,
): Promise<Proof<{ loaded: LoadedMetadata }> | undefined> {
  const loaded = await sent.catalog.load();
  if (!loaded) return undefined;
  const landed = await hasLanded(sent, loaded, mayArriveLate);
  if (landed === undefined) return undefined;
  return landed ? { kind: "committed", loaded } : { kind: "lost" };
}

async function hasLanded(
  sent: SentCommit,
  loaded: LoadedMetadata,
  mayArriveLate: boolean,
): Promise<boolean | undefined> {
  const { catalog, files, commit, id } = sent;
  const [base, head] = [sent.base?.metadata, loaded.metadata];
  if (!base) {
    return applyUpdates(NO_METADATA, commit.updates, 0)["table-uuid"] === head["table-uuid"];
  }
  // The table that we wrote to may live on under another name, with the commit in it.
  if (base["table-uuid"] !== head["table-uuid"]) return undefined;
  const baseIsPast = catalog.needsExactBase === true && loaded.file !== sent.base?.file;
  const isOutdated =
    baseIsPast || !commit.requirements.every((each) => meetsRequirement(head, each));
  const ours = commit.updates.find((update) => update.action === "add-snapshot")?.snapshot;
  // A restore that brings a snapshot back from the archive did not make that snapshot.
  if (!ours || isArchived(ours)) {
    const recorded = hasCommitId(base, head, id!);
    return recorded === false && !isOutdated ? undefined : recorded;
  }

  if (namesSnapshot(head, ours["snapshot-id"])) return true;
  const number = sequenceNumberOf(ours);
  if (number > 0 && head.snapshots.some((each) => sequenceNumberOf(each) === number)) return false;
  if (
    (await mayHaveExpired(ours, base, head, files)) ||
    !(await showsAllHistorySince(base, head, files))
  ) {
    return searchManifests(ours, head, files);
  }
  return baseIsPast || (isOutdated && !mayArriveLate) ? false : undefined;
}

/**
 * A snapshot that was rolled back and then expired is no ancestor of any other, and vacuum has taken
 * its files. It leaves only a used sequence number or, in V1, a cut in the snapshot log.
 */
async function mayHaveExpired(
  ours: Snapshot,
  base: TableMetadata,
  head: TableMetadata,
  { paths }: TableFiles,
): Promise<boolean> {
  const number = sequenceNumberOf(ours);
  if (number > 0) return head["last-sequence-number"] >= number;
  const last = base["snapshot-log"].at(-1);
  const isLogCut =
    last !== undefined &&
    findSnapshot(head, last["snapshot-id"]) !== undefined &&
    !head["snapshot-log"].some((entry) => isDeepStrictEqual(entry, last));
  return isLogCut || !(await paths.folder.head(paths.resolve(ours["manifest-list"]!)));
}

function namesSnapshot(head: TableMetadata, id: bigint): boolean {
  return (
    head.snapshots.some(
      (each) => each["snapshot-id"] === id || each["parent-snapshot-id"] === id,
    ) || head["snapshot-log"].some((entry) => entry["snapshot-id"] === id)
  );
}

/** Whether each new snapshot's parent is known, so that no hidden snapshot is an ancestor of any. */
async function showsAllHistorySince(base: TableMetadata, head: TableMetadata, files: TableFiles) {
  for (const snapshot of head.snapshots) {
    if (findSnapshot(base, snapshot["snapshot-id"])) continue;
    const parent = await files.parentIdOf(snapshot);
    if (parent === null) continue;
    if (!findSnapshot(head, parent) && !findSnapshot(base, parent)) return false;
  }
  return true;
}

/** Manifests and their entries keep the id and sequence number of the snapshot that added them. */
async function searchManifests(
  ours: Snapshot,
  head: TableMetadata,
  files: TableFiles,
): Promise<boolean | undefined> {
  const [id, number] = [ours["snapshot-id"], sequenceNumberOf(ours)];
  const shape = new TableShape(head);
  for (const ref of Object.keys(head.refs)) {
    const snapshot = snapshotOfRef(head, ref)!;
    if ((await files.parentIdOf(snapshot)) === id) return true;
    const manifests = await files.manifestsOf(snapshot);
    if (manifests.some((each) => each.added_snapshot_id === id)) return true;
    if (number > 0 && manifests.some((each) => each.sequence_number === number)) return false;
    const mayHoldOurs = manifests.filter(
      (each) => each.min_sequence_number <= number && number <= each.sequence_number,
    );
    for (const manifest of mayHoldOurs) {
      const entries = await files.entriesOf(manifest, shape);
      if (entries.some((entry) => entry.snapshotId === id)) return true;
      const live = entries.filter(isLive);
      if (number > 0 && live.some((entry) => entry.fileSequenceNumber === number)) return false;
    }
  }
  return undefined;
}
