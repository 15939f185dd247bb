import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { checkOptions, checkText } from "../options.js";
import { checkUrl, type Http, isTransient, isSuccess, malformed } from "./http.js";
import { type Lease, Renewed } from "./renewed.js";
import { sendWithRetries } from "./retry.js";

/** OAuth2 client credentials. */
export interface OAuthOptions {
  clientId: string;
  clientSecret: string;
  /** By default, the catalog's own: `v1/oauth/tokens`, or `oidc/v1/token` for Unity Catalog. */
  tokenUrl?: string;
  /** By default "catalog", or "all-apis" for Unity Catalog. */
  scope?: string;
}

/** How to authenticate. Give either `token` or `oauth`, or neither. */
export interface AuthOptions {
  /** A bearer token, or a function that is asked for one before each request. */
  token?: string | (() => string | Promise<string>);
  oauth?: OAuthOptions;
}

export interface TokenSource {
  get(options?: RequestOptions): Promise<string>;
  /** Discards a token that the server refused. It is absent if no other token can be fetched. */
  reject?(token: string): void;
}

interface TokenRequestDefaults {
  readonly tokenUrl: string;
  readonly scope: string;
  readonly headers: Readonly<Record<string, string>>;
}

export function tokenSource(
  http: Http,
  defaults: TokenRequestDefaults,
  { token, oauth }: AuthOptions,
): TokenSource | undefined {
  if (token !== undefined && oauth !== undefined) {
    throw new VarveError("INVALID_ARGUMENT", "Give the catalog either token or oauth, not both.");
  }
  if (oauth !== undefined) return clientCredentials(http, defaults, oauth);
  if (token === undefined) return undefined;
  if (typeof token === "function") {
    return { get: async () => checkToken(await token()), reject: () => undefined };
  }
  const fixed = checkToken(token);
  return { get: async () => fixed };
}

/** Trims a token and checks it. One that was read from a file often ends in a newline. */
function checkToken(token: unknown): string {
  if (typeof token === "string" && /^[!-~]+$/.test(token.trim())) return token.trim();
  throw new VarveError(
    "INVALID_ARGUMENT",
    'The catalog\'s token must be one word of printable ASCII, without "Bearer" before it.',
  );
}

function clientCredentials(
  http: Http,
  defaults: TokenRequestDefaults,
  oauth: OAuthOptions,
): TokenSource {
  checkOptions("oauth", oauth, ["clientId", "clientSecret", "tokenUrl", "scope"]);
  const { clientId, clientSecret, tokenUrl = defaults.tokenUrl, scope = defaults.scope } = oauth;
  if (typeof clientId !== "string" || typeof clientSecret !== "string") {
    throw new VarveError("INVALID_ARGUMENT", "oauth needs clientId and clientSecret, as text.");
  }
  checkText("oauth.scope", scope);
  http.conceal(clientSecret);
  const form = { client_id: clientId, client_secret: clientSecret, scope };
  const request = {
    method: "POST",
    url: checkUrl("oauth.tokenUrl", tokenUrl),
    headers: {
      accept: "application/json",
      ...defaults.headers,
      "content-type": "application/x-www-form-urlencoded",
    },
    repeatable: true,
    body: new URLSearchParams({ grant_type: "client_credentials", ...form }).toString(),
  } as const;
  return new Renewed(async (): Promise<Lease<string>> => {
    const reply = await sendWithRetries(http, request);
    if (!isSuccess(reply) && !isTransient(reply)) {
      throw http.failure(reply, "Check the OAuth client's id, secret, scope and token URL.");
    }
    const { access_token: token, expires_in: seconds } = http.json(reply);
    if (typeof token !== "string") throw malformed(reply, "has no access_token");
    const lifetime = Number(seconds ?? Infinity) * 1000;
    return { value: checkToken(token), expiresAt: Date.now() + lifetime };
  });
}
