/** Opening and creating the tables of a REST catalog. */
import { isVarveError } from "#errors";
import type { ObjectStore, RequestOptions, StorageOptions } from "#storage";
import { openRecordedFolder } from "../../format/recorded-folder.js";
import type { TableIdentifier } from "../../format/table-identifier.js";
import type { TableDefinition } from "../../format/table-state.js";
import { hasCredentials, vendedStorage } from "../../format/vended-storage.js";
import { definitionUpdates } from "../definition/definition.js";
import { IcebergFormat } from "../iceberg-format.js";
import { applyUpdates, NO_METADATA } from "../metadata/apply-updates.js";
import { metadataFromJson } from "../metadata/metadata-json.js";
import { remoteSigner } from "./remote-signer.js";
import type { RestClient } from "./rest-client.js";
import { RestTable } from "./rest-table.js";
import { StagedRestTable } from "./staged-table.js";
import {
  accessFrom,
  delegationHeaders,
  refreshedAccess,
  type TableAccess,
} from "./table-access.js";
import { tablePath } from "./table-path.js";

type Options = RequestOptions & { storage?: StorageOptions | ObjectStore };

/** How catalogs that cannot stage a table, such as S3 Tables, answer the request. */
const NO_STAGING = [400, 406, 501];

export async function openRestTable(
  client: RestClient,
  name: TableIdentifier,
  { storage = {}, signal }: Options,
): Promise<IcebergFormat> {
  const table = new RestTable(client, name);
  const delegate = !hasCredentials(storage);
  const access = await table.access(delegate, { signal });
  const folder = await folderOf(client, access, storage, () => table.access(delegate));
  return new IcebergFormat(folder, table);
}

/**
 * Asks the catalog to prepare a table that its first commit will create. A catalog that ignores
 * `stage-create` has `created` the table, empty.
 */
export async function stageRestTable(
  client: RestClient,
  name: TableIdentifier,
  request: object,
  { storage = {}, signal }: Options,
): Promise<IcebergFormat | "taken" | "created" | "unsupported"> {
  const headers = delegationHeaders(!hasCredentials(storage));
  const json = { ...request, "stage-create": true };
  const reply = await client.call("POST", tablePath(name).slice(0, -1), { json, headers, signal });
  if (reply.status === 409) return "taken";
  if (NO_STAGING.includes(reply.status)) return "unsupported";
  const staged = client.http.json(reply);
  const {
    location,
    properties,
    "table-uuid": uuid,
  } = metadataFromJson(staged.metadata, "the staged table");
  const access = accessFrom(location, await client.settings(), staged);
  const table = new RestTable(client, name, access.token);
  if (staged["metadata-location"]) {
    const listed = await table.load({ signal }).catch((error: unknown) => {
      if (!isVarveError(error, "TABLE_NOT_FOUND")) throw error;
    });
    if (listed) return listed.metadata["table-uuid"] === uuid ? "created" : "taken";
  }
  const folder = await folderOf(client, access, storage, () => refreshedAccess(client, access));
  return new IcebergFormat(
    folder,
    new StagedRestTable(table, name, { uuid, location, properties }),
  );
}

async function folderOf(
  client: RestClient,
  access: TableAccess,
  own: StorageOptions | ObjectStore,
  reload: () => Promise<TableAccess>,
) {
  const { location } = access;
  const sign = remoteSigner(client, access);
  return openRecordedFolder(
    location,
    vendedStorage({ location, own, first: access, reload, sign }),
  );
}

/** The body of the request that creates a table. The catalog may number its fields anew. */
export function creationRequest(definition: TableDefinition) {
  const properties = { "format-version": "2", ...definition.properties };
  const updates = definitionUpdates(undefined, { ...definition, properties }, { isNew: true });
  const metadata = applyUpdates(NO_METADATA, updates, 0);
  return {
    schema: metadata.schemas[0],
    "partition-spec": metadata["partition-specs"][0],
    "write-order": metadata["sort-orders"].at(0),
    properties,
  };
}
