/** A query as written. */
import type { Literal } from "../../../expression/bound.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import type { TableName } from "../../table-name.js";
import type { AsOf } from "../../time-travel.js";

/** A table that a query names, or a call of `table_changes`. */
export type TableReference = { readonly start: number } & (
  { readonly name: TableName; readonly asOf?: AsOf } | { readonly changes: readonly Literal[] }
);

export interface QuerySyntax {
  readonly ctes: readonly Cte[];
  readonly body: Select | SetOperation | { readonly kind: "query"; readonly query: QuerySyntax };
  readonly orderBy: readonly SortItem[];
  readonly limit?: Syntax;
  readonly offset?: Syntax;
}

/** A query that WITH names. */
export interface Cte {
  readonly name: string;
  readonly columns?: readonly string[];
  readonly start: number;
  query: QuerySyntax;
  isRecursive: boolean;
}

export interface SetOperation {
  readonly kind: "set";
  readonly operator: string;
  readonly all: boolean;
  readonly left: QuerySyntax["body"];
  readonly right: QuerySyntax["body"];
  readonly start: number;
}

export interface Select {
  readonly kind: "select";
  readonly distinct?: boolean;
  readonly items: readonly (Item | Star)[];
  readonly from?: RelationSyntax;
  readonly where?: Syntax;
  readonly groupBy?: GroupBy;
  readonly having?: Syntax;
  readonly windows?: ReadonlyMap<string, WindowSpec>;
}

export interface Item {
  readonly value: Syntax;
  /** A generator, such as `explode`, can have several. */
  readonly aliases?: readonly string[];
  readonly written: string;
}

export interface Star {
  /** The table or the struct before `.*`. */
  readonly qualifier: readonly string[];
  readonly except: readonly Syntax[];
  readonly start: number;
}

export interface GroupBy {
  /** Every key, in the order in which they are written. */
  readonly keys: readonly Syntax[];
  /** The grouping sets, as indexes of `keys`. A plain GROUP BY has none. */
  readonly sets?: readonly (readonly number[])[];
}

export interface SortItem {
  readonly value: Syntax;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface WindowSpec {
  readonly partitionBy: readonly Syntax[];
  readonly orderBy: readonly SortItem[];
  readonly frame?: { readonly unit: string; readonly bounds: readonly FrameBound[] };
}

export interface FrameBound {
  /** Such as CURRENT ROW, or the PRECEDING after an offset. */
  readonly words: string;
  readonly offset?: Syntax;
}

export interface Alias {
  readonly name?: string;
  readonly columns?: readonly string[];
}

export interface Join {
  readonly kind: "join";
  readonly type: "INNER" | "LEFT" | "RIGHT" | "FULL" | "SEMI" | "ANTI";
  readonly left: RelationSyntax;
  readonly right: RelationSyntax;
  readonly isLateral: boolean;
  readonly on?: Syntax;
  readonly using?: readonly string[] | "natural";
}

export interface Pivot {
  readonly kind: "pivot";
  readonly input: RelationSyntax;
  readonly aggregates: readonly Item[];
  readonly column: Syntax;
  readonly values: readonly Item[];
}

export interface Unpivot {
  readonly kind: "unpivot";
  readonly input: RelationSyntax;
  readonly keepsNulls: boolean;
  readonly valueName: string;
  readonly labelName: string;
  readonly columns: readonly Item[];
}

export interface LateralView {
  readonly kind: "lateral view";
  readonly input: RelationSyntax;
  readonly isOuter: boolean;
  readonly generator: Syntax;
  readonly alias: Alias;
}

export type RelationSyntax = { readonly start: number } & (
  | { readonly kind: "table"; readonly reference: TableReference }
  | { readonly kind: "cte"; readonly cte: Cte }
  | { readonly kind: "query"; readonly query: QuerySyntax }
  | { readonly kind: "values"; readonly rows: readonly (readonly Syntax[])[] }
  | { readonly kind: "function"; readonly call: Syntax }
  | { readonly kind: "aliased"; readonly input: RelationSyntax; readonly alias: Alias }
  | Join
  | LateralView
  | Pivot
  | Unpivot
);

/** A call with any of the clauses that aggregates and window functions take. */
export interface AggregateCall {
  readonly kind: "aggregate";
  readonly name: string;
  readonly args: readonly Syntax[];
  readonly distinct?: boolean;
  readonly withinGroup?: readonly SortItem[];
  readonly filter?: Syntax;
  readonly ignoreNulls?: boolean;
  readonly over?: WindowSpec | string;
}

export type Subquery =
  | { readonly kind: "scalar" | "exists"; readonly query: QuerySyntax }
  | { readonly kind: "in"; readonly query: QuerySyntax; readonly operand: Syntax };

/** The `node` of a `query-part` in an expression. */
export type QueryPart = AggregateCall | Subquery | { readonly kind: "struct"; readonly star: Star };
