import type { RequestOptions } from "#storage";
import type { TableIdentifier } from "../format/table-identifier.js";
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
}
