import { VarveError } from "#errors";
import type { Catalog } from "./catalog.js";
import { RestCatalog, type RestCatalogOptions } from "./rest-catalog.js";

/** The options of the kind of catalog that the URL names. */
export type CatalogOptions = RestCatalogOptions;

type CatalogFactory = (url: string, options: CatalogOptions) => Catalog;

const rest: CatalogFactory = (url, options) => new RestCatalog(url, options);

/** Every kind of catalog, by URL scheme. A kind imports its client library at its first call. */
const KINDS = new Map<string, CatalogFactory>([
  ["http:", rest],
  ["https:", rest],
]);

/**
 * Returns the catalog that a URL names, as `--catalog` does. It sends nothing until its first call.
 *
 * @example
 * ```ts
 * const catalog = catalogFromUrl("https://catalog.example.com", { warehouse: "analytics" });
 * await catalog.listTables("sales");
 * ```
 */
export function catalogFromUrl(url: string, options: CatalogOptions = {}): Catalog {
  const factory = URL.canParse(url) ? KINDS.get(new URL(url).protocol) : undefined;
  if (factory) return factory(url, options);
  // The message leaves the URL out, because it may hold a password.
  throw new VarveError(
    "INVALID_ARGUMENT",
    `The catalog's URL must be valid, and start with one of these: ${[...KINDS.keys()].join(" ")}`,
  );
}
