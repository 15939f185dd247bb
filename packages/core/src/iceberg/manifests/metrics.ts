/** Column metrics, to and from the engine's statistics. */
import type { Scalar } from "../../columns/column.js";
import type { ColumnBounds } from "../../expression/statistics.js";
import { lowerBound, upperBound } from "../../parquet/short-bounds.js";
import type { WrittenColumn, WrittenParquet } from "../../parquet/written-statistics.js";
import { geospatialOf, isFloating, isNested } from "../../schema/data-types.js";
import { fieldAt } from "../../schema/lookup.js";
import type { DataType, Field, Schema } from "../../schema/types.js";
import { COLUMN_METRICS } from "../metadata/properties.js";
import { decodeValue, encodeValue } from "../metadata/single-value.js";
import { type FileMetrics, valueFor } from "./manifest-entry.js";
import type { PartitionSummary } from "./manifest-list.js";

export function columnBounds(metrics: FileMetrics, rowCount: number, field: Field): ColumnBounds {
  if (isNested(field.type)) return {};
  const id = field.id!;
  const nans = valueFor(metrics.nan_value_counts, id);
  // Below a struct, some writers count neither values nor nulls where the struct itself is null.
  const counted = (valueFor(metrics.value_counts, id) ?? rowCount) === rowCount;
  const nulls = counted ? valueFor(metrics.null_value_counts, id) : undefined;
  return {
    ...range(field.type, valueFor(metrics.lower_bounds, id), valueFor(metrics.upper_bounds, id)),
    ...(nans !== undefined && { hasNaN: nans > 0 }),
    ...(nulls !== undefined && nulls >= 0 && { hasNulls: nulls > 0, hasValues: nulls < rowCount }),
  };
}

export function summaryBounds(summary: PartitionSummary, type: DataType): ColumnBounds {
  return {
    ...range(type, summary.lower_bound, summary.upper_bound),
    hasNulls: summary.contains_null,
    hasNaN: summary.contains_nan ?? undefined,
  };
}

function range(type: DataType, lower?: Buffer | null, upper?: Buffer | null): ColumnBounds {
  // Writers disagree on whether UUIDs sort as signed numbers or as bytes.
  // The bounds of a shape are the corners of a box, which say nothing of its bytes.
  if (type.kind === "uuid" || geospatialOf(type)) return {};
  const min = lower ? decodeValue(type, lower) : undefined;
  const max = upper ? decodeValue(type, upper) : undefined;
  return Number.isNaN(min) || Number.isNaN(max) ? {} : { min, max };
}

/** Iceberg sorts -0 below 0, where the engine holds them equal. */
export function orderedBounds<T>(type: DataType, min: T, max: T): [T | Scalar, T | Scalar] {
  return isFloating(type) ? [min === 0 ? -0 : min, max === 0 ? 0 : max] : [min, max];
}

function boundsIn(
  mode: string | undefined,
  { kind }: DataType,
  { min, max }: WrittenColumn,
): [min: Scalar | undefined, max: Scalar | undefined] {
  const length = Number(/^truncate\((\d+)\)$/.exec(mode ?? "")?.[1]);
  if (!length || (kind !== "string" && kind !== "binary")) return [min, max];
  return [min && lowerBound(min, length), max && upperBound(max, length)];
}

/** Follows `write.metadata.metrics.*`, by which a table keeps values out of its manifests. */
export function writtenMetrics(
  written: WrittenParquet,
  schema: Schema,
  properties: Readonly<Record<string, string | undefined>> = {},
): FileMetrics {
  const counts = () => [] as { key: number; value: number }[];
  const bounds = () => [] as { key: number; value: Buffer }[];
  const metrics = {
    value_counts: counts(),
    null_value_counts: counts(),
    nan_value_counts: counts(),
    lower_bounds: bounds(),
    upper_bounds: bounds(),
  };
  for (const column of written.columns) {
    const field = fieldAt(schema, column.path);
    const mode = (
      properties[COLUMN_METRICS + column.path.join(".")] ??
      properties["write.metadata.metrics.default"]
    )?.toLowerCase();
    if (!field || isNested(field.type) || field.type.kind === "void" || mode === "none") continue;
    const { id, type } = field;
    const key = id!;
    metrics.value_counts.push({ key, value: written.rowCount });
    metrics.null_value_counts.push({ key, value: column.nullCount });
    if (column.nanCount !== undefined)
      metrics.nan_value_counts.push({ key, value: column.nanCount });
    if (mode === "counts" || type.kind === "uuid" || geospatialOf(type)) continue;
    const [min, max] = orderedBounds(type, ...boundsIn(mode, type, column));
    if (min != null) metrics.lower_bounds.push({ key, value: encodeValue(type, min) });
    if (max != null) metrics.upper_bounds.push({ key, value: encodeValue(type, max) });
  }
  return metrics;
}
