import { isVarveError, VarveError } from "#errors";
import { openFolder } from "#storage";
import { runTransaction, writeResult, type WriteResult } from "../../engine/run-transaction.js";
import type { SqlExpression } from "../../expression/sql.js";
import { replace } from "../../operations/replace.js";
import { parseSchema } from "../../schema/type-text.js";
import type { Schema } from "../../schema/types.js";
import { createTable } from "../../table/create-table.js";
import { FORMAT_NAMES, type FormatName } from "../../table/formats.js";
import type { Snapshot } from "../../table/snapshot.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import type { StatementText } from "../statement-text.js";
import { readTableName, type TableName } from "../table-name.js";
import type { Place, Tables } from "../tables.js";
import {
  bracketed,
  commitOptions,
  readCheck,
  readColumn,
  readItemText,
  readProperties,
  type Statement,
} from "./clauses.js";
import { fillByPosition, inputOf } from "./query-input.js";

interface Definition {
  format?: FormatName;
  location?: string;
  partitionBy?: string[];
  clusterBy?: string[];
  properties?: Record<string, string>;
  constraints?: Record<string, SqlExpression>;
}

interface NewTable extends Definition {
  readonly schema: Schema;
  readonly rows: ReturnType<typeof inputOf> | undefined;
  readonly ifNotExists: boolean;
}

const NAME_AND_TYPE = /^(?:`[^`]*`|[^\s(`]+)\s+\w/;

function readColumns(text: StatementText, definition: Definition): string[] | undefined {
  const { cursor } = text;
  if (!cursor.at("(")) return undefined;
  const columns = bracketed(cursor, () => {
    if (!cursor.accept("CONSTRAINT")) return [readItemText(cursor)];
    const { start } = cursor.token;
    const name = cursor.name("the constraint's name");
    if (Object.hasOwn(definition.constraints ?? {}, name))
      throw text.error(start, "Two constraints have this name.");
    definition.constraints = { ...definition.constraints, [name]: readCheck(text) };
    return [];
  });
  return columns.flat();
}

/** As in Hive, `PARTITIONED BY (day date)` defines the column too. */
function withPartitionColumns(columns: readonly string[], definition: Definition): Schema {
  const defined = (definition.partitionBy ?? []).filter((term) => NAME_AND_TYPE.test(term));
  definition.partitionBy &&= definition.partitionBy.map((term) =>
    defined.includes(term) ? parseSchema(term)[0].name : term,
  );
  return parseSchema([...columns, ...defined].join(", "));
}

function readClause(text: StatementText): Definition | undefined {
  const { cursor } = text;
  if (cursor.accept("USING")) {
    const format = FORMAT_NAMES.find((name) => cursor.accept(name.toUpperCase()));
    if (format) return { format };
    throw cursor.expected(FORMAT_NAMES.join(" or "));
  }
  if (cursor.accept("PARTITIONED", "BY"))
    return {
      partitionBy: bracketed(cursor, () => readItemText(cursor)),
    };
  if (cursor.accept("CLUSTER", "BY"))
    return { clusterBy: bracketed(cursor, () => readColumn(cursor)) };
  if (cursor.accept("TBLPROPERTIES")) return { properties: readProperties(text) };
  return cursor.accept("LOCATION") ? { location: text.quoted("a path") } : undefined;
}

type Mode = "create" | "replace" | "create or replace";

function readCreate(text: StatementText, mode: Mode) {
  const { cursor } = text;
  cursor.expect("TABLE");
  if (mode !== "create" && cursor.at("IF", "NOT", "EXISTS"))
    throw cursor.error("REPLACE and IF NOT EXISTS cannot be combined.");
  const ifNotExists = cursor.accept("IF", "NOT", "EXISTS");
  const name = readTableName(cursor);
  const definition: Definition = {};
  const columns = readColumns(text, definition);
  for (
    let { start } = cursor.token, clause;
    (clause = readClause(text));
    { start } = cursor.token
  ) {
    if (Object.keys(clause)[0] in definition)
      throw text.error(start, "This clause is given twice.");
    Object.assign(definition, clause);
  }
  const declared = columns && withPartitionColumns(columns, definition);
  definition.partitionBy &&= definition.partitionBy.map((term) =>
    term.replace(/^`([^`]*)`$/, "$1"),
  );
  const queryText = cursor.accept("AS") ? QueryText.read(text) : undefined;
  if (!declared && !queryText) throw cursor.expected("columns in brackets, or AS and a query");
  text.finish();
  return { name, definition, declared, queryText, ifNotExists };
}

export const create =
  (mode: Mode): Statement =>
  async (text, tables) => {
    const { name, definition, declared, queryText, ifNotExists } = readCreate(text, mode);
    tables.assertWritable();
    const { location } = definition;
    const named = location === undefined ? tables.placeOf(name) : tables.find(name);
    const isLocatedTwice = named && named.kind !== "catalog" && location !== undefined;
    if (isLocatedTwice && !(named.kind === "location" && named.url === location)) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        "The table's name already says where it is. Leave LOCATION out.",
      );
    }
    const query = queryText && (await Query.open(queryText, tables));
    const schema = declared ?? (await query!.schema());
    const rows = query && inputOf(query, fillByPosition(await query.schema(), schema));
    const format = definition.format ?? (named?.kind === "location" ? named.format : undefined);
    const table = { ...definition, format, schema, rows, ifNotExists };
    const target = named ? name : { parts: [location!], isQuoted: true };
    const old = await toReplace(target, mode, tables);
    const result = await (old
      ? replaceTable(old, table, query, tables)
      : createNew(target, table, tables));
    if (!named) {
      const written = name.parts.join(".");
      tables.session?.defined.set(written.toLowerCase(), { name: written, url: location! });
    }
    return { kind: "write", result };
  };

async function toReplace(name: TableName, mode: Mode, tables: Tables) {
  try {
    return mode === "create" ? undefined : await tables.snapshotToChange(name);
  } catch (error) {
    if (mode === "create or replace" && isVarveError(error, "TABLE_NOT_FOUND")) return undefined;
    throw error;
  }
}

async function replaceTable(
  { context, state }: Snapshot<unknown>,
  { format, location, rows, ...definition }: NewTable,
  query: Query | undefined,
  tables: Tables,
): Promise<WriteResult> {
  const { name, folder } = context.format;
  const isElsewhere =
    location !== undefined &&
    (await openFolder(location, tables.options.storage)).url !== folder.url;
  if (isElsewhere || (format ?? name) !== name) {
    throw new VarveError(
      "TABLE_EXISTS",
      `The table is ${name}, at ${folder.url}, and REPLACE can change neither. Create another table.`,
    );
  }
  // Rows that come from the table itself must not replace a later version of it.
  const base = query?.reads(folder.url) ? state : undefined;
  return runTransaction(context, await replace(definition, rows), {
    ...commitOptions(tables),
    base,
  });
}

async function createNew(name: TableName, table: NewTable, tables: Tables): Promise<WriteResult> {
  const place = tables.placeOf(name);
  if (place.kind === "catalog") return inCatalog(place, table, tables);
  if (place.kind === "location") return atLocation(place.url, table, tables);
  if (table.ifNotExists) return writeResult(await tables.snapshot(name));
  throw new VarveError("TABLE_EXISTS", `There is a table ${name.parts.join(".")}.`);
}

async function atLocation(url: string, table: NewTable, tables: Tables): Promise<WriteResult> {
  const { schema, format, partitionBy, clusterBy, properties, constraints, rows } = table;
  const { storage, onWarning } = tables.options;
  const options = {
    schema,
    format,
    partitionBy,
    clusterBy,
    properties,
    constraints,
    storage,
    onWarning,
    ...commitOptions(tables),
  };
  return (await createTable(url, options, { rows, ifExists: table.ifNotExists ? "skip" : "fail" }))
    .result;
}

async function inCatalog(
  { catalog, namespace, name }: Extract<Place, { kind: "catalog" }>,
  table: NewTable,
  tables: Tables,
): Promise<WriteResult> {
  const { schema, format, partitionBy, clusterBy, properties, constraints, location, rows } = table;
  const { onWarning, signal } = tables.options;
  let result: WriteResult | undefined;
  try {
    await catalog.createTable(namespace, name, {
      ...{ schema, format, partitionBy, clusterBy, properties, constraints, location, rows },
      ...commitOptions(tables),
      onWarning,
      onCreated: (created) => (result = created),
    });
    return result!;
  } catch (error) {
    // As in Spark, IF NOT EXISTS takes the table whatever its definition.
    if (!table.ifNotExists || !isVarveError(error, "TABLE_EXISTS")) throw error;
    const existing = await catalog.openTable(namespace, name, { onWarning, signal });
    return writeResult(await existing.snapshot({ signal }));
  }
}
