import type { WriteResult } from "../../engine/run-transaction.js";
import { readType } from "../../expression/syntax/literals.js";
import type { Alteration } from "../../operations/alter.js";
import { typeToString } from "../../schema/type-text.js";
import type { Table } from "../../table/table.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
import { renameTable } from "./catalog.js";
import {
  bracketed,
  commitOptions,
  maybeBracketed,
  readCheck,
  readColumn,
  readItemText,
} from "./clauses.js";
import { readProperties, readPropertyName, type Statement } from "./clauses.js";

type Change = (
  table: Table<unknown>,
  options: ReturnType<typeof commitOptions>,
) => Promise<WriteResult>;

function readChange(text: StatementText): Change {
  const { cursor } = text;
  if (cursor.accept("ADD", "CONSTRAINT")) {
    const name = cursor.name("the constraint's name");
    const condition = readCheck(text);
    return (table, options) => table.addConstraint(name, condition, options);
  }
  if (cursor.accept("DROP", "CONSTRAINT")) {
    const ifExists = cursor.accept("IF", "EXISTS");
    const name = cursor.name("the constraint's name");
    return (table, options) => table.dropConstraint(name, { ifExists, ...options });
  }
  const alteration = readAlteration(text);
  return (table, options) => table.alter({ ...alteration, ...options });
}

function readAlteration(text: StatementText): Alteration {
  const { cursor } = text;
  const onColumns = (verb: string) =>
    cursor.accept(verb, "COLUMNS") || cursor.accept(verb, "COLUMN");
  if (onColumns("ADD")) return { addColumns: maybeBracketed(cursor, () => readItemText(cursor)) };
  if (onColumns("DROP")) return { dropColumns: maybeBracketed(cursor, () => readColumn(cursor)) };
  if (onColumns("RENAME")) {
    const column = readColumn(cursor);
    cursor.expect("TO");
    return { renameColumns: { [column]: cursor.name("the new name") } };
  }
  if (cursor.accept("CLUSTER", "BY")) {
    return { clusterBy: cursor.accept("NONE") ? [] : bracketed(cursor, () => readColumn(cursor)) };
  }
  if (cursor.accept("WRITE", "UNORDERED")) return { sortBy: [] };
  if (
    cursor.accept("WRITE", "ORDERED", "BY") ||
    cursor.accept("WRITE", "LOCALLY", "ORDERED", "BY")
  ) {
    return { sortBy: maybeBracketed(cursor, () => readItemText(cursor)) };
  }
  if (cursor.accept("SET", "TBLPROPERTIES")) return { properties: readProperties(text) };
  if (cursor.accept("UNSET", "TBLPROPERTIES")) {
    cursor.accept("IF", "EXISTS");
    return {
      properties: Object.fromEntries(
        bracketed(cursor, () => [readPropertyName(text), null] as const),
      ),
    };
  }
  if (!cursor.accept("ALTER") && !cursor.accept("CHANGE")) {
    throw cursor.expected(
      "ADD, DROP, RENAME or ALTER COLUMN, ADD or DROP CONSTRAINT, CLUSTER BY, WRITE ORDERED BY, or SET or UNSET TBLPROPERTIES",
    );
  }
  cursor.accept("COLUMN");
  const column = readColumn(cursor);
  if (cursor.accept("TYPE")) return { widenColumns: `${column} ${typeToString(readType(cursor))}` };
  if (cursor.accept("COMMENT")) return { comments: { [column]: text.quoted("a comment") } };
  if (cursor.accept("SET", "NOT", "NULL")) return { nullable: { [column]: false } };
  if (cursor.accept("DROP", "NOT", "NULL")) return { nullable: { [column]: true } };
  if (cursor.accept("SET", "DEFAULT")) return { defaults: { [column]: text.expression() } };
  if (cursor.accept("DROP", "DEFAULT")) return { defaults: { [column]: null } };
  throw cursor.expected("TYPE, COMMENT, SET or DROP NOT NULL, or SET or DROP DEFAULT");
}

export const alter: Statement = async (text, tables) => {
  const name = readTableName(text.cursor);
  if (text.cursor.accept("RENAME", "TO")) return renameTable(text, tables, name);
  const change = readChange(text);
  text.finish();
  return {
    kind: "write",
    result: await change(await tables.openToChange(name), commitOptions(tables)),
  };
};
