import type { Batch, NumberColumn } from "../columns/column.js";
import type { WriteLayout } from "../format/table-state.js";
import { settings } from "../runtime/settings.js";
import { field, INTEGER } from "../schema/data-types.js";
import { ExternalSort } from "./external-sort.js";

const MIB = 2 ** 20;
/** No column can have an empty name, so this one clashes with none. */
const INPUT_ROW = field("", INTEGER);

/** Puts a sink's rows in the table's sort order, and can tell where each came from. */
export class SinkSorter {
  readonly orderId: number;
  readonly #sort: ExternalSort;
  #rowCount = 0;

  constructor(
    order: NonNullable<WriteLayout["sortOrder"]>,
    rowGroupBytes: number,
    private readonly onSorted?: (inputRows: Int32Array) => Promise<void>,
  ) {
    this.orderId = order.id;
    this.#sort = new ExternalSort({
      keys: (batch) => order.keys(batch),
      memoryBudget: Math.min(256 * MIB, settings().memoryLimit / 16),
      chunkBytes: Math.min(MIB, rowGroupBytes),
    });
  }

  add(batch: Batch): Promise<void> {
    if (!this.onSorted) return this.#sort.add(batch);
    const { fields, columns, length } = batch;
    const values = new Int32Array(length).map(() => this.#rowCount++);
    const numbers = { layout: "number", type: INTEGER, length, values } as const;
    return this.#sort.add({
      fields: [...fields, INPUT_ROW],
      columns: [...columns, numbers],
      length,
    });
  }

  async *sorted(): AsyncGenerator<Batch> {
    for await (const batch of this.#sort.sorted()) {
      await this.onSorted?.((batch.columns.at(-1) as NumberColumn).values as Int32Array);
      yield batch;
    }
    await this.close();
  }

  close(): Promise<void> {
    return this.#sort.close();
  }
}
