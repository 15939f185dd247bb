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
export { RestCatalog, type RestCatalogOptions } from "./rest-catalog.js";
