/** All that the simulator takes from Varve's source. Only the catalog server goes past the public API. */
export * from "../packages/core/src/index.js";
export type { MetadataCommit } from "../packages/core/src/iceberg/catalog.js";
export {
  applyUpdates,
  meetsRequirement,
  nextTimestamp,
} from "../packages/core/src/iceberg/metadata/apply-updates.js";
export {
  encodeMetadata,
  metadataFromJson,
} from "../packages/core/src/iceberg/metadata/metadata-json.js";
export type { TableMetadata } from "../packages/core/src/iceberg/metadata/table-metadata.js";
export { parseExactJson } from "../packages/core/src/runtime/exact-json.js";
