import { VarveError } from "#errors";
import type { Catalog } from "../catalog/catalog.js";
import { pathToString } from "../schema/lookup.js";
import { type FormatName, isFormatName } from "../table/formats.js";
import { Snapshot } from "../table/snapshot.js";
import { Table } from "../table/table.js";
import type { SqlOptions } from "./options.js";
import type { TableName } from "./table-name.js";
import { atPoint, type AsOf } from "./time-travel.js";

/** What a table name in a statement refers to. */
export type Place =
  | { readonly kind: "location"; readonly url: string; readonly format?: FormatName }
  | {
      readonly kind: "catalog";
      readonly catalog: Catalog;
      readonly namespace: string[];
      readonly name: string;
    }
  | { readonly kind: "given"; readonly table: Table<unknown> | Snapshot<unknown> };

function named<T>(all: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return Object.entries(all ?? {}).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

/**
 * Resolves the table names of one statement. Each table is read at one version, however often it is
 * named.
 */
export class Tables {
  readonly #opened = new Map<string, Promise<Table<unknown>>>();
  readonly #latest = new Map<Table<unknown>, Promise<Snapshot<unknown>>>();

  constructor(readonly options: SqlOptions) {}

  /** Returns undefined if the name is not in `tables`, not a quoted path, and not in a catalog. */
  find({ parts, isQuoted }: TableName): Place | undefined {
    const { tables, catalogs = {} } = this.options;
    const given = named(tables, parts.join("."));
    if (typeof given === "string") return { kind: "location", url: given };
    if (given) return { kind: "given", table: given };
    if (parts.length === 1) return isQuoted ? { kind: "location", url: parts[0] } : undefined;
    const format = parts[0].toLowerCase();
    if (parts.length === 2 && isQuoted && isFormatName(format)) {
      return { kind: "location", url: parts[1], format };
    }
    const chosen = parts.length > 2 ? named(catalogs, parts[0]) : undefined;
    const [only, another] = Object.values(catalogs);
    const catalog = chosen ?? (another ? undefined : only);
    const namespace = parts.slice(chosen ? 1 : 0, -1).flatMap((part) => part.split("."));
    return catalog && { kind: "catalog", catalog, namespace, name: parts.at(-1)! };
  }

  /** A namespace's first part names its catalog, unless there is only one, or a `usual` one. */
  namespaceOf(
    parts: readonly string[],
    { usual, mayBeEmpty }: { usual?: Catalog; mayBeEmpty?: boolean } = {},
  ): { catalog: Catalog; namespace: string[] } {
    const { catalogs = {} } = this.options;
    const chosen = parts.length > (mayBeEmpty ? 0 : 1) ? named(catalogs, parts[0]) : undefined;
    const [only, another] = Object.values(catalogs);
    const catalog = chosen ?? usual ?? (another ? undefined : only);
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
    const known = Object.keys(this.options.tables ?? {});
    throw new VarveError(
      "TABLE_NOT_FOUND",
      `No table is named ${pathToString(name.parts)}${known.length > 0 ? `; the names are ${known.join(", ")}` : ""}. ` +
        "Name it in tables (--table NAME=TABLE), give its catalog, or write its path in quotes.",
    );
  }

  open(name: TableName): Promise<Table<unknown>> {
    const place = this.placeOf(name);
    const key = JSON.stringify(
      place.kind === "location"
        ? place.url
        : name.parts.map((part) => (place.kind === "given" ? part.toLowerCase() : part)),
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
