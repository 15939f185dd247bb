import { VarveError } from "#errors";
import { writeResult, type WriteResult } from "../../engine/run-transaction.js";
import type { SqlExpression } from "../../expression/sql.js";
import { parseSchema } from "../../schema/type-text.js";
import type { Schema } from "../../schema/types.js";
import { createTable } from "../../table/create-table.js";
import { FORMAT_NAMES, type FormatName } from "../../table/formats.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import type { StatementText } from "../statement-text.js";
import { readTableName } from "../table-name.js";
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

export const create: Statement = async (text, tables) => {
  const { cursor } = text;
  if (cursor.at("OR", "REPLACE")) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "Varve has no CREATE OR REPLACE. Use INSERT OVERWRITE, and ALTER TABLE for the columns.",
    );
  }
  cursor.expect("TABLE");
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

  tables.assertWritable();
  const { location } = definition;
  const named = location === undefined ? tables.placeOf(name) : tables.find(name);
  const query = queryText && (await Query.open(queryText, tables));
  const schema = declared ?? (await query!.schema());
  const rows = query && inputOf(query, fillByPosition(await query.schema(), schema));
  const table = { ...definition, schema, rows, ifNotExists };
  if (named?.kind === "catalog")
    return { kind: "write", result: await inCatalog(named, table, tables) };
  if (named && location !== undefined) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "The table's name already says where it is. Leave LOCATION out.",
    );
  }
  if (named?.kind !== "given")
    return {
      kind: "write",
      result: await atLocation(location ?? named!.url, { format: named?.format, ...table }, tables),
    };
  if (!ifNotExists)
    throw new VarveError("TABLE_EXISTS", `There is a table ${name.parts.join(".")}.`);
  return { kind: "write", result: writeResult(await tables.snapshot(name)) };
};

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
  const opened = await catalog.createTable(namespace, name, {
    ...{ schema, format, partitionBy, clusterBy, properties, constraints, location, rows },
    ...commitOptions(tables),
    ifNotExists: table.ifNotExists,
    onWarning,
    onCreated: (created) => (result = created),
  });
  return result ?? writeResult(await opened.snapshot({ signal }));
}
