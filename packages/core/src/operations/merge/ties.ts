/**
 * A tie is two changes that give one column of one key a value at the same sequence value. It is
 * harmless if the values are equal, as in a replay. Otherwise only their arrival could decide, so
 * the second is refused.
 */
import { VarveError } from "#errors";
import type { Batch, Column, Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { convertColumn } from "../../columns/convert.js";
import { differingRows } from "../../columns/differing-rows.js";
import { scalarReader, scalarsOf } from "../../columns/scalars.js";
import { take, takeBatch } from "../../columns/take.js";
import { choose } from "../../engine/row-rules.js";
import type { SpillFile } from "../../engine/spill-file.js";
import type { Transaction } from "../../engine/transaction.js";
import { conditionFilter } from "../../expression/pruning.js";
import type { Field } from "../../schema/types.js";
import { storedValues } from "./stored-values.js";

/** The ties in one column. */
export interface Ties {
  readonly field: Field;
  /** The column in the source. */
  readonly values: Column;
  /** Each source row, with the earlier one that it ties with, which is negative for the table's row. */
  readonly pairs: readonly (readonly [row: number, earlier: number])[];
}

/** The source rows whose key has the same sequence value in the table. */
export async function rowsTiedWithTable(
  transaction: Transaction,
  keys: Batch,
  field: Field,
  column: Column,
  spill: SpillFile | undefined,
): Promise<Set<number>> {
  const compare = scalarComparator(field.type);
  const least = scalarsOf(column).reduce<Scalar>(
    (low, value) => (low === null || (value !== null && compare(value, low) < 0) ? value : low),
    null,
  );
  if (least === null) return new Set();
  // A stream that is in order is newer than every file, and so needs no join.
  const test = { kind: "test", path: [field.name], type: field.type, operator: ">=" } as const;
  const filter = conditionFilter({ ...test, values: [least] });
  if (!(await transaction.mightHold(filter))) return new Set();
  const changes = { ...keys, fields: [...keys.fields, field], columns: [...keys.columns, column] };
  const stored = scalarsOf((await storedValues(transaction, changes, [field], spill)).columns[0]);
  return new Set([...stored.keys()].filter((row) => stored[row] !== null));
}

interface TiedSource {
  /** The key of each source row. */
  readonly keys: Batch;
  /** Each row's position in the caller's input. */
  readonly inputRows: Uint32Array;
  readonly sequenceBy: readonly string[];
  readonly spill: SpillFile | undefined;
}

export async function refuseDifferingTies(
  transaction: Transaction,
  ties: readonly Ties[],
  { keys, inputRows, sequenceBy, spill }: TiedSource,
): Promise<void> {
  if (ties.length === 0) return;
  const rows = [...new Set(ties.flatMap(({ pairs }) => pairs.map(([row]) => row)))];
  const places = new Map(rows.map((row, place) => [row, place]));
  const fields = ties.map(({ field }) => field);
  const tiedKeys = takeBatch(keys, Uint32Array.from(rows));
  const stored = await storedValues(transaction, tiedKeys, fields, spill);

  ties.forEach(({ field, values, pairs }, index) => {
    const given = (side: 0 | 1) => {
      const picked = Int32Array.from(pairs, (pair) => pair[side]);
      return convertColumn(take(values, picked), field.type, { name: field.name });
    };
    const isStored = Uint8Array.from(pairs, ([, earlier]) => Number(earlier < 0));
    const inTable = Uint32Array.from(pairs, ([row]) => places.get(row)!);
    const before = choose(isStored, take(stored.columns[index], inTable), given(1));
    const valueBefore = scalarReader(before);
    // A replay may fill a null, as the column may have been added since the change first came.
    const pair = differingRows([before], [given(0)], pairs.length).findIndex(
      (differs, at) => differs === 1 && !(isStored[at] && valueBefore(at) === null),
    );
    if (pair < 0) return;
    const row = inputRows[pairs[pair][0]];
    const names = sequenceBy.map((name) => `"${name}"`).join(", ");
    throw new VarveError(
      "INVALID_VALUE",
      `Row ${row} has the same key and ${names} as an earlier change, but another "${field.name}", so their order is unknown. Add a column that breaks the tie, such as an offset, as in sequenceBy: [${names}, "offset"] (--sequence-by ${sequenceBy.join()},offset). Changes that come in order need no sequenceBy.`,
      { details: { row, column: field.name } },
    );
  });
}
