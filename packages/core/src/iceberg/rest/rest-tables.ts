/** Opening and creating the tables of a REST catalog. */
import { type ObjectStore, type RequestOptions, type StorageOptions } from "#storage";
import { openRecordedFolder } from "../../format/recorded-folder.js";
import type { TableIdentifier } from "../../format/table-identifier.js";
import type { TableDefinition } from "../../format/table-state.js";
import { definitionUpdates } from "../definition/definition.js";
import { IcebergFormat } from "../iceberg-format.js";
import { applyUpdates, NO_METADATA } from "../metadata/apply-updates.js";
import type { RestClient } from "./rest-client.js";
import { RestTable } from "./rest-table.js";
import { hasCredentials, vendedStorage } from "./vended-storage.js";

export async function openRestTable(
  client: RestClient,
  name: TableIdentifier,
  options: RequestOptions & { storage?: StorageOptions | ObjectStore },
): Promise<IcebergFormat> {
  const { storage = {}, signal } = options;
  const table = new RestTable(client, name);
  const vend = !("putIfAbsent" in storage || hasCredentials(storage));
  const { location, settings } = await table.access(vend, { signal });
  const reload = async () => (await table.access(vend)).settings;
  const folder = await openRecordedFolder(
    location,
    "putIfAbsent" in storage ? storage : vendedStorage(location, storage, settings, reload),
  );
  return new IcebergFormat(folder, table);
}

/** The body of the request that creates a table. The catalog may number its fields anew. */
export function creationRequest(definition: TableDefinition) {
  const properties = { "format-version": "2", ...definition.properties };
  const updates = definitionUpdates(undefined, { ...definition, properties }, { isNew: true });
  const metadata = applyUpdates(NO_METADATA, updates, 0);
  return {
    schema: metadata.schemas[0],
    "partition-spec": metadata["partition-specs"][0],
    properties,
  };
}
