/** The commits that a replica is made of. */
import { isVarveError } from "#errors";
import { rowsToBatch } from "../columns/from-rows.js";
import { batchToRows } from "../columns/to-rows.js";
import type { Operation } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import { deleteWhere } from "../operations/delete.js";
import { storedValues } from "../operations/merge/stored-values.js";
import { NewRows } from "../operations/new-rows.js";
import { upsert } from "../operations/upsert.js";
import { field, sameType } from "../schema/data-types.js";
import { findField, requireField } from "../schema/lookup.js";
import type { Field, Schema } from "../schema/types.js";
import type { NetRow, PendingChanges } from "./pending-changes.js";
import type { Row, SourceTable } from "./source.js";
import { originProperty, POSITION_APP, type Origin } from "./stored-state.js";

const DELETED = "__varve_deleted";

/** Only keys are NOT NULL, so that the source may drop that constraint from other columns. */
export function schemaOf({ columns, key }: SourceTable): Schema {
  return columns.map(({ name, type }) => field(name, type, !key.includes(name)));
}

function withOrigin({ state }: Transaction, origin: Origin): Record<string, string> {
  return { ...state.definition.properties, ...originProperty(origin) };
}

/** Adds the source's new columns, which are null in every row. */
export function addColumns(origin: Origin): Operation {
  return {
    name: "ADD COLUMNS",
    parameters: {},
    async run(transaction) {
      const { schema } = transaction.state.definition;
      const added = schemaOf(origin).filter(({ name }) => !findField(schema, name));
      const properties = withOrigin(transaction, origin);
      transaction.redefine({ schema: [...schema, ...added], properties });
    },
  };
}

/** Replaces the table's rows, columns and position with those of a snapshot of the source. */
export function replaceAll(origin: Origin, input: unknown, position: bigint): Operation {
  const rows = new NewRows(input, {});
  return {
    name: "WRITE",
    parameters: { mode: "Overwrite" },
    async run(transaction) {
      await transaction.plan(undefined, { serializable: true });
      await deleteWhere(transaction, "true");
      takeSchema(transaction, origin);
      await rows.insertInto(transaction);
      // The position need not rise, as the source may be another server by now.
      await transaction.txnVersion(POSITION_APP);
      transaction.carry([{ appId: POSITION_APP, version: position }]);
    },
  };
}

/** A column stays the same column where the format allows that, and otherwise becomes a new one. */
function takeSchema(transaction: Transaction, origin: Origin): void {
  const { state } = transaction;
  const { definition } = state;
  const options = { replacesAllRows: true };
  function canBecome(old: Field, changed: Field): boolean {
    const schema = definition.schema.map((field) => (field === old ? changed : field));
    try {
      state.evolve({ ...definition, schema }, options);
      return true;
    } catch (error) {
      if (isVarveError(error, "INVALID_SCHEMA", "UNSUPPORTED_FEATURE")) return false;
      throw error;
    }
  }
  const schema = schemaOf(origin).map(({ name, type, nullable }) => {
    const old = definition.schema.find((field) => field.name === name);
    if (!old) return field(name, type);
    const kept = { ...old, nullable: old.nullable || nullable };
    if (sameType(old.type, type)) return kept;
    return canBecome(old, { ...kept, type }) ? { ...kept, type } : field(name, type);
  });
  transaction.redefine({ schema, properties: withOrigin(transaction, origin) }, options);
}

/** Also stores `origin`, in the same commit. */
export function storingOrigin(operation: Operation, origin: Origin): Operation {
  return {
    ...operation,
    async run(transaction) {
      transaction.redefine({ properties: withOrigin(transaction, origin) });
      await operation.run(transaction);
    },
  };
}

export function applyChanges(origin: Origin, changes: PendingChanges): Operation {
  const { key } = origin;
  const netRows = [...changes.rows.values()];
  const nulls = Object.fromEntries(origin.columns.map(({ name }) => [name, null]));
  const rows = netRows.map(({ row, deleted }) => {
    if (!deleted) return row;
    const marker: Row = { ...nulls, [DELETED]: true };
    for (const name of key) marker[name] = row[name];
    return marker;
  });
  const mergeOf = (source: Row[]) =>
    upsert(source, { on: key, deleteWhen: DELETED }, { isStream: true });
  const inherits = netRows.some(({ inheritsFrom }) => inheritsFrom);
  const merge = mergeOf(rows);
  return {
    name: merge.name,
    parameters: merge.parameters,
    async run(transaction) {
      if (changes.truncates) await deleteWhere(transaction, "true");
      if (!inherits) return merge.run(transaction);
      const whole = await withInherited(transaction, origin, netRows, rows);
      return mergeOf(whole).run(transaction);
    },
  };
}

/** Completes each row that changed its key with the values that it has under its old one. */
async function withInherited(
  transaction: Transaction,
  { key, columns }: Origin,
  netRows: readonly NetRow[],
  rows: readonly Row[],
): Promise<Row[]> {
  const { schema } = transaction.state.definition;
  const heirs = [...netRows.keys()].filter((index) => netRows[index].inheritsFrom);
  const oldKeys = heirs.map((index) =>
    Object.fromEntries(key.map((name) => [name, netRows[index].inheritsFrom![name]])),
  );
  const fieldsOf = (names: readonly string[]) => names.map((name) => requireField(schema, name));
  const missing = columns
    .map(({ name }) => name)
    .filter((name) => heirs.some((index) => !(name in rows[index])));
  const keys = rowsToBatch(oldKeys, fieldsOf(key));
  const stored = batchToRows(await storedValues(transaction, keys, fieldsOf(missing)));
  const whole = [...rows];
  heirs.forEach((index, heir) => (whole[index] = { ...stored[heir], ...rows[index] }));
  return whole;
}
