import { isVarveError } from "#errors";
import type { ObjectMeta, RequestOptions } from "#storage";
import type { ChangeSet } from "../../format/change-set.js";
import type { CommitOutcome, PendingCommit } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import type { DeltaLog } from "../delta-log.js";
import { asDeltaState, type DeltaState } from "../delta-state.js";
import { groupActions, type Actions } from "../log/actions.js";
import { withChecksum } from "../log/commit-checksum.js";
import { encodeActions } from "../log/commit-file.js";
import { tableNotFound, tableReplaced } from "../log/log-errors.js";
import { commitPath } from "../log/log-paths.js";
import { VectorWriter } from "../vectors/vector-files.js";
import { commitActions } from "./commit-actions.js";
import { fileActions, type FileActions } from "./file-actions.js";
import { confirmCommit } from "./confirm-commit.js";

interface Proposal {
  readonly base: DeltaState;
  readonly actions: Actions;
  readonly bytes: Uint8Array;
  /** Whether a put of it ended without an answer. */
  unanswered: boolean;
}

type Settled = CommitOutcome | { readonly kind: "dropped" | "replaced" };

export class DeltaCommit implements PendingCommit {
  readonly #log: DeltaLog;
  readonly #changes: ChangeSet;
  readonly #vectors: VectorWriter;
  #files: FileActions | undefined;
  #proposal: Proposal | undefined;

  constructor(log: DeltaLog, changes: ChangeSet) {
    this.#log = log;
    this.#changes = changes;
    this.#vectors = new VectorWriter(log.folder);
  }

  async attempt(base: TableState, options?: RequestOptions): Promise<CommitOutcome> {
    const proposal = await this.#propose(asDeltaState(base), options);
    let settled: Settled;
    try {
      settled = await this.#send(proposal);
    } catch (cause) {
      const refused = isVarveError(cause, "STORAGE_DENIED", "STORAGE_UNSAFE");
      if (refused && !proposal.unanswered) throw cause;
      proposal.unanswered = true;
      return { kind: "unknown", cause };
    }
    if (settled.kind === "dropped") throw tableNotFound(this.#log.folder);
    if (settled.kind === "replaced") throw tableReplaced(this.#log.folder);
    return settled as CommitOutcome;
  }

  async discard(): Promise<void> {
    if (this.#vectors.paths.length > 0) await this.#log.folder.delete(this.#vectors.paths);
  }

  async #propose(base: DeltaState, options?: RequestOptions): Promise<Proposal> {
    if (this.#proposal?.base === base) return this.#proposal;
    const { folder } = this.#log;
    base.config.assertWritable();
    this.#files ??= await fileActions(folder, this.#changes, this.#vectors, options);
    const actions = await commitActions(folder, base, this.#changes, this.#files, options);
    const bytes = withChecksum(encodeActions(actions));
    return (this.#proposal = { base, actions: groupActions(actions), bytes, unanswered: false });
  }

  async #send(proposal: Proposal): Promise<Settled> {
    const { folder } = this.#log;
    const { base, bytes } = proposal;
    const path = commitPath(base.version + 1);
    const put = await folder.putIfAbsent(path, bytes);
    // From here on the commit may be stored, whatever else fails.
    proposal.unanswered = true;
    if (put.created) {
      const file = { path, size: bytes.length, lastModified: Date.now(), etag: put.etag };
      return this.#confirm(proposal, file);
    }
    // What is there may be our own, from a put whose reply was lost.
    const stored = await folder.get(path);
    if (stored && Buffer.compare(stored.bytes, bytes) !== 0) return { kind: "lost" };
    return this.#confirm(proposal, stored?.meta);
  }

  /** A put also succeeds where clean-up left a hole, but then the file before it is gone too. */
  async #confirm({ base, actions }: Proposal, file: ObjectMeta | undefined): Promise<Settled> {
    const log = this.#log;
    const before = base.version < 0 ? undefined : base.replay;
    const version = base.version + 1;
    const follows =
      before && (await log.folder.head(before.anchor.path))?.etag === before.anchor.etag;
    if (follows && !file) return { kind: "lost" };
    if (!follows) {
      log.head.distrust();
      const verdict = await confirmCommit(log.folder, base, actions, file);
      if (verdict !== "committed") {
        if (file) await log.folder.delete([file.path]);
        return { kind: verdict };
      }
    }
    const stored = file ?? {
      path: commitPath(version),
      size: 0,
      lastModified: Date.now(),
      etag: "",
    };
    const replay = log.head.committed(before, { version, file: stored, actions });
    return { kind: "committed", state: log.stateOf(replay) };
  }
}
