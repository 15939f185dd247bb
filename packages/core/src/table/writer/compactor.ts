/**
 * Compacts beside a writer's commits, one run at a time.
 *
 * The table's files decide when, so a process that commits once compacts as one that has run for
 * days does. Any number of writers may see that it is due. The one that takes the claim does it.
 */
import type { WriteResult } from "../../engine/run-transaction.js";
import { optimize } from "../../operations/optimize/optimize.js";
import { planBins, type Bin } from "../../operations/optimize/plan-bins.js";
import { policyFor } from "../../operations/optimize/policy.js";
import { sumOf } from "../../runtime/sum-of.js";
import type { OpenTable } from "../open-table.js";
import { withCompactionClaim } from "./compaction-claim.js";
import type { WriterCompaction } from "./options.js";

const DEFAULT_COMMITS = 100;
/** Small, because a file is written again at each compaction until it nears this size. */
const DEFAULT_TARGET_SIZE = 32 * 2 ** 20;

export class Compactor {
  readonly #everyCommits: number;
  readonly #targetSize: number;
  #unchecked: WriteResult | undefined;
  /** Planning costs time in a large table, so it waits until compaction could be near. */
  #checkAtVersion = 0;
  #running: Promise<void> | undefined;

  constructor(
    readonly context: OpenTable,
    options: WriterCompaction,
    readonly signal: AbortSignal | undefined,
  ) {
    this.#everyCommits = options.everyCommits ?? DEFAULT_COMMITS;
    this.#targetSize = options.targetSize ?? DEFAULT_TARGET_SIZE;
  }

  noteCommit(commit: WriteResult): void {
    if (commit.version < this.#checkAtVersion) return;
    this.#unchecked = commit;
    this.#running ??= this.#checkCommits();
  }

  async idle(): Promise<void> {
    await this.#running;
  }

  async #checkCommits(): Promise<void> {
    for (let commit; (commit = this.#unchecked);) {
      this.#unchecked = undefined;
      if (commit.version < this.#checkAtVersion) continue;
      let commitsToWait = this.#everyCommits;
      try {
        commitsToWait = await this.#compactIfDue(Math.max(1, commit.metrics.filesAdded));
      } catch (error) {
        if (!this.signal?.aborted) this.context.warn("A writer's compaction failed", error);
      }
      this.#checkAtVersion = commit.version + commitsToWait;
    }
    this.#running = undefined;
  }

  /** Resolves to the number of commits after which to look again. */
  async #compactIfDue(filesPerCommit: number): Promise<number> {
    const { context, signal } = this;
    let commitsLeft = await this.#commitsUntilDue(filesPerCommit);
    if (commitsLeft <= 0) {
      await withCompactionClaim(context.format.folder, signal, async () => {
        // The last holder of the claim may have finished just now.
        if ((await this.#commitsUntilDue(filesPerCommit)) > 0) return;
        await optimize(context, { ...this.#settings, signal });
      });
      commitsLeft = this.#everyCommits;
    }
    return Math.ceil(commitsLeft / 2);
  }

  /** With no columns named, a clustered table would be rewritten whole. */
  get #settings() {
    return { targetSize: this.#targetSize, zOrderBy: [] };
  }

  /** Files are counted in commits, so that commits to many partitions do not make each one due. */
  async #commitsUntilDue(filesPerCommit: number): Promise<number> {
    const { signal } = this;
    const state = await this.context.format.latest({ signal });
    const { files } = await state.planFiles(undefined, { signal });
    const bins = planBins(files, policyFor(state, this.#settings));
    if (sumOf(bins, deletedBytesIn) >= this.#targetSize) return 0;
    return this.#everyCommits - sumOf(bins, filesIn) / filesPerCommit;
  }
}

/** A bin's files share most of their delete files. */
function filesIn(bin: Bin): number {
  return bin.length + bin.reduce((most, file) => Math.max(most, file.deleteFileCount), 0);
}

function deletedBytesIn(bin: Bin): number {
  return sumOf(bin, ({ size, rowCount, deletedRowCount = 0 }) =>
    rowCount ? (size * deletedRowCount) / rowCount : 0,
  );
}
