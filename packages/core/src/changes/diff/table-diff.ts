import { VarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import { columnOf, scalarsOf } from "../../columns/scalars.js";
import { take } from "../../columns/take.js";
import { BatchStream } from "../../engine/batch-stream.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { checkNames } from "../../runtime/options.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { field, isOrderable, STRING } from "../../schema/data-types.js";
import { findField, requireField } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { Field, Schema } from "../../schema/types.js";
import { comparedColumns, readCompared, schemaChanges } from "./compared-columns.js";
import type { ComparedColumn, SchemaChange } from "./compared-columns.js";
import { DifferingFiles } from "./differing-files.js";
import { netRows, sortedBy, weighted, weightsOf, withoutFirstColumn } from "./net-rows.js";
import { pairRows, type RowPairs } from "./pair-rows.js";

export interface ComparisonOptions extends LongCallOptions {
  /** The columns that identify a row. A changed row is then one `update`, with old and new values. */
  key?: readonly string[];
  /** Compares only these columns, beside the key. */
  columns?: readonly string[];
  /** With "date", rows hold timestamps as Dates, which drop microseconds. */
  timestamps?: "string" | "date";
}

export interface DiffSummary {
  fromVersion: number;
  toVersion: number;
  rowsAdded: number;
  rowsRemoved: number;
  /** Always 0 without a key, where a changed row is one removed and one added. */
  rowsChanged: number;
  schemaChanges: SchemaChange[];
}

type Side = "before" | "after";

/**
 * The difference between two versions of a table. Iterate it for the rows.
 *
 * @example
 * ```ts
 * for await (const row of await orders.diff({ from: 3, key: ["id"] })) console.log(row);
 * ```
 */
export class TableDiff extends BatchStream<Record<string, unknown>> {
  readonly fromVersion: number;
  readonly toVersion: number;
  readonly schemaChanges: readonly SchemaChange[];
  readonly #views: Record<Side, TableView>;
  readonly #options: ComparisonOptions;
  /** The key's columns come first. */
  readonly #columns: readonly ComparedColumn[];
  readonly #keyLength: number;
  readonly #fields: Schema;

  /** @internal */
  constructor(before: TableView, after: TableView, options: ComparisonOptions) {
    super(options);
    const [older, newer] = [before.state.definition.schema, after.state.definition.schema];
    const key = namedFields("key", options.key, newer) ?? [];
    const others = namedFields("columns", options.columns, newer) ?? newer;
    const all = comparedColumns(older, newer);
    this.#columns = [...new Set([...key, ...others])].map((each) => all[newer.indexOf(each)]);
    this.#keyLength = key.length;
    const fields = this.#columns.map((column) => column.field);
    fields.slice(0, key.length).forEach(requireKeyType);
    this.#fields = resultFields(fields, key.length);
    this.#views = { before, after };
    this.#options = options;
    this.fromVersion = before.state.version;
    this.toVersion = after.state.version;
    this.schemaChanges = schemaChanges(older, newer);
  }

  /**
   * Gives the columns of the result.
   *
   * @example
   * ```ts
   * const names = (await diff.schema()).map((field) => field.name);
   * ```
   */
  async schema(): Promise<Schema> {
    return this.#fields;
  }

  /**
   * Counts the differences.
   *
   * @example
   * ```ts
   * const { rowsAdded, rowsRemoved, rowsChanged } = await diff.summary();
   * ```
   */
  async summary(): Promise<DiffSummary> {
    const counts = { insert: 0, delete: 0, update: 0 };
    for await (const { columns } of this.columnBatches()) {
      for (const type of scalarsOf(columns[0])) counts[type as keyof typeof counts]++;
    }
    return {
      fromVersion: this.fromVersion,
      toVersion: this.toVersion,
      rowsAdded: counts.insert,
      rowsRemoved: counts.delete,
      rowsChanged: counts.update,
      schemaChanges: [...this.schemaChanges],
    };
  }

  /** @internal */
  async *columnBatches(): AsyncGenerator<Batch> {
    const { signal } = this.#options;
    const filesOf = async (side: Side) =>
      (await this.#views[side].state.planFiles(undefined, { signal })).files;
    const differing = new DifferingFiles(
      this.#views,
      await filesOf("before"),
      await filesOf("after"),
    );
    const mayCancel = differing.files.before.length > 0 && differing.files.after.length > 0;
    const stored = this.#read(differing);
    const rows = mayCancel ? netRows(stored, signal) : stored;
    if (this.#keyLength > 0) {
      const key = Array.from({ length: this.#keyLength }, (_, index) => index + 1);
      for await (const pairs of pairRows(sortedBy(rows, [...key, 0], signal), key)) {
        yield this.#sideBySide(pairs);
      }
      return;
    }
    // The first column is often a key, so this puts a row's old and new values next to each other.
    const isSorted = mayCancel && isOrderable(this.#columns[0].field.type);
    for await (const batch of isSorted ? sortedBy(rows, [1, 0], signal) : rows) {
      const types = Array.from(weightsOf(batch), (weight) => (weight < 0 ? "delete" : "insert"));
      const columns = [columnOf(STRING, types), ...withoutFirstColumn(batch).columns];
      yield { fields: this.#fields, columns, length: batch.length };
    }
  }

  async *#read(differing: DifferingFiles): AsyncGenerator<Batch> {
    const { signal, onProgress } = this.#options;
    const total = differing.files.before.length + differing.files.after.length;
    let done = 0;
    const onFile = () => onProgress?.({ phase: "comparing", unit: "files", done: ++done, total });
    for (const side of ["before", "after"] as const) {
      const files = differing.rows(side, onFile, signal);
      const request = { columns: this.#columns, side };
      for await (const batch of readCompared(this.#views[side], files, request, signal)) {
        yield weighted(batch, new Float64Array(batch.length).fill(side === "before" ? -1 : 1));
      }
    }
  }

  #sideBySide({ batch, before, after }: RowPairs): Batch {
    const types = Array.from(before, (row, at) =>
      row < 0 ? "insert" : after[at] < 0 ? "delete" : "update",
    );
    const either = before.map((row, at) => Math.max(row, after[at]));
    const values = batch.columns.flatMap((column, index) =>
      index < this.#keyLength ? take(column, either) : [take(column, before), take(column, after)],
    );
    const columns = [columnOf(STRING, types), ...values];
    return { fields: this.#fields, columns, length: types.length };
  }
}

function namedFields(option: string, names: readonly string[] | undefined, schema: Schema) {
  checkNames(option, names);
  if (names?.length === 0) throw new VarveError("INVALID_ARGUMENT", `${option} names no column.`);
  return names && [...new Set(names.map((name) => requireField(schema, name)))];
}

function requireKeyType({ name, type }: Field): void {
  if (isOrderable(type)) return;
  throw new VarveError("INVALID_ARGUMENT", `${name} is ${typeToString(type)}, so it is no key.`);
}

/** The table's own names stay, and an added name that is taken gains underscores. */
function resultFields(compared: Schema, keyLength: number): Schema {
  const own = keyLength > 0 ? compared.slice(0, keyLength) : compared;
  const taken = [...own];
  const added = (name: string, type: Field["type"]): Field => {
    if (findField(taken, name)) return added(`_${name}`, type);
    taken.push(field(name, type));
    return taken.at(-1)!;
  };
  const pairs = compared
    .slice(own.length)
    .flatMap(({ name, type }) => [added(`old_${name}`, type), added(`new_${name}`, type)]);
  return [added("_change_type", STRING), ...own, ...pairs];
}
