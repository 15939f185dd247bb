import type { Scalar } from "../../columns/column.js";
import type { ColumnBounds } from "../../expression/statistics.js";
import { isFloating, isNested } from "../../schema/data-types.js";
import type { DataType, FieldPath, Schema } from "../../schema/types.js";
import type { AddAction } from "../log/actions.js";
import { storedName } from "../metadata/schema-json.js";
import { typeChangesOf } from "../metadata/type-changes.js";
import { parseBound, type Side } from "./bound-values.js";
import { findMember, primitiveAt } from "./json-scan.js";

export const NO_NAN_TAG = "varve.noNaN";

/** A primitive column, as the statistics name it. */
export interface StatisticsColumn {
  readonly storedPath: readonly string[];
  readonly type: DataType;
  /** If a float was widened, older bounds hold its shortest digits, which parse as a different double. */
  readonly wasFloat: boolean;
}

export function statisticsColumn(schema: Schema, path: FieldPath): StatisticsColumn | undefined {
  const storedPath: string[] = [];
  let fields = schema;
  for (const name of path) {
    const field = fields.find((candidate) => candidate.name === name);
    if (!field) return undefined;
    storedPath.push(storedName(field));
    fields = field.type.kind === "struct" ? field.type.fields : [];
    // Some writers give a list the null count of its elements, so only primitives are believed.
    if (storedPath.length === path.length && !isNested(field.type)) {
      const wasFloat = typeChangesOf(field).some((change) => change.fromType === "float");
      return { storedPath, type: field.type, wasFloat };
    }
  }
  return undefined;
}

export function statisticAt(stats: string, section: string, storedPath: readonly string[]) {
  let at = findMember(stats, 0, section);
  for (const name of storedPath) at = findMember(stats, at, name);
  return primitiveAt(stats, at);
}

export function countAt(stats: string, section: string, storedPath: readonly string[] = []) {
  const count = Number(statisticAt(stats, section, storedPath) || NaN);
  return Number.isSafeInteger(count) && count >= 0 ? count : undefined;
}

export function recordCount(stats: string | null | undefined): number | undefined {
  return stats ? countAt(stats, "numRecords") : undefined;
}

/**
 * Gives only the statistics that stay true whichever rows a deletion vector removes. Each member is
 * parsed on demand, because one bound is enough to prune most files.
 */
export class StoredBounds implements ColumnBounds {
  readonly #add: AddAction;
  readonly #stats: string;
  readonly column: StatisticsColumn;
  #min: Scalar | undefined = null;
  #max: Scalar | undefined = null;

  constructor(add: AddAction, stats: string, column: StatisticsColumn) {
    this.#add = add;
    this.#stats = stats;
    this.column = column;
  }

  get min(): Scalar | undefined {
    return this.#min === null ? (this.#min = this.#bound("min")) : this.#min;
  }

  get max(): Scalar | undefined {
    return this.#max === null ? (this.#max = this.#bound("max")) : this.#max;
  }

  get maxIsPrefix(): boolean {
    return this.column.type.kind === "string";
  }

  get hasNaN(): false | undefined {
    const isClean = isFloating(this.column.type) && this.#add.tags?.[NO_NAN_TAG] === "true";
    return isClean ? false : undefined;
  }

  get hasNulls(): false | undefined {
    return this.#nullCount() === 0 ? false : undefined;
  }

  get hasValues(): false | undefined {
    const nullCount = this.min === undefined && this.#nullCount();
    return nullCount && nullCount === recordCount(this.#stats) ? false : undefined;
  }

  #nullCount(): number | undefined {
    return countAt(this.#stats, "nullCount", this.column.storedPath);
  }

  #bound(side: Side): Scalar | undefined {
    const { storedPath, type, wasFloat } = this.column;
    const text = statisticAt(this.#stats, side === "min" ? "minValues" : "maxValues", storedPath);
    const bound = text === undefined ? undefined : parseBound(type, text, side);
    return wasFloat && typeof bound === "number" ? Math[side](bound, Math.fround(bound)) : bound;
  }
}
