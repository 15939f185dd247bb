/** Microsoft Fabric's OneLake has the Blob API. Its one account holds a container for each workspace. */
import { unescape } from "node:querystring";

export const ONELAKE_ACCOUNT = "onelake";

/** The global and regional hosts, their `api` forms, and a workspace's private link. */
const HOST =
  /^(?:(?:(?:[a-z0-9]+-)?onelake|[0-9a-f]{32}\.z[0-9a-f]{2})\.(?:dfs|blob)|(?:[a-z0-9]+-)?api\.onelake)\.fabric\.microsoft\.com$/i;

export function isOneLakeHost(host: string): boolean {
  return HOST.test(host);
}

/** Returns the Blob endpoint for an `abfss://workspace@host` origin, if the host is OneLake's. */
export function oneLakeEndpoint(origin: string): string | undefined {
  const host = origin.slice(origin.indexOf("@") + 1).toLowerCase();
  return isOneLakeHost(host) ? `https://${host.replace(".dfs.", ".blob.")}` : undefined;
}

/** Turns the `https:` URL that Fabric shows into the `abfss:` one. Other URLs stay as they are. */
export function fromOneLakeUrl(url: string): string {
  const [, host = "", workspace, path] = /^https:\/\/([^/]+)\/([^/]+)(.*)$/is.exec(url) ?? [];
  return isOneLakeHost(host) ? `abfss://${unescape(workspace)}@${host}${unescape(path)}` : url;
}
