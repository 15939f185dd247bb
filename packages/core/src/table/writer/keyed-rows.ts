/** What a writer with a key does in place of appending. */
import { isVarveError, VarveError } from "#errors";
import type { InputChunk } from "../../engine/write-input.js";
import { RowRules } from "../../engine/row-rules.js";
import { storedText } from "../../expression/sql.js";
import type { TableState } from "../../format/table-state.js";
import { copiedColumns, refuseUnusedColumns } from "../../operations/merge/clauses.js";
import { sourceOfChunk, withTableTypes } from "../../operations/merge/source.js";
import { asChanges, markersOf, sequenceNames, type UpsertSpec } from "../../operations/upsert.js";
import { findField } from "../../schema/lookup.js";
import { readToken } from "../../schema/sql-tokenizer.js";
import type { WriterOptions } from "./options.js";

/** The upsert that commits the rows of a writer, if it has a key. */
export function upsertOf<Row>(options: WriterOptions<Row>): UpsertSpec | undefined {
  const { on, sequenceBy, deleteWhen, mergeSchema, epochUnit } = options;
  return on && { on, sequenceBy, deleteWhen, mergeSchema, epochUnit };
}

/** Tells the keys of a row that identify, order or delete it. A word of `deleteWhen` counts as one. */
export function controlKeys(
  options: Partial<Pick<UpsertSpec, "on" | "sequenceBy" | "deleteWhen">>,
): (key: string) => boolean {
  const { on = [], sequenceBy, deleteWhen } = options;
  if (on.length === 0) return () => false;
  const names = [...on, ...sequenceNames(sequenceBy)];
  const text = deleteWhen === undefined ? "" : storedText(deleteWhen);
  const unclosed = () =>
    new VarveError("INVALID_EXPRESSION", "deleteWhen has an unclosed quote or comment.");
  for (let at = 0; at < text.length;) {
    const { kind, text: name, end } = readToken(text, at, { unclosed });
    if (kind === "word" || kind === "name") names.push(name);
    at = end;
  }
  const lowerNames = new Set(names.map((name) => name.toLowerCase()));
  return (key) => lowerNames.has(key.toLowerCase());
}

/**
 * Throws what an upsert of these rows would, as far as that can be told without the table's rows.
 * A row that leaves a column out may be valid as an update and invalid as an insert.
 */
export function checkChanges(chunk: InputChunk, state: TableState, spec: UpsertSpec): void {
  const { schema } = state.definition;
  const read = withTableTypes(sourceOfChunk(chunk, schema, spec.epochUnit), spec.on, schema);
  const source = asChanges(read, state, spec, { isStream: true });
  if (!spec.mergeSchema) refuseUnusedColumns(source, [], schema);
  const given = schema.map(({ name }) => findField(source.batch.fields, name));
  if (given.includes(undefined)) return;
  const markers = markersOf(source, spec);
  const masks = [markers, ...given.map((field) => source.omitted.get(field!.name))];
  const whole = source.inputRows
    .map((_, row) => row)
    .filter((row) => !masks.some((mask) => mask?.[row]));
  const inputRow = (row: number) => source.inputRows[whole[row]];
  new RowRules(state).insert(copiedColumns(source, whole, schema), whole.length, inputRow);
}

/** The index of the row that a failed upsert blames, if it does. */
export function blamedRow(error: unknown): number | undefined {
  const row = isVarveError(error) ? error.details.row : undefined;
  return typeof row === "number" ? row : undefined;
}

/** The same error, for the row's number among those that the caller wrote. */
export function renumbered({ code, message, details }: VarveError, row: number): VarveError {
  const text = message.replace(new RegExp(`(?<=\\brow )${String(details.row)}\\b`, "i"), `${row}`);
  return new VarveError(code, text, { details: { ...details, row } });
}
