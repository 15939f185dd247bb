/**
 * Reads a scan's rows in order. With a limit, the files that are likeliest to hold the first rows
 * are read first, and the rows found so far let the statistics rule out the others.
 */
import { throwIfAborted } from "#errors";
import type { Batch } from "../columns/column.js";
import { scalarReader } from "../columns/scalars.js";
import { FirstRows } from "../engine/first-rows.js";
import { comesBefore, likeliestFirst, type OrderTerm } from "../engine/scan-order.js";
import { conditionFilter } from "../expression/pruning.js";
import type { ColumnCondition, StatisticsFilter } from "../expression/statistics.js";
import type { DataFile } from "../format/data-file.js";

/** Files are read in rounds that double up to this size, so that few are read in vain. */
const MOST_FILES_AT_ONCE = 32;

export interface OrderedRead {
  readonly order: readonly OrderTerm[];
  /** For each term, the index of its column in the batches of `read`. */
  readonly keyColumns: readonly number[];
  readonly limit: number;
  readonly pruning: StatisticsFilter | undefined;
  readonly signal: AbortSignal | undefined;
  read(files: readonly DataFile[], pruning: StatisticsFilter | undefined): AsyncIterable<Batch>;
  onSkipped(): void;
}

/** More than `limit` rows may come. */
export async function* readInOrder(
  files: readonly DataFile[],
  request: OrderedRead,
): AsyncGenerator<Batch> {
  const { order, keyColumns, limit } = request;
  const keys = ({ columns }: Batch) =>
    order.map(({ descending, nullsFirst }, term) => {
      return { column: columns[keyColumns[term]], descending, nullsFirst };
    });
  const rows = new FirstRows(keys, limit);
  const queue = limit === Infinity ? files : likeliestFirst(files, order[0]);
  try {
    let count = limit === Infinity ? Infinity : 1;
    for (let next = 0; next < queue.length; count = Math.min(2 * count, MOST_FILES_AT_ONCE)) {
      const cutoff = (await rows.cutoff())?.[0].column;
      // A later term may put a row that ties on the first one ahead of the cutoff.
      const early = cutoff && comesBefore(order[0], scalarReader(cutoff)(0), order.length > 1);
      const pruning = early ? narrowed(request.pruning, early) : request.pruning;
      const round: DataFile[] = [];
      for (; next < queue.length && round.length < count; next++) {
        if (early && !pruning!.mightMatch(queue[next].statistics)) request.onSkipped();
        else round.push(queue[next]);
      }
      for await (const batch of request.read(round, pruning)) await rows.add(batch);
    }
    for await (const batch of rows.sorted()) {
      throwIfAborted(request.signal);
      yield batch;
    }
  } finally {
    await rows.close();
  }
}

function narrowed(filter: StatisticsFilter | undefined, early: ColumnCondition): StatisticsFilter {
  const operands = filter ? [filter.condition, early] : [early];
  return { ...conditionFilter({ kind: "and", operands }), allMatch: () => false };
}
