import { VarveError } from "#errors";
import { checkInteger } from "../options.js";
import { type AuthOptions, type TokenSource, tokenSource } from "./auth.js";
import { Http, type HttpRequest, type Reply } from "./http.js";
import { sendWithRetries } from "./retry.js";
import type { Signer } from "./sigv4.js";

export const DEFAULT_TIMEOUT_MS = 60_000;

/** How to reach a catalog that speaks HTTP. */
export interface HttpOptions extends AuthOptions {
  /** Sent with each request to the catalog, and to its token URL. */
  headers?: Readonly<Record<string, string>>;
  /** How long one request may take. 60 seconds by default. */
  timeoutMs?: number;
}

export const HTTP_OPTIONS = ["token", "oauth", "headers", "timeoutMs"];

/** Sends requests with a catalog's headers, token and signature, and retries where that is safe. */
export class AuthorizedHttp extends Http {
  signer: Signer | undefined;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #tokens: TokenSource | undefined;

  /** `oauth` has the token URL and the scope that this kind of catalog uses by default, if any. */
  constructor(options: HttpOptions, oauth?: { tokenUrl: string; scope: string }) {
    const { headers = {}, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    checkInteger("timeoutMs", timeoutMs, 1);
    super(timeoutMs);
    this.#headers = checkHeaders(headers);
    for (const value of Object.values(headers)) this.conceal(value);
    this.#tokens = oauth && tokenSource(this, { ...oauth, headers: this.#headers }, options);
  }

  /**
   * Throws only if the request was not sent, or its signal fired. `ownToken` is tried before the
   * catalog's token, which takes over when it has expired.
   */
  async call(request: HttpRequest, ownToken?: string): Promise<Reply> {
    if (ownToken) {
      const reply = await this.#sendAs(ownToken, request);
      if (!isUnauthorized(reply)) return reply;
    }
    for (let renewed = false; ; renewed = true) {
      const token = await this.#tokens?.get({ signal: request.signal });
      const reply = await this.#sendAs(token, request);
      if (!isUnauthorized(reply) || renewed || !this.#tokens?.reject) return reply;
      this.#tokens.reject(token!);
    }
  }

  async #sendAs(token: string | undefined, request: HttpRequest): Promise<Reply> {
    if (token) this.conceal(token);
    const headers = {
      accept: "application/json",
      ...request.headers,
      ...this.#headers,
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const complete = { ...request, headers };
    return sendWithRetries(this, (await this.signer?.sign(complete)) ?? complete);
  }
}

function isUnauthorized({ status }: Reply): boolean {
  return status === 401 || status === 419;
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
