/**
 * Remembers where a rewrite put each row, so that a row that is deleted meanwhile can be found in
 * the new files.
 *
 * A row's destination is its number among all the rows written, counting through the new files in
 * order. Packing writes rows in the order that it reads them, so it is enough to know which
 * positions were skipped because they were deleted already. A Z-order deals rows into buckets that
 * are written one after another, so each row's bucket and its rank in that bucket are kept too.
 * A sort keeps the number that each written row had when it was read. These take eight or four
 * bytes a row, and spill to disk beyond a budget.
 */
import type { Batch, NumberColumn } from "../../columns/column.js";
import {
  complementPositions,
  positionsBetween,
  subtractPositions,
} from "../../columns/positions.js";
import { NO_POSITIONS } from "../../engine/deleted-rows.js";
import type { FileBatch } from "../../engine/read-files.js";
import { SpillFile, type SpilledBatch } from "../../engine/spill-file.js";
import type { DataFile, RowPositions } from "../../format/data-file.js";
import { field, INTEGER } from "../../schema/data-types.js";

/** The rows of one batch: the positions from `start` up to `end`, without the skipped ones. */
interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly skipped: RowPositions;
  /** How many rows of the bin were read before these. */
  readonly readBefore: number;
  /** For a Z-order: the bucket and rank of each row. */
  readonly places?: Batch | SpilledBatch;
}

export class RowMoves {
  readonly #stretches = new Map<string, Stretch[]>();
  readonly #bucketSizes: number[] = [];
  /** After a sort: for each row in the order of writing, its number in the order of reading. */
  readonly #sorted: (Batch | SpilledBatch)[] = [];
  readonly #spill = new SpillFile();
  #rowCount = 0;
  #heldBytes = 0;

  constructor(readonly memoryBudget: number) {}

  /** Records that all of a file's rows were written next. */
  recordCopy(file: DataFile, rowCount: number): void {
    this.#add(file, { start: 0, end: rowCount, skipped: NO_POSITIONS });
  }

  /** Records that these rows were written next, each to its bucket if there are `buckets`. */
  async record({ file, positions }: FileBatch, buckets?: Uint32Array): Promise<void> {
    if (positions.length === 0) return;
    const [start, end] = [positions[0], positions.at(-1)! + 1];
    const skipped =
      end - start === positions.length
        ? NO_POSITIONS
        : complementPositions(
            positions.map((at) => at - start),
            end - start,
          ).map((at) => at + start);
    this.#add(file, { start, end, skipped, places: buckets && (await this.#keepPlaces(buckets)) });
  }

  /** Records that the rows that were read as these numbers were written next. */
  async recordSorted(numbers: Int32Array): Promise<void> {
    this.#sorted.push(await this.#keep([numbers]));
  }

  /** The destinations of a file's rows at `positions`, or of all of them. Skipped rows have none. */
  async destinations({ path }: DataFile, positions?: RowPositions): Promise<number[]> {
    let total = 0;
    const bucketStarts = Array.from(this.#bucketSizes, (size = 0) => (total += size) - size);
    const destinations: number[] = [];
    for (const stretch of this.#stretches.get(path) ?? []) {
      const rows = rowsAt(stretch, positions);
      const { places, readBefore } = stretch;
      if (!places) {
        for (const row of rows) destinations.push(readBefore + row);
      } else if (rows.length > 0) {
        const [buckets, ranks] = await this.#load(places);
        for (const row of rows) destinations.push(bucketStarts[buckets[row]] + ranks[row]);
      }
    }
    return this.#sorted.length > 0 ? this.#afterSort(new Set(destinations)) : destinations;
  }

  async #afterSort(wanted: ReadonlySet<number>): Promise<number[]> {
    const destinations: number[] = [];
    let written = 0;
    for (const kept of this.#sorted) {
      const [numbers] = await this.#load(kept);
      for (const number of numbers) {
        if (wanted.has(number)) destinations.push(written);
        written++;
      }
    }
    return destinations;
  }

  close(): Promise<void> {
    return this.#spill.close();
  }

  #add({ path }: DataFile, rows: Omit<Stretch, "readBefore">): void {
    const stretch = { ...rows, readBefore: this.#rowCount };
    if (!this.#stretches.get(path)?.push(stretch)) this.#stretches.set(path, [stretch]);
    this.#rowCount += rowCountOf(stretch);
  }

  #keepPlaces(buckets: Uint32Array): Promise<Batch | SpilledBatch> {
    const { length } = buckets;
    const sizes = this.#bucketSizes;
    const ranks = new Int32Array(length);
    for (let row = 0; row < length; row++) {
      ranks[row] = sizes[buckets[row]] ?? 0;
      sizes[buckets[row]] = ranks[row] + 1;
    }
    return this.#keep([new Int32Array(buckets), ranks]);
  }

  async #keep(arrays: readonly Int32Array[]): Promise<Batch | SpilledBatch> {
    const [{ length, byteLength }] = arrays;
    const columns = arrays.map(
      (values) => ({ layout: "number", type: INTEGER, length, values }) as const,
    );
    const batch = { fields: arrays.map((_, at) => field(String(at), INTEGER)), columns, length };
    this.#heldBytes += arrays.length * byteLength;
    return this.#heldBytes <= this.memoryBudget ? batch : this.#spill.write(batch);
  }

  async #load(kept: Batch | SpilledBatch) {
    const { columns } = "columns" in kept ? kept : await this.#spill.read(kept);
    return columns.map((column) => (column as NumberColumn).values);
  }
}

const rowCountOf = ({ start, end, skipped }: Stretch) => end - start - skipped.length;

/** Which rows of a stretch lie at `positions`, counted from its first row. */
function rowsAt(stretch: Stretch, positions: RowPositions | undefined): Uint32Array {
  if (!positions) return new Uint32Array(rowCountOf(stretch)).map((_, row) => row);
  const { start, end, skipped } = stretch;
  return subtractPositions(positionsBetween(positions, start, end), skipped).map(
    (position) => position - start - positionsBetween(skipped, start, position).length,
  );
}
