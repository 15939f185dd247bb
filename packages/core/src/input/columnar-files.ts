/** Reads Parquet, ORC, Avro and Arrow files that belong to no table. */
import { isVarveError, messageOf, VarveError } from "#errors";
import { toBatches } from "../columns/arrow/from-arrow.js";
import { emptyBatch } from "../columns/batch.js";
import { inTablePrecision, toTablePrecision } from "../columns/precision.js";
import { readBatches } from "../data-files/file-reader.js";
import { ColumnInput } from "../engine/write-input.js";
import { requireFileFormat } from "../format/file-formats.js";
import { durationUnits } from "../parquet/footer/durations.js";
import { ParquetFile } from "../parquet/parquet-file.js";
import { bareFields } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";
import { inputError } from "./locations.js";
import { isDeclared, isSkipped, type ReadContext } from "./reader.js";

/** A file with no rows gives one empty batch, for its schema. */
export async function* readDataFile(
  context: ReadContext,
  format: string,
  table: Schema,
): AsyncGenerator<ColumnInput> {
  const { folder, path } = await context.file.inStore();
  const file = await requireFileFormat({ format, path }).open(folder, path, {
    size: context.file.size,
  });
  const fields = inTablePrecision(bareFields(file.fields), table).filter(
    ({ name }) => !isSkipped(name, context.options),
  );
  const durations = file instanceof ParquetFile ? await durationUnits(file.footer) : [];
  for (const [column, unit] of durations) {
    if (isSkipped(column, context.options) || isDeclared(column, context)) continue;
    throw inputError(
      { file: context.file.name, column },
      `It holds durations in ${unit}, and a table has no type that keeps the unit. To store the number of ${unit}, give the column a type with \`schema\`.`,
      "UNSUPPORTED_FEATURE",
    );
  }
  if (file.rowCount === 0) yield new ColumnInput(emptyBatch(fields));
  for await (const batch of readBatches(file, fields, { matchBy: "name", exactTimes: true })) {
    yield new ColumnInput(batch);
  }
}

/** Takes the IPC stream format and the IPC file format. */
export async function* readArrowStream(
  bytes: AsyncIterable<Uint8Array>,
  table: Schema,
): AsyncGenerator<ColumnInput> {
  const { RecordBatchReader } = await import("apache-arrow");
  try {
    const reader = await (await RecordBatchReader.from(bytes)).open();
    if (!reader.schema) throw new Error("it has no schema");
    for await (const recordBatch of reader) {
      for (const batch of toBatches(recordBatch, { keepNanos: true })) {
        yield new ColumnInput(toTablePrecision(batch, table));
      }
    }
  } catch (cause) {
    if (isVarveError(cause)) throw cause;
    const message = `The input cannot be read as uncompressed Arrow IPC: ${messageOf(cause)}`;
    throw new VarveError("INVALID_INPUT", message, { cause });
  }
}
