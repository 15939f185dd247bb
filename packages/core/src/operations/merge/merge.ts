import { VarveError } from "#errors";
import type { RowCondition } from "../../engine/row-search.js";
import type { Operation } from "../../engine/run-transaction.js";
import type { Transaction } from "../../engine/transaction.js";
import { acceptInput } from "../../engine/write-input.js";
import { bindPredicate } from "../../expression/bind.js";
import { conditionFilter, statisticsFilter } from "../../expression/pruning.js";
import { isDeterministic, withoutRelation } from "../../expression/references.js";
import { quoteName, withoutValues, type ExpressionInput } from "../../expression/sql.js";
import type { ColumnCondition, StatisticsFilter } from "../../expression/statistics.js";
import { checkNames } from "../../runtime/options.js";
import { mergeSchemas } from "../../schema/evolve.js";
import { requireField } from "../../schema/lookup.js";
import { typedFields } from "../../schema/typed-fields.js";
import type { Schema } from "../../schema/types.js";
import type { InputOptions } from "../store-rows.js";
import { bindClauses, dispatch, expressionsOf, refuseUnusedColumns } from "./clauses.js";
import { Join } from "./join.js";
import { MergeRun, type BoundMerge } from "./merge-run.js";
import { columnsRead, scopeOf, sideBySide } from "./sides.js";
import { loadSource, withTableTypes, type MergeSource } from "./source.js";
import { ON_MATCH, parseClauses, type Clause, type Clauses, type MergeSpec } from "./spec.js";

/** Reads the input on the first run, and hands every run the same rows. */
export function sourceLoader(
  input: unknown,
  { epochUnit }: InputOptions,
): (transaction: Transaction) => Promise<MergeSource> {
  const accepted = acceptInput(input);
  let loaded: Promise<MergeSource> | undefined;
  return ({ state, signal }) =>
    (loaded ??= loadSource(accepted, state.definition.schema, { epochUnit, signal }));
}

/** `prepare` gives the source that a run is to merge, from the one that was read. */
export function merge(
  input: unknown,
  spec: MergeSpec,
  prepare?: (source: MergeSource, transaction: Transaction) => Promise<MergeSource>,
  { assumesChanges = false } = {},
): Operation {
  const clauses = parseClauses(spec);
  const on = conditionOf(spec);
  const load = sourceLoader(input, spec);
  return {
    name: "MERGE",
    parameters: {
      predicate: JSON.stringify([withoutValues(on)]),
      matchedPredicates: describe(clauses.matched),
      notMatchedPredicates: describe(clauses.notMatched),
      notMatchedBySourcePredicates: describe(clauses.notMatchedBySource),
    },
    async run(transaction) {
      let source = await load(transaction);
      if (source.batch.length > 0) {
        const { schema } = transaction.state.definition;
        source = withTableTypes(source, keysOf(spec), schema);
        if (prepare) source = await prepare(source, transaction);
        if (spec.mergeSchema) addSourceColumns(transaction, source, clauses);
      }
      const { schema } = transaction.state.definition;
      // An empty source binds no condition, which would let a misspelled key pass.
      for (const key of keysOf(spec)) requireField(schema, key);
      const bound = bindMerge(source, schema, on, clauses, spec);
      const search = await transaction.search(targetCondition(bound, schema));
      await new MergeRun(transaction, { ...bound, assumesChanges }, search).run(spec[ON_MATCH]);
    },
  };
}

const keysOf = ({ on }: MergeSpec): readonly string[] =>
  Array.isArray(on) ? (on as string[]) : [];

function conditionOf(spec: MergeSpec): ExpressionInput {
  const keys = keysOf(spec);
  checkNames("on", keys);
  if (spec.on === undefined || (Array.isArray(spec.on) && keys.length === 0)) {
    throw new VarveError("INVALID_ARGUMENT", "on must give the key columns, or a condition.");
  }
  if (keys.length === 0) return spec.on as ExpressionInput;
  const { source, target } = spec.aliases ?? { source: "source", target: "target" };
  const column = (side: string, key: string) => `${quoteName(side)}.${quoteName(key)}`;
  return keys.map((key) => `${column(target, key)} = ${column(source, key)}`).join(" AND ");
}

function describe(clauses: readonly Clause[]): string {
  return JSON.stringify(
    clauses.map(({ action, when }) => ({
      predicate: when && withoutValues(when),
      actionType: action,
    })),
  );
}

/** As in Spark: every new column under `*`, and otherwise those that are assigned. */
export function addSourceColumns(
  transaction: Transaction,
  source: MergeSource,
  clauses?: Clauses,
): void {
  const values = clauses
    ? [...clauses.matched, ...clauses.notMatched].map((c) => c.values ?? {})
    : ["*"];
  const assigned = new Set(
    values.flatMap((set) => Object.keys(set)).map((name) => name.toLowerCase()),
  );
  const incoming = source.batch.fields.filter(({ name }) =>
    values.includes("*") ? !source.controls.includes(name) : assigned.has(name.toLowerCase()),
  );
  const { schema } = transaction.state.definition;
  const merged = mergeSchemas(schema, typedFields(incoming));
  if (merged !== schema) transaction.redefine({ schema: merged });
}

function bindMerge(
  source: MergeSource,
  target: Schema,
  on: ExpressionInput,
  clauses: Clauses,
  { aliases }: MergeSpec,
): BoundMerge {
  const notMatchedBySource = bindClauses(
    clauses.notMatchedBySource,
    target,
    scopeOf({ target }, aliases),
  );
  // An empty source has no columns to bind to.
  if (source.batch.length === 0) {
    return { source, join: undefined, matched: [], notMatched: [], notMatchedBySource };
  }
  const { fields } = source.batch;
  const both = scopeOf({ source: fields, target }, aliases);
  const condition = bindPredicate(on, both.fields, { relations: both.relations });
  const matched = bindClauses(clauses.matched, target, both);
  const notMatched = bindClauses(clauses.notMatched, target, scopeOf({ source: fields }, aliases));

  const withSource = [...matched, ...notMatched];
  if (withSource.some(({ values }) => values === "*")) {
    const expressions = [condition, ...withSource.flatMap(expressionsOf)];
    refuseUnusedColumns(source, columnsRead(expressions, "source", fields), target);
  }
  const join = new Join(condition, source.batch, target);
  return { source, join, matched, notMatched, notMatchedBySource };
}

/** The rows of the table that the merge matches or may change. */
function targetCondition(merge: BoundMerge, schema: Schema): RowCondition {
  const { join, source, notMatchedBySource } = merge;
  const whens = notMatchedBySource.flatMap(({ when }) => when ?? []);
  return {
    pruning: targetPruning(merge, schema),
    fields: columnsRead(join ? [join.on, ...whens] : whens, "target", schema),
    matchesAny(target) {
      for (const { targetRows } of join?.match(target) ?? []) {
        if (targetRows.length > 0) return true;
      }
      const taken = [...dispatch(notMatchedBySource, sideBySide({ target }))];
      return taken.some(({ rows }) => rows.length > 0);
    },
    identity: join && isDeterministic(join.on) ? [join.on, source.batch] : undefined,
  };
}

function targetPruning({ join, notMatchedBySource }: BoundMerge, schema: Schema): StatisticsFilter {
  const operands = notMatchedBySource.map(({ when }): ColumnCondition => {
    if (!when) return { kind: "opaque" };
    return statisticsFilter(withoutRelation(when), { generated: schema }).condition;
  });
  if (join && operands.length === 0) return join.pruning;
  return conditionFilter({
    kind: "or",
    operands: join ? [join.pruning.condition, ...operands] : operands,
  });
}
