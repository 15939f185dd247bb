import type { ObjectStore, RequestOptions, StorageOptions } from "#storage";
import type { CommitRatifier, CommitSummary } from "../delta/commit/ratifier.js";
import type { CatalogWriteResult } from "../format/catalog-write.js";
import type { TableIdentifier } from "../format/table-identifier.js";
import type { Schema } from "../schema/types.js";
import type { FormatName } from "../table/formats.js";

/** The part of a `CatalogDriver` that deals in names alone. Its arguments are already checked. */
export interface CatalogNames {
  /** Names the catalog in messages. It must hold no credentials. */
  readonly url: string;
  /** The formats in which the catalog creates tables. The first is the default. */
  readonly formats: readonly FormatName[];

  /** Lists the namespaces directly inside `parent`, which is empty for the top level. */
  listNamespaces(parent: readonly string[], options: RequestOptions): Promise<string[][]>;
  /** Resolves to false, and changes nothing, if the namespace exists. */
  createNamespace(
    namespace: readonly string[],
    properties: Readonly<Record<string, string>>,
    options: RequestOptions,
  ): Promise<boolean>;
  /** Resolves to false if there is no such namespace. Throws CATALOG_FAILED if it is not empty. */
  dropNamespace(namespace: readonly string[], options: RequestOptions): Promise<boolean>;
  /** Lists the tables' names from every page. Throws CATALOG_FAILED if there is no such namespace. */
  listTables(namespace: readonly string[], options: RequestOptions): Promise<string[]>;
  /** Removes the table's entry and leaves its files. Resolves to false if there is no such table. */
  dropTable(table: TableIdentifier, options: RequestOptions): Promise<boolean>;
  /** Like `dropTable`, but has the files deleted too. Without this method, `purge` is refused. */
  purgeTable?(table: TableIdentifier, options: RequestOptions): Promise<boolean>;
  /**
   * Gives a table another name, in one atomic step that loses no commit. Throws CATALOG_FAILED if
   * the new namespace does not exist. Without this method, renaming is refused.
   */
  renameTable?(
    from: TableIdentifier,
    to: TableIdentifier,
    options: RequestOptions,
  ): Promise<RenameResult>;
}

/** `missing` says that there is no such table, and `taken` that the new name is in use. */
export type RenameResult = "renamed" | "missing" | "taken";

/** What a catalog stores about a table. Locations are URLs that are not percent-encoded. */
export type CatalogEntry =
  | {
      readonly format: "iceberg";
      /** The table's current metadata file. */
      readonly metadataLocation: string;
    }
  | {
      readonly format: "delta";
      /** The table's folder. */
      readonly location: string;
      /** For a table with the `catalogManaged` feature. Other tables are committed to by location. */
      readonly ratifier?: CommitRatifier;
    };

/** Facts about a table that a catalog may keep a copy of, to show them to its users. */
export interface CatalogTableInfo {
  readonly schema: Schema;
  readonly partitionBy: readonly string[];
  readonly properties: Readonly<Record<string, string>>;
}

/** A table that is being created or registered. */
export type NewCatalogEntry = CatalogEntry &
  CatalogTableInfo & {
    /** The table's folder. */
    readonly location: string;
    /** For a Delta table, its protocol, metadata and clustering as its log has them. */
    readonly log?: Required<CommitSummary>;
  };

/** A folder that a catalog has set aside for a new table, and the terms on which it did so. */
export interface ReservedLocation {
  readonly location: string;
  /**
   * Properties that the table must have. `delta.feature.catalogManaged` among them keeps clients
   * from reaching a Delta table by path, and `getTable` must then give it a `ratifier`.
   */
  readonly properties?: Readonly<Record<string, string>>;
  /** How to reach the folder until the table is added, in place of `storageFor`. */
  readonly storage?: StorageOptions | ObjectStore;
}

export interface MetadataSwap extends CatalogTableInfo {
  /** The `metadataLocation` that the table must still have. */
  readonly expected: string;
  /** The new metadata file, which is already written. */
  readonly next: string;
}

/**
 * What is particular to one kind of catalog: how it stores names and pointers. `DriverCatalog` makes
 * a `Catalog` of it, and does all reading and writing of the tables' files.
 *
 * Each method must see every write that was acknowledged before it was called, so none may answer
 * from a cache. What `Catalog` says of names and errors holds here too.
 *
 * @example
 * ```ts
 * // The heart of a driver for a SQL database.
 * async swapMetadata({ namespace, name }, { expected, next }) {
 *   const { rowCount } = await db.query(
 *     "UPDATE tables SET metadata = $1 WHERE namespace = $2 AND name = $3 AND metadata = $4",
 *     [next, namespace, name, expected],
 *   );
 *   return { kind: rowCount === 1 ? "committed" : "lost" };
 * }
 * ```
 */
export interface CatalogDriver extends CatalogNames {
  /**
   * Resolves to `undefined` if there is no such table or namespace. Throws UNSUPPORTED_FEATURE for
   * an entry that is neither Delta nor Iceberg, such as a view.
   */
  getTable(table: TableIdentifier, options: RequestOptions): Promise<CatalogEntry | undefined>;

  /**
   * Chooses the folder of a table that is created with no `location`. The folder must be empty.
   * `folderName` is unique and safe in a path, so it can be joined to the namespace's folder.
   */
  defaultLocation(
    table: TableIdentifier,
    folderName: string,
    options: RequestOptions,
  ): Promise<string | ReservedLocation>;

  /**
   * Adds the entry of a table whose log or metadata file is already written. It must do so
   * atomically and only if the name is free: otherwise the result is `lost`. If there is no such
   * namespace, the result is `refused`.
   */
  addTable(
    table: TableIdentifier,
    entry: NewCatalogEntry,
    options: RequestOptions,
  ): Promise<CatalogWriteResult>;

  /**
   * Commits to an Iceberg table. In one atomic step it must compare the table's `metadataLocation`
   * with `expected`, and set it to `next`. If they differ or the table is gone, the result is `lost`.
   * The same swap may be sent again. Without this method, Iceberg tables can only be read.
   */
  swapMetadata?(table: TableIdentifier, swap: MetadataSwap): Promise<CatalogWriteResult>;

  /**
   * Says how to reach a table's files, for a catalog that vends credentials. The result is used in
   * place of the `storage` option of `DriverCatalog`. A `Table` keeps it for as long as it is open, so
   * credentials that expire must be given as functions that renew them. `location` is the table's
   * folder, or the folder of its metadata file.
   */
  storageFor?(
    table: TableIdentifier,
    location: string,
    options: RequestOptions,
  ): Promise<StorageOptions | ObjectStore | undefined>;
}
