import { expr, SqlExpression } from "../../expression/sql.js";
import { Cursor } from "../../expression/syntax/cursor.js";
import { deleteRows } from "../../operations/delete.js";
import { update as updateRows } from "../../operations/update.js";
import { findField } from "../../schema/lookup.js";
import type { Schema } from "../../schema/types.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
import {
  commitOptions,
  readAlias,
  readAssignments,
  toAssignments,
  type Statement,
} from "./clauses.js";
import { writeFromQuery } from "./query-write.js";
import { answerSubqueries } from "./subqueries.js";

/**
 * Replaces `alias.` before each column with spaces, so that the offsets of parameters do not
 * change.
 */
function unqualified(expression: SqlExpression, alias: string, schema: Schema): SqlExpression {
  let { text } = expression;
  const cursor = new Cursor(text);
  for (let previous = ""; !cursor.atEnd;) {
    const { key } = cursor;
    const token = cursor.next();
    const isAlias = token.kind !== "string" && token.text.toLowerCase() === alias.toLowerCase();
    if (isAlias && previous !== "." && cursor.at(".") && findField(schema, cursor.peek().text)) {
      const { end } = cursor.token;
      text = text.slice(0, token.start) + " ".repeat(end - token.start) + text.slice(end);
    }
    previous = key;
  }
  return new SqlExpression(text, expression.values);
}

function readWhere(text: StatementText): SqlExpression {
  const where = text.cursor.accept("WHERE") ? text.expression() : expr`true`;
  text.finish();
  return where;
}

export const deleteFrom: Statement = async (written, tables) => {
  const name = readTableName(written.cursor);
  const alias = readAlias(written.cursor, "WHERE") ?? name.parts.at(-1)!;
  const { text, queries } = await answerSubqueries(written, tables);
  const where = readWhere(text);
  const snapshot = await tables.snapshotToChange(name);
  const operation = deleteRows(unqualified(where, alias, snapshot.schema));
  return writeFromQuery(snapshot, operation, queries, tables);
};

export const truncate: Statement = async (text, tables) => {
  const name = readTableName(text.cursor);
  text.finish();
  const table = await tables.openToChange(name);
  return { kind: "write", result: await table.delete({ where: "true", ...commitOptions(tables) }) };
};

export const update: Statement = async (written, tables) => {
  const name = readTableName(written.cursor);
  const alias = readAlias(written.cursor, "SET") ?? name.parts.at(-1)!;
  written.cursor.expect("SET");
  const { text, queries } = await answerSubqueries(written, tables);
  const assignments = readAssignments(text);
  const where = readWhere(text);
  const snapshot = await tables.snapshotToChange(name);
  const { schema } = snapshot;
  const values = assignments.map(
    ([path, value]) => [path, value && unqualified(value, alias, schema)] as const,
  );
  const set = toAssignments(text, values, schema, alias);
  const operation = updateRows({ set, where: unqualified(where, alias, schema) });
  return writeFromQuery(snapshot, operation, queries, tables);
};
