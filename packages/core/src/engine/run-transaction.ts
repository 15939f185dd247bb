import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { StatisticsFilter } from "../expression/statistics.js";
import type { AppTransaction, ChangeSet } from "../format/change-set.js";
import type { WrittenFile } from "../format/data-file.js";
import type { LatestOptions, TableFormat } from "../format/table-format.js";
import type { TableDefinition, TableState } from "../format/table-state.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { backOff, backOffAfter } from "../runtime/sleep.js";
import { traced } from "../runtime/telemetry.js";
import { commit, conflictSince } from "./commit.js";
import type { LostRace, Rebased } from "./conflicts.js";
import { discardingFolder } from "./dry-run.js";
import { noMetrics, type WriteMetrics } from "./metrics.js";
import type { RowSearch } from "./row-search.js";
import { Scratch } from "./scratch.js";
import { Transaction, type CommitLabel } from "./transaction.js";

const MAX_RUNS = 100;

/** An open table, as operations see it. */
export interface TableContext {
  readonly format: TableFormat;
  /** Recorded in each commit. */
  readonly user?: string;
  /** Throws READ_ONLY if the table was opened so. */
  assertWritable(): void;
  /** Runs maintenance, such as checkpoints and publishing. It never fails. */
  afterCommit(state: TableState): Promise<void>;
}

export interface Operation extends Pick<CommitLabel, "name" | "parameters"> {
  /**
   * Set where the operation only adds rows and can be repeated. It first runs on the last version
   * seen, which saves a request. If that version is stale, the commit loses its race and is rebased.
   * If the first run fails or changes nothing, it runs again on the latest version.
   */
  readonly blind?: boolean;
  /** Gives the new table's definition, for an operation that creates the table if there is none. */
  define?(): Promise<TableDefinition>;
  /** Called again, with a new transaction, after each conflict. */
  run(transaction: Transaction): Promise<void>;
  /** Fits the commit to follow the winners of a race, in place of the usual conflict check. */
  rebase?(changes: ChangeSet, race: LostRace): Promise<Rebased>;
  /** What history shows in place of the row and file counts. */
  metrics?(): Readonly<Record<string, number>>;
}

export interface RunOptions extends LongCallOptions {
  readonly txns?: readonly AppTransaction[];
  readonly user?: string;
  readonly userMetadata?: string;
  /** Runs on this state, once: a conflict is the caller's to handle. */
  readonly base?: TableState;
  /** The filters of the caller's own scans of `base`. A scan of every row has `undefined`. */
  readonly baseScans?: readonly (StatisticsFilter | undefined)[];
  readonly dryRun?: boolean;
}

export interface WriteResult {
  /** The version that the write made; if it made none, the table's version at the time. */
  version: number;
  /** On Iceberg tables. */
  snapshotId?: bigint;
  /** False if there was nothing to change, or the write's `txn` showed it to be a replay. */
  committed: boolean;
  /** Set after a dry run, whose `metrics` tell what the write would change. */
  dryRun?: true;
  metrics: WriteMetrics;
}

export function writeResult(
  { version, snapshotId }: Pick<TableState, "version" | "snapshotId">,
  metrics?: WriteMetrics,
): WriteResult {
  return {
    version,
    ...(snapshotId !== undefined && { snapshotId }),
    committed: metrics !== undefined,
    metrics: metrics ?? noMetrics(),
  };
}

/** Runs an operation and commits it, on a newer version again for as long as it conflicts. */
export function runTransaction(
  context: TableContext,
  operation: Operation,
  options: RunOptions,
): Promise<WriteResult> {
  const subject = { table: context.format.folder.url, operation: operation.name };
  return traced("write", subject, async (activity) => {
    const result = await runAndCleanUp(context, operation, options);
    const { rowsInserted, rowsUpdated, rowsDeleted } = result.metrics;
    if (result.committed) activity?.count("write.rows", rowsInserted + rowsUpdated + rowsDeleted);
    activity?.note("version", result.version);
    activity?.note("committed", result.committed);
    return result;
  });
}

async function runAndCleanUp(
  context: TableContext,
  operation: Operation,
  options: RunOptions,
): Promise<WriteResult> {
  if (options.dryRun) return dryRun(context.format, operation, options);
  context.assertWritable();
  const scratch = new Scratch(context.format.folder, options.signal);
  let done: Finished;
  try {
    done = await runUntilSettled(context, operation, options, scratch);
  } catch (error) {
    if (!scratch.mayBeCommitted) await scratch.deleteAllBut([]);
    throw error;
  } finally {
    await scratch.closeSpills("call");
  }
  await scratch.deleteAllBut(done.files ?? []);
  if (done.state) await context.afterCommit(done.state);
  return done.result;
}

async function dryRun(
  format: TableFormat,
  operation: Operation,
  { base: given, txns = [], signal, onProgress }: RunOptions,
): Promise<WriteResult> {
  const base = given ?? (await format.latest({ signal }));
  base.writeLayout();
  const scratch = new Scratch(format.folder, signal, await discardingFolder());
  const transaction = new Transaction(base, scratch, onProgress);
  try {
    if (!(await transaction.isReplay(txns))) await operation.run(transaction);
  } finally {
    await scratch.closeSpills("call");
    await scratch.deleteAllBut([]);
  }
  transaction.countFiles();
  return { ...writeResult(base), dryRun: true, metrics: transaction.metrics };
}

interface Finished {
  readonly result: WriteResult;
  readonly state?: TableState;
  readonly files?: readonly Pick<WrittenFile, "path">[];
}

async function baseFor(
  format: TableFormat,
  operation: Operation,
  options: LatestOptions,
): Promise<TableState> {
  try {
    return await format.latest(options);
  } catch (error) {
    if (!operation.define || !isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    return format.draft(await operation.define());
  }
}

/** Runs an operation once, and gives what there is to commit, if anything. */
async function apply(
  operation: Operation,
  transaction: Transaction,
  { txns = [], user, userMetadata, baseScans }: RunOptions,
): Promise<ChangeSet | undefined> {
  transaction.base.writeLayout();
  if (await transaction.isReplay(txns)) return undefined;
  transaction.carry(txns);
  for (const filter of baseScans ?? []) await transaction.plan(filter, { serializable: true });
  await operation.run(transaction);
  // Nothing tells which rows the caller read to work out these new ones, so all of them count.
  if (baseScans && transaction.reads.filters.length === 0 && transaction.addsRows) {
    await transaction.plan(undefined, { serializable: true });
  }
  if (transaction.isEmpty) return undefined;
  const { name, parameters } = operation;
  return transaction.toChangeSet({
    name,
    parameters,
    metrics: operation.metrics?.(),
    user,
    userMetadata,
  });
}

function conflict({ name }: Operation, reason: string): VarveError {
  return new VarveError(
    "COMMIT_CONFLICT",
    `${name} conflicts with another writer: ${reason}. Nothing was committed. Try again on the latest version.`,
  );
}

/**
 * A write that changes nothing in the caller's snapshot still conflicts if later commits gave it
 * rows to change.
 */
async function refuseIfOutdated(
  format: TableFormat,
  operation: Operation,
  transaction: Transaction,
): Promise<void> {
  const { reads, base, signal } = transaction;
  if (reads.filters.length === 0) return;
  const changes = await transaction.toChangeSet({ name: operation.name, parameters: {} });
  const reason = await conflictSince({ format, changes, reads }, base, signal);
  if (reason !== undefined) throw conflict(operation, reason);
}

async function runUntilSettled(
  { format, user }: TableContext,
  operation: Operation,
  { signal, onProgress, ...options }: RunOptions,
  scratch: Scratch,
): Promise<Finished> {
  let tableId: string | undefined;
  let searches: RowSearch[] = [];
  for (let run = 1; ; run++) {
    throwIfAborted(signal);
    if (run > 1) await scratch.closeSpills("run");
    const started = performance.now();
    const forCommit = operation.blind === true && run === 1 && !options.base;
    const base = options.base ?? (await baseFor(format, operation, { signal, forCommit }));
    if (base.version >= 0 && !forCommit && base.tableId !== (tableId ??= base.tableId)) {
      throw new VarveError("TABLE_REPLACED", "The table was replaced during the write.");
    }
    const transaction = new Transaction(base, scratch, onProgress);
    transaction.mayBeStale = forCommit;
    transaction.earlierSearches = searches;
    let changes: ChangeSet | undefined;
    try {
      changes = await apply(operation, transaction, { ...options, user: options.user ?? user });
    } catch (error) {
      if (forCommit && isVarveError(error) && !error.retryable) continue;
      // While the operation read its files, compaction may have replaced them and a vacuum deleted
      // them.
      const wasOvertaken = isVarveError(error, "FILE_NOT_FOUND") && !options.base;
      if (
        wasOvertaken &&
        run < MAX_RUNS &&
        (await format.latest({ signal })).version !== base.version
      )
        continue;
      throw error;
    }
    if (!changes) {
      if (forCommit) continue;
      if (options.base) await refuseIfOutdated(format, operation, transaction);
      const { rowsUnchanged } = transaction.metrics;
      return { result: { ...writeResult(base), metrics: { ...noMetrics(), rowsUnchanged } } };
    }

    const rerunBackOff = backOffAfter(performance.now() - started);
    const { reads } = transaction;
    const rebase = operation.rebase?.bind(operation);
    const outcome = await commit({ format, changes, reads, rebase }, base, scratch);
    if (outcome.kind === "committed") {
      const files = [
        ...outcome.changes.added,
        ...outcome.changes.changeFiles,
        ...transaction.sidecars,
      ];
      return { result: writeResult(outcome, transaction.metrics), state: outcome.state, files };
    }
    if (options.base || run === MAX_RUNS) throw conflict(operation, outcome.reason);
    searches = [...reads.searches.values()];
    // The winner has finished, so only a second conflict shows that writers need spreading out.
    if (run > 1) await backOff(run - 2, rerunBackOff, signal);
  }
}
