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
import { rowsWhere, takeGradually } from "../../columns/gradual.js";
import { KeyIndex } from "../../columns/key-index.js";
import { columnOf, constantColumn } from "../../columns/scalars.js";
import { take } from "../../columns/take.js";
import type { SpillFile } from "../../engine/spill-file.js";
import { choose, RowRules } from "../../engine/row-rules.js";
import { columnId, sequenceType, Tombstones } from "../../engine/tombstones.js";
import type { Tombstone, TombstoneFinder } from "../../engine/tombstones.js";
import type { Transaction } from "../../engine/transaction.js";
import { inRanges, ROWS_PER_STEP, runGradually, type Steps } from "../../runtime/steps.js";
import { LONG } from "../../schema/data-types.js";
import { findField, requireField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { changesByKey, Sequences, type KeyChanges } from "./sequences.js";
import { joinSources, netFields, takeSource, type MergeSource } from "./source.js";
import { storedValues } from "./stored-values.js";
import { refuseDifferingTies, rowsTiedWithTable, Ties } from "./ties.js";

/** In place of a source row: the column keeps the table's value, or goes back to its default. */
const KEEP = -1;
const RESET = -2;
/** What a source row stands for. Any but the first gives the key, and says whether it is deleted. */
const [NO_CHANGE, AS_GIVEN, LATER_DELETE, BY_COLUMN] = [0, 1, 2, 3];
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
  readonly id: string;
  /** Absent if no row has the column. */
  readonly given: Field | undefined;
  readonly omitted: Uint8Array | undefined;
  readonly ties: Ties | undefined;
  /** By row: for a change that is put together by column, the source row that gives this one. */
  picks?: Int32Array;
}

/** The keys and the sequence column of `source` must have the table's types. */
export function netChanges(
  transaction: Transaction,
  source: MergeSource,
  order: ChangeOrder,
): Promise<MergeSource> {
  return new Netting(transaction, source, order).run();
}

class Netting {
  readonly #keyFields: Schema;
  readonly #keys: readonly Column[];
  readonly #sequenceFields: Schema;
  readonly #sequences: Sequences;
  readonly #markers: NumberColumn["values"] | undefined;
  /** Null is below every value. */
  readonly #compare: (a: Scalar, b: Scalar) => number;
  readonly #columns: readonly ValueColumn[];
  /** Those of `#columns` that some row leaves out. */
  readonly #partialColumns: readonly ValueColumn[];
  readonly #store: Tombstones | undefined;
  /** By source row. Each key has at most one change. */
  readonly #changes: Uint8Array;
  /** By source row: a change's sequence value, where that is not the row's own. */
  #netSequences: (Scalar | undefined)[] | undefined;
  #isAllAsGiven = true;
  readonly #newTombstones = { rows: [] as number[], values: [] as Tombstone[] };
  #workSincePause = 0;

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
    this.#compare = scalarComparator(sequence.length > 0 ? sequenceType(sequence) : LONG);
    this.#sequences = new Sequences(sequence.map(columnFor));
    this.#changes = new Uint8Array(batch.length);
    this.#columns = schema
      .filter((field) => !sequence.includes(field) && !this.#keyFields.includes(field))
      .filter(({ generated, identity }) => generated === undefined && !identity)
      .map((field) => {
        const given = findField(batch.fields, field.name);
        const ties = given && new Ties(field, columnFor(given));
        const mask = given && omitted.get(given.name);
        return { field, id: columnId(field), given, omitted: mask, ties };
      });
    this.#partialColumns = this.#columns.filter(({ given, omitted }) => !given || omitted);
    const columns = { keys: this.#keyFields, sequence };
    this.#store = sequence.length > 0 ? new Tombstones(transaction, columns) : undefined;
  }

  async run(): Promise<MergeSource> {
    const index = new KeyIndex();
    const ids = await index.addGradually(this.#keys);
    await this.#refuseUnordered();
    const keys = await changesByKey(ids, index.size, this.#sequences, (row) => this.#isDelete(row));
    const tombstoneOf: TombstoneFinder =
      (await this.#store?.find(index, await this.#oldestThatCounts())) ?? (() => undefined);

    const tiesWithTable = await this.#tieTest();
    const open = await rowsWhere(index.size, (key) => {
      const row = keys.newest[key];
      // A tie is seen only when the key is settled by column.
      if (keys.isTied[key] || keys.hasNull[key] || tiesWithTable(row)) return true;
      return !this.#settleByNewest(row, tombstoneOf(key));
    });
    await this.#settleOpen(open, keys, tombstoneOf);
    await this.#refuseTies();
    this.#passOnTombstones();
    await this.#store?.save();
    return this.#netSource();
  }

  get #keyBatch(): Batch {
    return { fields: this.#keyFields, columns: this.#keys, length: this.source.batch.length };
  }

  async #tieTest(): Promise<(row: number) => boolean> {
    const field = this.#sequenceFields.at(0);
    if (!field) return () => false;
    const [column] = this.#sequences.columns;
    return rowsTiedWithTable(this.transaction, this.#keyBatch, field, column, this.order.spill);
  }

  async #refuseTies(): Promise<void> {
    const { sequenceBy, spill } = this.order;
    const ties = this.#columns.flatMap(({ ties }) => (ties?.count ? ties : []));
    const source = { keys: this.#keyBatch, inputRows: this.source.inputRows, sequenceBy, spill };
    await refuseDifferingTies(this.transaction, ties, source);
  }

  #isDelete(row: number): boolean {
    return this.#markers?.[row] === 1;
  }

  #isWhole(row: number): boolean {
    return this.#isDelete(row) || this.#partialColumns.every((column) => gives(column, row));
  }

  #max(a: Scalar, b: Scalar): Scalar {
    return this.#compare(a, b) < 0 ? b : a;
  }

  /** Only a delete may lack a sequence value, and then all of it. */
  #refuseUnordered(): Promise<void> {
    const sequences = this.#sequences;
    return inRanges(this.#changes.length, (start, end) => {
      for (let row = start; row < end; row++) {
        const index = sequences.firstNull(row);
        if (index < 0 || (this.#isDelete(row) && sequences.isNull(row))) continue;
        throw this.#unordered(row, index);
      }
    });
  }

  #unordered(sourceRow: number, index: number): VarveError {
    const [row, column] = [this.source.inputRows[sourceRow], this.order.sequenceBy[index]];
    const message = `Row ${row} has no value for "${column}", which orders the changes.`;
    return new VarveError("INVALID_VALUE", message, { details: { row, column } });
  }

  /** Whole rows and deletes supersede the tombstones that are older than all of them. */
  async #oldestThatCounts(): Promise<Scalar | undefined> {
    const sequences = this.#sequences;
    let oldest = this.#changes.length > 0 ? 0 : -1;
    await inRanges(this.#changes.length, (start, end) => {
      for (let row = start; row < end && oldest >= 0; row++) {
        if (sequences.isNull(row) || !this.#isWhole(row)) oldest = -1;
        else if (sequences.compareRows(row, oldest) < 0) oldest = row;
      }
    });
    return oldest < 0 ? undefined : sequences.at(oldest);
  }

  /** Gives false if `row`, the key's newest change, is not all that counts. */
  #settleByNewest(row: number, tombstone: Tombstone | undefined): boolean {
    if (!this.#isWhole(row)) return false;
    if (!tombstone && !this.#isDelete(row)) {
      this.#changes[row] = AS_GIVEN;
      return true;
    }
    const sequence = this.#sequences.at(row);
    const isNewerThan = (other: Scalar = null) => this.#compare(sequence, other) > 0;
    if (tombstone?.olderColumns.size && !isNewerThan(tombstone.latest)) return false;
    if (this.#isDelete(row) || isNewerThan(tombstone?.deleted)) this.#changes[row] = AS_GIVEN;
    if (this.#isDelete(row) && isNewerThan(tombstone?.deleted)) {
      this.#addTombstone(row, { latest: sequence, deleted: sequence, olderColumns: NO_COLUMNS });
    }
    return true;
  }

  #addTombstone(row: number, tombstone: Tombstone): void {
    const { rows, values } = this.#newTombstones;
    values.push(tombstone);
    if (rows.push(row) * (1 + tombstone.olderColumns.size) >= ROWS_PER_STEP / 4) {
      this.#passOnTombstones();
    }
  }

  #passOnTombstones(): void {
    const rows = new Uint32Array(this.#newTombstones.rows.splice(0));
    const keys = this.#keys.map((key) => take(key, rows));
    const values = this.#newTombstones.values.splice(0);
    this.#store?.add(keys, values);
  }

  async #settleOpen(open: Uint32Array, keys: KeyChanges, tombstoneOf: TombstoneFinder) {
    if (open.length === 0) return;
    const firstRows = new Uint32Array(open.length);
    await inRanges(open.length, (start, end) => {
      for (let i = start; i < end; i++) firstRows[i] = keys.first[open[i]];
    });
    const storedAt = await this.#storedSequences(firstRows);
    const { length } = this.#changes;
    for (const column of this.#columns) {
      column.picks = new Int32Array(length);
      await shareEventLoop();
    }
    const settle = (i: number) =>
      this.#settleByColumn(firstRows[i], keys.next, tombstoneOf(open[i]), storedAt(i));
    function* steps(): Steps<void> {
      for (let i = 0; i < open.length; i++) yield* settle(i);
    }
    await runGradually(steps());
  }

  /** Gives the sequence value in the table, or null, for the key of each of `rows`, by its index. */
  async #storedSequences(rows: Uint32Array): Promise<(index: number) => Scalar> {
    const fields = this.#sequenceFields;
    if (fields.length === 0) return () => null;
    const keys = await takeGradually(this.#keyBatch, rows);
    const { columns } = await storedValues(this.transaction, keys, fields, this.order.spill);
    return new Sequences(columns).at;
  }

  /** Counts a piece of work. One key may have any number of changes, so keys are no measure. */
  #isPauseDue(): boolean {
    return ++this.#workSincePause % (ROWS_PER_STEP / 4) === 0;
  }

  /** The key's rows are `first`, and those that follow it through `next`. */
  *#settleByColumn(
    first: number,
    next: Int32Array,
    before: Tombstone | undefined,
    stored: Scalar,
  ): Steps<void> {
    let [latest, deleted, lastDelete] = [stored, before?.deleted ?? null, -1];
    const upserts: { row: number; sequence: Scalar }[] = [];
    for (let row = first; row >= 0; row = next[row]) {
      const sequence = this.#sequences.at(row);
      if (this.#isDelete(row)) {
        // A delete with no sequence value deletes whatever came before it.
        deleted = this.#max(deleted, sequence ?? latest);
        lastDelete = row;
      } else {
        latest = this.#max(latest, sequence);
        upserts.push({ row, sequence });
      }
      if (this.#isPauseDue()) yield;
    }
    const isAfterDelete = (sequence: Scalar) => this.#compare(sequence, deleted) > 0;
    const olderColumns = new Map<string, Scalar>();

    if (isAfterDelete(latest)) {
      const changeRow = upserts.findLast(({ sequence }) => isAfterDelete(sequence))?.row ?? first;
      const known = before && this.#compare(before.latest, stored) === 0 ? before : undefined;
      let isChanged = this.#compare(latest, stored) > 0;
      for (const column of this.#columns) {
        const { id, ties } = column;
        let setAt = known?.olderColumns.has(id) ? known.olderColumns.get(id)! : stored;
        let pick = KEEP;
        const wasSet = setAt !== null || stored === null;
        if (deleted !== null && wasSet && !isAfterDelete(setAt)) [pick, setAt] = [RESET, null];
        const tiesBefore = ties?.count ?? 0;
        for (let i = 0; ties && i < upserts.length; i++) {
          if (this.#isPauseDue()) yield;
          const { row, sequence } = upserts[i];
          if (!gives(column, row) || !isAfterDelete(sequence)) continue;
          const order = this.#compare(sequence, setAt);
          if (order < 0) continue;
          // A tie that a newer change overrides decides nothing.
          if (order > 0) ties.count = tiesBefore;
          else ties.add(row, pick);
          pick = row;
          setAt = sequence;
        }
        if (this.#compare(setAt, latest) < 0) olderColumns.set(id, setAt);
        column.picks![changeRow] = pick;
        isChanged ||= pick !== KEEP;
        if (this.#isPauseDue()) yield;
      }
      if (isChanged) this.#change(changeRow, BY_COLUMN, latest);
      // Once every column has a newer value, a delete decides nothing, and a replay need not save it.
      if ([...olderColumns.values()].every(isAfterDelete)) deleted = before?.deleted ?? null;
    } else if (lastDelete >= 0) {
      this.#change(lastDelete, LATER_DELETE, deleted);
    }

    const after = { latest: this.#max(latest, deleted), deleted, olderColumns };
    if (this.#differs(after, before)) this.#addTombstone(first, after);
  }

  #change(row: number, kind: number, sequence: Scalar): void {
    this.#changes[row] = kind;
    this.#isAllAsGiven = false;
    if (Object.is(sequence, this.#sequences.at(row))) return;
    (this.#netSequences ??= new Array<Scalar>(this.#changes.length))[row] = sequence;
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
    const changes = this.#changes;
    const changed = await rowsWhere(changes.length, (row) => changes[row] !== NO_CHANGE);
    if (changed.length === changes.length && this.#isAllAsGiven) return this.source;
    const parts: MergeSource[] = [];
    for (const rows of cutRows(this.source.batch, changed, undefined, ROWS_PER_STEP / 4)) {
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
    const changes = this.#changes;
    const net = takeSource(source, rows);
    if (rows.every((row) => changes[row] === AS_GIVEN)) return net;

    let { batch } = net;
    const replace = (field: Field, column: Column) => {
      const { name } = findField(batch.fields, field.name) ?? field;
      batch = withColumn(batch, { name, type: column.type, nullable: true }, column);
      return name;
    };
    const sequences = Array.from(rows, (row) => {
      const sequence = this.#netSequences?.[row];
      return sequence === undefined ? this.#sequences.at(row) : sequence;
    });
    this.#sequenceFields.forEach((field, index, { length }) => {
      const values = sequences.map((sequence) =>
        length === 1 || sequence === null ? sequence : (sequence as Scalar[])[index],
      );
      replace(field, columnOf(field.type, values));
    });
    if (rows.every((row) => changes[row] !== BY_COLUMN)) return { ...net, batch };

    // A late delete that clears some columns of a newer row is an update.
    const { marker } = this.order;
    const deletes = Array.from(rows, (row) => changes[row] !== BY_COLUMN && this.#isDelete(row));
    if (marker) replace(marker, columnOf(marker.type, deletes));
    const omitted = new Map(net.omitted);
    this.#columns.forEach((column) => {
      const picks = new Int32Array(rows).map((row) =>
        changes[row] === BY_COLUMN ? column.picks![row] : gives(column, row) ? row : KEEP,
      );
      if (!column.given && !picks.includes(RESET)) return;
      const name = replace(column.field, this.#pickValues(column, picks));
      const kept = new Uint8Array(picks.length).map((_, at) => Number(picks[at] === KEEP));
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

function gives({ given, omitted }: ValueColumn, row: number): boolean {
  return given !== undefined && omitted?.[row] !== 1;
}
