/** Converts Delta's statistics to Iceberg's metrics, in which a maximum must be a true upper bound. */
import type { Scalar } from "../columns/column.js";
import { actionOf } from "../delta/files/data-files.js";
import type { ColumnBounds } from "../expression/statistics.js";
import type { DataFile } from "../format/data-file.js";
import type { FileMetrics } from "../iceberg/manifests/manifest-entry.js";
import { writtenMetrics } from "../iceberg/manifests/metrics.js";
import { isFloating, isNested } from "../schema/data-types.js";
import type { DataType, FieldPath, Schema } from "../schema/types.js";

const LAST_CODE_POINT = 0x10ffff;
const [FIRST_SURROGATE, PAST_SURROGATES] = [0xd800, 0xe000];

export function publishedMetrics(file: DataFile, rowCount: number, schema: Schema): FileMetrics {
  const { deletionVector, stats } = actionOf(file);
  // Such bounds leave out the deleted rows, which a restore can bring back.
  if (deletionVector && /"tightBounds"\s*:\s*true/.test(stats ?? "")) return {};
  const uncounted = new Set<number | undefined>();
  const columns = leaves(schema).flatMap(({ path, type, id }) => {
    const bounds = file.statistics.bounds(path);
    if (!bounds || bounds.constant !== undefined) return [];
    if (bounds.hasValues !== false && bounds.hasNulls !== false) uncounted.add(id);
    const nullCount = bounds.hasValues === false ? rowCount : 0;
    return [{ path, nullCount, min: bounds.min, max: upperBound(type, bounds) }];
  });
  const metrics = writtenMetrics({ size: file.size, rowCount, columns }, schema);
  const nulls = metrics.null_value_counts?.filter(({ key }) => !uncounted.has(key));
  return { ...metrics, null_value_counts: nulls };
}

function leaves(
  fields: Schema,
  parent: FieldPath = [],
): { path: FieldPath; type: DataType; id?: number }[] {
  return fields.flatMap(({ name, type, id }) => {
    const path = [...parent, name];
    if (type.kind === "struct") return leaves(type.fields, path);
    return isNested(type) ? [] : [{ path, type, id }];
  });
}

function upperBound(
  type: DataType,
  { max, maxIsPrefix, hasNaN }: ColumnBounds,
): Scalar | undefined {
  if (isFloating(type) && hasNaN !== false) return undefined;
  return maxIsPrefix && typeof max === "string" ? afterPrefix(max) : max;
}

/** The least string above all that start with `prefix`, if there is one. */
function afterPrefix(prefix: string): string | undefined {
  const points = Array.from(prefix, (character) => character.codePointAt(0)!);
  const last = points.findLastIndex((point) => point < LAST_CODE_POINT);
  if (last < 0) return undefined;
  const raised = points[last] + 1 === FIRST_SURROGATE ? PAST_SURROGATES : points[last] + 1;
  return [...points.slice(0, last), raised].map((point) => String.fromCodePoint(point)).join("");
}
