/**
 * The hash join of a merge. The equalities in its condition become keys, and the source is indexed
 * by them. The source's keys, and whatever the condition asks of the target alone, prune the
 * table. Only the condition's columns are read; the rest of the condition filters the pairs.
 */
import { selectColumns } from "../../columns/batch.js";
import { BloomFilter } from "../../columns/bloom-filter.js";
import type { Batch, Column } from "../../columns/column.js";
import { orderingSteps } from "../../columns/compare.js";
import { concatSteps } from "../../columns/concat.js";
import { extremesOf } from "../../columns/gradual.js";
import { KeyIndex } from "../../columns/key-index.js";
import { scalarsOf } from "../../columns/scalars.js";
import { slice, sliceBatch } from "../../columns/slice.js";
import { take, takeBatch } from "../../columns/take.js";
import { allOf } from "../../expression/bind.js";
import type { BoundExpression } from "../../expression/bound.js";
import { evaluate, matchingRows } from "../../expression/evaluate.js";
import { conditionFilter, statisticsFilter } from "../../expression/pruning.js";
import {
  columnPathOf,
  conjuncts,
  equalityOf,
  withoutRelation,
} from "../../expression/references.js";
import type { ColumnCondition, StatisticsFilter } from "../../expression/statistics.js";
import { inRanges, ROWS_PER_STEP, runGradually } from "../../runtime/steps.js";
import { isNested } from "../../schema/data-types.js";
import type { Schema } from "../../schema/types.js";
import { columnsRead, readsOnly, sideBySide } from "./sides.js";

/** With more distinct values than this, a key prunes by its range. */
const MAX_LISTED_KEYS = 100_000;
const PAIRS_PER_BATCH = 65_536;
const NONE = -1;

interface JoinKey {
  readonly source: Column;
  /** Bound to the table's own columns. */
  readonly target: BoundExpression;
  readonly nullSafe: boolean;
}

/** Matching rows, ordered by target row. */
export interface Pairs {
  readonly targetRows: Uint32Array;
  readonly sourceRows: Uint32Array;
}

export class Join {
  /** The table's columns that the condition reads. */
  readonly targetFields: Schema;

  readonly #source: Batch;
  readonly #keys: readonly JoinKey[];
  readonly #rest: BoundExpression | undefined;
  /** What the condition asks of the target alone. */
  readonly #onTarget: readonly ColumnCondition[];
  readonly #index = new KeyIndex();
  #pruning!: StatisticsFilter;
  /** Of the first key, where its type allows one. */
  #bloomFilter: BloomFilter | undefined;
  /** These form a linked list of the source rows of each key. */
  #firstRow!: Int32Array;
  #nextRow!: Int32Array;

  static async of(on: BoundExpression, source: Batch, schema: Schema): Promise<Join> {
    const join = await Join.#withKeys(on, source, schema);
    join.#pruning = conditionFilter(await join.#condition(MAX_LISTED_KEYS));
    await join.#indexSource();
    return join;
  }

  /** Like the condition of `pruning`, but small, because it gives only the range of each key. */
  static async rangeOf(
    on: BoundExpression,
    source: Batch,
    schema: Schema,
  ): Promise<ColumnCondition> {
    return (await Join.#withKeys(on, source, schema)).#condition(0);
  }

  static async #withKeys(on: BoundExpression, whole: Batch, schema: Schema): Promise<Join> {
    const names = columnsRead([on], "source", whole.fields).map(({ name }) => name);
    const source = selectColumns(whole, names);
    const [keys, rest]: [JoinKey[], BoundExpression[]] = [[], []];
    for (const part of conjuncts(on)) {
      const key = await asKey(part, source);
      if (key) keys.push(key);
      else rest.push(part);
    }
    return new Join(on, source, schema, keys, rest);
  }

  private constructor(
    on: BoundExpression,
    source: Batch,
    schema: Schema,
    keys: readonly JoinKey[],
    rest: BoundExpression[],
  ) {
    this.#source = source;
    this.#keys = keys;
    this.#rest = rest.length > 0 ? allOf(rest) : undefined;
    this.targetFields = columnsRead([on], "target", schema);
    this.#onTarget = rest
      .filter((part) => readsOnly(part, "target"))
      .map((part) => statisticsFilter(withoutRelation(part), { generated: schema }).condition);
  }

  get pruning(): StatisticsFilter {
    return this.#pruning;
  }

  get sourceRowCount(): number {
    return this.#source.length;
  }

  async #condition(mostListed: number): Promise<ColumnCondition> {
    const operands = [...this.#onTarget];
    for (const key of this.#keys) operands.push(await keyCondition(key, mostListed));
    return { kind: "and", operands };
  }

  async #indexSource(): Promise<void> {
    const { length } = this.#source;
    const columns = this.#keys.map((key) => key.source);
    const groups =
      columns.length > 0 ? await this.#index.addGradually(columns) : new Int32Array(length);
    this.#bloomFilter = columns.length > 0 ? await BloomFilter.of(columns[0]) : undefined;
    const strict = this.#keys.flatMap(({ nullSafe, source: { valid } }) =>
      !nullSafe && valid ? [valid] : [],
    );
    const firstRow = (this.#firstRow = new Int32Array(Math.max(1, this.#index.size)));
    await inRanges(firstRow.length, (start, end) => firstRow.fill(NONE, start, end));
    const nextRow = (this.#nextRow = new Int32Array(length));
    await inRanges(length, (start, end) => {
      // From the last row back, so that each list ascends.
      for (let row = length - 1 - start; row >= length - end; row--) {
        if (strict.some((valid) => valid[row] === 0)) continue;
        nextRow[row] = firstRow[groups[row]];
        firstRow[groups[row]] = row;
      }
    });
  }

  matchesAny(target: Batch): boolean {
    for (const { targetRows } of this.match(target)) if (targetRows.length > 0) return true;
    return false;
  }

  *match(target: Batch): Generator<Pairs> {
    const keys = this.#keys.map((key) => evaluate(key.target, target));
    const rows = this.#bloomFilter?.candidates(keys[0]);
    const probed = rows ? keys.map((key) => take(key, rows)) : keys;
    const count = rows?.length ?? target.length;
    for (let start = 0; start < count; start += ROWS_PER_STEP) {
      const end = Math.min(count, start + ROWS_PER_STEP);
      const some = probed.map((key) => slice(key, start, end));
      const groups = keys.length > 0 ? this.#index.find(some) : new Int32Array(end - start);
      for (let next = 0; next < groups.length;) {
        const pairs = { targetRows: [] as number[], sourceRows: [] as number[] };
        next = this.#pairUp(groups, next, pairs);
        const targetRows = new Uint32Array(pairs.targetRows).map(
          (row) => rows?.[start + row] ?? start + row,
        );
        yield this.#filter(target, targetRows, new Uint32Array(pairs.sourceRows));
      }
    }
  }

  /** Adds the pairs of the rows from `row` on, until they make a batch. Gives the next row. */
  #pairUp(groups: Int32Array, row: number, pairs: Record<keyof Pairs, number[]>): number {
    const { targetRows, sourceRows } = pairs;
    for (; row < groups.length && targetRows.length < PAIRS_PER_BATCH; row++) {
      if (groups[row] === NONE) continue;
      for (let other = this.#firstRow[groups[row]]; other !== NONE; other = this.#nextRow[other]) {
        targetRows.push(row);
        sourceRows.push(other);
      }
    }
    return row;
  }

  #filter(target: Batch, targetRows: Uint32Array, sourceRows: Uint32Array): Pairs {
    if (!this.#rest || targetRows.length === 0) return { targetRows, sourceRows };
    const pairs = sideBySide({
      source: takeBatch(this.#source, sourceRows),
      target: takeBatch(target, targetRows),
    });
    const holds = matchingRows(this.#rest, pairs);
    const kept = (_: number, pair: number) => holds[pair] === 1;
    return { targetRows: targetRows.filter(kept), sourceRows: sourceRows.filter(kept) };
  }
}

async function asKey(part: BoundExpression, source: Batch): Promise<JoinKey | undefined> {
  const equality = equalityOf(part);
  if (!equality || readsOnly(part, "source") || readsOnly(part, "target")) return undefined;
  const { left, right, nullSafe } = equality;
  const [ofSource, ofTarget] = readsOnly(left, "source") ? [left, right] : [right, left];
  if (!readsOnly(ofSource, "source") || !readsOnly(ofTarget, "target")) return undefined;
  return { source: await sourceKey(ofSource, source), target: withoutRelation(ofTarget), nullSafe };
}

async function sourceKey(key: BoundExpression, source: Batch): Promise<Column> {
  const valuesIn = (rows: Batch) => evaluate(key, sideBySide({ source: rows }));
  if (source.length <= ROWS_PER_STEP || columnPathOf(withoutRelation(key))) return valuesIn(source);
  const parts: Column[] = [];
  await inRanges(source.length, (start, end) =>
    parts.push(valuesIn(sliceBatch(source, start, end))),
  );
  return runGradually(concatSteps(parts));
}

async function keyCondition(key: JoinKey, mostListed: number): Promise<ColumnCondition> {
  const { source, target, nullSafe } = key;
  const path = columnPathOf(target);
  if (!path || isNested(target.type)) return { kind: "opaque" };
  const test = { kind: "test", path, type: target.type } as const;

  const operands: ColumnCondition[] = [];
  const distinct = await distinctValues(source, mostListed);
  if (!distinct) {
    const [least, most] = scalarsOf(await extremesOf(source));
    const atLeast = { ...test, operator: ">=", values: [least] } as const;
    const atMost = { ...test, operator: "<=", values: [most] } as const;
    operands.push({ kind: "and", operands: [atLeast, atMost] });
  } else if (distinct.length > 0) {
    const ascending = { column: distinct, descending: false, nullsFirst: true };
    const order = await runGradually(orderingSteps([ascending]));
    operands.push({ ...test, operator: "in", values: scalarsOf(take(distinct, order)) });
  }
  if (nullSafe && source.valid?.includes(0)) {
    operands.push({ ...test, operator: "is-null", values: [] });
  }
  return { kind: "or", operands };
}

/** Leaves out null. Gives undefined if there are more than `most`. */
async function distinctValues(column: Column, most: number): Promise<Column | undefined> {
  const index = new KeyIndex();
  const rows: number[] = [];
  let count = 0;
  await inRanges(column.length, (start, end) => {
    if (rows.length > most) return;
    index.add([slice(column, start, end)]).forEach((id, row) => {
      if (id < count) return;
      count++;
      if (column.valid?.[start + row] !== 0) rows.push(start + row);
    });
  });
  return rows.length > most ? undefined : take(column, Uint32Array.from(rows));
}
