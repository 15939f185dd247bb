/**
 * Rewrites a large file with its edits in place, and encodes as little of it as it can.
 *
 * - A row group without edits is copied as it is.
 * - In one whose rows are only updated, the column chunks that keep every value are copied.
 * - One that loses rows is decoded and encoded whole.
 *
 * Updated rows keep their place, so a file that was in the order of a key stays so.
 */
import { shareEventLoop } from "#storage";
import { batchBytes, selectColumns } from "../columns/batch.js";
import type { Batch, Column, Scalar } from "../columns/column.js";
import { differingRows } from "../columns/differing-rows.js";
import { positionsBetween, unionPositions } from "../columns/positions.js";
import { replaceRows } from "../columns/replace-rows.js";
import { constantColumn } from "../columns/scalars.js";
import { slice } from "../columns/slice.js";
import { take } from "../columns/take.js";
import { Loan, type Allocate } from "../data-files/byte-pool.js";
import { readAhead, streamGroup } from "../data-files/file-reader.js";
import type { FileProjection, FileReader } from "../data-files/file-reader.js";
import { deletedRows } from "../engine/deleted-rows.js";
import { trackingFields } from "../engine/row-tracking.js";
import type { Transaction } from "../engine/transaction.js";
import type { DataFile, RowPositions, WrittenFile } from "../format/data-file.js";
import { openDataFile } from "../format/file-formats.js";
import type { WriteLayout } from "../format/table-state.js";
import { settings } from "../runtime/settings.js";

const MIB = 2 ** 20;
/** The rows of smaller files are quick to encode, and are better joined into one file. */
const SMALLEST_FILE = 2 * MIB;
const MOST_GROUP_BYTES = 128 * MIB;
/** A step holds a whole row group, and fresh memory for more of them costs more than it saves. */
const GROUPS_AHEAD = 2;

/** New values for some rows, in the columns that may have changed. */
interface Update {
  readonly positions: RowPositions;
  readonly columns: ReadonlyMap<string, Column>;
}

/** Either rows to encode, or a row group to copy with other values in some of its columns. */
type Step =
  | { readonly rows: Batch }
  | { readonly group: number; readonly changed: Batch[]; readonly loan: Loan };

export class FilePatch {
  readonly #updates: Update[] = [];
  readonly #projection: FileProjection;

  private constructor(
    private readonly transaction: Transaction,
    private readonly layout: WriteLayout,
    private readonly file: DataFile,
    private readonly opened: FileReader,
    private readonly partition: readonly Scalar[],
  ) {
    const matchBy = transaction.state.matchColumnsBy;
    this.#projection = opened.project(layout.storedFields, { matchBy, constants: file.constants });
  }

  /** Returns undefined if the file's rows have to be written anew. */
  static async open(transaction: Transaction, file: DataFile): Promise<FilePatch | undefined> {
    const { state, view, signal } = transaction;
    if (file.size < SMALLEST_FILE || trackingFields(state).length > 0) return undefined;
    const layout = state.writeLayout();
    const partition = layout.partitionOf(file);
    if (!partition || layout.sortOrder) return undefined;
    const opened = await openDataFile(view.folder, file, { signal, cache: true });
    if (!opened.copyable?.(layout.storedFields, { matchBy: state.matchColumnsBy }))
      return undefined;
    return new FilePatch(transaction, layout, file, opened, partition);
  }

  /** Whether whole rows with these values may stay in the file's partition. */
  canHold(positions: RowPositions, rows: Batch): boolean {
    const keys = this.layout.partitionColumns(rows);
    const own = keys.map(({ type }, i) => constantColumn(type, this.partition[i], rows.length));
    const ascends = positions.every((position, i) => i === 0 || positions[i - 1] < position);
    return ascends && !differingRows(own, keys, rows.length).includes(1);
  }

  /** `values` need hold only the columns that may have changed. */
  update(positions: RowPositions, values: Batch): void {
    const columns = new Map(values.fields.map(({ name }, i) => [name, values.columns[i]]));
    this.#updates.push({ positions, columns });
  }

  /** Writes the new file, without the rows at `dropped` and those that were deleted before. */
  async write(dropped: RowPositions): Promise<WrittenFile[]> {
    const { transaction, layout, opened, partition } = this;
    const { view, signal } = transaction;
    const gone = unionPositions(await deletedRows(view, this.file, { signal, opened }), dropped);
    const sink = transaction.openSink({ layout, partition, targetFileSize: Infinity });
    const groups = opened.rowGroups.map((_, i) => this.#steps(i, gone));
    for await (const step of readAhead(groups, GROUPS_AHEAD)) {
      if ("rows" in step) await sink.write(step.rows);
      else {
        await sink.copyGroup(opened, step.group, step.changed);
        step.loan.settle({ keep: false });
      }
    }
    return sink.close();
  }

  async *#steps(group: number, gone: RowPositions): AsyncGenerator<Step> {
    const { firstRow, rowCount } = this.opened.rowGroups[group];
    const within = (positions: RowPositions) =>
      positionsBetween(positions, firstRow, firstRow + rowCount);
    const drop = within(gone);
    if (drop.length === rowCount) return;
    const updates = this.#updates.filter(({ positions }) => within(positions).length > 0);
    const loan = new Loan();
    const changed = drop.length === 0 && (await this.#changedColumns(group, updates, loan));
    if (changed) {
      yield { group, changed, loan };
      return;
    }
    loan.settle({ keep: false });
    const options = { drop, positions: true, signal: this.transaction.signal };
    for await (const { batch, positions } of streamGroup(this.#projection, group, options)) {
      yield { rows: await applyUpdates(batch, positions!, updates) };
    }
  }

  /** The whole of each column in which a value changes, or undefined if they are too large to hold. */
  async #changedColumns(
    group: number,
    updates: readonly Update[],
    { allocate }: Loan,
  ): Promise<Batch[] | undefined> {
    const names = this.layout.storedFields.map(({ name }) => name);
    const output = names.filter((name) => updates.some(({ columns }) => columns.has(name)));
    if (output.length === 0) return [];
    const changed = new Set<string>();
    const batches: Batch[] = [];
    let room = Math.min(MOST_GROUP_BYTES, settings().memoryLimit / 16);
    const options = { output, arena: allocate, positions: true, signal: this.transaction.signal };
    for await (const { batch, positions } of streamGroup(this.#projection, group, options)) {
      const updated = await applyUpdates(batch, positions!, updates, changed, allocate);
      if ((room -= batchBytes(updated)) < 0) return undefined;
      batches.push(updated);
    }
    const kept = output.filter((name) => changed.has(name));
    return kept.length > 0 ? batches.map((batch) => selectColumns(batch, kept)) : [];
  }
}

/** The name of each column in which a value really differs is added to `changed`. */
async function applyUpdates(
  batch: Batch,
  positions: RowPositions,
  updates: readonly Update[],
  changed = new Set<string>(),
  allocate?: Allocate,
): Promise<Batch> {
  const columns = [...batch.columns];
  for (const update of updates) {
    const own = positionsBetween(update.positions, positions[0], positions.at(-1)! + 1);
    if (own.length === 0) continue;
    const first = update.positions.indexOf(own[0]);
    const rows = rowsAt(positions, own);
    for (const [i, { name }] of batch.fields.entries()) {
      const all = update.columns.get(name);
      if (!all) continue;
      await shareEventLoop();
      const values = slice(all, first, first + own.length);
      if (!changed.has(name)) {
        if (!differingRows([take(columns[i], rows)], [values], rows.length).includes(1)) continue;
        changed.add(name);
      }
      columns[i] = replaceRows(columns[i], rows, values, allocate);
    }
  }
  return { ...batch, columns };
}

/** Where each of `wanted` is among `positions`. Both ascend. */
function rowsAt(positions: RowPositions, wanted: RowPositions): Uint32Array {
  let row = 0;
  return wanted.map((position) => (row = positions.indexOf(position, row)));
}
