import { isVarveError, throwIfAborted, type VarveError } from "#errors";
import { runTransaction } from "../../engine/run-transaction.js";
import type { TableState } from "../../format/table-state.js";
import { upsert } from "../../operations/upsert.js";
import { backOff } from "../../runtime/sleep.js";
import type { OpenTable } from "../open-table.js";
import { isRowError, RowValidator } from "./invalid-rows.js";
import { blamedRow, controlKeys, renumbered, upsertOf } from "./keyed-rows.js";
import type { WriterCommit, WriterOptions } from "./options.js";
import { rescueRows, withRescueColumn } from "./rescue.js";
import type { SourceOffsets } from "./source-offsets.js";
import { DEFAULT_RESCUE_COLUMN, rescueWaitingValues } from "./waiting-values.js";
import type { PendingWrite } from "./write-buffer.js";

const DEFAULT_RETRIES = 5;
const RETRY_BACK_OFF = { firstMs: 100, maxMs: 10_000 };
const MAX_TRIES = 1000;

/** Commits one batch of buffered writes. It retries, skips replays and takes out invalid rows. */
export class CommitGroup<Row> {
  /** Set if a row is invalid and there is no `onInvalidRow`. Its write and the later ones are left out. */
  refusal: { error: VarveError; writes: PendingWrite<Row>[] } | undefined;
  /** Set once an attempt may have landed. */
  unknownOutcome: VarveError | undefined;
  #validator: RowValidator | undefined;
  /** What is stored for each row that has rescued fields. Callers get their own rows back. */
  #rescued = new Map<unknown, object>();

  constructor(
    public writes: PendingWrite<Row>[],
    readonly context: OpenTable,
    readonly offsets: SourceOffsets,
    readonly options: WriterOptions<Row>,
  ) {}

  /** Rows are validated one by one only after an append has refused them, so valid rows cost no more. */
  async commit(): Promise<WriterCommit> {
    const { signal, maxRetries = DEFAULT_RETRIES } = this.options;
    let rowError: VarveError | undefined;
    let retries = 0;
    for (let tries = 0; ; tries++) {
      throwIfAborted(signal);
      let state: TableState | undefined;
      try {
        state = await this.#rescueFields(tries > 0);
        if (tries > 0 || !this.offsets.knowsAll(this.writes)) {
          state ??= await this.context.format.latest({ signal });
          await this.offsets.read(state, this.writes);
        }
      } catch (error) {
        if (!isRetryable(error) || retries === maxRetries) throw error;
        await backOff(retries++, RETRY_BACK_OFF, signal);
        continue;
      }
      this.offsets.skipStored(this.writes);
      const unexplained =
        rowError !== undefined && !(await this.#removeInvalidRows(state!, rowError));
      rowError = undefined;
      try {
        const commit = await this.#append();
        if (commit) return commit;
      } catch (error) {
        if (tries >= MAX_TRIES) throw error;
        if (isRowError(error) && !unexplained) rowError = error;
        else if (!isVarveError(error, "TXN_MISMATCH")) {
          if (!this.#mayRepeatAfter(error) || retries === maxRetries) throw error;
          await backOff(retries++, RETRY_BACK_OFF, signal);
        }
      }
    }
  }

  /** Gives `undefined` if another writer committed the same offsets. Rows with no offset are then still to be written. */
  async #append(): Promise<WriterCommit | undefined> {
    const { mergeSchema, epochUnit, user, userMetadata, signal } = this.options;
    const txns = this.offsets.skipStored(this.writes);
    const options = { txns, mergeSchema, epochUnit, user, userMetadata, signal };
    const rows = this.#rows();
    const input = mergeSchema && this.#validator ? this.#validator.typed(rows) : [rows];
    const keyed = upsertOf(this.options);
    const result = keyed
      ? await runTransaction(this.context, upsert([rows], keyed, { isStream: true }), options)
      : await this.context.appends.append(input, options);
    if (txns.length > 0 && !result.committed) return undefined;
    this.offsets.committed(txns);
    return { ...result, txns: txns.map(({ appId, version }) => ({ appId, version })) };
  }

  /** With a rescue column, fits the rows to the latest state, and resolves to that state. */
  async #rescueFields(hasFailed: boolean): Promise<TableState | undefined> {
    const { rescueColumn: column, mergeSchema, epochUnit, signal } = this.options;
    if (column === undefined) return mergeSchema && hasFailed ? this.#rescueWaiting() : undefined;
    const state = await withRescueColumn(this.context, column, signal);
    const options = { column, mergeSchema, epochUnit, isControl: controlKeys(this.options) };
    this.#rescued = rescueRows(
      this.writes.flatMap(({ rows }) => rows),
      state,
      options,
    );
    return state;
  }

  async #rescueWaiting(): Promise<TableState> {
    const { signal } = this.options;
    const state = await this.context.format.latest({ signal });
    const rows = this.writes.flatMap((write) => write.rows);
    this.#rescued = rescueWaitingValues(rows, state, controlKeys(this.options));
    if (this.#rescued.size === 0) return state;
    return withRescueColumn(this.context, DEFAULT_RESCUE_COLUMN, signal);
  }

  #stored(row: Row): unknown {
    return this.#rescued.size === 0 ? row : (this.#rescued.get(row) ?? row);
  }

  #rows(): unknown[] {
    const all: unknown[] = [];
    for (const { rows } of this.writes) for (const row of rows) all.push(this.#stored(row));
    return all;
  }

  #mayRepeatAfter(error: unknown): boolean {
    if (!isVarveError(error, "COMMIT_OUTCOME_UNKNOWN")) return isRetryable(error);
    this.unknownOutcome = error;
    return this.writes.every(({ txn }) => txn);
  }

  /** Resolves to whether any row was invalid. */
  async #removeInvalidRows(state: TableState, failure: VarveError): Promise<boolean> {
    const keyed = upsertOf(this.options);
    const validator = (this.#validator = new RowValidator(state, this.options, keyed));
    const invalid = new Set(validator.invalidIndices(this.#rows()));
    // Some changes are invalid only beside the table's rows, and only the upsert finds those.
    const blamed = keyed && invalid.size === 0 ? blamedRow(failure) : undefined;
    if (blamed !== undefined) invalid.add(blamed);
    const errorOf = (row: Row, number: number) =>
      blamed === undefined
        ? validator.errorOf([this.#stored(row)], number)
        : renumbered(failure, number);
    const { onInvalidRow } = this.options;
    const kept: PendingWrite<Row>[] = [];
    let next = 0;
    for (const [position, write] of this.writes.entries()) {
      // Errors number the rows from the start of a `writeDurably` call, or else of the whole writer.
      const firstRow = write.caller ? 0 : write.firstRow;
      const errors = write.rows.map((row, index) =>
        invalid.has(next++) ? errorOf(row, firstRow + index) : undefined,
      );
      const error = errors.find((found) => found);
      if (error && onInvalidRow) {
        for (const [index, found] of errors.entries()) {
          if (found) await onInvalidRow(write.rows[index], found);
        }
        write.rows = write.rows.filter((_, index) => !errors[index]);
        write.rowsInvalid += errors.length - write.rows.length;
      } else if (error && write.caller && !write.txn) {
        write.caller.reject(error);
        continue;
      } else if (error) {
        const writes = this.writes.slice(position).concat(this.refusal?.writes ?? []);
        this.refusal = { error, writes };
        break;
      }
      kept.push(write);
    }
    this.writes = kept;
    return invalid.size > 0;
  }
}

function isRetryable(error: unknown): boolean {
  return isVarveError(error) && error.retryable;
}
