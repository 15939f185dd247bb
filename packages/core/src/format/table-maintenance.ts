import type { ObjectMeta, RequestOptions } from "#storage";
import type { Fault } from "./fault.js";
import type { TableState } from "./table-state.js";

/** Where Varve keeps its own additions to a table. Other engines take it for hidden. */
export const OWN_FOLDER = "_varve/";

export type RefKind = "tag" | "branch";

/** A name for a version. */
export interface Ref {
  readonly name: string;
  readonly kind: RefKind;
  readonly version: number;
  /** On Iceberg tables. */
  readonly snapshotId?: bigint;
}

export interface FastForwardResult extends Ref {
  /** False if the branch was there already. */
  readonly moved: boolean;
}

/** Makes vacuum keep one version readable, whatever the retention. */
export interface Pin {
  /** `operation` is a restore, or the like, that is under way. */
  readonly kind: RefKind | "consumer" | "publish" | "operation";
  readonly name: string;
  /** With `onwards`, -1 pins everything. */
  readonly version: number;
  /** Where there is one, it counts and `version` does not. */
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
  /** Where these are absent, the table's own settings hold. */
  readonly retainLogMs?: number;
  readonly minVersions?: number;
}

/** What retention alone would let go of. */
export interface Expiry {
  /** Every version from this one on stays whole. */
  readonly floor: number;
  /** Reads the table's refs, and only then its head. It changes nothing. */
  plan(pins: readonly Pin[], options?: RequestOptions): Promise<VacuumPlan>;
}

/** The files that would go but for one pin. */
export interface Holding {
  readonly pin: Pin;
  readonly paths: ReadonlySet<string>;
}

/** Its paths are spelled as a DataFile's. A file goes by the first of the sets that holds it. */
export interface VacuumPlan {
  readonly version: number;
  /** The files of the versions inside retention. */
  readonly needed: ReadonlySet<string>;
  readonly holdings: readonly Holding[];
  /** Files that were committed once, and so cannot belong to a commit in flight. */
  readonly released: ReadonlySet<string>;
  /** Whether a file in none of the sets is of the kind and in a place that writers leave behind. */
  mayBeOrphan(path: string): boolean;
  /** The metadata of another table in the same folder, whose files would pass for orphans. */
  readonly sharedWith: string | undefined;
  /** To be deleted last, one by one and in this order. */
  readonly expiredLog: readonly ObjectMeta[];
  /** The part of `expiredLog` that can go without `expire`, for when the disk is too full to write. */
  logDeletableWithoutWriting(options?: RequestOptions): Promise<readonly ObjectMeta[]>;
  /** How many versions leave the table's history. */
  readonly versionsExpired: number;
  /**
   * Readies the table for the deletes, by a commit or a checkpoint. Resolves to the files that it
   * has come to need since the plan was made, as after another engine's restore.
   */
  expire(options?: RequestOptions): Promise<ReadonlySet<string>>;
}

export interface LogFacts {
  /** The commits in the log, or the snapshots in the metadata. */
  readonly logLength: number;
  readonly commitsSinceCheckpoint?: number;
  readonly manifests?: number;
}

/** What maintenance needs of a format. */
export interface TableMaintenance {
  /** Expiry is a commit, and so races refs and restores safely even where no lease can be stored. */
  readonly expiresByCommit: boolean;
  /** The table's own settings. Throws if it must not be vacuumed. */
  retention(head: TableState): RetentionSetting & { readonly log?: RetentionSetting };
  expiry(head: TableState, retention: Retention, options?: RequestOptions): Promise<Expiry>;

  /** The data and delete files without which `state` cannot be read. */
  filesOf(state: TableState, options?: RequestOptions): Promise<ReadonlySet<string>>;
  /** The faults in the log or the metadata, up to `head`. */
  faults(head: TableState, options: RequestOptions & { deep?: boolean }): AsyncIterable<Fault>;
  logFacts(state: TableState, options?: RequestOptions): Promise<LogFacts>;

  refs(options?: RequestOptions): Promise<Ref[]>;
  findRef(name: string, options?: RequestOptions): Promise<Ref | undefined>;
  /** Throws if the format has no such refs, or cannot give `state` that name. */
  checkRef(name: string, kind: RefKind, state: TableState): void;
  /** Resolves to false if the name is taken, if only by an earlier try of this same call. */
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
