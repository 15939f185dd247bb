import { posix } from "node:path";
import { throwIfAborted, VarveError } from "#errors";
import type {
  ByteRange,
  ListOptions,
  ObjectMeta,
  ObjectStore,
  PutIfAbsentResult,
  RequestOptions,
  StoredObject,
} from "../object-store.js";
import type { RetryOptions } from "../options.js";
import { checkPath, checkPrefix, checkRange, isListed, temporaryName } from "../paths.js";
import type { BucketClient, Page, PageRequest } from "./bucket-client.js";
import { bytesOf } from "./download.js";
import { Requester } from "./requester.js";
import { FIRST_PART_BYTES, PartSender, partsOf } from "./upload-parts.js";

const DELETES_AT_ONCE = 16;

/** The buckets that this process has seen honour put-if-absent. */
const proven = new Set<string>();

/**
 * An `ObjectStore` on a cloud bucket or container. A `BucketClient` makes each service's requests.
 */
export class CloudStore implements ObjectStore {
  readonly url: string;
  readonly replaceIntervalMs: number | undefined;
  readonly #client: BucketClient;
  readonly #requester: Requester;
  #proving: Promise<void> | undefined;

  constructor(url: string, client: BucketClient, options: RetryOptions) {
    this.url = url;
    this.replaceIntervalMs = client.replaceIntervalMs;
    this.#client = client;
    this.#requester = new Requester(url, client, options);
  }

  get(path: string, options?: RequestOptions): Promise<StoredObject | undefined> {
    return this.#read(path, undefined, options);
  }

  async getRange(
    path: string,
    range: ByteRange,
    options?: RequestOptions,
  ): Promise<StoredObject | undefined> {
    checkRange(range);
    if (range.start === range.end) return this.#readNothing(path, options);
    return this.#read(path, range, options);
  }

  async head(key: string, { signal }: RequestOptions = {}): Promise<ObjectMeta | undefined> {
    checkPath(key);
    const send = (signal: AbortSignal) => this.#client.head(key, signal);
    const answers = { missing: () => undefined };
    return this.#requester.run({ verb: "read", key, signal, send, answers });
  }

  async *list(prefix: string, options: ListOptions = {}): AsyncIterable<ObjectMeta> {
    checkPrefix(prefix);
    const { shallow = false, signal } = options;
    // Services sort names by UTF-8 and JavaScript by UTF-16. The two orders agree when one name is
    // ASCII, so only then is `startAfter` passed on.
    const startAfter = /^[ -~]+$/.test(options.startAfter ?? "") ? options.startAfter : undefined;
    for await (const page of this.#pages({ prefix, startAfter, shallow }, signal)) {
      for (const meta of page.objects) {
        throwIfAborted(signal);
        // Consoles and Hadoop mark a folder with an empty object whose name ends in a slash.
        if (!meta.path.endsWith("/") && isListed(meta.path, prefix, options)) yield meta;
      }
    }
  }

  async *listFolders(prefix: string, options?: RequestOptions): AsyncIterable<string> {
    checkPrefix(prefix);
    const request = { prefix, startAfter: undefined, shallow: true };
    for await (const { folders } of this.#pages(request, options?.signal)) {
      yield* folders.map((key) => key.slice(prefix.length, -1)).filter((name) => name !== "");
    }
  }

  async *#pages(request: Omit<PageRequest, "token">, signal?: AbortSignal): AsyncIterable<Page> {
    let token: string | undefined;
    do {
      const send = (signal: AbortSignal) => this.#client.listPage({ ...request, token }, signal);
      const key = request.prefix;
      const page: Page = await this.#requester.run({ verb: "list", key, signal, send });
      yield page;
      token = page.token;
    } while (token);
  }

  async put(key: string, bytes: Uint8Array, options?: RequestOptions): Promise<void> {
    checkPath(key);
    if (bytes.length > FIRST_PART_BYTES) return this.#putParts(key, [bytes], options);
    await this.#requester.run(this.#putRequest(key, bytes, false, options));
  }

  async putIfAbsent(
    key: string,
    bytes: Uint8Array,
    options?: RequestOptions,
  ): Promise<PutIfAbsentResult> {
    checkPath(key);
    throwIfAborted(options?.signal);
    if (!proven.has(this.#client.identity) || this.#client.putIfAbsentLapse) {
      await (this.#proving ??= this.#provePutIfAbsent(key).finally(() => {
        this.#proving = undefined;
      }));
    }
    const etag = await this.#create(key, bytes, options);
    return etag === undefined ? { created: false } : { created: true, etag };
  }

  async putStream(
    key: string,
    chunks: AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void> {
    checkPath(key);
    await this.#putParts(key, chunks, options);
  }

  async delete(paths: readonly string[], { signal }: RequestOptions = {}): Promise<void> {
    paths.forEach(checkPath);
    throwIfAborted(signal);
    let next = 0;
    const deleteSome = async () => {
      while (next < paths.length) {
        const keys = paths.slice(next, (next += this.#client.keysPerDelete));
        const send = (signal: AbortSignal) => this.#client.delete(keys, signal);
        const answers = { missing: () => undefined };
        await this.#requester
          .run({ verb: "delete", key: keys[0], signal, send, answers })
          .catch((error: unknown) => {
            next = paths.length;
            throw error;
          });
      }
    };
    const results = await Promise.allSettled(Array.from({ length: DELETES_AT_ONCE }, deleteSome));
    for (const result of results) if (result.status === "rejected") throw result.reason;
    if (this.#client.deleteEmptyFolder) await this.#deletePartitions(paths, signal);
  }

  /** A partition folder's name holds a value of its rows, so it goes with its last file. */
  async #deletePartitions(deleted: readonly string[], signal?: AbortSignal): Promise<void> {
    const parents = [...new Set(deleted.map((path) => posix.dirname(path)))];
    const folders = parents.filter((key) => posix.basename(key).includes("="));
    const answers = { missing: () => false, exists: () => false };
    const gone: string[] = [];
    while (folders.length > 0) {
      const deleting = folders.splice(0, DELETES_AT_ONCE).map(async (key) => {
        const send = (signal: AbortSignal) => this.#client.deleteEmptyFolder!(key, signal);
        if (await this.#requester.run({ verb: "delete", key, signal, send, answers }))
          gone.push(key);
      });
      await Promise.all(deleting);
    }
    if (gone.length > 0) await this.#deletePartitions(gone, signal);
  }

  async #read(key: string, range: ByteRange | undefined, options?: RequestOptions) {
    checkPath(key);
    return this.#requester.run<StoredObject | undefined>({
      verb: "read",
      key,
      signal: options?.signal,
      send: async (signal, progress) => {
        const download = await this.#client.download(key, range, signal);
        return download && { bytes: await bytesOf(download, range, progress), meta: download.meta };
      },
      answers: { missing: () => undefined, "bad-range": () => this.#readNothing(key, options) },
    });
  }

  async #readNothing(key: string, options?: RequestOptions): Promise<StoredObject | undefined> {
    const meta = await this.head(key, options);
    return meta && { bytes: new Uint8Array(), meta };
  }

  #putRequest(key: string, bytes: Uint8Array, ifAbsent: boolean, options?: RequestOptions) {
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const send = (signal: AbortSignal) => this.#client.put(key, body, ifAbsent, signal);
    return { verb: "write", key, signal: options?.signal, uploadBytes: body.length, send };
  }

  #create(key: string, bytes: Uint8Array, options?: RequestOptions): Promise<string | undefined> {
    return this.#requester.run<string | undefined>({
      ...this.#putRequest(key, bytes, true, options),
      isCommit: true,
      answers: { exists: () => undefined, unsupported: () => Promise.reject(this.#unsafe()) },
    });
  }

  /**
   * Checks that the service honours put-if-absent, by creating a probe object twice. The probe goes
   * beside `key`, where the credentials must allow writing anyway.
   */
  async #provePutIfAbsent(key: string): Promise<void> {
    const probe = key.slice(0, key.lastIndexOf("/") + 1) + temporaryName();
    await this.#create(probe, Uint8Array.of(1));
    try {
      if ((await this.#create(probe, Uint8Array.of(2))) !== undefined) throw this.#unsafe();
      proven.add(this.#client.identity);
    } finally {
      // A writer may lack permission to delete. Vacuum removes a probe that is left behind.
      await this.delete([probe]).catch(() => undefined);
    }
  }

  #unsafe(): VarveError {
    const advice =
      this.#client.putIfAbsentLapse ??
      "Use a service, or a version of it, that has conditional writes; for Google Cloud Storage, use a gs: URL.";
    return new VarveError(
      "STORAGE_UNSAFE",
      `The endpoint of ${this.url} does not honour put-if-absent, so two writers could overwrite each other's commits. Nothing was committed. ${advice}`,
      { details: { path: this.url } },
    );
  }

  async #putParts(
    key: string,
    chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void> {
    throwIfAborted(options?.signal);
    const sender = new PartSender(this.#client, this.#requester, key, options?.signal);
    try {
      for await (const part of partsOf(chunks, this.#client.needsEqualParts)) {
        if (part.isLast && part.index === 0) await this.put(key, part.bytes, options);
        else await sender.send(part);
      }
    } catch (error) {
      await sender.abandon();
      throw error;
    }
  }
}
