import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { checkInteger, checkText } from "../../runtime/options.js";
import { type AuthOptions, type TokenSource, tokenSource } from "./auth.js";
import { checkUrl, Http, type HttpRequest, malformed, type Reply } from "./http.js";
import { Renewed } from "./renewed.js";
import { sendWithRetries } from "./retry.js";

const TIMEOUT_MS = 60_000;

export interface ClientOptions extends AuthOptions {
  /** Which of the server's warehouses to use, as the server names them. */
  warehouse?: string;
  /** Sent with each request to the catalog. */
  headers?: Readonly<Record<string, string>>;
  /** How long one request may take. 60 seconds by default. */
  timeoutMs?: number;
}

export type Settings = Readonly<Record<string, string | undefined>>;
/** A namespace's levels, or one plain segment. */
type Segment = string | readonly string[];

export interface CallOptions extends RequestOptions {
  readonly query?: Readonly<Record<string, Segment | undefined>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: object;
}

/** Calls to one REST catalog, under the prefix that its configuration gives. */
export class RestClient {
  readonly http: Http;
  readonly url: string;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #tokens: TokenSource | undefined;
  readonly #settings: Renewed<Settings>;

  constructor(url: string, options: ClientOptions) {
    const { warehouse, headers = {}, timeoutMs = TIMEOUT_MS } = options;
    checkText("warehouse", warehouse);
    checkInteger("timeoutMs", timeoutMs, 1);
    this.url = rootOf(checkUrl("The catalog's URL", url));
    this.http = new Http(timeoutMs);
    this.#headers = checkHeaders(headers);
    for (const value of Object.values(headers)) this.http.conceal(value);
    this.#tokens = tokenSource(this.http, this.url, options);
    this.#settings = new Renewed(async () => {
      const url = `${this.url}/v1/config${queryText({ warehouse }, "")}`;
      const reply = await this.#send({ method: "GET", url, headers: {} });
      if (reply.status === 404) {
        throw this.http.failure(reply, "Check the catalog's URL and its warehouse.");
      }
      const { defaults, overrides } = this.http.json(reply) as Record<string, Settings>;
      // The user's URL takes precedence over the server's default, but not over its override.
      return { value: { ...defaults, uri: this.url, ...overrides } };
    });
  }

  /** The server's configuration for this warehouse. */
  settings(options?: RequestOptions): Promise<Settings> {
    return this.#settings.get(options);
  }

  /** Throws only if the request was not sent, or `signal` fired. */
  async call(
    method: HttpRequest["method"],
    path: readonly Segment[],
    { query, headers, json, signal }: CallOptions = {},
  ): Promise<Reply> {
    const settings = await this.settings({ signal });
    const separator = settings["namespace-separator"] ?? "%1F";
    const root = rootOf(checkUrl("The URL that the catalog gives for itself", settings.uri));
    // The prefix is already URL-encoded, and can have several segments.
    const prefix = settings.prefix?.replace(/^\/+|\/+$/g, "") || [];
    const segments = [root, "v1", prefix, path.map((segment) => encode(segment, separator))];
    return this.#send({
      method,
      url: segments.flat().join("/") + queryText(query ?? {}, separator),
      headers: { ...headers, ...(json && { "content-type": "application/json" }) },
      body: json && stringifyExactJson(json),
      signal,
    });
  }

  /** Fetches every page of a listing, and joins the arrays that the pages hold under `member`. */
  async list(path: readonly Segment[], member: string, options: CallOptions): Promise<unknown[]> {
    const items: unknown[] = [];
    const seen = new Set<string>();
    for (let pageToken: unknown = undefined; ;) {
      const query = { ...options.query, pageToken: pageToken as string | undefined };
      const reply = await this.call("GET", path, { ...options, query });
      const page = this.http.json(reply);
      const listed = page[member] ?? [];
      if (!Array.isArray(listed)) throw malformed(reply, `has no list of ${member}`);
      for (const item of listed) items.push(item);
      pageToken = page["next-page-token"];
      if (typeof pageToken !== "string" || pageToken === "") return items;
      if (seen.has(pageToken)) throw malformed(reply, "leads back to an earlier page");
      seen.add(pageToken);
    }
  }

  async #send(request: HttpRequest): Promise<Reply> {
    for (let renewed = false; ; renewed = true) {
      const token = await this.#tokens?.get({ signal: request.signal });
      if (token) this.http.conceal(token);
      const headers = {
        accept: "application/json",
        ...request.headers,
        ...this.#headers,
        ...(token && { authorization: `Bearer ${token}` }),
      };
      const repeatable = request.method === "GET";
      const reply = await sendWithRetries(this.http, { ...request, headers }, { repeatable });
      const refused = reply.status === 401 || reply.status === 419;
      if (!refused || renewed || !this.#tokens?.reject) return reply;
      this.#tokens.reject(token!);
    }
  }
}

/** People give the URL with and without the `/v1` that every path starts with. */
function rootOf(url: string): string {
  return url.replace(/\/+$/, "").replace(/(?<!\/)\/v1$/, "");
}

function encode(segment: Segment, separator: string): string {
  return [segment].flat().map(encodeURIComponent).join(separator);
}

function queryText(query: NonNullable<CallOptions["query"]>, separator: string): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encode(value, separator)}`,
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

function checkHeaders(headers: Readonly<Record<string, string>>): Record<string, string> {
  try {
    if (Object.values(headers).every((value) => typeof value === "string")) {
      return Object.fromEntries(new Headers(headers));
    }
  } catch {
    // The original error is dropped, because it quotes the value, which may be a secret.
  }
  throw new VarveError(
    "INVALID_ARGUMENT",
    "headers must hold valid HTTP names and values, as text.",
  );
}
