import { isVarveError, VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { columnNamed, compactBatch, selectColumns, withColumn } from "../columns/batch.js";
import type { Batch, Column, NumberColumn } from "../columns/column.js";
import { cutRows } from "../columns/cut.js";
import { refuseEmptyValues } from "../columns/empty-values.js";
import { rowsWhere } from "../columns/gradual.js";
import { KeyIndex } from "../columns/key-index.js";
import { constantColumn } from "../columns/scalars.js";
import { jsonEncoder } from "../columns/to-json.js";
import { RowRules } from "../engine/row-rules.js";
import type { Operation } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import { bindPredicate } from "../expression/bind.js";
import { matchingRows } from "../expression/evaluate.js";
import { quoteName, type ExpressionInput } from "../expression/sql.js";
import type { TableState } from "../format/table-state.js";
import { asArray, checkNames } from "../runtime/options.js";
import { inRanges } from "../runtime/steps.js";
import { BOOLEAN, field, VOID } from "../schema/data-types.js";
import { findField, parsePath, requireField } from "../schema/lookup.js";
import { hasType } from "../schema/typed-fields.js";
import type { Field, Schema } from "../schema/types.js";
import { copiedColumns, refuseUnusedColumns } from "./merge/clauses.js";
import { addSourceColumns, merge, sourceLoader } from "./merge/merge.js";
import { netChanges, type ChangeOrder } from "./merge/net-changes.js";
import { columnsRead, scopeOf, sideBySide } from "./merge/sides.js";
import { joinSources, netFields, takeSource, withTableTypes } from "./merge/source.js";
import type { MergeSource } from "./merge/source.js";
import { holdSource, mapSource, partsByKey, sampleOf } from "./merge/spilled-source.js";
import { SpilledSource, type Source } from "./merge/spilled-source.js";
import type { InputOptions } from "./store-rows.js";
import { refuseMissingKeys, refusePartialRows } from "./upsert-checks.js";

export interface UpsertSpec<Key extends string = string> extends InputOptions {
  /** The key columns. */
  on: readonly Key[];
  /** Marks the source rows that delete their key. Such a row needs no other column. */
  deleteWhen?: ExpressionInput;
  /**
   * A column that orders the changes to a key, or several, of which the later ones break ties. The
   * result does not depend on how the changes arrive.
   */
  sequenceBy?: string | readonly string[];
  /** Replaces keys without reading the table, through Iceberg's equality deletes. */
  equalityDeletes?: boolean;
}

const IS_MARKER = field("__varve_is_delete", BOOLEAN, false);

/**
 * With `isStream`, the rows are cut from a stream at any point. So a key may have several, which
 * apply in order, and all of them may lack the column that `deleteWhen` reads.
 */
export function upsert(input: unknown, spec: UpsertSpec, { isStream = false } = {}): Operation {
  const { on, deleteWhen, sequenceBy, equalityDeletes, ...options } = spec;
  checkNames("on", on);
  if (!on?.length) throw new VarveError("INVALID_ARGUMENT", "on must give the key columns.");
  if (equalityDeletes) return upsertByEqualityDeletes(input, spec);

  const marker = `source.${IS_MARKER.name}`;
  const sequence = sequenceNames(sequenceBy);
  const isNewer = sequenceBy === undefined ? undefined : isNotOlder(sequence);
  const deletes = { when: isNewer ? `${marker} AND ${isNewer}` : marker, delete: true } as const;
  const updates = { when: isNewer, update: "*" } as const;
  const clauses =
    deleteWhen === undefined
      ? { whenMatched: updates, whenNotMatched: { insert: "*" as const } }
      : {
          whenMatched: [deletes, updates],
          whenNotMatched: { when: `NOT ${marker}`, insert: "*" as const },
        };
  async function prepare(read: Source, transaction: Transaction): Promise<Source> {
    const { state } = transaction;
    const source = await mapSource(read, (part) => asChanges(part, state, spec, { isStream }));
    if (sequenceBy === undefined && !isStream) {
      await refuseRepeatedKeys(source, on);
      return source;
    }
    if (spec.mergeSchema) addSourceColumns(transaction, sampleOf(source));
    const marker = deleteWhen === undefined ? undefined : IS_MARKER;
    const order = { on, sequenceBy: sequence, marker };
    if (!(source instanceof SpilledSource)) return netChanges(transaction, source, order);
    return spilledNetChanges(transaction, source, order);
  }
  // With a sequence column, the merge reads that anyway, and it shows which rows change.
  const assumesChanges = isStream && sequenceBy === undefined;
  return merge(input, { on, ...clauses, ...options }, prepare, { assumesChanges });
}

/** The columns of `sequenceBy`, which are none if it is absent. */
export function sequenceNames(sequenceBy: UpsertSpec["sequenceBy"]): readonly string[] {
  if (sequenceBy === undefined) return [];
  const names = asArray(sequenceBy);
  checkNames("sequenceBy", names);
  if (names.length > 0) return names;
  throw new VarveError("INVALID_ARGUMENT", "sequenceBy must give at least one column.");
}

/** Compares the source's row with the table's, column by column. A null in the table is older. */
function isNotOlder([name, ...rest]: readonly string[]): string {
  const [incoming, stored] = ["source", "target"].map((side) => `${side}.${quoteName(name)}`);
  if (rest.length === 0) return `coalesce(${incoming} >= ${stored}, true)`;
  return `(coalesce(${incoming} > ${stored}, true) OR (${incoming} = ${stored} AND ${isNotOlder(rest)}))`;
}

const withNulls = (batch: Batch, column: Field): Batch =>
  withColumn(batch, { ...column, nullable: true }, constantColumn(column.type, null, batch.length));

function withMarkers(
  source: MergeSource,
  schema: Schema,
  deleteWhen: ExpressionInput,
  isStream: boolean,
): MergeSource {
  const { fields, length } = source.batch;
  // A column of the table that no row of this batch happens to have is null in all of them.
  const rows = schema
    .filter(({ name }) => !findField(fields, name))
    .reduce((batch, absent) => withNulls(batch, absent), source.batch);
  const scope = scopeOf({ source: rows.fields });
  let condition;
  try {
    condition = bindPredicate(deleteWhen, scope.fields, { relations: scope.relations });
  } catch (error) {
    if (!isStream || !isVarveError(error, "UNKNOWN_COLUMN")) throw error;
    const name = parsePath(String(error.details.column)).at(-1)!;
    if (findField(rows.fields, name)) throw error;
    const batch = withNulls(source.batch, field(name, VOID));
    return withMarkers({ ...source, batch }, schema, deleteWhen, isStream);
  }
  const values = matchingRows(condition, sideBySide({ source: rows }));
  const flags = columnsRead([condition], "source", fields).filter(
    ({ name }) => !findField(schema, name),
  );
  // What a marker leaves out does not count, so that the merge can tell that all rows are whole.
  const omitted = [...source.omitted]
    .map(([name, mask]) => [name, mask.map((isOmitted, row) => isOmitted & ~values[row])] as const)
    .filter(([, mask]) => mask.includes(1));
  return {
    ...source,
    omitted: new Map(omitted),
    batch: withColumn(source.batch, IS_MARKER, { layout: "number", type: BOOLEAN, length, values }),
    controls: [IS_MARKER, ...flags].map(({ name }) => name),
  };
}

function withSequence(source: MergeSource, schema: Schema, name: string): MergeSource {
  const { batch } = source;
  if (findField(batch.fields, name)) return withTableTypes(source, [name], schema);
  return { ...source, batch: withNulls(batch, requireField(schema, name)) };
}

const columnOf = ({ batch }: MergeSource, name: string): Column =>
  columnNamed(batch, requireField(batch.fields, name).name);

export const markersOf = (source: MergeSource, { deleteWhen }: UpsertSpec) =>
  deleteWhen === undefined ? undefined : (columnOf(source, IS_MARKER.name) as NumberColumn).values;

/** Adds the delete markers and the sequence column that `spec` asks for. */
export function asChanges(
  read: MergeSource,
  state: TableState,
  spec: UpsertSpec,
  { isStream = false } = {},
): MergeSource {
  const { on, deleteWhen, sequenceBy } = spec;
  const { schema } = state.definition;
  refuseMissingKeys(read, on, state);
  const marked = deleteWhen === undefined ? read : withMarkers(read, schema, deleteWhen, isStream);
  marked.batch.fields.forEach(({ name, type }, index) => {
    if (hasType(type) || findField(schema, name) || marked.controls.includes(name)) return;
    refuseEmptyValues(marked.batch.columns[index], name);
  });
  return sequenceNames(sequenceBy).reduce((all, name) => withSequence(all, schema, name), marked);
}

const keysOf = (on: readonly string[]) => (source: MergeSource) =>
  on.map((name) => columnOf(source, name));

function spilledNetChanges(transaction: Transaction, source: Source, order: ChangeOrder) {
  const { scratch, state } = transaction;
  const spill = scratch.openSpill<Batch>();
  async function* parts() {
    for await (const part of partsByKey(source, keysOf(order.on))) {
      yield await netChanges(transaction, part, { ...order, spill });
    }
  }
  return holdSource(parts(), () => scratch.openSpill(), netFields(state.definition.schema));
}

async function refuseRepeatedKeys(source: Source, on: readonly string[]): Promise<void> {
  const names = on.map((name) => requireField(sampleOf(source).batch.fields, name).name);
  const narrow = (part: MergeSource) => ({
    ...part,
    batch: compactBatch(selectColumns(part.batch, names)),
  });
  const sorted = source instanceof SpilledSource ? await mapSource(source, narrow) : source;
  for await (const part of partsByKey(sorted, keysOf(on))) {
    const keys = keysOf(on)(part);
    const index = new KeyIndex();
    const ids = await index.addGradually(keys);
    if (index.size === ids.length) continue;
    // Until a key repeats, each id is its row.
    const repeat = ids.findIndex((id, row) => id !== row);
    const [earlier, row] = [part.inputRows[ids[repeat]], part.inputRows[repeat]];
    const key = keys.map((column, i) => `${on[i]} = ${jsonEncoder(column)(repeat)}`).join(", ");
    throw new VarveError(
      "AMBIGUOUS_MERGE",
      `Source rows ${earlier} and ${row} have the same key (${key}). Keep one of them, or order them with sequenceBy (--sequence-by). Nothing was written.`,
      { details: { row, rows: [earlier, row] } },
    );
  }
}

async function lastRowOfEachKey(source: MergeSource, on: readonly string[]): Promise<MergeSource> {
  const index = new KeyIndex();
  const ids = await index.addGradually(keysOf(on)(source));
  if (index.size === ids.length) return source;
  const last = new Uint32Array(index.size);
  await inRanges(ids.length, (start, end) => {
    for (let row = start; row < end; row++) last[ids[row]] = row;
  });
  const rows = await rowsWhere(ids.length, (row) => last[ids[row]] === row);
  const parts: MergeSource[] = [];
  for (const some of cutRows(source.batch, rows)) {
    await shareEventLoop();
    parts.push(takeSource(source, some));
  }
  return joinSources(parts, source.batch.fields);
}

function upsertByEqualityDeletes(input: unknown, spec: UpsertSpec): Operation {
  if (spec.sequenceBy !== undefined) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "sequenceBy compares with the table's rows, which equalityDeletes does not read. Give one of the two.",
    );
  }
  const load = sourceLoader(input, spec);
  return {
    name: "MERGE",
    parameters: { equalityDeletes: JSON.stringify(spec.on) },
    async run(transaction) {
      if (!transaction.state.capabilities.keyDeletes) {
        throw new VarveError(
          "UNSUPPORTED_FEATURE",
          "equalityDeletes needs an Iceberg table of format version 2.",
        );
      }
      const read = await load(transaction);
      const { state } = transaction;
      const { schema } = state.definition;
      for (const key of spec.on) requireField(schema, key);
      if (sampleOf(read).batch.length === 0) return;
      const changes = await mapSource(read, (part) =>
        asChanges(withTableTypes(part, spec.on, schema), state, spec),
      );
      await replaceKeys(transaction, changes, spec);
    },
  };
}

async function replaceKeys(transaction: Transaction, changes: Source, spec: UpsertSpec) {
  const { schema: before } = transaction.state.definition;
  if (spec.mergeSchema) addSourceColumns(transaction, sampleOf(changes));
  const { schema } = transaction.state.definition;
  const sink = transaction.openSink();
  const rules = new RowRules(transaction.state);
  for await (const part of partsByKey(changes, keysOf(spec.on))) {
    const source = await lastRowOfEachKey(part, spec.on);
    const { batch, inputRows } = source;
    const markers = markersOf(source, spec);
    refusePartialRows(source, before, markers);
    refuseUnusedColumns(source, [], schema);
    const fields = spec.on.map((name) => requireField(schema, name));
    transaction.deleteKeys({ fields, columns: keysOf(spec.on)(source), length: batch.length });
    for (const rows of cutRows(batch, await rowsWhere(batch.length, (row) => !markers?.[row]))) {
      await shareEventLoop();
      const given = copiedColumns(source, rows, schema);
      await sink.write(rules.insert(given, rows.length, (row) => inputRows[rows[row]]));
    }
  }
  transaction.insert(await sink.close());
}
