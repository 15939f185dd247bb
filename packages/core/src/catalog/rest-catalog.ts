import type { RequestOptions } from "#storage";
import type { TableFormat } from "../format/table-format.js";
import type { TableIdentifier } from "../format/table-identifier.js";
import { isSuccess, type Reply } from "../iceberg/rest/http.js";
import { type ClientOptions, RestClient } from "../iceberg/rest/rest-client.js";
import { tablePath } from "../iceberg/rest/table-path.js";
import { checkOptions } from "../runtime/options.js";
import type { LocationOptions } from "../table/formats.js";
import { BaseCatalog, type NewTable } from "./base-catalog.js";
import type { CatalogNames } from "./driver.js";

export interface RestCatalogOptions extends ClientOptions, Pick<LocationOptions, "storage"> {}

const CATALOG_OPTIONS = ["warehouse", "token", "oauth", "headers", "timeoutMs", "storage"];
const NOT_FOUND = 404;
const CONFLICT = 409;

const loadTables = () => import("../iceberg/rest/rest-tables.js");

/**
 * An Iceberg REST catalog. It sends nothing until its first call.
 *
 * @example
 * ```ts
 * const catalog = new RestCatalog("https://catalog.example.com/api/catalog", {
 *   warehouse: "analytics",
 *   oauth: { clientId: "etl", clientSecret },
 * });
 * const orders = await catalog.openTable("sales", "orders");
 * ```
 */
export class RestCatalog extends BaseCatalog {
  readonly #client: RestClient;
  readonly #storage: RestCatalogOptions["storage"];

  constructor(url: string, options: RestCatalogOptions = {}) {
    checkOptions("RestCatalog", options, CATALOG_OPTIONS);
    const client = new RestClient(url, options);
    super(restNames(client));
    this.#client = client;
    this.#storage = options.storage;
  }

  /** @internal */
  protected async openFormat(
    table: TableIdentifier,
    options: RequestOptions,
  ): Promise<TableFormat> {
    const { openRestTable } = await loadTables();
    return openRestTable(this.#client, table, { ...options, storage: this.#storage });
  }

  /** @internal */
  protected async createIfAbsent(table: TableIdentifier, spec: NewTable): Promise<boolean> {
    const { definition, location, signal } = spec;
    const { creationRequest } = await loadTables();
    const json = { name: table.name, location, ...creationRequest(definition) };
    const reply = await this.#client.call("POST", tablePath(table).slice(0, -1), { json, signal });
    return succeeded(this.#client, reply, CONFLICT);
  }
}

function restNames(client: RestClient): CatalogNames {
  const drop = async (table: TableIdentifier, purge: boolean, options: RequestOptions) => {
    const query = { purgeRequested: String(purge) };
    const reply = await client.call("DELETE", tablePath(table), { ...options, query });
    return succeeded(client, reply, NOT_FOUND);
  };
  return {
    url: client.url,
    formats: ["iceberg"],
    async listNamespaces(parent, options) {
      const query = { parent: parent.length > 0 ? parent : undefined };
      return (await client.list(["namespaces"], "namespaces", { ...options, query })) as string[][];
    },
    async createNamespace(namespace, properties, options) {
      const json = { namespace, properties };
      const reply = await client.call("POST", ["namespaces"], { ...options, json });
      return succeeded(client, reply, CONFLICT);
    },
    async dropNamespace(namespace, options) {
      const reply = await client.call("DELETE", ["namespaces", namespace], options);
      return succeeded(client, reply, NOT_FOUND);
    },
    async listTables(namespace, options) {
      const tables = await client.list(["namespaces", namespace, "tables"], "identifiers", options);
      return (tables as TableIdentifier[]).map(({ name }) => name);
    },
    dropTable: (table, options) => drop(table, false, options),
    purgeTable: (table, options) => drop(table, true, options),
  };
}

/** Returns false for the one failure status that the caller expects, and throws for any other. */
function succeeded(client: RestClient, reply: Reply, expectedFailure: number): boolean {
  if (isSuccess(reply) || reply.status === expectedFailure) return isSuccess(reply);
  throw client.http.failure(reply);
}
