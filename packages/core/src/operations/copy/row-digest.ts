import type { Batch } from "../../columns/column.js";
import { hashRows } from "../../columns/key-index.js";

/** Sums up rows in a way that does not depend on their order, or on how they are cut into files. */
export class RowDigest {
  rows = 0;
  #sum = 0;

  add({ columns, length }: Batch): void {
    this.rows += length;
    for (const hash of hashRows(columns)) this.#sum = (this.#sum + hash) | 0;
  }

  equals(other: RowDigest): boolean {
    return this.rows === other.rows && this.#sum === other.#sum;
  }
}
