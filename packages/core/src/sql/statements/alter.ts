import type { WriteResult } from "../../engine/run-transaction.js";
import { readType } from "../../expression/syntax/literals.js";
import { invalid } from "../../expression/errors.js";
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
import { alterRef, atRefClause } from "./refs.js";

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
  const verb = ["ADD", "DROP", "REPLACE"].find((word) => cursor.accept(word, "PARTITION", "FIELD"));
  if (verb) return readPartitionChange(text, verb);
  const alteration = readAlteration(text);
  return (table, options) => table.alter({ ...alteration, ...options });
}

/** Reads a column, or a transform such as `bucket(16, id)`. */
function readPartitionField({ cursor }: StatementText): string {
  const name = readColumn(cursor);
  return cursor.at("(")
    ? `${name}(${bracketed(cursor, () => readItemText(cursor)).join(", ")})`
    : name;
}

/** Spark spells `day(ts)` as `days(ts)` too. */
const spelling = (term: string) =>
  term
    .toLowerCase()
    .replace(/^(year|month|day|hour)s\(/, "$1(")
    .replaceAll(" ", "");

function readPartitionChange(text: StatementText, verb: string): Change {
  const dropped = verb === "ADD" ? undefined : readPartitionField(text);
  if (verb === "REPLACE") text.cursor.expect("WITH");
  const added = verb === "DROP" ? [] : [readPartitionField(text)];
  return async (table, options) => {
    const basedOn = await table.snapshot({ signal: options.signal });
    const before = basedOn.partitionBy;
    const kept = before.filter((term) => !dropped || spelling(term) !== spelling(dropped));
    if (dropped && kept.length === before.length)
      throw invalid(`${dropped} is not among the partition fields (${before.join(", ")}).`);
    return table.alter({ partitionBy: [...kept, ...added], basedOn, ...options });
  };
}

function readFormatVersion({ cursor }: StatementText): Alteration {
  cursor.accept("=");
  const formatVersion = ([1, 2, 3] as const).find((each) => String(each) === cursor.token.text);
  if (!formatVersion) throw cursor.expected("1, 2 or 3");
  cursor.next();
  return { formatVersion };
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
  if (cursor.accept("SET", "FORMAT_VERSION") || cursor.accept("SET", "FORMAT", "VERSION"))
    return readFormatVersion(text);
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
      "ADD, DROP, RENAME or ALTER COLUMN, ADD or DROP CONSTRAINT, ADD or DROP PARTITION FIELD, CREATE or DROP TAG or BRANCH, CLUSTER BY, WRITE ORDERED BY, SET FORMAT_VERSION, or SET or UNSET TBLPROPERTIES",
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
  if (atRefClause(text)) return alterRef(text, tables, name);
  const change = readChange(text);
  text.finish();
  return {
    kind: "write",
    result: await change(await tables.openToChange(name), commitOptions(tables)),
  };
};
