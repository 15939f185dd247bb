/** Statements about the names in a catalog. One that changes a name gives that name as its row. */
import { isVarveError, VarveError } from "#errors";
import { pathToString } from "../../schema/lookup.js";
import { purgeTable } from "../../table/purge-table.js";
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
    `${pathToString(name.parts)} is not in a catalog, so it has no name to change. Move its folder instead.`,
  );
}

export function nameRow(column: string, parts: readonly string[]): Rows {
  return { ...rowsOf(`${column} string`, [{ [column]: pathToString(parts) }]), isReceipt: true };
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
  const place = ifExists ? tables.find(table) : tables.placeOf(table);
  if (place?.kind === "catalog") {
    const { catalog, namespace, name } = place;
    await catalog.dropTable(namespace, name, { ifExists, purge, signal: tables.options.signal });
    return nameRow("name", [...namespace, name]);
  }
  try {
    if (place) await dropUnlisted(table, purge, tables);
  } catch (error) {
    if (!ifExists || !isVarveError(error, "TABLE_NOT_FOUND")) throw error;
  }
  return nameRow("name", table.parts);
};

/** Without PURGE, no file is ever deleted. */
async function dropUnlisted(name: TableName, purge: boolean, tables: Tables): Promise<void> {
  const { context } = await tables.openToChange(name);
  const isAtPath = tables.placeOf(name).kind === "location";
  if (purge && isAtPath) await purgeTable(context, { signal: tables.options.signal });
  const wasDefined = tables.session?.defined.delete(name.parts.join(".").toLowerCase());
  if (wasDefined || (purge && isAtPath)) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    isAtPath
      ? `${name.parts.join(".")} is not in a catalog, so only deleting its files would drop it. To delete them for good, add PURGE.`
      : `${name.parts.join(".")} is an open Table. To drop it, give its path, or its name in its catalog.`,
  );
}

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
