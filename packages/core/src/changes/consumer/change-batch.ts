import type { Table as ArrowTable } from "apache-arrow";
import { VarveError } from "#errors";
import { loadArrow } from "../../columns/arrow/load.js";
import type { Batch } from "../../columns/column.js";
import { filterBatch } from "../../columns/take.js";
import { batchToRows } from "../../columns/to-rows.js";
import { encodeBatches, type EncodeOptions, type OutputFormat } from "../../output/encode.js";
import { toTextBatches, type TextBatch } from "../../output/text-batch.js";
import type { Schema } from "../../schema/types.js";
import { cancelOpposites } from "../by-key.js";
import { removalMask, withoutChangeColumns, type Change } from "../change-rows.js";
import type { ChangePosition } from "../position.js";
import type { ConsumerOptions } from "./options.js";

interface BatchParts {
  readonly changes: Batch;
  readonly start: ChangePosition;
  readonly end: ChangePosition;
  readonly options: ConsumerOptions;
  readonly save: () => Promise<void>;
}

/**
 * Changes in commit order, never empty. Within a commit, removals come before additions.
 *
 * @example
 * ```ts
 * await orders.consume("cache", (batch) => {
 *   for (const order of batch.removed()) cache.delete(order.id);
 *   for (const order of batch.added()) cache.set(order.id, order);
 * });
 * ```
 */
export class ChangeBatch<Row = Record<string, unknown>> {
  readonly length: number;
  readonly schema: Schema;
  /** The position before the batch, and the one after it. */
  readonly start: ChangePosition;
  readonly end: ChangePosition;
  readonly #parts: BatchParts;
  #net: Batch | undefined;

  /** @internal */
  constructor(parts: BatchParts) {
    this.#parts = parts;
    this.length = parts.changes.length;
    this.schema = parts.changes.fields;
    this.start = parts.start;
    this.end = parts.end;
  }

  /** @internal */
  get columns(): Batch {
    return this.#parts.changes;
  }

  /**
   * Gives every change as a row with its `_change_type`.
   *
   * @example
   * ```ts
   * for (const { _change_type, id } of batch.rows()) console.log(_change_type, id);
   * ```
   */
  rows(): Change<Row>[] {
    return batchToRows(this.columns, this.#parts.options) as Change<Row>[];
  }

  /**
   * Gives the rows that were there before the batch and are not after it. Apply these first.
   *
   * @example
   * ```ts
   * for (const order of batch.removed()) cache.delete(order.id);
   * ```
   */
  removed(): Row[] {
    return this.#netRows(1);
  }

  /**
   * Gives the rows that are there after the batch and were not before it.
   *
   * @example
   * ```ts
   * for (const order of batch.added()) cache.set(order.id, order);
   * ```
   */
  added(): Row[] {
    return this.#netRows(0);
  }

  /**
   * Gives the same changes as `rows`, as an Arrow table.
   *
   * @example
   * ```ts
   * const changes = await batch.toArrow();
   * ```
   */
  async toArrow(): Promise<ArrowTable> {
    return (await loadArrow()).toTable(this.schema, [this.columns]);
  }

  /**
   * Streams the rows as the bytes of one CSV, JSON Lines, Parquet or Arrow file.
   *
   * @example
   * ```ts
   * await writeFile("orders.parquet", batch.encode("parquet"));
   * ```
   */
  async *encode(format: OutputFormat, options: EncodeOptions = {}): AsyncGenerator<Uint8Array> {
    yield* encodeBatches(this.schema, [this.columns], format, options);
  }

  /**
   * Streams the rows with each value as exact text. There is always at least one batch.
   *
   * @example
   * ```ts
   * for await (const { columns } of batch.textBatches()) console.log(columns[0].name);
   * ```
   */
  async *textBatches(): AsyncGenerator<TextBatch> {
    yield* toTextBatches(this.schema, [this.columns]);
  }

  /**
   * Saves the position now, as is needed before leaving a loop over the batches early.
   *
   * @example
   * ```ts
   * for await (const batch of orders.consumer("cache")) {
   *   await batch.save();
   *   break;
   * }
   * ```
   */
  save(): Promise<void> {
    return this.#parts.save();
  }

  #netRows(removal: 0 | 1): Row[] {
    const { changes, options } = this.#parts;
    if (options.pairBy) {
      throw new VarveError("INVALID_ARGUMENT", "With pairBy, read a batch through rows().");
    }
    const net = (this.#net ??= cancelOpposites(changes, withoutChangeColumns(changes).fields));
    const wanted = removalMask(net).map((flag) => Number(flag === removal));
    return batchToRows(filterBatch(withoutChangeColumns(net), wanted), options) as Row[];
  }
}
