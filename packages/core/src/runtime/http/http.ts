import { messageOf, throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { parseExactJson } from "../exact-json.js";
import { fetchFor } from "./fetch.js";

const MAX_QUOTED_LENGTH = 500;
/** The error codes which mean that no byte of the request was sent. */
const UNREACHED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
/** The statuses with which a server or proxy turns a request away before acting on it. */
const REFUSALS = [301, 302, 307, 308, 400, 401, 403, 404, 405, 406, 413, 415, 419, 422, 429, 501];

export interface HttpRequest extends RequestOptions {
  readonly method: "GET" | "POST" | "DELETE";
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** Whether it does no harm to send it twice. By default, only a GET is. */
  readonly repeatable?: boolean;
}

export interface Reply {
  /** The method and the URL without its query, for messages. */
  readonly request: string;
  /** 0 if there was no answer. */
  readonly status: number;
  /** False only if the server cannot have seen the request. */
  readonly sent: boolean;
  readonly headers: Headers;
  readonly text: string;
}

/**
 * Sends HTTP requests. A network failure becomes a reply with status 0, and errors have all secrets
 * removed.
 */
export class Http {
  readonly #timeoutMs: number;
  readonly #secrets = new Set<string>();

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Registers a secret to remove from errors, because servers and proxies quote requests in theirs.
   */
  conceal(secret: string): void {
    const formEncoded = new URLSearchParams({ s: secret }).toString().slice(2);
    if (secret !== "") this.#secrets.add(secret).add(formEncoded);
  }

  async send({ url, signal, method, headers: given, body }: HttpRequest): Promise<Reply> {
    throwIfAborted(signal);
    const request = `${method} ${url.replace(/\?.*/s, "")}`;
    const fetch = await fetchFor(url);
    const timeout = AbortSignal.timeout(this.#timeoutMs);
    try {
      const response = await fetch(url, {
        ...{ method, headers: given, body },
        // A redirect would carry the request's secrets to an address that the user did not give.
        redirect: "manual",
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      const { status, headers } = response;
      return { request, status, headers, sent: true, text: await response.text() };
    } catch (error) {
      throwIfAborted(signal);
      const cause = ((error as Error).cause ?? error) as { code?: string };
      const text = timeout.aborted
        ? `no answer in ${this.#timeoutMs} ms`
        : messageOf(cause) || String(cause.code);
      const sent = !UNREACHED.includes(cause.code ?? "");
      return { request, status: 0, headers: new Headers(), sent, text };
    }
  }

  /** The JSON object of a successful reply. Throws for any other. */
  json(reply: Reply): Record<string, unknown> {
    if (!isSuccess(reply)) throw this.failure(reply);
    const json = objectIn(reply.text);
    if (json) return json;
    throw malformed(reply, "is not a JSON object");
  }

  failure(reply: Reply, advice = adviceFor(reply)): VarveError {
    const { request, status } = reply;
    const { said, type } = complaintIn(reply);
    const reason = this.#redact(said ?? reply.text).replace(/\.$/, "");
    return new VarveError(
      isTransient(reply) ? "CATALOG_UNAVAILABLE" : "CATALOG_FAILED",
      `${request} failed${status ? ` with status ${status}` : ""}${reason && `: ${reason}`}. ${advice}`,
      { details: { status, ...(type && { type: this.#redact(type) }) } },
    );
  }

  #redact(text: string): string {
    const longestFirst = [...this.#secrets].sort((a, b) => b.length - a.length);
    return longestFirst
      .reduce((rest, secret) => rest.replaceAll(secret, "***"), text)
      .replace(/\s+/g, " ")
      .trim()
      .slice(0, MAX_QUOTED_LENGTH);
  }
}

export function isSuccess({ status }: Reply): boolean {
  return status >= 200 && status < 300;
}

/** Whether a request that failed has certainly changed nothing, and never will. */
export function isRefusal({ sent, status }: Reply): boolean {
  return !sent || REFUSALS.includes(status);
}

/** The message and the type of an error, as Iceberg, OAuth, Unity Catalog or AWS spells them. */
export function complaintIn(reply: Reply): { said?: string; type?: string } {
  const json = objectIn(reply.text) ?? {};
  const { message, type } = (json.error ?? {}) as { message?: unknown; type?: unknown };
  const firstText = (...values: unknown[]) => values.find((value) => typeof value === "string");
  const awsType = firstText(json.__type, reply.headers.get("x-amzn-errortype"));
  return {
    said: firstText(message, json.error_description, json.error, json.message, json.Message),
    type: firstText(type, json.error_code, awsType?.replace(/^.*#|:.*$/g, "")),
  };
}

/** Whether the same request may get another answer later. */
export function isTransient(reply: Reply): boolean {
  const { status } = reply;
  if (isThrottled(reply)) return true;
  return status === 0 || status === 408 || (status >= 500 && status !== 501);
}

export function isThrottled(reply: Reply): boolean {
  const { status } = reply;
  return status === 429 || (status === 400 && complaintIn(reply).type === "ThrottlingException");
}

/** The error quotes nothing from the reply, which can hold credentials. */
export function malformed(reply: Reply, problem: string): VarveError {
  return new VarveError(
    "CATALOG_FAILED",
    `The reply to ${reply.request} ${problem}. Check that the URL is that of a catalog of this kind.`,
  );
}

export function checkUrl(name: string, text: unknown): string {
  const url = typeof text === "string" && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${name} must be an http: or https: URL with no password and no query string.`,
    );
  }
  return url.origin + url.pathname;
}

function adviceFor(reply: Reply): string {
  if (isTransient(reply)) return "Try again later.";
  if (reply.status === 401 || reply.status === 419) return "Check the catalog's credentials.";
  if (reply.status === 403) return "Ask for the privilege in the catalog.";
  if (reply.status < 400) return "Redirects are not followed: give the catalog's final URL.";
  return "Nothing was changed.";
}

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    const json = parseExactJson(text);
    return typeof json === "object" && json ? (json as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
