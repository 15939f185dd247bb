/** Decodes one row group and selects its rows. It runs on a worker or on the calling thread. */
import type { Column } from "../../columns/column.js";
import { constantColumn } from "../../columns/scalars.js";
import { inFile, type FileName } from "../../data-files/file-errors.js";
import { selectRows, type RowSelection, type SelectedRows } from "../../data-files/select-rows.js";
import { check } from "../footer/parse-footer.js";
import type { ColumnPlan } from "./column-plan.js";
import { BATCH_ROWS, decodeSubset, assembleSubset, type SubsetFile } from "./subset-file.js";

export interface DecodeJob extends RowSelection {
  readonly file: FileName;
  readonly localPath?: string;
  readonly firstRow: number;
  readonly rowCount: number;
  readonly plans: readonly ColumnPlan[];
  readonly subsets: readonly SubsetFile[];
}

export function decodeRowGroup(job: DecodeJob): SelectedRows[] {
  const columnAt = lazyColumns(job);
  const parts: SelectedRows[] = [];
  for (let start = 0; start < job.rowCount; start += BATCH_ROWS) {
    const length = Math.min(BATCH_ROWS, job.rowCount - start);
    const column = (index: number) => columnAt(index, start / BATCH_ROWS, length);
    const rows = selectRows(job, job.firstRow + start, length, column);
    if (rows) parts.push(rows);
  }
  return parts;
}

/** Decodes each subset file when one of its columns is first needed, which may be never. */
function lazyColumns({ file, localPath, plans, subsets, rowCount }: DecodeJob) {
  const decoded: Column[][] = [];
  const decode = (bytes: Uint8Array, { columns }: SubsetFile) => {
    const batches = decodeSubset(
      bytes,
      columns.map((index) => plans[index]),
    );
    const rowsIn = (batch: number) => Math.min(BATCH_ROWS, rowCount - batch * BATCH_ROWS);
    check(
      batches.length === Math.ceil(rowCount / BATCH_ROWS) &&
        batches.every(([column], batch) => column.length === rowsIn(batch)),
      "a column has more or fewer rows than its row group",
    );
    columns.forEach((index, i) => (decoded[index] = batches.map((batch) => batch[i])));
  };
  return (index: number, batch: number, length: number): Column => {
    const plan = plans[index];
    if (plan.kind === "constant") return constantColumn(plan.type, plan.value, length);
    if (!decoded[index]) {
      const subset = subsets.find(({ columns }) => columns.includes(index))!;
      const bytes = assembleSubset(subset, file, localPath);
      inFile(file, () => decode(bytes, subset));
    }
    return decoded[index][batch];
  };
}
