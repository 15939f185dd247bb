/** What all catalogs share: checking arguments, `ifExists` and `ifNotExists`, and making a `Table`. */
import { isDeepStrictEqual } from "node:util";
import { isVarveError, throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { noMetrics } from "../engine/metrics.js";
import { writeResult, type WriteResult } from "../engine/run-transaction.js";
import type { TableFormat } from "../format/table-format.js";
import {
  dottedName,
  tableExists,
  type TableIdentifier,
  tableNotFound,
} from "../format/table-identifier.js";
import type { TableDefinition } from "../format/table-state.js";
import { defineTable } from "../operations/create.js";
import { checkByName } from "../operations/definition-rules.js";
import { checkChoice, checkOptions, checkText } from "../runtime/options.js";
import { createTable, NEW_TABLE_OPTIONS, type NewTableOptions } from "../table/create-table.js";
import { FileInput } from "../table/file-input.js";
import { createFromFiles } from "../table/file-writes.js";
import { FORMAT_NAMES, type FormatName, onBranch, withFormatVersion } from "../table/formats.js";
import { ACCESS_OPTIONS, OpenTable, requireSchema } from "../table/open-table.js";
import { Table } from "../table/table.js";
import type { RowFor } from "../table/typed-rows.js";
import type {
  Catalog,
  CatalogTableOptions,
  CreateNamespaceOptions,
  DropNamespaceOptions,
  DropTableOptions,
  ListNamespacesOptions,
  Namespace,
  OpenCatalogTableOptions,
  RegisterTableOptions,
  RenameTableOptions,
} from "./catalog.js";
import type { CatalogNames } from "./driver.js";

/** @internal */
export interface NewTable extends RequestOptions {
  readonly format: FormatName;
  readonly definition: TableDefinition;
  readonly location: string | undefined;
  readonly hasRows: boolean;
  /** Commits the definition and the rows as a table's first version, with the catalog's `properties`. */
  writeFirst(
    format: TableFormat,
    properties?: Readonly<Record<string, string>>,
  ): Promise<WriteResult>;
  /** Adds the rows, if there are any, to a table that the catalog has created empty. */
  appendRows(format: TableFormat): Promise<WriteResult>;
}

const CREATE_OPTIONS = [
  ...NEW_TABLE_OPTIONS.filter((name) => name !== "storage"),
  ...["rows", "location", "ifNotExists", "onCreated", "txn", "user", "userMetadata", "onProgress"],
];

export abstract class BaseCatalog implements Catalog {
  readonly url: string;
  readonly formats: readonly FormatName[];
  readonly #names: CatalogNames;

  /** @internal */
  constructor(names: CatalogNames) {
    this.#names = names;
    this.url = names.url;
    this.formats = names.formats;
  }

  /** @internal Throws TABLE_NOT_FOUND if the catalog has no such table. */
  protected abstract openFormat(
    table: TableIdentifier,
    options: RequestOptions,
  ): Promise<TableFormat>;

  /** @internal Resolves to `undefined` if the name is taken. */
  protected abstract createIfAbsent(
    table: TableIdentifier,
    spec: NewTable,
  ): Promise<WriteResult | undefined>;

  /** @internal Resolves to false if the name is taken. */
  protected abstract registerIfAbsent(
    table: TableIdentifier,
    location: string,
    options: RequestOptions,
  ): Promise<boolean>;

  async listNamespaces(options: ListNamespacesOptions = {}): Promise<string[][]> {
    const request = checked("listNamespaces", options, ["parent"]);
    const parent = options.parent === undefined ? [] : levelsOf(options.parent);
    return this.#names.listNamespaces(parent, request);
  }

  async createNamespace(namespace: Namespace, options: CreateNamespaceOptions = {}): Promise<void> {
    const request = checked("createNamespace", options, ["properties", "ifNotExists"]);
    const { properties = {}, ifNotExists } = options;
    checkChoice("ifNotExists", ifNotExists, [true, false]);
    const levels = levelsOf(namespace);
    if ((await this.#names.createNamespace(levels, properties, request)) || ifNotExists) return;
    throw new VarveError(
      "CATALOG_FAILED",
      `The namespace ${levels.join(".")} already exists. Use it, or create it with ifNotExists.`,
      { details: { status: 409 } },
    );
  }

  async dropNamespace(namespace: Namespace, options: DropNamespaceOptions = {}): Promise<void> {
    const request = checked("dropNamespace", options, ["ifExists"]);
    checkChoice("ifExists", options.ifExists, [true, false]);
    const levels = levelsOf(namespace);
    if ((await this.#names.dropNamespace(levels, request)) || options.ifExists) return;
    throw new VarveError(
      "CATALOG_FAILED",
      `The catalog at ${this.url} has no namespace ${levels.join(".")}. List its namespaces, or drop it with ifExists.`,
      { details: { status: 404 } },
    );
  }

  async listTables(namespace: Namespace, options: RequestOptions = {}): Promise<string[]> {
    const request = checked("listTables", options, []);
    return this.#names.listTables(levelsOf(namespace), request);
  }

  async createTable<Row = Record<string, unknown>, Ddl extends string = string>(
    namespace: Namespace,
    name: string,
    options: CatalogTableOptions<Ddl>,
  ): Promise<Table<RowFor<Row, Ddl>, Ddl>> {
    checked("createTable", options, CREATE_OPTIONS);
    const { rows, location, ifNotExists, onCreated, ...rest } = options;
    const { format = this.formats[0], user, onWarning, signal } = rest;
    checkChoice("format", format, FORMAT_NAMES);
    checkChoice("formatVersion", options.formatVersion, [1, 2, 3]);
    checkChoice("ifNotExists", ifNotExists, [true, false]);
    checkByName("properties", options.properties);
    checkText("location", location);
    checkText("user", user);
    this.assertHolds(format);
    const table = identifier(namespace, name);
    const write = async (
      input: unknown,
      schema: NewTableOptions["schema"] = options.schema,
      properties = options.properties,
    ) => {
      const spec = await newTable({ ...rest, format, schema, properties }, input, location);
      const result = await this.createIfAbsent(table, spec);
      if (!result) throw tableExists(table, "Open it, or create it with ifNotExists.");
      return { result };
    };
    let existed = false;
    try {
      const currentSchema = async () => undefined;
      const { result } = await (rows instanceof FileInput
        ? createFromFiles(
            rows,
            { ...rest, format },
            { name: dottedName(table), currentSchema, write },
          )
        : write(rows));
      onCreated?.(result);
    } catch (error) {
      if (!ifNotExists || !isVarveError(error, "TABLE_EXISTS")) throw error;
      existed = true;
    }
    const opened = await this.openTable<Row, Ddl>(namespace, name, { user, onWarning, signal });
    if (existed) (await opened.snapshot({ signal })).assertDefinition(rest);
    return opened;
  }

  async registerTable<Row = Record<string, unknown>>(
    namespace: Namespace,
    name: string,
    options: RegisterTableOptions,
  ): Promise<Table<Row>> {
    const request = checked("registerTable", options, ["location", "user", "onWarning"]);
    const { location, ...access } = options;
    checkText("location", location ?? null);
    const table = identifier(namespace, name);
    if (!(await this.registerIfAbsent(table, location, request))) {
      throw tableExists(table, "Drop it first, or choose another name.");
    }
    return this.openTable<Row>(namespace, name, access);
  }

  async renameTable(namespace: Namespace, name: string, to: RenameTableOptions): Promise<void> {
    const request = checked("renameTable", to, ["namespace", "name"]);
    const from = identifier(namespace, name);
    const target = identifier(to.namespace ?? namespace, to.name ?? name);
    if (isDeepStrictEqual(from, target)) {
      throw new VarveError("INVALID_ARGUMENT", "Give the table a new name or a new namespace.");
    }
    if (!this.#names.renameTable) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `The catalog at ${this.url} cannot rename a table in one step. Stop its writers, register it under the new name, and drop the old one.`,
      );
    }
    const result = await this.#names.renameTable(from, target, request);
    if (result === "missing") throw tableNotFound(this.url, from);
    if (result === "taken") throw tableExists(target, "Drop it first, or choose another name.");
  }

  async openTable<Row = Record<string, unknown>, Ddl extends string = string>(
    namespace: Namespace,
    name: string,
    options: OpenCatalogTableOptions<Ddl> = {},
  ): Promise<Table<RowFor<Row, Ddl>, Ddl>> {
    const request = checked("openTable", options, [...ACCESS_OPTIONS, "branch", "schema"]);
    const { branch, readOnly, user, onWarning } = options;
    checkText("branch", branch);
    const format = await this.openFormat(identifier(namespace, name), request);
    const opened = branch === undefined ? format : onBranch(format, branch);
    await requireSchema(opened, options);
    return new Table(new OpenTable(opened, { readOnly, user, onWarning }));
  }

  async dropTable(
    namespace: Namespace,
    name: string,
    options: DropTableOptions = {},
  ): Promise<void> {
    const request = checked("dropTable", options, ["purge", "ifExists"]);
    const { purge, ifExists } = options;
    checkChoice("purge", purge, [true, false]);
    checkChoice("ifExists", ifExists, [true, false]);
    const table = identifier(namespace, name);
    const names = this.#names;
    if (purge && !names.purgeTable) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `The catalog at ${this.url} cannot delete a table's files. Drop the table without purge, and then delete its folder.`,
      );
    }
    const dropped = purge ? names.purgeTable!(table, request) : names.dropTable(table, request);
    if (!(await dropped) && !ifExists) throw tableNotFound(this.url, table);
  }

  /** @internal */
  protected assertHolds(format: FormatName): void {
    if (this.formats.includes(format)) return;
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `The catalog at ${this.url} cannot create ${format} tables, only ${this.formats.join(" and ")} tables.`,
    );
  }
}

async function newTable(
  options: NewTableOptions & { format: FormatName },
  input: unknown,
  location: string | undefined,
): Promise<NewTable> {
  const { format, signal } = options;
  const properties = withFormatVersion(format, options);
  const { definition, rows } = await defineTable({ ...options, properties, rows: input });
  // A stream's later rows can bring columns that its first ones lacked.
  const mergeSchema = options.schema === undefined || options.mergeSchema;
  const write = async (place: TableFormat, ifExists: "fail" | "append", required = {}) => {
    const all = {
      ...options,
      schema: definition.schema,
      mergeSchema,
      properties: { ...properties, ...required },
    };
    return (await createTable(place, all, { rows, ifExists, stated: {} })).result;
  };
  return {
    ...{ format, definition, location, signal, hasRows: rows !== undefined },
    writeFirst: (place, required) => write(place, "fail", required),
    async appendRows(place) {
      const appended = rows === undefined ? undefined : await write(place, "append");
      return appended?.committed
        ? appended
        : writeResult(await place.latest({ signal }), noMetrics());
    },
  };
}

/** Checks a call's option names and its signal, and returns the options for its requests. */
function checked(call: string, options: RequestOptions, known: readonly string[]): RequestOptions {
  checkOptions(call, options, [...known, "signal"]);
  throwIfAborted(options.signal);
  return { signal: options.signal };
}

function levelsOf(namespace: Namespace): readonly string[] {
  const levels: unknown = typeof namespace === "string" ? namespace.split(".") : namespace;
  if (Array.isArray(levels) && levels.length > 0 && levels.every(isName)) return levels;
  throw new VarveError(
    "INVALID_ARGUMENT",
    'Give a namespace as text such as "sales.europe", or as an array of its levels. None may be empty.',
  );
}

function identifier(namespace: Namespace, name: string): TableIdentifier {
  if (isName(name)) return { namespace: levelsOf(namespace), name };
  throw new VarveError("INVALID_ARGUMENT", "Give the table's name as text, after its namespace.");
}

/** In a URL, `..` would name the folder above, and Iceberg's REST API separates levels by U+001F. */
function isName(name: unknown): name is string {
  if (typeof name !== "string") return false;
  return !/^\.{0,2}$/.test(name) && !name.includes("\u001f") && name.isWellFormed();
}
