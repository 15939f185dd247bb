/**
 * A Hive Metastore, of version 2.3 or later.
 *
 * Iceberg's writers guard a commit in one of two ways: they take the table's lock, or they have the
 * metastore compare the pointer as it alters the table, which older ones silently do not. Neither
 * guard stops a writer that uses only the other. So Varve uses both, and leaves the lock out only for
 * a table whose `engine.hive.lock-enabled` tells every writer to.
 *
 * A request that got no answer may still land. If nothing compares the pointer, it would then replace
 * later commits, so the lock stays until it expires, unless that request is shown to be harmless.
 */
import { isVarveError, messageOf, VarveError } from "#errors";
import { openFolder, type RequestOptions } from "#storage";
import type { CatalogWriteResult } from "../../format/catalog-write.js";
import { dottedName, type TableIdentifier } from "../../format/table-identifier.js";
import { DEFAULT_TIMEOUT_MS } from "../../runtime/http/authorized-http.js";
import { checkInteger, checkOptions, checkText } from "../../runtime/options.js";
import type { DriverCatalogOptions } from "../driver-catalog.js";
import {
  COMMITTED,
  folderIn,
  LOST,
  namespaceNotEmpty,
  noNamespace,
  refused,
} from "../driver-support.js";
import type { CatalogDriver, MetadataSwap, NewCatalogEntry, RenameResult } from "../driver.js";
import {
  checkNewName,
  databaseOf,
  entryOf,
  EXTERNAL_TABLE,
  METADATA_LOCATION,
} from "../metastore-table.js";
import { newTable, type Parameters, swappedParameters } from "../metastore-table.js";
import {
  DATABASE,
  dictionary,
  readTable,
  TABLE,
  tableStruct,
  withColumns,
} from "./hive-structs.js";
import { MetastoreClient, on, raised } from "./metastore-client.js";
import { lockTable, type TableLock } from "./table-lock.js";
import type { List, Struct } from "./thrift.js";

export interface HiveCatalogOptions extends DriverCatalogOptions {
  /** The folder for new databases. By default the metastore's own warehouse. */
  warehouse?: string;
  /** How long one call may take. 60 seconds by default. */
  timeoutMs?: number;
}

const LOCK_ENABLED = "engine.hive.lock-enabled";
const NO_POINTER = "none";
const POINTER_MOVED = /The table has been modified/;
const COLUMNS_REFUSED = /types incompatible with the existing columns/;
const CANNOT_COMPARE = /make sure direct SQL is enabled/;
const DENIED = /AccessControlException|Permission denied/;

export class HiveDriver implements CatalogDriver {
  readonly url: string;
  readonly formats = ["iceberg", "delta"] as const;
  readonly #client: MetastoreClient;
  readonly #options: HiveCatalogOptions;

  constructor(url: string, options: HiveCatalogOptions) {
    checkOptions("A Hive catalog", options, ["warehouse", "timeoutMs", "storage"]);
    checkText("warehouse", options.warehouse);
    checkInteger("timeoutMs", options.timeoutMs, 1);
    this.#client = new MetastoreClient(url, options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    this.#options = options;
    this.url = this.#client.url;
  }

  async listNamespaces(parent: readonly string[], options: RequestOptions) {
    if (parent.length > 0) return [];
    const { items } = await this.#client.call<List>("get_all_databases", {}, options);
    return items.map((name) => [name as string]);
  }

  async createNamespace(
    namespace: readonly string[],
    properties: Parameters,
    options: RequestOptions,
  ) {
    const name = databaseOf(namespace);
    checkNewName(name);
    const { warehouse, storage } = this.#options;
    const { location, comment, ...parameters } = properties;
    const database = {
      [DATABASE.name]: name,
      [DATABASE.description]: comment,
      [DATABASE.location]:
        location ?? (warehouse && (await openFolder(warehouse, storage)).urlOf(`${name}.db`)),
      [DATABASE.parameters]: dictionary(parameters),
    };
    return this.#client
      .call("create_database", { 1: database }, options)
      .then(() => true, on("AlreadyExists", false));
  }

  async dropNamespace(namespace: readonly string[], options: RequestOptions) {
    // Hive 2 fails with a NullPointerException if it is asked to drop a database that it lacks.
    if (!(await this.#findDatabase(namespace, options))) return false;
    // The last two arguments are deleteData and cascade.
    const args = { 1: databaseOf(namespace), 2: false, 3: false };
    try {
      return await this.#client
        .call("drop_database", args, options)
        .then(() => true, on("NoSuchObject", false));
    } catch (error) {
      throw raised(error, "InvalidOperation") ? namespaceNotEmpty(namespace) : error;
    }
  }

  async listTables(namespace: readonly string[], options: RequestOptions) {
    await this.#database(namespace, options);
    const { items } = await this.#client.call<List>(
      "get_all_tables",
      { 1: databaseOf(namespace) },
      options,
    );
    return items as string[];
  }

  async getTable(table: TableIdentifier, options: RequestOptions) {
    const found = await this.#get(table, options);
    return found && entryOf(dottedName(table), readTable(found));
  }

  async dropTable(table: TableIdentifier, options: RequestOptions) {
    if (!(await this.getTable(table, options))) return false;
    // The last argument is deleteData.
    const args = { 1: databaseOf(table.namespace), 2: table.name, 3: false };
    return this.#client
      .call("drop_table", args, options)
      .then(() => true, on("NoSuchObject", false));
  }

  /** A rename sends the whole table back, pointer and all, so it is guarded as a commit is. */
  async renameTable(
    from: TableIdentifier,
    to: TableIdentifier,
    options: RequestOptions,
  ): Promise<RenameResult> {
    checkNewName(to.name);
    if (!(await this.getTable(from, options))) return "missing";
    await this.#database(to.namespace, options);
    const { found, lock } = await this.#getGuarded(from, true);
    try {
      if (!found) return "missing";
      if (await this.#get(to, options)) return "taken";
      const { tableType, parameters } = readTable(found);
      if (tableType !== EXTERNAL_TABLE || parameters.TRANSLATED_TO_EXTERNAL) {
        throw new VarveError(
          "UNSUPPORTED_FEATURE",
          `The metastore manages ${dottedName(from)}, and would move its files. Rename it with the engine that made it.`,
        );
      }
      const renamed = {
        ...found,
        [TABLE.name]: to.name,
        [TABLE.database]: databaseOf(to.namespace),
      };
      await lock?.confirm();
      await this.#alter(from, renamed, { pointer: parameters[METADATA_LOCATION], lock });
      return "renamed";
    } finally {
      await lock?.release();
    }
  }

  async defaultLocation(
    { namespace, name }: TableIdentifier,
    folderName: string,
    options: RequestOptions,
  ) {
    checkNewName(name);
    const location = (await this.#database(namespace, options))[DATABASE.location] as
      string | undefined;
    return folderIn({ namespace: location, warehouse: undefined, levels: [] }, folderName);
  }

  async addTable(
    { namespace, name }: TableIdentifier,
    entry: NewCatalogEntry,
    options: RequestOptions,
  ) {
    try {
      checkNewName(name);
    } catch (error) {
      return refused(error);
    }
    const listed = newTable(entry);
    const parameters = { ...listed.parameters, ...lockParameter(entry.properties) };
    const table = withColumns(
      tableStruct(databaseOf(namespace), name, { ...listed, parameters }),
      entry.schema,
    );
    try {
      await this.#client.call("create_table", { 1: table }, options);
      return COMMITTED;
    } catch (error) {
      return raised(error, "AlreadyExists") ? LOST : refusedIfCertain(error);
    }
  }

  async swapMetadata(table: TableIdentifier, swap: MetadataSwap): Promise<CatalogWriteResult> {
    let found: Struct | undefined, lock: TableLock | undefined;
    let sent = false;
    try {
      ({ found, lock } = await this.#getGuarded(table, isOff(swap.properties[LOCK_ENABLED])));
      const parameters = found && readTable(found).parameters;
      if (parameters?.[METADATA_LOCATION] !== swap.expected) return LOST;
      const next = { ...swappedParameters(parameters, swap), ...lockParameter(swap.properties) };
      const swapped = { ...found, [TABLE.parameters]: dictionary(next) };
      await lock?.confirm();
      sent = true;
      await this.#swap(table, swapped, swap, lock);
      return COMMITTED;
    } catch (error) {
      if (!sent) return refused(error);
      return POINTER_MOVED.test(messageOf(error)) ? LOST : refusedIfCertain(error);
    } finally {
      await lock?.release();
    }
  }

  /**
   * Hive compares columns by position, so it can take a dropped one for a change of type. The commit
   * then goes without columns, and they follow: old ones would make it refuse other engines' commits.
   */
  async #swap(
    name: TableIdentifier,
    table: Struct,
    { expected, next, schema }: MetadataSwap,
    lock: TableLock | undefined,
  ): Promise<void> {
    try {
      await this.#alter(name, withColumns(table, schema), { pointer: expected, lock });
    } catch (error) {
      if (lock?.isKept && (await this.#settle(name, withColumns(table, schema), next, lock)))
        return;
      if (!COLUMNS_REFUSED.test(messageOf(error))) throw error;
      await this.#alter(name, withColumns(table, []), { pointer: expected, lock });
      // The commit has landed, and the next one records the columns if this fails.
      await this.#alter(name, withColumns(table, schema), { pointer: next, lock }).catch(
        () => undefined,
      );
    }
  }

  /**
   * Follows an unanswered commit, and gives true if the commit is in the table. It sends the commit
   * again with a pointer that no table has. A metastore that compares refuses that, and would refuse
   * the late request too once the table has moved on. Any other stores it.
   */
  async #settle(
    name: TableIdentifier,
    table: Struct,
    next: string,
    lock: TableLock,
  ): Promise<boolean> {
    try {
      const found = await this.#get(name);
      if (found && readTable(found).parameters[METADATA_LOCATION] === next) {
        lock.isKept = false;
        return true;
      }
      await lock.confirm();
      await this.#alter(name, table, { pointer: NO_POINTER, lock });
      return true;
    } catch (error) {
      if (POINTER_MOVED.test(messageOf(error))) lock.isKept = false;
      return false;
    }
  }

  /** Reads a table under its lock. With `mayGoUnlocked`, a table that has turned locks off gets none. */
  async #getGuarded(
    table: TableIdentifier,
    mayGoUnlocked: boolean,
  ): Promise<{ found?: Struct; lock?: TableLock }> {
    const unlocked = mayGoUnlocked ? await this.#get(table) : undefined;
    if (unlocked && isOff(readTable(unlocked).parameters[LOCK_ENABLED])) return { found: unlocked };
    const lock = await lockTable(this.#client, databaseOf(table.namespace), table.name);
    try {
      return { found: await this.#get(table), lock };
    } catch (error) {
      await lock.release();
      throw error;
    }
  }

  async #alter(
    name: TableIdentifier,
    table: Struct,
    { pointer, lock }: { pointer?: string; lock?: TableLock },
  ): Promise<void> {
    const context = dictionary({
      // The metastore would otherwise list the table's folder to count its files.
      DO_NOT_UPDATE_STATS: "true",
      ...(pointer && {
        expected_parameter_key: METADATA_LOCATION,
        expected_parameter_value: pointer,
      }),
    });
    const args = { 1: databaseOf(name.namespace), 2: name.name, 3: table, 4: { 1: context } };
    try {
      await this.#client.call("alter_table_with_environment_context", args);
    } catch (error) {
      if (lock && isVarveError(error) && error.details.sent === true) lock.isKept = true;
      // A metastore with direct SQL turned off cannot compare, so all of its writers take the lock.
      if (!pointer || !lock || !CANNOT_COMPARE.test(messageOf(error))) throw error;
      await this.#alter(name, table, { lock });
    }
  }

  #get(
    { namespace, name }: TableIdentifier,
    options?: RequestOptions,
  ): Promise<Struct | undefined> {
    return this.#client
      .call<Struct>("get_table_req", { 1: { 1: databaseOf(namespace), 2: name } }, options)
      .then((result) => result[1] as Struct, on("NoSuchObject", undefined));
  }

  #findDatabase(
    namespace: readonly string[],
    options: RequestOptions,
  ): Promise<Struct | undefined> {
    return this.#client
      .call<Struct>("get_database", { 1: databaseOf(namespace) }, options)
      .catch(on("NoSuchObject", undefined));
  }

  async #database(namespace: readonly string[], options: RequestOptions): Promise<Struct> {
    const found = await this.#findDatabase(namespace, options);
    if (found) return found;
    throw noNamespace(this.url, namespace);
  }
}

/** The metastore's copy of the setting tells whether the commit before ours had locks off too. */
function lockParameter(properties: Parameters): Parameters {
  return LOCK_ENABLED in properties ? { [LOCK_ENABLED]: properties[LOCK_ENABLED] } : {};
}

function isOff(setting: string | undefined): boolean {
  return setting?.toLowerCase() === "false";
}

/** A MetaException proves nothing, because a listener can raise one after the change is stored. */
function refusedIfCertain(error: unknown): CatalogWriteResult {
  const isUnsent = isVarveError(error) && error.details.sent === false;
  const isInvalid = raised(error, "InvalidObject", "InvalidOperation", "NoSuchObject");
  if (isUnsent || isInvalid || DENIED.test(messageOf(error))) return refused(error);
  throw error;
}
