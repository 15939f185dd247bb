import type { ObjectMeta, RequestOptions } from "#storage";
import type { Fault } from "./fault.js";
import type { TableState } from "./table-state.js";

/**
 * The folder for Varve's own additions to a table. Other engines ignore it, as it starts with `_`.
 */
export const OWN_FOLDER = "_varve/";

export type RefKind = "tag" | "branch";

/** A tag or a branch: a name for a version. */
export interface Ref {
  readonly name: string;
  readonly kind: RefKind;
  readonly version: number;
  /** The snapshot that it points to. Only Iceberg tables have one. */
  readonly snapshotId?: bigint;
}

export interface FastForwardResult extends Ref {
  /** False if the branch already pointed at the target. */
  readonly moved: boolean;
}

/** Makes vacuum keep one version readable, whatever the retention. */
export interface Pin {
  /** Who needs the version. An `operation` is one that is still running, such as a restore. */
  readonly kind: RefKind | "consumer" | "publish" | "operation";
  readonly name: string;
  /** With `onwards`, -1 pins everything. */
  readonly version: number;
  /** If this is set, it identifies the protected snapshot, and `version` is ignored. */
  readonly snapshotId?: bigint;
  /** Also pins each later version, and the changes that led to it. */
  readonly onwards: boolean;
}

export interface RetentionSetting {
  readonly retainMs: number;
  readonly property: string;
}

export interface Retention {
  /** The time that ages are counted from. */
  readonly now: number;
  readonly retainMs: number;
  /** If this or `minVersions` is absent, the table's own setting applies. */
  readonly retainLogMs?: number;
  readonly minVersions?: number;
}

/** What the retention period would allow vacuum to remove, before pins are taken into account. */
export interface Expiry {
  /** The oldest version that stays fully readable. */
  readonly floor: number;
  /** Plans the vacuum without changing anything. It must read the table's refs before its head. */
  plan(pins: readonly Pin[], options?: RequestOptions): Promise<VacuumPlan>;
}

/** The files that vacuum keeps only because of a pin. */
export interface Holding {
  readonly pin: Pin;
  readonly paths: ReadonlySet<string>;
}

/**
 * Sorts a table's files for vacuum. Paths have the same form as `DataFile.path`. If a file is in
 * several of `needed`, `holdings` and `released`, the first one decides.
 */
export interface VacuumPlan {
  readonly version: number;
  /** The files of the versions within the retention period. */
  readonly needed: ReadonlySet<string>;
  readonly holdings: readonly Holding[];
  /** Files that were committed and later removed, so no commit in progress can need them. */
  readonly released: ReadonlySet<string>;
  /** Whether a released file outside the table's folder is the table's own. By default none is. */
  ownsOutside?(url: string): boolean;
  /** Whether an unreferenced file's name and folder suggest that a failed write left it behind. */
  mayBeOrphan(path: string): boolean;
  /**
   * Those of `paths` that an expired commit named, where `released` covers only the recent ones.
   * A converted table's files have names that no writer gives.
   */
  namedByOldCommits?(paths: ReadonlySet<string>, options?: RequestOptions): Promise<Set<string>>;
  /** The metadata path of another table in the same folder, whose files would look like orphans. */
  readonly sharedWith: string | undefined;
  /** Expired log or metadata files. They must be deleted last, one at a time and in this order. */
  readonly expiredLog: readonly ObjectMeta[];
  /** Log files that nothing uses, and that stay only because a writer may be about to. */
  recentLog?(options?: RequestOptions): Promise<readonly ObjectMeta[]>;
  /** Whether a path is that of a file of the log, and not of something else in the log's folder. */
  isLogFile?(path: string): boolean;
  /** The part of `expiredLog` that can go without `expire`, for when the disk is too full to write. */
  logDeletableWithoutWriting(options?: RequestOptions): Promise<readonly ObjectMeta[]>;
  /** How many versions leave the table's history. */
  readonly versionsExpired: number;
  /**
   * Prepares the table for the deletes, with a commit or a checkpoint. Resolves to the files that
   * it has come to need since the plan was made, for example through another engine's restore.
   */
  expire(options?: RequestOptions): Promise<ReadonlySet<string>>;
}

export interface LogFacts {
  /** The commits in the log, or the snapshots in the metadata. */
  readonly logLength: number;
  readonly commitsSinceCheckpoint?: number;
  readonly manifests?: number;
}

/** What vacuum, verify, tags and branches need from a table format. */
export interface TableMaintenance {
  /**
   * Whether expiring versions is itself a commit. If so, it conflicts with concurrent changes to
   * refs and with restores, which makes it safe even where no lease can be stored.
   */
  readonly expiresByCommit: boolean;
  /** Returns the table's retention settings. Throws if the table must not be vacuumed. */
  retention(head: TableState): RetentionSetting & { readonly log?: RetentionSetting };
  expiry(head: TableState, retention: Retention, options?: RequestOptions): Promise<Expiry>;

  /** The data and delete files without which `state` cannot be read. */
  filesOf(state: TableState, options?: RequestOptions): Promise<ReadonlySet<string>>;
  /** The faults in the log or the metadata, up to `head`. */
  faults(head: TableState, options: RequestOptions & { deep?: boolean }): AsyncIterable<Fault>;
  logFacts(state: TableState, options?: RequestOptions): Promise<LogFacts>;
  /** How many manifests a commit with `mergesManifests` would save. Absent if the format has none. */
  manifestsSaved?(state: TableState, options?: RequestOptions): Promise<number>;

  refs(options?: RequestOptions): Promise<Ref[]>;
  findRef(name: string, options?: RequestOptions): Promise<Ref | undefined>;
  /** Throws if the format has no such refs, or cannot give `state` that name. */
  checkRef(name: string, kind: RefKind, state: TableState): void;
  /**
   * Resolves to false if the name is taken, even if an earlier attempt of this same call took it.
   */
  createRef(
    name: string,
    kind: RefKind,
    at: TableState,
    options?: RequestOptions,
  ): Promise<boolean>;
  /** Succeeds if the ref is gone already. */
  dropRef(ref: Ref, options?: RequestOptions): Promise<void>;
  /** Moves `branch` to the ref `to`, which must descend from it. */
  fastForward(
    branch: string,
    to: string,
    options: RequestOptions & { dryRun?: boolean },
  ): Promise<FastForwardResult>;
}
