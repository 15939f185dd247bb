/**
 * Lets DuckDB call Varve's evaluator. A function of DuckDB's has one result type, so there is one for
 * each type that is needed. Its first argument says which expression to evaluate on the others.
 */
import { createHash } from "node:crypto";
import type { DuckDBInstance } from "@duckdb/node-api";
import type { DataChunk, Vector } from "@duckdb/node-bindings";
import { messageOf } from "#errors";
import type { NumberColumn } from "../../columns/column.js";
import type { BoundExpression } from "../../expression/bound.js";
import { evaluate } from "../../expression/evaluate.js";
import { INTEGER } from "../../schema/data-types.js";
import type { DataType, Schema } from "../../schema/types.js";
import type { DuckDb } from "./load.js";
import { duckType, typeSql } from "./to-duckdb.js";
import { writeVector } from "./vector-writer.js";
import { VectorReader } from "./vectors.js";

export interface Callback {
  readonly id: number;
  readonly expression: BoundExpression;
  /** The columns that the expression reads, in the order of the call's arguments. */
  readonly fields: Schema;
  /** Writes the call, given the SQL of its arguments. */
  sql(args: readonly string[]): string;
}

/** The callbacks of the queries that are running. */
const active = new Map<number, Callback>();
const registered = new WeakMap<DuckDBInstance, Map<string, Promise<void>>>();
let lastId = 0;

const functionName = (type: DataType) =>
  `varve_${createHash("sha256").update(typeSql(type)).digest("hex").slice(0, 16)}`;

export function newCallback(expression: BoundExpression, fields: Schema): Callback {
  const id = (lastId = (lastId + 1) % 2 ** 31);
  const sql = (args: readonly string[]) =>
    `${functionName(expression.type)}(${[id, ...args].join(", ")})`;
  return { id, expression, fields, sql };
}

/**
 * Makes the callbacks callable, until the returned function is called. Call this before beginning the
 * transaction that uses them.
 */
export async function activate(
  duckDb: DuckDb,
  callbacks: readonly Callback[],
): Promise<() => void> {
  await registerCallbacks(duckDb, callbacks);
  for (const callback of callbacks) active.set(callback.id, callback);
  return () => callbacks.forEach(({ id }) => active.delete(id));
}

/** Lets a database plan the calls. */
export async function registerCallbacks(
  duckDb: DuckDb,
  callbacks: readonly Callback[],
): Promise<void> {
  const known = registered.get(duckDb.instance) ?? new Map<string, Promise<void>>();
  registered.set(duckDb.instance, known);
  for (const { expression } of callbacks) {
    const name = functionName(expression.type);
    if (!known.has(name)) known.set(name, register(duckDb, name, expression.type));
    await known.get(name);
  }
}

async function register(duckDb: DuckDb, name: string, type: DataType): Promise<void> {
  const { api, bindings, instance } = duckDb;
  const definition = new api.DuckDBScalarFunction();
  definition.setName(name);
  definition.addParameter(api.INTEGER);
  definition.setVarArgs(api.ANY);
  definition.setReturnType(duckType(api, type));
  // Without this, DuckDB takes the result to be null wherever an argument is.
  definition.setSpecialHandling();
  bindings.scalar_function_set_function(definition.scalar_function, (info, input, output) => {
    try {
      compute(duckDb, input, output);
    } catch (error) {
      bindings.scalar_function_set_error(info, messageOf(error));
    }
  });
  const connection = await instance.connect();
  connection.registerScalarFunction(definition);
  connection.closeSync();
}

function compute(duckDb: DuckDb, input: DataChunk, output: Vector): void {
  const { api, bindings } = duckDb;
  const length = bindings.data_chunk_get_size(input);
  if (length === 0) return;
  const reader = new VectorReader(duckDb);
  const read = (at: number, type: DataType, rows: number) =>
    reader.read(bindings.data_chunk_get_vector(input, at), duckType(api, type), type, rows);
  const callback = active.get((read(0, INTEGER, 1) as NumberColumn).values[0]);
  if (!callback) throw new Error("The query has ended.");
  const { expression, fields } = callback;
  const columns = fields.map(({ type }, at) => read(at + 1, type, length));
  writeVector(duckDb, output, expression.type, evaluate(expression, { fields, columns, length }));
}
