import type { ObjectMeta, RequestOptions } from "#storage";
import type { SendResult } from "../../format/commit-outcome.js";
import type { DeltaState } from "../delta-state.js";
import type { Actions } from "../log/actions.js";

/** A commit that asks to become `version`. A repeat of it is the same object. */
export interface ProposedCommit {
  readonly version: number;
  /** The table at the version before, which is -1 if this commit creates it. */
  readonly base: DeltaState;
  readonly actions: Actions;
  /** The commit file's content. */
  readonly bytes: Uint8Array;
}

export interface TailCommit {
  readonly version: number;
  readonly file: ObjectMeta;
  /** The content of an inline commit, whose `file` is not stored. */
  readonly bytes?: Uint8Array;
}

/** The commits that a catalog has ratified, and that may not be in `_delta_log` yet. */
export interface LogTail {
  /** The newest ratified version. Files in the log beyond it are no part of the table. */
  readonly latestVersion: number;
  /** Staged commit files, by paths such as `_delta_log/_staged_commits/<version>.<uuid>.json`. */
  readonly commits: readonly TailCommit[];
}

/**
 * Decides which commit becomes each version of a Delta table. `PutIfAbsentCommitter` leaves that to
 * the store. For a catalog-managed table, `commit` writes a staged commit file and asks the catalog
 * to ratify it, and the other two methods are needed as well.
 */
export interface DeltaCommitter {
  /**
   * Makes one request. It is called again with the same proposal until the result is `committed`,
   * `lost` with `certain`, or a first `refused`, so it must recognise its own earlier success.
   * `file` is the commit file that was ratified.
   */
  commit(proposed: ProposedCommit): Promise<SendResult<{ readonly file: ObjectMeta }>>;
  /** Asked before the log is read. Each ratified version must be in the tail or in `_delta_log`. */
  logTail?(options?: RequestOptions): Promise<LogTail>;
  /**
   * Copies the ratified commits up to `version` into `_delta_log`, oldest first. It is called after
   * each commit and before each checkpoint, which may cover only published versions.
   */
  publish?(version: number, options?: RequestOptions): Promise<void>;
  /** Whether the table's catalog lets clients do this. With no catalog, they may. */
  permits?(operation: "optimize" | "vacuum", options?: RequestOptions): Promise<boolean>;
}
