import type { RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../../format/catalog-write.js";
import type { DomainAction, MetadataAction, ProtocolAction } from "../log/actions.js";

/** A commit file that Varve has written to `_delta_log/_staged_commits/`. */
export interface StagedCommit {
  readonly version: number;
  /** Relative to the table's folder. */
  readonly path: string;
  readonly size: number;
  /** Milliseconds since the epoch. */
  readonly lastModified: number;
}

/** A ratified commit that has no staged file, because the catalog holds its content. */
export interface InlineCommit {
  readonly version: number;
  /** The lines of JSON that its file will hold. */
  readonly content: Uint8Array;
}

/** What a commit says of the table itself, for a catalog that keeps a copy. */
export interface CommitSummary {
  /** The in-commit timestamp, in milliseconds since the epoch. */
  readonly timestamp: number;
  /** Set if the commit changes it. */
  readonly protocol?: ProtocolAction;
  /** Set if the commit changes it. */
  readonly metadata?: MetadataAction;
  /** The keys that the commit takes out of the metadata's configuration. */
  readonly removedProperties: readonly string[];
  readonly domains: readonly DomainAction[];
}

export interface RatifiedCommits {
  /** The newest ratified version. It is 0 for a table that has only been created. */
  readonly latestVersion: number;
  /** Must include every ratified commit that has not been reported as published. */
  readonly commits: readonly (StagedCommit | InlineCommit)[];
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
   * The same commit may be sent again. After a refusal whose error has `details.status` 429, as when
   * too many commits are unpublished, Varve publishes them and asks once more.
   */
  ratify(commit: StagedCommit, summary: CommitSummary): Promise<CatalogWriteResult>;
  /**
   * Says whether the catalog lets clients do this to the table. Without this method it does not,
   * which is the protocol's default. Checkpoints need no permission.
   */
  permits?(operation: "optimize" | "vacuum", options: RequestOptions): Promise<boolean>;
  /** Reports that the commits up to `version` are in `_delta_log`, so the catalog may forget them. */
  markPublished(version: number, options: RequestOptions): Promise<void>;
}
