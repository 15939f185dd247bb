/** What a catalog says, when it loads or stages a table, about how to reach the table. */
import { VarveError } from "#errors";
import type { Settings, VendedAccess } from "../../format/vended-storage.js";
import { checkUrl } from "../../runtime/http/http.js";
import type { RestClient } from "./rest-client.js";

export interface TableAccess extends VendedAccess {
  readonly location: string;
  /** The bearer token for requests about this table, if it has its own. */
  readonly token: string | undefined;
}

const REFRESH_ENDPOINTS = [
  "client.refresh-credentials-endpoint",
  "adls.refresh-credentials-endpoint",
  "gcs.oauth2.refresh-credentials-endpoint",
];

export function delegationHeaders(delegate: boolean): Record<string, string> {
  return delegate ? { "x-iceberg-access-delegation": "vended-credentials,remote-signing" } : {};
}

export function accessFrom(
  location: string,
  catalog: Settings,
  reply: Record<string, unknown>,
): TableAccess {
  const config = (reply.config ?? {}) as Settings;
  const settings = { ...catalog, ...config };
  // Such a catalog may filter or mask rows as it plans, so reading the manifests would get around it.
  if (settings["scan-planning-mode"]?.toLowerCase() === "server") {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "The catalog demands to plan this table's scans itself (scan-planning-mode is server), which Varve does not implement. Use an engine that does.",
      { details: { feature: "scan-planning-mode" } },
    );
  }
  return { location, settings, credentials: credentialsIn(reply), token: config.token };
}

/** Renews the credentials of a staged table, which cannot be loaded yet. */
export async function refreshedAccess(
  client: RestClient,
  access: TableAccess,
): Promise<TableAccess> {
  const endpoint = REFRESH_ENDPOINTS.map((key) => access.settings[key]).find(Boolean);
  if (!endpoint) return access;
  const url = endpointUrl(access.settings.uri!, endpoint);
  const reply = await client.http.call({ method: "GET", url, headers: {} }, access.token);
  return { ...access, credentials: credentialsIn(client.http.json(reply)) };
}

/** An endpoint in a catalog's settings is a whole URL, or a path below `base`. */
export function endpointUrl(base: string, endpoint: string): string {
  const path = endpoint.replace(/^\/+/, "");
  const url = /^https?:/.test(endpoint) ? endpoint : `${base.replace(/\/+$/, "")}/${path}`;
  checkUrl("An endpoint that the catalog gives", url.replace(/\?.*/s, ""));
  return url;
}

function credentialsIn(reply: Record<string, unknown>): VendedAccess["credentials"] {
  return (reply["storage-credentials"] ?? []) as VendedAccess["credentials"];
}
