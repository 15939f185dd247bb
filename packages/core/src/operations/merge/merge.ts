import { VarveError } from "#errors";
import type { Batch } from "../../columns/column.js";
import type { RowCondition } from "../../engine/row-search.js";
import type { Operation } from "../../engine/run-transaction.js";
import type { Transaction } from "../../engine/transaction.js";
import { acceptInput, chunksOf, stepsOf } from "../../engine/write-input.js";
import { bindPredicate } from "../../expression/bind.js";
import { conditionFilter, statisticsFilter } from "../../expression/pruning.js";
import { isDeterministic, withoutRelation } from "../../expression/references.js";
import { quoteName, withoutValues, type ExpressionInput } from "../../expression/sql.js";
import type { ColumnCondition, StatisticsFilter } from "../../expression/statistics.js";
import type { AnyIterable } from "../../runtime/concurrency.js";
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
import { sourceOfChunk, withTableTypes, type MergeSource } from "./source.js";
import { ON_MATCH, parseClauses, type Clause, type Clauses, type MergeSpec } from "./spec.js";
import { mergeSpilled, SpilledJoins } from "./spilled-merge.js";
import { holdSource, mapSource, sampleOf, SpilledSource, type Source } from "./spilled-source.js";

/** Reads the input on the first run, and hands every run the same rows. */
export function sourceLoader(
  input: unknown,
  { epochUnit }: InputOptions,
): (transaction: Transaction) => Promise<Source> {
  const accepted = acceptInput(input);
  async function* parts({ state, signal }: Transaction) {
    for await (const chunk of chunksOf(accepted, signal)) {
      for await (const part of stepsOf(chunk)) {
        yield sourceOfChunk(part, state.definition.schema, epochUnit);
      }
    }
  }
  let loaded: Promise<Source> | undefined;
  return (transaction) =>
    (loaded ??= holdSource(parts(transaction), () => transaction.scratch.openSpill("call")));
}

/** `prepare` gives the source that a run is to merge, from the one that was read. */
export function merge(
  input: unknown,
  spec: MergeSpec,
  prepare?: (source: Source, transaction: Transaction) => Promise<Source>,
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
      if (sampleOf(source).batch.length > 0) {
        const { schema } = transaction.state.definition;
        source = await mapSource(source, (part) => withTableTypes(part, keysOf(spec), schema));
        if (prepare) source = await prepare(source, transaction);
        if (spec.mergeSchema) addSourceColumns(transaction, sampleOf(source), clauses);
      }
      const { schema } = transaction.state.definition;
      // An empty source binds no condition, which would let a misspelled key pass.
      for (const key of keysOf(spec)) requireField(schema, key);
      const bound = bindMerge(sampleOf(source), schema, on, clauses, spec);
      await runMerge(transaction, source, { ...bound, assumesChanges, onMatch: spec[ON_MATCH] });
    },
  };
}

async function runMerge(transaction: Transaction, source: Source, merge: BoundMerge) {
  const { schema } = transaction.state.definition;
  const { on } = merge;
  if (source instanceof SpilledSource) {
    const joins = await SpilledJoins.of(source, on!, transaction);
    const pruning = conditionFilter({ kind: "or", operands: joins.conditions });
    const search = await transaction.search(targetCondition(merge, schema, joins, pruning));
    const run = new MergeRun(transaction, merge, search);
    const files = search.planned.map(({ file }) => file);
    await mergeSpilled(run, source, joins, files);
    return run.finish();
  }
  const join = on && (await Join.of(on, source.batch, schema));
  const search = await transaction.search({
    ...targetCondition(merge, schema, join ? [join] : [], join?.pruning),
    identity: on && isDeterministic(on) ? [on, source.batch] : undefined,
  });
  const run = new MergeRun(transaction, merge, search);
  if (join) await run.apply(source, join);
  return run.finish();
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
    return { on: undefined, matched: [], notMatched: [], notMatchedBySource };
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
  return { on: condition, matched, notMatched, notMatchedBySource };
}

/** The rows of the table that the merge matches or may change. `matches` prunes for all `joins`. */
function targetCondition(
  merge: BoundMerge,
  schema: Schema,
  joins: AnyIterable<Join>,
  matches: StatisticsFilter | undefined,
): RowCondition {
  const { on, notMatchedBySource } = merge;
  const whens = notMatchedBySource.flatMap(({ when }) => when ?? []);
  const isTaken = (target: Batch) =>
    [...dispatch(notMatchedBySource, sideBySide({ target }))].some(({ rows }) => rows.length > 0);
  return {
    pruning: targetPruning(merge, schema, matches),
    fields: columnsRead(on ? [on, ...whens] : whens, "target", schema),
    async *tests() {
      if (!on) yield isTaken;
      for await (const join of joins) yield (target) => join.matchesAny(target) || isTaken(target);
    },
    identity: undefined,
  };
}

function targetPruning(
  { notMatchedBySource }: BoundMerge,
  schema: Schema,
  matches: StatisticsFilter | undefined,
): StatisticsFilter {
  const operands = notMatchedBySource.map(({ when }): ColumnCondition => {
    if (!when) return { kind: "opaque" };
    return statisticsFilter(withoutRelation(when), { generated: schema }).condition;
  });
  if (matches && operands.length === 0) return matches;
  return conditionFilter({
    kind: "or",
    operands: matches ? [matches.condition, ...operands] : operands,
  });
}
