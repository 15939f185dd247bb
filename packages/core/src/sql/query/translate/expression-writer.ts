/**
 * Writes bound expressions as DuckDB's SQL. Each node becomes DuckDB's own operator or function if
 * that is known to mean the same. For any other, DuckDB calls back into Varve's evaluator, the one
 * that `scan` and DELETE use, with a vector of rows at a time.
 *
 * The SQL of a node always has exactly the node's type, so DuckDB never coerces an operand.
 */
import { VarveError } from "#errors";
import { partCount } from "../../../expression/binding/nodes.js";
import { operandsOf, type BoundExpression, type Call } from "../../../expression/bound.js";
import { definitionOf } from "../../../expression/functions/registry.js";
import { conjuncts } from "../../../expression/references.js";
import { field, isNested } from "../../../schema/data-types.js";
import type { DataType, Field } from "../../../schema/types.js";
import { newCallback, type Callback } from "../../duckdb/callbacks.js";
import { quoteString, typeSql } from "../../duckdb/to-duckdb.js";
import { literalSql } from "./literals.js";
import { nativeCast, type NativeOperands } from "./native-casts.js";
import { isExactDecimal, NATIVE_FUNCTIONS, nativeMayFail } from "./native.js";

/** Repeating SQL at each level of an expression would double its length each time. */
const LONGEST_REPEATED = 4000;
const MOST_GUARDS = 30;
/** DuckDB takes minutes to plan an expression that is much larger. */
const MAX_PARTS = 20_000;

export const typed = (sql: string, type: DataType): string => `CAST(${sql} AS ${typeSql(type)})`;

/** Text that is the same for two expressions exactly if they compute the same thing the same way. */
export function identityOf(node: BoundExpression): string {
  return JSON.stringify(node, (_, value: unknown) => {
    if (typeof value === "bigint" || typeof value === "number")
      return Object.is(value, -0) ? "-0" : `${value}`;
    const column = value as BoundExpression | null;
    if (column?.kind !== "column" || !column.id) return value;
    return [column.id, ...column.path.slice(1)].join(".");
  });
}

export function isVolatile(node: BoundExpression): boolean {
  return (
    (node.kind === "call" && !!definitionOf(node).volatile) || operandsOf(node).some(isVolatile)
  );
}

/** The relations whose columns an expression reads. */
function relationsOf(node: BoundExpression): string[] {
  return node.kind === "column" ? [node.id!.split("_")[0]] : operandsOf(node).flatMap(relationsOf);
}

function isJoinKey(node: BoundExpression): boolean {
  if (node.kind !== "compare" || (node.operator !== "=" && node.operator !== "<=>")) return false;
  const [left, right] = node.operands.map(relationsOf);
  return left.length > 0 && right.length > 0 && !left.some((name) => right.includes(name));
}

export class ExpressionWriter {
  readonly callbacks = new Map<string, Callback>();
  /** Subqueries and windows, which expressions hold as columns, by the id of that column. */
  readonly #inlined = new Map<string, { sql: string; operands: readonly BoundExpression[] }>();
  readonly #inlinedIds = new Map<string, string>();
  readonly #native = new WeakMap<BoundExpression, string | undefined>();

  write(node: BoundExpression): string {
    if (partCount(node) > MAX_PARTS)
      throw new VarveError(
        "LIMIT_EXCEEDED",
        `An expression in a query has more than ${MAX_PARTS} parts. Simplify it.`,
      );
    return this.native(node) ?? this.evaluated(node);
  }

  /** Returns a column that stands for `sql`, which reads `operands`. */
  inline(sql: string, type: DataType, operands: readonly BoundExpression[]): BoundExpression {
    const id = this.#inlinedIds.get(sql) ?? `inlined${this.#inlined.size}`;
    this.#inlinedIds.set(sql, id);
    this.#inlined.set(id, { sql: typed(sql, type), operands });
    return { kind: "column", id, type, path: [id] };
  }

  /** The operands of a node, also of one that `inline` returned. */
  inputsOf(node: BoundExpression): readonly BoundExpression[] {
    return (node.kind === "column" && this.#inlined.get(node.id!)?.operands) || operandsOf(node);
  }

  /**
   * Writes the condition of a WHERE or a join, leaving DuckDB free to move each conjunct. As in
   * Spark, one that can fail sees only the rows that pass the earlier ones on the same tables.
   */
  filter(condition: BoundExpression): string {
    const parts = conjuncts(condition);
    const written = parts.map((part, at) => {
      if (!this.mayFail(part) || isJoinKey(part)) return this.write(part);
      const own = relationsOf(part);
      const guards = parts
        .slice(0, at)
        .filter((guard) => !isVolatile(guard) && relationsOf(guard).every((r) => own.includes(r)))
        .slice(-MOST_GUARDS)
        .map((guard) => `WHEN ${this.write(guard)} IS NOT TRUE THEN false`);
      return guards.length > 0
        ? `CASE ${guards.join(" ")} ELSE ${this.write(part)} END`
        : this.write(part);
    });
    return written.join(" AND ");
  }

  /**
   * Writes an item of SELECT. DuckDB would move an outer query's filter on it below this query's own
   * filters, and so compute it for rows on which it fails. It does not do so with a random value.
   */
  item(node: BoundExpression): string {
    const sql = this.write(node);
    return this.mayFail(node) ? `CASE WHEN random() < 2 THEN ${sql} END` : sql;
  }

  /**
   * Like `write`, but lets DuckDB keep the arithmetic of decimals in 64 bits, which is several
   * times faster. The scale is Spark's and the precision is not, and a value past 18 digits fails.
   */
  narrow(node: BoundExpression): string {
    if (node.kind !== "call" || !isExactDecimal(node)) return this.write(node);
    return `(${node.operands.map((operand) => this.narrow(operand)).join(` ${node.name} `)})`;
  }

  private mayFail(node: BoundExpression): boolean {
    if (this.native(node) === undefined || nativeMayFail(node)) return true;
    return operandsOf(node).some((operand) => this.mayFail(operand));
  }

  private mayRepeat(nodes: readonly BoundExpression[]): boolean {
    return nodes.every((node) => this.write(node).length <= LONGEST_REPEATED && !isVolatile(node));
  }

  private native(node: BoundExpression): string | undefined {
    if (!this.#native.has(node)) this.#native.set(node, this.translate(node));
    return this.#native.get(node);
  }

  private translate(node: BoundExpression): string | undefined {
    const { type } = node;
    const args = () => operandsOf(node).map((operand) => this.write(operand));
    switch (node.kind) {
      case "literal":
        return literalSql(type, node.value);
      case "column":
        return node.path
          .slice(1)
          .reduce(
            (sql, name) => `struct_extract(${sql}, ${quoteString(name)})`,
            this.#inlined.get(node.id!)?.sql ?? node.id!,
          );
      case "cast": {
        const sql = nativeCast(this.nativeOperands(node), node.mode);
        return sql ? typed(sql, type) : undefined;
      }
      case "compare": {
        // Inside an array or a struct, DuckDB sorts nulls last.
        if (isNested(node.operands[0].type) && !["=", "<>", "<=>"].includes(node.operator))
          return undefined;
        return `(${args().join(` ${node.operator.replace("<=>", "IS NOT DISTINCT FROM")} `)})`;
      }
      case "in": {
        const [{ type: held }] = node.operands;
        const values = node.hasNull ? [...node.values, null] : node.values;
        if (isNested(held) || values.length === 0) return undefined;
        return `(${args()[0]} IN (${values.map((value) => literalSql(held, value)).join(", ")}))`;
      }
      case "and":
      case "or":
        return this.connective(node.kind, node.operands);
      case "not":
        return `(NOT ${args()[0]})`;
      case "is-null":
        return `(${args()[0]} IS NULL)`;
      case "case": {
        const words = (at: number) =>
          at === node.operands.length - 1 ? "ELSE" : at % 2 ? "THEN" : "WHEN";
        return `CASE ${args()
          .map((sql, at) => `${words(at)} ${sql}`)
          .join(" ")} END`;
      }
      case "coalesce":
        return `coalesce(${args().join(", ")})`;
      case "call":
        return this.call(node);
      default:
        return undefined;
    }
  }

  private call(node: Call): string | undefined {
    const sql = NATIVE_FUNCTIONS.get(node.name)?.({ ...node, ...this.nativeOperands(node) });
    return sql ? typed(sql, node.type) : undefined;
  }

  private nativeOperands(node: BoundExpression): NativeOperands {
    const operands = operandsOf(node);
    return {
      type: node.type,
      operands,
      args: operands.map((operand) => this.write(operand)),
      mayRepeat: this.mayRepeat(operands),
      evaluated: () => this.evaluated(node),
    };
  }

  /** DuckDB computes every operand for every row, so those that can fail go inside a CASE. */
  private connective(kind: "and" | "or", operands: readonly BoundExpression[]): string | undefined {
    const joined = (parts: readonly string[]) => `(${parts.join(` ${kind.toUpperCase()} `)})`;
    const runs: BoundExpression[][] = [];
    for (const operand of operands) {
      if (runs.length === 0 || this.mayFail(operand)) runs.push([]);
      runs.at(-1)!.push(operand);
    }
    if (runs.length > MOST_GUARDS || !this.mayRepeat(runs.slice(0, -1).flat())) return undefined;
    const isOpen = kind === "and" ? "IS NOT FALSE" : "IS NOT TRUE";
    return runs
      .map((run) => joined(run.map((operand) => this.write(operand))))
      .reduceRight((rest, run) => joined([run, `CASE WHEN ${run} ${isOpen} THEN ${rest} END`]));
  }

  /** One callback computes the node and all below it that DuckDB cannot. */
  private evaluated(root: BoundExpression): string {
    const args: string[] = [];
    const fields: Field[] = [];
    const argument = (sql: string, type: DataType): BoundExpression => {
      if (!args.includes(sql)) fields.push(field(`${args.push(sql) - 1}`, type));
      return { kind: "column", type, path: [`${args.indexOf(sql)}`] };
    };
    // What only some rows reach, such as a lambda's body, must not be computed ahead for them all.
    const rebuild = (node: BoundExpression, isLazy: boolean): BoundExpression => {
      if (node.kind === "literal" || node.kind === "variable") return node;
      const sql =
        node.kind === "column" || (node !== root && !isLazy) ? this.native(node) : undefined;
      if (sql !== undefined || node.kind === "column") return argument(sql!, node.type);
      const defers = !["call", "cast", "compare", "in"].includes(node.kind);
      const operands = node.operands.map((operand, at) =>
        rebuild(operand, isLazy || (defers && at > 0)),
      );
      return { ...node, operands };
    };
    const expression = rebuild(root, false);
    const identity = identityOf(expression);
    const callback = this.callbacks.get(identity) ?? newCallback(expression, fields);
    this.callbacks.set(identity, callback);
    // A random argument keeps DuckDB from computing the call only once.
    return callback.sql(isVolatile(expression) ? [...args, "random()"] : args);
  }
}
