import { VarveError } from "#errors";
import type { Catalog } from "./catalog.js";
import { DriverCatalog } from "./driver-catalog.js";
import type { CatalogDriver } from "./driver.js";
import { type GlueCatalogOptions, GlueDriver } from "./glue/glue-driver.js";
import { type HiveCatalogOptions, HiveDriver } from "./hive/hive-driver.js";
import { RestCatalog, type RestCatalogOptions } from "./rest-catalog.js";
import { type SqlCatalogOptions, sqlDriver } from "./sql/sql-driver.js";
import { type UnityCatalogOptions, UnityDriver } from "./unity/unity-driver.js";

/** The options of the kind of catalog that the URL names. Those of another kind are refused. */
export type CatalogOptions = RestCatalogOptions &
  GlueCatalogOptions &
  UnityCatalogOptions &
  HiveCatalogOptions &
  SqlCatalogOptions;

type Factory<T> = (url: string, options: CatalogOptions) => T;

function driven(driver: Factory<CatalogDriver>): Factory<Catalog> {
  return (url, options) => new DriverCatalog(driver(url, options), { storage: options.storage });
}

const rest: Factory<Catalog> = (url, options) => new RestCatalog(url, options);
const unity = driven((url, options) => new UnityDriver(url, options));

/** Every kind of catalog, by URL scheme. A kind imports its client library at its first call. */
const KINDS = new Map<string, Factory<Catalog>>([
  ["https:", rest],
  ["http:", rest],
  ["glue:", driven((url, options) => new GlueDriver(url, options))],
  ["unity+https:", unity],
  ["unity+http:", unity],
  ["thrift:", driven((url, options) => new HiveDriver(url, options))],
  ["postgres:", driven(sqlDriver)],
  ["postgresql:", driven(sqlDriver)],
  ["sqlite:", driven(sqlDriver)],
]);

/**
 * Returns the catalog that a URL names, as `--catalog` does. It sends nothing until its first call.
 *
 * | URL | Catalog |
 * | --- | --- |
 * | `https://host/path` | Iceberg REST |
 * | `glue:` or `glue://ACCOUNT` | AWS Glue |
 * | `unity+https://host` | Unity Catalog |
 * | `thrift://host:9083` | Hive Metastore |
 * | `postgres://user@host/db` or `sqlite:PATH` | The SQL catalog |
 *
 * @example
 * ```ts
 * const catalog = catalogFromUrl("glue:", { region: "eu-west-1" });
 * await catalog.listTables("sales");
 * ```
 */
export function catalogFromUrl(url: string, options: CatalogOptions = {}): Catalog {
  // A database's URL may be copied from the settings of Spark or of PyIceberg.
  const plain = String(url)
    .trim()
    .replace(/^jdbc:/, "")
    .replace(/^postgresql\+\w+:/, "postgresql:");
  // A Glue catalog's id can hold a colon, which a URL's host cannot.
  const scheme = /^glue:/i.test(plain) ? "glue:" : URL.canParse(plain) && new URL(plain).protocol;
  const factory = scheme && KINDS.get(scheme);
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  if (factory) return factory(plain, Object.fromEntries(given));
  // The message leaves the URL out, because it may hold a password.
  throw new VarveError(
    "INVALID_ARGUMENT",
    `The catalog's URL must be valid, and start with one of these: ${[...KINDS.keys()].join(" ")}`,
  );
}
