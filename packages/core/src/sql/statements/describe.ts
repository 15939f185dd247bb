import { typeToString } from "../../schema/type-text.js";
import { METADATA_TABLES } from "../query/metadata-tables.js";
import { QueryText } from "../query/query-text.js";
import { Query } from "../query/query.js";
import { rowsOf } from "../result.js";
import type { StatementText } from "../statement-text.js";
import { readTableName, type TableName } from "../table-name.js";
import type { Tables } from "../tables.js";
import type { Statement } from "./clauses.js";
import { QUERY_STARTS } from "./insert.js";

const HISTORY =
  "version long, snapshotId long, timestamp timestamp, operation string, parameters variant, " +
  "metrics variant, user string, userMetadata string";
const DETAIL =
  "format string, id string, location string, version long, snapshotId long, " +
  "lastModified timestamp, partitionColumns array<string>, clusteringColumns array<string>, " +
  "numFiles long, sizeInBytes long, numRows long, properties map<string,string>, " +
  "constraints map<string,string>, details variant";

export const describeHistory: Statement = async (text, tables) => {
  const name = readTableName(text.cursor);
  const limit = text.cursor.accept("LIMIT") ? Number(text.constant().value) : undefined;
  text.finish();
  const snapshot = await tables.snapshot(name);
  return rowsOf(HISTORY, await snapshot.history({ limit, signal: tables.options.signal }));
};

export const describeDetail: Statement = async (text, tables) => {
  const name = readTableName(text.cursor);
  text.finish();
  const table = await (await tables.snapshot(name)).describe({ signal: tables.options.signal });
  const { format, version, snapshotId, properties, constraints, details } = table;
  const detail = {
    ...{ format, version, snapshotId, properties, constraints, details },
    id: table.tableId,
    location: table.url,
    lastModified: table.timestamp,
    partitionColumns: table.partitionBy,
    clusteringColumns: table.clusterBy,
    numFiles: table.files,
    sizeInBytes: table.bytes,
    numRows: table.rows,
  };
  return rowsOf(DETAIL, [detail]);
};

/** A view or a metadata table has the columns of a query on it. */
function readDescribed(text: StatementText, tables: Tables): QueryText | TableName {
  const { start } = text.cursor.token;
  const name = readTableName(text.cursor);
  const isMetadata = name.parent && METADATA_TABLES.has(name.parts.at(-1)!.toLowerCase());
  if (!isMetadata && !tables.view(name)) return name;
  text.cursor.moveTo(start);
  return QueryText.readRelation(text);
}

/** Describes the columns of a table, or those of a query's result. */
export const describeTable: Statement = async (text, tables) => {
  const { cursor } = text;
  const isQuery =
    cursor.accept("QUERY") || (!cursor.accept("TABLE") && QUERY_STARTS.includes(cursor.key));
  const described = isQuery ? QueryText.read(text) : readDescribed(text, tables);
  text.finish();
  const schema =
    described instanceof QueryText
      ? await (await Query.open(described, tables)).schema()
      : (await tables.snapshot(described)).schema;
  const columns = schema.map(({ name, type, nullable, comment }) => ({
    col_name: name,
    data_type: typeToString(type),
    nullable,
    comment,
  }));
  return rowsOf("col_name string, data_type string, nullable boolean, `comment` string", columns);
};
