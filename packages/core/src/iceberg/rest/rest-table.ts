import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { type TableIdentifier, tableNotFound } from "../../format/table-identifier.js";
import type { CatalogOutcome, LoadedMetadata, MetadataCommit, TableCatalog } from "../catalog.js";
import { isAnotherTable } from "../catalog.js";
import { metadataFromJson } from "../metadata/metadata-json.js";
import { isRefusal, isSuccess, malformed, type Reply } from "../../runtime/http/http.js";
import type { RestClient } from "./rest-client.js";
import { tablePath } from "./table-path.js";
import { accessFrom, delegationHeaders, type TableAccess } from "./table-access.js";

const IDENTIFYING = ["table-uuid", "current-snapshot-id", "last-updated-ms"];

/** One table of a REST catalog. */
export class RestTable implements TableCatalog {
  readonly #client: RestClient;
  readonly #name: TableIdentifier;
  #token: string | undefined;
  #current: { loaded: LoadedMetadata; identity: string; etag: string | null } | undefined;

  constructor(client: RestClient, name: TableIdentifier, token?: string) {
    this.#token = token;
    this.#client = client;
    this.#name = name;
  }

  /**
   * Where the table lies, and how the catalog says to reach it. `delegate` asks for credentials or
   * for remote signing.
   */
  async access(delegate: boolean, options?: RequestOptions): Promise<TableAccess> {
    this.#token = undefined;
    const reply = await this.#get(delegationHeaders(delegate), options);
    const json = this.#client.http.json(reply);
    const { location } = this.#adopt(reply, json).metadata;
    const access = accessFrom(location, await this.#client.settings(), json);
    this.#token = access.token;
    return access;
  }

  async load(options?: RequestOptions): Promise<LoadedMetadata> {
    const known = this.#current;
    const reply = await this.#get({ ...(known?.etag && { "if-none-match": known.etag }) }, options);
    if (known && reply.status === 304) return known.loaded;
    return this.#adopt(reply, this.#client.http.json(reply));
  }

  async commit(
    base: LoadedMetadata | undefined,
    { requirements, updates }: MetadataCommit,
  ): Promise<CatalogOutcome> {
    const client = this.#client;
    const json = { identifier: this.#name, requirements, updates };
    let reply: Reply;
    try {
      reply = await client.call("POST", tablePath(this.#name), { json, token: this.#token });
    } catch (error) {
      // Without a signal, `call` throws only if the request was not sent.
      return { kind: "refused", error };
    }
    if (isSuccess(reply)) {
      return { kind: "committed", loaded: this.#adopt(reply, client.http.json(reply)) };
    }
    if (reply.status === 409) return { kind: "lost" };
    // A commit to another branch takes our sequence number, which some servers call a bad request.
    if (reply.status === 400 && base && (await this.load()).file !== base.file)
      return { kind: "lost" };
    if (!isRefusal(reply)) {
      return { kind: "unknown", cause: client.http.failure(reply, "") };
    }
    const error =
      reply.status === 404 && base
        ? tableNotFound(client.url, this.#name)
        : client.http.failure(reply);
    return { kind: "refused", error };
  }

  async #get(headers: Record<string, string>, options?: RequestOptions): Promise<Reply> {
    const reply = await this.#client.call("GET", tablePath(this.#name), {
      ...options,
      headers,
      token: this.#token,
    });
    if (reply.status === 404) throw tableNotFound(this.#client.url, this.#name);
    return reply;
  }

  #adopt(reply: Reply, json: Record<string, unknown>): LoadedMetadata {
    const { "metadata-location": file, metadata } = json;
    if (typeof file !== "string") throw malformed(reply, "names no metadata file");
    const known = this.#current?.loaded;
    // The file's name alone is not enough: some catalogs let racing commits overwrite one file.
    const found = Object(metadata) as Record<string, string | number | bigint | undefined>;
    const identity = [file, ...IDENTIFYING.map((key) => found[key])].join(" ");
    const same = known && this.#current?.identity === identity;
    const loaded = same ? known : { file, metadata: metadataFromJson(metadata, file) };
    const moved = known && known.metadata.location !== loaded.metadata.location;
    if (moved || (known && isAnotherTable(known.metadata, loaded.metadata))) {
      throw new VarveError(
        "TABLE_REPLACED",
        `The table was moved or created again, and now lies at ${loaded.metadata.location}. Open it again.`,
      );
    }
    this.#current = { loaded, identity, etag: reply.headers.get("etag") };
    return loaded;
  }
}
