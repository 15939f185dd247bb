import type { ByteRange, ObjectMeta } from "../object-store.js";

export interface Download {
  readonly meta: ObjectMeta;
  /** Where the body starts in the object. */
  readonly start: number;
  readonly body: AsyncIterable<Uint8Array>;
}

export interface PageRequest {
  readonly prefix: string;
  /** A hint: the store filters the page again. */
  readonly startAfter: string | undefined;
  readonly shallow: boolean;
  readonly token: string | undefined;
}

export interface Page {
  readonly objects: readonly ObjectMeta[];
  readonly token: string | undefined;
}

export interface Part {
  readonly index: number;
  readonly offset: number;
  readonly bytes: Buffer;
  readonly isLast: boolean;
}

/** An object that is sent in parts, and shows only once all of them are there. */
export interface Upload {
  readonly partsAtOnce: number;
  put(part: Part, signal: AbortSignal): Promise<void>;
  complete?(signal: AbortSignal): Promise<void>;
  /** Left out where the service drops abandoned parts by itself. */
  abandon?(signal: AbortSignal): Promise<void>;
}

/** What a service's answer means, whichever service gave it. */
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

/** One bucket of one service. Each call is one try, and throws the SDK's own errors. */
export interface BucketClient {
  /** The same for two clients only if they reach the same bucket at the same endpoint. */
  readonly identity: string;
  readonly keysPerDelete: number;
  /** Resolves to `undefined` for a folder, as does `head`. */
  download(
    key: string,
    range: ByteRange | undefined,
    signal: AbortSignal,
  ): Promise<Download | undefined>;
  head(key: string, signal: AbortSignal): Promise<ObjectMeta | undefined>;
  listPage(request: PageRequest, signal: AbortSignal): Promise<Page>;
  /** Resolves to the etag. */
  put(key: string, bytes: Buffer, ifAbsent: boolean, signal: AbortSignal): Promise<string>;
  startUpload(key: string, signal: AbortSignal): Promise<Upload>;
  delete(keys: readonly string[], signal: AbortSignal): Promise<void>;
  diagnose(error: unknown): Failure;
  /** Text that must never be shown. */
  secrets(): readonly (string | undefined)[];
}
