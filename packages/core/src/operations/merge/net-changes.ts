/**
 * Reduces an upsert's changes to one a key, so that the table ends as if every change, of this batch
 * and of earlier ones, had been applied in the order of its sequence value.
 *
 * A key has a row if its newest upsert is newer than its newest delete. Each column then holds the
 * value of the newest upsert that gave one, among those that are newer than that delete. The row
 * itself tells only the sequence value of the newest upsert. A tombstone tells the rest: the newest
 * delete, and the columns that the newest upsert left out.
 *
 * Mostly the batch's newest change to a key is a whole row or a delete, and is not older than the
 * tombstone. Then nothing else counts, and the merge compares it with the table's row. Only for
 * the other keys is the row's sequence value read beforehand, and the row put together by column.
 *
 * The sequence value of several columns is the list of their values, compared from the first on.
 * Without a sequence column, a row's position is its sequence value, and the table's rows are older
 * than all of them.
 */
import { VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { columnNamed, withColumn } from "../../columns/batch.js";
import type { Batch, Column, NumberColumn, Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { convertColumn } from "../../columns/convert.js";
import { cutRows } from "../../columns/cut.js";
import { KeyIndex } from "../../columns/key-index.js";
import { columnOf, constantColumn, scalarsOf } from "../../columns/scalars.js";
import { slice } from "../../columns/slice.js";
import { take, takeBatch } from "../../columns/take.js";
import type { SpillFile } from "../../engine/spill-file.js";
import { choose, RowRules } from "../../engine/row-rules.js";
import { columnId, sequenceType, Tombstones, type Tombstone } from "../../engine/tombstones.js";
import type { Transaction } from "../../engine/transaction.js";
import { inRanges } from "../../runtime/steps.js";
import { commonFields } from "../../schema/common-fields.js";
import { LONG, sameType } from "../../schema/data-types.js";
import { findField, requireField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { joinSources, takeSource, type MergeSource } from "./source.js";
import { storedValues } from "./stored-values.js";
import { refuseDifferingTies, rowsTiedWithTable } from "./ties.js";

/** In place of a source row: the column keeps the table's value, or goes back to its default. */
const KEEP = -1;
const RESET = -2;
const NO_COLUMNS: ReadonlyMap<string, Scalar> = new Map();

export interface ChangeOrder {
  readonly on: readonly string[];
  readonly sequenceBy: readonly string[];
  /** The source's boolean column that marks deletes, if it has one. */
  readonly marker: Field | undefined;
  /** Given for a part of a large source, so that its keys need not stay in memory. */
  readonly spill?: SpillFile;
}

/** A column of the table that changes set. */
interface ValueColumn {
  readonly field: Field;
  /** Absent if no row has the column. */
  readonly given: Field | undefined;
  readonly omitted: Uint8Array | undefined;
  /** Each row that gives it at the same sequence value as an earlier row, or as the table's. */
  readonly ties: [row: number, earlier: number][];
}

/** The one change to a key. */
interface NetChange {
  /** The source row that gives the key, and says whether it is deleted. */
  readonly row: number;
  readonly sequence: Scalar;
  /** For each value column, the source row that gives it, if that may be another than `row`. */
  readonly picks?: readonly number[];
}

/** The keys and the sequence column of `source` must have the table's types. */
export function netChanges(
  transaction: Transaction,
  source: MergeSource,
  order: ChangeOrder,
): Promise<MergeSource> {
  return new Netting(transaction, source, order).run();
}

/**
 * Gives the columns of two runs of net changes together. Where a column goes back to its default, a
 * run has it in the type of `table`.
 */
export function netFields(table: Schema): (earlier: Schema, later: Schema) => Schema {
  return (earlier, later) =>
    commonFields(earlier, later).map((common) => {
      const [own, stored] = [later, table].map((fields) => findField(fields, common.name));
      const type = own && stored && sameType(own.type, stored.type) ? own.type : common.type;
      return { ...common, type, nullable: true };
    });
}

class Netting {
  readonly #keyFields: Schema;
  readonly #keys: readonly Column[];
  readonly #sequenceFields: Schema;
  readonly #sequenceColumns: readonly Column[];
  readonly #sequences: Scalar[] = [];
  readonly #markers: NumberColumn["values"] | undefined;
  /** Null is below every value. */
  readonly #compare: (a: Scalar, b: Scalar) => number;
  readonly #columns: readonly ValueColumn[];
  /** By source row. */
  readonly #changes: (NetChange | undefined)[];
  readonly #newTombstones = new Map<number, Tombstone>();

  constructor(
    readonly transaction: Transaction,
    readonly source: MergeSource,
    readonly order: ChangeOrder,
  ) {
    const { schema } = transaction.state.definition;
    const { batch, omitted } = source;
    const columnFor = ({ name }: Field) =>
      columnNamed(batch, requireField(batch.fields, name).name);
    const sequence = order.sequenceBy.map((name) => requireField(schema, name));
    this.#keyFields = order.on.map((name) => requireField(schema, name));
    this.#keys = this.#keyFields.map(columnFor);
    this.#sequenceFields = sequence;
    this.#markers = order.marker && (columnFor(order.marker) as NumberColumn).values;
    this.#sequenceColumns = sequence.map(columnFor);
    this.#changes = new Array<NetChange | undefined>(batch.length);
    this.#compare = scalarComparator(sequence.length > 0 ? sequenceType(sequence) : LONG);
    this.#columns = schema
      .filter((field) => !sequence.includes(field) && !this.#keyFields.includes(field))
      .filter(({ generated, identity }) => generated === undefined && !identity)
      .map((field) => {
        const given = findField(batch.fields, field.name);
        return { field, given, omitted: given && omitted.get(given.name), ties: [] };
      });
  }

  async run(): Promise<MergeSource> {
    const index = new KeyIndex();
    const groups = await this.#groupByKey(index);
    const columns = { keys: this.#keyFields, sequence: this.#sequenceFields };
    const store =
      columns.sequence.length > 0 ? new Tombstones(this.transaction, columns) : undefined;
    const tombstones = await store?.find(index, await this.#oldestThatCounts());

    const mayTie = await this.#tieTest();
    const open: [rows: number[], tombstone: Tombstone | undefined][] = [];
    await inRanges(index.size, (start, end) => {
      for (let key = start; key < end; key++) {
        const [rows, tombstone] = [groups(key), tombstones?.get(key)];
        if (mayTie(rows) || !this.#settleByNewest(rows, tombstone)) open.push([rows, tombstone]);
      }
    });
    const stored = await this.#storedSequences(open.map(([rows]) => rows[0]));
    await inRanges(open.length, (start, end) => {
      for (let i = start; i < end; i++) this.#settleByColumn(...open[i], stored[i]);
    });
    await this.#refuseTies();

    const rows = Uint32Array.from(this.#newTombstones.keys());
    const keys = this.#keys.map((key) => take(key, rows));
    await store?.save(keys, [...this.#newTombstones.values()]);
    return this.#netSource();
  }

  get #keyBatch(): Batch {
    return { fields: this.#keyFields, columns: this.#keys, length: this.source.batch.length };
  }

  /** Tells, from a key's rows, whether they must be settled by column so that a tie is seen. */
  async #tieTest(): Promise<(rows: readonly number[]) => boolean> {
    const [field, sequences] = [this.#sequenceFields.at(0), this.#sequences];
    if (!field) return () => false;
    const [column] = this.#sequenceColumns;
    const { transaction, order } = this;
    const withTable = await rowsTiedWithTable(
      transaction,
      this.#keyBatch,
      field,
      column,
      order.spill,
    );
    return (rows) => {
      const newest = this.#newest(rows);
      const isTied = (row: number) =>
        row !== newest && this.#compare(sequences[row], sequences[newest]) === 0;
      return withTable.has(newest) || rows.some(isTied);
    };
  }

  async #refuseTies(): Promise<void> {
    const { sequenceBy, spill } = this.order;
    const { batch, inputRows } = this.source;
    const ties = this.#columns.flatMap(({ field, given, ties: pairs }) =>
      pairs.length > 0 ? { field, values: columnNamed(batch, given!.name), pairs } : [],
    );
    const keys = this.#keyBatch;
    await refuseDifferingTies(this.transaction, ties, { keys, inputRows, sequenceBy, spill });
  }

  #isDelete(row: number): boolean {
    return this.#markers?.[row] === 1;
  }

  #isWhole(row: number): boolean {
    return this.#isDelete(row) || this.#columns.every((column) => gives(column, row));
  }

  #max(a: Scalar, b: Scalar): Scalar {
    return this.#compare(a, b) < 0 ? b : a;
  }

  /** Reads the sequence values. The result gives the rows of a key, by the key's id. */
  async #groupByKey(index: KeyIndex): Promise<(key: number) => number[]> {
    const ids = await index.addGradually(this.#keys);
    const firstRow = new Uint32Array(index.size);
    const lastRow = new Int32Array(index.size).fill(-1);
    // No row follows with the number 0, so that ends a key's list.
    const nextRow = new Uint32Array(ids.length);
    await inRanges(ids.length, (start, end) => {
      const parts = this.#sequenceColumns.map((column) => slice(column, start, end));
      const values = parts.length > 0 ? sequencesOf(parts) : undefined;
      for (let row = start; row < end; row++) {
        const [key, sequence] = [ids[row], values ? values[row - start] : row];
        if (sequence === null && !this.#isDelete(row)) throw this.#unordered(row, 0);
        if (parts.length > 1 && (sequence as Scalar[] | null)?.includes(null)) {
          throw this.#unordered(row, (sequence as Scalar[]).indexOf(null));
        }
        this.#sequences.push(sequence);
        if (lastRow[key] < 0) firstRow[key] = row;
        else nextRow[lastRow[key]] = row;
        lastRow[key] = row;
      }
    });
    return (key) => {
      const rows = [firstRow[key]];
      for (let row = nextRow[rows[0]]; row > 0; row = nextRow[row]) rows.push(row);
      return rows;
    };
  }

  #unordered(sourceRow: number, index: number): VarveError {
    const [row, column] = [this.source.inputRows[sourceRow], this.order.sequenceBy[index]];
    const message = `Row ${row} has no value for "${column}", which orders the changes.`;
    return new VarveError("INVALID_VALUE", message, { details: { row, column } });
  }

  /** Whole rows and deletes supersede the tombstones that are older than all of them. */
  async #oldestThatCounts(): Promise<Scalar | undefined> {
    const sequences = this.#sequences;
    let oldest: Scalar | undefined = sequences[0];
    await inRanges(sequences.length, (start, end) => {
      for (let row = start; row < end && oldest !== undefined; row++) {
        if (sequences[row] === null || !this.#isWhole(row)) oldest = undefined;
        else if (this.#compare(sequences[row], oldest) < 0) oldest = sequences[row];
      }
    });
    return oldest;
  }

  /** Of two changes with one sequence value, a delete wins, and otherwise the later row. */
  #supersedes(row: number, earlier: number): boolean {
    const order = this.#compare(this.#sequences[row], this.#sequences[earlier]);
    return order > 0 || (order === 0 && !this.#isDelete(earlier));
  }

  #newest(rows: readonly number[]): number {
    return rows.reduce((newest, next) => (this.#supersedes(next, newest) ? next : newest));
  }

  /** Gives false if the key's newest change is not all that counts. */
  #settleByNewest(rows: readonly number[], tombstone: Tombstone | undefined): boolean {
    if (rows.some((row) => this.#sequences[row] === null)) return false;
    const row = this.#newest(rows);
    const sequence = this.#sequences[row];
    const isNewerThan = (other: Scalar = null) => this.#compare(sequence, other) > 0;
    if (!this.#isWhole(row)) return false;
    if (tombstone?.olderColumns.size && !isNewerThan(tombstone.latest)) return false;
    if (this.#isDelete(row) || isNewerThan(tombstone?.deleted)) {
      this.#changes[row] = { row, sequence };
    }
    if (this.#isDelete(row) && isNewerThan(tombstone?.deleted)) {
      this.#newTombstones.set(row, {
        latest: sequence,
        deleted: sequence,
        olderColumns: NO_COLUMNS,
      });
    }
    return true;
  }

  /** The sequence value in the table for each of these rows' keys, or null. */
  async #storedSequences(rows: readonly number[]): Promise<Scalar[]> {
    if (this.#sequenceFields.length === 0 || rows.length === 0) return rows.map(() => null);
    const keys = takeBatch(this.#keyBatch, Uint32Array.from(rows));
    const { columns } = await storedValues(
      this.transaction,
      keys,
      this.#sequenceFields,
      this.order.spill,
    );
    return sequencesOf(columns);
  }

  #settleByColumn(rows: readonly number[], before: Tombstone | undefined, stored: Scalar): void {
    const sequences = this.#sequences;
    let [latest, deleted] = [stored, before?.deleted ?? null];
    for (const row of rows) {
      // A delete with no sequence value deletes whatever came before it.
      if (this.#isDelete(row)) deleted = this.#max(deleted, sequences[row] ?? latest);
      else latest = this.#max(latest, sequences[row]);
    }
    const isAfterDelete = (sequence: Scalar) => this.#compare(sequence, deleted) > 0;
    const olderColumns = new Map<string, Scalar>();

    if (isAfterDelete(latest)) {
      const upserts = rows.filter((row) => !this.#isDelete(row) && isAfterDelete(sequences[row]));
      const known = before && this.#compare(before.latest, stored) === 0 ? before : undefined;
      const picks = this.#columns.map((column) => {
        const id = columnId(column.field);
        let setAt = known?.olderColumns.has(id) ? known.olderColumns.get(id)! : stored;
        let pick = KEEP;
        const wasSet = setAt !== null || stored === null;
        if (deleted !== null && wasSet && !isAfterDelete(setAt)) [pick, setAt] = [RESET, null];
        const tiesBefore = column.ties.length;
        for (const row of upserts) {
          const order = gives(column, row) ? this.#compare(sequences[row], setAt) : -1;
          if (order < 0) continue;
          // A tie that a newer change overrides decides nothing.
          if (order > 0) column.ties.length = tiesBefore;
          else column.ties.push([row, pick]);
          [pick, setAt] = [row, sequences[row]];
        }
        if (this.#compare(setAt, latest) < 0) olderColumns.set(id, setAt);
        return pick;
      });
      if (this.#compare(latest, stored) > 0 || picks.some((pick) => pick !== KEEP)) {
        const row = upserts.at(-1) ?? rows[0];
        this.#changes[row] = { row, sequence: latest, picks };
      }
      // Once every column has a newer value, a delete decides nothing, and a replay need not save it.
      if ([...olderColumns.values()].every(isAfterDelete)) deleted = before?.deleted ?? null;
    } else {
      const row = rows.findLast((row) => this.#isDelete(row));
      if (row !== undefined) this.#changes[row] = { row, sequence: deleted };
    }

    const after = { latest: this.#max(latest, deleted), deleted, olderColumns };
    if (this.#differs(after, before)) this.#newTombstones.set(rows[0], after);
  }

  /** Whether `after` says anything that `before` and the table's row do not. */
  #differs(after: Tombstone, before: Tombstone | undefined): boolean {
    const isSame = (a: Scalar, b: Scalar | undefined) => b !== undefined && !this.#compare(a, b);
    // What a tombstone says of columns lapses once a newer whole row has come.
    const isCurrent = before !== undefined && isSame(after.latest, before.latest);
    const [is, was] = [after.olderColumns, isCurrent ? before.olderColumns : NO_COLUMNS];
    return (
      !isSame(after.deleted, before?.deleted ?? null) ||
      is.size !== was.size ||
      [...is].some(([id, setAt]) => !isSame(setAt, was.get(id)))
    );
  }

  async #netSource(): Promise<MergeSource> {
    const changed = new Uint32Array(this.#changes.length);
    let count = 0;
    await inRanges(changed.length, (start, end) => {
      for (let row = start; row < end; row++) if (this.#changes[row]) changed[count++] = row;
    });
    const parts: MergeSource[] = [];
    for (const rows of cutRows(this.source.batch, changed.subarray(0, count))) {
      if (parts.length > 0) await shareEventLoop();
      parts.push(this.#assemble(rows));
    }
    if (parts.length === 1) return parts[0];
    const unify = netFields(this.transaction.state.definition.schema);
    const fields = parts.reduce<Schema>((all, { batch }) => unify(all, batch.fields), []);
    return joinSources(parts, fields);
  }

  #assemble(rows: Uint32Array): MergeSource {
    const { source } = this;
    const changes = Array.from(rows, (row) => this.#changes[row]!);
    const net = takeSource(source, rows);

    let { batch } = net;
    const replace = (field: Field, column: Column) => {
      const { name } = findField(batch.fields, field.name) ?? field;
      batch = withColumn(batch, { name, type: column.type, nullable: true }, column);
      return name;
    };
    this.#sequenceFields.forEach((field, index, { length }) => {
      const values = changes.map(({ sequence }) =>
        length === 1 || sequence === null ? sequence : (sequence as Scalar[])[index],
      );
      replace(field, columnOf(field.type, values));
    });
    if (changes.every(({ picks }) => !picks)) return { ...net, batch };

    // A late delete that clears some columns of a newer row is an update.
    const { marker } = this.order;
    const deletes = changes.map(({ row, picks }) => !picks && this.#isDelete(row));
    if (marker) replace(marker, columnOf(marker.type, deletes));
    const omitted = new Map(net.omitted);
    this.#columns.forEach((column, index) => {
      const picks = Int32Array.from(changes, ({ row, picks }) => {
        return picks ? picks[index] : gives(column, row) ? row : KEEP;
      });
      if (!column.given && !picks.includes(RESET)) return;
      const name = replace(column.field, this.#pickValues(column, picks));
      const kept = Uint8Array.from(picks, (pick) => Number(pick === KEEP));
      if (kept.includes(1)) omitted.set(name, kept);
      else omitted.delete(name);
    });
    return { ...net, batch, omitted };
  }

  #pickValues({ field, given }: ValueColumn, picks: Int32Array): Column {
    const values = given
      ? take(
          columnNamed(this.source.batch, given.name),
          picks.map((pick) => Math.max(pick, KEEP)),
        )
      : constantColumn(field.type, null, picks.length);
    if (field.default === undefined || !picks.includes(RESET)) return values;
    return choose(
      Uint8Array.from(picks, (pick) => Number(pick === RESET)),
      new RowRules(this.transaction.state).defaultColumn(field, picks.length),
      convertColumn(values, field.type, { name: field.name }),
    );
  }
}

/** Each row's sequence value, which is null if all of its columns are. */
function sequencesOf(columns: readonly Column[]): Scalar[] {
  const values = columns.map(scalarsOf);
  if (values.length === 1) return values[0];
  return values[0].map((_, row) => {
    const sequence = values.map((column) => column[row]);
    return sequence.every((value) => value === null) ? null : sequence;
  });
}

function gives({ given, omitted }: ValueColumn, row: number): boolean {
  return given !== undefined && omitted?.[row] !== 1;
}
