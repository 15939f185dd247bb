/**
 * Group commit. While one commit is under way, small appends wait, and the next commit takes them
 * all. Each still has its own outcome: one with a bad row or a stale `txn` fails without the others.
 */
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { Batch } from "../columns/column.js";
import { RowRules } from "../engine/row-rules.js";
import {
  runTransaction,
  writeResult,
  type RunOptions,
  type TableContext,
  type WriteResult,
} from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import { acceptInput, chunksOf, heldRowCount } from "../engine/write-input.js";
import { sumOf } from "../runtime/sum-of.js";
import { append, APPEND } from "./append.js";
import { conformChunk, recordIdentities, type InputOptions } from "./store-rows.js";

const MAX_MEMBER_ROWS = 50_000;
const MAX_GROUP_ROWS = 250_000;

interface Member {
  readonly input: unknown;
  readonly options: InputOptions & RunOptions;
  readonly rowCount: number;
  readonly resolve: (result: WriteResult) => void;
  readonly reject: (error: unknown) => void;
  /** What became of it in the latest run of the group. */
  outcome?: "written" | "skipped" | { error: unknown };
}

export class AppendQueue {
  readonly #waiting: Member[] = [];
  #draining = false;

  constructor(readonly context: TableContext) {}

  append(input: unknown, options: InputOptions & RunOptions): Promise<WriteResult> {
    const rowCount = heldRowCount(input, MAX_MEMBER_ROWS) ?? Infinity;
    const { mergeSchema, base, user, userMetadata, onProgress } = options;
    const ownsCommit = [base, user, userMetadata, onProgress].some((set) => set !== undefined);
    if (rowCount > MAX_MEMBER_ROWS || mergeSchema || ownsCommit) {
      return runTransaction(this.context, append(input, options), options);
    }
    return new Promise((resolve, reject) => {
      this.#waiting.push({
        input: acceptInput(input),
        options,
        rowCount,
        resolve,
        reject,
      });
      if (!this.#draining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    // Lets the appends that are made in the same tick join the first.
    await Promise.resolve();
    while (this.#waiting.length > 0) {
      let rows = 0;
      const excess = this.#waiting.findIndex(({ rowCount }) => (rows += rowCount) > MAX_GROUP_ROWS);
      await this.#commit(this.#waiting.splice(0, excess < 0 ? Infinity : excess));
    }
    this.#draining = false;
  }

  async #commit(group: Member[]): Promise<void> {
    const run = (transaction: Transaction) => writeGroup(transaction, group);
    const signal = group.length === 1 ? group[0].options.signal : undefined;
    try {
      const result = await runTransaction(
        this.context,
        { ...APPEND, blind: true, run },
        { signal },
      );
      for (const { outcome, rowCount, resolve, reject } of group) {
        if (typeof outcome === "object") reject(outcome.error);
        else if (outcome === "skipped") resolve(writeResult(result));
        else resolve(writeResult(result, { ...result.metrics, rowsInserted: rowCount }));
      }
    } catch (error) {
      // Some faults of a row, such as its partition value, show only when the shared files are written.
      if (group.length > 1 && isVarveError(error, "CONSTRAINT_VIOLATION", "INVALID_VALUE")) {
        for (const member of group) await this.#commit([member]);
        return;
      }
      // A skipped member fails too: the write that it repeats may be in this very group.
      for (const { reject } of group) reject(error);
    }
  }
}

async function writeGroup(transaction: Transaction, group: readonly Member[]): Promise<void> {
  const rules = new RowRules(transaction.state);
  const shared = transaction.openSink();
  for (const member of group) {
    const batches = await prepareMember(transaction, rules, member);
    if (transaction.mayBeStale && member.outcome !== "written") {
      throw new VarveError(
        "INTERNAL",
        "A replay or a refusal must be confirmed on the latest version.",
      );
    }
    const sink = member.options.txns?.length ? transaction.openSink() : shared;
    for (const batch of batches) await sink.write(batch);
    if (sink !== shared) transaction.insert(await sink.close());
  }
  transaction.insert(await shared.close());
  if (group.some(({ outcome }) => outcome === "written")) recordIdentities(transaction, rules);
}

async function prepareMember(
  transaction: Transaction,
  rules: RowRules,
  member: Member,
): Promise<Batch[]> {
  const { input, options } = member;
  const { txns = [] } = options;
  const { schema } = transaction.state.definition;
  const batches: Batch[] = [];
  try {
    throwIfAborted(options.signal);
    member.outcome = "skipped";
    if (await transaction.isReplay(txns)) return [];
    for await (const chunk of chunksOf(input)) {
      batches.push(conformChunk(chunk, schema, rules, options));
    }
  } catch (error) {
    if (isVarveError(error) && error.retryable) throw error;
    member.outcome = { error };
    return [];
  }
  transaction.carry(txns);
  if (txns.length + sumOf(batches, ({ length }) => length) > 0) member.outcome = "written";
  return batches;
}
