/** Which columns and rows of the changes a caller asked for, bound to one schema. */
import { VarveError } from "#errors";
import { selectColumns } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import type { ValueOptions } from "../columns/js/value-reader.js";
import { filterBatch } from "../columns/take.js";
import { allOf, bindPredicate } from "../expression/bind.js";
import type { BoundExpression } from "../expression/bound.js";
import { matchingRows } from "../expression/evaluate.js";
import { conjuncts, referencedColumns } from "../expression/references.js";
import type { ExpressionInput } from "../expression/sql.js";
import { checkChoice, checkNames } from "../runtime/options.js";
import { findField, requireField } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";
import { beforeField, netChanges, pairUpdates } from "./by-key.js";
import { CHANGE_FIELDS } from "./change-rows.js";

export interface SelectionOptions extends ValueOptions {
  /** The table's columns to return. The three change columns always follow them. */
  columns?: readonly string[];
  /** May also test `_change_type`, `_commit_version` and `_commit_timestamp`. */
  where?: ExpressionInput;
  /** Gives only inserts, and so works on a table without a change feed. */
  appendsOnly?: boolean;
  /** With `appendsOnly`, passes over a commit that deleted or replaced rows instead of failing. */
  skipChangeCommits?: boolean;
  /** Joins what a commit removed and added under one key into an `update` row with `_before`. */
  pairBy?: readonly string[];
  /** Leaves only the difference between the first and the last state of each key. */
  netBy?: readonly string[];
}

export const SELECTION_OPTIONS = [
  "columns",
  "where",
  "appendsOnly",
  "skipChangeCommits",
  "pairBy",
  "netBy",
  "timestamps",
] as const;

export function checkSelection(options: SelectionOptions): void {
  const refuse = (message: string) => new VarveError("INVALID_ARGUMENT", message);
  checkNames("columns", options.columns);
  checkChoice("appendsOnly", options.appendsOnly, [true, false]);
  checkChoice("skipChangeCommits", options.skipChangeCommits, [true, false]);
  checkChoice("timestamps", options.timestamps, ["string", "date"]);
  for (const name of ["pairBy", "netBy"] as const) {
    checkNames(name, options[name]);
    if (options[name]?.length === 0) throw refuse(`${name} must give the key columns.`);
  }
  if (options.skipChangeCommits && !options.appendsOnly) {
    throw refuse("skipChangeCommits goes with appendsOnly.");
  }
}

const isChangeColumn = (name: string) => findField(CHANGE_FIELDS, name) !== undefined;

export class Selection {
  /** The table's columns that are read from files. */
  readonly fields: Schema;
  /** The part of `where` that can be pushed down to files, because it names no change column. */
  readonly filter: BoundExpression | undefined;
  readonly output: Schema;
  readonly #lateFilter: BoundExpression | undefined;
  /** The columns that decide whether two rows are equal: the selected ones, and the keys. */
  readonly compared: Schema;
  readonly #shown: Schema;
  readonly #netBy: readonly string[] | undefined;
  readonly #pairBy: readonly string[] | undefined;

  /** `later` is a later schema. Columns that only it has can be selected, and read as null. */
  constructor(schema: Schema, options: SelectionOptions, later: Schema = []) {
    const known = [...schema, ...later].filter(({ name }) => !isChangeColumn(name));
    const fieldsOf = (names: readonly string[]) => [
      ...new Set(names.map((name) => requireField(known, name))),
    ];
    const namesOf = (names?: readonly string[]) => names && fieldsOf(names).map(({ name }) => name);
    const { columns, where } = options;
    this.#shown = columns ? fieldsOf(columns.filter((name) => !isChangeColumn(name))) : schema;
    this.#netBy = namesOf(options.netBy);
    this.#pairBy = namesOf(options.pairBy);
    const added = [...CHANGE_FIELDS, ...(this.#pairBy ? [beforeField(this.#shown)] : [])];
    refuseClash(this.#shown, added);
    this.output = [...this.#shown, ...added];

    const tests =
      where === undefined ? [] : conjuncts(bindPredicate(where, [...known, ...CHANGE_FIELDS]));
    const late = tests.filter((test) => referencedColumns(test).some(isChangeColumn));
    const early = tests.filter((test) => !late.includes(test));
    this.filter = early.length > 0 ? allOf(early) : undefined;
    this.#lateFilter = late.length > 0 ? allOf(late) : undefined;

    const keys = fieldsOf([...(this.#netBy ?? []), ...(this.#pairBy ?? [])]);
    const tested = tests.flatMap(referencedColumns).filter((name) => !isChangeColumn(name));
    this.compared = [...new Set([...this.#shown, ...keys])];
    this.fields = [...new Set([...this.compared, ...fieldsOf(tested)])];
  }

  /** What `finish` must be given in one call: any batch, a whole commit, or the whole range. */
  get unit(): "batch" | "commit" | "range" {
    return this.#netBy ? "range" : this.#pairBy ? "commit" : "batch";
  }

  /** Turns changes that have `fields` and the change columns into the output. */
  finish(changes: Batch): Batch {
    let batch = changes;
    if (this.#netBy) batch = netChanges(batch, this.#netBy, this.compared);
    if (this.#pairBy) batch = pairUpdates(batch, this.#pairBy, this.#shown, !this.#netBy);
    if (this.#lateFilter) batch = filterBatch(batch, matchingRows(this.#lateFilter, batch));
    return selectColumns(
      batch,
      this.output.map(({ name }) => name),
    );
  }
}

function refuseClash(shown: Schema, added: Schema): void {
  const clash = shown.find(({ name }) => findField(added, name));
  if (!clash) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `The table has a column "${clash.name}", a name that change rows use. List the other columns in columns (--columns), or rename it.`,
    { details: { column: clash.name } },
  );
}
