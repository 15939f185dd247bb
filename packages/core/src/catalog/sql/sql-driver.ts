/**
 * The SQL catalog that Iceberg's JDBC catalog and PyIceberg share. Every change is one statement,
 * and a commit is an UPDATE on condition of the old pointer.
 *
 * The table of tables has two layouts. The later one has a column `iceberg_type`, in which views are
 * marked. A database keeps the layout that it has, because older engines cannot use the later one.
 */
import { isVarveError, VarveError } from "#errors";
import { openFolder, type RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../../format/catalog-write.js";
import { dottedName, type TableIdentifier } from "../../format/table-identifier.js";
import { DEFAULT_TIMEOUT_MS } from "../../runtime/http/authorized-http.js";
import { checkInteger, checkOptions, checkText } from "../../runtime/options.js";
import type { DriverCatalogOptions } from "../driver-catalog.js";
import { COMMITTED, folderIn, LOST, namespaceNotEmpty, noNamespace } from "../driver-support.js";
import { notDeltaOrIceberg, refused, safeInPath } from "../driver-support.js";
import type { CatalogDriver, MetadataSwap, NewCatalogEntry } from "../driver.js";
import type { Database, Result } from "./database.js";
import { Postgres } from "./postgres.js";
import { Sqlite } from "./sqlite.js";

export interface SqlCatalogOptions extends DriverCatalogOptions {
  /**
   * Which of the database's catalogs to use, as `?catalog=NAME` in the URL says too. By default it
   * is the only one there, or "default" in a database that has none.
   */
  name?: string;
  /** The folder for new tables. For SQLite it is `warehouse` beside the file by default. */
  warehouse?: string;
  /** How long one statement may take. 60 seconds by default. */
  timeoutMs?: number;
}

interface Layout {
  readonly catalog: string;
  readonly hasTypes: boolean;
}

const CREATE_TABLES = [
  `CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL,
    namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
    PRIMARY KEY (catalog_name, namespace, property_key))`,
  `CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL,
    table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
    metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
    PRIMARY KEY (catalog_name, table_namespace, table_name))`,
];

// In every statement, $1 is the catalog's name and $2 the namespace.
const IS_TABLE = "catalog_name = $1 AND table_namespace = $2 AND table_name = $3";
const NAMESPACES = `SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1
  UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1`;
const isWithin = (column: string) => `substr(${column} || '.', 1, length($2) + 1) = $2 || '.'`;
/** A namespace exists if it, or one inside it, has a property or a table. */
const NAMESPACE_EXISTS = `(EXISTS (SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = $1 AND ${isWithin("namespace")})
  OR EXISTS (SELECT 1 FROM iceberg_tables WHERE catalog_name = $1 AND ${isWithin("table_namespace")}))`;

export function sqlDriver(url: string, options: SqlCatalogOptions): SqlDriver {
  checkOptions("A SQL catalog", options, ["name", "warehouse", "timeoutMs", "storage"]);
  const { timeoutMs = DEFAULT_TIMEOUT_MS, warehouse } = options;
  checkInteger("timeoutMs", timeoutMs, 1);
  checkText("warehouse", warehouse);
  checkText("name", options.name);
  const parsed = new URL(url);
  if (parsed.protocol !== "sqlite:") refuseUnescapedPassword(parsed);
  const name = options.name ?? parsed.searchParams.get("catalog") ?? undefined;
  parsed.searchParams.delete("catalog");
  const database =
    parsed.protocol === "sqlite:"
      ? new Sqlite(url.slice("sqlite:".length).replace(/\?catalog=[^?]*$/, ""), timeoutMs)
      : new Postgres(parsed, timeoutMs);
  return new SqlDriver(database, { ...options, name, warehouse });
}

/** Some characters in a password end the host early, and the rest of it would go into messages. */
function refuseUnescapedPassword({ pathname, search, hash }: URL): void {
  if (!`${pathname}${hash}`.includes("@") && !/^\?[^=]*@/.test(search)) return;
  throw new VarveError(
    "INVALID_ARGUMENT",
    "A PostgreSQL catalog's URL is postgres://user@host/database. In a password, write / as %2F, # as %23 and ? as %3F.",
  );
}

export class SqlDriver implements CatalogDriver {
  readonly url: string;
  readonly formats = ["iceberg"] as const;
  readonly #database: Database;
  readonly #options: SqlCatalogOptions;
  #known: Layout | undefined;

  constructor(database: Database, options: SqlCatalogOptions) {
    this.url = database.url;
    this.#database = database;
    this.#options = options;
  }

  async listNamespaces(parent: readonly string[], options: RequestOptions) {
    const { rows } = await this.#query(NAMESPACES, [], options);
    const children = rows
      .map(({ namespace }) => namespace!.split("."))
      .filter(
        (levels) =>
          levels.length > parent.length && parent.every((level, at) => level === levels[at]),
      )
      .map((levels) => levels[parent.length]);
    return [...new Set(children)].sort().map((level) => [...parent, level]);
  }

  async createNamespace(
    namespace: readonly string[],
    properties: Readonly<Record<string, string>>,
    options: RequestOptions,
  ) {
    const name = joined(namespace);
    if (!(await this.#layout(options))) await this.#createTables(options);
    // The row `exists` is how the other clients mark a namespace, and racing creators collide on it.
    const pairs = Object.entries({ ...properties, exists: "true" });
    const rows = pairs.map(
      (_, at) => `SELECT $1, $2, $${2 * at + 3}, $${2 * at + 4} WHERE NOT ${NAMESPACE_EXISTS}`,
    );
    const text = `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) ${rows.join(" UNION ALL ")}`;
    const result = await this.#write(text, [name, ...pairs.flat()], options);
    if (result.kind === "refused") throw result.error;
    return result.kind === "committed";
  }

  async dropNamespace(namespace: readonly string[], options: RequestOptions) {
    const text = `DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2
      AND NOT EXISTS (SELECT 1 FROM iceberg_tables WHERE catalog_name = $1 AND ${isWithin("table_namespace")})
      AND NOT EXISTS (SELECT 1 FROM iceberg_namespace_properties AS other
        WHERE other.catalog_name = $1 AND other.namespace <> $2 AND ${isWithin("other.namespace")})`;
    if ((await this.#query(text, [joined(namespace)], options)).changed > 0) return true;
    if (await this.#hasNamespace(namespace, options)) throw namespaceNotEmpty(namespace);
    return false;
  }

  async listTables(namespace: readonly string[], options: RequestOptions) {
    const text =
      "SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 ORDER BY table_name";
    const { rows } = await this.#query(text, [joined(namespace)], options);
    if (rows.length === 0) await this.#requireNamespace(namespace, options);
    return rows.filter(isTable).map((row) => row.table_name!);
  }

  async getTable(table: TableIdentifier, options: RequestOptions) {
    const { rows } = await this.#query(
      `SELECT * FROM iceberg_tables WHERE ${IS_TABLE}`,
      keyOf(table),
      options,
    );
    const row = rows.at(0);
    if (!row) return undefined;
    if (!isTable(row) || !row.metadata_location)
      throw notDeltaOrIceberg(dottedName(table), row.iceberg_type ?? "empty");
    return { format: "iceberg", metadataLocation: row.metadata_location } as const;
  }

  async dropTable(table: TableIdentifier, options: RequestOptions) {
    if (!(await this.getTable(table, options))) return false;
    return (
      (await this.#query(`DELETE FROM iceberg_tables WHERE ${IS_TABLE}`, keyOf(table), options))
        .changed > 0
    );
  }

  async renameTable(from: TableIdentifier, to: TableIdentifier, options: RequestOptions) {
    if (!(await this.getTable(from, options))) return "missing";
    await this.#requireNamespace(to.namespace, options);
    const text = `UPDATE iceberg_tables SET table_namespace = $4, table_name = $5 WHERE ${IS_TABLE}`;
    const result = await this.#write(text, [...keyOf(from), ...keyOf(to)], options);
    if (result.kind === "refused") throw result.error;
    if (result.kind === "committed") return "renamed";
    return (await this.getTable(from, options)) ? "taken" : "missing";
  }

  async defaultLocation(
    { namespace }: TableIdentifier,
    folderName: string,
    options: RequestOptions,
  ) {
    await this.#requireNamespace(namespace, options);
    const text = `SELECT property_value FROM iceberg_namespace_properties
      WHERE catalog_name = $1 AND namespace = $2 AND property_key = 'location'`;
    const { rows } = await this.#query(text, [joined(namespace)], options);
    const { warehouse: given = this.#database.defaultWarehouse, storage } = this.#options;
    const own = rows.at(0)?.property_value ?? undefined;
    // The user's path or URL becomes an absolute location, as catalogs record them.
    const warehouse = !own && given ? (await openFolder(given, storage)).url : undefined;
    return folderIn({ namespace: own, warehouse, levels: namespace.map(safeInPath) }, folderName);
  }

  async addTable(table: TableIdentifier, entry: NewCatalogEntry, options: RequestOptions) {
    let layout;
    try {
      await this.#requireNamespace(table.namespace, options);
      layout = await this.#layout(options);
    } catch (error) {
      return refused(error);
    }
    const [column, value] = layout?.hasTypes ? [", iceberg_type", ", 'TABLE'"] : ["", ""];
    const text = `INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location${column})
      VALUES ($1, $2, $3, $4${value})`;
    const { metadataLocation } = entry as Extract<NewCatalogEntry, { format: "iceberg" }>;
    return this.#write(text, [...keyOf(table), metadataLocation], options);
  }

  swapMetadata(table: TableIdentifier, { expected, next }: MetadataSwap) {
    const text = `UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $4
      WHERE ${IS_TABLE} AND metadata_location = $4`;
    return this.#write(text, [...keyOf(table), expected, next], {});
  }

  async #hasNamespace(namespace: readonly string[], options: RequestOptions): Promise<boolean> {
    return (
      (await this.#query(`SELECT 1 WHERE ${NAMESPACE_EXISTS}`, [joined(namespace)], options)).rows
        .length > 0
    );
  }

  async #requireNamespace(namespace: readonly string[], options: RequestOptions): Promise<void> {
    if (!(await this.#hasNamespace(namespace, options))) throw noNamespace(this.url, namespace);
  }

  async #write(
    text: string,
    values: string[],
    options: RequestOptions,
  ): Promise<CatalogWriteResult> {
    try {
      return (await this.#query(text, values, options)).changed > 0 ? COMMITTED : LOST;
    } catch (error) {
      if (!isVarveError(error) || error.code === "ABORTED") throw error;
      if (error.details.conflict) return LOST;
      if (error.code === "CATALOG_UNAVAILABLE" && error.details.sent !== false) throw error;
      return refused(error);
    }
  }

  /** A database without the catalog's tables answers as an empty catalog does. */
  async #query(text: string, values: string[], options: RequestOptions): Promise<Result> {
    const layout = await this.#layout(options);
    if (!layout) return { rows: [], changed: 0 };
    return this.#database.query(text, [layout.catalog, ...values], options);
  }

  async #layout(options: RequestOptions): Promise<Layout | undefined> {
    if (this.#known) return this.#known;
    const columns = await this.#database.columnsOf("iceberg_tables", options);
    if (columns.length === 0) return undefined;
    const catalog = this.#options.name ?? (await this.#onlyCatalog(options));
    const layout = { catalog: catalog ?? "default", hasTypes: columns.includes("iceberg_type") };
    // While the database has no catalog, another client may yet name it.
    if (catalog !== undefined) this.#known = layout;
    return layout;
  }

  async #onlyCatalog(options: RequestOptions): Promise<string | undefined> {
    const text =
      "SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties";
    const names = (await this.#database.query(text, [], options)).rows.map(
      (row) => row.catalog_name!,
    );
    if (names.length <= 1) return names.at(0);
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${this.url} holds the catalogs ${names.sort().join(", ")}. Choose one by adding ?catalog=NAME to the URL.`,
    );
  }

  async #createTables(options: RequestOptions): Promise<void> {
    for (const text of CREATE_TABLES) {
      // PostgreSQL fails one of two clients that create a table at once, even with IF NOT EXISTS.
      const create = () => this.#database.query(text, [], options);
      await create().catch(create);
    }
  }
}

function isTable(row: Result["rows"][number]): boolean {
  return (row.iceberg_type ?? "TABLE") === "TABLE";
}

function keyOf({ namespace, name }: TableIdentifier): string[] {
  return [joined(namespace), storable(name)];
}

function joined(namespace: readonly string[]): string {
  if (!namespace.some((level) => level.includes("."))) return storable(namespace.join("."));
  throw new VarveError(
    "INVALID_ARGUMENT",
    "A SQL catalog joins a namespace's levels with dots, so a level cannot hold one.",
  );
}

/** PostgreSQL refuses a NUL, and SQLite may cut the text there. */
function storable(name: string): string {
  if (!name.includes("\0")) return name;
  throw new VarveError("INVALID_ARGUMENT", "A name in a SQL catalog cannot hold a NUL character.");
}
