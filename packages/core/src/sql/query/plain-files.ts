/** Local CSV, JSON and Parquet files that a query names by their path, and that DuckDB reads. */
import type { Schema } from "../../schema/types.js";
import { Connection } from "../duckdb/connection.js";
import { resultFields } from "../duckdb/result-types.js";
import { quoteString, typeSql } from "../duckdb/to-duckdb.js";

export const isPlainFile = (path: string): boolean =>
  /\.(?:csv|tsv|json|jsonl|ndjson|parquet)(?:\.(?:gz|zst))?$/i.test(path) && !path.includes("\0");

export async function plainFileSchema(
  path: string,
  signal: AbortSignal | undefined,
): Promise<Schema> {
  const connection = await Connection.open(signal);
  try {
    const statement = await connection.prepare(`SELECT * FROM ${quoteString(path)}`);
    const columns = Array.from({ length: statement.columnCount }, (_, at) => at);
    return resultFields(
      connection.duckDb.api,
      columns.map((at) => statement.columnName(at)),
      columns.map((at) => statement.columnType(at)),
    );
  } finally {
    await connection.close();
  }
}

/** A query for the file's rows, in the types of `schema`. */
export function plainFileSql(path: string, schema: Schema): string {
  const columns = schema.map(({ type }, at) => `CAST(#${at + 1} AS ${typeSql(type)})`);
  return `SELECT ${columns.join(", ")} FROM ${quoteString(path)}`;
}
