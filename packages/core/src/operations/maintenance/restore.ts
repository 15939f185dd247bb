import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { runTransaction, type TableContext } from "../../engine/run-transaction.js";
import type { Transaction } from "../../engine/transaction.js";
import type { DataFile } from "../../format/data-file.js";
import type { TableMaintenance } from "../../format/table-maintenance.js";
import type { StateSelector } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { checkChoice, checkOptions } from "../../runtime/options.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { sumOf } from "../../runtime/sum-of.js";
import { withPinnedVersion } from "./pin-version.js";

export interface RestoreOptions extends LongCallOptions {
  /** Checks and counts, but commits nothing. */
  dryRun?: boolean;
  user?: string;
  userMetadata?: string;
}

export interface RestoreResult {
  /** The table's version afterwards. On Iceberg tables that is the restored one. */
  version: number;
  /** On Iceberg tables. */
  snapshotId?: bigint;
  /** False after a dry run, or if the table was already as it had been. */
  committed: boolean;
  restoredVersion: number;
  metrics: {
    filesRestored: number;
    filesRemoved: number;
    bytesRestored: number;
    bytesRemoved: number;
  };
}

/** Gives the table the rows of an earlier version, by a new commit or, on Iceberg, a rollback. */
export async function restore(
  context: TableContext,
  maintenance: TableMaintenance,
  selector: StateSelector,
  options: RestoreOptions,
): Promise<RestoreResult> {
  checkOptions("restore", options, ["dryRun", "user", "userMetadata", "signal", "onProgress"]);
  checkChoice("dryRun", options.dryRun, [true, false]);
  const { dryRun, signal, user, userMetadata } = options;
  if (!dryRun) context.assertWritable();
  // The restore undoes the commits up to this one. A later commit is a conflict, and is never undone.
  const head = await context.format.latest({ signal });
  const target = await context.format.stateAt(selector, { signal });
  let metrics!: RestoreResult["metrics"];

  async function prepare(transaction: Transaction): Promise<boolean> {
    const { base } = transaction;
    // Another engine's CREATE OR REPLACE can carry the same history on under a new id.
    const idAtTarget = async () =>
      (await context.format.stateAt({ version: target.version }, { signal })).tableId;
    if (base.tableId !== target.tableId && (await idAtTarget()) !== target.tableId) {
      throw new VarveError("TABLE_REPLACED", "The table was replaced after that version.");
    }
    const current = (await transaction.plan(undefined, { serializable: true })).map((f) => f.file);
    const { files } = await target.planFiles(undefined, { signal });
    const [restored, removed] = [lackedBy(current, files), lackedBy(files, current)];
    metrics = {
      filesRestored: restored.length,
      filesRemoved: removed.length,
      bytesRestored: sumOf(restored, ({ size }) => size),
      bytesRemoved: sumOf(removed, ({ size }) => size),
    };
    if (removed.length > 0) transaction.refuseIfAppendOnly();
    return restored.length + removed.length > 0 || !isSame(base, target, files);
  }

  const pin = { name: "restore", state: target };
  const { version, snapshotId, committed } = await withPinnedVersion(
    context.format,
    maintenance,
    pin,
    options,
    (assertHeld) =>
      runTransaction(
        dryRun ? readOnly(context) : context,
        {
          name: "RESTORE",
          parameters: { version: String(target.version), ...selectorParameters(selector) },
          async run(transaction) {
            if ((await prepare(transaction)) && !dryRun) transaction.restore(target);
            assertHeld();
          },
          metrics: () => ({
            numRestoredFiles: metrics.filesRestored,
            numRemovedFiles: metrics.filesRemoved,
            restoredFilesSize: metrics.bytesRestored,
            removedFilesSize: metrics.bytesRemoved,
          }),
        },
        { signal, user, userMetadata, base: dryRun ? undefined : head },
      ),
  );
  const id = snapshotId !== undefined && { snapshotId };
  return { version, ...id, committed, restoredVersion: target.version, metrics };
}

/** A dry run leaves its transaction empty, and so may run on a table that was opened read-only. */
function readOnly({ format }: TableContext): TableContext {
  return { format, assertWritable: () => undefined, afterCommit: async () => undefined };
}

/** The files of `wanted` that `present` lacks, or holds with other deletes. */
function lackedBy(present: readonly DataFile[], wanted: readonly DataFile[]): DataFile[] {
  const key = (file: DataFile) => `${file.deleteFileCount} ${file.deletedRowCount} ${file.path}`;
  const keys = new Set(present.map(key));
  return wanted.filter((file) => !keys.has(key(file)));
}

/** Whether a restore from one state to the other would change nothing, given that both have `files`. */
function isSame(a: TableState, b: TableState, files: readonly DataFile[]): boolean {
  if (a.version === b.version && a.snapshotId === b.snapshotId) return true;
  // Equally many deleted rows need not be the same rows.
  if (files.some(({ deleteFileCount }) => deleteFileCount > 0)) return false;
  return isDeepStrictEqual([a.definition, a.txnVersions], [b.definition, b.txnVersions]);
}

function selectorParameters(selector: StateSelector): Record<string, string> {
  if ("time" in selector) return { timestamp: new Date(selector.time).toISOString() };
  return "ref" in selector ? { ref: selector.ref } : {};
}
