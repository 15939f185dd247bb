import { VarveError } from "#errors";
import type { Txn } from "../../engine/app-transactions.js";
import type { WriteResult } from "../../engine/run-transaction.js";
import type { ExpressionInput } from "../../expression/sql.js";
import type { InputOptions } from "../../operations/store-rows.js";
import { sequenceNames } from "../../operations/upsert.js";
import { checkInteger, checkNames, checkOptions, checkText } from "../../runtime/options.js";
import { checkInputOptions } from "../write-options.js";

const MAX_TIMER_MS = 2 ** 31 - 1;

/** What one of a writer's commits held. */
export interface WriterCommit extends WriteResult {
  /** The version of each app, as the table now stores it. */
  txns: { appId: string; version: bigint }[];
}

export interface WriterCompaction {
  /** Compacts once the table has the small files of this many commits, by any writer. 100 by default. */
  everyCommits?: number;
  /** In bytes; 32 MiB by default. */
  targetSize?: number;
}

export interface WriterOptions<Row = object> extends InputOptions {
  /** The key columns. With them, each row replaces the table's row of its key, as in `upsert`. */
  on?: readonly string[];
  /** With `on`: a column that orders the changes to a key. By default they apply as written. */
  sequenceBy?: string | readonly string[];
  /** With `on`: marks the rows that delete their key. */
  deleteWhen?: ExpressionInput;
  /** Commits once this many rows wait. 50,000 by default. */
  maxRows?: number;
  /** Commits once the waiting rows take about this many bytes. 32 MiB by default, or an eighth of `memoryLimit` if that is less. */
  maxBytes?: number;
  /** Commits once a row has waited this long. 1,000 by default. */
  maxDelayMs?: number;
  /** How often a commit that failed for a transient reason is tried again. 5 by default. */
  maxRetries?: number;
  /** Awaited after each commit. It may call the writer. If it throws, the writer stops. */
  onCommit?: (commit: WriterCommit) => unknown;
  /** Takes each row that the table refuses, and is awaited before the rest are committed. */
  onInvalidRow?: (row: Row, error: VarveError) => unknown;
  /** A string column that keeps, as JSON, the fields that do not fit the table. It is added if missing. */
  rescueColumn?: string;
  /** Merges small files in the background. A failure goes to the table's `onWarning`. */
  compact?: boolean | WriterCompaction;
  user?: string;
  userMetadata?: string;
  /** Stops the writer without committing what waits. */
  signal?: AbortSignal;
}

export interface WriterWriteOptions {
  /** The source of the rows and their offset in it, which is committed with them. */
  txn?: Pick<Txn, "appId" | "version">;
}

/** What became of the rows of one `writeDurably`. */
export interface DurableWrite {
  /** A version of the table that holds the rows. */
  version: number;
  rowsWritten: number;
  /** Rows whose `txn` showed them to be in the table already. */
  rowsSkipped: number;
  /** Rows that went to `onInvalidRow`. */
  rowsInvalid: number;
}

export function checkWriterOptions<Row>(options: WriterOptions<Row>): void {
  checkOptions("writer", options, [
    ...["maxRows", "maxBytes", "maxDelayMs", "maxRetries", "onCommit", "onInvalidRow", "compact"],
    ...["on", "sequenceBy", "deleteWhen", "rescueColumn"],
    ...["mergeSchema", "epochUnit", "user", "userMetadata", "signal"],
  ]);
  checkInputOptions(options);
  checkNames("on", options.on);
  sequenceNames(options.sequenceBy);
  if (
    !options.on?.length &&
    (options.on ?? options.sequenceBy ?? options.deleteWhen) !== undefined
  ) {
    throw new VarveError("INVALID_ARGUMENT", "on must give the key columns.");
  }
  checkText("rescueColumn", options.rescueColumn);
  checkText("user", options.user);
  checkText("userMetadata", options.userMetadata);
  checkInteger("maxRows", options.maxRows, 1);
  checkInteger("maxBytes", options.maxBytes, 1);
  checkInteger("maxDelayMs", options.maxDelayMs, 0);
  checkInteger("maxRetries", options.maxRetries, 0);
  if ((options.maxDelayMs ?? 0) > MAX_TIMER_MS) {
    throw new VarveError("INVALID_ARGUMENT", `maxDelayMs must be at most ${MAX_TIMER_MS}.`);
  }
  checkCallback("onCommit", options.onCommit);
  checkCallback("onInvalidRow", options.onInvalidRow);
  const { compact = false } = options;
  if (typeof compact === "boolean") return;
  checkOptions("compact", compact, ["everyCommits", "targetSize"]);
  checkInteger("compact.everyCommits", compact.everyCommits, 1);
  checkInteger("compact.targetSize", compact.targetSize, 1);
}

function checkCallback(name: string, value: unknown): void {
  if (value !== undefined && typeof value !== "function") {
    throw new VarveError("INVALID_ARGUMENT", `${name} must be a function.`);
  }
}
