/**
 * Sorts any number of rows in bounded memory.
 *
 * Rows are held until they fill the budget. They are then sorted, and spilled as a run of small
 * chunks. The merge holds one chunk of each run. The chunk whose last row comes first sets a bound:
 * no row that is still on disk comes before it. So the rows of every chunk up to that bound are
 * sorted together and given out, and the runs whose chunks are used up load their next. If one
 * chunk of each run is more than memory holds, some runs are first merged into longer ones.
 */
import { shareEventLoop } from "#storage";
import { batchBytes } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { orderComparator, orderingSteps, type SortColumn } from "../columns/compare.js";
import { concatBatchSteps } from "../columns/concat.js";
import { cutRows } from "../columns/cut.js";
import { sliceBatch } from "../columns/slice.js";
import { takeBatch } from "../columns/take.js";
import { settings } from "../runtime/settings.js";
import { runGradually } from "../runtime/steps.js";
import { SpillFile, type SpilledBatch } from "./spill-file.js";

const MIB = 2 ** 20;
/** The arrays that sorting takes for each row, which outweigh a narrow one. */
const SORT_BYTES_PER_ROW = 16;
/** The few loops of a sort that cannot pause take some 10 ms for this many rows. */
export const MOST_HELD_ROWS = 2 ** 20;

export interface SortOptions {
  readonly keys: (batch: Batch) => SortColumn[];
  /** The bytes of rows that are held before they spill. A sort briefly takes twice this. */
  readonly memoryBudget: number;
  /** The rough size of the chunks of a run, and of the batches that come out. */
  readonly chunkBytes: number;
}

/** The share of `memoryLimit` for a sort that is one part of an operation. */
export function sortSizes(): Omit<SortOptions, "keys"> {
  const memoryBudget = Math.min(256 * MIB, settings().memoryLimit / 16);
  return { memoryBudget, chunkBytes: Math.min(MIB, memoryBudget / 16) };
}

/** Empties `batches`, so that they can be collected once they are joined. */
export async function* sortInMemory(batches: Batch[], options: SortOptions): AsyncGenerator<Batch> {
  if (batches.length === 0) return;
  const all = await runGradually(concatBatchSteps(batches.splice(0)));
  const order = await runGradually(orderingSteps(options.keys(all)));
  for (const rows of cutRows(all, order, options.chunkBytes)) {
    await shareEventLoop();
    yield takeBatch(all, rows);
  }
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
  #heldRows = 0;

  constructor(private readonly options: SortOptions) {}

  async add(batch: Batch): Promise<void> {
    if (batch.length === 0) return;
    this.#held.push(batch);
    this.#heldBytes += batchBytes(batch) + SORT_BYTES_PER_ROW * batch.length;
    this.#heldRows += batch.length;
    if (this.#heldBytes > this.options.memoryBudget || this.#heldRows >= MOST_HELD_ROWS)
      await this.#spillRun();
  }

  /** Gives all the rows that were added, in order. Call it once. */
  async *sorted(): AsyncGenerator<Batch> {
    if (this.#runs.length === 0) {
      yield* sortInMemory(this.#held, this.options);
      return;
    }
    await this.#spillRun();
    for (
      let count = this.#mergeableRuns();
      count < this.#runs.length;
      count = this.#mergeableRuns()
    ) {
      await this.#addRun(this.#merge(this.#runs.splice(0, count)));
    }
    yield* this.#merge(this.#runs);
  }

  /** How many of the first runs can each have a chunk in memory. */
  #mergeableRuns(): number {
    let room = 2 * this.options.memoryBudget;
    const tooMany = this.#runs.findIndex(
      (run) => (room -= run.reduce((most, { size }) => Math.max(most, size), 0)) < 0,
    );
    return tooMany < 0 ? this.#runs.length : Math.max(2, tooMany);
  }

  async *#merge(runs: readonly SpilledBatch[][]): AsyncGenerator<Batch> {
    let cursors: Cursor[] = [];
    for (const run of runs) cursors.push(...(await this.#nextChunk(run)));
    while (cursors.length > 0) {
      const bound = cursors.reduce((a, b) => (compareLastRows(a, b) <= 0 ? a : b));
      const parts = cursors.map((cursor) => takeUpTo(cursor, bound));
      yield* sortInMemory(
        parts.filter(({ length }) => length > 0),
        this.options,
      );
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

  async #spillRun(): Promise<void> {
    await this.#addRun(sortInMemory(this.#held, this.options));
    [this.#heldBytes, this.#heldRows] = [0, 0];
  }

  async #addRun(chunks: AsyncIterable<Batch>): Promise<void> {
    const run: SpilledBatch[] = [];
    for await (const chunk of chunks) run.push(await this.#spill.write(chunk));
    this.#runs.push(run);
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
