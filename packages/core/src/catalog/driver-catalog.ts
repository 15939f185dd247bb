import { randomUUID } from "node:crypto";
import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { StagingCommitter } from "../delta/commit/staging-committer.js";
import { DeltaFormat } from "../delta/delta-format.js";
import type { WriteResult } from "../engine/run-transaction.js";
import type { CatalogWriteResult } from "../format/catalog-write.js";
import { openRecordedFolder } from "../format/recorded-folder.js";
import type { TableFormat } from "../format/table-format.js";
import { dottedName, type TableIdentifier, tableNotFound } from "../format/table-identifier.js";
import type { MetadataPointer } from "../iceberg/pointer-table.js";
import { checkOptions } from "../runtime/options.js";
import type { LocationOptions } from "../table/formats.js";
import { BaseCatalog, type NewTable } from "./base-catalog.js";
import type { CatalogDriver, CatalogEntry } from "./driver.js";
import { discardUnlisted, entryOf, tableToRegister, writeFirstVersion } from "./unlisted-table.js";

export type DriverCatalogOptions = Pick<LocationOptions, "storage">;

const MAX_NAME_IN_FOLDER = 64;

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
  protected async createIfAbsent(
    table: TableIdentifier,
    spec: NewTable,
  ): Promise<WriteResult | undefined> {
    const driver = this.#driver;
    const request = { signal: spec.signal };
    if (await driver.getTable(table, request)) return undefined;
    const chosen =
      spec.location ?? (await driver.defaultLocation(table, newFolderName(table), request));
    const { location, properties, storage } =
      typeof chosen === "string" ? { location: chosen } : chosen;
    const folder = await (storage
      ? openRecordedFolder(location, storage)
      : this.#folder(table, location, request));
    const first = await writeFirstVersion(folder, spec, properties);
    if (!first) {
      if (await driver.getTable(table, request)) return undefined;
      throw new VarveError(
        "INVALID_ARGUMENT",
        `The table ${dottedName(table)} cannot be created at ${folder.url}, which is not empty. Give it an empty location.`,
      );
    }
    const result = await this.#add(table, first.format, request);
    if (result.kind === "committed") return first.result;
    await discardUnlisted(first.format);
    if (result.kind === "refused") throw result.error;
    return undefined;
  }

  /** @internal */
  protected async registerIfAbsent(
    table: TableIdentifier,
    location: string,
    options: RequestOptions,
  ): Promise<boolean> {
    if (await this.#driver.getTable(table, options)) return false;
    const vended = await this.#driver.storageFor?.(table, location, options);
    const format = await tableToRegister(location, {
      ...options,
      storage: vended ?? this.#storage,
    });
    this.assertHolds(format.name);
    const result = await this.#add(table, format, options);
    if (result.kind === "refused") throw result.error;
    return result.kind === "committed";
  }

  /** Adds a table's entry. It resolves to `lost` only if the name belongs to another table. */
  async #add(
    table: TableIdentifier,
    format: TableFormat,
    request: RequestOptions,
  ): Promise<CatalogWriteResult> {
    const state = await format.latest();
    const isOurs = async () =>
      (await (await this.openFormat(table, request)).latest(request)).tableId === state.tableId;
    let result;
    try {
      result = await this.#driver.addTable(table, entryOf(format, state), request);
    } catch (error) {
      if (await isOurs().catch(() => false)) return { kind: "committed" };
      throw error;
    }
    return result.kind === "lost" && (await isOurs()) ? { kind: "committed" } : result;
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
