import { isVarveError, messageOf } from "#errors";
import { selectColumns } from "../columns/batch.js";
import type { Batch, Column } from "../columns/column.js";
import { convertColumn } from "../columns/convert.js";
import { valueReader } from "../columns/js/value-reader.js";
import { ColumnInput } from "../engine/write-input.js";
import { childFields, isNested, isNumeric } from "../schema/data-types.js";
import { findField, walkFields } from "../schema/lookup.js";
import type { DataType, Schema } from "../schema/types.js";
import { isPaddedCode, paddedCodeProblem } from "./codes.js";
import { readArrowStream, readDataFile } from "./columnar-files.js";
import { inputError } from "./locations.js";
import { isDeclared, isSkipped, type RowBlock, type ReadContext, type Reader } from "./reader.js";
import type { InferredType } from "./inferred-type.js";

/** A new column may get another type than these, so a write that adds it must not see them. */
const REPLACED_KINDS = ["void", "time", "uuid", "fixed"];

export type ColumnarFormat = "parquet" | "orc" | "avro" | "arrow";

/** The formats that state their own types. */
export class ColumnarReader implements Reader {
  constructor(
    private readonly context: ReadContext,
    private readonly format: ColumnarFormat,
  ) {}

  async infer(known: Schema, inferred: InferredType): Promise<void> {
    for await (const { data } of this.read([], known)) {
      for (const { name, type } of data.batch.fields) {
        inferred.mention(name);
        inferred.member(name).addDeclared(type);
      }
      return;
    }
  }

  /** Timestamps keep their nanoseconds where `table` has them. */
  async *read(schema: Schema, table = schema): AsyncGenerator<RowBlock & { data: ColumnInput }> {
    const { file, options } = this.context;
    const inputs =
      this.format === "arrow"
        ? readArrowStream(file.bytes(), table)
        : readDataFile(this.context, this.format, table);
    try {
      for await (const { batch } of inputs) {
        const kept = batch.fields
          .map(({ name }) => name)
          .filter((name) => !isSkipped(name, options));
        const data = new ColumnInput(
          this.#fitted(options.skipColumns ? selectColumns(batch, kept) : batch, schema),
        );
        yield { data, length: batch.length };
      }
    } catch (error) {
      // CORRUPT_FILE would say that the table is damaged, when only the input is.
      if (isVarveError(error) && (error.code === "ABORTED" || "file" in error.details)) throw error;
      const code = isVarveError(
        error,
        "UNSUPPORTED_FEATURE",
        "LIMIT_EXCEEDED",
        "SCHEMA_MISMATCH",
        "STORAGE_FAILED",
        "STORAGE_DENIED",
      )
        ? error.code
        : "INVALID_INPUT";
      const problem = messageOf(error)
        .replace(/^\w+:\/\/.*? is (damaged|encrypted)/, "It is $1")
        .replace(/^In \w+:\/\/.*?: /, "")
        .replace(/ Restore it from a backup.*/, "");
      throw inputError({ file: file.name }, problem, code);
    }
  }

  #refusePaddedCodes(name: string, column: Column): void {
    if (column.type.kind !== "string") return;
    const read = valueReader(column);
    for (let row = 0; row < column.length; row++) {
      const text = column.valid?.[row] === 0 ? "" : (read(row) as string);
      if (!isPaddedCode(text)) continue;
      throw inputError(
        { file: this.context.file.name, column: name },
        paddedCodeProblem(text),
        "INVALID_VALUE",
      );
    }
  }

  #fitted(batch: Batch, schema: Schema): Batch {
    const [fields, columns] = [[...batch.fields], [...batch.columns]];
    batch.fields.forEach((field, index) => {
      const { name } = field;
      const type = findField(schema, name)?.type;
      if (!type) return;
      if (isNumeric(type) && !isDeclared(name, this.context))
        this.#refusePaddedCodes(name, columns[index]);
      if (dropsZone(field.type, type) && !isDeclared(name, this.context)) {
        throw inputError(
          { file: this.context.file.name, column: name },
          "It holds instants, and the table's column holds local times, so its time zone would be lost. " +
            "Convert it to local times first. To store the time in UTC, give the column's type with `schema`.",
          "SCHEMA_MISMATCH",
        );
      }
      if (![...walkFields([field])].some(({ field }) => REPLACED_KINDS.includes(field.type.kind)))
        return;
      fields[index] = { ...field, type };
      columns[index] = convertColumn(columns[index], type, { name });
    });
    return { ...batch, fields, columns };
  }
}

function dropsZone(from: DataType, to: DataType): boolean {
  if (!isNested(from) || from.kind !== to.kind)
    return (
      ["timestamp", "timestamptz_ns"].includes(from.kind) &&
      ["timestamp_ntz", "timestamp_ns"].includes(to.kind)
    );
  return childFields(from).some(({ name, type }) =>
    dropsZone(type, findField(childFields(to), name)?.type ?? type),
  );
}
