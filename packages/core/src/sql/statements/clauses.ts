/** The pieces that several statements share. */
import type { SqlExpression } from "../../expression/sql.js";
import { expr, quoteName } from "../../expression/sql.js";
import type { Cursor } from "../../expression/syntax/cursor.js";
import { textFormatter } from "../../expression/casts/to-text.js";
import { resolveColumn } from "../../schema/column-path.js";
import { findField, pathToString } from "../../schema/lookup.js";
import type { FieldPath, Schema } from "../../schema/types.js";
import type { CommitOptions } from "../../table/write-options.js";
import type { Rows, SqlOutcome } from "../result.js";
import type { StatementText } from "../statement-text.js";
import type { Tables } from "../tables.js";

/** Reads the rest of a statement, and runs it. */
export type Statement = (text: StatementText, tables: Tables) => Promise<Rows | SqlOutcome>;

/** A column's new value in a SET clause. An absent value means DEFAULT. */
export type Assignment = readonly [column: FieldPath, value: SqlExpression | undefined];

export function commitOptions({
  options: { user, signal, onProgress },
}: Tables): Pick<CommitOptions, "user" | "signal" | "onProgress"> {
  return { user, signal, onProgress };
}

export function bracketed<T>(cursor: Cursor, read: () => T): T[] {
  cursor.expect("(");
  const items = cursor.list(read);
  cursor.expect(")");
  return items;
}

export function maybeBracketed<T>(cursor: Cursor, read: () => T): T[] {
  return cursor.at("(") ? bracketed(cursor, read) : cursor.list(read);
}

export function readColumnPath(cursor: Cursor): string[] {
  const path = [cursor.name("a column")];
  while (cursor.accept(".")) path.push(cursor.name("a field"));
  return path;
}

export const readColumn = (cursor: Cursor): string => pathToString(readColumnPath(cursor));

/** Reads an optional `[AS] alias`. The keywords in `following` are never taken for an alias. */
export function readAlias(cursor: Cursor, ...following: string[]): string | undefined {
  const isName =
    cursor.token.kind === "name" ||
    (cursor.token.kind === "word" && !following.includes(cursor.key));
  return cursor.accept("AS") || isName ? cursor.name("an alias") : undefined;
}

/**
 * Reads one item of a list, such as a column definition, up to the next top-level comma or closing
 * bracket.
 */
export function readItemText(cursor: Cursor): string {
  const { start } = cursor.token;
  let [brackets, angles, previous] = [0, 0, ""];
  while (!cursor.atEnd && !cursor.at(";")) {
    const { key } = cursor;
    if (brackets === 0 && (key === ")" || (key === "," && angles === 0))) break;
    if (cursor.token.kind === "parameter")
      throw cursor.error("A definition cannot hold a parameter.");
    brackets += key === "(" ? 1 : key === ")" ? -1 : 0;
    if (key === "<" && ["ARRAY", "MAP", "STRUCT"].includes(previous)) angles++;
    if (/^>+$/.test(key)) angles = Math.max(0, angles - key.length);
    previous = key;
    cursor.next();
  }
  if (cursor.token.start === start) throw cursor.expected("a definition");
  return cursor.source.slice(start, cursor.consumedTo);
}

export function readPropertyName(text: StatementText): string {
  const { kind } = text.cursor.token;
  return kind === "word" || kind === "name"
    ? readColumnPath(text.cursor).join(".")
    : text.quoted("a property's name");
}

export function readProperties(text: StatementText): Record<string, string> {
  const entries = bracketed(text.cursor, () => {
    const name = readPropertyName(text);
    text.cursor.accept("=");
    const { type, value } = text.constant();
    return [name, textFormatter(type)(value)] as const;
  });
  return Object.fromEntries(entries);
}

export function readCheck(text: StatementText): SqlExpression {
  text.cursor.expect("CHECK", "(");
  const condition = text.expression();
  text.cursor.expect(")");
  return condition;
}

export function readValue(text: StatementText): Assignment[1] {
  return text.cursor.accept("DEFAULT") ? undefined : text.expression();
}

export function readAssignments(text: StatementText): Assignment[] {
  return text.cursor.list(() => {
    const path = readColumnPath(text.cursor);
    text.cursor.expect("=");
    return [path, readValue(text)];
  });
}

/**
 * Converts assignments to the form that `update` and `merge` take. A column may be qualified by
 * `alias`.
 */
export function toAssignments(
  text: StatementText,
  assignments: readonly Assignment[],
  schema: Schema,
  alias?: string,
): Record<string, SqlExpression> {
  const entries = assignments.map(([path, value]) => {
    const isQualified =
      path.length > 1 &&
      path[0].toLowerCase() === alias?.toLowerCase() &&
      (findField(schema, path[1]) || !findField(schema, alias));
    const found = resolveColumn(
      schema,
      path
        .slice(isQualified ? 1 : 0)
        .map(quoteName)
        .join("."),
    );
    return [
      found.path.map(quoteName).join("."),
      value ?? expr.raw(found.field.default ?? "NULL"),
    ] as const;
  });
  const twice = entries.find(([name], at) => entries.findIndex(([other]) => other === name) < at);
  if (twice) throw text.error(0, `${twice[0]} is assigned twice.`);
  return Object.fromEntries(entries);
}
