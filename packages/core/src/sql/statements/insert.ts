import { columnOf } from "../../columns/scalars.js";
import { bindAssignment } from "../../expression/bind.js";
import { invalid } from "../../expression/errors.js";
import { evaluateConstant } from "../../expression/evaluate.js";
import { expr, SqlExpression } from "../../expression/sql.js";
import { keyOf } from "../../expression/syntax/cursor.js";
import { append } from "../../operations/append.js";
import { overwrite } from "../../operations/overwrite.js";
import { field } from "../../schema/data-types.js";
import { requireField } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { Field, Schema } from "../../schema/types.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import type { Rows } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
import { bracketed, readValue, type Statement } from "./clauses.js";
import { fillByPosition, inputOf, requireCount } from "./query-input.js";
import { writeFromQuery } from "./query-write.js";

type Tuple = readonly (SqlExpression | undefined)[];

export const QUERY_STARTS = ["SELECT", "WITH", "FROM", "VALUES", "TABLE", "("];

function readPartition(text: StatementText): (readonly [name: string, value?: SqlExpression])[] {
  const { cursor } = text;
  if (!cursor.accept("PARTITION")) return [];
  return bracketed(cursor, () => [
    cursor.name("a column"),
    cursor.accept("=") ? text.expression() : undefined,
  ]);
}

function readColumnList({ cursor }: StatementText): string[] | undefined {
  if (!cursor.at("(")) return undefined;
  const first = cursor.peek();
  const isList = keyOf(first) !== "(" && [",", ")"].includes(keyOf(cursor.peek(first)));
  return isList ? bracketed(cursor, () => cursor.name("a column")) : undefined;
}

function stored(value: SqlExpression | undefined, target: Field) {
  return evaluateConstant(bindAssignment(value ?? target.default ?? "NULL", [], target));
}

function castTo(value: SqlExpression, { type }: Field): SqlExpression {
  const { text, values } = expr`(${value})`;
  return new SqlExpression(`${text}::${typeToString(type)}`, values);
}

function valuesRows(tuples: readonly Tuple[], targets: Schema): Rows {
  for (const tuple of tuples) requireCount(tuple.length, targets);
  const fields = targets.map(({ name, type }) => field(name, type));
  const columns = targets.map((target, at) =>
    columnOf(
      target.type,
      tuples.map((tuple) => stored(tuple[at], target)),
    ),
  );
  return {
    schema: async () => fields,
    columnBatches: () => [{ fields, columns, length: tuples.length }],
  };
}

export const insert: Statement = async (text, tables) => {
  const { cursor } = text;
  const overwrites = cursor.accept("OVERWRITE");
  if (!overwrites) cursor.expect("INTO");
  cursor.accept("TABLE");
  const name = readTableName(cursor);
  const partition = readPartition(text);
  const listed = readColumnList(text);
  const byName = !listed && cursor.accept("BY", "NAME");
  const replaced = !overwrites && cursor.accept("REPLACE", "WHERE") ? text.expression() : undefined;
  if (!QUERY_STARTS.includes(cursor.key)) throw cursor.expected("VALUES or a query");
  const tuples =
    !byName && cursor.accept("VALUES")
      ? cursor.list(() => bracketed(cursor, () => readValue(text)))
      : undefined;
  const queryText = tuples ? undefined : QueryText.read(text);
  text.finish();
  const open = partition.find(([, value]) => !value)?.[0];
  if (overwrites && open !== undefined) {
    // Hive replaces only the partitions that get rows, and Spark all of them.
    throw invalid(
      `PARTITION gives no value for ${open}, so this would delete every partition of ${open}, also those that get no rows. If that is meant, leave ${open} out of PARTITION. Otherwise give its value, or use INSERT INTO … REPLACE WHERE.`,
    );
  }

  const snapshot = await tables.snapshotToChange(name);
  const { schema } = snapshot;
  const fixed = partition.flatMap(([column, value]) => {
    const target = requireField(schema, column);
    return value ? [{ target, written: value, value: bindAssignment(value, [], target) }] : [];
  });
  const query = queryText && (await Query.open(queryText, tables));
  const queries = query ? [query] : [];
  const names = byName ? (await query!.schema()).map((column) => column.name) : listed;
  const targets =
    names?.map((column) => requireField(schema, column)) ??
    schema.filter((column) => !fixed.some(({ target }) => target === column));
  const rows = query ?? valuesRows(tuples!, targets);
  const input = inputOf(rows, [...fillByPosition(await rows.schema(), targets), ...fixed]);
  if (!overwrites && !replaced) return writeFromQuery(snapshot, append(input, {}), queries, tables);

  const tests = fixed.map(
    ({ target, written }) => expr`${expr.column(target.name)} <=> ${castTo(written, target)}`,
  );
  const where = [...(replaced ? [replaced] : []), ...tests].reduce<SqlExpression | undefined>(
    (all, test) => (all ? expr`${all} AND ${test}` : test),
    undefined,
  );
  return writeFromQuery(snapshot, overwrite(input, { where }), queries, tables);
};
