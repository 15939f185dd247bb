/**
 * Reads a row group's selected rows. A filter's columns are decoded first, and the other columns
 * only around the rows that pass, so their pages are not even fetched while no row does.
 */
import { batchBytes } from "../../columns/batch.js";
import type { Column } from "../../columns/column.js";
import { concat } from "../../columns/concat.js";
import { positionsBetween } from "../../columns/positions.js";
import { slice } from "../../columns/slice.js";
import { take } from "../../columns/take.js";
import { chooseRows, selectRows } from "../../data-files/select-rows.js";
import type { RowSelection, SelectedRows } from "../../data-files/select-rows.js";
import { concatBytes, Loan, type Allocate } from "../../data-files/byte-pool.js";
import { bytesOf } from "../../columns/arrow/values.js";
import type { ColumnCondition } from "../../expression/statistics.js";
import type { Sieve } from "../../runtime/addon.js";
import type { ColumnPlan } from "./column-plan.js";
import { batchLimit } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import {
  ColumnsReader,
  ENOUGH_ROWS,
  type GroupSource,
  type RowsReader,
  type SomeRows,
} from "./columns-reader.js";
import { nativeReader } from "./native-reader.js";
import { sieveOf } from "./sieve.js";

export interface GroupRead extends GroupSource {
  readonly firstRow: number;
  /** One for each of the selection's fields. */
  readonly plans: readonly ColumnPlan[];
  readonly selection: RowSelection;
  readonly arena: Allocate | undefined;
  /** Holds for every row that the filter accepts. */
  readonly condition: ColumnCondition | undefined;
}

/** Rows that passed the filter, and the range from the first to the last of them. */
interface Passed extends SomeRows {
  /** Those rows of the filter's columns that are also output, by field. */
  readonly columns: ReadonlyMap<number, Column>;
}

export function readGroup(read: GroupRead): AsyncGenerator<SelectedRows> {
  const { filter, keep, drop } = read.selection;
  const parts = filter ? readFiltered(read, filter.columns) : readUnfiltered(read);
  return (filter ?? keep ?? drop) ? joinSmall(parts) : parts;
}

function readerOf(
  read: GroupRead,
  fields: readonly number[],
  allocate?: Allocate,
  sieve?: Sieve,
): RowsReader {
  const plans = fields.map((field) => read.plans[field]);
  return nativeReader(read, plans, allocate, sieve) ?? new ColumnsReader(read, plans, allocate);
}

async function* readUnfiltered(read: GroupRead): AsyncGenerator<SelectedRows> {
  const { selection, firstRow, ranges } = read;
  const fields = [...new Set(selection.output)];
  const places = new Map(fields.map((field, i) => [field, i]));
  const loan = (selection.keep ?? selection.drop) && new Loan();
  const reader = readerOf(read, fields, loan?.allocate ?? read.arena);
  for await (const { start, end, columns } of reader.read(ranges)) {
    const column = (field: number) => columns[places.get(field)!];
    const selected = selectRows(selection, firstRow + start, end - start, column);
    loan?.settle({ keep: selected?.length === end - start });
    if (selected) yield selected;
  }
}

async function* readFiltered(read: GroupRead, tested: readonly number[]) {
  const { output, positions } = read.selection;
  const others = [...new Set(output)].filter((field) => !tested.includes(field));
  const places = new Map(others.map((field, i) => [field, i]));
  const loan = new Loan();
  for await (const part of readerOf(read, others, loan.allocate).read(passingRows(read, tested))) {
    const { request, start, end } = part;
    const rows = request.rows && positionsBetween(request.rows, start, end);
    const length = rows?.length ?? end - start;
    if (length === 0) {
      loan.settle({ keep: false });
      continue;
    }
    const local = rows?.map((row) => row - start);
    const toTake = part.rows ? undefined : local;
    const before = rows ? request.rows.indexOf(rows[0]) : start - request.start;
    const columnOf = (field: number) => {
      const passed = request.columns.get(field);
      if (passed) return slice(passed, before, before + length);
      const column = part.columns[places.get(field)!];
      return toTake ? take(column, toTake) : column;
    };
    const positionOf = (_: number, i: number) => read.firstRow + start + (local ? local[i] : i);
    const columns = output.map(columnOf);
    loan.settle({ keep: !toTake });
    yield {
      columns,
      length,
      positions: positions ? new Uint32Array(length).map(positionOf) : undefined,
    };
  }
}

async function* passingRows(read: GroupRead, tested: readonly number[]): AsyncGenerator<Passed> {
  const { selection, firstRow, ranges } = read;
  const kept = tested.filter((field) => selection.output.includes(field));
  const loan = new Loan();
  const reader = readerOf(read, tested, loan.allocate, sieveFor(read, tested));
  for await (const { start, end, rows: sieved, columns } of reader.read(ranges)) {
    const column = (field: number) => columns[tested.indexOf(field)];
    const local = chooseRows(selection, firstRow + start, sieved?.length ?? end - start, column);
    const passed = new Map(kept.map((f) => [f, local ? take(column(f), local) : column(f)]));
    loan.settle({ keep: !local && kept.length > 0 });
    if (local?.length === 0) continue;
    const rows = local?.map((row) => (sieved ? sieved[row] : start + row)) ?? sieved;
    yield {
      start: rows ? rows[0] : start,
      end: rows ? rows[rows.length - 1] + 1 : end,
      rows,
      columns: passed,
    };
  }
}

/** `chooseRows` finds kept and dropped rows by their places, so it must then be given every row. */
function sieveFor({ selection, plans, condition }: GroupRead, tested: readonly number[]) {
  if (tested.length !== 1 || !condition || selection.keep || selection.drop) return undefined;
  return sieveOf(selection.fields[tested[0]].name, plans[tested[0]], condition);
}

/** A batch costs about as much as some thousand rows, wherever it goes next. */
async function* joinSmall(parts: AsyncIterable<SelectedRows>): AsyncGenerator<SelectedRows> {
  let waiting: SelectedRows[] = [];
  let [rows, bytes] = [0, 0];
  const isLarge = (length: number, size: number) =>
    length >= ENOUGH_ROWS / 2 || size >= batchLimit() / 2;
  const flush = () => {
    const joined = join(waiting);
    [waiting, rows, bytes] = [[], 0, 0];
    return joined;
  };
  for await (const part of parts) {
    const size = batchBytes({ fields: [], ...part });
    if (waiting.length > 0 && isLarge(part.length, size)) yield flush();
    waiting.push(part);
    if (isLarge((rows += part.length), (bytes += size))) yield flush();
  }
  if (waiting.length > 0) yield flush();
}

function join(parts: readonly SelectedRows[]): SelectedRows {
  const [first] = parts;
  if (parts.length === 1) return first;
  const positions = first.positions && concatBytes(parts.map((part) => bytesOf(part.positions!)));
  return {
    columns: first.columns.map((_, i) => concat(parts.map(({ columns }) => columns[i]))),
    length: sumOf(parts, ({ length }) => length),
    positions: positions && new Uint32Array(positions.buffer),
  };
}
