/** Statements about the names in a catalog. One that changes a name gives that name as its row. */
import { VarveError } from "#errors";
import { pathToString } from "../../schema/lookup.js";
import { type Rows, rowsOf } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { readTableName, type TableName } from "../table-name.js";
import type { Tables } from "../tables.js";
import { readColumnPath, readProperties, type Statement } from "./clauses.js";

function listed(name: TableName, tables: Tables) {
  const place = tables.placeOf(name);
  if (place.kind === "catalog") return place;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `${pathToString(name.parts)} is not in a catalog, so it has no name to drop or change. Delete or move its folder instead.`,
  );
}

function nameRow(column: string, parts: readonly string[]): Rows {
  return rowsOf(`${column} string`, [{ [column]: pathToString(parts) }]);
}

function readNamespace({ cursor }: StatementText, tables: Tables) {
  return tables.namespaceOf(readColumnPath(cursor));
}

export const dropTable: Statement = async (text, tables) => {
  const ifExists = text.cursor.accept("IF", "EXISTS");
  const table = readTableName(text.cursor);
  const purge = text.cursor.accept("PURGE");
  text.finish();
  tables.assertWritable();
  const { catalog, namespace, name } = listed(table, tables);
  await catalog.dropTable(namespace, name, { ifExists, purge, signal: tables.options.signal });
  return nameRow("name", [...namespace, name]);
};

/** Reads what follows `ALTER TABLE table RENAME TO`. A name with no namespace keeps the table's. */
export async function renameTable(
  text: StatementText,
  tables: Tables,
  table: TableName,
): Promise<Rows> {
  const { parts } = readTableName(text.cursor);
  text.finish();
  tables.assertWritable();
  const from = listed(table, tables);
  const to =
    parts.length > 1 ? tables.namespaceOf(parts.slice(0, -1), { usual: from.catalog }) : from;
  if (to.catalog !== from.catalog) {
    throw new VarveError("UNSUPPORTED_FEATURE", "A table cannot be renamed into another catalog.");
  }
  const target = { namespace: to.namespace, name: parts.at(-1)! };
  await from.catalog.renameTable(from.namespace, from.name, {
    ...target,
    signal: tables.options.signal,
  });
  return nameRow("name", [...target.namespace, target.name]);
}

export const createNamespace: Statement = async (text, tables) => {
  const { cursor } = text;
  const ifNotExists = cursor.accept("IF", "NOT", "EXISTS");
  const { catalog, namespace } = readNamespace(text, tables);
  const properties = {
    ...(cursor.accept("COMMENT") && { comment: text.quoted("a comment") }),
    ...(cursor.accept("LOCATION") && { location: text.quoted("a path") }),
    ...((cursor.accept("WITH", "PROPERTIES") || cursor.accept("WITH", "DBPROPERTIES")) &&
      readProperties(text)),
  };
  text.finish();
  tables.assertWritable();
  await catalog.createNamespace(namespace, {
    properties,
    ifNotExists,
    signal: tables.options.signal,
  });
  return nameRow("namespace", namespace);
};

export const dropNamespace: Statement = async (text, tables) => {
  const ifExists = text.cursor.accept("IF", "EXISTS");
  const { catalog, namespace } = readNamespace(text, tables);
  text.cursor.accept("RESTRICT");
  text.finish();
  tables.assertWritable();
  await catalog.dropNamespace(namespace, { ifExists, signal: tables.options.signal });
  return nameRow("namespace", namespace);
};

export const showTables: Statement = async (text, tables) => {
  if (!text.cursor.accept("FROM")) text.cursor.expect("IN");
  const { catalog, namespace } = readNamespace(text, tables);
  text.finish();
  const names = await catalog.listTables(namespace, { signal: tables.options.signal });
  const rows = names.map((tableName) => ({ namespace: pathToString(namespace), tableName }));
  return rowsOf("namespace string, tableName string", rows);
};

export const showNamespaces: Statement = async (text, tables) => {
  const hasParent = text.cursor.accept("IN") || text.cursor.accept("FROM");
  const { catalog, namespace } = tables.namespaceOf(hasParent ? readColumnPath(text.cursor) : [], {
    mayBeEmpty: true,
  });
  text.finish();
  const parent = namespace.length > 0 ? namespace : undefined;
  const found = await catalog.listNamespaces({ parent, signal: tables.options.signal });
  return rowsOf(
    "namespace string",
    found.map((levels) => ({ namespace: pathToString(levels) })),
  );
};
