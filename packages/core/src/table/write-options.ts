import { VarveError } from "#errors";
import { parseTxns, type Txn } from "../engine/app-transactions.js";
import type { RunOptions } from "../engine/run-transaction.js";
import type { InputOptions } from "../operations/store-rows.js";
import { checkChoice, checkOptions, checkText } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import type { OpenTable } from "./open-table.js";
import { Snapshot } from "./snapshot.js";

/** What every call that commits takes. */
export interface CommitOptions extends LongCallOptions {
  /** Makes the write idempotent: if the table has this version for the app already, it is skipped. */
  txn?: Txn | readonly Txn[];
  /** Recorded in the commit, in place of the table's `user`. */
  user?: string;
  /** Recorded in the commit. */
  userMetadata?: string;
  /**
   * The snapshot from which the caller worked out this write. If another writer has since changed
   * what the write or the snapshot's scans read, it fails with COMMIT_CONFLICT instead of running
   * again. An append based on a snapshot that was never scanned depends on the whole table.
   */
  basedOn?: Snapshot<unknown>;
}

/** What `delete`, `update`, `merge` and `upsert` take. */
export interface RowChangeOptions extends CommitOptions {
  /** Makes every check and counts what would change, but stores nothing. */
  dryRun?: boolean;
}

export const COMMIT_OPTIONS = ["txn", "user", "userMetadata", "basedOn", "signal", "onProgress"];
export const INPUT_OPTIONS = ["mergeSchema", "epochUnit"];

export function checkInputOptions({ mergeSchema, epochUnit }: InputOptions): void {
  checkChoice("mergeSchema", mergeSchema, [true, false]);
  checkChoice("epochUnit", epochUnit, ["s", "ms", "us"]);
}

/** Checks a call's options, of which `own` are the operation's, and gives those of the commit. */
export function runOptions(
  context: OpenTable,
  call: string,
  options: RowChangeOptions & InputOptions,
  own: readonly string[],
): RunOptions {
  checkOptions(call, options, [...own, ...COMMIT_OPTIONS]);
  checkInputOptions(options);
  const { txn, user, userMetadata, basedOn, dryRun, signal, onProgress } = options;
  checkChoice("dryRun", dryRun, [true, false]);
  checkText("user", user);
  checkText("userMetadata", userMetadata);
  const isOurs = basedOn instanceof Snapshot && basedOn.context.format === context.format;
  if (basedOn !== undefined && !isOurs) {
    throw new VarveError("INVALID_ARGUMENT", "basedOn takes a snapshot that came from this Table.");
  }
  return {
    txns: parseTxns(txn),
    user,
    userMetadata,
    base: basedOn?.state,
    baseScans: basedOn?.scanFilters(),
    dryRun,
    signal,
    onProgress,
  };
}
