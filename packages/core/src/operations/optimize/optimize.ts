/**
 * Compaction goes in steps: plan on the latest version, rewrite some bins, commit them, and plan
 * again until there is nothing to do. Files that others add meanwhile wait for the next run, so it
 * ends under any load. Rows that others delete meanwhile are deleted from the new files too, as
 * compaction.ts explains. A table without position deletes cannot do that, so there a bin that a
 * winner changed is planned again, in smaller bins if that keeps happening.
 */
import { isVarveError, VarveError } from "#errors";
import { runTransaction, type TableContext } from "../../engine/run-transaction.js";
import { Scratch } from "../../engine/scratch.js";
import { bindPredicate } from "../../expression/bind.js";
import { statisticsFilter } from "../../expression/pruning.js";
import type { DataFile, WrittenFile } from "../../format/data-file.js";
import type { TableState } from "../../format/table-state.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { settings } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { pathToString } from "../../schema/lookup.js";
import { predicateParameter } from "../delete.js";
import { Compaction, RewrittenBin } from "./compaction.js";
import { packBin, type Rewrite } from "./pack-bin.js";
import { planBins, sizeOf, type Bin } from "./plan-bins.js";
import { checkOptimizeOptions, policyFor, type OptimizeOptions, type Policy } from "./policy.js";
import { RowMoves } from "./row-moves.js";
import { zOrderBin } from "./z-order-bin.js";

export type { OptimizeOptions } from "./policy.js";

const STEP_BYTES = 2 ** 30;
const STEP_BINS = 256;
const MAX_TRIES = 3;

export interface OptimizeMetrics {
  filesRemoved: number;
  bytesRemoved: number;
  /** 0 in a dry run, as are the members below. */
  filesAdded: number;
  bytesAdded: number;
  rowsRewritten: number;
  /** Taken over without being decoded. */
  rowGroupsCopied: number;
  commits: number;
  /** Rows that other writers deleted or replaced during the run, and that the new files mark as deleted. */
  deletesCarried: number;
  /** Left as they were, because other writers kept changing them or files beside them. */
  filesContended: number;
}

export interface OptimizeResult {
  /** The last version that it made; if it made none, the table's. */
  version: number;
  snapshotId?: bigint;
  committed: boolean;
  metrics: OptimizeMetrics;
}

/** Only files that pass `isEligible` are touched. An error after some commits has their result in `details.completed`. */
export async function optimize(
  context: TableContext,
  options: OptimizeOptions = {},
  isEligible: (file: DataFile) => boolean = () => true,
): Promise<OptimizeResult> {
  checkOptimizeOptions(options);
  if (!options.dryRun) {
    context.assertWritable();
    await context.format.assertPermitted?.("optimize", { signal: options.signal });
  }
  const state = await context.format.latest({ signal: options.signal });
  const run = new OptimizeRun(context, options, isEligible, state);
  try {
    await run.run(state);
    return run.result;
  } catch (error) {
    if (!run.result.committed || !isVarveError(error)) throw error;
    const { version, metrics } = run.result;
    throw new VarveError(
      error.code,
      `${error.message} Before that, ${metrics.filesRemoved} files were compacted, up to version ${version}; that work is kept.`,
      { cause: error, details: { ...error.details, completed: run.result } },
    );
  }
}

class OptimizeRun {
  readonly result: OptimizeResult;
  /** The paths that this run may rewrite, and how often each has been tried. */
  readonly #tries = new Map<string, number>();
  readonly #ours = new Set<string>();
  #bytesRead = 0;
  #maxFilesPerBin = Infinity;

  constructor(
    readonly context: TableContext,
    readonly options: OptimizeOptions,
    readonly isEligible: (file: DataFile) => boolean,
    { version, snapshotId }: TableState,
  ) {
    const removed = { filesRemoved: 0, bytesRemoved: 0 };
    const added = { filesAdded: 0, bytesAdded: 0, rowsRewritten: 0, rowGroupsCopied: 0 };
    const metrics = { ...removed, ...added, commits: 0, deletesCarried: 0, filesContended: 0 };
    this.result = {
      version,
      ...(snapshotId !== undefined && { snapshotId }),
      committed: false,
      metrics,
    };
  }

  async run(state: TableState): Promise<void> {
    const { rewriteAll, dryRun, signal } = this.options;
    // Deletes in this run's own files wait for the next run, or a steady writer would keep it
    // going.
    const overrule = ({ path }: DataFile) =>
      this.#ours.has(path) ? false : rewriteAll || undefined;
    let files = await this.#filesOf(state);
    for (const { path } of files) this.#tries.set(path, 0);
    for (;;) {
      const policy = policyFor(state, this.options);
      const open = files.filter(({ path }) => (this.#tries.get(path) ?? MAX_TRIES) < MAX_TRIES);
      const bins = planBins(open, policy, overrule, this.#maxFilesPerBin);
      if (dryRun) this.#countRemoved(bins.flat());
      if (dryRun || bins.length === 0) break;
      await this.#step(state, policy, bins);
      state = await this.context.format.latest({ signal });
      files = await this.#filesOf(state);
    }
    this.result.metrics.filesContended = files.filter(
      ({ path }) => this.#tries.get(path) === MAX_TRIES,
    ).length;
  }

  async #filesOf(state: TableState): Promise<readonly DataFile[]> {
    const { where, signal } = this.options;
    const { schema } = state.definition;
    const filter =
      where === undefined
        ? undefined
        : statisticsFilter(bindPredicate(where, schema), { generated: schema });
    return (await state.planFiles(filter, { signal })).files.filter(this.isEligible);
  }

  async #step(state: TableState, policy: Policy, bins: readonly Bin[]): Promise<void> {
    const { folder } = this.context.format;
    const { rewriteAll, signal, onProgress } = this.options;
    const total = this.#bytesRead + sumOf(bins, sizeOf);
    let bytes = 0;
    const taken = bins
      .slice(0, STEP_BINS)
      .filter((bin) => (bytes += sizeOf(bin)) - sizeOf(bin) < STEP_BYTES);
    const clusters = policy.zOrderBy.length > 0;
    const scratch = new Scratch(folder, signal);
    const stepBytes = sumOf(taken, sizeOf);
    const allMoves: RowMoves[] = [];

    const rewriteBin = async (inputs: Bin): Promise<RewrittenBin> => {
      let rowGroupsCopied = 0;
      const onRead: Rewrite["onRead"] = (file, copied) => {
        rowGroupsCopied += copied;
        const phase = clusters ? "clustering" : "compacting";
        onProgress?.({ phase, unit: "bytes", done: (this.#bytesRead += file.size), total });
      };
      // Rows of an earlier partitioning are spread over the new partitions, in no order that is kept.
      const canCarry =
        state.capabilities.positionDeletes && state.writeLayout().partitionOf(inputs[0]);
      const budget = (settings().memoryLimit / 16) * (sizeOf(inputs) / stepBytes);
      const moves = canCarry ? new RowMoves(budget) : undefined;
      if (moves) allMoves.push(moves);
      const view = { folder, state };
      const rewrite = { view, scratch, policy, mayCopy: !rewriteAll, moves, onRead };
      const outputs = await (clusters ? zOrderBin : packBin)(inputs, rewrite);
      refuseLostRows(inputs, outputs);
      return new RewrittenBin(inputs, outputs, moves, rowGroupsCopied);
    };
    let kept: readonly WrittenFile[] = [];
    try {
      const done = await mapConcurrently(taken, clusters ? 1 : settings().workers + 1, rewriteBin);
      const committed = await this.#commit(state, policy, done).catch((error: unknown) => {
        if (isVarveError(error, "COMMIT_OUTCOME_UNKNOWN"))
          kept = done.flatMap((bin) => bin.outputs);
        throw error;
      });
      kept = committed.flatMap((bin) => bin.added).map(({ file }) => file);
      for (const bin of done)
        if (!committed.includes(bin)) this.#noteConflict(bin.inputs, clusters);
    } finally {
      await scratch.deleteAllBut(kept);
      await Promise.all(allMoves.map((moves) => moves.close()));
    }
  }

  /** Gives the bins that were committed. */
  async #commit(
    base: TableState,
    { zOrderBy }: Policy,
    bins: readonly RewrittenBin[],
  ): Promise<readonly RewrittenBin[]> {
    const { where, signal } = this.options;
    const compaction = new Compaction(bins, {
      ...predicateParameter(where),
      zOrderBy: JSON.stringify(zOrderBy.map(pathToString)),
    });
    try {
      const { version, snapshotId } = await runTransaction(this.context, compaction, {
        base,
        signal,
      });
      Object.assign(
        this.result,
        { version, committed: true },
        snapshotId !== undefined && { snapshotId },
      );
    } catch (error) {
      if (isVarveError(error, "COMMIT_CONFLICT")) return [];
      throw error;
    }
    this.#count(compaction.bins);
    return compaction.bins;
  }

  /** After a bin's second conflict the bins get smaller, because fewer files are less often hit. */
  #noteConflict(inputs: Bin, clusters: boolean): void {
    const tries = inputs.map(({ path }) => this.#tries.get(path)!);
    if (!clusters && inputs.length > 2 && tries.some((count) => count > 0)) {
      const smaller = Math.max(2, Math.floor(inputs.length / 4));
      this.#maxFilesPerBin = Math.min(this.#maxFilesPerBin, smaller);
    } else {
      inputs.forEach(({ path }, index) => this.#tries.set(path, tries[index] + 1));
    }
  }

  #count(bins: readonly RewrittenBin[]): void {
    const { metrics } = this.result;
    metrics.commits++;
    for (const { removed, added, rowGroupsCopied } of bins) {
      this.#countRemoved(removed);
      metrics.rowGroupsCopied += rowGroupsCopied;
      for (const { file, deleted } of added) {
        // Sorted files are cut by an estimate of their size, so packing them again might never end.
        if (file.sortOrderId === undefined) this.#tries.set(file.path, 0);
        this.#ours.add(file.path);
        metrics.filesAdded++;
        metrics.bytesAdded += file.size;
        metrics.rowsRewritten += file.rowCount;
        metrics.deletesCarried += deleted.length;
      }
    }
  }

  /** Counts the net effect: a file that the run made and then packed again is neither added nor removed. */
  #countRemoved(files: Bin): void {
    const { metrics } = this.result;
    for (const { path, size, rowCount = 0 } of files) {
      if (this.#ours.has(path)) {
        metrics.filesAdded--;
        metrics.bytesAdded -= size;
        metrics.rowsRewritten -= rowCount;
      } else {
        metrics.filesRemoved++;
        metrics.bytesRemoved += size;
      }
    }
  }
}

function refuseLostRows(inputs: Bin, outputs: readonly WrittenFile[]): void {
  const expected = sumOf(
    inputs,
    ({ rowCount = NaN, deletedRowCount = NaN }) => rowCount - deletedRowCount,
  );
  const written = sumOf(outputs, ({ rowCount }) => rowCount);
  if (Number.isNaN(expected) || written === expected) return;
  throw new VarveError(
    "CORRUPT_FILE",
    `The table records ${expected} live rows in ${inputs[0].path} and the files beside it, but they hold ${written}. Run verify.`,
  );
}
