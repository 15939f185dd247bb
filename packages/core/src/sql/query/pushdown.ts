/**
 * Reads DuckDB's optimized plan to find the projection, filter and limit to push down to each
 * table.
 */
import { inList } from "../../expression/binding/comparisons.js";
import { connective } from "../../expression/binding/nodes.js";
import type { BoundExpression } from "../../expression/bound.js";
import type { Schema } from "../../schema/types.js";
import { PLACEHOLDER_FUNCTION } from "./placeholders.js";
import { isComparable, translate, translateValue } from "./plan-expressions.js";
import type { PlanExpression, PlanValue, Translated } from "./plan-expressions.js";

export interface Pushdown {
  readonly fields: Schema;
  /** Rows for which this is not TRUE need not be read. */
  readonly filter?: BoundExpression;
  /** The query needs only this many rows that pass the filter, and any of them will do. */
  readonly limit?: number;
  /** The query reads all of these rows before it gives its first, so a stream would gain nothing. */
  readonly isDrained?: boolean;
  /** A LIMIT may end the query before it has read all of these rows. */
  readonly mayStopEarly?: boolean;
}

interface Amount {
  readonly type: string;
  readonly constant_integer: number | string;
}

export interface Operator {
  readonly type: string;
  readonly name?: string;
  readonly children?: readonly Operator[];
  readonly parameters?: readonly PlanValue[];
  readonly column_indexes?: readonly { readonly index: number | string }[];
  readonly projection_ids?: readonly number[];
  readonly projection_map?: readonly number[];
  readonly left_projection_map?: readonly number[];
  readonly expressions?: readonly PlanExpression[];
  readonly join_type?: string;
  readonly conditions?: readonly { readonly left: PlanExpression; readonly comparison: string }[];
  readonly collection?: { readonly values: readonly (readonly PlanValue[])[] };
  readonly limit_val?: Amount;
  readonly offset_val?: Amount;
}

/** One scan of a table, followed up the plan through the operators that work row by row. */
interface TableScan {
  readonly id: number;
  readonly columns: readonly number[];
  readonly tests: BoundExpression[];
  outputs: readonly Translated[];
  /** Whether `tests` hold every filter so far. Only then can a limit be pushed down. */
  isExact: boolean;
  limit?: number;
  readonly demand: Demand;
}

/** How an operator's rows are taken: all before any answer, up to a LIMIT, or as the caller reads. */
type Demand = "drained" | "limited" | "open";

/** The operators that take all of their input before they give a row. */
const BLOCKING = [
  "LOGICAL_AGGREGATE_AND_GROUP_BY",
  "LOGICAL_DISTINCT",
  "LOGICAL_ORDER_BY",
  "LOGICAL_TOP_N",
];

const pick = <T>(items: readonly T[], indexes?: readonly number[]) =>
  indexes?.map((at) => items[at]) ?? items;

/** Returns what to push down, by placeholder id. A table that the plan never scans has no entry. */
export function pushdownsOf(
  plan: Operator,
  schemas: ReadonlyMap<number, Schema>,
): Map<number, Pushdown> {
  const scans: TableScan[] = [];
  const visit = (operator: Operator, demand: Demand): TableScan | undefined => {
    const own = operator.type === "LOGICAL_LIMIT" ? "limited" : demand;
    const passed = isBlocking(operator) ? "drained" : own;
    const [below] = (operator.children ?? []).map((child) => visit(child, passed));
    if (operator.name !== PLACEHOLDER_FUNCTION) return below && follow(below, operator);
    const id = Number(operator.parameters![0].value);
    const schema = schemas.get(id) ?? [];
    const columns = (operator.column_indexes ?? []).map(({ index }) => Number(index) - 1);
    const outputs = columns.map(
      (at): Translated =>
        schema[at] && { kind: "column", type: schema[at].type, path: [schema[at].name] },
    );
    scans.push({
      id,
      columns,
      tests: [],
      outputs: pick(outputs, operator.projection_ids),
      isExact: true,
      demand,
    });
    return scans.at(-1);
  };
  visit(plan, "open");

  const pushdowns = new Map<number, Pushdown>();
  for (const [id, schema] of schemas) {
    const own = scans.filter((scan) => scan.id === id);
    if (own.length === 0) continue;
    const fields = schema.filter((_, at) => own.some(({ columns }) => columns.includes(at)));
    const isFiltered = own.every(({ tests }) => tests.length > 0);
    const filter = isFiltered
      ? connective(
          "or",
          own.map(({ tests }) => connective("and", tests)),
        )
      : undefined;
    const limit = own.length === 1 ? own[0].limit : undefined;
    const isDrained = own.some(({ demand }) => demand === "drained");
    const mayStopEarly = own.every(({ demand }) => demand === "limited");
    pushdowns.set(id, { fields, filter, limit, isDrained, mayStopEarly });
  }
  return pushdowns;
}

function isBlocking({ type, expressions = [] }: Operator): boolean {
  if (type !== "LOGICAL_WINDOW") return BLOCKING.includes(type);
  return expressions.some((window) => "partitions" in window || "orders" in window);
}

function follow(scan: TableScan, operator: Operator): TableScan | undefined {
  const { outputs } = scan;
  const { expressions = [] } = operator;
  switch (operator.type) {
    case "LOGICAL_PROJECTION":
      scan.outputs = expressions.map((expression) => translate(expression, outputs));
      return scan;
    case "LOGICAL_FILTER":
      for (const expression of expressions) {
        scan.isExact &&= translate(expression, outputs) !== undefined;
        const test = necessary(expression, outputs);
        if (test) scan.tests.push(test);
      }
      scan.outputs = pick(outputs, operator.projection_map);
      return scan;
    case "LOGICAL_COMPARISON_JOIN":
      if (operator.join_type !== "MARK" || operator.children![1].type !== "LOGICAL_CHUNK_GET")
        return undefined;
      scan.outputs = [...pick(outputs, operator.left_projection_map), listTest(operator, outputs)];
      return scan;
    case "LOGICAL_LIMIT": {
      const [limit, offset] = [operator.limit_val!, operator.offset_val!];
      const isConstant =
        limit.type === "CONSTANT_VALUE" && ["CONSTANT_VALUE", "UNSET"].includes(offset.type);
      if (isConstant && scan.isExact)
        scan.limit = Number(limit.constant_integer) + Number(offset.constant_integer);
      return undefined;
    }
    default:
      return undefined;
  }
}

/**
 * Returns a filter that `expression` implies, by leaving out the parts that cannot be translated.
 */
function necessary(expression: PlanExpression, inputs: readonly Translated[]): Translated {
  if (expression.expression_class !== "BOUND_CONJUNCTION") return translate(expression, inputs);
  const parts = expression.children!.map((child) => necessary(child, inputs));
  const known = parts.filter((part) => part !== undefined);
  if (expression.type === "CONJUNCTION_AND")
    return known.length > 0 ? connective("and", known) : undefined;
  return known.length === parts.length ? connective("or", known) : undefined;
}

/** DuckDB plans a long IN list as a join that adds a column of its results. */
function listTest(
  { conditions = [], children }: Operator,
  inputs: readonly Translated[],
): Translated {
  const [values, more] = children![1].collection?.values ?? [];
  if (!values || more || conditions.length !== 1 || conditions[0].comparison !== "COMPARE_EQUAL")
    return undefined;
  const operands = [translate(conditions[0].left, inputs)].concat(values.map(translateValue));
  return isComparable(operands) ? inList(operands[0], operands.slice(1)) : undefined;
}
