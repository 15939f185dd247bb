import type { Folder, ObjectMeta } from "#storage";
import { ERASURE_APP } from "../../format/change-set.js";
import type { Checkpoint } from "../checkpoint/read-checkpoint.js";
import { FileSet } from "../files/file-set.js";
import type { Actions, DomainAction, MetadataAction, ProtocolAction } from "./actions.js";
import type { TxnAction } from "./actions.js";
import { inCommitTimestamp, infoText, type Commit } from "./commit-file.js";
import { corruptLog } from "./log-errors.js";
import { LOG_FOLDER } from "./log-paths.js";

/** A commit file as it was when a replay applied it. */
export interface AppliedCommit {
  readonly version: number;
  readonly file: ObjectMeta;
  /** The `txnId` in its commitInfo. */
  readonly id: string | undefined;
  /** The list ends at the last checkpoint that was read or written. */
  previous: AppliedCommit | undefined;
}

/** The reconciled actions of one version. It shares whatever it can with the version before. */
export interface Replay {
  readonly version: number;
  /** The log file of this version. While it is in place, no later commit has been cleaned up. */
  readonly anchor: ObjectMeta;
  readonly inCommitTimestamp: number | undefined;
  readonly protocol: ProtocolAction;
  readonly metadata: MetadataAction;
  readonly txns: ReadonlyMap<string, TxnAction>;
  readonly domains: ReadonlyMap<string, DomainAction>;
  readonly files: FileSet;
  /** The checkpoint that the replay began at, or -1. */
  readonly checkpointVersion: number;
  /** The newest of the commits that were applied since a checkpoint. */
  readonly applied?: AppliedCommit;
}

/** Applies commits one by one, and copies a map at most once however many of them change it. */
export class ReplayBuilder {
  #version = -1;
  #anchor: ObjectMeta | undefined;
  #inCommitTimestamp: number | undefined;
  #protocol: ProtocolAction | undefined;
  #metadata: MetadataAction | undefined;
  #txns: Map<string, TxnAction> | undefined;
  #domains: Map<string, DomainAction> | undefined;
  #files: FileSet;
  #checkpointVersion: number;
  #applied: AppliedCommit | undefined;
  readonly #base: Replay | undefined;

  constructor(folder: Folder, base?: Replay) {
    this.#base = base;
    this.#applied = base?.applied;
    this.#protocol = base?.protocol;
    this.#metadata = base?.metadata;
    this.#files = base?.files ?? FileSet.empty(folder);
    this.#checkpointVersion = base?.checkpointVersion ?? -1;
  }

  startAt(checkpoint: Checkpoint): this {
    this.#version = this.#checkpointVersion = checkpoint.version;
    this.#anchor = checkpoint.files[0];
    this.#files = this.#files.replacedBy(checkpoint.contents);
    this.#applyTableActions(checkpoint.actions);
    return this;
  }

  apply(commit: Commit): this {
    const { version, file } = commit;
    this.#version = version;
    this.#anchor = file;
    this.#applied = { version, file, id: infoText(commit, "txnId"), previous: this.#applied };
    this.#inCommitTimestamp = inCommitTimestamp(commit);
    this.#files = this.#files.after(commit.actions, this.#erasureIn(commit.actions));
    this.#applyTableActions(commit.actions);
    return this;
  }

  /** The time of the erasure that a commit makes, if it makes one. */
  #erasureIn({ txns }: Actions): number | undefined {
    const txn = txns.find(({ appId }) => appId === ERASURE_APP);
    if (!txn) return undefined;
    const before = (this.#txns ?? this.#base?.txns)?.get(ERASURE_APP)?.version ?? 0;
    return Number(txn.version) > Number(before) ? Number(txn.version) : undefined;
  }

  #applyTableActions({ protocol, metadata, txns, domains }: Actions): void {
    this.#protocol = protocol ?? this.#protocol;
    this.#metadata = metadata ?? this.#metadata;
    for (const txn of txns) (this.#txns ??= new Map(this.#base?.txns)).set(txn.appId, txn);
    for (const domain of domains) {
      this.#domains ??= new Map(this.#base?.domains);
      if (domain.removed) this.#domains.delete(domain.domain);
      else this.#domains.set(domain.domain, domain);
    }
  }

  /** Gives the result. The builder must not be used afterwards. */
  finish(): Replay {
    if (!this.#anchor && this.#base) return this.#base;
    if (!this.#anchor || !this.#protocol || !this.#metadata) {
      const missing = this.#protocol ? "metaData" : "protocol";
      const path = this.#anchor?.path ?? LOG_FOLDER;
      throw corruptLog(path, `the ${missing} action is missing up to version ${this.#version}`);
    }
    return {
      version: this.#version,
      anchor: this.#anchor,
      inCommitTimestamp: this.#inCommitTimestamp,
      protocol: this.#protocol,
      metadata: this.#metadata,
      txns: this.#txns ?? this.#base?.txns ?? new Map(),
      domains: this.#domains ?? this.#base?.domains ?? new Map(),
      files: this.#files,
      checkpointVersion: this.#checkpointVersion,
      applied: this.#applied,
    };
  }
}

export function advance(folder: Folder, base: Replay | undefined, commit: Commit): Replay {
  return new ReplayBuilder(folder, base).apply(commit).finish();
}

/** Version -1 of a table that is still to be created. */
export function blankReplay(
  folder: Folder,
  { protocol, metadata }: Pick<Replay, "protocol" | "metadata">,
): Replay {
  return {
    version: -1,
    anchor: { path: LOG_FOLDER, size: 0, lastModified: Date.now(), etag: "" },
    inCommitTimestamp: undefined,
    protocol,
    metadata,
    txns: new Map(),
    domains: new Map(),
    files: FileSet.empty(folder),
    checkpointVersion: -1,
  };
}
