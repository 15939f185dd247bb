import { isVarveError } from "#errors";
import { pathToString } from "../../schema/lookup.js";
import { rowsOf } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
import type { InCatalog, Tables } from "../tables.js";
import { bracketed, readColumnPath, readPropertyName, type Statement } from "./clauses.js";

interface Listed {
  readonly namespace: string;
  readonly tableName: string;
  readonly isTemporary: boolean;
}

function readParent({ cursor }: StatementText): string[] | undefined {
  return cursor.accept("IN") || cursor.accept("FROM") ? readColumnPath(cursor) : undefined;
}

/** In Spark's patterns for names, `*` is any text, `|` parts alternatives, and case is ignored. */
function readPattern(text: StatementText): (name: string) => boolean {
  if (!text.cursor.accept("LIKE") && text.cursor.token.kind !== "string") return () => true;
  const alternatives = text.quoted("a pattern").trim().toLowerCase().split("|");
  return (name) => alternatives.some((pattern) => matches(name.toLowerCase(), pattern.split("*")));
}

function matches(name: string, [first, ...rest]: readonly string[]): boolean {
  const last = rest.pop();
  if (last === undefined) return name === first;
  let end = name.startsWith(first) ? first.length : Infinity;
  for (const part of rest)
    end = name.includes(part, end) ? name.indexOf(part, end) + part.length : Infinity;
  return name.endsWith(last) && end <= name.length - last.length;
}

/** With no namespace, it lists each one at the top of the catalog. */
async function inCatalog({ catalog, namespace }: InCatalog, tables: Tables): Promise<Listed[]> {
  const request = { signal: tables.options.signal };
  const listed: Listed[] = [];
  for (const levels of namespace.length > 0 ? [namespace] : await catalog.listNamespaces(request)) {
    for (const tableName of await catalog.listTables(levels, request))
      listed.push({ namespace: pathToString(levels), tableName, isTemporary: false });
  }
  return listed;
}

/** A name can be given to a place where there is no table yet. */
async function givenNames(tables: Tables): Promise<Listed[]> {
  const listed: Listed[] = [];
  for (const tableName of tables.names) {
    const name = { parts: [tableName], isQuoted: false };
    const isTemporary = tables.view(name) !== undefined;
    try {
      if (!isTemporary) await tables.open(name);
      listed.push({ namespace: "", tableName, isTemporary });
    } catch (error) {
      if (!isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    }
  }
  return listed;
}

export const showTables: Statement = async (text, tables) => {
  const parent = readParent(text);
  const isWanted = readPattern(text);
  text.finish();
  const { current } = tables.session ?? {};
  const everywhere = Object.values(tables.options.catalogs ?? {}).map((catalog) => ({
    catalog,
    namespace: [],
  }));
  const usual = current ? [current] : everywhere;
  let listed = parent ? [] : await givenNames(tables);
  for (const place of parent ? [tables.namespaceOf(parent)] : usual)
    listed = listed.concat(await inCatalog(place, tables));
  return rowsOf(
    "namespace string, tableName string, isTemporary boolean",
    listed.filter(({ tableName }) => isWanted(tableName)),
  );
};

export const showViews: Statement = async (text, tables) => {
  const isWanted = readPattern(text);
  text.finish();
  const views = [...(tables.session?.defined.values() ?? [])]
    .filter((defined) => "view" in defined && isWanted(defined.name))
    .map(({ name }) => ({ namespace: "", viewName: name, isTemporary: true }));
  return rowsOf("namespace string, viewName string, isTemporary boolean", views);
};

export const showNamespaces: Statement = async (text, tables) => {
  const { catalog, namespace } = tables.namespaceOf(readParent(text) ?? [], { mayBeEmpty: true });
  const isWanted = readPattern(text);
  text.finish();
  const parent = namespace.length > 0 ? namespace : undefined;
  const found = await catalog.listNamespaces({ parent, signal: tables.options.signal });
  const names = found.map((levels) => pathToString(levels)).filter(isWanted);
  return rowsOf(
    "namespace string",
    names.map((name) => ({ namespace: name })),
  );
};

export const showProperties: Statement = async (text, tables) => {
  const { cursor } = text;
  const name = readTableName(cursor);
  const keys = cursor.at("(") ? bracketed(cursor, () => readPropertyName(text)) : undefined;
  text.finish();
  const properties = new Map(Object.entries((await tables.snapshot(name)).properties));
  const shown = keys ?? [...properties.keys()].sort();
  return rowsOf(
    "key string, value string",
    shown.map((key) => ({ key, value: properties.get(key) })),
  );
};
