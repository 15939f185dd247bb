/**
 * The hash join of a merge. The equalities in its condition become keys, and the source is indexed
 * by them. The source's keys, and whatever the condition asks of the target alone, prune the
 * table. Only the condition's columns are read; the rest of the condition filters the pairs.
 */
import { BloomFilter } from "../../columns/bloom-filter.js";
import type { Batch, Column } from "../../columns/column.js";
import { sortedRows } from "../../columns/compare.js";
import { KeyIndex } from "../../columns/key-index.js";
import { scalarsOf } from "../../columns/scalars.js";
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
  readonly pruning: StatisticsFilter;

  readonly #source: Batch;
  readonly #keys: JoinKey[] = [];
  readonly #rest: BoundExpression | undefined;
  readonly #index = new KeyIndex();
  /** Of the first key, where its type allows one. */
  readonly #bloomFilter: BloomFilter | undefined;
  /** These form a linked list of the source rows of each key. */
  readonly #firstRow: Int32Array;
  readonly #nextRow: Int32Array;

  constructor(
    readonly on: BoundExpression,
    source: Batch,
    schema: Schema,
  ) {
    const rest: BoundExpression[] = [];
    for (const part of conjuncts(on)) {
      const key = asKey(part, source);
      if (key) this.#keys.push(key);
      else rest.push(part);
    }
    this.#rest = rest.length > 0 ? allOf(rest) : undefined;
    this.#source = source;
    this.targetFields = columnsRead([on], "target", schema);

    const onTarget = rest.filter((part) => readsOnly(part, "target")).map(withoutRelation);
    const operands = [
      ...onTarget.map((part) => statisticsFilter(part, { generated: schema }).condition),
      ...this.#keys.map(keyCondition),
    ];
    this.pruning = conditionFilter({ kind: "and", operands });

    const columns = this.#keys.map((key) => key.source);
    const groups = columns.length > 0 ? this.#index.add(columns) : new Int32Array(source.length);
    this.#bloomFilter = columns.length > 0 ? BloomFilter.of(columns[0]) : undefined;
    const strict = this.#keys.filter(({ nullSafe, source }) => !nullSafe && source.valid);
    this.#firstRow = new Int32Array(Math.max(1, this.#index.size)).fill(NONE);
    this.#nextRow = new Int32Array(source.length);
    for (let row = source.length - 1; row >= 0; row--) {
      if (strict.some((key) => key.source.valid![row] === 0)) continue;
      this.#nextRow[row] = this.#firstRow[groups[row]];
      this.#firstRow[groups[row]] = row;
    }
  }

  *match(target: Batch): Generator<Pairs> {
    const keys = this.#keys.map((key) => evaluate(key.target, target));
    const rows = this.#bloomFilter?.candidates(keys[0]);
    const probed = rows ? keys.map((key) => take(key, rows)) : keys;
    const groups = keys.length > 0 ? this.#index.find(probed) : new Int32Array(target.length);
    let targetRows: number[] = [];
    let sourceRows: number[] = [];
    for (let row = 0; row < groups.length; row++) {
      if (groups[row] === NONE) continue;
      for (let other = this.#firstRow[groups[row]]; other !== NONE; other = this.#nextRow[other]) {
        targetRows.push(rows ? rows[row] : row);
        sourceRows.push(other);
      }
      if (targetRows.length < PAIRS_PER_BATCH) continue;
      yield this.#filter(target, Uint32Array.from(targetRows), Uint32Array.from(sourceRows));
      [targetRows, sourceRows] = [[], []];
    }
    yield this.#filter(target, Uint32Array.from(targetRows), Uint32Array.from(sourceRows));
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

function asKey(part: BoundExpression, source: Batch): JoinKey | undefined {
  const equality = equalityOf(part);
  if (!equality || readsOnly(part, "source") || readsOnly(part, "target")) return undefined;
  const { left, right, nullSafe } = equality;
  const [ofSource, ofTarget] = readsOnly(left, "source") ? [left, right] : [right, left];
  if (!readsOnly(ofSource, "source") || !readsOnly(ofTarget, "target")) return undefined;
  const column = evaluate(ofSource, sideBySide({ source }));
  return { source: column, target: withoutRelation(ofTarget), nullSafe };
}

function keyCondition({ source, target, nullSafe }: JoinKey): ColumnCondition {
  const path = columnPathOf(target);
  if (!path || isNested(target.type)) return { kind: "opaque" };
  const test = { kind: "test", path, type: target.type } as const;

  const distinctRows: number[] = [];
  let distinctCount = 0;
  new KeyIndex().add([source]).forEach((group, row) => {
    if (group < distinctCount) return;
    distinctCount++;
    if (source.valid?.[row] !== 0) distinctRows.push(row);
  });
  const distinct = take(source, Uint32Array.from(distinctRows));
  const order = sortedRows([distinct]);
  const valuesAt = (rows: Uint32Array) => scalarsOf(take(distinct, rows));

  const operands: ColumnCondition[] = [];
  if (order.length > MAX_LISTED_KEYS) {
    const least = { ...test, operator: ">=", values: valuesAt(order.subarray(0, 1)) } as const;
    const most = { ...test, operator: "<=", values: valuesAt(order.subarray(-1)) } as const;
    operands.push({ kind: "and", operands: [least, most] });
  } else if (order.length > 0) {
    operands.push({ ...test, operator: "in", values: valuesAt(order) });
  }
  if (nullSafe && distinctCount > order.length) {
    operands.push({ ...test, operator: "is-null", values: [] });
  }
  return { kind: "or", operands };
}
