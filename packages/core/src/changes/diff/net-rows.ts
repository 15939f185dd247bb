/**
 * Subtracts one bag of rows from another, in bounded memory.
 *
 * Each row has a weight: -1 if it was removed, and 1 if it was added. An external sort by the rows'
 * hashes brings equal rows together, and their weights are summed a chunk at a time. Rows with the
 * chunk's last hash may go on in the next chunk, so their sums are carried over. A hash only orders
 * the rows. Whether two are equal is decided on their values.
 */
import { throwIfAborted } from "#errors";
import type { Batch, Column, NumberColumn } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { hashRows, KeyIndex } from "../../columns/key-index.js";
import { sliceBatch } from "../../columns/slice.js";
import { takeBatch } from "../../columns/take.js";
import { ExternalSort } from "../../engine/external-sort.js";
import { settings } from "../../runtime/settings.js";
import { DOUBLE, field, INTEGER } from "../../schema/data-types.js";

const MIB = 2 ** 20;
const ROWS_PER_BATCH = 65_536;
const WEIGHT = field("weight", DOUBLE);
const HASH = field("hash", INTEGER);

/** Weighted rows are batches whose first column is the weight. */
export const weightsOf = (batch: Batch) => (batch.columns[0] as NumberColumn).values;

export const withoutFirstColumn = ({ fields, columns, length }: Batch): Batch => ({
  fields: fields.slice(1),
  columns: columns.slice(1),
  length,
});

export function weighted({ fields, columns, length }: Batch, values: Float64Array): Batch {
  const weights: Column = { layout: "number", type: DOUBLE, length, values };
  return { fields: [WEIGHT, ...fields], columns: [weights, ...columns], length };
}

/** Sorts rows by the columns at `indices`. */
export async function* sortedBy(
  batches: AsyncIterable<Batch>,
  indices: readonly number[],
  signal?: AbortSignal,
): AsyncGenerator<Batch> {
  const memoryBudget = Math.min(64 * MIB, settings().memoryLimit / 16);
  const sort = new ExternalSort({
    keys: ({ columns }) =>
      indices.map((index) => ({ column: columns[index], descending: false, nullsFirst: true })),
    memoryBudget,
    chunkBytes: memoryBudget / 256,
  });
  try {
    for await (const batch of batches) await sort.add(batch);
    for await (const batch of sort.sorted()) {
      throwIfAborted(signal);
      yield batch;
    }
  } finally {
    await sort.close();
  }
}

/** Gives the weighted rows that do not cancel out, each as often as it is left over. */
export async function* netRows(
  rows: AsyncIterable<Batch>,
  signal?: AbortSignal,
): AsyncGenerator<Batch> {
  let carried: Batch[] = [];
  for await (const chunk of sortedBy(withHashes(rows), [0], signal)) {
    const sums = summed(concatBatches([...carried, chunk]));
    const hashes = (sums.columns[0] as NumberColumn).values;
    const open = hashes.indexOf(hashes[sums.length - 1]);
    yield* repeated(withoutFirstColumn(sliceBatch(sums, 0, open)));
    carried = [sliceBatch(sums, open, sums.length)];
  }
  for (const sums of carried) yield* repeated(withoutFirstColumn(sums));
}

async function* withHashes(rows: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  for await (const { fields, columns, length } of rows) {
    const values = hashRows(columns.slice(1));
    const hashes: Column = { layout: "number", type: INTEGER, length, values };
    yield { fields: [HASH, ...fields], columns: [hashes, ...columns], length };
  }
}

/** Each distinct row once, with the sum of its weights. The batch has a hash before its weight. */
function summed(batch: Batch): Batch {
  const index = new KeyIndex();
  const ids = index.add(batch.columns.slice(2));
  const weights = batch.columns[1] as NumberColumn;
  const values = new Float64Array(index.size);
  const rows = new Uint32Array(index.size);
  ids.forEach((id, row) => {
    values[id] += weights.values[row];
    rows[id] = row;
  });
  const distinct = takeBatch(batch, rows);
  const sums = { ...weights, length: index.size, values };
  return { ...distinct, columns: distinct.columns.with(1, sums) };
}

function* repeated(sums: Batch): Generator<Batch> {
  const weights = weightsOf(sums);
  const rows: number[] = [];
  const flush = () => {
    const taken = Uint32Array.from(rows.splice(0));
    const signs = Float64Array.from(taken, (row) => Math.sign(weights[row]));
    return weighted(takeBatch(withoutFirstColumn(sums), taken), signs);
  };
  for (let row = 0; row < sums.length; row++) {
    for (let left = Math.abs(weights[row]); left > 0; left--) {
      if (rows.push(row) === ROWS_PER_BATCH) yield flush();
    }
  }
  if (rows.length > 0) yield flush();
}
