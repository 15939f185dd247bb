/** Translates what stands in a FROM clause. */
import { comparison } from "../../../expression/binding/comparisons.js";
import { coalesce, connective, inCommonType } from "../../../expression/binding/nodes.js";
import { literal } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import { BOOLEAN, LONG } from "../../../schema/data-types.js";
import { QueryText } from "../query-text.js";
import type { Join, RelationSyntax, TableReference } from "../syntax/tree.js";
import { idsOf, located, ONE_ROW, referenceTo, sameName, visible, withAlias } from "./context.js";
import type { Context, QueryColumn, Relation } from "./context.js";
import { bindGenerator, generate, GENERATOR_NAMES } from "./generators.js";
import { pivot, unpivot } from "./pivots.js";
import { translateQuery } from "./queries.js";
import { QueryBinder } from "./query-binder.js";
import { wholeConstant } from "./windows.js";

export function translateRelation(node: RelationSyntax, context: Context): Relation {
  return located(context, node.start, () => translate(node, context));
}

/** Gives the columns of a view or a WITH query new ids, by position. */
function renamed(sql: string, columns: readonly QueryColumn[], { translation }: Context): Relation {
  return { sql: `${sql} AS ${translation.newName()}(${idsOf(columns)})`, columns };
}

function translate(node: RelationSyntax, context: Context): Relation {
  const { translation } = context;
  switch (node.kind) {
    case "table":
      return table(node.reference, context);
    case "cte": {
      const found = translation.ctes.get(node.cte);
      if (!found) throw invalid(`${node.cte.name} can refer to itself only after a UNION ALL.`);
      return renamed(found.sql, translation.newColumns(found.columns, [node.cte.name]), context);
    }
    case "query": {
      const { sql, columns } = translateQuery(node.query, context);
      return { sql: `(${sql})`, columns: withAlias(columns, {}) };
    }
    case "values":
      return values(node.rows, context);
    case "function":
      return tableFunction(node.call, context);
    case "join":
      return join(node, context);
    default:
      return derived(node, translateRelation(node.input, context), context);
  }
}

function derived(
  node: Extract<RelationSyntax, { input: RelationSyntax }>,
  input: Relation,
  context: Context,
): Relation {
  const { translation } = context;
  switch (node.kind) {
    case "aliased":
      return { ...input, columns: withAlias(input.columns, node.alias) };
    case "pivot":
      return pivot(node, input, context);
    case "unpivot":
      return unpivot(node, input, context);
    case "lateral view": {
      const binder = new QueryBinder(context, input.columns);
      const generator = bindGenerator(node.generator, (arg) => binder.bind(arg));
      if (!generator) throw invalid(`LATERAL VIEW takes one of: ${GENERATOR_NAMES.join(", ")}.`);
      const isOuter = node.isOuter || generator.isOuter;
      const { columns, over } = generate(translation, { ...generator, isOuter });
      return {
        sql: over(input.sql),
        columns: [...input.columns, ...withAlias(columns, node.alias)],
      };
    }
  }
}

function table(reference: TableReference, context: Context): Relation {
  const { translation } = context;
  const source = translation.sources.get(reference)!;
  // A path is known by its last folder.
  const qualifier = ("name" in reference ? reference.name.parts : ["table_changes"]).map(
    (part) => /[^/\\]+(?=[/\\]*$)/.exec(part)?.[0] ?? part,
  );
  if (!(source instanceof QueryText))
    return renamed(source.view, translation.newColumns(source.schema, qualifier), context);
  const { sql, columns } = translateQuery(source.syntax, { translation, text: source.text });
  return { sql: `(${sql})`, columns: columns.map((column) => ({ ...column, qualifier })) };
}

function values(rows: readonly (readonly Syntax[])[], context: Context): Relation {
  const { translation } = context;
  const binder = new QueryBinder(context, []);
  if (rows.some(({ length }) => length !== rows[0].length))
    throw invalid("Every row of VALUES must have the same number of values.");
  const cells = rows[0].map((_, at) => inCommonType(rows.map((row) => binder.bind(row[at]))));
  const columns = translation.newColumns(
    cells.map(([{ type }], at) => ({ name: `col${at + 1}`, type })),
  );
  const written = rows.map(
    (_, row) => `(${cells.map((all) => translation.writer.write(all[row])).join(", ")})`,
  );
  return renamed(`(VALUES ${written.join(", ")})`, columns, context);
}

function tableFunction(call: Syntax, context: Context): Relation {
  const { translation } = context;
  const binder = new QueryBinder(context, []);
  const generator = bindGenerator(call, (arg) => binder.bind(arg));
  if (generator) {
    const { columns, over } = generate(translation, generator);
    return { sql: `(SELECT ${idsOf(columns)} FROM ${over(ONE_ROW.sql)})`, columns };
  }
  if (call.kind !== "call" || call.name !== "range") {
    const name = call.kind === "call" ? ` ${call.name}` : " of this form";
    throw invalid(`Varve has no table function${name}. To read a file, write its path in quotes.`);
  }
  // The fourth argument is a number of partitions, which changes no row.
  const bounds = call.args
    .slice(0, 3)
    .map((arg) => wholeConstant(binder.bind(arg), "A bound of range"));
  if (bounds.length === 0 || bounds[2] === 0 || !bounds.every(Number.isSafeInteger))
    throw invalid("Write it as range([start, ] end [, step]), with numbers below 2^53.");
  return renamed(
    `range(${bounds.join(", ")})`,
    translation.newColumns([{ name: "id", type: LONG }]),
    context,
  );
}

function join(node: Join, context: Context): Relation {
  const { translation } = context;
  const left = translateRelation(node.left, context);
  const before = new QueryBinder(context, left.columns);
  const outer = node.isLateral ? (parts: readonly string[]) => before.find(parts) : context.outer;
  const right = translateRelation(node.right, { ...context, outer });
  const both = [...left.columns, ...right.columns];
  const pairs = keyPairs(node, left, right);
  const tests = pairs.map(([a, b]) => comparison("=", referenceTo(a), referenceTo(b)));
  if (node.on) tests.push(new QueryBinder(context, both).condition(node.on));
  const on = tests.length > 0 ? connective("and", tests) : literal(BOOLEAN, true);
  const joined =
    node.type === "INNER" && tests.length === 0
      ? `CROSS JOIN ${right.sql}`
      : `${node.type} JOIN ${right.sql} ON ${translation.writer.filter(on)}`;
  const sql = `(${left.sql} ${joined})`;
  const kept = node.type === "SEMI" || node.type === "ANTI" ? left.columns : both;
  if (pairs.length === 0) return { sql, columns: kept };

  // The keys of USING come first, once each. A side's own key is then found only by its table's name.
  const merged =
    node.type === "FULL"
      ? translation.compute(
          pairs.map((pair) => ({ name: pair[0].name, value: coalesce(pair.map(referenceTo)) })),
        )
      : { columns: pairs.map((pair) => pair[node.type === "RIGHT" ? 1 : 0]), items: [] };
  const rest = kept
    .filter((column) => !merged.columns.includes(column))
    .map((column) => (pairs.flat().includes(column) ? { ...column, isHidden: true } : column));
  const hiddenFirst = [...rest.filter(({ isHidden }) => isHidden), ...visible(rest)];
  return {
    sql: merged.items.length > 0 ? `(SELECT *, ${merged.items.join(", ")} FROM ${sql})` : sql,
    columns: [...merged.columns, ...hiddenFirst],
  };
}

function keyPairs({ using = [] }: Join, left: Relation, right: Relation): QueryColumn[][] {
  const named = ({ columns }: Relation, name: string) =>
    visible(columns).filter((column) => sameName(column.name, name));
  const names =
    using === "natural"
      ? visible(left.columns)
          .map(({ name }) => name)
          .filter((name) => named(right, name).length > 0)
      : using;
  return names.map((name) =>
    [left, right].map((side) => {
      const found = named(side, name);
      if (found.length === 1) return found[0];
      throw invalid(`To join by ${name}, each side must have exactly one column of that name.`);
    }),
  );
}
