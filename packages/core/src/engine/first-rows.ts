/**
 * Finds the first `limit` rows of an order, or all of them.
 *
 * Whenever enough rows are held, they are sorted and cut to the limit. The last one is then the
 * cutoff: a row that does not come before it cannot be in the result, nor can a file without such a
 * row. Rows that do not fit in memory go to an external sort.
 */
import { batchBytes } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { orderComparator, type SortColumn } from "../columns/compare.js";
import { sliceBatch } from "../columns/slice.js";
import { filterBatch, takeBatch } from "../columns/take.js";
import {
  ExternalSort,
  MOST_HELD_ROWS,
  sortInMemory,
  sortSizes,
  type SortOptions,
} from "./external-sort.js";

/** Calls must not overlap. */
export class FirstRows {
  readonly #options: SortOptions;
  #held: Batch[] = [];
  #heldRows = 0;
  #heldBytes = 0;
  #cutoff: SortColumn[] | undefined;
  #overflow: ExternalSort | undefined;

  constructor(
    keys: SortOptions["keys"],
    private readonly limit: number,
  ) {
    this.#options = { keys, ...sortSizes() };
  }

  async add(batch: Batch): Promise<void> {
    const rows = this.#beforeCutoff(batch);
    if (rows.length === 0) return;
    if (this.#overflow) return this.#overflow.add(rows);
    this.#hold(rows);
    const { memoryBudget } = this.#options;
    if (
      this.#heldRows < Math.min(2 * this.limit, MOST_HELD_ROWS) &&
      this.#heldBytes <= memoryBudget
    )
      return;
    await this.#trim();
    if (this.#heldBytes <= memoryBudget / 2 && this.#heldRows <= MOST_HELD_ROWS / 2) return;
    this.#overflow = new ExternalSort(this.#options);
    for (const held of this.#held.splice(0)) await this.#overflow.add(held);
    this.#heldRows = 0;
  }

  /** The keys of a row that `limit` rows so far do not come after, if one is known. */
  async cutoff(): Promise<SortColumn[] | undefined> {
    await this.#trim();
    return this.#cutoff;
  }

  /** Gives the rows in order. More than `limit` may come. Call it once. */
  sorted(): AsyncIterable<Batch> {
    return this.#overflow?.sorted() ?? sortInMemory(this.#held, this.#options);
  }

  async close(): Promise<void> {
    await this.#overflow?.close();
  }

  #hold(batch: Batch): void {
    this.#held.push(batch);
    this.#heldRows += batch.length;
    this.#heldBytes += batchBytes(batch);
  }

  #beforeCutoff(batch: Batch): Batch {
    if (!this.#cutoff) return batch;
    const compare = orderComparator(this.#options.keys(batch), this.#cutoff);
    const isBefore = new Uint8Array(batch.length);
    for (let row = 0; row < batch.length; row++) isBefore[row] = Number(compare(row, 0) < 0);
    return filterBatch(batch, isBefore);
  }

  async #trim(): Promise<void> {
    if (this.#heldRows < this.limit || (this.#cutoff && this.#heldRows === this.limit)) return;
    const held = this.#held;
    [this.#held, this.#heldRows, this.#heldBytes] = [[], 0, 0];
    for await (const batch of sortInMemory(held, this.#options)) {
      this.#hold(sliceBatch(batch, 0, this.limit - this.#heldRows));
      if (this.#heldRows === this.limit) break;
    }
    const last = this.#held.at(-1)!;
    this.#cutoff = this.#options.keys(takeBatch(last, Uint32Array.of(last.length - 1)));
  }
}
