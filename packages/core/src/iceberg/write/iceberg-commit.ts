/**
 * Turns a ChangeSet into a catalog commit on a base.
 *
 * Delete files and the manifests of new files are written once. The manifest list, and the
 * manifests that lose files or are merged, depend on the base and are written again for each.
 * A change of definition alone makes no snapshot, and a restore only moves the branch.
 */
import { isDeepStrictEqual } from "node:util";
import { isVarveError, VarveError } from "#errors";
import { ERASURE_APP, NO_TXN_VERSION, type ChangeSet } from "../../format/change-set.js";
import type { CommitAttempt } from "../../format/commit-outcome.js";
import type { Committed, PendingCommit } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import type { LoadedMetadata, MetadataCommit, TableCatalog, Update } from "../catalog.js";
import { findCommitProof } from "../history/commit-proof.js";
import { requireSnapshot } from "../history/select-snapshot.js";
import type { IcebergState } from "../iceberg-state.js";
import { fileKey } from "../manifests/manifest-entry.js";
import { liveFileCount } from "../manifests/manifest-list.js";
import { applyUpdates, nextTimestamp, NO_METADATA } from "../metadata/apply-updates.js";
import { recordingCommitId } from "../metadata/properties.js";
import { unarchiveUpdates } from "../metadata/snapshot-archive.js";
import { nextVersion } from "../metadata/snapshots.js";
import { commitSummary, countSummary } from "../metadata/summary.js";
import { findRef, type Snapshot } from "../metadata/table-metadata.js";
import { saveTxnVersions, txnSummary, type TxnVersions } from "../metadata/txn-versions.js";
import type { IcebergFile } from "../read/iceberg-file.js";
import { TableShape } from "../table-shape.js";
import { keyDeleteSpec } from "./equality-deletes.js";
import { mergeManifests } from "./merge-manifests.js";
import { type NewFiles, writeNewFiles } from "./new-files.js";
import { type MergedDelete, mergedDeletes, replacedDeletes } from "./position-deletes.js";
import { removeFiles } from "./remove-files.js";
import { requirementsOf } from "./requirements.js";
import { claimFolders } from "./shared-folders.js";
import { newSnapshotId, SnapshotWriter } from "./snapshot-writer.js";

interface Target {
  readonly catalog: TableCatalog;
  readonly branch: string;
}

export class IcebergCommit implements PendingCommit {
  readonly #changes: ChangeSet;
  readonly #target: Target;
  readonly #headOf: (loaded: LoadedMetadata) => TableState;
  readonly #snapshotId = newSnapshotId();
  #forAnyBase: { writer: SnapshotWriter; inputs: unknown; files?: NewFiles } | undefined;
  #forThisBase: SnapshotWriter | undefined;

  constructor(changes: ChangeSet, target: Target, headOf: (loaded: LoadedMetadata) => TableState) {
    this.#changes = changes;
    this.#target = target;
    this.#headOf = headOf;
  }

  async attemptOn(state: TableState): Promise<CommitAttempt<Committed> | undefined> {
    const base = state as IcebergState;
    const { catalog } = this.#target;
    // The lost attempt is deleted meanwhile, because every wait gives other writers time to win.
    const discarded = this.#forThisBase?.discard().catch(() => undefined);
    let commit: MetadataCommit;
    try {
      commit = await this.#build(base);
    } catch (error) {
      const expired = isVarveError(error, "FILE_NOT_FOUND");
      if (expired && (await catalog.load())?.file !== base.loaded?.file) return undefined;
      throw error;
    } finally {
      await discarded;
    }
    const { id } = this.#changes;
    const sent = { catalog, files: base.files, base: base.loaded, commit, id };
    return {
      send: async () => {
        const result = await catalog.commit(base.loaded, commit);
        return result.kind === "committed" ? this.#committed(base, result.loaded) : result;
      },
      findProof: async (mayArriveLate) => {
        const proof = await findCommitProof(sent, mayArriveLate);
        return proof?.kind === "committed" ? this.#committed(base, proof.loaded) : proof;
      },
    };
  }

  /** `loaded` can be later than our commit, and our snapshot may have expired from it. */
  #committed(base: IcebergState, loaded: LoadedMetadata): { kind: "committed" } & Committed {
    const state = this.#headOf(loaded);
    const ours = this.#makesSnapshot()
      ? { version: nextVersion(base.metadata), snapshotId: this.#snapshotId }
      : (this.#changes.restore ?? base);
    const { version, snapshotId } = state.snapshotId === ours.snapshotId ? state : ours;
    // The base of a commit that creates the table has no version.
    return { kind: "committed", state, version: Math.max(version, 0), snapshotId };
  }

  async discard(): Promise<void> {
    await Promise.all([this.#forThisBase?.discard(), this.#forAnyBase?.writer.discard()]);
  }

  async #build(base: IcebergState): Promise<MetadataCommit> {
    const { id, restore } = this.#changes;
    const { branch } = this.#target;
    const timestamp = nextTimestamp(base.loaded?.metadata);
    const updates = this.#definitionUpdates(base);
    await claimFolders(base.files.paths, (this.#changes.writtenFor as IcebergState).metadata);
    let head: Snapshot | undefined;
    if (this.#makesSnapshot()) {
      head = await this.#writeSnapshot(base, updates, timestamp);
      updates.push({ action: "add-snapshot", snapshot: head });
    } else {
      const unarchive = unarchiveUpdates(base.metadata, (restore as IcebergState)?.snapshot);
      updates.push(...unarchive);
      head =
        restore &&
        requireSnapshot(applyUpdates(base.metadata, unarchive, timestamp), restore.snapshotId!);
      updates.push({ action: "set-properties", updates: recordingCommitId(base.metadata, id) });
    }
    if (head) {
      updates.push({
        ...findRef(base.metadata, branch),
        action: "set-snapshot-ref",
        "ref-name": branch,
        type: "branch",
        "snapshot-id": head["snapshot-id"],
      });
      updates.push(...saveTxnVersions(base.metadata, branch, head, this.#txnVersionsAfter(base)));
    }
    return { requirements: requirementsOf(base, branch, updates), updates, timestamp };
  }

  #txnVersionsAfter(base: IcebergState): TxnVersions {
    const { restore, txns } = this.#changes;
    const versions = new Map((restore ?? base).txnVersions);
    for (const { appId, version } of txns) {
      if (version === NO_TXN_VERSION) versions.delete(appId);
      else versions.set(appId, String(version));
    }
    return versions;
  }

  /**
   * A txn alone makes a snapshot too, because a catalog can assert a branch's snapshot but not a
   * property.
   */
  #makesSnapshot(): boolean {
    const { added, removed, positionDeletes, keyDeletes, txns, restore } = this.#changes;
    if (restore) return restore.snapshotId === undefined;
    if (this.#changes.mergesManifests) return true;
    return [added, removed, positionDeletes, keyDeletes, txns].some((list) => list.length > 0);
  }

  #definitionUpdates(base: IcebergState): Update[] {
    const { loaded, updates } = this.#changes.writtenFor as IcebergState;
    const adds = (wanted: Update["action"]) => updates.some(({ action }) => action === wanted);
    // Only the ids that this commit assigns are compared, because a winner's equality deletes can
    // add a spec.
    const numbering = ({ metadata }: LoadedMetadata) => [
      adds("add-schema") && [metadata["last-column-id"], metadata.schemas.length],
      adds("add-spec") && metadata["partition-specs"].length,
      adds("add-sort-order") && metadata["sort-orders"].length,
    ];
    if (loaded && !isDeepStrictEqual(numbering(loaded), numbering(base.loaded!))) {
      throw new VarveError(
        "COMMIT_CONFLICT",
        "Another writer changed the table's schema, partitioning or sort order. Nothing was committed. Try again.",
      );
    }
    return [...updates];
  }

  /** Adds to `updates` the spec that deletes by key may need. */
  async #writeSnapshot(
    base: IcebergState,
    updates: Update[],
    timestamp: number,
  ): Promise<Snapshot> {
    const changes = this.#changes;
    const { files, snapshot: parent } = base;
    const carried = (await files.manifestsOf(parent)).filter(
      (manifest) => liveFileCount(manifest) !== 0,
    );
    const shapeAfter = () =>
      updates.length === 0
        ? base.shape
        : new TableShape(applyUpdates(base.loaded?.metadata ?? NO_METADATA, updates, timestamp));
    const keySpec =
      changes.keyDeletes.length > 0
        ? keyDeleteSpec(shapeAfter(), changes.keyDeletes, carried)
        : undefined;
    if (keySpec && !shapeAfter().metadata["partition-specs"].includes(keySpec)) {
      updates.push({ action: "add-spec", spec: keySpec });
    }
    const newWriter = () => new SnapshotWriter(files, shapeAfter(), this.#snapshotId);
    const merged = await mergedDeletes(changes, base, shapeAfter());
    const added = await this.#newFiles(newWriter, merged, keySpec?.["spec-id"]);

    const writer = (this.#forThisBase = newWriter());
    // The empty table has no snapshot to go back to, so restoring it removes every file.
    const removed = changes.restore ? (await base.planFiles()).files : changes.removed;

    const kept = await removeFiles(writer, carried, {
      data: removed.map((file) => (file as IcebergFile).entry),
      deletes: replacedDeletes(merged),
      rewrittenTo: changes.dataChange ? undefined : added.data,
      forgets: changes.txns.some(({ appId }) => appId === ERASURE_APP),
    });
    const counts = {
      added: [...added.data.map(({ file }) => file), ...added.deletes],
      removed: kept.removed,
      dataChange: changes.dataChange,
    };
    const summary = {
      ...countSummary(counts, parent),
      ...commitSummary(changes),
      ...txnSummary(base.txnVersions, this.#txnVersionsAfter(base)),
    };
    const manifests = [
      ...added.manifests.toReversed(),
      ...(await mergeManifests(writer, kept.manifests, changes.mergesManifests)),
    ];
    return writer.writeSnapshot(manifests, { parent, summary, timestamp });
  }

  /** Reuses the files of the attempt before, unless the base asks for other delete files. */
  async #newFiles(
    newWriter: () => SnapshotWriter,
    merged: readonly MergedDelete[],
    keySpecId?: number,
  ): Promise<NewFiles> {
    const known = this.#forAnyBase;
    const inputs = [keySpecId, merged.map(({ earlier }) => earlier.map(fileKey))];
    if (known?.files && isDeepStrictEqual(known.inputs, inputs)) return known.files;
    await known?.writer.discard();
    const writer = newWriter();
    this.#forAnyBase = { writer, inputs };
    return (this.#forAnyBase.files = await writeNewFiles(writer, this.#changes, merged, keySpecId));
  }
}
