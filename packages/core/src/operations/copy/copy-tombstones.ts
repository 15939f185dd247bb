/** Gives a copy its source's `sequenceBy` tombstones, so that rows stay deleted after a restore. */
import type { Column, Scalar } from "../../columns/column.js";
import { columnOf, scalarsOf } from "../../columns/scalars.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { appIdOf, columnId, dropOtherTombstones, keptTombstones } from "../../engine/tombstones.js";
import { TombstoneReader, Tombstones, type TombstoneColumns } from "../../engine/tombstones.js";
import type { Transaction } from "../../engine/transaction.js";
import { cast } from "../../expression/binding/nodes.js";
import { evaluate } from "../../expression/evaluate.js";
import { field } from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";

/** The two tables have the same columns in the same order, though under other ids and perhaps types. */
export class TombstoneCopier {
  readonly #sets: { from: TombstoneColumns; to: TombstoneColumns }[];
  readonly #ids: ReadonlyMap<string, string>;

  constructor(
    readonly source: TableView,
    readonly transaction: Transaction,
  ) {
    const [own, copied] = [source, transaction].map(({ state }) => state.definition.schema);
    const inCopy = (fields: Schema) => fields.map((each) => copied[own.indexOf(each)]);
    this.#ids = new Map(own.map((each, index) => [columnId(each), columnId(copied[index])]));
    this.#sets = keptTombstones(source.state).map((from) => ({
      from,
      to: { keys: inCopy(from.keys), sequence: inCopy(from.sequence) },
    }));
  }

  /** Lines that stay the same until the tombstones of either table change. */
  async describe(): Promise<string[]> {
    const { source, transaction } = this;
    const lines = [];
    for (const { from, to } of this.#sets) {
      const [own, copied] = [appIdOf(from), appIdOf(to)];
      lines.push(
        `${own} ${source.state.txnVersions.get(own)} ${await transaction.txnVersion(copied)}`,
      );
    }
    return lines.sort();
  }

  async copy(): Promise<void> {
    const { source: view, transaction } = this;
    const { signal } = transaction;
    const txnVersion = (appId: string) => view.state.txnVersion(appId, { signal });
    for (const { from, to } of this.#sets) {
      const target = new Tombstones(transaction, to);
      const types = [...target.fields.slice(0, 4), ...to.keys].map(({ type }) => type);
      await target.copyFrom(new TombstoneReader({ view, signal, txnVersion }, from), (columns) =>
        columns
          .with(2, this.#withCopysIds(columns[2]))
          .map((column, index) => castColumn(column, types[index])),
      );
    }
    await dropOtherTombstones(transaction);
  }

  /** A tombstone names the columns that its change left out. Those that were dropped since go. */
  #withCopysIds(olderColumns: Column): Column {
    const entries = (scalarsOf(olderColumns) as [string, Scalar][][]).map((pairs) =>
      pairs.filter(([id]) => this.#ids.has(id)).map(([id, setAt]) => [this.#ids.get(id)!, setAt]),
    );
    return columnOf(olderColumns.type, entries);
  }
}

function castColumn(column: Column, to: DataType): Column {
  const { type, length } = column;
  const batch = { fields: [field("value", type)], columns: [column], length };
  return evaluate(cast({ kind: "column", type, path: ["value"] }, to), batch);
}
