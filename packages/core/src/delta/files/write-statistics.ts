import { lowerBound, upperBound } from "../../parquet/short-bounds.js";
import type { WrittenColumn, WrittenParquet } from "../../parquet/written-statistics.js";
import { parseExactJson, stringifyExactJson } from "../../runtime/exact-json.js";
import { isFloating } from "../../schema/data-types.js";
import type { Schema } from "../../schema/types.js";
import type { StringMap } from "../log/actions.js";
import { leafColumns, type IndexedColumn } from "../metadata/indexed-columns.js";
import { formatBound } from "./bound-values.js";
import { NO_NAN_TAG } from "./read-statistics.js";

type Tree = Record<string, unknown>;

export function encodeStatistics(
  file: WrittenParquet,
  columns: readonly IndexedColumn[],
  stringLength: number,
): string {
  const written = new Map(file.columns.map((column) => [column.path.join("\0"), column]));
  const [minValues, maxValues, nullCount] = [newTree(), newTree(), newTree()];
  for (const indexed of columns) {
    const column = written.get(indexed.path.join("\0"));
    if (!column) continue;
    setAt(nullCount, indexed.storedPath, column.nullCount);
    const bounds = boundsOf(indexed, shortened(column, stringLength));
    if (!bounds) continue;
    setAt(minValues, indexed.storedPath, bounds.min);
    setAt(maxValues, indexed.storedPath, bounds.max);
  }
  return stringifyExactJson({ numRecords: file.rowCount, minValues, maxValues, nullCount });
}

/** Tags a file that holds no NaN. Bounds cannot say so, and a float maximum prunes only if it is known. */
export function nanTags(file: WrittenParquet, fields: Schema): StringMap | undefined {
  const floats = leafColumns(fields).filter(({ type }) => isFloating(type));
  const clean = file.columns.filter(({ nanCount }) => nanCount === 0);
  return floats.length > 0 && clean.length === floats.length ? { [NO_NAN_TAG]: "true" } : undefined;
}

function shortened(column: WrittenColumn, length: number): WrittenColumn {
  const { min, max } = column;
  if (typeof min !== "string" || typeof max !== "string") return column;
  return { ...column, min: lowerBound(min, length), max: upperBound(max, length) };
}

function boundsOf({ type }: IndexedColumn, column: WrittenColumn) {
  if (column.min == null || column.max == null) return undefined;
  // Engines disagree on whether bounds cover NaN.
  if (isFloating(type) && column.nanCount !== 0) return undefined;
  const min = formatBound(type, column.min, "min");
  const max = formatBound(type, column.max, "max");
  return min === undefined || max === undefined ? undefined : { min, max };
}

function newTree(): Tree {
  return Object.create(null) as Tree;
}

function setAt(tree: Tree, path: readonly string[], value: unknown): void {
  for (const name of path.slice(0, -1)) tree = (tree[name] ??= newTree()) as Tree;
  tree[path.at(-1)!] = value;
}

/** `stats` with some top-level members replaced, and every bound exactly as it was. */
export function amendStatistics(
  stats: string | null | undefined,
  members: { numRecords: number; tightBounds?: boolean },
): string {
  return stringifyExactJson({ ...parseOrDrop(stats), ...members });
}

function parseOrDrop(stats: string | null | undefined): object | undefined {
  if (!stats?.trimStart().startsWith("{")) return undefined;
  try {
    return parseExactJson(stats, { rawDecimals: true }) as object;
  } catch {
    // Statistics are optional, and unreadable ones were of no use to anyone.
    return undefined;
  }
}
