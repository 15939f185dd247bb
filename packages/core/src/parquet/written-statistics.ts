import type { Scalar } from "../columns/column.js";
import type { FieldPath } from "../schema/types.js";

/** The statistics of one field of a file that Varve wrote. Only primitives outside lists have bounds. */
export interface WrittenColumn {
  /**
   * The field's logical path, through structs only. An array, map or variant counts as one field.
   */
  readonly path: FieldPath;
  readonly nullCount: number;
  /**
   * Set for floats and doubles, unless row groups were copied from a file that did not record it.
   */
  readonly nanCount?: number;
  /** The minimum, ignoring NaN. A long string or binary value is truncated. */
  readonly min?: Scalar;
  /** The maximum, ignoring NaN. A long string or binary value is truncated and rounded up. */
  readonly max?: Scalar;
}

export type ColumnSummary = Omit<WrittenColumn, "path">;

export interface WrittenParquet {
  readonly size: number;
  readonly rowCount: number;
  readonly columns: readonly WrittenColumn[];
}
