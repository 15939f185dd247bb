/** Reads Parquet and Arrow files that belong to no table. */
import { basename, dirname, resolve } from "node:path";
import { isVarveError, messageOf, VarveError } from "#errors";
import { openFolder } from "#storage";
import { toBatches } from "../columns/arrow/from-arrow.js";
import { emptyBatch } from "../columns/batch.js";
import { ColumnInput } from "../engine/write-input.js";
import { openParquet } from "../parquet/parquet-file.js";
import { bareFields } from "../schema/lookup.js";

/** A file with no rows gives one empty batch, for its schema. */
export async function* readParquetFile(path: string): AsyncGenerator<ColumnInput> {
  const folder = await openFolder(dirname(resolve(path)));
  const file = await openParquet(folder, basename(path));
  const fields = bareFields(file.fields);
  if (file.rowCount === 0) yield new ColumnInput(emptyBatch(fields));
  for await (const batch of file.batches(fields, { matchBy: "name", exactTimes: true })) {
    yield new ColumnInput(batch);
  }
}

/** Takes the IPC stream format and the IPC file format. */
export async function* readArrowStream(
  bytes: AsyncIterable<Uint8Array>,
): AsyncGenerator<ColumnInput> {
  const { RecordBatchReader } = await import("apache-arrow");
  try {
    const reader = await (await RecordBatchReader.from(bytes)).open();
    if (!reader.schema) throw new Error("it has no schema");
    for await (const recordBatch of reader) {
      for (const batch of toBatches(recordBatch)) yield new ColumnInput(batch);
    }
  } catch (cause) {
    if (isVarveError(cause)) throw cause;
    const message = `The input cannot be read as uncompressed Arrow IPC: ${messageOf(cause)}`;
    throw new VarveError("INVALID_INPUT", message, { cause });
  }
}
