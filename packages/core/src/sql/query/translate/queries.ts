/** Translates a whole query: its WITH, its set operations and its LIMIT. */
import { cast, inCommonType } from "../../../expression/binding/nodes.js";
import { invalid } from "../../../expression/errors.js";
import { typeName } from "../../../expression/intervals.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import type { Cte, QuerySyntax, SetOperation, SortItem } from "../syntax/tree.js";
import { located, referenceTo, withAlias, type Context, type Relation } from "./context.js";
import { groupKey } from "./ordering.js";
import { QueryBinder } from "./query-binder.js";
import { translateSelect } from "./select.js";
import { wholeConstant } from "./windows.js";

/** Returns a query in DuckDB's SQL, whose columns are exactly `columns`. */
export function translateQuery(query: QuerySyntax, context: Context): Relation {
  const definitions = query.ctes.map((cte) =>
    located(context, cte.start, () => define(cte, context)),
  );
  const { sql, columns } = translateBody(query.body, query.orderBy, context);
  const amount = (word: string, syntax: Syntax | undefined) =>
    syntax
      ? located(
          context,
          syntax.start,
          () => ` ${word} ${wholeConstant(new QueryBinder(context, []).bind(syntax), word, 0)}`,
        )
      : "";
  const recursive = query.ctes.some(({ isRecursive }) => isRecursive) ? "RECURSIVE " : "";
  const prefix = definitions.length > 0 ? `WITH ${recursive}${definitions.join(", ")} ` : "";
  return {
    sql: prefix + sql + amount("LIMIT", query.limit) + amount("OFFSET", query.offset),
    columns,
  };
}

function translateBody(
  body: QuerySyntax["body"],
  orderBy: readonly SortItem[],
  context: Context,
): Relation {
  if (body.kind === "select") return translateSelect(body, orderBy, context);
  const { sql, columns } =
    body.kind === "query"
      ? translateQuery(body.query, context)
      : located(context, body.start, () => setOperation(body, context));
  if (body.kind === "set" && orderBy.length === 0) return { sql, columns };
  const all = { kind: "select", items: [{ qualifier: [], except: [], start: 0 }] } as const;
  return translateSelect(all, orderBy, context, { sql: `(${sql})`, columns });
}

function requireSameWidth(left: Relation, right: Relation): void {
  const [a, b] = [left, right].map(({ columns }) => columns.length);
  if (a !== b) throw invalid(`One side has ${a} columns and the other has ${b}.`);
}

function setOperation(node: SetOperation, context: Context): Relation {
  const { translation } = context;
  const sides = [node.left, node.right].map((side) => translateBody(side, [], context));
  const [left, right] = sides;
  requireSameWidth(left, right);
  const keepsAll = node.operator === "UNION" && node.all;
  translation.hasUnionAll ||= keepsAll;
  const pairs = left.columns.map((column, at) =>
    inCommonType([column, right.columns[at]].map(referenceTo)),
  );
  // A long chain of UNION ALL stays flat, since DuckDB limits how deep queries nest.
  const isChained =
    keepsAll &&
    node.left.kind === "set" &&
    node.left.operator === "UNION" &&
    pairs.every(([value]) => value.kind === "column");
  const columns = isChained
    ? left.columns
    : translation.newColumns(
        left.columns.map(({ name }, at) => ({ name, type: pairs[at][0].type })),
      );
  const written = sides.map(({ sql }, side) => {
    if (isChained && side === 0) return sql;
    const items = pairs.map((pair, at) => {
      const value = translation.writer.write(pair[side]);
      return `${keepsAll ? value : groupKey(value, columns[at].type)} AS ${columns[at].id}`;
    });
    return `SELECT ${items.join(", ")} FROM (${sql})`;
  });
  return { sql: written.join(` ${node.operator}${node.all ? " ALL" : ""} `), columns };
}

function define(cte: Cte, context: Context): string {
  const { translation } = context;
  const name = translation.newName();
  const declare = ({ columns }: Relation) =>
    translation.ctes.set(cte, { sql: name, columns: withAlias(columns, { columns: cte.columns }) });
  if (!cte.isRecursive) {
    const query = translateQuery(cte.query, context);
    declare(query);
    return `${name} AS (${query.sql})`;
  }
  const { body, ctes, orderBy, limit, offset } = cte.query;
  const isPlain = ctes.length + orderBy.length === 0 && !limit && !offset;
  if (body.kind !== "set" || body.operator !== "UNION" || !body.all || !isPlain)
    throw invalid("A recursive query must be just a UNION ALL of a start and a step.");
  translation.hasUnionAll = true;
  const start = translateBody(body.left, [], context);
  declare(start);
  const step = translateBody(body.right, [], context);
  requireSameWidth(start, step);
  const items = start.columns.map((column, at) => {
    const [{ type }, next] = inCommonType([column, step.columns[at]].map(referenceTo));
    if (typeName(type) === typeName(column.type)) return translation.writer.write(cast(next, type));
    throw invalid(
      `${column.name} starts as ${typeName(column.type)} and becomes ${typeName(type)}. Cast its start.`,
    );
  });
  return `${name} AS ((${start.sql}) UNION ALL SELECT ${items.join(", ")} FROM (${step.sql}))`;
}
