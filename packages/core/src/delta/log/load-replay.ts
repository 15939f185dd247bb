/** Rebuilds a version from the newest checkpoint at or below it and the commits that follow. */
import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { mapConcurrently, mapOrdered } from "../../runtime/concurrency.js";
import { readCheckpoint } from "../checkpoint/read-checkpoint.js";
import { inCommitTimestamp, missingCommit, readCommit } from "./commit-file.js";
import { READ_CONCURRENCY, versionsBetween, type Commit } from "./commit-file.js";
import { readCompaction } from "./compaction.js";
import { earliestVersion, listForVersion } from "./listing.js";
import type { ListedCompaction, LogListing } from "./listing.js";
import { tableNotFound } from "./log-errors.js";
import { ReplayBuilder, type Replay } from "./replay.js";

/** Loads `version`, or the latest one. `known` saves a listing, unless it has become stale. */
export async function loadReplay(
  folder: Folder,
  version: number | undefined,
  options?: RequestOptions,
  known?: LogListing,
): Promise<Replay> {
  let listing = known ?? (await listForVersion(folder, version, options));
  for (;;) {
    try {
      return await replayListing(folder, listing, version ?? listing.latestVersion, options);
    } catch (error) {
      if (!isVarveError(error, "CORRUPT_LOG", "FILE_NOT_FOUND")) throw error;
      // Clean-up may have deleted files since they were listed.
      const again = await listForVersion(folder, version, options);
      if (oldestFiles(again) === oldestFiles(listing)) throw error;
      listing = again;
    }
  }
}

function oldestFiles({ commits, checkpoints }: LogListing): string {
  return `${commits[0]?.version}/${checkpoints[0]?.version}`;
}

export async function replayListing(
  folder: Folder,
  listing: LogListing,
  version: number,
  options?: RequestOptions,
): Promise<Replay> {
  if (listing.latestVersion < 0) throw tableNotFound(folder);
  const checkpoint = listing.checkpoints.findLast((listed) => listed.version <= version);
  checkVersion(listing, version, checkpoint !== undefined);

  const builder = new ReplayBuilder(folder);
  if (checkpoint) builder.startAt(await readCheckpoint(folder, checkpoint, options));
  const steps = stepsBetween(listing, (checkpoint?.version ?? -1) + 1, version);
  const commits = mapOrdered(steps, READ_CONCURRENCY, (step) => readStep(folder, step, options));
  for await (const step of commits) for (const commit of step) builder.apply(commit);
  const replay = builder.finish();

  // Checkpoints and compactions keep neither the commit's time nor its commitInfo.
  const listed = listing.commits.findLast((commit) => commit.version === version);
  if (!listed || listed.file.path === replay.anchor.path) return replay;
  const timed = replay.protocol.writerFeatures?.includes("inCommitTimestamp");
  const commit = timed ? await readCommit(folder, version, options) : undefined;
  return { ...replay, anchor: listed.file, inCommitTimestamp: commit && inCommitTimestamp(commit) };
}

function checkVersion(listing: LogListing, version: number, hasCheckpoint: boolean): void {
  const { latestVersion } = listing;
  if (!Number.isSafeInteger(version) || version < 0 || version > latestVersion) {
    throw new VarveError(
      "VERSION_NOT_FOUND",
      `The table has no version ${version}. Its latest version is ${latestVersion}.`,
      { details: { version, latestVersion } },
    );
  }
  const earliest = hasCheckpoint ? 0 : earliestVersion(listing);
  if (earliest !== undefined && version < earliest) {
    throw new VarveError(
      "VERSION_NOT_FOUND",
      `Version ${version} has been cleaned from the log. The earliest version left is ${earliest}.`,
      { details: { version, earliestVersion: earliest } },
    );
  }
}

/** Counts through the versions, because a listing can miss a commit that was made while it ran. */
function* stepsBetween(listing: LogListing, first: number, last: number) {
  const longest = new Map<number, ListedCompaction>();
  for (const compaction of listing.compactions) {
    const { version, end } = compaction;
    if (end <= last && end > (longest.get(version)?.end ?? version)) {
      longest.set(version, compaction);
    }
  }
  for (let version = first; version <= last; version++) {
    const compaction = longest.get(version);
    yield compaction ?? version;
    version = compaction?.end ?? version;
  }
}

async function readStep(
  folder: Folder,
  step: number | ListedCompaction,
  options?: RequestOptions,
): Promise<Commit[]> {
  const read = async (version: number) => {
    const commit = await readCommit(folder, version, options);
    if (!commit) throw missingCommit(version);
    return commit;
  };
  if (typeof step === "number") return [await read(step)];
  const compacted = await readCompaction(folder, step, options);
  if (compacted) return [compacted];
  return mapConcurrently(versionsBetween(step.version, step.end), READ_CONCURRENCY, read);
}
