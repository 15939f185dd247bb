/**
 * Commits version N+1 by creating its file in `_delta_log`, unless that file exists.
 *
 * What lies at that path is not proof by itself. If log clean-up had already deleted N+1, our put
 * fills a gap that no reader will ever replay. And if clean-up deletes our file, a stale writer can
 * fill that gap. Clean-up goes oldest first, so neither has happened while N's file is still the one
 * that we read. Otherwise the log is listed. Clean-up deletes only below a checkpoint, so without a
 * checkpoint at or past N+1 there is no gap. With one, the commit landed if the checkpoint holds it.
 */
import { isVarveError, VarveError } from "#errors";
import type { Folder, ObjectMeta } from "#storage";
import { ERASURE_APP } from "../../format/change-set.js";
import { type SendResult, unknownResult } from "../../format/commit-outcome.js";
import { type FoundFile, putCommitFile } from "../../format/put-commit.js";
import { readCheckpoint } from "../checkpoint/read-checkpoint.js";
import { vectorId, type FileAction } from "../log/actions.js";
import { infoText } from "../log/commit-file.js";
import { listLog, type ListedCheckpoint, type LogListing } from "../log/listing.js";
import { replayListing } from "../log/load-replay.js";
import { commitPath } from "../log/log-paths.js";
import type { DeltaCommitter, ProposedCommit } from "./committer.js";

const TOMBSTONE_RETENTION = "delta.deletedFileRetentionDuration";
/** How far the clocks of two writers may disagree about the age of a tombstone. */
const CLOCK_MARGIN_MS = 1_800_000;
const LOST = { kind: "lost", certain: true } as const;

export class PutIfAbsentCommitter implements DeltaCommitter {
  readonly #folder: Folder;
  readonly #onBaseChanged: () => void;
  readonly #firstSentAt = new WeakMap<ProposedCommit, number>();

  /** `onBaseChanged` is called when the log file before a commit turns out to be gone or different. */
  constructor(folder: Folder, onBaseChanged: () => void) {
    this.#folder = folder;
    this.#onBaseChanged = onBaseChanged;
  }

  async commit(proposed: ProposedCommit): Promise<SendResult<{ file: ObjectMeta }>> {
    const { version, base, bytes } = proposed;
    const path = commitPath(version);
    const sentAt = this.#firstSentAt.get(proposed) ?? Date.now();
    this.#firstSentAt.set(proposed, sentAt);
    const found = await putCommitFile(this.#folder, path, bytes);
    if (found.kind === "refused") return found;
    const elapsedMs = Date.now() - sentAt;

    const { anchor } = base.replay;
    if (version > 0 && (await this.#folder.head(anchor.path))?.etag === anchor.etag) {
      if (found.kind === "missing") return unknownResult(unclear(`${path} vanished`));
      return found.kind === "ours" ? { kind: "committed", file: found.file } : LOST;
    }
    if (version > 0) this.#onBaseChanged();
    if (await this.#hasLanded(proposed, found, elapsedMs)) {
      const gone = { path, size: 0, lastModified: Date.now(), etag: "" };
      return { kind: "committed", file: found.kind === "ours" ? found.file : gone };
    }
    if (found.kind === "ours") await this.#folder.delete([path]);
    return LOST;
  }

  /** Throws if the log does not show which. */
  async #hasLanded(proposed: ProposedCommit, found: FoundFile, elapsedMs: number) {
    const { version, base } = proposed;
    const listing = await listLog(this.#folder, 0);
    const checkpoint = listing.checkpoints.find((listed) => listed.version >= version);
    if (checkpoint) return this.#isInCheckpoint(proposed, found, listing, checkpoint, elapsedMs);
    if (found.kind === "missing") throw unclear(`${commitPath(version)} vanished`);
    if (found.kind === "theirs") return false;
    if (version === 0) return true;
    const wasDropped = listing.commits.length + listing.checkpoints.length <= 1;
    if (wasDropped) return false;
    if ((await this.#tableIdAt(listing, base.version)) === base.tableId) return true;
    if (listing.latestVersion === version) return false;
    throw unclear("the table was replaced, and the new one has later commits");
  }

  async #tableIdAt(listing: LogListing, version: number): Promise<string | undefined> {
    try {
      return (await replayListing(this.#folder, listing, version)).metadata.id;
    } catch (error) {
      if (isVarveError(error, "CORRUPT_LOG")) return undefined;
      throw error;
    }
  }

  async #isInCheckpoint(
    { version, base, actions }: ProposedCommit,
    found: FoundFile,
    listing: LogListing,
    checkpoint: ListedCheckpoint,
    elapsedMs: number,
  ): Promise<boolean> {
    const { actions: table, contents } = await readCheckpoint(this.#folder, checkpoint);
    if (table.metadata?.id !== base.tableId) return false;
    if (version === 0) return true;

    // Only a new file or a new deletion vector is sure to come from this commit alone.
    const restores = infoText({ actions }, "operation") === "RESTORE";
    const key = (action: FileAction) => `${action.path}\0${vectorId(action)}`;
    const fresh = actions.adds.filter(
      (add) => !restores && (add.dataChange || actions.removes.length > 0),
    );
    const ours = new Set(fresh.map(key));
    if (ours.size > 0) {
      const known = [...(await contents.adds()), ...(await contents.removes())];
      if (known.some((action) => ours.has(key(action)))) return true;
      // Had our files been added and removed again, the checkpoint would hold their tombstones.
      const { configuration, settings } = base.config;
      const keepsTombstones =
        table.metadata.configuration?.[TOMBSTONE_RETENTION] ===
          configuration[TOMBSTONE_RETENTION] &&
        settings.tombstoneRetentionMs >= elapsedMs + CLOCK_MARGIN_MS;
      const erasure = table.txns.find(({ appId }) => appId === ERASURE_APP)?.version;
      const wasErased = erasure !== undefined && `${erasure}` !== base.txnVersions.get(ERASURE_APP);
      if (keepsTombstones && !wasErased) return false;
    }

    // These times are all the store's own, so no two clocks are compared.
    const checkpointedAt = checkpoint.files[0].lastModified;
    const storedAt = listing.commits.find((commit) => commit.version === version)?.file
      .lastModified;
    if (storedAt !== undefined) {
      // Another writer's file that the checkpoint covers is the real commit, and fills no gap.
      if (found.kind === "theirs" && storedAt <= checkpointedAt) return false;
      // A checkpoint that is older than our first request cannot hold the commit.
      if (found.kind === "ours" && checkpointedAt < storedAt - elapsedMs) return false;
    }
    throw unclear("the log was cleaned up around it");
  }
}

function unclear(reason: string): VarveError {
  return new VarveError("COMMIT_OUTCOME_UNKNOWN", `The commit was sent, but ${reason}.`);
}
