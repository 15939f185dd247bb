import { columnNamed, withColumn } from "../columns/batch.js";
import type { Batch, LongColumn } from "../columns/column.js";
import type { TableState } from "../format/table-state.js";
import type { AnyIterable } from "../runtime/concurrency.js";
import type { Field, Schema } from "../schema/types.js";
import type { TableView } from "./deleted-rows.js";
import { readFiles, type FileBatch, type FileRows, type ReadRequest } from "./read-files.js";

export function trackingFields({ capabilities: { rowTracking } }: TableState): Schema {
  return rowTracking ? [rowTracking.rowId, rowTracking.version] : [];
}

/** Reads rows that will be written again: every column, and what row tracking must carry along. */
export function readWholeRows(
  view: TableView,
  files: AnyIterable<FileRows>,
  request: Omit<ReadRequest, "fields">,
): AsyncGenerator<FileBatch> {
  return readTracking(view, files, { ...request, fields: view.state.definition.schema });
}

/** Reads `fields`, followed by each row's id and version where the table tracks rows. */
export async function* readTracking(
  view: TableView,
  files: AnyIterable<FileRows>,
  request: Partial<ReadRequest>,
): AsyncGenerator<FileBatch> {
  const { rowTracking } = view.state.capabilities;
  const fields = [...(request.fields ?? []), ...trackingFields(view.state)];
  const positions = request.positions === true || rowTracking !== undefined;
  for await (const part of readFiles(view, files, { ...request, fields, positions })) {
    const { tracking } = part.file;
    if (!rowTracking || !tracking) {
      yield part;
      continue;
    }
    const version = BigInt(tracking.version);
    const rowId = (row: number) => tracking.baseRowId + BigInt(part.positions[row]);
    const withIds = fillNulls(part.batch, rowTracking.rowId, rowId);
    yield { ...part, batch: fillNulls(withIds, rowTracking.version, () => version) };
  }
}

function fillNulls(batch: Batch, field: Field, fallback: (row: number) => bigint): Batch {
  const { valid, values: stored, ...column } = columnNamed(batch, field.name) as LongColumn;
  if (!valid) return batch;
  const values = stored.map((value, row) => (valid[row] ? value : fallback(row)));
  return withColumn(batch, field, { ...column, values });
}
