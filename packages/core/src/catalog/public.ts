export type {
  CommitRatifier,
  CommitSummary,
  InlineCommit,
  RatifiedCommits,
  StagedCommit,
} from "../delta/commit/ratifier.js";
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
  RegisterTableOptions,
  RenameTableOptions,
} from "./catalog.js";
export { catalogFromUrl, type CatalogOptions } from "./catalog-from-url.js";
export type {
  CatalogDriver,
  CatalogEntry,
  CatalogTableInfo,
  MetadataSwap,
  NewCatalogEntry,
  RenameResult,
  ReservedLocation,
} from "./driver.js";
export { DriverCatalog, type DriverCatalogOptions } from "./driver-catalog.js";
export type { GlueCatalogOptions } from "./glue/glue-driver.js";
export type { HiveCatalogOptions } from "./hive/hive-driver.js";
export type { SqlCatalogOptions } from "./sql/sql-driver.js";
export type { UnityCatalogOptions } from "./unity/unity-driver.js";
export type { AwsOptions } from "../runtime/http/sigv4.js";
export { RestCatalog, type RestCatalogOptions } from "./rest-catalog.js";
