import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Settings } from "../../format/vended-storage.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { AuthorizedHttp, type HttpOptions } from "../../runtime/http/authorized-http.js";
import { checkUrl, type HttpRequest, malformed, type Reply } from "../../runtime/http/http.js";
import { Renewed } from "../../runtime/http/renewed.js";
import { AWS_OPTIONS, type AwsOptions, Signer, withS3Identity } from "../../runtime/http/sigv4.js";
import { checkOptions, checkText } from "../../runtime/options.js";

const REGION_IN_HOST =
  /\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:vpce\.)?(?:amazonaws\.com(?:\.cn)?|api\.aws)$/;

export interface ClientOptions extends HttpOptions {
  /** Which of the server's warehouses to use, as the server names them. */
  warehouse?: string;
  /** Signs requests for this AWS service: "s3tables", "glue" or "execute-api". */
  sigv4?: string | (AwsOptions & { service: string });
}

/** A namespace's levels, or one plain segment. */
type Segment = string | readonly string[];

export interface CallOptions extends RequestOptions {
  readonly query?: Readonly<Record<string, Segment | undefined>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: object;
  /** A token that the catalog gave for one table. */
  readonly token?: string;
}

/** Calls to one REST catalog, under the prefix that its configuration gives. */
export class RestClient {
  readonly http: AuthorizedHttp;
  readonly url: string;
  readonly #settings: Renewed<Settings>;

  constructor(url: string, options: ClientOptions & { storage?: object }) {
    const { warehouse, sigv4 } = options;
    checkText("warehouse", warehouse);
    this.url = rootOf(checkUrl("The catalog's URL", url));
    const tokenUrl = `${this.url}/v1/oauth/tokens`;
    this.http = new AuthorizedHttp(options, { tokenUrl, scope: "catalog" });
    if (sigv4 !== undefined) this.http.signer = this.#signer(sigv4, options.storage);
    this.#settings = new Renewed(async () => {
      const url = `${this.url}/v1/config${queryText({ warehouse }, "")}`;
      const reply = await this.http.call({ method: "GET", url, headers: {} });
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
    { query, headers, json, token, signal }: CallOptions = {},
  ): Promise<Reply> {
    const settings = await this.settings({ signal });
    const separator = settings["namespace-separator"] ?? "%1F";
    const root = rootOf(checkUrl("The URL that the catalog gives for itself", settings.uri));
    // The prefix is already URL-encoded, and can have several segments.
    const prefix = settings.prefix?.replace(/^\/+|\/+$/g, "") || [];
    const segments = [root, "v1", prefix, path.map((segment) => encode(segment, separator))];
    return this.http.call(
      {
        method,
        url: segments.flat().join("/") + queryText(query ?? {}, separator),
        headers: { ...headers, ...(json && { "content-type": "application/json" }) },
        body: json && stringifyExactJson(json),
        signal,
      },
      token,
    );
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

  #signer(sigv4: NonNullable<ClientOptions["sigv4"]>, storage: object | undefined): Signer {
    const options = typeof sigv4 === "string" ? { service: sigv4 } : sigv4;
    checkOptions("sigv4", options, ["service", ...AWS_OPTIONS]);
    if (!/^[a-z0-9-]+$/.test(options.service ?? "")) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        'sigv4 must name an AWS service, such as "s3tables".',
      );
    }
    const region = options.region ?? REGION_IN_HOST.exec(new URL(this.url).hostname)?.[1];
    return new Signer(this.http, options.service, withS3Identity({ ...options, region }, storage));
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
