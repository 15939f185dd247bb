import { shareEventLoop } from "#storage";
import type { Batch } from "../columns/column.js";
import type { AnyIterable } from "../runtime/concurrency.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { Schema } from "../schema/types.js";
import { csvHeader, csvLine } from "./csv.js";
import { toTextBatches, type TextBatch } from "./text-batch.js";

const CHUNK_LENGTH = 1 << 16;

export type OutputFormat = "csv" | "jsonl" | "parquet" | "arrow";

export interface EncodeOptions {
  /** For CSV: false leaves out the column names, as for a later part of one file. */
  header?: boolean;
  /**
   * For CSV: puts `'` before text that a spreadsheet would run as a formula. It is on by default,
   * and false gives the exact text.
   */
  escapeFormulas?: boolean;
}

function checkEncoding(format: string, formats: readonly string[], options: EncodeOptions): void {
  checkChoice("format", format ?? null, formats);
  checkOptions("encode", options, ["header", "escapeFormulas"]);
  checkChoice("header", options.header, [true, false]);
  checkChoice("escapeFormulas", options.escapeFormulas, [true, false]);
}

export async function* encodeBatches(
  fields: Schema,
  batches: AnyIterable<Batch>,
  format: OutputFormat,
  options: EncodeOptions,
): AsyncGenerator<Uint8Array> {
  checkEncoding(format, ["csv", "jsonl", "parquet", "arrow"], options);
  if (format === "csv" || format === "jsonl") {
    for await (const text of encodeText(toTextBatches(fields, batches), format, options))
      yield Buffer.from(text);
  } else {
    const { encodeArrowStream, encodeParquetStream } = await import("./binary.js");
    yield* (format === "parquet" ? encodeParquetStream : encodeArrowStream)(fields, batches);
  }
}

/**
 * Writes text batches as CSV or JSON Lines, in chunks of whole lines. It serves a program that
 * changes a result's text on the way out, or that makes batches of its own.
 *
 * @example
 * ```ts
 * for await (const text of encodeText(orders.scan().textBatches(), "csv")) console.log(text);
 * ```
 */
export async function* encodeText(
  batches: Iterable<TextBatch> | AsyncIterable<TextBatch>,
  format: "csv" | "jsonl",
  options: EncodeOptions = {},
): AsyncGenerator<string> {
  checkEncoding(format, ["csv", "jsonl"], options);
  const { header = true, escapeFormulas = true } = options;
  let needsHeader = format === "csv" && header;
  for await (const batch of batches) {
    if (needsHeader && batch.columns.length > 0) yield `${csvHeader(batch, escapeFormulas)}\n`;
    needsHeader = false;
    let text = "";
    for (let row = 0; row < batch.length; row++) {
      text += `${format === "csv" ? csvLine(batch, row, escapeFormulas) : batch.json(row)}\n`;
      if (text.length < CHUNK_LENGTH) continue;
      yield text;
      text = "";
      await shareEventLoop();
    }
    if (text !== "") yield text;
  }
}
