import type { Dispatcher } from "undici";
import { missingDependency } from "#errors";
import { mayUseProxy } from "#storage";

const agents = new Map<string, Dispatcher>();

/** Returns the `fetch` for a URL. Node's own ignores `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. */
export async function fetchFor(url: string): Promise<typeof fetch> {
  if (!mayUseProxy(url)) return fetch;
  const { undici, getProxyForUrl } = await loadProxyClient();
  const proxy = getProxyForUrl(url);
  if (!proxy) return fetch;
  if (!agents.has(proxy)) agents.set(proxy, new undici.ProxyAgent(proxy));
  const dispatcher = agents.get(proxy);
  return ((to: string, init: object) => undici.fetch(to, { ...init, dispatcher })) as typeof fetch;
}

async function loadProxyClient() {
  try {
    const { getProxyForUrl } = await import("proxy-from-env");
    return { undici: await import("undici"), getProxyForUrl };
  } catch (cause) {
    throw missingDependency("Reaching a catalog through a proxy", "undici proxy-from-env", cause);
  }
}
