import { isVarveError, VarveError } from "#errors";
import { selectColumns } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { refuseEmptyValues } from "../../columns/empty-values.js";
import { takeBatch } from "../../columns/take.js";
import { matchColumns, type GivenColumns } from "../../engine/row-rules.js";
import { bindPredicate } from "../../expression/bind.js";
import type { BoundExpression } from "../../expression/bound.js";
import { matchingRows } from "../../expression/evaluate.js";
import { findField } from "../../schema/lookup.js";
import { hasType } from "../../schema/typed-fields.js";
import type { Schema } from "../../schema/types.js";
import { bindAssignments, type BoundAssignment, type Scope } from "../assignments.js";
import type { MergeSource } from "./source.js";
import type { Clause } from "./spec.js";

export interface BoundClause {
  readonly action: Clause["action"];
  readonly when: BoundExpression | undefined;
  readonly values: "*" | readonly BoundAssignment[];
}

export function bindClauses(
  clauses: readonly Clause[],
  schema: Schema,
  scope: Scope,
): BoundClause[] {
  const { fields, relations } = scope;
  return clauses.map(({ action, when, values }) => ({
    action,
    when: when === undefined ? undefined : bindPredicate(when, fields, { relations }),
    values: values === "*" ? values : values ? bindAssignments(values, schema, scope) : [],
  }));
}

export function expressionsOf({ when, values }: BoundClause): BoundExpression[] {
  const assigned = values === "*" ? [] : values.map(({ value }) => value);
  return when ? [when, ...assigned] : assigned;
}

/** For each clause, the rows of `scope` that it is the first to accept. */
export function* dispatch(
  clauses: readonly BoundClause[],
  scope: Batch,
): Generator<{ clause: BoundClause; rows: Uint32Array }> {
  let left = Uint32Array.from({ length: scope.length }, (_, row) => row);
  for (const clause of clauses) {
    if (left.length === 0) return;
    if (!clause.when) {
      yield { clause, rows: left };
      return;
    }
    const holds = matchingRows(
      clause.when,
      left.length < scope.length ? takeBatch(scope, left) : scope,
    );
    const rows = left.filter((_, index) => holds[index] === 1);
    left = left.filter((_, index) => holds[index] === 0);
    if (rows.length > 0) yield { clause, rows };
  }
}

/** What `*` stands for: the values that these source rows have for the table's columns. */
export function copiedColumns(
  source: MergeSource,
  rows: Uint32Array,
  schema: Schema,
): GivenColumns {
  const names = source.batch.fields
    .map(({ name }) => name)
    .filter((name) => findField(schema, name));
  const given = convertRows(
    takeBatch(selectColumns(source.batch, names), rows),
    schema,
    (row) => source.inputRows[rows[row]],
  );
  for (const name of names) {
    const mask = source.omitted.get(name);
    if (!mask) continue;
    const target = findField(schema, name)!.name;
    given.set(target, {
      ...given.get(target)!,
      omitted: Uint8Array.from(rows, (row) => mask[row]),
    });
  }
  return given;
}

/**
 * Like `matchColumns`, for rows picked from the source. A row that fails is converted again alone,
 * so that the error gives its position in the input.
 */
function convertRows(
  batch: Batch,
  schema: Schema,
  inputRow: (row: number) => number,
): GivenColumns {
  try {
    return matchColumns(batch, schema);
  } catch (error) {
    const row = isVarveError(error) ? error.details.row : undefined;
    if (typeof row === "number")
      matchColumns(takeBatch(batch, Uint32Array.of(row)), schema, inputRow(row));
    throw error;
  }
}

/**
 * Refuses a source column that `*` cannot store and no expression reads, because it would be
 * silently lost.
 */
export function refuseUnusedColumns(source: MergeSource, used: Schema, schema: Schema): void {
  const { fields, columns } = source.batch;
  const unread = fields.filter(
    ({ name }) =>
      !findField(schema, name) && !findField(used, name) && !source.controls.includes(name),
  );
  const unused = unread.find(({ type }) => hasType(type));
  if (!unused) return unread.forEach((f) => refuseEmptyValues(columns[fields.indexOf(f)], f.name));
  throw new VarveError(
    "SCHEMA_MISMATCH",
    `The table has no column "${unused.name}". Remove it from the source, or add it with mergeSchema (--merge-schema).`,
    { details: { column: unused.name } },
  );
}
