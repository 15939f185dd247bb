import { VarveError } from "#errors";
import { columnNamed, withColumn } from "../../columns/batch.js";
import type { Batch, BytesColumn, Column } from "../../columns/column.js";
import { KeyIndex } from "../../columns/key-index.js";
import { scalarReader } from "../../columns/scalars.js";
import { filterBatch } from "../../columns/take.js";
import { jsonEncoder } from "../../columns/to-json.js";
import { CHANGE_TYPE } from "../../engine/change-log.js";
import { ColumnInput } from "../../engine/write-input.js";
import { ON_MATCH } from "../../operations/merge/spec.js";
import type { InputOptions } from "../../operations/store-rows.js";
import type { UpsertSpec } from "../../operations/upsert.js";
import { requireField } from "../../schema/lookup.js";
import { withoutChangeColumns } from "../change-rows.js";

/** The writes of a transaction that a mirror uses. */
export interface MirrorWrites {
  append(rows: never, options: InputOptions): unknown;
  upsert(rows: never, options: Omit<UpsertSpec, "equalityDeletes">): unknown;
}

export function appendChanges(inserts: Batch, writes: MirrorWrites): void {
  writes.append(new ColumnInput(withoutChangeColumns(inserts)) as never, { mergeSchema: true });
}

/** `net` holds the net change of each key. */
export function upsertChanges(net: Batch, writes: MirrorWrites, on: readonly string[]): void {
  for (const key of on) {
    const { name } = requireField(net.fields, key);
    if (!columnNamed(net, name).valid?.includes(0)) continue;
    throw new VarveError(
      "INVALID_VALUE",
      `A changed row has no value for "${name}", so a mirror cannot find it by key. Use a key that is never null.`,
      { details: { column: name } },
    );
  }
  const types = columnNamed(net, CHANGE_TYPE.name) as BytesColumn;
  const isWanted = new Uint8Array(net.length).map((_, row) =>
    Number(types.offsets[row + 1] - types.offsets[row] !== "update_preimage".length),
  );
  const source = filterBatch(withColumn(withoutChangeColumns(net), CHANGE_TYPE, types), isWanted);
  const keys = on.map((key) => columnNamed(source, requireField(source.fields, key).name));
  const seen = new Set<number>();
  new KeyIndex().add(keys).forEach((key, row) => {
    if (seen.has(key)) throw sharedKey(on, keys, row);
    seen.add(key);
  });
  const typeAt = scalarReader(columnNamed(source, CHANGE_TYPE.name));
  const options = {
    on,
    deleteWhen: `${CHANGE_TYPE.name} = 'delete'`,
    mergeSchema: true,
    // Removals come before additions, so the copy has an inserted key only if another row has it too.
    [ON_MATCH](row: number) {
      if (typeAt(row) === "insert") throw sharedKey(on, keys, row);
    },
  };
  writes.upsert(new ColumnInput(source) as never, options);
}

function sharedKey(on: readonly string[], keys: readonly Column[], row: number): VarveError {
  const key = keys.map((column, index) => `${on[index]} = ${jsonEncoder(column)(row)}`).join(", ");
  return new VarveError(
    "AMBIGUOUS_MERGE",
    `Two rows have the key ${key}, and the copy could hold only one. Mirror on columns that are unique, into a table that starts empty.`,
    { details: { columns: on } },
  );
}
