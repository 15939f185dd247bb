/**
 * A Z-order curve over ranks. Each column's values are ranked by the quantiles of a sample, so a
 * skewed or string column divides rows as evenly as a uniform number. A row's cell interleaves the
 * bits of its ranks, and so every aligned run of cells is a box.
 */
import { wordsOf } from "../../columns/buffers.js";
import type { Column } from "../../columns/column.js";
import { orderingSteps, rowComparator } from "../../columns/compare.js";
import { slice } from "../../columns/slice.js";
import { newArray, withScratch } from "../../columns/scratch.js";
import { take } from "../../columns/take.js";
import { inRanges, runGradually } from "../../runtime/steps.js";

const CELL_BITS = 20;
const MAX_RANK_BITS = 14;
/** A run may be this much shorter or longer than asked. Over a factor of 2, an aligned cut is always in reach. */
const RUN_SLACK = { least: 0.6, most: 1.3 };

interface Axis {
  /** Ascending and distinct. */
  readonly quantiles: Column;
  /** The quantiles as numbers, if they are still distinct as numbers. */
  readonly numbers: Float64Array | undefined;
  /** What a value up to each quantile adds to its row's cell. */
  readonly cellBits: Uint32Array;
}

export class ZCurve {
  readonly cellCount: number;
  readonly #axes: Axis[];
  /** How many sampled rows lie before each cell. */
  readonly #before: Uint32Array;

  static async of(sample: readonly Column[]): Promise<ZCurve> {
    const bits = Math.min(MAX_RANK_BITS, Math.floor(CELL_BITS / sample.length));
    const axes: Axis[] = [];
    for (const [index, column] of sample.entries()) {
      const shift = sample.length - 1 - index;
      axes.push(await axisOf(column, bits, (rank) => spread(rank, sample.length) << shift));
    }
    const curve = new ZCurve(axes, 2 ** (bits * sample.length));
    const before = curve.#before;
    await inRanges(sample[0].length, (start, end) => {
      const cells = curve.cellsOf(sample.map((column) => slice(column, start, end)));
      for (const cell of cells) before[cell + 1]++;
    });
    for (let cell = 0; cell < curve.cellCount; cell++) before[cell + 1] += before[cell];
    return curve;
  }

  private constructor(axes: Axis[], cellCount: number) {
    this.cellCount = cellCount;
    this.#axes = axes;
    this.#before = new Uint32Array(cellCount + 1);
  }

  cellsOf(columns: readonly Column[]): Uint32Array {
    const cells = new Uint32Array(columns[0].length);
    columns.forEach((column, index) =>
      withScratch(() => addAxis(cells, column, this.#axes[index])),
    );
    return cells;
  }

  /** The same curve without the lowest `bits` of each cell's number, which has less to search. */
  coarsened(bits: number): Pick<ZCurve, "cellCount" | "cellsOf"> {
    const axes = this.#axes.map((axis): Axis => {
      const coarse = axis.cellBits.map((cell) => cell >>> bits);
      const isLast = (_: number, i: number) => coarse[i] !== coarse[i + 1];
      return {
        quantiles: take(axis.quantiles, coarse.map((_, i) => i).filter(isLast)),
        numbers: axis.numbers?.filter(isLast),
        cellBits: coarse.filter(isLast),
      };
    });
    return new ZCurve(axes, this.cellCount >>> bits);
  }

  /** Cuts cells `start` to `end` into runs that each hold about `share` of all rows, and gives their ends. */
  cut(start: number, end: number, share: number): number[] {
    const before = this.#before;
    const wanted = Math.max(1, share * before[this.cellCount]);
    const ends: number[] = [];
    while (before[end] - before[start] > RUN_SLACK.most * wanted) {
      let best = start + 1;
      while (before[best] - before[start] < RUN_SLACK.least * wanted) best++;
      // The cut with the most trailing zeros leaves the tightest boxes on both sides.
      for (let cell = best; before[cell] - before[start] <= RUN_SLACK.most * wanted; cell++) {
        if ((cell & -cell) > (best & -best)) best = cell;
      }
      if (before[best] === before[end]) break;
      ends.push((start = best));
    }
    return [...ends, end];
  }
}

function spread(rank: number, stride: number): number {
  let bits = 0;
  for (let bit = 0; rank >> bit > 0; bit++) bits |= ((rank >> bit) & 1) << (bit * stride);
  return bits;
}

async function axisOf(
  sample: Column,
  bits: number,
  toCellBits: (rank: number) => number,
): Promise<Axis> {
  const ascending = { column: sample, descending: false, nullsFirst: true };
  const order = await runGradually(orderingSteps([ascending]));
  const compare = rowComparator(sample, sample);
  const ranks = 2 ** bits;
  const rowAt = (rank: number) => order[Math.ceil(((rank + 1) * order.length) / ranks) - 1];
  const rows: number[] = [];
  const cellBits: number[] = [];
  for (let first = 0, rank = 0; rank < ranks; rank++) {
    if (rank + 1 < ranks && compare(rowAt(rank), rowAt(rank + 1)) === 0) continue;
    rows.push(rowAt(rank));
    // A value that fills many ranks takes the middle one, so that two such values differ in a high bit.
    cellBits.push(toCellBits((first + rank) >> 1));
    first = rank + 1;
  }
  const quantiles = take(sample, Uint32Array.from(rows));
  const numbers = asNumbers(quantiles);
  const staysApart = numbers?.every((value, i) => i === 0 || value > numbers[i - 1]);
  return {
    quantiles,
    numbers: staysApart ? numbers : undefined,
    cellBits: Uint32Array.from(cellBits),
  };
}

/** Maps values to doubles that sort in the same order. Distinct values may become equal. */
function asNumbers(column: Column): Float64Array | undefined {
  if (column.layout !== "number" && column.layout !== "long") return undefined;
  const { length, valid } = column;
  const numbers = newArray(Float64Array, length);
  if (column.layout === "number") numbers.set(column.values.subarray(0, length));
  else {
    const words = wordsOf(column.values);
    for (let row = 0; row < length; row++)
      numbers[row] = words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
  }
  if (!valid && !numbers.includes(NaN)) return numbers;
  for (let row = 0; row < length; row++) {
    if (valid?.[row] === 0) numbers[row] = -Infinity;
    else if (Number.isNaN(numbers[row])) numbers[row] = Infinity;
  }
  return numbers;
}

function addAxis(cells: Uint32Array, column: Column, { quantiles, numbers, cellBits }: Axis): void {
  const values = numbers && asNumbers(column);
  if (values) {
    addNumbers(cells, values, numbers, cellBits);
    return;
  }
  const compare = rowComparator(quantiles, column);
  for (let row = 0; row < cells.length; row++) {
    let low = 0;
    for (let count = cellBits.length; count > 1; count -= count >> 1) {
      if (compare(low + (count >> 1) - 1, row) < 0) low += count >> 1;
    }
    cells[row] |= cellBits[low];
  }
}

/** Searches for four values at once, because each step of one search has to wait for the last. */
function addNumbers(
  cells: Uint32Array,
  values: Float64Array,
  numbers: Float64Array,
  cellBits: Uint32Array,
): void {
  const last = cells.length - 1;
  for (let row = 0; row <= last; row += 4) {
    const second = Math.min(row + 1, last);
    const third = Math.min(row + 2, last);
    const fourth = Math.min(row + 3, last);
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let count = cellBits.length; count > 1; count -= count >> 1) {
      const half = count >> 1;
      // Arithmetic, as a branch here would be mispredicted half the time.
      a += half * +(numbers[a + half - 1] < values[row]);
      b += half * +(numbers[b + half - 1] < values[second]);
      c += half * +(numbers[c + half - 1] < values[third]);
      d += half * +(numbers[d + half - 1] < values[fourth]);
    }
    cells[row] |= cellBits[a];
    cells[second] |= cellBits[b];
    cells[third] |= cellBits[c];
    cells[fourth] |= cellBits[d];
  }
}
