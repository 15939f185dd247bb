export interface RequestOptions {
  signal?: AbortSignal;
}

export interface ObjectMeta {
  /** Relative to the store's root, with `/` between segments, and not URI-encoded. */
  readonly path: string;
  readonly size: number;
  /** Milliseconds since the epoch, by the store's clock. */
  readonly lastModified: number;
  /** Differs whenever the object is replaced. Every call spells it the same way. */
  readonly etag: string;
}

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

export type PutIfAbsentResult =
  { readonly created: true; readonly etag: string } | { readonly created: false };

/**
 * Flat storage of whole objects. A write is atomic, durable once it resolves, and seen by every
 * later call. Failures are VarveErrors; a write that fails may still have taken effect.
 */
export interface ObjectStore {
  /** The URL of the store's root, without credentials. */
  readonly url: string;
  /** Resolves to `undefined` where there is no such object, as do `getRange` and `head`. */
  get(path: string, options?: RequestOptions): Promise<StoredObject | undefined>;
  getRange(
    path: string,
    range: ByteRange,
    options?: RequestOptions,
  ): Promise<StoredObject | undefined>;
  head(path: string, options?: RequestOptions): Promise<ObjectMeta | undefined>;
  /** The objects whose path starts with `prefix`, in no particular order. Folders are not objects. */
  list(prefix: string, options?: ListOptions): AsyncIterable<ObjectMeta>;
  put(path: string, bytes: Uint8Array, options?: RequestOptions): Promise<void>;
  /**
   * Of any number of racing calls, one creates the object. After a retry inside the store, the
   * object that `created: false` reports can be the caller's own. After an error the object may
   * exist, unless the error is STORAGE_DENIED or STORAGE_UNSAFE, or has `details.stored: false`.
   */
  putIfAbsent(
    path: string,
    bytes: Uint8Array,
    options?: RequestOptions,
  ): Promise<PutIfAbsentResult>;
  /** Nothing appears at `path` unless `chunks` ends without an error. */
  putStream(
    path: string,
    chunks: AsyncIterable<Uint8Array>,
    options?: RequestOptions,
  ): Promise<void>;
  /** Deleting what is not there succeeds. */
  delete(paths: readonly string[], options?: RequestOptions): Promise<void>;
}
