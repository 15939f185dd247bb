import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { CommitRatifier, CommitSummary, StagedCommit } from "../../delta/commit/ratifier.js";
import { STAGED_FOLDER } from "../../delta/log/log-paths.js";
import { type TableIdentifier, tableNotFound } from "../../format/table-identifier.js";
import { isRefusal, isSuccess, malformed, type Reply } from "../../runtime/http/http.js";
import { COMMITTED, LOST, refused } from "../driver-support.js";
import { updatesOf } from "./delta-wire.js";
import { deltaTablePath, type UnityClient } from "./unity-client.js";

interface LoadedTable {
  readonly metadata: { readonly "table-uuid": string };
  readonly "latest-table-version": number;
  readonly "allowed-maintenance-operations"?: readonly string[];
  readonly commits?: readonly {
    readonly version: number;
    readonly "file-name": string;
    readonly "file-size": number;
    readonly "file-modification-timestamp": number;
  }[];
}

/** Our vacuum cleans up the log as well as the data files. */
const PERMISSIONS = {
  optimize: ["DATA_REORGANIZATION"],
  vacuum: ["DATA_CLEANUP", "METADATA_CLEANUP"],
};

/** Unity Catalog's side of one managed table. Every update asserts the table's id. */
export class UnityRatifier implements CommitRatifier {
  readonly #client: UnityClient;
  readonly #table: TableIdentifier;
  readonly #id: string;

  constructor(client: UnityClient, table: TableIdentifier, id: string) {
    this.#client = client;
    this.#table = table;
    this.#id = id;
  }

  async getCommits(options: RequestOptions) {
    const loaded = await this.#load(options);
    const commits = (loaded.commits ?? []).map((commit) => ({
      version: commit.version,
      path: STAGED_FOLDER + commit["file-name"],
      size: commit["file-size"],
      lastModified: commit["file-modification-timestamp"],
    }));
    return { latestVersion: loaded["latest-table-version"], commits };
  }

  async ratify({ version, path, size, lastModified }: StagedCommit, summary: CommitSummary) {
    const commit = {
      ...{ version, timestamp: summary.timestamp, "file-name": path.slice(STAGED_FOLDER.length) },
      ...{ "file-size": size, "file-modification-timestamp": lastModified },
    };
    let reply: Reply;
    try {
      reply = await this.#update([...updatesOf(summary), { action: "add-commit", commit }]);
    } catch (error) {
      return refused(error);
    }
    if (isSuccess(reply)) return COMMITTED;
    if (reply.status === 409) return LOST;
    if (reply.status === 404) return refused(tableNotFound(this.#client.url, this.#table));
    if (isRefusal(reply)) return refused(this.#client.http.failure(reply));
    throw this.#client.http.failure(reply, "");
  }

  async markPublished(version: number, options: RequestOptions) {
    const update = { action: "set-latest-backfilled-version", "latest-published-version": version };
    const reply = await this.#update([update], { ...options, repeatable: true });
    if (!isSuccess(reply)) throw this.#client.http.failure(reply);
  }

  async permits(operation: "optimize" | "vacuum", options: RequestOptions) {
    const allowed = (await this.#load(options))["allowed-maintenance-operations"] ?? [];
    return PERMISSIONS[operation].every((permission) => allowed.includes(permission));
  }

  #update(updates: object[], options?: RequestOptions & { repeatable: boolean }): Promise<Reply> {
    const json = { requirements: [{ type: "assert-table-uuid", uuid: this.#id }], updates };
    return this.#client.call("POST", deltaTablePath(this.#table), { ...options, json });
  }

  async #load(options: RequestOptions): Promise<LoadedTable> {
    const { http, url } = this.#client;
    const reply = await this.#client.call("GET", deltaTablePath(this.#table), options);
    if (reply.status === 404 && !reply.text.includes("NoSuch")) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `The catalog at ${url} lacks Unity Catalog's Delta API, which catalog-managed tables need. Upgrade the server.`,
      );
    }
    const loaded = reply.status === 404 ? undefined : (http.json(reply) as unknown as LoadedTable);
    if (loaded?.metadata["table-uuid"] !== this.#id) throw tableNotFound(url, this.#table);
    if (Number.isSafeInteger(loaded["latest-table-version"])) return loaded;
    throw malformed(reply, "has no latest-table-version");
  }
}
