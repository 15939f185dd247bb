import type { RecordBatch, Table as ArrowTable } from "apache-arrow";
import { shareEventLoop } from "#storage";
import { loadArrow } from "../columns/arrow/load.js";
import type { Batch } from "../columns/column.js";
import type { ValueOptions } from "../columns/js/value-reader.js";
import { batchToRows } from "../columns/to-rows.js";
import { sliceBatch } from "../columns/slice.js";
import { encodeBatches, type EncodeOptions, type OutputFormat } from "../output/encode.js";
import { toTextBatches, type TextBatch } from "../output/text-batch.js";
import { reclaimResults } from "../runtime/addon.js";
import { collect } from "../runtime/concurrency.js";
import { checkChoice } from "../runtime/options.js";
import type { Schema } from "../schema/types.js";

/** Few enough that row objects die young, before the collector has to move them. */
const ROWS_AT_A_TIME = 2048;

/**
 * A result that streams. Iterate it for rows, or ask for Arrow batches.
 *
 * @example
 * ```ts
 * for await (const row of orders.scan()) console.log(row);
 * ```
 */
export abstract class BatchStream<Row> implements AsyncIterable<Row> {
  readonly #values: ValueOptions;

  /** @internal */
  constructor({ timestamps }: ValueOptions = {}) {
    checkChoice("timestamps", timestamps, ["string", "date"]);
    this.#values = { timestamps };
  }

  /** The result's columns. */
  abstract schema(): Promise<Schema>;

  /** @internal */
  abstract columnBatches(): AsyncIterable<Batch>;

  async *[Symbol.asyncIterator](): AsyncGenerator<Row> {
    for await (const batch of this.#smallBatches()) {
      for (const row of batchToRows(batch, this.#values)) yield row as Row;
    }
  }

  async *#smallBatches(): AsyncGenerator<Batch> {
    for await (const batch of this.columnBatches()) {
      for (let start = 0; start < batch.length; start += ROWS_AT_A_TIME) {
        if (start > 0) await shareEventLoop();
        yield sliceBatch(batch, start, start + ROWS_AT_A_TIME);
      }
    }
  }

  /**
   * Streams the result as Arrow record batches, which is much faster than row objects.
   *
   * @example
   * ```ts
   * for await (const batch of orders.scan().batches()) console.log(batch.numRows);
   * ```
   */
  async *batches(): AsyncGenerator<RecordBatch> {
    const arrow = await loadArrow();
    for await (const batch of this.columnBatches()) yield arrow.toRecordBatch(batch);
  }

  /**
   * Streams the rows as the bytes of one CSV, JSON Lines, Parquet or Arrow file.
   *
   * @example
   * ```ts
   * await writeFile("orders.parquet", orders.scan().encode("parquet"));
   * ```
   */
  async *encode(format: OutputFormat, options: EncodeOptions = {}): AsyncGenerator<Uint8Array> {
    yield* encodeBatches(await this.schema(), this.columnBatches(), format, options);
  }

  /**
   * Streams the rows with each value as exact text. There is always at least one batch.
   *
   * @example
   * ```ts
   * for await (const { columns } of orders.scan().textBatches()) console.log(columns[0].name);
   * ```
   */
  async *textBatches(): AsyncGenerator<TextBatch> {
    yield* toTextBatches(await this.schema(), this.columnBatches());
  }

  /**
   * Reads the whole result into memory, as an Arrow table.
   *
   * @example
   * ```ts
   * const table = await orders.scan({ columns: ["amount"] }).toArrow();
   * ```
   */
  async toArrow(): Promise<ArrowTable> {
    reclaimResults();
    const [arrow, batches] = await Promise.all([loadArrow(), collect(this.columnBatches())]);
    return arrow.toTable(await this.schema(), batches);
  }

  /**
   * Reads the whole result into memory, as row objects.
   *
   * @example
   * ```ts
   * const rows = await orders.scan({ limit: 10 }).toArray();
   * ```
   */
  async toArray(): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const batch of this.#smallBatches()) {
      for (const row of batchToRows(batch, this.#values)) rows.push(row as Row);
    }
    return rows;
  }
}
