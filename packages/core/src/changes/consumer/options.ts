import type { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { checkChoice, checkInteger, checkOptions } from "../../runtime/options.js";
import { checkSelection, SELECTION_OPTIONS, type SelectionOptions } from "../selection.js";
import { checkStart, START_OPTIONS, type ConsumerStart } from "../start.js";
import type { PositionsLocation } from "./position-store.js";

/** Where to start counts only until the consumer has a saved position. */
export interface ConsumerOptions extends ConsumerStart, SelectionOptions, RequestOptions {
  /** With false, it ends at the version that was the latest when it began. */
  follow?: boolean;
  /** The most changes in a batch. 10,000 by default. */
  maxRows?: number;
  /** The most bytes that a batch's columns take, unless one row takes more. 16 MiB by default. */
  maxBytes?: number;
  /** 25 on local disk and in memory, and otherwise 1,000. */
  pollIntervalMs?: number;
  /** Keeps the position there, and not in the table's folder. */
  positions?: PositionsLocation;
  /** Vacuum stops keeping files for the consumer once it has not run for this long. */
  expiresAfterMs?: number;
  /** Goes on past a column that was renamed, dropped or given an unrelated type. */
  allowSchemaChanges?: boolean;
  /** Goes on from the saved position although `where`, `columns` or `skipChangeCommits` changed. */
  allowSelectionChange?: boolean;
  /** With `positions`, runs even if the table cannot be told of it, and so its vacuum does not wait. */
  allowUnprotected?: boolean;
  /** How long transient failures are retried before one is thrown. Five minutes by default. */
  retryForMs?: number;
  onRetry?: (error: VarveError) => void;
}

const COUNTS = ["maxRows", "maxBytes", "pollIntervalMs", "expiresAfterMs"] as const;
const FLAGS = ["follow", "allowSchemaChanges", "allowSelectionChange", "allowUnprotected"] as const;
const OTHERS = ["positions", "retryForMs", "onRetry", "signal"];

export function checkConsumerOptions(options: ConsumerOptions): void {
  const known = [...START_OPTIONS, ...SELECTION_OPTIONS, ...COUNTS, ...FLAGS, ...OTHERS];
  checkOptions("consumer", options, known);
  checkStart(options);
  checkSelection(options);
  for (const name of COUNTS) checkInteger(name, options[name], 1);
  for (const name of FLAGS) checkChoice(name, options[name], [true, false]);
  if (options.retryForMs !== Infinity) checkInteger("retryForMs", options.retryForMs, 0);
}
