import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { proxyAgent } from "./proxy.js";

interface HttpRequest {
  readonly method: string;
  readonly headers?: Record<string, string>;
  readonly body?: Uint8Array;
  readonly signal: AbortSignal;
}

/** Sends one request, and follows no redirect. The caller must read the reply's body. */
export async function sendHttp(
  url: string,
  { method, headers, body, signal }: HttpRequest,
): Promise<IncomingMessage> {
  const agent = await proxyAgent(url);
  const { request } = url.startsWith("https:") ? https : http;
  return new Promise((resolve, reject) => {
    request(url, { method, headers, agent, signal }, resolve).on("error", reject).end(body);
  });
}
