import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { AuthorizedHttp } from "../../runtime/http/authorized-http.js";
import {
  checkUrl,
  complaintIn,
  isSuccess,
  malformed,
  type Reply,
} from "../../runtime/http/http.js";
import { type AwsOptions, Signer } from "../../runtime/http/sigv4.js";

interface Options extends AwsOptions {
  readonly endpoint: string | undefined;
  readonly timeoutMs: number | undefined;
}

/** Calls Glue's JSON API. Unlike the SDK, it never repeats a write that may have taken effect. */
export class GlueClient {
  readonly http: AuthorizedHttp;
  readonly #signer: Signer;
  readonly #catalogId: string | undefined;
  readonly #endpoint: string | undefined;

  constructor(url: string, { endpoint, timeoutMs, ...identity }: Options) {
    const [match, catalogId] = /^glue:(?:\/\/(\d{12}(?::[\w/.-]*\w)?)?\/?)?$/i.exec(url) ?? [];
    if (!match) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        "A Glue catalog's URL is glue: for your own account, or glue://ACCOUNT with an account's 12 digits.",
      );
    }
    const given = endpoint ?? (process.env.AWS_ENDPOINT_URL_GLUE || process.env.AWS_ENDPOINT_URL);
    this.#endpoint = given ? checkUrl("Glue's endpoint", given) : undefined;
    this.#catalogId = catalogId;
    this.http = new AuthorizedHttp({ timeoutMs });
    this.http.signer = this.#signer = new Signer(this.http, "glue", identity);
  }

  /** Throws only if the request was not sent, or `signal` fired. */
  async call(action: string, input: object, { signal }: RequestOptions = {}): Promise<Reply> {
    const region = await this.#signer.region();
    const domain = region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    const reply = await this.http.call({
      method: "POST",
      url: this.#endpoint ?? `https://glue.${region}.${domain}/`,
      headers: {
        "content-type": "application/x-amz-json-1.1",
        "x-amz-target": `AWSGlue.${action}`,
      },
      body: JSON.stringify({ CatalogId: this.#catalogId, ...input }),
      repeatable: action.startsWith("Get"),
      signal,
    });
    return { ...reply, request: `Glue's ${action}` };
  }

  /** Resolves to `undefined` if what the call names does not exist. */
  async find<T>(action: string, input: object, options?: RequestOptions): Promise<T | undefined> {
    const reply = await this.call(action, input, options);
    if (failedWith(reply, "EntityNotFoundException")) return undefined;
    return (isSuccess(reply) && reply.text === "" ? {} : this.http.json(reply)) as T;
  }

  /** The names on every page of a listing, or `undefined` if what it lists does not exist. */
  async names(action: string, member: string, input: object, options: RequestOptions) {
    const names: string[] = [];
    const seen = new Set<unknown>();
    for (let NextToken: unknown = undefined; ;) {
      const reply = await this.call(action, { ...input, NextToken }, options);
      if (failedWith(reply, "EntityNotFoundException")) return undefined;
      const page = this.http.json(reply);
      for (const { Name } of (page[member] ?? []) as { Name: string }[]) names.push(Name);
      if (!(NextToken = page.NextToken)) return names;
      if (seen.has(NextToken)) throw malformed(reply, "leads back to an earlier page");
      seen.add(NextToken);
    }
  }
}

export function failedWith(reply: Reply, ...types: string[]): boolean {
  return !isSuccess(reply) && types.includes(complaintIn(reply).type ?? "");
}
