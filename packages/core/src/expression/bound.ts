/** An expression with its names and types resolved. It is plain data. */
import type { Scalar } from "../columns/column.js";
import type { DataType, FieldPath } from "../schema/types.js";

interface Typed {
  readonly type: DataType;
  /** Set on the root of an expression that reads the clock or draws random values. */
  readonly volatile?: boolean;
}

interface Composite extends Typed {
  readonly operands: readonly BoundExpression[];
}

export interface Literal extends Typed {
  readonly kind: "literal";
  readonly value: Scalar;
  /** Whether this is a string parameter, which may stand for an exact decimal. */
  readonly isParameter?: boolean;
  /** Whether it is the result of an expression, which Spark types as it would a column. */
  readonly isComputed?: boolean;
  /** It is a bound `Date` that is not midnight UTC, and so names no one day. */
  readonly hasTimeOfDay?: boolean;
}

export interface ColumnReference extends Typed {
  readonly kind: "column";
  /** The column's path, which passes only through structs. */
  readonly path: FieldPath;
  /** In a query, where several columns can have one name, this tells them apart. */
  readonly id?: string;
}

/** The parameter of a lambda. */
interface Variable extends Typed {
  readonly kind: "variable";
  readonly name: string;
}

/** `try` gives null where the others fail. `store` matches struct fields by name. */
export type CastMode = "cast" | "try" | "store";

interface Cast extends Composite {
  readonly kind: "cast";
  readonly mode: CastMode;
}

export type ComparisonOperator = "=" | "<>" | "<" | "<=" | ">" | ">=" | "<=>";

/** Both operands have one type. If only one is a literal, it is the second. */
export interface Comparison extends Composite {
  readonly kind: "compare";
  readonly operator: ComparisonOperator;
}

export interface Membership extends Composite {
  readonly kind: "in";
  /** Sorted and distinct, and without the null that `hasNull` records. */
  readonly values: readonly Scalar[];
  readonly hasNull: boolean;
}

/** The operands of `case` are conditions and results in turn, and then the ELSE. */
interface Logic extends Composite {
  readonly kind: "and" | "or" | "not" | "is-null" | "case" | "coalesce";
}

export interface Call extends Composite {
  readonly kind: "call";
  readonly name: string;
  readonly overload: number;
}

/**
 * Evaluates the second operand for each element of the first, and gives an array of the results.
 */
export interface Transform extends Composite {
  readonly kind: "transform";
  readonly variable: string;
}

/**
 * Reduces the first operand, an array, to one value. The second is the total to start from, and the
 * third gives the next total from the last one and an element.
 */
export interface Fold extends Composite {
  readonly kind: "fold";
  readonly total: string;
  readonly variable: string;
}

export type BoundExpression =
  | Literal
  | ColumnReference
  | Variable
  | Cast
  | Comparison
  | Membership
  | Logic
  | Call
  | Transform
  | Fold;

export function literal(type: DataType, value: Scalar): Literal {
  return { kind: "literal", type, value };
}

export function operandsOf(node: BoundExpression): readonly BoundExpression[] {
  return "operands" in node ? node.operands : [];
}

/** The value of a literal, and undefined for anything else. */
export function constantOf(node: BoundExpression | undefined): Scalar | undefined {
  return node?.kind === "literal" ? node.value : undefined;
}
