import type { ChangeSet } from "../../format/change-set.js";
import type { CommitAttempt } from "../../format/commit-outcome.js";
import type { Committed, PendingCommit } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import type { DeltaLog } from "../delta-log.js";
import { asDeltaState } from "../delta-state.js";
import { groupActions } from "../log/actions.js";
import { withChecksum } from "../log/commit-checksum.js";
import { encodeActions } from "../log/commit-file.js";
import { VectorWriter } from "../vectors/vector-files.js";
import { commitActions } from "./commit-actions.js";
import { fileActions, type FileActions } from "./file-actions.js";

/** Turns a ChangeSet into the actions of one version, and hands them to the table's committer. */
export class DeltaCommit implements PendingCommit {
  readonly #log: DeltaLog;
  readonly #changes: ChangeSet;
  readonly #vectors: VectorWriter;
  #files: FileActions | undefined;

  constructor(log: DeltaLog, changes: ChangeSet) {
    this.#log = log;
    this.#changes = changes;
    this.#vectors = new VectorWriter(log.folder);
  }

  async attemptOn(state: TableState): Promise<CommitAttempt<Committed>> {
    const log = this.#log;
    const base = asDeltaState(state);
    base.config.assertWritable();
    this.#files ??= await fileActions(log.folder, this.#changes, this.#vectors);
    const lines = await commitActions(log.folder, base, this.#changes, this.#files);
    const version = base.version + 1;
    const actions = groupActions(lines);
    log.assertReachable(actions.protocol);
    const proposed = { version, base, actions, bytes: withChecksum(encodeActions(lines)) };
    // A restore, or the first assignment of row ids, has actions for files that the write did not touch.
    const isPlain = !this.#changes.restore && actions.adds.length === this.#files.adds.length;
    return {
      async send() {
        const result = await log.committer.commit(proposed);
        if (result.kind !== "committed") return result;
        const state = log.committed(base, { version, file: result.file, actions });
        if (state.version === version)
          log.checksums.committed(base.replay, state.replay, isPlain ? actions : undefined);
        return { kind: "committed", version, snapshotId: undefined, state };
      },
    };
  }

  async discard(): Promise<void> {
    if (this.#vectors.paths.length > 0) await this.#log.folder.delete(this.#vectors.paths);
  }
}
