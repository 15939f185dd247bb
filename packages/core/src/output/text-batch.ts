import { asStructColumn, emptyBatch } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { jsonEncoder, textEncoder } from "../columns/to-json.js";
import type { AnyIterable } from "../runtime/concurrency.js";
import { isNumeric } from "../schema/data-types.js";
import type { Schema } from "../schema/types.js";

/** Some rows as exact text, for a program that shows them or writes them in a format of its own. */
export interface TextBatch {
  readonly columns: readonly TextColumn[];
  readonly length: number;
  /** Gives a row as one JSON object. */
  json(row: number): string;
}

export interface TextColumn {
  readonly name: string;
  /** Whether the values are numbers, which CSV does not quote. */
  readonly numeric: boolean;
  /** Whether no value of the column's type is written as the empty text. */
  readonly neverEmpty?: boolean;
  /** Gives a row's value. Nested values are JSON, and bytes are base64. */
  readonly text: (row: number) => string | null;
}

/** A result with no rows gives one empty batch, which has the column names. */
export async function* toTextBatches(
  fields: Schema,
  batches: AnyIterable<Batch>,
): AsyncGenerator<TextBatch> {
  let isEmpty = true;
  for await (const batch of batches) {
    if (batch.length === 0) continue;
    isEmpty = false;
    yield toTextBatch(batch);
  }
  if (isEmpty) yield toTextBatch(emptyBatch(fields));
}

function toTextBatch(batch: Batch): TextBatch {
  return {
    columns: batch.fields.map(({ name, type }, index) => ({
      name,
      numeric: isNumeric(type),
      neverEmpty: type.kind !== "string" && type.kind !== "binary",
      text: textEncoder(batch.columns[index]),
    })),
    length: batch.length,
    json: jsonEncoder(asStructColumn(batch)),
  };
}
