import { once } from "node:events";
import type { IncomingHttpHeaders } from "node:http";
import { addAbortSignal } from "node:stream";
import type { Bucket, FileMetadata } from "@google-cloud/storage";
import { messageOf } from "#errors";
import type { BucketClient, Failure, Page, PageRequest, Upload } from "../cloud/bucket-client.js";
import { extentOf, kindOf } from "../cloud/http.js";
import type { ByteRange, ObjectMeta } from "../object-store.js";
import type { GcsConnection } from "./gcs-connection.js";
import { resumableUpload } from "./resumable-upload.js";

/** The SDK's checksum validation is off: it is slow, and on a mismatch it deletes even a commit. */
const RAW = { validation: false, contentType: "application/octet-stream" } as const;

interface Reply {
  statusCode: number;
  headers: IncomingHttpHeaders;
}

/** A bucket of Google Cloud Storage. An object's generation serves as its etag. */
export class GcsClient implements BucketClient {
  readonly identity: string;
  readonly keysPerDelete = 1;
  readonly replaceIntervalMs = 1000;
  readonly #bucket: Bucket;
  readonly secrets: GcsConnection["secrets"];

  constructor({ storage, secrets }: GcsConnection, bucket: string) {
    this.identity = `${storage.apiEndpoint} ${bucket}`;
    this.#bucket = storage.bucket(bucket);
    this.secrets = secrets;
  }

  async download(key: string, range: ByteRange | undefined, signal: AbortSignal) {
    const bounds = range && { start: range.start, end: range.end - 1 };
    const options = { ...bounds, validation: false, decompress: false } as const;
    const body = addAbortSignal(signal, this.#bucket.file(key).createReadStream(options));
    const replied = once(body, "response") as Promise<[Reply]>;
    // The request starts at the first read.
    body.read(0);
    const [{ statusCode, headers }] = await replied;
    if (statusCode >= 300) await body.toArray();
    const length = headers["content-length"] ?? headers["x-goog-stored-content-length"];
    const { start, size } = extentOf(headers["content-range"], Number(length));
    const generation = headers["x-goog-generation"] as string | undefined;
    const meta = metaOf(key, { size, generation, updated: headers["last-modified"] });
    return { meta, start, body };
  }

  async head(key: string): Promise<ObjectMeta> {
    const [metadata] = await this.#bucket.file(key).getMetadata();
    return metaOf(key, metadata);
  }

  async listPage({ prefix, startAfter, shallow, token }: PageRequest): Promise<Page> {
    const [files, next, reply] = await this.#bucket.getFiles({
      prefix,
      autoPaginate: false,
      ...(startAfter && { startOffset: startAfter }),
      ...(shallow && { delimiter: "/" }),
      ...(token && { pageToken: token }),
    });
    const objects = files.map(({ name, metadata }) => metaOf(name, metadata));
    const folders = (reply as { prefixes?: string[] } | undefined)?.prefixes ?? [];
    return { objects, folders, token: (next as { pageToken?: string } | null)?.pageToken };
  }

  async put(key: string, bytes: Buffer, ifAbsent: boolean): Promise<string> {
    const file = this.#bucket.file(key);
    const preconditionOpts = ifAbsent ? { ifGenerationMatch: 0 } : undefined;
    await file.save(bytes, { ...RAW, resumable: false, preconditionOpts });
    return metaOf(key, file.metadata).etag;
  }

  async startUpload(key: string): Promise<Upload> {
    const file = this.#bucket.file(key);
    const [uri] = await file.createResumableUpload({ metadata: { contentType: RAW.contentType } });
    return resumableUpload(uri);
  }

  async delete([key]: readonly string[]): Promise<void> {
    await this.#bucket.file(key).delete();
  }

  diagnose(error: unknown): Failure {
    const { code: either, response } = error as GcsError;
    const status = typeof either === "number" ? either : response?.status;
    const code = typeof either === "string" && status === undefined ? either : undefined;
    const message = messageIn(messageOf(error));
    const failure = { status, code, message, retryAfter: response?.headers?.["retry-after"] };
    if (status === 404 && /specified bucket/i.test(message))
      return { ...failure, kind: "no-bucket" };
    if (/default credentials|invalid_grant/.test(message)) return { ...failure, kind: "denied" };
    return { ...failure, kind: kindOf(status, code) };
  }
}

interface GcsError {
  code?: number | string;
  response?: { status?: number; headers?: IncomingHttpHeaders };
}

/** A failed download has the reply's whole JSON body as its message. */
function messageIn(text: string): string {
  return /"message":\s*"((?:[^"\\]|\\.)*)"/.exec(text)?.[1] ?? text;
}

function metaOf(path: string, { size, generation, updated }: FileMetadata): ObjectMeta {
  if (!generation) throw new Error("The reply has no generation.");
  // Round to seconds, so that the time is the same whether it came from a header or from metadata.
  const lastModified = Math.floor(Date.parse(updated!) / 1000) * 1000;
  return { path, size: Number(size), lastModified, etag: String(generation) };
}
