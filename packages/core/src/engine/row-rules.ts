import { VarveError } from "#errors";
import { columnAt, columnNamed, withColumn } from "../columns/batch.js";
import type { Batch, Column } from "../columns/column.js";
import { rowComparator } from "../columns/compare.js";
import { concat } from "../columns/concat.js";
import { convertColumn } from "../columns/convert.js";
import { refuseEmptyValues } from "../columns/empty-values.js";
import { differingRows } from "../columns/differing-rows.js";
import { columnOf, constantColumn, scalarsOf } from "../columns/scalars.js";
import { take } from "../columns/take.js";
import { bindAssignment } from "../expression/bind.js";
import type { BoundExpression } from "../expression/bound.js";
import { evaluate } from "../expression/evaluate.js";
import { referencedPaths } from "../expression/references.js";
import type { TableState } from "../format/table-state.js";
import { updateField } from "../schema/evolve.js";
import { findField } from "../schema/lookup.js";
import { hasType } from "../schema/typed-fields.js";
import type { Field, Identity, Schema } from "../schema/types.js";
import { emptyAsNullFields, emptyRows } from "./empty-partitions.js";
import {
  enforce,
  enforceNotNull,
  tableChecks,
  violation,
  type RowCheck,
  type RowNumbering,
} from "./row-checks.js";

/** A write's values for one column, with the rows that leave the column out. */
export interface GivenColumn {
  readonly column: Column;
  readonly omitted?: Uint8Array;
}

/** The key is a table column's exact name, and the values have that column's type. */
export type GivenColumns = Map<string, GivenColumn>;

/** `whenSet` for the rows where `mask` is 1, and `otherwise` for the rest. */
export function choose(mask: Uint8Array, whenSet: Column, otherwise: Column): Column {
  const indices = Uint32Array.from(mask, (isSet, row) => (isSet ? row : mask.length + row));
  return take(concat([whenSet, otherwise]), indices);
}

const isAllNull = (column: Column): boolean => column.valid?.includes(1) === false;

/** Matches input columns to the table's by name, and converts them without loss. */
export function matchColumns(batch: Batch, schema: Schema, firstRow?: number): GivenColumns {
  const given: GivenColumns = new Map();
  batch.fields.forEach(({ name, type }, index) => {
    const field = findField(schema, name);
    if (!field && !hasType(type)) return refuseEmptyValues(batch.columns[index], name);
    if (!field || given.has(field.name)) {
      const problem = field
        ? `The input has column "${field.name}" twice.`
        : `The table has no column "${name}". Remove it from the input, or add it with mergeSchema (--merge-schema).`;
      throw new VarveError("SCHEMA_MISMATCH", problem, { details: { column: name } });
    }
    const column = convertColumn(batch.columns[index], field.type, { name: field.name, firstRow });
    given.set(field.name, { column });
  });
  return given;
}

/** Completes rows with default, identity and generated values, and holds them to the table's rules. */
export class RowRules {
  readonly #schema: Schema;
  readonly #checks: readonly RowCheck[];
  readonly #emptyAsNull: readonly Field[];
  readonly #formulas = new Map<string, BoundExpression>();
  readonly #highWaterMarks = new Map<string, bigint>();
  /** The identity columns for which the writer brought values of its own. */
  readonly explicitIdentities = new Set<string>();

  constructor(state: TableState, extraChecks: readonly RowCheck[] = []) {
    this.#schema = state.definition.schema;
    this.#checks = [...tableChecks(state), ...extraChecks];
    // The layout refuses an empty value in a NOT NULL column, and says why.
    this.#emptyAsNull = emptyAsNullFields(state).filter(({ nullable }) => nullable);
  }

  /** New rows, in the table's schema. */
  insert(given: GivenColumns, length: number, numbering: RowNumbering): Batch {
    const columns = this.#schema.map((field) => {
      const value = given.get(field.name);
      if (field.identity) return this.#identityColumn(field, field.identity, value, length);
      if (value && !(value.omitted && field.default !== undefined)) return value.column;
      const fallback = this.defaultColumn(field, length);
      return value?.omitted ? choose(value.omitted, fallback, value.column) : fallback;
    });
    return this.#finish({ fields: this.#schema, columns, length }, given, numbering);
  }

  /** The rows of `before` with new values. Its hidden columns pass through. */
  update(before: Batch, given: GivenColumns, numbering: RowNumbering): Batch {
    const columns = this.#schema.map((field, index) => {
      const value = given.get(field.name);
      const old = before.columns[index];
      if (!value) return old;
      const column = value.omitted ? choose(value.omitted, old, value.column) : value.column;
      if (!field.identity) return column;
      if (firstDifference(column, old) >= 0) {
        throw new VarveError(
          "CONSTRAINT_VIOLATION",
          `"${field.name}" is an identity column, which cannot be updated.`,
          { details: { column: field.name } },
        );
      }
      // As on insert, a null means that the table computes the value.
      return old;
    });
    const after = this.#finish(
      { ...before, fields: this.#schema, columns },
      given,
      numbering,
      before,
    );
    return { ...before, columns: [...after.columns, ...before.columns.slice(columns.length)] };
  }

  defaultColumn(field: Field, length: number): Column {
    if (field.default === undefined) return constantColumn(field.type, null, length);
    return evaluate(this.#formula(field, field.default), { fields: [], columns: [], length });
  }

  /**
   * Gives `schema` with new identity high-water marks, or the same object if no value was handed
   * out.
   */
  withHighWaterMarks(schema: Schema): Schema {
    for (const [name, highWaterMark] of this.#highWaterMarks) {
      schema = updateField(schema, [name], (field) => ({
        ...field,
        identity: { ...field.identity!, highWaterMark },
      }));
    }
    return schema;
  }

  #formula(field: Field, sql: string): BoundExpression {
    let bound = this.#formulas.get(field.name);
    if (!bound) this.#formulas.set(field.name, (bound = bindAssignment(sql, this.#schema, field)));
    return bound;
  }

  #finish(batch: Batch, given: GivenColumns, numbering: RowNumbering, before?: Batch): Batch {
    for (const field of this.#schema) {
      if (field.generated === undefined) continue;
      const formula = this.#formula(field, field.generated);
      const computed = before
        ? regenerated(field, formula, before, batch)
        : evaluate(formula, batch);
      const claimed = given.has(field.name) ? columnNamed(batch, field.name) : undefined;
      const row = claimed ? firstDifference(given.get(field.name)!.column, computed) : -1;
      if (row >= 0) {
        const label = `the generated column "${field.name}" (${field.generated})`;
        throw violation(batch, row, { name: field.name, label, columns: [field.name] }, numbering);
      }
      batch = withColumn(batch, field, computed);
    }
    // The checks must see the rows as they will be read.
    for (const field of this.#emptyAsNull) {
      const column = columnNamed(batch, field.name);
      const isEmpty = emptyRows(column);
      if (!isEmpty.includes(1)) continue;
      const nulls = constantColumn(field.type, null, batch.length);
      batch = withColumn(batch, field, choose(isEmpty, nulls, column));
    }
    enforceNotNull(batch, numbering);
    for (const check of this.#checks) enforce(check, batch, numbering);
    return batch;
  }

  #identityColumn(
    field: Field,
    identity: Identity,
    given: GivenColumn | undefined,
    length: number,
  ): Column {
    const explicit = given && !isAllNull(given.column) ? given.column : undefined;
    if (explicit && !identity.allowExplicit) {
      throw new VarveError(
        "CONSTRAINT_VIOLATION",
        `"${field.name}" is GENERATED ALWAYS AS IDENTITY. Leave it out of the rows.`,
        { details: { column: field.name } },
      );
    }
    if (explicit) this.explicitIdentities.add(field.name);
    const values = explicit ? scalarsOf(explicit) : new Array<null>(length).fill(null);
    return columnOf(
      field.type,
      values.map((value) => value ?? this.#nextIdentity(field.name, identity)),
    );
  }

  #nextIdentity(name: string, { start, step, highWaterMark }: Identity): bigint {
    const last = this.#highWaterMarks.get(name) ?? highWaterMark;
    const next = last === undefined ? start : last + step;
    if (BigInt.asIntN(64, next) !== next) {
      throw new VarveError("LIMIT_EXCEEDED", `The identity column "${name}" has no values left.`);
    }
    this.#highWaterMarks.set(name, next);
    return next;
  }
}

/**
 * A generated column after an update. Another engine may have computed it in another time zone, so
 * a row keeps its value unless the update changes the formula's inputs or assigns another value.
 */
function regenerated(field: Field, formula: BoundExpression, before: Batch, after: Batch): Column {
  const [old, assigned] = [before, after].map((batch) => columnNamed(batch, field.name));
  const paths = referencedPaths(formula);
  const inputsOf = (batch: Batch) => paths.map((path) => columnAt(batch, path));
  const isStale = differingRows(inputsOf(before), inputsOf(after), after.length);
  differingRows([old], [assigned], after.length).forEach((differs, row) => {
    if (differs && assigned.valid?.[row] !== 0) isStale[row] = 1;
  });
  return isStale.includes(1) ? choose(isStale, evaluate(formula, after), old) : old;
}

/** The first row in which `claimed` is neither null nor equal to `actual`, or -1. */
function firstDifference(claimed: Column, actual: Column): number {
  const compare = rowComparator(claimed, actual);
  for (let row = 0; row < claimed.length; row++) {
    if (claimed.valid?.[row] !== 0 && compare(row, row) !== 0) return row;
  }
  return -1;
}
