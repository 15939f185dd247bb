/**
 * Each commit moves a source from the offset that the table stores to that of its last row, as a
 * compare-and-set. When another owner of the source gets there first, the rows that it covered are
 * dropped and the rest are tried again. So owners can overlap, and each offset still lands once.
 */
import { VarveError } from "#errors";
import { parseTxns } from "../../engine/app-transactions.js";
import type { AppTransaction } from "../../format/change-set.js";
import type { TableState } from "../../format/table-state.js";
import { checkOptions } from "../../runtime/options.js";
import type { WriterWriteOptions } from "./options.js";
import type { PendingWrite } from "./write-buffer.js";

export class SourceOffsets {
  readonly #received = new Map<string, bigint>();
  /** As last read or committed; `null` where the table had none. */
  readonly #stored = new Map<string, bigint | null>();

  receive(input: WriterWriteOptions["txn"]): AppTransaction | undefined {
    if (input === undefined) return undefined;
    checkOptions("A writer's txn", input, ["appId", "version"]);
    const [txn] = parseTxns(input);
    const last = this.#received.get(txn.appId);
    if (last !== undefined && txn.version <= last) {
      // Skipping it as a repeat would lose rows if one message was split over two calls.
      throw new VarveError(
        "INVALID_ARGUMENT",
        `The versions of "${txn.appId}" must rise, but ${txn.version} follows ${last}. Give all the rows of one version in one call, and call discard() before you rewind a source.`,
      );
    }
    this.#received.set(txn.appId, txn.version);
    return txn;
  }

  rewind(appId: string): void {
    this.#received.delete(appId);
  }

  /** Whether the remembered offsets are enough. A commit checks them against the table, but a skipped write would not. */
  knowsAll(writes: readonly PendingWrite<unknown>[]): boolean {
    return writes.every(({ txn }) => {
      if (!txn) return true;
      const stored = this.#stored.get(txn.appId);
      return stored === null || (stored !== undefined && txn.version > stored);
    });
  }

  async read(state: TableState, writes: readonly PendingWrite<unknown>[]): Promise<void> {
    for (const appId of new Set(writes.flatMap(({ txn }) => txn?.appId ?? []))) {
      const stored = (await state.txnVersion(appId)) ?? null;
      const expected = this.#stored.get(appId) ?? null;
      if (expected !== null && (stored === null || stored < expected)) {
        throw new VarveError(
          "TXN_MISMATCH",
          `"${appId}" went back from ${expected} to ${stored ?? "none"}, so going on could leave a gap. Resume from the stored version with a new writer.`,
          { details: { apps: [{ appId, expected, stored }] } },
        );
      }
      this.#stored.set(appId, stored);
    }
  }

  /** Empties the writes that the table has already, and gives the txns that commit the others. */
  skipStored(writes: readonly PendingWrite<unknown>[]): AppTransaction[] {
    const txns = new Map<string, AppTransaction>();
    for (const write of writes) {
      if (!write.txn) continue;
      const { appId, version } = write.txn;
      const expected = this.#stored.get(appId) ?? null;
      if (expected !== null && version <= expected) {
        write.rowsSkipped += write.rows.length;
        write.rows = [];
      } else {
        txns.set(appId, { appId, version, expected });
      }
    }
    return [...txns.values()];
  }

  committed(txns: readonly AppTransaction[]): void {
    for (const { appId, version } of txns) this.#stored.set(appId, version);
  }
}
