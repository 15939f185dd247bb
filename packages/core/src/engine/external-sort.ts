/**
 * Sorts any number of rows in bounded memory.
 *
 * Rows are held until they fill the budget. They are then sorted, and spilled as a run of small
 * chunks. The merge holds one chunk of each run. The chunk whose last row comes first sets a bound:
 * no row that is still on disk comes before it. So the rows of every chunk up to that bound are
 * sorted together and given out, and the runs whose chunks are used up load their next.
 */
import { batchBytes } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { orderComparator, orderedRows, type SortColumn } from "../columns/compare.js";
import { concatBatches } from "../columns/concat.js";
import { sliceBatch } from "../columns/slice.js";
import { takeBatch } from "../columns/take.js";
import { SpillFile, type SpilledBatch } from "./spill-file.js";

export interface SortOptions {
  readonly keys: (batch: Batch) => SortColumn[];
  /** The bytes of rows that are held before they spill. A sort briefly takes twice this. */
  readonly memoryBudget: number;
  /** The rough size of the chunks of a run, and of the batches that come out. */
  readonly chunkBytes: number;
}

/** The chunk of a run that is being merged. The rows before `next` have been given out. */
interface Cursor {
  readonly batch: Batch;
  readonly keys: SortColumn[];
  readonly rest: SpilledBatch[];
  next: number;
}

/** Calls must not overlap. */
export class ExternalSort {
  readonly #spill = new SpillFile();
  readonly #runs: SpilledBatch[][] = [];
  #held: Batch[] = [];
  #heldBytes = 0;

  constructor(private readonly options: SortOptions) {}

  async add(batch: Batch): Promise<void> {
    if (batch.length === 0) return;
    this.#held.push(batch);
    if ((this.#heldBytes += batchBytes(batch)) > this.options.memoryBudget) await this.#spillRun();
  }

  /** Gives all the rows that were added, in order. Call it once. */
  async *sorted(): AsyncGenerator<Batch> {
    if (this.#runs.length === 0) {
      yield* this.#sortInMemory(this.#held.splice(0));
      return;
    }
    await this.#spillRun();
    let cursors: Cursor[] = [];
    for (const run of this.#runs) cursors.push(...(await this.#nextChunk(run)));
    while (cursors.length > 0) {
      const bound = cursors.reduce((a, b) => (compareLastRows(a, b) <= 0 ? a : b));
      const parts = cursors.map((cursor) => takeUpTo(cursor, bound));
      yield* this.#sortInMemory(parts.filter(({ length }) => length > 0));
      const refilled: Cursor[] = [];
      for (const cursor of cursors) {
        const isUsedUp = cursor.next === cursor.batch.length;
        refilled.push(...(isUsedUp ? await this.#nextChunk(cursor.rest) : [cursor]));
      }
      cursors = refilled;
    }
  }

  close(): Promise<void> {
    this.#held = [];
    return this.#spill.close();
  }

  *#sortInMemory(batches: Batch[]): Generator<Batch> {
    if (batches.length === 0) return;
    const all = concatBatches(batches.splice(0));
    const order = orderedRows(this.options.keys(all));
    const step = Math.ceil((all.length * this.options.chunkBytes) / Math.max(1, batchBytes(all)));
    for (let start = 0; start < all.length; start += step) {
      yield takeBatch(all, order.subarray(start, start + step));
    }
  }

  async #spillRun(): Promise<void> {
    const run: SpilledBatch[] = [];
    for (const chunk of this.#sortInMemory(this.#held.splice(0)))
      run.push(await this.#spill.write(chunk));
    this.#runs.push(run);
    this.#heldBytes = 0;
  }

  async #nextChunk(rest: SpilledBatch[]): Promise<Cursor[]> {
    if (rest.length === 0) return [];
    const batch = await this.#spill.read(rest.shift()!);
    return [{ batch, keys: this.options.keys(batch), rest, next: 0 }];
  }
}

function compareLastRows(a: Cursor, b: Cursor): number {
  return orderComparator(a.keys, b.keys)(a.batch.length - 1, b.batch.length - 1);
}

/** Advances the cursor past the rows that do not come after the last row of `bound`. */
function takeUpTo(cursor: Cursor, bound: Cursor): Batch {
  const compare = orderComparator(cursor.keys, bound.keys);
  const start = cursor.next;
  for (let end = cursor.batch.length; cursor.next < end;) {
    const middle = (cursor.next + end) >>> 1;
    if (compare(middle, bound.batch.length - 1) <= 0) cursor.next = middle + 1;
    else end = middle;
  }
  return sliceBatch(cursor.batch, start, cursor.next);
}
