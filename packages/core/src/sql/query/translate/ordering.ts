/** Spark's order and equality of values, in DuckDB's SQL. */
import type { BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { typeName } from "../../../expression/intervals.js";
import { isFloating, isOrderable } from "../../../schema/data-types.js";
import type { DataType } from "../../../schema/types.js";
import type { SortItem } from "../syntax/tree.js";
import { typed, type ExpressionWriter } from "./expression-writer.js";

export function requireOrderable(type: DataType, use: string): void {
  if (!isOrderable(type)) throw invalid(`Values of type ${typeName(type)} cannot be ${use}.`);
}

/** Inside an array or a struct, Spark sorts nulls first and DuckDB last. So each gets a flag. */
export function sortKey(sql: string, type: DataType, depth = 0): string {
  const flagged = (part: string, partType: DataType) =>
    `${part} IS NOT NULL, ${sortKey(part, partType, depth + 1)}`;
  if (type.kind === "array") {
    const item = `item${depth}`;
    return `list_transform(${sql}, lambda ${item}: row(${flagged(item, type.element.type)}))`;
  }
  if (type.kind !== "struct") return sql;
  const parts = type.fields.map((child, at) =>
    flagged(`struct_extract_at(${sql}, ${at + 1})`, child.type),
  );
  return `CASE WHEN ${sql} IS NOT NULL THEN row(${parts.join(", ")}) END`;
}

export function direction({ descending, nullsFirst }: SortItem): string {
  return `${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
}

export function sortSql(writer: ExpressionWriter, value: BoundExpression, item: SortItem): string {
  requireOrderable(value.type, "sorted");
  return `${sortKey(writer.write(value), value.type)} ${direction(item)}`;
}

/** The SQL of a value to group by. Adding zero turns -0.0 into 0.0, as Spark does. */
export function groupKey(sql: string, type: DataType): string {
  requireOrderable(type, "grouped or told apart");
  return isFloating(type) ? `(${sql} + ${typed("0", type)})` : sql;
}
