export type { CommitRatifier, RatifiedCommits, StagedCommit } from "../delta/commit/ratifier.js";
export type { CatalogWriteResult } from "../format/catalog-write.js";
export type { TableIdentifier } from "../format/table-identifier.js";
export type {
  Catalog,
  CatalogTableOptions,
  CreateNamespaceOptions,
  DropNamespaceOptions,
  DropTableOptions,
  ListNamespacesOptions,
  Namespace,
  OpenCatalogTableOptions,
} from "./catalog.js";
export { catalogFromUrl, type CatalogOptions } from "./catalog-from-url.js";
export type { CatalogDriver, CatalogEntry, CatalogTableInfo, MetadataSwap } from "./driver.js";
export { DriverCatalog, type DriverCatalogOptions } from "./driver-catalog.js";
export { RestCatalog, type RestCatalogOptions } from "./rest-catalog.js";
