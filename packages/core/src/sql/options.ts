import { VarveError } from "#errors";
import { type Catalog, isCatalog } from "../catalog/catalog.js";
import { isRecord } from "../columns/js/records.js";
import type { ValueOptions } from "../columns/js/value-reader.js";
import { checkChoice, checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import type { LocationOptions } from "../table/formats.js";
import { ACCESS_OPTIONS, type AccessOptions } from "../table/open-table.js";
import { Snapshot } from "../table/snapshot.js";
import { Table } from "../table/table.js";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- no other row type takes every Table
type AnyTable = Table<any> | Snapshot<unknown>;

export interface SqlOptions extends LocationOptions, AccessOptions, LongCallOptions, ValueOptions {
  /** The tables that the statement may name: each a path or URL, a Table, or a Snapshot. */
  tables?: Readonly<Record<string, string | AnyTable>>;
  /**
   * Catalogs by name, for `catalog.namespace.table`. If there is only one, `namespace.table` is
   * enough.
   */
  catalogs?: Readonly<Record<string, Catalog>>;
  /** Values for `?` and `$1`, or by name for `$name`. */
  params?: readonly unknown[] | Readonly<Record<string, unknown>>;
  /** Refuses to change a table, and to read anything but `tables` and the tables of `catalogs`. */
  readOnly?: boolean;
  /** Lets VACUUM retain less than the table's setting. */
  allowShortRetention?: boolean;
}

const OPTIONS = [
  ...["tables", "catalogs", "params", "allowShortRetention", "storage", "relocate"],
  ...["timestamps", "signal", "onProgress", ...ACCESS_OPTIONS],
];

export function checkSqlOptions(options: SqlOptions): void {
  checkOptions("sql", options, OPTIONS);
  checkChoice("timestamps", options.timestamps, ["string", "date"]);
  checkChoice("allowShortRetention", options.allowShortRetention, [true, false]);
  checkChoice("readOnly", options.readOnly, [true, false]);
  const { tables = {}, catalogs = {}, params = [] } = options;
  const isTable = (value: unknown) =>
    typeof value === "string" || value instanceof Table || value instanceof Snapshot;
  checkNamed("tables", tables, isTable, "a path, a URL, a Table or a Snapshot");
  checkNamed("catalogs", catalogs, isCatalog, "a Catalog, such as a RestCatalog");
  if (!Array.isArray(params) && !isRecord(params)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "params must be an array, or an object of values by name.",
    );
  }
}

function checkNamed(
  option: string,
  named: unknown,
  accepts: (value: unknown) => boolean,
  expected: string,
): void {
  if (!isRecord(named) || !Object.values(named).every(accepts)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${option} must be an object in which each value is ${expected}.`,
    );
  }
  const names = Object.keys(named).map((name) => name.toLowerCase());
  if (new Set(names).size < names.length) {
    throw new VarveError("INVALID_ARGUMENT", `Two names in ${option} differ only in case.`);
  }
}
