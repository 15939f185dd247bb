/**
 * Notices commit files that have changed since they were read. An engine that commits with a plain
 * PUT, as some do on S3, overwrites the commit of a writer who was just before it.
 */
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { infoText, readCommit } from "./commit-file.js";
import { listLog, type LogListing } from "./listing.js";
import { commitPath, parseLogPath } from "./log-paths.js";
import type { AppliedCommit, Replay } from "./replay.js";

/** The commits of `replay` whose files the log does not hold as they were read, newest first. */
export async function changedCommits(
  folder: Folder,
  replay: Replay,
  options?: RequestOptions,
): Promise<{ changed: AppliedCommit[]; listing?: LogListing }> {
  const applied: AppliedCommit[] = [];
  for (let each = replay.applied; each; each = each.previous) applied.push(each);
  if (applied.length === 0) return { changed: [] };
  const listing = await listLog(
    folder,
    parseLogPath(applied.at(-1)!.file.path)!.version - 1,
    options,
  );
  const files = [...listing.commits, ...listing.compactions].map(({ file }) => file);
  const etags = new Map(files.map(({ path, etag }) => [path, etag]));
  return { changed: applied.filter(({ file }) => etags.get(file.path) !== file.etag), listing };
}

/** The error to report if another commit has taken the place of one that `replay` applied. */
export async function overwriteError(
  folder: Folder,
  replay: Replay,
  options?: RequestOptions,
): Promise<VarveError | undefined> {
  const { changed, listing } = await changedCommits(folder, replay, options);
  if (!listing) return undefined;
  const listed = new Set(listing.commits.map(({ version }) => version));
  const cleanedBelow = listing.checkpoints.at(-1)?.version ?? 0;
  for (const { version, file, id } of changed) {
    // A stale writer's file in a gap that clean-up left has replaced nothing.
    const mayFillGap = version < cleanedBelow && !listed.has(version - 1);
    if (mayFillGap || !listed.has(version) || file.path !== commitPath(version)) continue;
    const stored = await readCommit(folder, version, options);
    // A file that was only copied or touched has a new etag, but the same id.
    if (!stored || infoText(stored, "txnId") === id) continue;
    return new VarveError(
      "CORRUPT_LOG",
      `Another writer overwrote version ${version} of ${folder.url}, so the commit that was there is lost. Make every engine that writes this table commit with put-if-absent, and repeat the lost write. The table can still be read and written.`,
      { details: { path: file.path, version, commitId: id } },
    );
  }
  return undefined;
}
