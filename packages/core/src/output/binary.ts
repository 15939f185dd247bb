/** Encodes a stream of batches as one Parquet file or one Arrow IPC stream. */
import { loadArrow } from "../columns/arrow/load.js";
import { batchBytes, emptyBatch } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { encodeParquet } from "../parquet/parquet-writer.js";
import type { AnyIterable } from "../runtime/concurrency.js";
import { bareFields } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";

const ROW_GROUP_BYTES = 16 * 2 ** 20;
/** A marker and a length come before each Arrow message, and alone they end the stream. */
const PREFIX_BYTES = 8;

export function encodeParquetStream(
  fields: Schema,
  batches: AnyIterable<Batch>,
): AsyncIterable<Uint8Array> {
  return encodeParquet(rowGroups(batches), bareFields(fields), { compression: "snappy" });
}

export async function* encodeArrowStream(
  fields: Schema,
  batches: AnyIterable<Batch>,
): AsyncGenerator<Uint8Array> {
  const { RecordBatchStreamWriter } = await import("apache-arrow");
  const { toRecordBatch } = await loadArrow();
  const encode = (batch: Batch) =>
    RecordBatchStreamWriter.writeAll([toRecordBatch({ ...batch, fields })]).toUint8Array(true);
  // Arrow's own streams queue without limit. So each batch is encoded as a stream of its own,
  // and cut down to its message.
  const empty = encode(emptyBatch(fields));
  const schemaBytes = PREFIX_BYTES + new DataView(empty.buffer, empty.byteOffset).getInt32(4, true);
  yield empty.subarray(0, schemaBytes);
  for await (const batch of batches) yield encode(batch).subarray(schemaBytes, -PREFIX_BYTES);
  yield empty.subarray(-PREFIX_BYTES);
}

async function* rowGroups(batches: AnyIterable<Batch>): AsyncGenerator<Batch[]> {
  let group: Batch[] = [];
  let bytes = 0;
  for await (const batch of batches) {
    if (batch.length > 0) group.push(batch);
    bytes += batchBytes(batch);
    if (bytes < ROW_GROUP_BYTES) continue;
    yield group;
    [group, bytes] = [[], 0];
  }
  if (group.length > 0) yield group;
}
