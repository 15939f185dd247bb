import type { Schema } from "../schema/types.js";
import type { Batch } from "./column.js";
import { buildFields, type BuildOptions } from "./js/build-column.js";
import { requireRows } from "./js/records.js";
import { rowOrigin } from "./value-errors.js";

/**
 * Builds a batch from JavaScript objects. Keys match fields without regard to case, and an absent
 * or undefined value is null. NOT NULL is not checked. Errors count rows from `firstRow`.
 */
export function rowsToBatch(
  rows: readonly object[],
  fields: Schema,
  options: BuildOptions & { firstRow?: number } = {},
): Batch {
  const origin = rowOrigin(options.firstRow ?? 0);
  const columns = buildFields(requireRows(rows, origin), fields, origin, options);
  return { fields, columns, length: rows.length };
}
