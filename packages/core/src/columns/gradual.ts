/** Kernels for any number of rows, with turns for the event loop. */
import { inRanges, ROWS_PER_STEP, runGradually } from "../runtime/steps.js";
import type { Batch, Column, RowIndices } from "./column.js";
import { rowComparator } from "./compare.js";
import { concatSteps } from "./concat.js";
import { take, takeBatch } from "./take.js";

export async function takeGradually(batch: Batch, rows: RowIndices): Promise<Batch> {
  if (rows.length <= ROWS_PER_STEP) return takeBatch(batch, rows);
  const columns: Column[] = [];
  for (const column of batch.columns) {
    const parts: Column[] = [];
    await inRanges(rows.length, (start, end) => {
      parts.push(take(column, rows.subarray(start, end)));
    });
    columns.push(await runGradually(concatSteps(parts)));
  }
  return { fields: batch.fields, columns, length: rows.length };
}

/** The rows below `length` that pass `test`, which is asked in ascending order. */
export async function rowsWhere(
  length: number,
  test: (row: number) => boolean,
): Promise<Uint32Array> {
  const rows = new Uint32Array(length);
  let count = 0;
  await inRanges(length, (start, end) => {
    for (let row = start; row < end; row++) if (test(row)) rows[count++] = row;
  });
  return rows.subarray(0, count);
}

/** The least and the greatest value of a column, which are null if it has no other. */
export async function extremesOf(column: Column): Promise<Column> {
  const compare = rowComparator(column, column);
  let least = column.length === 0 ? -1 : (column.valid?.indexOf(1) ?? 0);
  let most = least;
  await inRanges(column.length, (start, end) => {
    for (let row = start; row < end; row++) {
      if (column.valid?.[row] === 0) continue;
      if (compare(row, most) > 0) most = row;
      else if (compare(row, least) < 0) least = row;
    }
  });
  return take(column, Int32Array.of(least, most));
}
