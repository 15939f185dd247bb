import type { S3ServiceException } from "@aws-sdk/client-s3";
import { messageOf } from "#errors";
import type {
  BucketClient,
  Failure,
  FailureKind,
  Page,
  PageRequest,
  Upload,
} from "../cloud/bucket-client.js";
import { bareEtag, extentOf, kindOf } from "../cloud/http.js";
import type { ByteRange, ObjectMeta } from "../object-store.js";
import { startMultipart } from "./multipart.js";
import type { S3Connection } from "./s3-connection.js";

const KINDS = new Map<string | undefined, FailureKind>([
  ["NoSuchBucket", "no-bucket"],
  ["NoSuchUpload", "other"],
  // Another conditional write to the key is under way, and may yet fail.
  ["ConditionalRequestConflict", "transient"],
  ["OperationAborted", "transient"],
  ["InternalError", "transient"],
  ["RequestTimeout", "transient"],
  ["SlowDown", "transient"],
  ["TimeoutError", "transient"],
  ["AccessDenied", "denied"],
  ["CredentialsProviderError", "denied"],
  ["ExpiredToken", "denied"],
  ["InvalidToken", "denied"],
]);

/** A bucket of S3, or of a service that speaks its API. */
export class S3Client implements BucketClient {
  readonly identity: string;
  readonly keysPerDelete = 1000;
  readonly secrets: S3Connection["secrets"];
  readonly #aws: S3Connection["aws"];
  readonly #sdk: S3Connection["sdk"];
  readonly #bucket: string;

  constructor({ aws, sdk, origin, secrets }: S3Connection, bucket: string) {
    this.identity = `${origin} ${bucket}`;
    this.secrets = secrets;
    this.#aws = aws;
    this.#sdk = sdk;
    this.#bucket = bucket;
  }

  async download(Key: string, range: ByteRange | undefined, abortSignal: AbortSignal) {
    const Range = range && `bytes=${range.start}-${range.end - 1}`;
    const command = new this.#aws.GetObjectCommand({ Bucket: this.#bucket, Key, Range });
    const reply = await this.#sdk.send(command, { abortSignal });
    const { start, size } = extentOf(reply.ContentRange, reply.ContentLength);
    return { meta: metaOf(Key, size, reply), start, body: reply.Body as AsyncIterable<Uint8Array> };
  }

  async head(Key: string, abortSignal: AbortSignal): Promise<ObjectMeta> {
    const command = new this.#aws.HeadObjectCommand({ Bucket: this.#bucket, Key });
    const reply = await this.#sdk.send(command, { abortSignal });
    return metaOf(Key, reply.ContentLength!, reply);
  }

  async listPage(request: PageRequest, abortSignal: AbortSignal): Promise<Page> {
    const { prefix, startAfter, shallow, token } = request;
    // A directory bucket lists only whole folders, from their start.
    const wholeFolder = this.#bucket.endsWith("--x-s3");
    const command = new this.#aws.ListObjectsV2Command({
      Bucket: this.#bucket,
      Prefix: wholeFolder ? prefix.slice(0, prefix.lastIndexOf("/") + 1) : prefix,
      StartAfter: !wholeFolder && startAfter?.startsWith(prefix) ? startAfter : undefined,
      Delimiter: shallow ? "/" : undefined,
      ContinuationToken: token,
    });
    const reply = await this.#sdk.send(command, { abortSignal });
    if (reply.IsTruncated && !reply.NextContinuationToken) {
      throw new Error("The listing is cut short, with no token to continue it.");
    }
    const objects = (reply.Contents ?? [])
      .filter(({ Key }) => !Key!.endsWith("/"))
      .map((object) => metaOf(object.Key!, object.Size!, object));
    const folders = (reply.CommonPrefixes ?? []).map(({ Prefix }) => Prefix!);
    return { objects, folders, token: reply.NextContinuationToken };
  }

  async put(Key: string, Body: Buffer, ifAbsent: boolean, abortSignal: AbortSignal) {
    const IfNoneMatch = ifAbsent ? "*" : undefined;
    const command = new this.#aws.PutObjectCommand({
      Bucket: this.#bucket,
      Key,
      Body,
      IfNoneMatch,
    });
    return bareEtag((await this.#sdk.send(command, { abortSignal })).ETag);
  }

  startUpload(Key: string, signal: AbortSignal): Promise<Upload> {
    return startMultipart(
      { aws: this.#aws, sdk: this.#sdk },
      { Bucket: this.#bucket, Key },
      signal,
    );
  }

  async delete(keys: readonly string[], abortSignal: AbortSignal): Promise<void> {
    const Bucket = this.#bucket;
    if (keys.length === 1) {
      await this.#sdk.send(new this.#aws.DeleteObjectCommand({ Bucket, Key: keys[0] }), {
        abortSignal,
      });
      return;
    }
    const Delete = { Objects: keys.map((Key) => ({ Key })), Quiet: true };
    const reply = await this.#sdk.send(new this.#aws.DeleteObjectsCommand({ Bucket, Delete }), {
      abortSignal,
    });
    const failed = reply.Errors?.find(({ Code }) => Code !== "NoSuchKey");
    if (!failed) return;
    throw Object.assign(new Error(`${failed.Key}: ${failed.Message}`), { name: failed.Code });
  }

  diagnose(error: unknown): Failure {
    const { name, $metadata, $response, code: systemCode } = error as S3Error;
    const code = systemCode ?? (name === "Error" ? undefined : name);
    // A body can break off after a status that promised success.
    const status = systemCode ? undefined : $metadata?.httpStatusCode;
    const message = messageOf(error);
    // In a vm context, as under Jest, the SDK does not recognise Node's socket errors and wraps
    // them.
    const isSocketError = message.startsWith("AWS SDK error wrapper for");
    const kind = isSocketError ? "transient" : (KINDS.get(name) ?? kindOf(status, code));
    const retryAfter = $response?.headers?.["retry-after"];
    return { kind, status, code, message, retryAfter };
  }
}

type S3Error = Partial<S3ServiceException> & { code?: string };

function metaOf(path: string, size: number, facts: { LastModified?: Date; ETag?: string }) {
  // Round to seconds, so that the time is the same whether it came from a header or from a listing.
  const lastModified = Math.floor(facts.LastModified!.getTime() / 1000) * 1000;
  return { path, size, lastModified, etag: bareEtag(facts.ETag) };
}
