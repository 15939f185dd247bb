import { randomUUID } from "node:crypto";
import { throwIfAborted } from "#errors";
import { concatBytes } from "./bytes.js";
import type {
  ByteRange,
  ListOptions,
  ObjectMeta,
  ObjectStore,
  PutIfAbsentResult,
  RequestOptions,
  StoredObject,
} from "./object-store.js";
import { checkPath, checkPrefix, checkRange, isListed } from "./paths.js";

/**
 * An `ObjectStore` in this process's memory, for tests and temporary tables. Each instance has its
 * own objects, and copies bytes as they are stored and read.
 *
 * @example
 * ```ts
 * const storage = new MemoryStore();
 * const orders = await Table.create("memory://orders", { schema: "id long", storage });
 * ```
 */
export class MemoryStore implements ObjectStore {
  readonly url: string = "memory://";
  readonly #objects = new Map<string, StoredObject>();

  async get(path: string, options?: RequestOptions): Promise<StoredObject | undefined> {
    const object = this.#find(path, options);
    return object && { bytes: object.bytes.slice(), meta: object.meta };
  }

  async getRange(
    path: string,
    range: ByteRange,
    options?: RequestOptions,
  ): Promise<StoredObject | undefined> {
    checkRange(range);
    const object = this.#find(path, options);
    return object && { bytes: object.bytes.slice(range.start, range.end), meta: object.meta };
  }

  async head(path: string, options?: RequestOptions): Promise<ObjectMeta | undefined> {
    return this.#find(path, options)?.meta;
  }

  async *list(prefix: string, options: ListOptions = {}): AsyncIterable<ObjectMeta> {
    checkPrefix(prefix);
    throwIfAborted(options.signal);
    for (const [path, { meta }] of this.#objects) {
      throwIfAborted(options.signal);
      if (isListed(path, prefix, options)) yield meta;
    }
  }

  async put(path: string, bytes: Uint8Array, options?: RequestOptions): Promise<void> {
    this.#store(path, new Uint8Array(bytes), options);
  }

  async putIfAbsent(
    path: string,
    bytes: Uint8Array,
    options?: RequestOptions,
  ): Promise<PutIfAbsentResult> {
    if (this.#find(path, options)) return { created: false };
    return { created: true, etag: this.#store(path, new Uint8Array(bytes), options) };
  }

  async putStream(
    path: string,
    chunks: AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void> {
    const copies: Uint8Array[] = [];
    for await (const chunk of chunks) {
      throwIfAborted(options?.signal);
      copies.push(new Uint8Array(chunk));
    }
    this.#store(path, concatBytes(copies), options);
  }

  async delete(paths: readonly string[], options?: RequestOptions): Promise<void> {
    paths.forEach(checkPath);
    throwIfAborted(options?.signal);
    for (const path of paths) this.#objects.delete(path);
  }

  #find(path: string, options?: RequestOptions): StoredObject | undefined {
    checkPath(path);
    throwIfAborted(options?.signal);
    return this.#objects.get(path);
  }

  #store(path: string, bytes: Uint8Array, options?: RequestOptions): string {
    checkPath(path);
    throwIfAborted(options?.signal);
    const meta = { path, size: bytes.length, lastModified: Date.now(), etag: randomUUID() };
    this.#objects.set(path, { bytes, meta });
    return meta.etag;
  }
}
