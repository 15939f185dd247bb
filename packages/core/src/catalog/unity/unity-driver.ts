/**
 * Unity Catalog. A namespace is a catalog, or a schema in one. An external table is committed to
 * through its log, and a managed one through the catalog, which ratifies each commit.
 */
import { unescape } from "node:querystring";
import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { dottedName, tableExists, type TableIdentifier } from "../../format/table-identifier.js";
import { hasCredentials, type VendedAccess, vendedStorage } from "../../format/vended-storage.js";
import { HTTP_OPTIONS, type HttpOptions } from "../../runtime/http/authorized-http.js";
import { complaintIn, isRefusal, isSuccess, type Reply } from "../../runtime/http/http.js";
import { checkOptions } from "../../runtime/options.js";
import type { DriverCatalogOptions } from "../driver-catalog.js";
import { COMMITTED, LOST, noNamespace, notDeltaOrIceberg, refused } from "../driver-support.js";
import type { CatalogDriver, CatalogEntry, NewCatalogEntry, ReservedLocation } from "../driver.js";
import { CATALOG_MANAGED } from "../unlisted-table.js";
import { creationMembers } from "./delta-wire.js";
import {
  deltaSchemaPath,
  deltaTablePath,
  fullName,
  schemaOf,
  UnityClient,
} from "./unity-client.js";
import { deltaCredentials, temporaryCredentials } from "./unity-credentials.js";
import { UnityRatifier } from "./unity-ratifier.js";

export interface UnityCatalogOptions extends HttpOptions, DriverCatalogOptions {}

interface TableInfo {
  readonly table_id: string;
  readonly table_type: string;
  readonly data_source_format?: string | null;
  readonly storage_location?: string | null;
  readonly properties?: Readonly<Record<string, string>> | null;
  readonly row_filter?: object | null;
  readonly columns?: readonly { readonly mask?: object | null }[] | null;
}

interface StagingTable {
  readonly "table-id": string;
  readonly location: string;
  readonly "required-protocol"?: { readonly "writer-features"?: readonly string[] };
  readonly "required-properties"?: Readonly<Record<string, string | null>>;
}

const TABLE_ID = "io.unitycatalog.tableId";
const NOT_FOUND = 404;
const LOCAL = /^(file:|memory:|\/|\.|\w:[/\\])|^[^:]*$/;

export class UnityDriver implements CatalogDriver {
  readonly url: string;
  readonly formats = ["delta"] as const;
  readonly #client: UnityClient;
  readonly #storage: NonNullable<UnityCatalogOptions["storage"]>;

  constructor(url: string, options: UnityCatalogOptions) {
    checkOptions("Unity Catalog", options, [...HTTP_OPTIONS, "storage"]);
    this.#client = new UnityClient(url, options);
    this.#storage = options.storage ?? {};
    this.url = this.#client.url;
  }

  async listNamespaces(parent: readonly string[], options: RequestOptions) {
    if (parent.length > 1) return [];
    const names = await (parent.length === 0
      ? this.#client.names("catalogs", {}, options)
      : this.#client.names("schemas", { catalog_name: parent[0] }, options));
    if (names) return names.map((name) => [...parent, name]);
    throw noNamespace(this.url, parent);
  }

  async createNamespace(
    namespace: readonly string[],
    given: Readonly<Record<string, string>>,
    options: RequestOptions,
  ) {
    const [kind] = namespacePath(namespace);
    const { comment, location, ...properties } = given;
    const parent = namespace.length > 1 && { catalog_name: namespace[0] };
    const json = { name: namespace.at(-1), ...parent, comment, storage_root: location, properties };
    const reply = await this.#client.call("POST", [kind], { ...options, json });
    return !isTaken(reply) && this.#succeeded(reply);
  }

  async dropNamespace(namespace: readonly string[], options: RequestOptions) {
    const reply = await this.#client.call("DELETE", namespacePath(namespace), options);
    return reply.status !== NOT_FOUND && this.#succeeded(reply);
  }

  async listTables(namespace: readonly string[], options: RequestOptions) {
    const names = await this.#client.names("tables", schemaOf(namespace), options);
    if (names) return names;
    throw noNamespace(this.url, namespace);
  }

  async getTable(
    table: TableIdentifier,
    options: RequestOptions,
  ): Promise<CatalogEntry | undefined> {
    const info = await this.#deltaTable(table, options);
    if (!info) return undefined;
    if (info.row_filter || info.columns?.some(({ mask }) => mask)) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `${dottedName(table)} has a row filter or a column mask, which reading its files would get around. Query it through the catalog's own engine.`,
      );
    }
    const isRatified = info.properties?.[CATALOG_MANAGED] !== undefined;
    const ratifier = isRatified ? new UnityRatifier(this.#client, table, info.table_id) : undefined;
    return { format: "delta", location: literalLocation(info.storage_location!), ratifier };
  }

  dropTable(table: TableIdentifier, options: RequestOptions) {
    return this.#drop(table, false, options);
  }

  purgeTable(table: TableIdentifier, options: RequestOptions) {
    return this.#drop(table, true, options);
  }

  async renameTable(from: TableIdentifier, to: TableIdentifier, options: RequestOptions) {
    if (fullName(from.namespace) !== fullName(to.namespace)) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        "Unity Catalog renames a table only within its schema.",
      );
    }
    if (!(await this.#deltaTable(from, options))) return "missing";
    const json = { "new-name": fullName([to.name]) };
    const reply = await this.#client.call("POST", [...deltaTablePath(from), "rename"], {
      ...options,
      json,
    });
    return !isTaken(reply) && this.#succeeded(reply) ? "renamed" : "taken";
  }

  /** A table with no location of the user's is managed: the catalog gives it a folder and its features. */
  async defaultLocation(
    table: TableIdentifier,
    _: string,
    options: RequestOptions,
  ): Promise<ReservedLocation> {
    const client = this.#client;
    const path = [...deltaSchemaPath(table.namespace), "staging-tables"];
    const reply = await client.call("POST", path, { ...options, json: { name: table.name } });
    if (isTaken(reply)) throw tableExists(table, "Another writer created it first.");
    const json = client.http.json(reply);
    const staging = json as unknown as StagingTable;
    const features = staging["required-protocol"]?.["writer-features"] ?? [];
    const required = Object.entries(staging["required-properties"] ?? {}).filter(
      ([, value]) => value !== null,
    );
    const properties = {
      ...Object.fromEntries(features.map((name) => [`delta.feature.${name}`, "supported"])),
      ...(Object.fromEntries(required) as Record<string, string>),
      [CATALOG_MANAGED]: "supported",
      [TABLE_ID]: staging["table-id"],
    };
    const location = literalLocation(staging.location);
    const reload = async () => {
      const renewal = ["delta", "v1", "staging-tables", staging["table-id"], "credentials"];
      return deltaCredentials(client.http.json(await client.call("GET", renewal)));
    };
    const storage = vendedStorage({
      location,
      own: this.#storage,
      first: deltaCredentials(json),
      reload,
    });
    return { location, properties, storage };
  }

  async addTable(
    { namespace, name }: TableIdentifier,
    entry: NewCatalogEntry,
    options: RequestOptions,
  ) {
    const isManaged = entry.log!.protocol.writerFeatures?.includes("catalogManaged");
    const json = {
      name,
      "table-type": isManaged ? "MANAGED" : "EXTERNAL",
      location: encodedLocation(entry.location),
      ...creationMembers(entry.log!),
    };
    const reply = await this.#client.call("POST", [...deltaSchemaPath(namespace), "tables"], {
      ...options,
      json,
    });
    if (isSuccess(reply)) return COMMITTED;
    if (isTaken(reply)) return LOST;
    if (!isRefusal(reply)) throw this.#client.http.failure(reply);
    // The repeat of a request that succeeded can be refused for its used-up staging table or location.
    return (await this.#info({ namespace, name }, options))
      ? LOST
      : refused(this.#client.http.failure(reply));
  }

  async storageFor(table: TableIdentifier, location: string, options: RequestOptions) {
    const own = this.#storage;
    if (hasCredentials(own) || LOCAL.test(location)) return undefined;
    const info = await this.#info(table, options);
    const vend = (request?: RequestOptions): Promise<VendedAccess> =>
      info
        ? temporaryCredentials(
            this.#client,
            { table_id: info.table_id },
            ["READ_WRITE", "READ"],
            request,
          )
        : temporaryCredentials(this.#client, { url: location }, ["PATH_CREATE_TABLE"], request);
    return vendedStorage({ location, own, first: await vend(options), reload: () => vend() });
  }

  /** The catalog deletes a managed table's files with it, and never an external table's. */
  async #drop(table: TableIdentifier, purge: boolean, options: RequestOptions): Promise<boolean> {
    const info = await this.#deltaTable(table, options);
    if (!info) return false;
    if (purge !== (info.table_type === "MANAGED")) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        purge
          ? `${dottedName(table)} is an external table, whose files Unity Catalog does not delete. Drop it without purge.`
          : `${dottedName(table)} is a managed table, whose files Unity Catalog deletes when it is dropped. To have that done, drop it with purge (--purge).`,
      );
    }
    const reply = await this.#client.call("DELETE", tablePath(table), options);
    return reply.status !== NOT_FOUND && this.#succeeded(reply);
  }

  async #deltaTable(
    table: TableIdentifier,
    options: RequestOptions,
  ): Promise<TableInfo | undefined> {
    const info = await this.#info(table, options);
    if (!info || (info.data_source_format === "DELTA" && info.storage_location)) return info;
    throw notDeltaOrIceberg(dottedName(table), info.data_source_format ?? info.table_type);
  }

  async #info(table: TableIdentifier, options: RequestOptions): Promise<TableInfo | undefined> {
    const reply = await this.#client.call("GET", tablePath(table), options);
    return reply.status === NOT_FOUND
      ? undefined
      : (this.#client.http.json(reply) as unknown as TableInfo);
  }

  #succeeded(reply: Reply): true {
    if (isSuccess(reply)) return true;
    throw this.#client.http.failure(reply);
  }
}

function namespacePath(namespace: readonly string[]): [kind: string, name: string] {
  if (namespace.length > 1) schemaOf(namespace);
  return [namespace.length === 1 ? "catalogs" : "schemas", fullName(namespace)];
}

function tablePath({ namespace, name }: TableIdentifier): string[] {
  schemaOf(namespace);
  return ["tables", fullName([...namespace, name])];
}

/** The general API reports a name in use as a bad request, with a code that says so. */
function isTaken(reply: Reply): boolean {
  return !isSuccess(reply) && /ALREADY_EXISTS|AlreadyExists/.test(complaintIn(reply).type ?? "");
}

/** Unity Catalog keeps a location as a URI, and Varve as literal text. */
function literalLocation(uri: string): string {
  return unescape(uri);
}

function encodedLocation(location: string): string {
  return encodeURI(location).replace(/[?#]/g, encodeURIComponent);
}
