import { VarveError } from "#errors";
import { columnNamed } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import { firstNullViolation } from "../columns/not-null.js";
import { jsonEncoder } from "../columns/to-json.js";
import { bindPredicate } from "../expression/bind.js";
import type { BoundExpression } from "../expression/bound.js";
import { matchingRows } from "../expression/evaluate.js";
import { referencedColumns } from "../expression/references.js";
import { displayText, type ExpressionInput } from "../expression/sql.js";
import type { TableState } from "../format/table-state.js";
import { pathToString } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";

const SHOWN_VALUE_LENGTH = 80;
const SHOWN_COLUMNS = 6;

/** A condition that must be TRUE for every row. As in Delta, NULL fails it. */
export interface RowCheck {
  readonly name: string;
  /** Names the check in an error message, after the word "breaks". */
  readonly label: string;
  readonly condition: BoundExpression;
}

/** Gives the position in the caller's input of a batch's row. Absent for rows of the table. */
export type RowNumbering = ((row: number) => number) | undefined;

export function rowCheck(kind: string, name: string, sql: ExpressionInput, on: Schema): RowCheck {
  const label = `${kind} "${name}" (${displayText(sql)})`;
  return { name, label, condition: bindPredicate(sql, on) };
}

export function tableChecks({ definition, capabilities }: TableState): RowCheck[] {
  const { schema, constraints } = definition;
  const checks = (kind: string, sqlByName: Readonly<Record<string, string>>) =>
    Object.entries(sqlByName).map(([name, sql]) => rowCheck(kind, name, sql, schema));
  return [
    ...checks("the CHECK constraint", constraints),
    ...checks("the invariant", capabilities.invariants),
  ];
}

export function violation(
  batch: Batch,
  row: number,
  broken: { name: string; label: string; columns: readonly string[] },
  numbering: RowNumbering,
): VarveError {
  const leading = batch.fields.slice(0, SHOWN_COLUMNS).map(({ name }) => name);
  const values = [...new Set([...leading, ...broken.columns])].map((name) => {
    const text = jsonEncoder(columnNamed(batch, name))(row);
    const cut = text.length > SHOWN_VALUE_LENGTH;
    return `${name} = ${cut ? `${text.slice(0, SHOWN_VALUE_LENGTH)}…` : text}`;
  });
  const inputRow = numbering?.(row);
  const which = inputRow === undefined ? "A row" : `Row ${inputRow}`;
  return new VarveError(
    "CONSTRAINT_VIOLATION",
    `${which} breaks ${broken.label}: ${values.join(", ")}. Nothing was written.`,
    { details: { constraint: broken.name, row: inputRow, column: broken.columns[0] } },
  );
}

export function enforceNotNull(batch: Batch, numbering: RowNumbering): void {
  const found = firstNullViolation(batch);
  if (!found) return;
  const label = `NOT NULL on ${pathToString(found.path)}`;
  const broken = { name: "NOT NULL", label, columns: [found.path[0]] };
  throw violation(batch, found.row, broken, numbering);
}

export function enforce(check: RowCheck, batch: Batch, numbering: RowNumbering): void {
  const row = matchingRows(check.condition, batch).indexOf(0);
  if (row < 0) return;
  throw violation(batch, row, { ...check, columns: referencedColumns(check.condition) }, numbering);
}
