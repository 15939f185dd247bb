/**
 * A tie is two changes that give one column of one key a value at the same sequence value. It is
 * harmless if the values are equal, as in a replay. Otherwise only their arrival could decide, so
 * the second is refused.
 */
import { VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import type { Batch, Column, RowIndices } from "../../columns/column.js";
import { convertColumn } from "../../columns/convert.js";
import { cutRows } from "../../columns/cut.js";
import { differingRows } from "../../columns/differing-rows.js";
import { extremesOf, takeGradually } from "../../columns/gradual.js";
import { scalarReader, scalarsOf } from "../../columns/scalars.js";
import { take } from "../../columns/take.js";
import { choose } from "../../engine/row-rules.js";
import type { SpillFile } from "../../engine/spill-file.js";
import type { Transaction } from "../../engine/transaction.js";
import { conditionFilter } from "../../expression/pruning.js";
import type { Field } from "../../schema/types.js";
import { storedValues } from "./stored-values.js";

const BLOCK_TIES = 4096;

interface TieBlock {
  readonly rows: Uint32Array;
  /** The source row that each of `rows` ties with, or -1 for the table's row. */
  readonly earlier: Int32Array;
}

/** The ties in one column. */
export class Ties {
  /** Lowering it forgets the last ties. */
  count = 0;
  readonly #blocks: TieBlock[] = [];

  /** `values` is the column in the source. */
  constructor(
    readonly field: Field,
    readonly values: Column,
  ) {}

  add(row: number, earlier: number): void {
    const at = this.count % BLOCK_TIES;
    const block = (this.#blocks[Math.floor(this.count++ / BLOCK_TIES)] ??= {
      rows: new Uint32Array(BLOCK_TIES),
      earlier: new Int32Array(BLOCK_TIES),
    });
    block.rows[at] = row;
    block.earlier[at] = earlier;
  }

  /** The ties in order, few enough at a time that their values make a batch. */
  *runs(): Generator<TieBlock> {
    const { field, values } = this;
    const source = { fields: [field], columns: [values], length: values.length };
    for (let first = 0; first < this.count; first += BLOCK_TIES) {
      const { rows, earlier } = this.#blocks[first / BLOCK_TIES];
      let end = 0;
      for (const some of cutRows(source, rows.subarray(0, this.count - first))) {
        yield { rows: some, earlier: earlier.subarray(end, (end += some.length)) };
      }
    }
  }
}

/** Tells of a source row whether its key has the same sequence value in the table. */
export async function rowsTiedWithTable(
  transaction: Transaction,
  keys: Batch,
  field: Field,
  column: Column,
  spill: SpillFile | undefined,
): Promise<(row: number) => boolean> {
  const [least] = scalarsOf(await extremesOf(column));
  if (least === null) return () => false;
  // A stream that is in order is newer than every file, and so needs no join.
  const test = { kind: "test", path: [field.name], type: field.type, operator: ">=" } as const;
  const filter = conditionFilter({ ...test, values: [least] });
  if (!(await transaction.mightHold(filter))) return () => false;
  const changes = { ...keys, fields: [...keys.fields, field], columns: [...keys.columns, column] };
  const [{ valid }] = (await storedValues(transaction, changes, [field], spill)).columns;
  return (row) => valid?.[row] !== 0;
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
  const rows = new Uint32Array(keys.length);
  /** One more than each row's place among `rows`. */
  const places = new Uint32Array(keys.length);
  let count = 0;
  for (const each of ties) {
    for (const run of each.runs()) {
      for (const row of run.rows) {
        if (places[row] > 0) continue;
        rows[count] = row;
        places[row] = ++count;
      }
      await shareEventLoop();
    }
  }
  const fields = ties.map(({ field }) => field);
  const tiedKeys = await takeGradually(keys, rows.subarray(0, count));
  const stored = await storedValues(transaction, tiedKeys, fields, spill);

  for (const [index, each] of ties.entries()) {
    for (const run of each.runs()) {
      await shareEventLoop();
      const inTable = run.rows.map((row) => places[row] - 1);
      const at = firstDiffering(each, run, take(stored.columns[index], inTable));
      if (at >= 0) throw unknownOrder(inputRows[run.rows[at]], each.field, sequenceBy);
    }
  }
}

/** `stored` has the table's value for each tie. */
function firstDiffering({ field, values }: Ties, { rows, earlier }: TieBlock, stored: Column) {
  const given = (picked: RowIndices) =>
    convertColumn(take(values, picked), field.type, { name: field.name });
  const isStored = new Uint8Array(stored.length).map((_, at) => Number(earlier[at] < 0));
  const before = isStored.includes(0) ? choose(isStored, stored, given(earlier)) : stored;
  const valueBefore = scalarReader(before);
  // A replay may fill a null, as the column may have been added since the change first came.
  return differingRows([before], [given(rows)], stored.length).findIndex(
    (differs, at) => differs === 1 && !(isStored[at] && valueBefore(at) === null),
  );
}

function unknownOrder(row: number, field: Field, sequenceBy: readonly string[]): VarveError {
  const names = sequenceBy.map((name) => `"${name}"`).join(", ");
  return new VarveError(
    "INVALID_VALUE",
    `Row ${row} has the same key and ${names} as an earlier change, but another "${field.name}", so their order is unknown. Add a column that breaks the tie, such as an offset, as in sequenceBy: [${names}, "offset"] (--sequence-by ${sequenceBy.join()},offset). Changes that come in order need no sequenceBy.`,
    { details: { row, column: field.name } },
  );
}
