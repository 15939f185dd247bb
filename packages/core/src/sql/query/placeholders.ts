/**
 * Views with a table's columns and no rows, on which DuckDB can check and plan a query. They rest on
 * a table function, because DuckDB would see that a real table is empty and plan nothing.
 */
import type { DuckDBInstance } from "@duckdb/node-api";
import type { Schema } from "../../schema/types.js";
import type { Connection } from "../duckdb/connection.js";
import { duckType } from "../duckdb/to-duckdb.js";
import type { Source } from "./sources.js";

export const PLACEHOLDER_FUNCTION = "varve_placeholder";

const schemas = new Map<number, Schema>();
const registered = new WeakMap<DuckDBInstance, Promise<void>>();
let nextId = 0;

/**
 * Registers the table function. Its column 0 is a dummy, which DuckDB reads when a query needs no
 * column.
 */
async function register({ api, instance }: Connection["duckDb"]): Promise<void> {
  const connection = await instance.connect();
  connection.registerTableFunction(
    api.DuckDBTableFunction.create({
      name: PLACEHOLDER_FUNCTION,
      parameterTypes: [api.BIGINT],
      supportsProjectionPushdown: true,
      bindFunction(info) {
        info.addResultColumn("nothing", api.BOOLEAN);
        const schema = schemas.get(Number(info.getParameter(0))) ?? [];
        schema.forEach(({ type }, at) => info.addResultColumn(`c${at}`, duckType(api, type)));
      },
      initFunction: () => undefined,
      mainFunction: (_, output) => void (output.rowCount = 0),
    }),
  );
  connection.closeSync();
}

/** Call this before beginning a transaction that uses the placeholders. */
export function registerPlaceholders(duckDb: Connection["duckDb"]): Promise<void> {
  if (!registered.has(duckDb.instance)) registered.set(duckDb.instance, register(duckDb));
  return registered.get(duckDb.instance)!;
}

/**
 * Creates a placeholder view for each source, and calls `use` with the ids that they have in a
 * plan.
 */
export async function withPlaceholders<T>(
  connection: Connection,
  sources: readonly Source[],
  use: (ids: number[]) => Promise<T>,
): Promise<T> {
  const ids = sources.map(() => nextId++);
  try {
    for (const [index, { view, schema }] of sources.entries()) {
      schemas.set(ids[index], schema);
      const columns = schema.map((_, at) => `c${at}`);
      await connection.run(
        `CREATE TEMP VIEW ${view} AS SELECT ${columns.join(", ")} FROM ${PLACEHOLDER_FUNCTION}(${ids[index]})`,
      );
    }
    return await use(ids);
  } finally {
    for (const id of ids) schemas.delete(id);
  }
}
