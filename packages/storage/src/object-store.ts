/** The options that every request takes. */
export interface RequestOptions {
  /** Cancels the request, which then fails with ABORTED. */
  signal?: AbortSignal;
}

/** The options of `put`. */
export interface PutOptions extends RequestOptions {
  /** Lets `put` return while a crash could still lose the object. It is never seen in part. */
  mayBeLost?: boolean;
}

/** What a store knows about an object, apart from its contents. */
export interface ObjectMeta {
  /** Relative to the store's root, with `/` between segments, and not URI-encoded. */
  readonly path: string;
  readonly size: number;
  /** Milliseconds since the epoch, by the store's clock. */
  readonly lastModified: number;
  /**
   * Changes whenever the object is replaced. Every method must give the same text for one version.
   */
  readonly etag: string;
}

/** The bytes that a read returned, and the object that they came from. */
export interface StoredObject {
  readonly bytes: Uint8Array;
  /** Describes the whole object, also after a ranged read. */
  readonly meta: ObjectMeta;
}

/** Bytes `start` up to but excluding `end`. A range that passes the object's end is cut there. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface ListOptions extends RequestOptions {
  /** Only paths that sort after this one. */
  startAfter?: string;
  /** Leave out what lies in folders below the prefix. */
  shallow?: boolean;
}

/** Whether `putIfAbsent` created the object and, if it did, the object's etag. */
export type PutIfAbsentResult =
  { readonly created: true; readonly etag: string } | { readonly created: false };

/**
 * The storage that a table lives on. Implement it to keep tables somewhere that Varve has no store
 * for, and pass it as the `storage` option. The table's URL must lie under the store's `url`.
 *
 * Every write must be atomic, durable once it resolves, and visible to every later call. Failures
 * are `VarveError`s, and a write that fails may still have taken effect.
 *
 * @example
 * ```ts
 * class LoggingStore extends MemoryStore {
 *   override putIfAbsent(path: string, bytes: Uint8Array, options?: RequestOptions) {
 *     console.log("creating", path);
 *     return super.putIfAbsent(path, bytes, options);
 *   }
 * }
 *
 * await Table.create("memory://orders", { schema: "id long", storage: new LoggingStore() });
 * ```
 */
export interface ObjectStore {
  /** The URL of the store's root, without credentials. */
  readonly url: string;
  /**
   * Set if the store limits how often one object is replaced: the least milliseconds between two
   * writes to a path. Hints for other engines are then written no more often.
   */
  readonly replaceIntervalMs?: number;
  /**
   * Reads a whole object. Resolves to `undefined` if there is none.
   *
   * @example
   * ```ts
   * const object = await store.get("orders/_delta_log/_last_checkpoint");
   * ```
   */
  get(path: string, options?: RequestOptions): Promise<StoredObject | undefined>;
  /**
   * Reads part of an object. Resolves to `undefined` if there is none.
   *
   * @example
   * ```ts
   * const magic = await store.getRange("orders/part-0.parquet", { start: 0, end: 4 });
   * ```
   */
  getRange(
    path: string,
    range: ByteRange,
    options?: RequestOptions,
  ): Promise<StoredObject | undefined>;
  /**
   * Reads an object's size, time and etag. Resolves to `undefined` if there is none.
   *
   * @example
   * ```ts
   * const exists = (await store.head("orders/part-0.parquet")) !== undefined;
   * ```
   */
  head(path: string, options?: RequestOptions): Promise<ObjectMeta | undefined>;
  /**
   * Lists the objects whose path starts with `prefix`, in any order. Folders are not objects.
   *
   * @example
   * ```ts
   * for await (const { path, size } of store.list("orders/_delta_log/")) console.log(path, size);
   * ```
   */
  list(prefix: string, options?: ListOptions): AsyncIterable<ObjectMeta>;
  /**
   * Lists the names of the folders directly inside `folder`, which is empty or ends in a slash. It
   * is optional: without it, a search for tables lists every object.
   *
   * @example
   * ```ts
   * for await (const name of store.listFolders("sales/")) console.log(name); // "orders"
   * ```
   */
  listFolders?(folder: string, options?: RequestOptions): AsyncIterable<string>;
  /**
   * Creates or replaces an object.
   *
   * @example
   * ```ts
   * await store.put("notes.txt", Buffer.from("hello"));
   * ```
   */
  put(path: string, bytes: Uint8Array, options?: PutOptions): Promise<void>;
  /**
   * Creates an object unless it exists. Commits depend on this: of any number of concurrent calls,
   * exactly one must create the object.
   *
   * If the store retries internally, the object that `created: false` reports can be the caller's
   * own. After an error the object may exist, unless the error is STORAGE_DENIED or STORAGE_UNSAFE,
   * or has `details.stored: false`.
   *
   * @example
   * ```ts
   * const { created } = await store.putIfAbsent("owner.txt", Buffer.from("job 7"));
   * ```
   */
  putIfAbsent(
    path: string,
    bytes: Uint8Array,
    options?: RequestOptions,
  ): Promise<PutIfAbsentResult>;
  /**
   * Creates or replaces an object from a stream. Nothing is stored unless `chunks` ends without an
   * error.
   *
   * @example
   * ```ts
   * await store.putStream("orders.csv", createReadStream("./orders.csv"));
   * ```
   */
  putStream(
    path: string,
    chunks: AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void>;
  /**
   * Deletes objects. Deleting one that does not exist succeeds.
   *
   * @example
   * ```ts
   * await store.delete(["notes.txt", "owner.txt"]);
   * ```
   */
  delete(paths: readonly string[], options?: RequestOptions): Promise<void>;
}
