import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { TableIdentifier } from "../../format/table-identifier.js";
import { AuthorizedHttp, type HttpOptions } from "../../runtime/http/authorized-http.js";
import { checkUrl, type HttpRequest, malformed, type Reply } from "../../runtime/http/http.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";

const API = "/api/2.1/unity-catalog";

interface CallOptions extends RequestOptions {
  readonly query?: Readonly<Record<string, string>>;
  readonly json?: object;
  readonly repeatable?: boolean;
}

/** Calls Unity Catalog: its general API for names, and its Delta API for commits. */
export class UnityClient {
  readonly url: string;
  readonly http: AuthorizedHttp;
  readonly #root: string;

  constructor(url: string, options: HttpOptions) {
    const given = checkUrl("After unity+, the catalog's URL", url.slice("unity+".length));
    const server = given.replace(/\/+$/, "").replace(API, "");
    this.url = `unity+${server}`;
    this.#root = server + API;
    this.http = new AuthorizedHttp(options, {
      tokenUrl: `${server}/oidc/v1/token`,
      scope: "all-apis",
    });
  }

  /** Throws only if the request was not sent, or `signal` fired. */
  call(
    method: HttpRequest["method"],
    path: readonly string[],
    options: CallOptions = {},
  ): Promise<Reply> {
    const { query, json, signal, repeatable } = options;
    const search = query ? `?${new URLSearchParams(query).toString()}` : "";
    return this.http.call({
      ...{ method, signal, repeatable },
      url: [this.#root, ...path.map(encodeURIComponent)].join("/") + search,
      headers: { ...(json && { "content-type": "application/json" }) },
      body: json && stringifyExactJson(json),
    });
  }

  /** The names on every page of a listing, or `undefined` if what it lists does not exist. */
  async names(kind: string, query: Record<string, string>, options: RequestOptions) {
    const names: string[] = [];
    const seen = new Set<string>();
    for (let page = {}; ;) {
      const reply = await this.call("GET", [kind], { ...options, query: { ...query, ...page } });
      if (reply.status === 404 && kind !== "catalogs") return undefined;
      const { [kind]: listed, next_page_token: token } = this.http.json(reply);
      for (const { name } of (listed ?? []) as { name: string }[]) names.push(name);
      if (typeof token !== "string" || token === "") return names;
      if (seen.has(token)) throw malformed(reply, "leads back to an earlier page");
      seen.add(token);
      page = { page_token: token };
    }
  }
}

export function schemaOf(namespace: readonly string[]): {
  catalog_name: string;
  schema_name: string;
} {
  if (namespace.length === 2) return { catalog_name: namespace[0], schema_name: namespace[1] };
  throw new VarveError(
    "INVALID_ARGUMENT",
    `In Unity Catalog a table is CATALOG.SCHEMA.TABLE, and ${namespace.join(".")} is not CATALOG.SCHEMA.`,
  );
}

/** The API joins the parts of a name with dots, so a dot inside one would name something else. */
export function fullName(parts: readonly string[]): string {
  if (!parts.some((part) => /[./]/.test(part))) return parts.join(".");
  throw new VarveError("INVALID_ARGUMENT", "A name in Unity Catalog cannot hold a dot or a slash.");
}

export function deltaSchemaPath(namespace: readonly string[]): string[] {
  const { catalog_name, schema_name } = schemaOf(namespace);
  return ["delta", "v1", "catalogs", catalog_name, "schemas", schema_name];
}

export function deltaTablePath({ namespace, name }: TableIdentifier): string[] {
  return [...deltaSchemaPath(namespace), "tables", name];
}
