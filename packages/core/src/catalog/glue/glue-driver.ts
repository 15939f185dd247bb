/**
 * AWS Glue. An Iceberg commit reads the table, compares its pointer, and updates it on condition
 * that its `VersionId` is still the one that was read.
 */
import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../../format/catalog-write.js";
import { dottedName, type TableIdentifier } from "../../format/table-identifier.js";
import { isRefusal, isSuccess } from "../../runtime/http/http.js";
import { AWS_OPTIONS, type AwsOptions, withS3Identity } from "../../runtime/http/sigv4.js";
import { checkOptions, checkText } from "../../runtime/options.js";
import type { Schema } from "../../schema/types.js";
import type { DriverCatalogOptions } from "../driver-catalog.js";
import {
  COMMITTED,
  folderIn,
  LOST,
  namespaceNotEmpty,
  noNamespace,
  refused,
  safeInPath,
} from "../driver-support.js";
import type { CatalogDriver, MetadataSwap, NewCatalogEntry } from "../driver.js";
import {
  checkNewName,
  columnsOf,
  databaseOf,
  entryOf,
  METADATA_LOCATION,
} from "../metastore-table.js";
import { newTable, type Parameters, swappedParameters } from "../metastore-table.js";
import { failedWith, GlueClient } from "./glue-client.js";

export interface GlueCatalogOptions extends AwsOptions, DriverCatalogOptions {
  /** The folder for new tables in a database that has no location. */
  warehouse?: string;
  /** Glue's URL, if not the region's own. */
  endpoint?: string;
  /** How long one request may take. 60 seconds by default. */
  timeoutMs?: number;
}

interface GlueTable {
  readonly VersionId?: string;
  readonly TableType?: string;
  readonly Parameters?: Parameters;
  readonly StorageDescriptor?: { Location?: string; SerdeInfo?: { Parameters?: Parameters } };
}

/** The members of a table that an update takes. Those that it leaves out are erased. */
const TABLE_INPUT = [
  ...["Name", "Description", "Owner", "LastAccessTime", "LastAnalyzedTime", "Retention"],
  ...["StorageDescriptor", "PartitionKeys", "TableType", "Parameters"],
];

export class GlueDriver implements CatalogDriver {
  readonly formats = ["iceberg", "delta"] as const;
  readonly #client: GlueClient;
  readonly #warehouse: string | undefined;

  constructor(
    readonly url: string,
    options: GlueCatalogOptions,
  ) {
    checkOptions("A Glue catalog", options, [
      ...AWS_OPTIONS,
      "warehouse",
      "endpoint",
      "timeoutMs",
      "storage",
    ]);
    const { warehouse, endpoint, timeoutMs, storage } = options;
    checkText("warehouse", warehouse);
    this.#warehouse = warehouse;
    this.#client = new GlueClient(url, {
      ...withS3Identity(options, storage),
      endpoint,
      timeoutMs,
    });
  }

  async listNamespaces(parent: readonly string[], options: RequestOptions) {
    if (parent.length > 0) return [];
    const names = await this.#client.names("GetDatabases", "DatabaseList", {}, options);
    return (names ?? []).map((name) => [name]);
  }

  async createNamespace(
    namespace: readonly string[],
    properties: Parameters,
    options: RequestOptions,
  ) {
    const Name = databaseOf(namespace);
    checkNewName(Name);
    const { location: LocationUri, comment: Description, ...Parameters } = properties;
    const DatabaseInput = { Name, LocationUri, Description, Parameters };
    const reply = await this.#client.call("CreateDatabase", { DatabaseInput }, options);
    if (isSuccess(reply) || failedWith(reply, "AlreadyExistsException")) return isSuccess(reply);
    throw this.#client.http.failure(reply);
  }

  /** Glue would delete the database's tables with it, so it is first seen to be empty. */
  async dropNamespace(namespace: readonly string[], options: RequestOptions) {
    const tables = await this.#tablesIn(namespace, options);
    if (!tables) return false;
    if (tables.length > 0) throw namespaceNotEmpty(namespace);
    return (
      (await this.#client.find("DeleteDatabase", { Name: databaseOf(namespace) }, options)) !==
      undefined
    );
  }

  async listTables(namespace: readonly string[], options: RequestOptions) {
    const tables = await this.#tablesIn(namespace, options);
    if (tables) return tables;
    throw noNamespace(this.url, namespace);
  }

  async getTable(table: TableIdentifier, options: RequestOptions) {
    const found = await this.#get(table, options);
    return (
      found &&
      entryOf(dottedName(table), {
        tableType: found.TableType,
        location: found.StorageDescriptor?.Location,
        parameters: found.Parameters ?? {},
        serdeParameters: found.StorageDescriptor?.SerdeInfo?.Parameters ?? {},
      })
    );
  }

  async dropTable(table: TableIdentifier, options: RequestOptions) {
    if (!(await this.getTable(table, options))) return false;
    return (await this.#client.find("DeleteTable", nameOf(table), options)) !== undefined;
  }

  async defaultLocation(
    { namespace, name }: TableIdentifier,
    folderName: string,
    options: RequestOptions,
  ) {
    checkNewName(name);
    const Name = databaseOf(namespace);
    const found = await this.#client.find<{ Database: { LocationUri?: string } }>(
      "GetDatabase",
      { Name },
      options,
    );
    if (!found) throw noNamespace(this.url, namespace);
    const levels = [`${safeInPath(Name)}.db`];
    return folderIn(
      { namespace: found.Database.LocationUri, warehouse: this.#warehouse, levels },
      folderName,
    );
  }

  async addTable(table: TableIdentifier, entry: NewCatalogEntry, options: RequestOptions) {
    try {
      checkNewName(table.name);
    } catch (error) {
      return refused(error);
    }
    const { tableType, location, parameters, serdeParameters } = newTable(entry);
    const { DatabaseName, Name } = nameOf(table);
    const TableInput = {
      ...{ Name, TableType: tableType, Parameters: parameters },
      StorageDescriptor: {
        Location: location,
        Columns: glueColumns(entry.schema),
        ...(entry.format === "delta" && { SerdeInfo: { Parameters: serdeParameters } }),
      },
    };
    return this.#write(
      "CreateTable",
      { DatabaseName, TableInput },
      ["AlreadyExistsException"],
      options,
    );
  }

  async swapMetadata(table: TableIdentifier, swap: MetadataSwap): Promise<CatalogWriteResult> {
    let found: GlueTable | undefined;
    try {
      found = await this.#get(table);
    } catch (error) {
      return refused(error);
    }
    if (found?.Parameters?.[METADATA_LOCATION] !== swap.expected) return LOST;
    const { VersionId, Parameters, StorageDescriptor } = found;
    if (VersionId === undefined) {
      const message = `Glue gives ${dottedName(table)} no VersionId, without which a commit could overwrite another.`;
      return refused(new VarveError("UNSUPPORTED_FEATURE", message));
    }
    const TableInput = {
      ...Object.fromEntries(Object.entries(found).filter(([key]) => TABLE_INPUT.includes(key))),
      Parameters: swappedParameters(Parameters, swap),
      StorageDescriptor: { ...StorageDescriptor, Columns: glueColumns(swap.schema) },
    };
    // Glue would otherwise keep a version of the table for each commit, up to a quota.
    const input = {
      DatabaseName: databaseOf(table.namespace),
      TableInput,
      VersionId,
      SkipArchive: true,
    };
    return this.#write("UpdateTable", input, [
      "ConcurrentModificationException",
      "VersionMismatchException",
    ]);
  }

  async #write(action: string, input: object, lostIf: string[], options?: RequestOptions) {
    const reply = await this.#client.call(action, input, options);
    if (isSuccess(reply)) return COMMITTED;
    if (failedWith(reply, ...lostIf)) return LOST;
    // Glue reports a time-out of its own with the status of a bad request.
    if (
      isRefusal(reply) &&
      !failedWith(reply, "OperationTimeoutException", "InternalServiceException")
    ) {
      return refused(this.#client.http.failure(reply));
    }
    throw this.#client.http.failure(
      { ...reply, status: reply.status === 400 ? 504 : reply.status },
      "",
    );
  }

  async #get(table: TableIdentifier, options?: RequestOptions) {
    return (await this.#client.find<{ Table: GlueTable }>("GetTable", nameOf(table), options))
      ?.Table;
  }

  #tablesIn(namespace: readonly string[], options: RequestOptions) {
    return this.#client.names(
      "GetTables",
      "TableList",
      { DatabaseName: databaseOf(namespace) },
      options,
    );
  }
}

function nameOf({ namespace, name }: TableIdentifier) {
  return { DatabaseName: databaseOf(namespace), Name: name };
}

/** Iceberg's own clients mark each column with its field id, and so does Athena. */
function glueColumns(schema: Schema) {
  return columnsOf(schema).map(({ name, type, comment }, index) => ({
    ...{ Name: name, Type: type, Comment: comment },
    ...(schema[index].id !== undefined && {
      Parameters: {
        "iceberg.field.id": String(schema[index].id),
        "iceberg.field.optional": String(schema[index].nullable),
        "iceberg.field.current": "true",
      },
    }),
  }));
}
