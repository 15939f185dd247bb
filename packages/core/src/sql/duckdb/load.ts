import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type * as Api from "@duckdb/node-api";
import type Bindings from "@duckdb/node-bindings";
import { missingDependency } from "#errors";
import { requireNative } from "../../runtime/require-native.js";
import { settings } from "../../runtime/settings.js";

export type DuckApi = typeof Api;

export interface DuckDb {
  readonly api: DuckApi;
  readonly bindings: typeof Bindings;
  readonly instance: Api.DuckDBInstance;
}

/** Below this, DuckDB cannot hold the blocks of even a small query. */
const LEAST_MEMORY = 128 * 2 ** 20;

let loaded: { key: string; duckDb: Promise<DuckDb> } | undefined;

/** One in-memory database serves the process, for as long as the settings stay the same. */
export function loadDuckDb(): Promise<DuckDb> {
  const key = JSON.stringify(settings());
  if (loaded?.key !== key) loaded = { key, duckDb: open() };
  return loaded.duckDb;
}

let planner: Promise<DuckDb> | undefined;

/**
 * A database that only plans. After `column_lifetime` has reordered the columns of some joins, DuckDB
 * fails to write their plan as JSON, and an optimizer can be turned off only for a whole database.
 */
export function loadPlanner(): Promise<DuckDb> {
  return (planner ??= open({ disabled_optimizers: "column_lifetime", threads: "1" }));
}

function requireDuckDb(): Pick<DuckDb, "api" | "bindings"> {
  try {
    return {
      api: requireNative("@duckdb/node-api"),
      bindings: requireNative("@duckdb/node-bindings"),
    };
  } catch (cause) {
    throw missingDependency("A SQL query", "@duckdb/node-api", cause);
  }
}

async function open(options: Record<string, string> = {}): Promise<DuckDb> {
  const { memoryLimit, tempDir } = settings();
  const { api, bindings } = requireDuckDb();
  const spillFolder = join(tempDir, `varve-duckdb-${randomUUID()}`);
  process.once("exit", () => rmSync(spillFolder, { recursive: true, force: true }));
  const instance = await api.DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    allow_community_extensions: "false",
    // It would keep a memory file's bytes, under a path that the next query uses for another file.
    enable_external_file_cache: "false",
    memory_limit: `${Math.max(memoryLimit, LEAST_MEMORY)}B`,
    temp_directory: spillFolder,
    ...options,
  });
  const connection = await instance.connect();
  // The calendar would otherwise follow the machine's locale.
  await connection.run(
    "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET GLOBAL enable_geoparquet_conversion = false",
  );
  connection.closeSync();
  return { api, bindings, instance };
}
