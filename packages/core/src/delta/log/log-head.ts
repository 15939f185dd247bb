/**
 * Follows the end of a log.
 *
 * To advance from version N it asks for N+1 and onwards, and afterwards confirms that N's own file
 * is still the one it read. Clean-up goes oldest first, so that proves that a missing N+1 is the end
 * of the log and not a gap, and that the commits found belong to the same table. If the proof fails,
 * or the head was last confirmed long ago, it lists the log instead.
 */
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { LatestOptions } from "../../format/table-format.js";
import { readCommit, readCommits, READ_CONCURRENCY } from "./commit-file.js";
import { versionsBetween, type Commit } from "./commit-file.js";
import { listLog } from "./listing.js";
import { loadReplay } from "./load-replay.js";
import { overwriteError } from "./overwritten-commits.js";
import { advance, type Replay } from "./replay.js";
import { Mutex } from "../../runtime/mutex.js";

const TRUSTED_FOR_MS = 60_000;
/** Past this many new commits, a listing finds the end, or a checkpoint near it, sooner. */
const MOST_PROBED = 200;
/**
 * After this many commits, the state is reloaded from a newer checkpoint, which frees the commits
 * in memory.
 */
const RELIST_EVERY = 2_000;
const RECENT_COMMITS = 128;
const RECENT_ACTIONS = 20_000;

export class LogHead {
  readonly #folder: Folder;
  readonly #mutex = new Mutex();
  #replay: Replay | undefined;
  /** This is wall-clock time, because a monotonic clock may stop while the process is frozen. */
  #confirmedAt = -Infinity;
  #distrusted = false;
  #listedVersion = 0;
  #calls = 0;
  /**
   * The last call that was made before a successful refresh began. Calls up to it need no refresh
   * of their own.
   */
  #answered = { forCommit: 0, forRead: 0 };
  /** The newest commits, without gaps, each with the replay before it. */
  #recent: { commit: Commit; before: Replay | undefined }[] = [];
  #recentActions = 0;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  latest({ forCommit = false, signal }: LatestOptions = {}): Promise<Replay> {
    const call = ++this.#calls;
    return this.#mutex.runExclusive(signal, async () => {
      if (call > (forCommit ? this.#answered.forCommit : this.#answered.forRead)) {
        const calls = this.#calls;
        await this.#refresh(forCommit, { signal });
        this.#answered = { forCommit: calls, forRead: forCommit ? this.#answered.forRead : calls };
      }
      return this.#replay!;
    });
  }

  /** Takes in a commit of our own that is known to follow `base`. */
  committed(base: Replay | undefined, commit: Commit): Replay {
    const head = this.#replay;
    if (head && head.anchor.etag === base?.anchor.etag && head.version === base.version) {
      this.#confirmedAt = Date.now();
      return this.#append(commit);
    }
    if (head || base) return advance(this.#folder, base, commit);
    this.#confirmedAt = Date.now();
    return this.#append(commit);
  }

  /** Makes the next `latest` load the log afresh, because a file that was read from it has changed. */
  distrust(): void {
    this.#distrusted = true;
  }

  /** A commit that was read or written lately, if `head` is of the table that is being followed. */
  recent(version: number, head: Replay) {
    if (head.metadata.id !== this.#replay?.metadata.id) return undefined;
    const index = version - (this.#recent[0]?.commit.version ?? Infinity);
    return index >= 0 ? this.#recent.at(index) : undefined;
  }

  async #refresh(forCommit: boolean, options: RequestOptions): Promise<void> {
    const from = this.#replay;
    const startedAt = Date.now();
    const age = startedAt - this.#confirmedAt;
    if (!from) {
      this.#restart(await loadReplay(this.#folder, undefined, options), undefined);
    } else if (this.#distrusted) {
      await this.#reload(from, options);
    } else if (age > TRUSTED_FOR_MS || from.version - this.#listedVersion >= RELIST_EVERY) {
      await this.#relist(from, options);
    } else {
      const next = await readCommit(this.#folder, from.version + 1, options);
      if (!next && forCommit) return;
      if (!(await this.#probe(from, next, options))) await this.#relist(this.#replay!, options);
    }
    this.#confirmedAt = startedAt;
  }

  /** Resolves to whether it reached the end of the log. */
  async #probe(from: Replay, next: Commit | undefined, options: RequestOptions): Promise<boolean> {
    const found = next ? [next] : [];
    let ended = !next;
    for (let width = 2; !ended && found.length < MOST_PROBED; width *= 2) {
      const first = from.version + found.length + 1;
      const versions = versionsBetween(first, first + Math.min(width, READ_CONCURRENCY) - 1);
      for await (const commit of readCommits(this.#folder, versions, options)) {
        ended = typeof commit === "number";
        if (typeof commit === "number") break;
        found.push(commit);
      }
    }
    const anchor = await this.#folder.head(from.anchor.path, options);
    if (anchor?.etag !== from.anchor.etag) return false;
    // A commit of our own starts with a time from our clock, which the store's time replaces here.
    if (this.#replay === from && anchor.lastModified !== from.anchor.lastModified) {
      this.#replay = { ...from, anchor };
    }
    this.#extend(from, found);
    return ended;
  }

  async #relist(from: Replay, options: RequestOptions): Promise<void> {
    const folder = this.#folder;
    const heavy = from.version - this.#listedVersion >= RELIST_EVERY;
    const listing = await listLog(folder, from.version - (heavy ? RELIST_EVERY : 0), options);
    const files = [
      listing.commits.map(({ file }) => file),
      ...listing.checkpoints.map((c) => c.files),
    ];
    const { path, etag } = from.anchor;
    if (!files.flat().some((file) => file.path === path && file.etag === etag)) {
      return this.#reload(from, options);
    }
    const { latestVersion } = listing;
    const checkpoint = listing.checkpoints.at(-1)?.version ?? -1;
    if (
      checkpoint > from.version + MOST_PROBED / 2 ||
      (heavy && checkpoint > from.checkpointVersion)
    ) {
      return this.#restart(await loadReplay(folder, undefined, options, listing), from);
    }
    const found: Commit[] = [];
    const versions = versionsBetween(from.version + 1, latestVersion);
    for await (const commit of readCommits(folder, versions, options)) {
      if (typeof commit !== "number") found.push(commit);
      // Clean-up may have passed it since the listing. A load tells that from a true gap.
      else return this.#restart(await loadReplay(folder, undefined, options), from);
    }
    this.#extend(from, found);
    if (heavy) this.#listedVersion = latestVersion;
  }

  /** Drops all that was read. If a commit was overwritten, it says so, once. */
  async #reload(from: Replay, options: RequestOptions): Promise<void> {
    this.#distrusted = true;
    const loaded = await loadReplay(this.#folder, undefined, options);
    const isSameTable = loaded.metadata.id === from.metadata.id;
    const error = isSameTable ? await overwriteError(this.#folder, from, options) : undefined;
    // A commit of our own that landed during the load was applied to `from`, so it is read again.
    this.#replay = from;
    this.#restart(loaded, from);
    this.#distrusted = false;
    if (error) throw error;
  }

  #restart(loaded: Replay, from: Replay | undefined): void {
    const head = this.#replay;
    if (head?.metadata.id === loaded.metadata.id && head.version > loaded.version) {
      // One of our own commits landed during the load, so the head in memory is the newer one.
      if (loaded.version >= (from?.version ?? -1)) return;
      throw new VarveError(
        "CORRUPT_LOG",
        `The log of ${this.#folder.url} went back from version ${head.version} to ${loaded.version}: commits were deleted. Open the table again to use it as it is now.`,
        { details: { path: head.anchor.path } },
      );
    }
    this.#replay = loaded;
    this.#listedVersion = loaded.version;
    this.#recent = [];
    this.#recentActions = 0;
  }

  /** Commits of our own may have moved the head past `from` while `commits` were read. */
  #extend(from: Replay, commits: readonly Commit[]): void {
    for (const commit of commits.slice(this.#replay!.version - from.version)) this.#append(commit);
  }

  #append(commit: Commit): Replay {
    const before = this.#replay;
    this.#replay = advance(this.#folder, before, commit);
    this.#recent.push({ commit, before });
    this.#recentActions += weight(commit);
    while (this.#recent.length > RECENT_COMMITS || this.#recentActions > RECENT_ACTIONS) {
      this.#recentActions -= weight(this.#recent.shift()!.commit);
    }
    return this.#replay;
  }
}

function weight({ actions }: Commit): number {
  return actions.adds.length + actions.removes.length + actions.changeFiles.length;
}
