import type { Scalar } from "../columns/column.js";
import type { DataType, FieldPath } from "../schema/types.js";

/**
 * What is known about one column in a file or row group. An absent member is unknown.
 *
 * Code that reads stored statistics must make them safe before it puts them here: converted to the
 * column's current type, and with 999 µs added to a timestamp maximum that was cut to milliseconds.
 */
export interface ColumnBounds {
  /** A lower bound, which need not be a value of the column. */
  readonly min?: Scalar;
  /** An upper bound, which need not be a value of the column. See `maxIsPrefix` and `hasNaN`. */
  readonly max?: Scalar;
  /** Longer values that start with `max` may be present. */
  readonly maxIsPrefix?: boolean;
  /** For floats, NaN may lie above `max` unless this is false. */
  readonly hasNaN?: boolean;
  readonly hasNulls?: boolean;
  /** False when every row is null. */
  readonly hasValues?: boolean;
  /**
   * The value of every row, as for a partition column. If it is set, the other members are ignored.
   */
  readonly constant?: Scalar;
}

export interface Statistics {
  /** Returns the bounds of a column, or of a field inside structs, if any are known. */
  bounds(path: FieldPath): ColumnBounds | undefined;
}

/** A test of one column against non-null values of its own type. A null row fails all but `is-null`. */
export interface ColumnTest {
  readonly kind: "test";
  readonly path: FieldPath;
  readonly type: DataType;
  readonly operator:
    | "is-null"
    | "not-null"
    | "<"
    | "<="
    | ">"
    | ">="
    | "in"
    | "not-in"
    | "starts-with"
    | "not-starts-with";
  /**
   * Empty for the null tests, sorted and distinct for `in` and `not-in`, and otherwise one value.
   */
  readonly values: readonly Scalar[];
}

/**
 * A predicate as tests on single columns, with NOT pushed into the tests. An empty `and` holds for
 * every row, and an empty `or` for none. `opaque` is a part that bounds cannot decide.
 */
export type ColumnCondition =
  | ColumnTest
  | { readonly kind: "and" | "or"; readonly operands: readonly ColumnCondition[] }
  | { readonly kind: "opaque" };

/** A predicate that is prepared for testing against the statistics of files and row groups. */
export interface StatisticsFilter {
  /** Holds for every row that the predicate accepts. A format projects it onto its partitions. */
  readonly condition: ColumnCondition;
  /** False only if no row can match. */
  mightMatch(statistics: Statistics): boolean;
  /** True only if every row matches. */
  allMatch(statistics: Statistics): boolean;
}
