import { randomUUID } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import { firstVersionCommitter, StagingCommitter } from "../delta/commit/staging-committer.js";
import { DeltaFormat } from "../delta/delta-format.js";
import { commitPath } from "../delta/log/log-paths.js";
import { openRecordedFolder } from "../format/recorded-folder.js";
import type { TableFormat } from "../format/table-format.js";
import { dottedName, type TableIdentifier, tableNotFound } from "../format/table-identifier.js";
import type { MetadataPointer } from "../iceberg/pointer-table.js";
import { checkOptions } from "../runtime/options.js";
import { createTable } from "../table/create-table.js";
import type { LocationOptions } from "../table/formats.js";
import { BaseCatalog, type NewTable } from "./base-catalog.js";
import type { CatalogDriver, CatalogEntry } from "./driver.js";

export type DriverCatalogOptions = Pick<LocationOptions, "storage">;

/** A new table's first file, which is written before the catalog hears of the table. */
interface FirstFile {
  readonly path: string;
  readonly tableId: string | undefined;
  readonly entry: CatalogEntry;
}

const MAX_NAME_IN_FOLDER = 64;
const CATALOG_MANAGED = {
  "delta.feature.catalogManaged": "supported",
  "delta.enableInCommitTimestamps": "true",
};

const loadIceberg = () => import("../iceberg/pointer-table.js");

/**
 * Makes a `Catalog` of a `CatalogDriver`. It checks arguments, reads and writes the tables' files,
 * and settles races and lost replies, so that the driver only stores names and pointers.
 *
 * @example
 * ```ts
 * const catalog = new DriverCatalog(myDriver, { storage: { s3: { region: "eu-west-1" } } });
 * await catalog.createTable("sales", "orders", { schema: "id long", format: "delta" });
 * ```
 */
export class DriverCatalog extends BaseCatalog {
  readonly #driver: CatalogDriver;
  readonly #storage: DriverCatalogOptions["storage"];

  constructor(driver: CatalogDriver, options: DriverCatalogOptions = {}) {
    checkOptions("DriverCatalog", options, ["storage"]);
    super(driver);
    this.#driver = driver;
    this.#storage = options.storage;
  }

  /** @internal */
  protected async openFormat(
    table: TableIdentifier,
    options: RequestOptions,
  ): Promise<TableFormat> {
    const entry = await this.#entry(table, options);
    if (entry.format === "iceberg") {
      const { openPointerTable } = await loadIceberg();
      return openPointerTable(this.#pointer(table), entry.metadataLocation, options);
    }
    const folder = await this.#folder(table, entry.location, options);
    const committer = entry.ratifier && new StagingCommitter(folder, entry.ratifier);
    const format = new DeltaFormat(folder, committer);
    await format.latest(options);
    return format;
  }

  /** @internal */
  protected async createIfAbsent(table: TableIdentifier, spec: NewTable): Promise<boolean> {
    const driver = this.#driver;
    const request = { signal: spec.signal };
    if (await driver.getTable(table, request)) return false;
    const location =
      spec.location ?? (await driver.defaultLocation(table, newFolderName(table), request));
    const folder = await this.#folder(table, location, request);
    const first = await writeFirstFile(folder, spec, driver.ratifiesCommits);
    if (first) return this.#add(table, folder, first, spec);
    if (await driver.getTable(table, request)) return false;
    throw new VarveError(
      "INVALID_ARGUMENT",
      `The table ${dottedName(table)} cannot be created at ${folder.url}, which is not empty. Give it an empty location.`,
    );
  }

  /** Adds the table's entry, and deletes its first file if the entry is known not to be added. */
  async #add(table: TableIdentifier, folder: Folder, first: FirstFile, spec: NewTable) {
    const { schema, partitionBy, properties } = spec.definition;
    const entry = { ...first.entry, location: folder.url, schema, partitionBy, properties };
    const request = { signal: spec.signal };
    const isOurs = async () =>
      (await (await this.openFormat(table, request)).latest(request)).tableId === first.tableId;
    let result;
    try {
      result = await this.#driver.addTable(table, entry, request);
    } catch (error) {
      if (await isOurs().catch(() => false)) return true;
      throw error;
    }
    if (result.kind === "committed" || (result.kind === "lost" && (await isOurs()))) return true;
    await folder.delete([first.path]).catch(() => undefined);
    if (result.kind === "refused") throw result.error;
    return false;
  }

  async #entry(table: TableIdentifier, options: RequestOptions = {}): Promise<CatalogEntry> {
    const entry = await this.#driver.getTable(table, options);
    if (entry) return entry;
    throw tableNotFound(this.url, table);
  }

  async #folder(table: TableIdentifier, location: string, options: RequestOptions = {}) {
    const vended = await this.#driver.storageFor?.(table, location, options);
    return openRecordedFolder(location, vended ?? this.#storage);
  }

  #pointer(table: TableIdentifier): MetadataPointer {
    return {
      openFolder: (location) => this.#folder(table, location),
      read: async (options) => {
        const entry = await this.#entry(table, options);
        if (entry.format === "iceberg") return entry.metadataLocation;
        throw new VarveError(
          "TABLE_REPLACED",
          `The table ${dottedName(table)} was created again in another format. Open it again.`,
        );
      },
      swap: async (expected, next, { schema, partitionBy, properties }) => {
        const swap = { expected, next, schema, partitionBy, properties };
        if (this.#driver.swapMetadata) return this.#driver.swapMetadata(table, swap);
        const message = `The catalog at ${this.url} takes no commits to Iceberg tables.`;
        return { kind: "refused", error: new VarveError("READ_ONLY", message) };
      },
    };
  }
}

/** The id keeps a table that is created again away from the files of the one that was dropped. */
function newFolderName({ name }: TableIdentifier): string {
  return `${name.replace(/[^\w-]/g, "_").slice(0, MAX_NAME_IN_FOLDER)}-${randomUUID()}`;
}

/** Resolves to `undefined` if the folder holds files, which the new table's vacuum would delete. */
async function writeFirstFile(
  folder: Folder,
  spec: NewTable,
  ratified = false,
): Promise<FirstFile | undefined> {
  const { format, definition, user, signal } = spec;
  for await (const file of folder.list("", { signal })) if (file.size > 0) return undefined;
  if (format === "iceberg") {
    const { writeFirstMetadata } = await loadIceberg();
    const { file, metadata } = await writeFirstMetadata(folder, definition, { signal });
    const entry = { format, metadataLocation: file };
    return { path: folder.locate(file), tableId: metadata["table-uuid"], entry };
  }
  const delta = new DeltaFormat(folder, ratified ? firstVersionCommitter(folder) : undefined);
  const properties = { ...definition.properties, ...(ratified && CATALOG_MANAGED) };
  try {
    await createTable(
      delta,
      { ...definition, properties, user, signal },
      { rows: undefined, ifExists: "fail" },
    );
  } catch (error) {
    if (isVarveError(error, "TABLE_EXISTS")) return undefined;
    throw error;
  }
  const { tableId } = await delta.latest({ signal });
  return { path: commitPath(0), tableId, entry: { format, location: folder.url } };
}
