import { isVarveError, messageOf } from "#errors";
import { selectColumns } from "../columns/batch.js";
import { ColumnInput } from "../engine/write-input.js";
import type { Schema } from "../schema/types.js";
import { readArrowStream, readParquetFile } from "./columnar-files.js";
import { inputError } from "./locations.js";
import { isSkipped, type RowBlock, type ReadContext, type Reader } from "./reader.js";
import type { InferredType } from "./inferred-type.js";

/** Parquet and Arrow, which state their own types. */
export class ColumnarReader implements Reader {
  constructor(
    private readonly context: ReadContext,
    private readonly format: "parquet" | "arrow",
  ) {}

  async infer(_known: Schema, inferred: InferredType): Promise<void> {
    for await (const { data } of this.read()) {
      for (const { name, type } of data.batch.fields) {
        inferred.mention(name);
        inferred.member(name).addDeclared(type);
      }
      return;
    }
  }

  async *read(): AsyncGenerator<RowBlock & { data: ColumnInput }> {
    const { file, options } = this.context;
    const inputs =
      this.format === "parquet" ? readParquetFile(file.path) : readArrowStream(file.bytes());
    try {
      for await (const { batch } of inputs) {
        const kept = batch.fields
          .map(({ name }) => name)
          .filter((name) => !isSkipped(name, options));
        const data = new ColumnInput(options.skipColumns ? selectColumns(batch, kept) : batch);
        yield { data, length: batch.length };
      }
    } catch (error) {
      // CORRUPT_FILE would say that the table is damaged, when only the input is.
      if (isVarveError(error) && (error.code === "ABORTED" || "file" in error.details)) throw error;
      const code = isVarveError(error, "UNSUPPORTED_FEATURE") ? error.code : "INVALID_INPUT";
      const problem = messageOf(error)
        .replace(/^file:\/\/.*? is damaged/, "It is damaged")
        .replace(/ Restore it from a backup.*/, "");
      throw inputError({ file: file.name }, problem, code);
    }
  }
}
