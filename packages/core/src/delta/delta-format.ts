import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { ChangeSet } from "../format/change-set.js";
import type { CommitChanges, HistoryEntry, LatestOptions } from "../format/table-format.js";
import type { PendingCommit, WinningCommit } from "../format/table-format.js";
import type { StateSelector, TableFormat } from "../format/table-format.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import { CheckpointSchedule } from "./checkpoint/checkpoint-schedule.js";
import { CheckpointWriter } from "./checkpoint/checkpoint-writer.js";
import type { DeltaCommitter } from "./commit/committer.js";
import { DeltaCommit } from "./commit/delta-commit.js";
import { readWinningCommits } from "./commit/winning-commits.js";
import { DeltaLog } from "./delta-log.js";
import { asDeltaState, DeltaState } from "./delta-state.js";
import { readChanges } from "./history/changes.js";
import { readFileVersions, readHistory } from "./history/history.js";
import { blankReplay } from "./log/replay.js";
import { Mutex } from "../runtime/mutex.js";
import { WRITE_CHECKSUMS } from "./log/version-checksums.js";
import { evolveConfig } from "./metadata/evolve.js";

export class DeltaFormat implements TableFormat {
  readonly name = "delta";
  readonly folder: Folder;
  readonly #log: DeltaLog;
  readonly #schedule: CheckpointSchedule;
  readonly #checkpoints: CheckpointWriter;
  readonly #checkpointMutex = new Mutex();

  /** Without a `committer`, versions are committed by put-if-absent. */
  constructor(folder: Folder, committer?: DeltaCommitter) {
    this.#log = new DeltaLog(folder, committer);
    this.folder = this.#log.folder;
    this.#schedule = new CheckpointSchedule(this.folder);
    this.#checkpoints = new CheckpointWriter(this.folder);
  }

  latest(options?: LatestOptions): Promise<DeltaState> {
    return this.#log.latest(options);
  }

  stateAt(selector: StateSelector, options?: RequestOptions): Promise<DeltaState> {
    return this.#log.stateAt(selector, options);
  }

  draft(definition: TableDefinition): DeltaState {
    const config = evolveConfig(undefined, definition);
    return new DeltaState(this.folder, blankReplay(this.folder, config), config);
  }

  history(from: TableState, options?: RequestOptions): AsyncIterable<HistoryEntry> {
    return readHistory(this.folder, asDeltaState(from), options);
  }

  fileVersions(state: TableState, options?: RequestOptions): Promise<ReadonlyMap<string, number>> {
    return readFileVersions(this.folder, asDeltaState(state), options);
  }

  winningCommits(
    base: TableState,
    head: TableState,
    options?: RequestOptions,
  ): AsyncIterable<WinningCommit> {
    return readWinningCommits(this.#log, asDeltaState(base), asDeltaState(head), options);
  }

  prepare(changes: ChangeSet): PendingCommit {
    return new DeltaCommit(this.#log, changes);
  }

  changes(from: number, head: TableState, options?: RequestOptions): AsyncIterable<CommitChanges> {
    return readChanges(this.#log, from, asDeltaState(head), options);
  }

  afterCommit(committed: TableState): Promise<void> {
    const state = asDeltaState(committed);
    return this.#checkpointMutex.runExclusive(undefined, async () => {
      const isDue = await this.#schedule.isDue(state);
      if (isDue) await this.#writeCheckpoint(state);
      else await this.#log.committer.publish?.(state.version);
      if (state.config.configuration[WRITE_CHECKSUMS]?.toLowerCase() === "false") return;
      const isTimed = state.version >= state.config.timedFrom;
      await this.#log.checksums.write(state.replay, { mayCount: isDue, isTimed });
    });
  }

  async assertPermitted(operation: "optimize" | "vacuum", options?: RequestOptions): Promise<void> {
    const { committer } = this.#log;
    if (!((await committer.permits?.(operation, options)) ?? true)) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `The table's catalog manages it, and does not let clients ${operation} it. Leave that to the catalog.`,
        { details: { feature: "catalogManaged" } },
      );
    }
    // Log clean-up must not take a staged file that is the only copy of its commit.
    if (operation === "vacuum") await committer.publish?.(Infinity, options);
  }

  /** Throws CORRUPT_LOG if another writer has overwritten one of the commits behind `state`. */
  async assertNotOverwritten(state: DeltaState, options?: RequestOptions): Promise<void> {
    await this.#log.assertNotOverwritten(state, options);
  }

  /** Resolves to false if the version had a checkpoint already. */
  checkpoint(state: TableState, options?: RequestOptions): Promise<boolean> {
    return this.#checkpointMutex.runExclusive(options?.signal, () =>
      this.#writeCheckpoint(asDeltaState(state), options),
    );
  }

  async #writeCheckpoint(state: DeltaState, options?: RequestOptions): Promise<boolean> {
    await this.#log.committer.publish?.(state.version, options);
    const isNew = state.replay.checkpointVersion < state.version;
    const stored = isNew && (await this.#log.confirm(state, options));
    const created = stored && (await this.#checkpoints.write(stored, options));
    // Readers start at this checkpoint, so the commits before it need no further checks.
    if (stored && stored.replay.applied) stored.replay.applied.previous = undefined;
    this.#schedule.written(state);
    return created;
  }
}
