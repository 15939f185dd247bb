import type { RequestOptions } from "#storage";
import type { WriteResult } from "../engine/run-transaction.js";
import type { WriteInput } from "../engine/write-input.js";
import type { CreateOptions } from "../table/create-table.js";
import type { FileInput } from "../table/file-input.js";
import type { FormatName } from "../table/formats.js";
import type { AccessOptions } from "../table/open-table.js";
import type { Table } from "../table/table.js";
import type { RowFor } from "../table/typed-rows.js";

/** A namespace, as an array of its levels or as text with dots between them: `"sales.europe"`. */
export type Namespace = string | readonly string[];

export interface ListNamespacesOptions extends RequestOptions {
  /** Lists the namespaces inside this one. */
  parent?: Namespace;
}

export interface CreateNamespaceOptions extends RequestOptions {
  properties?: Record<string, string>;
  /** Succeeds if the namespace exists, and leaves it as it is. */
  ifNotExists?: boolean;
}

export interface DropNamespaceOptions extends RequestOptions {
  /** Succeeds if there is no such namespace. */
  ifExists?: boolean;
}

export interface CatalogTableOptions<Ddl extends string = string> extends Omit<
  CreateOptions<Record<string, unknown>, Ddl>,
  "storage" | "format" | "rows"
> {
  /** The first rows, committed with the table. They give the schema if there is none. */
  rows?: WriteInput<object> | FileInput;
  /** By default, the first of the catalog's `formats`. */
  format?: FormatName;
  /** The table's folder. By default the catalog chooses it. */
  location?: string;
  /** Is given the result of the commit that created the table, as a write returns it. */
  onCreated?: (result: WriteResult) => void;
}

export interface RegisterTableOptions extends Omit<AccessOptions, "readOnly">, RequestOptions {
  /** A Delta table's folder, or an Iceberg table's current metadata file. */
  location: string;
}

export interface RenameTableOptions extends RequestOptions {
  /** The new name. By default the table keeps its own. */
  name?: string;
  /** The namespace to move the table to. By default it stays in its own. */
  namespace?: Namespace;
}

export interface OpenCatalogTableOptions<Ddl extends string = string>
  extends AccessOptions, RequestOptions {
  /** The columns that the program expects. They are checked against the table, and type its rows. */
  schema?: Ddl;
  /** Reads and writes this branch. */
  branch?: string;
}

export interface DropTableOptions extends RequestOptions {
  /** Asks the catalog to delete the table's files too. */
  purge?: boolean;
  /** Succeeds if there is no such table. */
  ifExists?: boolean;
}

/**
 * Keeps Delta and Iceberg tables by name. SQL and the command line take any `Catalog`.
 *
 * To add a kind of catalog, write a `CatalogDriver` and give it to `DriverCatalog`, which sees to
 * much of what follows. Every implementation has these duties:
 *
 * - It sends nothing before its first call, and each call ends with `ABORTED` when `signal` fires.
 * - Names are the user's text. It stores them exactly, or refuses them; it never lets one change the
 *   meaning of a URL, a path or a query.
 * - Of several writers that commit on the same version of a table, at most one succeeds.
 * - It reports that a commit failed only if the commit can never take effect, because the commit's
 *   files are then deleted. After a lost reply the commit counts once, or fails with
 *   `COMMIT_OUTCOME_UNKNOWN`.
 * - Its errors are `VarveError`s, and hold no credentials. A refusal that has no code of its own is
 *   `CATALOG_FAILED`, and an outage is `CATALOG_UNAVAILABLE`.
 *
 * @example
 * ```ts
 * const catalog = catalogFromUrl("https://catalog.example.com", { token });
 * const orders = await catalog.openTable("sales", "orders");
 * await orders.append([{ id: 1 }]);
 * ```
 */
export interface Catalog {
  /** Names the catalog in messages, and holds no credentials. */
  readonly url: string;
  /** The formats in which it creates tables. The first is the default. */
  readonly formats: readonly FormatName[];

  /**
   * Lists the top-level namespaces, or those directly inside `parent`. Each has all of its levels.
   *
   * @example
   * ```ts
   * await catalog.listNamespaces({ parent: "sales" }); // [["sales", "europe"]]
   * ```
   */
  listNamespaces(options?: ListNamespacesOptions): Promise<string[][]>;

  /**
   * Creates a namespace.
   *
   * @throws CATALOG_FAILED if it exists, unless `ifNotExists` is set.
   * @example
   * ```ts
   * await catalog.createNamespace("sales", { ifNotExists: true });
   * ```
   */
  createNamespace(namespace: Namespace, options?: CreateNamespaceOptions): Promise<void>;

  /**
   * Drops an empty namespace.
   *
   * @throws CATALOG_FAILED if it holds a table, or if it is missing and `ifExists` is not set.
   * @example
   * ```ts
   * await catalog.dropNamespace("staging", { ifExists: true });
   * ```
   */
  dropNamespace(namespace: Namespace, options?: DropNamespaceOptions): Promise<void>;

  /**
   * Lists the names of all the tables in a namespace.
   *
   * @throws CATALOG_FAILED if there is no such namespace.
   * @example
   * ```ts
   * await catalog.listTables("sales"); // ["customers", "orders"]
   * ```
   */
  listTables(namespace: Namespace, options?: RequestOptions): Promise<string[]>;

  /**
   * Creates a table and opens it. Of several callers that race for one name, one creates it. With
   * `rows`, the table appears in the catalog with its rows in it, or not at all.
   *
   * @throws TABLE_EXISTS if the name is taken, unless `ifNotExists` is set.
   * @throws UNSUPPORTED_FEATURE if `format` is not among `formats`.
   * @example
   * ```ts
   * const orders = await catalog.createTable("sales", "orders", {
   *   schema: "id long not null, day date",
   *   partitionBy: ["day"],
   * });
   * ```
   */
  createTable<Row = Record<string, unknown>, Ddl extends string = string>(
    namespace: Namespace,
    name: string,
    options: CatalogTableOptions<Ddl>,
  ): Promise<Table<RowFor<Row, Ddl>, Ddl>>;

  /**
   * Gives a name to a table that exists, and opens it. No file is copied. An Iceberg table must
   * from then on be written only through this catalog.
   *
   * @throws TABLE_EXISTS if the name is taken.
   * @example
   * ```ts
   * await catalog.registerTable("sales", "visits", { location: "s3://lake/visits" });
   * ```
   */
  registerTable<Row = Record<string, unknown>>(
    namespace: Namespace,
    name: string,
    options: RegisterTableOptions,
  ): Promise<Table<Row>>;

  /**
   * Gives a table another name or namespace. Its files stay where they are. Open it again afterwards.
   *
   * @throws TABLE_NOT_FOUND if there is no such table, and TABLE_EXISTS if the new name is taken.
   * @throws UNSUPPORTED_FEATURE if the catalog cannot do it in one atomic step.
   * @example
   * ```ts
   * await catalog.renameTable("staging", "orders_v2", { namespace: "sales", name: "orders" });
   * ```
   */
  renameTable(namespace: Namespace, name: string, to: RenameTableOptions): Promise<void>;

  /**
   * Opens a table, in whichever format it has. The `Table` sees other writers' later commits.
   *
   * @throws TABLE_NOT_FOUND if there is no such table.
   * @example
   * ```ts
   * const orders = await catalog.openTable("sales", "orders", { readOnly: true });
   * ```
   */
  openTable<Row = Record<string, unknown>, Ddl extends string = string>(
    namespace: Namespace,
    name: string,
    options?: OpenCatalogTableOptions<Ddl>,
  ): Promise<Table<RowFor<Row, Ddl>, Ddl>>;

  /**
   * Takes a table out of the catalog. Its files stay, unless `purge` is set.
   *
   * @throws TABLE_NOT_FOUND if there is no such table, unless `ifExists` is set.
   * @throws UNSUPPORTED_FEATURE, before it drops anything, if the catalog cannot `purge`.
   * @example
   * ```ts
   * await catalog.dropTable("sales", "old_orders", { ifExists: true });
   * ```
   */
  dropTable(namespace: Namespace, name: string, options?: DropTableOptions): Promise<void>;
}

const METHODS = [
  ...["listNamespaces", "createNamespace", "dropNamespace"],
  ...["listTables", "createTable", "openTable", "dropTable"],
];

export function isCatalog(value: unknown): value is Catalog {
  const members = Object(value) as Record<string, unknown>;
  return METHODS.every((method) => typeof members[method] === "function");
}
