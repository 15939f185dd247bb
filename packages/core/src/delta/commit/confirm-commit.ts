/**
 * Judges a commit that was put although the log file before it is gone or has changed.
 *
 * Clean-up deletes only below a checkpoint. So without a checkpoint at or past its version, the
 * commit fills no hole, and all that is left to ask is whether the table is still the same one.
 * With such a checkpoint, the commit counts only if the checkpoint took it in.
 */
import { isVarveError, VarveError } from "#errors";
import type { Folder, ObjectMeta } from "#storage";
import { readCheckpoint } from "../checkpoint/read-checkpoint.js";
import type { DeltaState } from "../delta-state.js";
import { vectorId, type Actions, type FileAction } from "../log/actions.js";
import { infoText } from "../log/commit-file.js";
import { listLog, type ListedCheckpoint, type LogListing } from "../log/listing.js";
import { replayListing } from "../log/load-replay.js";

/** Tombstones that are kept this long cannot have expired during one commit. */
const TRUSTED_RETENTION_MS = 3_600_000;

/**
 * Unless it is `committed`, the commit is no part of the table. Throws if that is unclear. `file` is
 * absent where the put met a file that was gone before it could be compared.
 */
export async function confirmCommit(
  folder: Folder,
  base: DeltaState,
  actions: Actions,
  file: ObjectMeta | undefined,
): Promise<"committed" | "lost" | "dropped" | "replaced"> {
  const version = base.version + 1;
  const listing = await listLog(folder, 0);
  const checkpoint = listing.checkpoints.find((listed) => listed.version >= version);
  if (checkpoint)
    return (await tookIn(folder, listing, checkpoint, base, actions)) ? "committed" : "lost";
  if (!file) return "lost";
  if (version === 0) return "committed";
  if (listing.commits.length + listing.checkpoints.length <= 1) return "dropped";
  if ((await tableIdAt(folder, listing, base.version)) === base.tableId) return "committed";
  if (listing.latestVersion === version) return "replaced";
  throw unclear("the table was replaced, and the new one has later commits");
}

async function tableIdAt(folder: Folder, listing: LogListing, version: number) {
  try {
    return (await replayListing(folder, listing, version)).metadata.id;
  } catch (error) {
    if (isVarveError(error, "CORRUPT_LOG")) return undefined;
    throw error;
  }
}

async function tookIn(
  folder: Folder,
  listing: LogListing,
  listed: ListedCheckpoint,
  base: DeltaState,
  actions: Actions,
): Promise<boolean> {
  const { actions: table, contents } = await readCheckpoint(folder, listed);
  if (table.metadata?.id !== base.tableId) return false;
  if (base.version < 0) return true;

  // Only a new file or a new vector is sure to come from this commit alone.
  const restores = infoText({ actions }, "operation") === "RESTORE";
  const key = (action: FileAction) => `${action.path}\0${vectorId(action)}`;
  const fresh = actions.adds.filter(
    (add) => !restores && (add.dataChange || actions.removes.length > 0),
  );
  const ours = new Set(fresh.map(key));
  if (ours.size > 0) {
    const known = [...(await contents.adds()), ...(await contents.removes())];
    if (known.some((action) => ours.has(key(action)))) return true;
    if (base.config.settings.tombstoneRetentionMs >= TRUSTED_RETENTION_MS) return false;
  }
  const own = listing.commits.find((commit) => commit.version === base.version + 1);
  if (own && listed.files[0].lastModified < own.file.lastModified) return false;
  throw unclear("the log was cleaned up around it");
}

function unclear(reason: string): VarveError {
  return new VarveError("COMMIT_OUTCOME_UNKNOWN", `The commit was stored, but ${reason}.`);
}
