/**
 * Binds the expressions of a query. Everything that only a query has, such as an aggregate, a window
 * or a subquery, is bound to a column, so the rest of the binder and the evaluator know nothing of it.
 */
import { messageOf } from "#errors";
import { Binder } from "../../../expression/binding/binder.js";
import { asBoolean, call, coalesce } from "../../../expression/binding/nodes.js";
import { literal, type BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import { BOOLEAN, BYTE, field, LONG, STRING } from "../../../schema/data-types.js";
import { requireField } from "../../../schema/lookup.js";
import type { AggregateCall, QueryPart, WindowSpec } from "../syntax/tree.js";
import { AGGREGATES, applyAggregate, type AggregateUse } from "./aggregates.js";
import { located, sameName, visible } from "./context.js";
import type { Context, Found, Output, QueryColumn } from "./context.js";
import { identityOf, isVolatile } from "./expression-writer.js";
import { GENERATOR_NAMES } from "./generators.js";
import type { Grouping } from "./grouping.js";
import { expandStar, findColumn } from "./names.js";
import { requireOrderable } from "./ordering.js";
import { bindSubquery } from "./subqueries.js";
import { applyWindowFunction, WINDOW_FUNCTIONS, windowSql } from "./windows.js";

export const GROUPING_FUNCTIONS = ["grouping", "grouping_id"];

/** What an expression may hold, by the clause that it stands in. */
export interface Clause {
  /** Without it, aggregates are refused. */
  readonly grouping?: Grouping;
  /** Only these rows count in the aggregates, as for one value of a PIVOT. */
  readonly only?: BoundExpression;
  /** The named windows. Without it, window functions are refused. */
  readonly windows?: ReadonlyMap<string, WindowSpec>;
  /** The outputs that a name can refer to. */
  readonly aliases?: readonly Output[];
  /** When an alias wins over a column of the same name. By default it never does. */
  readonly aliasWins?: "always" | "over ungrouped";
  /** Told of each column that is read, also inside an aggregate. */
  readonly onColumn?: (column: BoundExpression) => void;
}

export class QueryBinder extends Binder {
  /** Whether the expression being bound lies under a NOT, with only AND and OR in between. */
  private isNegated = false;

  constructor(
    readonly context: Context,
    private readonly columns: readonly QueryColumn[],
    private readonly clause: Clause = {},
  ) {
    super(context.text.source, { fields: [] }, context.translation.now);
  }

  condition(syntax: Syntax): BoundExpression {
    return located(this.context, syntax.start, () => asBoolean(this.bind(syntax)));
  }

  /** Finds a name among the columns, the aliases and the outer queries, in Spark's order. */
  find(parts: readonly string[]): Found | undefined {
    const { grouping, aliasWins, onColumn } = this.clause;
    const alias = () => this.alias(parts[0]);
    const first = aliasWins === "always" && alias();
    if (first) return first;
    const found = findColumn(this.columns, parts);
    if (!found) return alias() ?? this.context.outer?.(parts);
    onColumn?.(found[0]);
    const column = grouping?.matched(found[0]) ?? found[0];
    return (aliasWins === "over ungrouped" && column === found[0] && alias()) || [column, found[1]];
  }

  protected override hasColumn(name: string): boolean {
    return this.find([name]) !== undefined;
  }

  protected override column(parts: readonly string[]): Found {
    const found = this.find(parts);
    if (found) return found;
    const own = this.columns.filter(
      ({ qualifier }) => parts.length > 1 && sameName(qualifier.at(-1) ?? "", parts[0]),
    );
    const fields = (own.length > 0 ? own : visible(this.columns)).map(({ name, type }) =>
      field(name, type),
    );
    try {
      if (own.length > 0) requireField(fields, parts[1], [parts[0]]);
      else requireField(fields, parts[0]);
    } catch (error) {
      throw invalid(messageOf(error));
    }
    throw invalid(`There is no column ${parts.join(".")}.`);
  }

  protected override build(syntax: Syntax): BoundExpression {
    const { isNegated } = this;
    const name = syntax.kind === "call" ? syntax.name : "";
    this.isNegated = name === "not" ? !isNegated : isNegated && (name === "and" || name === "or");
    const bound = this.queryPart(syntax, isNegated) ?? super.build(syntax);
    this.isNegated = isNegated;
    return this.clause.grouping?.matched(bound) ?? bound;
  }

  private alias(name: string): Found | undefined {
    const { aliases = [], aliasWins } = this.clause;
    const [found, ...others] = aliases.filter((alias) => sameName(alias.name, name));
    if (!found) return undefined;
    if (others.some(({ value }) => identityOf(value) !== identityOf(found.value)))
      throw invalid(`${name} is ambiguous. Give the columns different aliases.`);
    if (aliasWins !== "always" && this.clause.grouping && isVolatile(found.value))
      throw invalid(`${name} is random, so only an outer query can use it again.`);
    return [found.value, 1];
  }

  private queryPart(syntax: Syntax, isNegated: boolean): BoundExpression | undefined {
    if (syntax.kind === "call") {
      const { name, args } = syntax;
      if (GENERATOR_NAMES.includes(name))
        throw invalid(`${name} must be a whole item of SELECT, or stand in a LATERAL VIEW.`);
      if (GROUPING_FUNCTIONS.includes(name)) return this.groupingBits(name, args);
      const isKnown = AGGREGATES.has(name) || WINDOW_FUNCTIONS.has(name);
      return isKnown ? this.aggregate({ kind: "aggregate", name, args }) : undefined;
    }
    if (syntax.kind !== "query-part") return undefined;
    const node = syntax.node as QueryPart;
    if (node.kind === "aggregate")
      return node.over ? this.window(node, node.over) : this.aggregate(node);
    // As an item of SELECT, Spark's IN and NOT IN of a subquery are false where they would be null.
    if (node.kind === "in" && this.clause.windows)
      return coalesce([bindSubquery(node, this), literal(BOOLEAN, isNegated)]);
    if (node.kind !== "struct") return bindSubquery(node, this);
    const outputs = expandStar(node.star, this.columns, (part) => this.bind(part));
    const matched = (value: BoundExpression) => this.clause.grouping?.matched(value) ?? value;
    return call(
      "named_struct",
      outputs.flatMap(({ name, value }) => [literal(STRING, name), matched(value)]),
    );
  }

  private use(node: AggregateCall, bind: (syntax: Syntax) => BoundExpression) {
    const { translation } = this.context;
    return {
      translation,
      name: node.name,
      args: node.args.map(bind),
      // A window can fail after its first rows, when it is too late to start again.
      isNarrow: translation.narrowSums && !node.over,
      ignoreNulls: node.ignoreNulls ?? false,
      withinGroup: (node.withinGroup ?? []).map((item) => [bind(item.value), item] as const),
      write: (value: BoundExpression) => translation.writer.write(value),
    };
  }

  private aggregate(node: AggregateCall): BoundExpression {
    const { grouping, only, onColumn } = this.clause;
    const { name, distinct, filter } = node;
    if (WINDOW_FUNCTIONS.has(name) && !AGGREGATES.has(name))
      throw invalid(`${name} needs an OVER clause.`);
    if (!AGGREGATES.has(name)) throw invalid(`Varve has no aggregate function ${name}.`);
    if (!grouping)
      throw invalid(`${name} is an aggregate, which cannot stand here. Use HAVING or a subquery.`);
    const outer = (parts: readonly string[]) => {
      if (!this.context.outer?.(parts)) return undefined;
      throw invalid(`${name} cannot take a column of an outer query.`);
    };
    const rows = new QueryBinder({ ...this.context, outer }, this.columns, { onColumn });
    const use = this.use(node, (syntax) => rows.bind(syntax));
    const tests = [only, filter && rows.condition(filter)].flatMap((test) => (test ? [test] : []));
    if (distinct) for (const { type } of use.args) requireOrderable(type, "told apart");
    const emit: AggregateUse["emit"] = (name, args, type, where) => {
      const distinctArgs = distinct && !args.startsWith("DISTINCT") ? `DISTINCT ${args}` : args;
      return grouping.aggregate(
        filtered(`${name}(${distinctArgs})`, [...tests.map(use.write), where]),
        type,
      );
    };
    // DuckDB computes an argument for every row, even one that the filter drops.
    const passed = tests.map(use.write).join(" AND ");
    const guarded = (value: BoundExpression) =>
      "operands" in value && passed
        ? use.translation.writer.inline(
            `CASE WHEN ${passed} THEN ${use.write(value)} END`,
            value.type,
            [],
          )
        : value;
    return applyAggregate({ ...use, args: use.args.map(guarded), emit });
  }

  private window(node: AggregateCall, over: WindowSpec | string): BoundExpression {
    const { windows } = this.clause;
    const { writer } = this.context.translation;
    if (!windows) throw invalid("A window function cannot stand here. Compute it in a subquery.");
    const spec = typeof over === "string" ? windows.get(over.toLowerCase()) : over;
    if (!spec) throw invalid(`No WINDOW clause defines ${over as string}.`);
    if (node.distinct || node.filter)
      throw invalid("A window function takes no DISTINCT or FILTER.");
    const inner = new QueryBinder(this.context, this.columns, {
      ...this.clause,
      windows: undefined,
      aliasWins: undefined,
    });
    const operands: BoundExpression[] = [];
    const bind = (syntax: Syntax) => operands[operands.push(inner.bind(syntax)) - 1];
    const use = this.use(node, bind);
    const frame = `OVER (${windowSql(spec, writer, bind)})`;
    if (WINDOW_FUNCTIONS.has(node.name)) {
      const [sql, type] = applyWindowFunction(use, spec);
      return writer.inline(`${sql} ${frame}`, type, operands);
    }
    if (!AGGREGATES.has(node.name)) throw invalid(`Varve has no window function ${node.name}.`);
    const emit: AggregateUse["emit"] = (name, args, type, where) =>
      writer.inline(`${filtered(`${name}(${args})`, [where])} ${frame}`, type, operands);
    return applyAggregate({ ...use, emit });
  }

  private groupingBits(name: string, args: readonly Syntax[]): BoundExpression {
    const { grouping } = this.clause;
    if (!grouping) throw invalid(`${name} cannot stand here.`);
    const { keys, sets } = grouping;
    const asked = args.length > 0 ? args.map((arg) => this.bind(arg)) : keys;
    const type = name === "grouping" ? BYTE : LONG;
    // The keys are not known yet while GROUP BY is still looking at the items of SELECT.
    if (grouping.isTrial) return grouping.aggregate("0", type);
    const ids = asked.map((value) => keys.find((key) => key === value)?.id);
    if (!sets || ids.includes(undefined) || (name === "grouping" && args.length !== 1))
      throw invalid(`${name} takes the keys of a ROLLUP, a CUBE or GROUPING SETS.`);
    return grouping.aggregate(`grouping(${ids.join(", ")})`, type);
  }
}

function filtered(call: string, tests: readonly (string | undefined)[]): string {
  const where = tests.filter((test) => test !== undefined).join(" AND ");
  return where ? `${call} FILTER (WHERE ${where})` : call;
}
