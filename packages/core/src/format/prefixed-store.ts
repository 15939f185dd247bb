import type { ByteRange, ListOptions, ObjectStore, RequestOptions, StorageOptions } from "#storage";
import { openFolder } from "#storage";

/** A bucket whose keys are each reached with the options of their longest prefix. */
export class PrefixedStore implements ObjectStore {
  readonly #longestFirst: readonly string[];
  readonly #optionsFor: (prefix: string) => StorageOptions;
  readonly #stores = new Map<string, Promise<ObjectStore>>();

  /** `prefixes` must include the empty one. */
  constructor(
    readonly url: string,
    prefixes: readonly string[],
    optionsFor: (prefix: string) => StorageOptions,
  ) {
    this.#longestFirst = prefixes.toSorted((a, b) => b.length - a.length);
    this.#optionsFor = optionsFor;
  }

  async get(path: string, options?: RequestOptions) {
    return (await this.#storeOf(path)).get(path, options);
  }

  async getRange(path: string, range: ByteRange, options?: RequestOptions) {
    return (await this.#storeOf(path)).getRange(path, range, options);
  }

  async head(path: string, options?: RequestOptions) {
    return (await this.#storeOf(path)).head(path, options);
  }

  async *list(prefix: string, options?: ListOptions) {
    yield* (await this.#storeOf(prefix)).list(prefix, options);
  }

  async put(path: string, bytes: Uint8Array, options?: RequestOptions) {
    return (await this.#storeOf(path)).put(path, bytes, options);
  }

  async putIfAbsent(path: string, bytes: Uint8Array, options?: RequestOptions) {
    return (await this.#storeOf(path)).putIfAbsent(path, bytes, options);
  }

  async putStream(path: string, chunks: AsyncIterable<Uint8Array>, options?: RequestOptions) {
    return (await this.#storeOf(path)).putStream(path, chunks, options);
  }

  async delete(paths: readonly string[], options?: RequestOptions) {
    for (const prefix of this.#longestFirst) {
      const own = paths.filter((path) => this.#prefixOf(path) === prefix);
      if (own.length > 0) await (await this.#storeOf(prefix)).delete(own, options);
    }
  }

  #prefixOf(path: string): string {
    return this.#longestFirst.find((prefix) => path.startsWith(prefix))!;
  }

  #storeOf(path: string): Promise<ObjectStore> {
    const prefix = this.#prefixOf(path);
    if (!this.#stores.has(prefix)) {
      this.#stores.set(prefix, openFolder(this.url, this.#optionsFor(prefix)));
    }
    return this.#stores.get(prefix)!;
  }
}
