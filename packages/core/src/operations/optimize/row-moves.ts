/**
 * Remembers where a rewrite put each row, so that a row that is deleted meanwhile can be found in
 * the new files.
 *
 * A row's destination is its number among all the rows written, counting through the new files in
 * order. Packing writes rows in the order that it reads them, so it is enough to know which
 * positions were skipped because they were deleted already. A Z-order deals rows into buckets that
 * are written one after another, so each row's bucket and its rank in that bucket are kept too.
 * These take eight bytes a row, and spill to disk beyond a budget.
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

const PLACE_FIELDS = [field("bucket", INTEGER), field("rank", INTEGER)];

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
        const { columns } = "columns" in places ? places : await this.#spill.read(places);
        const [buckets, ranks] = columns.map((column) => (column as NumberColumn).values);
        for (const row of rows) destinations.push(bucketStarts[buckets[row]] + ranks[row]);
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

  async #keepPlaces(buckets: Uint32Array): Promise<Batch | SpilledBatch> {
    const { length } = buckets;
    const sizes = this.#bucketSizes;
    const ranks = new Int32Array(length);
    for (let row = 0; row < length; row++) {
      ranks[row] = sizes[buckets[row]] ?? 0;
      sizes[buckets[row]] = ranks[row] + 1;
    }
    const columns = [new Int32Array(buckets), ranks].map(
      (values) => ({ layout: "number", type: INTEGER, length, values }) as const,
    );
    const places = { fields: PLACE_FIELDS, columns, length };
    this.#heldBytes += 2 * ranks.byteLength;
    return this.#heldBytes <= this.memoryBudget ? places : this.#spill.write(places);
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
