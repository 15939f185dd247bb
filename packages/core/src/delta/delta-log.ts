import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { LatestOptions, StateSelector } from "../format/table-format.js";
import type { DeltaCommitter } from "./commit/committer.js";
import { PutIfAbsentCommitter } from "./commit/put-if-absent-committer.js";
import { DeltaState } from "./delta-state.js";
import type { ProtocolAction } from "./log/actions.js";
import type { Commit } from "./log/commit-file.js";
import { versionAtTime } from "./log/commit-times.js";
import { listLog } from "./log/listing.js";
import { loadReplay } from "./log/load-replay.js";
import { tableReplaced } from "./log/log-errors.js";
import { LogHead } from "./log/log-head.js";
import { changedCommits, overwriteError } from "./log/overwritten-commits.js";
import { RatifiedLog } from "./log/ratified-log.js";
import type { Replay } from "./log/replay.js";
import { ChecksumWriter } from "./log/version-checksums.js";
import { ConfigCache } from "./metadata/config-cache.js";
import { isOwnTag, readTag } from "./tags.js";

/** One table's log, read as states. */
export class DeltaLog {
  readonly folder: Folder;
  readonly head: LogHead;
  readonly committer: DeltaCommitter;
  readonly checksums: ChecksumWriter;
  readonly #ratified: RatifiedLog | undefined;
  readonly #configs = new ConfigCache();
  readonly #states = new WeakMap<Replay, DeltaState>();

  constructor(folder: Folder, committer?: DeltaCommitter) {
    this.#ratified = committer?.logTail && new RatifiedLog(folder);
    this.folder = this.#ratified?.folder ?? folder;
    this.head = new LogHead(this.folder);
    this.checksums = new ChecksumWriter(folder);
    this.committer = committer ?? new PutIfAbsentCommitter(folder, () => this.head.distrust());
  }

  stateOf(replay: Replay): DeltaState {
    let state = this.#states.get(replay);
    if (!state) {
      this.assertReachable(replay.protocol);
      state = new DeltaState(this.folder, replay, this.#configs.of(replay));
      this.#states.set(replay, state);
    }
    return state;
  }

  /** The log of a catalog-managed table is incomplete, and must not be written, without its catalog. */
  assertReachable(protocol: ProtocolAction | undefined): void {
    if (this.#ratified || !protocol?.readerFeatures?.includes("catalogManaged")) return;
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "A table with the reader feature catalogManaged can be created, read and written only through a catalog that ratifies its commits.",
      { details: { feature: "catalogManaged", features: ["catalogManaged"] } },
    );
  }

  async latest(options?: LatestOptions): Promise<DeltaState> {
    await this.#readLogTail(options);
    return this.stateOf(await this.head.latest(options));
  }

  /** Takes in a commit of our own that landed after `base`, and gives the table after it. */
  committed(base: DeltaState, commit: Commit): DeltaState {
    const file = this.#ratified?.add(commit.version, commit.file) ?? commit.file;
    const before = base.version < 0 ? undefined : base.replay;
    return this.stateOf(this.head.committed(before, { ...commit, file }));
  }

  /**
   * The version of `state` as the log holds it, which is what a checkpoint must be built from.
   *
   * @throws CORRUPT_LOG if another writer has overwritten one of the commits behind `state`.
   */
  async confirm(state: DeltaState, options?: RequestOptions): Promise<DeltaState> {
    const { changed } = await changedCommits(this.folder, state.replay, options);
    if (changed.length === 0) return state;
    this.head.distrust();
    const stored = await loadReplay(this.folder, state.version, options);
    if (stored.metadata.id !== state.tableId) throw tableReplaced(this.folder);
    await this.assertNotOverwritten(state, options);
    return this.stateOf(stored);
  }

  async assertNotOverwritten(state: DeltaState, options?: RequestOptions): Promise<void> {
    const error = await overwriteError(this.folder, state.replay, options);
    if (!error) return;
    this.head.distrust();
    throw error;
  }

  async stateAt(selector: StateSelector, options?: RequestOptions): Promise<DeltaState> {
    if ("ref" in selector) return this.#tagged(selector.ref, options);
    if ("snapshotId" in selector) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        "A Delta table has no snapshot ids. Give a version, a time or a tag.",
      );
    }
    await this.#readLogTail(options);
    const version =
      "version" in selector ? selector.version : await this.#versionAt(selector.time, options);
    return this.stateOf(await loadReplay(this.folder, version, options));
  }

  async #readLogTail({ signal }: RequestOptions = {}): Promise<void> {
    this.#ratified?.update(await this.committer.logTail!({ signal }));
  }

  async #versionAt(time: number, options?: RequestOptions): Promise<number> {
    const { config } = await this.latest(options);
    const listing = await listLog(this.folder, 0, options);
    return versionAtTime(this.folder, listing, config.timedFrom, time, options);
  }

  async #tagged(name: string, options?: RequestOptions): Promise<DeltaState> {
    const tag = await readTag(this.folder, name, options);
    const { tableId } = await this.latest(options);
    if (!tag || !(await isOwnTag(this.folder, tag, tableId, options))) {
      throw new VarveError(
        "REF_NOT_FOUND",
        `The table has no tag ${JSON.stringify(name)}. List its tags to see those that it has.`,
        { details: { ref: name } },
      );
    }
    return this.stateAt({ version: tag.version }, options);
  }
}
