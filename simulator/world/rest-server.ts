/** An Iceberg REST catalog of one table, which answers `fetch` inside the process. */
import {
  applyUpdates,
  encodeMetadata,
  meetsRequirement,
  metadataFromJson,
  nextTimestamp,
  parseExactJson,
  type MetadataCommit,
  type TableMetadata,
} from "../varve.js";
import type { Network } from "./network.js";
import type { Random } from "./random.js";
import { INJECTED, type CommitWatcher } from "./store.js";

export const CATALOG_URL = "http://127.0.0.1/catalog";

/** What a catalog shows of the metadata that it was given. */
export type MetadataView = (metadata: TableMetadata) => TableMetadata;

/** Nessie keeps history in its own log, and shows one snapshot that has no parent. */
export const currentSnapshotOnly: MetadataView = (metadata) => {
  const isCurrent = (item: { "snapshot-id": bigint }) =>
    item["snapshot-id"] === metadata.refs.main?.["snapshot-id"];
  return {
    ...metadata,
    snapshots: metadata.snapshots
      .filter(isCurrent)
      .map((snapshot) => ({ ...snapshot, "parent-snapshot-id": undefined })),
    "snapshot-log": metadata["snapshot-log"].filter(isCurrent),
  };
};

function reply(status: number, text = "", etag?: string) {
  // A real Response costs more than all the rest of a request.
  return { status, headers: new Headers(etag ? { etag } : {}), text: async () => text };
}

function failure(status: number, message: string) {
  return reply(status, JSON.stringify({ error: { message, code: status } }));
}

export class RestServer {
  #metadata!: TableMetadata;
  #version = 0;
  #body = "";

  constructor(
    private readonly network: Network,
    private readonly random: Random,
    private readonly watchCommit: CommitWatcher,
    private readonly view: MetadataView = (metadata) => metadata,
  ) {}

  /** Takes over the table that this metadata file describes. */
  register(json: string): void {
    this.#store(metadataFromJson(parseExactJson(json), "the first metadata file"));
  }

  fetch(url: string, { method, headers, body }: RequestInit) {
    const path = url.replace(CATALOG_URL, "");
    const onCommitted = method === "POST" ? this.watchCommit() : undefined;
    const apply = () => {
      if (path.startsWith("/v1/config")) return reply(200, '{"defaults":{},"overrides":{}}');
      if (!path.startsWith("/v1/namespaces/")) return failure(404, "No such route");
      if (onCommitted)
        return this.#commit(parseExactJson(body as string) as MetadataCommit, onCommitted);
      const known = (headers as Record<string, string>)["if-none-match"];
      return known === this.#etag ? reply(304) : reply(200, this.#body, this.#etag);
    };
    const fail = (mayHaveEffect: boolean) => {
      const status = this.random.pick([0, 500, 502, 503, 504, ...(mayHaveEffect ? [] : [429])]);
      if (status === 0) throw new TypeError(INJECTED);
      return failure(status, INJECTED);
    };
    return this.network.send({
      name: `${method} ${path}`,
      isCommit: method === "POST",
      apply,
      fail,
    });
  }

  get #etag(): string {
    return `"${this.#version}"`;
  }

  #commit({ requirements, updates }: MetadataCommit, onCommitted: ReturnType<CommitWatcher>) {
    const base = this.#metadata;
    if (!requirements.every((requirement) => meetsRequirement(base, requirement))) {
      return failure(409, "A requirement failed");
    }
    const known = new Set(base.snapshots.map((snapshot) => snapshot["snapshot-id"]));
    for (const update of updates) {
      if (update.action === "add-snapshot") {
        known.add(update.snapshot["snapshot-id"]);
        const isTaken = update.snapshot["sequence-number"]! <= base["last-sequence-number"];
        if (isTaken) return failure(400, "The sequence number is taken");
        const hasFreeIds = (update.snapshot["first-row-id"] ?? -1) >= (base["next-row-id"] ?? -1);
        if (!hasFreeIds) return failure(400, "The row ids are taken");
      } else if (update.action === "set-snapshot-ref" && !known.has(update["snapshot-id"])) {
        return failure(400, "There is no such snapshot");
      }
    }
    onCommitted(...this.#store(applyUpdates(base, updates, nextTimestamp(base))));
    return reply(200, this.#body, this.#etag);
  }

  #store(metadata: TableMetadata): [path: string, json: string] {
    this.#metadata = this.view(metadata);
    const path = `${metadata.location}/metadata/v${++this.#version}.metadata.json`;
    const json = Buffer.from(encodeMetadata(this.#metadata)).toString();
    this.#body = `{"metadata-location":"${path}","metadata":${json}}`;
    return [path.replace("memory://", ""), json];
  }
}
