/** Subqueries in expressions: a value, EXISTS and IN. */
import { comparison } from "../../../expression/binding/comparisons.js";
import { inCommonType } from "../../../expression/binding/nodes.js";
import type { BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { BOOLEAN, isNested } from "../../../schema/data-types.js";
import type { Subquery } from "../syntax/tree.js";
import { referenceTo } from "./context.js";
import { translateQuery } from "./queries.js";
import type { QueryBinder } from "./query-binder.js";

export function bindSubquery(node: Subquery, binder: QueryBinder): BoundExpression {
  const { writer } = binder.context.translation;
  const correlated: BoundExpression[] = [];
  const outer = (parts: readonly string[]) => {
    const found = binder.find(parts);
    if (found) correlated.push(found[0]);
    return found;
  };
  const { sql, columns } = translateQuery(node.query, { ...binder.context, outer });
  if (node.kind === "exists") return writer.inline(`EXISTS (${sql})`, BOOLEAN, correlated);
  if (node.kind !== "in") {
    if (columns.length > 1) throw invalid("This subquery must give one column.");
    return writer.inline(`(${sql})`, columns[0].type, correlated);
  }

  const { operand } = node;
  const isRow = operand.kind === "call" && operand.name === "struct";
  const values = (isRow ? operand.args : [operand]).map((value) => binder.bind(value));
  if (values.length !== columns.length)
    throw invalid(
      `This subquery must give ${values.length === 1 ? "one column" : `${values.length} columns`}.`,
    );
  const pairs = values.map((value, at) => inCommonType([value, referenceTo(columns[at])]));
  const operands = [...values, ...correlated];
  if (pairs.length === 1 && !isNested(values[0].type)) {
    const [left, right] = pairs[0].map((side) => writer.write(side));
    return writer.inline(`(${left} IN (SELECT ${right} FROM (${sql})))`, BOOLEAN, operands);
  }
  // DuckDB's IN of rows is null if any field is null, even where another field differs.
  const tests = pairs.map(([left, right]) => writer.write(comparison("=", left, right)));
  const exists = (suffix: string) =>
    `EXISTS (SELECT 1 FROM (${sql}) WHERE ${tests.map((test) => test + suffix).join(" AND ")})`;
  const cases = `CASE WHEN ${exists("")} THEN true WHEN ${exists(" IS NOT FALSE")} THEN NULL ELSE false END`;
  return writer.inline(cases, BOOLEAN, operands);
}
