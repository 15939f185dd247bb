import type { RequestOptions } from "#storage";
import type { WriteResult } from "../engine/run-transaction.js";
import type { TableFormat } from "../format/table-format.js";
import type { TableIdentifier } from "../format/table-identifier.js";
import { type ClientOptions, RestClient } from "../iceberg/rest/rest-client.js";
import { tablePath } from "../iceberg/rest/table-path.js";
import { HTTP_OPTIONS } from "../runtime/http/authorized-http.js";
import { complaintIn, isSuccess, type Reply } from "../runtime/http/http.js";
import { checkOptions } from "../runtime/options.js";
import type { LocationOptions } from "../table/formats.js";
import { BaseCatalog, type NewTable } from "./base-catalog.js";
import type { CatalogNames } from "./driver.js";
import { entryOf, tableToRegister } from "./unlisted-table.js";

export interface RestCatalogOptions extends ClientOptions, Pick<LocationOptions, "storage"> {}

const CATALOG_OPTIONS = ["warehouse", ...HTTP_OPTIONS, "sigv4", "storage"];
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
  protected async createIfAbsent(
    table: TableIdentifier,
    spec: NewTable,
  ): Promise<WriteResult | undefined> {
    const client = this.#client;
    const { definition, location, signal } = spec;
    const { creationRequest, stageRestTable } = await loadTables();
    const json = { name: table.name, location, ...creationRequest(definition) };
    const options = { signal, storage: this.#storage };
    const staged = spec.hasRows
      ? await stageRestTable(client, table, json, options)
      : "unsupported";
    if (staged === "taken") return undefined;
    if (typeof staged === "object") return spec.writeFirst(staged);
    if (staged === "unsupported") {
      const reply = await client.call("POST", tablePath(table).slice(0, -1), { json, signal });
      if (!succeeded(client, reply, CONFLICT)) return undefined;
    }
    return spec.appendRows(await this.openFormat(table, { signal }));
  }

  /** @internal */
  protected async registerIfAbsent(
    table: TableIdentifier,
    location: string,
    options: RequestOptions,
  ): Promise<boolean> {
    if (isSuccess(await this.#client.call("GET", tablePath(table), options))) return false;
    const json = {
      name: table.name,
      "metadata-location": await this.#metadataFile(location, options),
    };
    const path = ["namespaces", table.namespace, "register"];
    return succeeded(
      this.#client,
      await this.#client.call("POST", path, { ...options, json }),
      CONFLICT,
    );
  }

  /** A file's URL goes to the catalog unread, because only the catalog may have access to it. */
  async #metadataFile(location: string, options: RequestOptions): Promise<string | undefined> {
    if (/^\w{2,}:\/.*\.metadata\.json(\.gz)?$/.test(location)) return location;
    const format = await tableToRegister(location, { ...options, storage: this.#storage });
    this.assertHolds(format.name);
    const entry = entryOf(format, await format.latest(options));
    return entry.format === "iceberg" ? entry.metadataLocation : undefined;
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
    async renameTable(source, destination, options) {
      const json = { source, destination };
      const reply = await client.call("POST", ["tables", "rename"], { ...options, json });
      if (reply.status === NOT_FOUND && complaintIn(reply).type !== "NoSuchNamespaceException") {
        // The status alone does not tell a missing table from a missing namespace or route.
        const found = await client.call("GET", tablePath(source), options);
        if (found.status === NOT_FOUND) return "missing";
      }
      return succeeded(client, reply, CONFLICT) ? "renamed" : "taken";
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
