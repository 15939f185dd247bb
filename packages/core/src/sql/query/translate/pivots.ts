/** PIVOT, as filtered aggregates, and UNPIVOT, as a generator. */
import { comparison } from "../../../expression/binding/comparisons.js";
import {
  call,
  caseOf,
  cast,
  inCommonType,
  isNull,
  negate,
} from "../../../expression/binding/nodes.js";
import { literal, type BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { isNumeric, LONG, STRING, VOID } from "../../../schema/data-types.js";
import type { Pivot, Unpivot } from "../syntax/tree.js";
import { referenceTo, visible, type Context, type Relation } from "./context.js";
import { generate, structOf } from "./generators.js";
import { Grouping } from "./grouping.js";
import { nameOf } from "./names.js";
import { QueryBinder } from "./query-binder.js";

/** Returns a listener for the columns that are read, and a function that lists the others. */
function unread(input: Relation) {
  const read = new Set<string | undefined>();
  return {
    onColumn: (column: BoundExpression) =>
      void read.add(column.kind === "column" ? column.id : undefined),
    others: () => visible(input.columns).filter(({ id }) => !read.has(id)),
  };
}

export function pivot(
  { aggregates, column, values }: Pivot,
  input: Relation,
  context: Context,
): Relation {
  const { translation } = context;
  const { onColumn, others } = unread(input);
  const grouping = new Grouping(translation, input);
  const pivoted = new QueryBinder(context, input.columns, { onColumn }).bind(column);
  const cells = values.flatMap((item) => {
    const value = new QueryBinder(context, []).bind(item.value);
    const only = comparison("<=>", pivoted, cast(value, pivoted.type));
    const binder = new QueryBinder(context, input.columns, { grouping, only, onColumn });
    const rows = grouping.aggregate(
      `count(*) FILTER (WHERE ${translation.writer.write(only)})`,
      LONG,
    );
    const label = item.aliases?.[0] ?? (value.type.kind === "void" ? "null" : nameOf(item));
    return aggregates.map((aggregate) => {
      const cell = binder.bind(aggregate.value);
      grouping.check(cell);
      // For a value with no rows, Spark gives null even as a count.
      const shown = isNumeric(cell.type)
        ? caseOf([comparison(">", rows, literal(LONG, 0n)), cell, literal(VOID, null)])
        : cell;
      return {
        name: aggregates.length > 1 ? `${label}_${nameOf(aggregate)}` : label,
        value: shown,
      };
    });
  });
  const keys = others().map((key) => ({
    name: key.name,
    value: grouping.addKey(referenceTo(key)),
  }));
  return translation.project(grouping.relation(), [...keys, ...cells]);
}

export function unpivot(node: Unpivot, input: Relation, context: Context): Relation {
  const { translation } = context;
  const { onColumn, others } = unread(input);
  const binder = new QueryBinder(context, input.columns, { onColumn });
  if (node.columns.some(({ value }) => value.kind !== "name"))
    throw invalid("UNPIVOT takes the names of columns.");
  const values = inCommonType(node.columns.map(({ value }) => binder.bind(value)));
  const rows = values.map((value, at) =>
    structOf([
      { name: node.labelName, value: literal(STRING, nameOf(node.columns[at])) },
      { name: node.valueName, value },
    ]),
  );
  const { columns, over } = generate(translation, { array: call("array", rows), spreads: true });
  const all = { sql: over(input.sql), columns: [...others(), ...columns] };
  return node.keepsNulls ? all : translation.filter(all, negate(isNull(referenceTo(columns[1]))));
}
