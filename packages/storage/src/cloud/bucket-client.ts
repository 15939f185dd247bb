import type { ByteRange, ObjectMeta } from "../object-store.js";

export interface Download {
  readonly meta: ObjectMeta;
  /** Where the body starts in the object. */
  readonly start: number;
  readonly body: AsyncIterable<Uint8Array>;
}

export interface PageRequest {
  readonly prefix: string;
  /** A client may ignore this, because `CloudStore` filters each page again. */
  readonly startAfter: string | undefined;
  readonly shallow: boolean;
  readonly token: string | undefined;
}

export interface Page {
  readonly objects: readonly ObjectMeta[];
  /** In a shallow listing, the keys of the folders below the prefix, each with its final slash. */
  readonly folders: readonly string[];
  readonly token: string | undefined;
}

export interface Part {
  readonly index: number;
  readonly offset: number;
  readonly bytes: Buffer;
  readonly isLast: boolean;
}

/** A multipart upload. The object appears only when all of its parts have been stored. */
export interface Upload {
  readonly partsAtOnce: number;
  put(part: Part, signal: AbortSignal): Promise<void>;
  complete?(signal: AbortSignal): Promise<void>;
  /** Aborts the upload. It is absent where the service discards unfinished uploads by itself. */
  abandon?(signal: AbortSignal): Promise<void>;
}

/** The meaning of a failed request, in terms that are the same for every service. */
export type FailureKind =
  | "missing"
  | "no-bucket"
  | "exists"
  | "bad-range"
  | "denied"
  | "transient"
  | "unsupported"
  | "other";

export interface Failure {
  readonly kind: FailureKind;
  readonly status: number | undefined;
  readonly code: string | undefined;
  readonly message: string;
  /** The Retry-After header. */
  readonly retryAfter?: string;
}

/**
 * The requests to one bucket of one service. Each call makes a single attempt and throws the SDK's
 * own errors, because `Requester` handles retries.
 */
export interface BucketClient {
  /** The same for two clients only if they reach the same bucket at the same endpoint. */
  readonly identity: string;
  readonly keysPerDelete: number;
  /** As in `ObjectStore`. */
  readonly replaceIntervalMs?: number;
  /** Set if all parts of an upload but the last must have one size. */
  readonly needsEqualParts?: boolean;
  /**
   * Set if a change to the bucket can silently end put-if-absent, which is then checked before
   * every use. The text tells the user what to do about it.
   */
  readonly putIfAbsentLapse?: string;
  /** Resolves to `undefined` for a folder, as does `head`. */
  download(
    key: string,
    range: ByteRange | undefined,
    signal: AbortSignal,
  ): Promise<Download | undefined>;
  head(key: string, signal: AbortSignal): Promise<ObjectMeta | undefined>;
  listPage(request: PageRequest, signal: AbortSignal): Promise<Page>;
  /** Stores an object and resolves to its etag. */
  put(key: string, bytes: Buffer, ifAbsent: boolean, signal: AbortSignal): Promise<string>;
  startUpload(key: string, signal: AbortSignal): Promise<Upload>;
  delete(keys: readonly string[], signal: AbortSignal): Promise<void>;
  /** Deletes a folder if it is empty, where folders outlast their files. Resolves to whether it did. */
  deleteEmptyFolder?(key: string, signal: AbortSignal): Promise<boolean>;
  diagnose(error: unknown): Failure;
  /** The credentials to remove from error messages. */
  secrets(): readonly (string | undefined)[];
}
