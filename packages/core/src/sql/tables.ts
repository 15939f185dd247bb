import { VarveError } from "#errors";
import type { Catalog } from "../catalog/catalog.js";
import { pathToString } from "../schema/lookup.js";
import { type FormatName, isFormatName } from "../table/formats.js";
import { Snapshot } from "../table/snapshot.js";
import { Table } from "../table/table.js";
import type { SqlOptions } from "./options.js";
import type { QueryText } from "./query/query-text.js";
import type { TableName } from "./table-name.js";
import { atPoint, type AsOf } from "./time-travel.js";

export interface InCatalog {
  readonly catalog: Catalog;
  readonly namespace: string[];
}

/** What the statements of a session have named. */
export interface SessionNames {
  /** Temporary views, and tables that were created with a LOCATION, by name in lower case. */
  readonly defined: Map<string, { name: string } & ({ view: QueryText } | { url: string })>;
  /** What USE chose. Its namespace is empty if it chose only a catalog. */
  current?: InCatalog;
}

/** What a table name in a statement refers to. */
export type Place =
  | { readonly kind: "location"; readonly url: string; readonly format?: FormatName }
  | (InCatalog & { readonly kind: "catalog"; readonly name: string })
  | { readonly kind: "given"; readonly table: Table<unknown> | Snapshot<unknown> };

function named<T>(all: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return Object.entries(all ?? {}).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

/**
 * Resolves the table names of one statement. Each table is read at one version, however often it is
 * named. Every table and file that a statement reads is found through `find`, so that is where
 * `readOnly` keeps it to those that it was given.
 */
export class Tables {
  readonly #opened = new Map<string, Promise<Table<unknown>>>();
  readonly #latest = new Map<Table<unknown>, Promise<Snapshot<unknown>>>();

  constructor(
    readonly options: SqlOptions,
    readonly session?: SessionNames,
  ) {}

  /** The names in `tables`, and those that the session has defined. */
  get names(): string[] {
    const defined = this.session?.defined;
    const given = Object.keys(this.options.tables ?? {});
    return [
      ...given.filter((name) => !defined?.has(name.toLowerCase())),
      ...[...(defined?.values() ?? [])].map(({ name }) => name),
    ];
  }

  requireSession(what: string): SessionNames {
    if (this.session) return this.session;
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${what} would end with this statement. Use it in a script (--file) or a SqlSession.`,
    );
  }

  /** The same names and one more, which leaves the session as it is. */
  withView(name: string, view: QueryText): Tables {
    const defined = new Map(this.session?.defined).set(name.toLowerCase(), { name, view });
    return new Tables(this.options, { ...this.session, defined });
  }

  /** As in Spark, a temporary view hides a table of its name. */
  view({ parts }: TableName): QueryText | undefined {
    const defined = this.session?.defined.get(parts.join(".").toLowerCase());
    return defined && "view" in defined ? defined.view : undefined;
  }

  /** Whether the name is in `tables`, or the session has defined it. */
  isNamed({ parts }: TableName): boolean {
    return this.names.some((name) => name.toLowerCase() === parts.join(".").toLowerCase());
  }

  /** Returns undefined if the name is not in `tables`, not a quoted path, and not in a catalog. */
  find({ parts, isQuoted, mayBeName, scope }: TableName): Place | undefined {
    const defined = this.session?.defined.get(parts.join(".").toLowerCase());
    if (defined && "view" in defined) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        `${defined.name} is a temporary view, and this needs a table.`,
      );
    }
    const given = defined?.url ?? named(this.options.tables, parts.join("."));
    if (typeof given === "string") return { kind: "location", url: given };
    if (given) return { kind: "given", table: given };
    if (parts.length === 1 && isQuoted)
      return (mayBeName ? this.#inCatalog(parts, scope) : undefined) ?? this.#atPath(parts[0]);
    const format = parts[0].toLowerCase();
    if (parts.length === 2 && isQuoted && isFormatName(format))
      return this.#atPath(parts[1], format);
    return this.#inCatalog(parts, scope);
  }

  #atPath(url: string, format?: FormatName): Place {
    if (!this.options.readOnly) return { kind: "location", url, format };
    throw new VarveError(
      "READ_ONLY",
      "With readOnly (--read-only), a statement reads only the tables that it was given, and no " +
        "path or URL. Name the table in tables (--table NAME=TABLE).",
    );
  }

  #inCatalog(parts: readonly string[], current = this.session?.current): Place | undefined {
    const { catalogs = {} } = this.options;
    const name = parts.at(-1)!;
    if (parts.length === 1)
      return current?.namespace.length ? { kind: "catalog", ...current, name } : undefined;
    const chosen = parts.length > 2 ? named(catalogs, parts[0]) : undefined;
    const [only, another] = Object.values(catalogs);
    const catalog = chosen ?? current?.catalog ?? (another ? undefined : only);
    const namespace = parts.slice(chosen ? 1 : 0, -1).flatMap((part) => part.split("."));
    return catalog && { kind: "catalog", catalog, namespace, name };
  }

  /** A namespace's first part names its catalog, unless there is only one, or a `usual` one. */
  namespaceOf(
    parts: readonly string[],
    { usual, mayBeEmpty }: { usual?: Catalog; mayBeEmpty?: boolean } = {},
  ): InCatalog {
    const { catalogs = {} } = this.options;
    const chosen = parts.length > (mayBeEmpty ? 0 : 1) ? named(catalogs, parts[0]) : undefined;
    const [only, another] = Object.values(catalogs);
    const catalog =
      chosen ?? usual ?? this.session?.current?.catalog ?? (another ? undefined : only);
    if (catalog)
      return { catalog, namespace: parts.slice(chosen ? 1 : 0).flatMap((part) => part.split(".")) };
    throw new VarveError(
      "INVALID_ARGUMENT",
      another
        ? `Start the namespace with its catalog, one of: ${Object.keys(catalogs).join(", ")}.`
        : "This statement needs a catalog. Give one in catalogs (--catalog URL).",
    );
  }

  placeOf(name: TableName): Place {
    const place = this.find(name);
    if (place) return place;
    const known = this.names;
    throw new VarveError(
      "TABLE_NOT_FOUND",
      `No table is named ${pathToString(name.parts)}${known.length > 0 ? `; the names are ${known.join(", ")}` : ""}. ` +
        "Name it in tables (--table NAME=TABLE), give its catalog, or write its path in quotes.",
    );
  }

  open(name: TableName): Promise<Table<unknown>> {
    const place = this.placeOf(name);
    const key = JSON.stringify(
      place.kind === "catalog"
        ? [
            Object.values(this.options.catalogs!).indexOf(place.catalog),
            place.namespace,
            place.name,
          ]
        : place.kind === "location"
          ? place.url
          : name.parts.map((part) => part.toLowerCase()),
    );
    if (!this.#opened.has(key)) this.#opened.set(key, this.#open(place));
    return this.#opened.get(key)!;
  }

  async openToChange(name: TableName): Promise<Table<unknown>> {
    this.assertWritable();
    if (!this.#givenSnapshot(name)) return this.open(name);
    throw new VarveError(
      "READ_ONLY",
      `${pathToString(name.parts)} is a Snapshot. Give its Table to change it.`,
    );
  }

  async snapshotToChange(name: TableName): Promise<Snapshot<unknown>> {
    await this.openToChange(name);
    return this.snapshot(name);
  }

  assertWritable(): void {
    if (this.options.readOnly)
      throw new VarveError("READ_ONLY", "This statement writes, and readOnly is set.");
  }

  async snapshot(name: TableName, asOf?: AsOf): Promise<Snapshot<unknown>> {
    const { signal } = this.options;
    const table = await this.open(name);
    if (asOf) return atPoint(table, asOf, (point) => table.snapshot({ ...point, signal }));
    const given = this.#givenSnapshot(name);
    if (given) return given;
    if (!this.#latest.has(table)) this.#latest.set(table, table.snapshot({ signal }));
    return this.#latest.get(table)!;
  }

  #givenSnapshot(name: TableName): Snapshot<unknown> | undefined {
    const place = this.placeOf(name);
    return place.kind === "given" && place.table instanceof Snapshot ? place.table : undefined;
  }

  async #open(place: Place): Promise<Table<unknown>> {
    const { storage, relocate, readOnly, user, onWarning, signal } = this.options;
    const access = { readOnly, user, onWarning, signal };
    if (place.kind === "location") return Table.open(place.url, { ...access, storage, relocate });
    if (place.kind === "catalog")
      return place.catalog.openTable(place.namespace, place.name, access);
    return place.table instanceof Snapshot ? new Table(place.table.context) : place.table;
  }
}
