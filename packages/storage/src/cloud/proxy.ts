/** Routes requests by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, which Node itself ignores. */
import http from "node:http";
import https from "node:https";
import { missingDependency } from "#errors";

const PROXY_VARIABLE = /^(https?|all)_proxy$/i;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const POOL = { keepAlive: true, maxSockets: 50 };

export function isLoopback(url: string): boolean {
  return LOOPBACK.test(new URL(url).hostname);
}

/**
 * Whether a proxy is set that may apply to `url`. Requests to this machine never go through one,
 * because it would reach its own loopback instead.
 */
export function mayUseProxy(url?: string): boolean {
  if (url !== undefined && isLoopback(url)) return false;
  return Object.entries(process.env).some(([name, to]) => to && PROXY_VARIABLE.test(name));
}

let router: Promise<http.Agent> | undefined;

/** An agent that picks each request's route, or undefined if no proxy can apply to `url`. */
export async function proxyAgent(url?: string): Promise<http.Agent | undefined> {
  return mayUseProxy(url) ? (router ??= newRouter()) : undefined;
}

async function newRouter(): Promise<http.Agent> {
  const { Agent, HttpProxyAgent, HttpsProxyAgent, getProxyForUrl } = await loadAgents();
  const routes = new Map<string, http.Agent>();
  const newRoute = (proxy: string, isSecure: boolean) => {
    if (proxy === "") return new (isSecure ? https : http).Agent(POOL);
    // HttpProxyAgent puts the full URL into a waiting request only when it opens a connection.
    return isSecure ? new HttpsProxyAgent(proxy, POOL) : new HttpProxyAgent(proxy);
  };
  class Router extends Agent {
    connect(request: http.ClientRequest, { secureEndpoint }: { secureEndpoint: boolean }) {
      const url = `${secureEndpoint ? "https" : "http"}://${String(request.getHeader("host"))}`;
      const proxy = isLoopback(url) ? "" : getProxyForUrl(url);
      const key = `${secureEndpoint} ${proxy}`;
      if (!routes.has(key)) routes.set(key, newRoute(proxy, secureEndpoint));
      return routes.get(key)!;
    }
  }
  return new Router({ keepAlive: true });
}

async function loadAgents() {
  try {
    const { Agent } = await import("agent-base");
    const { HttpProxyAgent } = await import("http-proxy-agent");
    const { HttpsProxyAgent } = await import("https-proxy-agent");
    const { getProxyForUrl } = await import("proxy-from-env");
    return { Agent, HttpProxyAgent, HttpsProxyAgent, getProxyForUrl };
  } catch (cause) {
    const packages = "agent-base@7 http-proxy-agent@7 https-proxy-agent@7 proxy-from-env@1";
    throw missingDependency("Reaching a store through a proxy", packages, cause);
  }
}
