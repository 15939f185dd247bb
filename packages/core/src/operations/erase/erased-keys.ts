/**
 * Takes erased rows out of the tombstones that `sequenceBy` keeps. A tombstone holds only a key. It
 * goes if the predicate holds for that key, or if a row that matches had that key.
 */
import { selectColumns } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { KeyIndex } from "../../columns/key-index.js";
import { constantColumn } from "../../columns/scalars.js";
import {
  dropOtherTombstones,
  keptTombstones,
  Tombstones,
  type TombstoneColumns,
} from "../../engine/tombstones.js";
import type { Transaction } from "../../engine/transaction.js";
import type { BoundExpression } from "../../expression/bound.js";
import { matchingRows } from "../../expression/evaluate.js";
import { referencedColumns } from "../../expression/references.js";
import type { TableState } from "../../format/table-state.js";
import type { Schema } from "../../schema/types.js";

export class ErasedKeys {
  /** The columns that `note` needs. */
  readonly fields: Schema;
  readonly #schema: Schema;
  readonly #sets: (TombstoneColumns & { erased: KeyIndex })[];

  constructor(
    state: TableState,
    readonly filter: BoundExpression,
  ) {
    this.#schema = state.definition.schema;
    this.#sets = keptTombstones(state).map((set) => ({ ...set, erased: new KeyIndex() }));
    this.fields = [...new Set(this.#sets.flatMap(({ keys }) => keys))];
  }

  note(matches: Batch): void {
    for (const { keys, erased } of this.#sets) {
      erased.add(
        selectColumns(
          matches,
          keys.map(({ name }) => name),
        ).columns,
      );
    }
  }

  /** Writes all tombstones anew, less the erased ones. Resolves to their number. */
  async removeIn(transaction: Transaction): Promise<number> {
    let removed = 0;
    for (const { erased, ...columns } of this.#sets) {
      removed += await new Tombstones(transaction, columns).rewriteWithout((batch) => {
        const matches = this.#matchesByKey(batch);
        const ids = erased.find(batch.columns);
        return Uint8Array.from(ids, (id, row) => Number(id >= 0 || matches?.[row] === 1));
      });
    }
    await dropOtherTombstones(transaction);
    return removed;
  }

  /** Other columns count as null, unless the predicate would then hold whatever the key. */
  #matchesByKey(keys: Batch): Uint8Array | undefined {
    const widened = ({ fields, columns, length }: Batch): Batch => ({
      fields: this.#schema,
      columns: this.#schema.map(
        ({ name, type }) =>
          columns[fields.findIndex((key) => key.name === name)] ??
          constantColumn(type, null, length),
      ),
      length,
    });
    const names = keys.fields.map(({ name }) => name);
    const needsOthers = referencedColumns(this.filter).some((name) => !names.includes(name));
    const nulls = widened({ fields: [], columns: [], length: 1 });
    if (needsOthers && matchingRows(this.filter, nulls)[0] === 1) return undefined;
    return matchingRows(this.filter, widened(keys));
  }
}
