import type { RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../../format/catalog-write.js";

/** A commit file that Varve has written to `_delta_log/_staged_commits/`. */
export interface StagedCommit {
  readonly version: number;
  /** Relative to the table's folder. */
  readonly path: string;
  readonly size: number;
  /** Milliseconds since the epoch. */
  readonly lastModified: number;
}

export interface RatifiedCommits {
  /** The newest ratified version. It is 0 for a table that has only been created. */
  readonly latestVersion: number;
  /** Must include every ratified commit that has not been reported as published. */
  readonly commits: readonly StagedCommit[];
}

/**
 * The catalog's side of one Delta table with the `catalogManaged` feature: it decides which staged
 * commit becomes each version. Varve stages the commits, and publishes them to `_delta_log`.
 *
 * A ratifier belongs to one table, and not to its name. Once that table is dropped, `getCommits` must
 * throw TABLE_NOT_FOUND and `ratify` must accept nothing, even if another table has taken the name.
 *
 * @example
 * ```ts
 * async ratify(commit) {
 *   if (commit.version !== table.latestVersion + 1) return { kind: "lost" };
 *   table.latestVersion = commit.version;
 *   table.commits.push(commit);
 *   return { kind: "committed" };
 * }
 * ```
 */
export interface CommitRatifier {
  /** Is called before each read of the log, and must see every commit that was acknowledged. */
  getCommits(options: RequestOptions): Promise<RatifiedCommits>;
  /**
   * Atomically accepts the commit if its version is the next one. Otherwise the result is `lost`.
   * The same commit may be sent again.
   */
  ratify(commit: StagedCommit): Promise<CatalogWriteResult>;
  /** Reports that the commits up to `version` are in `_delta_log`, so the catalog may forget them. */
  markPublished(version: number, options: RequestOptions): Promise<void>;
}
