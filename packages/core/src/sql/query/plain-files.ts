/** Local CSV, JSON and Parquet files that a query names by their path, and that DuckDB reads. */
import { basename, dirname } from "node:path";
import { isVarveError } from "#errors";
import { openFolder } from "#storage";
import { openParquet } from "../../parquet/parquet-file.js";
import type { Schema } from "../../schema/types.js";
import { Connection } from "../duckdb/connection.js";
import { resultFields } from "../duckdb/result-types.js";
import { quoteString, typeSql } from "../duckdb/to-duckdb.js";
import { PageChecks, type CheckOptions } from "./page-checks.js";
import type { Pushdown } from "./pushdown.js";

const PARQUET_PATH = /\.parquet(?:\.\w+)?$/i;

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

/** Checks the pages that a query needs of the Parquet files that `pattern` stands for. */
export async function checkPlainFiles(
  connection: Connection,
  pattern: string,
  { fields, filter, limit = Infinity }: Pushdown,
  options: CheckOptions,
): Promise<void> {
  if (!PARQUET_PATH.test(pattern) || fields.length === 0) return;
  const wanted = new Set(fields.map(({ name }) => name.toLowerCase()));
  const listed = await connection.guard(() =>
    connection.native.runAndReadAll(`FROM glob(${quoteString(pattern)})`),
  );
  let left = filter ? Infinity : limit;
  for (const [path] of listed.getRows() as string[][]) {
    if (left <= 0) return;
    const [folder, name] = [await openFolder(dirname(path)), basename(path)];
    try {
      const checks = await PageChecks.of(folder, name, options);
      const file = await openParquet(folder, name, { signal: options.signal, cache: true });
      const groups = file.rowGroups.flatMap(({ firstRow }, at) => (firstRow < left ? [at] : []));
      const names = file.fields.map((column) => column.name);
      // DuckDB renames columns whose names clash.
      const hasClash = new Set(names.map((each) => each.toLowerCase())).size < names.length;
      for (const column of names)
        if (hasClash || wanted.has(column.toLowerCase())) await checks.check(file, column, groups);
      left -= file.rowCount;
    } catch (error) {
      // DuckDB may still be able to read a file that Varve cannot open.
      if (!isVarveError(error, "UNSUPPORTED_FEATURE")) throw error;
    }
  }
}

/** A query for the file's rows, in the types of `schema`. */
export function plainFileSql(path: string, schema: Schema): string {
  const columns = schema.map(({ type }, at) => `CAST(#${at + 1} AS ${typeSql(type)})`);
  return `SELECT ${columns.join(", ")} FROM ${quoteString(path)}`;
}
