import type { Batch } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { KeyIndex } from "../../columns/key-index.js";
import { sliceBatch } from "../../columns/slice.js";
import { weightsOf, withoutFirstColumn } from "./net-rows.js";

/** For each change, its old and its new row in `batch`, or -1 where it has none. */
export interface RowPairs {
  readonly batch: Batch;
  readonly before: Int32Array;
  readonly after: Int32Array;
}

/** Three rows of one key show that it has too many to pair, so no more need be held back. */
const MOST_ROWS_HELD = 3;

/**
 * Pairs the removed and the added row of each key that has exactly one of each. The rows are
 * weighted, and sorted by the columns at `key` and then by weight.
 */
export async function* pairRows(
  sorted: AsyncIterable<Batch>,
  key: readonly number[],
): AsyncGenerator<RowPairs> {
  const idsOf = ({ columns }: Batch) => new KeyIndex().add(key.map((index) => columns[index]));
  let held: Batch[] = [];
  for await (const chunk of sorted) {
    const batch = concatBatches([...held, chunk]);
    const ids = idsOf(batch);
    const end = Math.max(ids.indexOf(ids[batch.length - 1]), batch.length - MOST_ROWS_HELD);
    if (end > 0) yield pairsUpTo(batch, ids, end);
    held = [sliceBatch(batch, end, batch.length)];
  }
  for (const batch of held) yield pairsUpTo(batch, idsOf(batch), batch.length);
}

function pairsUpTo(batch: Batch, ids: Int32Array, end: number): RowPairs {
  const weights = weightsOf(batch);
  const before: number[] = [];
  const after: number[] = [];
  for (let row = 0; row < end; row++) {
    const id = ids[row];
    const hasTwoRows = ids[row - 1] !== id && ids[row + 1] === id && ids[row + 2] !== id;
    const isRemoved = weights[row] < 0;
    before.push(isRemoved ? row : -1);
    if (hasTwoRows && isRemoved && weights[row + 1] > 0) after.push(++row);
    else after.push(isRemoved ? -1 : row);
  }
  return {
    batch: withoutFirstColumn(batch),
    before: Int32Array.from(before),
    after: Int32Array.from(after),
  };
}
