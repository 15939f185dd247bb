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
import { RangeReads } from "./range-reads.js";
import { S3Bucket, type S3Error } from "./s3-bucket.js";
import type { S3Connection } from "./s3-connection.js";

const KINDS = new Map<string | undefined, FailureKind>([
  ["NoSuchBucket", "no-bucket"],
  ["NoSuchUpload", "other"],
  // OSS says this where it was told not to overwrite.
  ["FileAlreadyExists", "exists"],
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

const R2_ENDPOINT = /\.r2\.cloudflarestorage\.com$/;
const OSS_LAPSE =
  "OSS cannot forbid overwriting in a bucket that has, or once had, versioning. Use another bucket, or an Iceberg table in a catalog.";

/** A bucket of S3, or of a service that speaks its API. */
export class S3Client implements BucketClient {
  readonly identity: string;
  readonly keysPerDelete = 1000;
  readonly replaceIntervalMs: number | undefined;
  readonly needsEqualParts: boolean;
  readonly putIfAbsentLapse: string | undefined;
  readonly secrets: S3Connection["secrets"];
  readonly #aws: S3Connection["aws"];
  readonly #bucket: S3Bucket;
  readonly #ranges: RangeReads | undefined;

  constructor(connection: S3Connection, bucket: string) {
    this.#aws = connection.aws;
    this.#bucket = new S3Bucket(connection, bucket);
    this.#ranges = connection.signsRemotely ? undefined : new RangeReads(this.#bucket);
    this.identity = this.#bucket.identity;
    this.secrets = connection.secrets;
    const isR2 = R2_ENDPOINT.test(connection.origin);
    this.replaceIntervalMs = isR2 ? 1000 : undefined;
    this.needsEqualParts = isR2;
    this.putIfAbsentLapse = connection.isOss ? OSS_LAPSE : undefined;
  }

  async download(key: string, range: ByteRange | undefined, abortSignal: AbortSignal) {
    const Range = range && `bytes=${range.start}-${range.end - 1}`;
    const command = () => new this.#aws.GetObjectCommand({ ...this.#bucket.object(key), Range });
    const reply = await (Range && this.#ranges
      ? this.#ranges.read(key, Range, abortSignal)
      : this.#bucket.send((sdk) => sdk.send(command(), { abortSignal })));
    const { start, size } = extentOf(reply.ContentRange, reply.ContentLength);
    return { meta: metaOf(key, size, reply), start, body: reply.Body as AsyncIterable<Uint8Array> };
  }

  async head(key: string, abortSignal: AbortSignal): Promise<ObjectMeta> {
    const reply = await this.#bucket.head(key, abortSignal);
    return metaOf(key, reply.ContentLength!, reply);
  }

  async listPage(request: PageRequest, abortSignal: AbortSignal): Promise<Page> {
    const { prefix, startAfter, shallow, token } = request;
    // A directory bucket lists only whole folders, from their start.
    const wholeFolder = this.#bucket.isDirectory;
    const command = new this.#aws.ListObjectsV2Command({
      Bucket: this.#bucket.name,
      Prefix: wholeFolder ? prefix.slice(0, prefix.lastIndexOf("/") + 1) : prefix,
      StartAfter: !wholeFolder && startAfter?.startsWith(prefix) ? startAfter : undefined,
      Delimiter: shallow ? "/" : undefined,
      ContinuationToken: token,
    });
    const reply = await this.#bucket.send((sdk) => sdk.send(command, { abortSignal }));
    if (reply.IsTruncated && !reply.NextContinuationToken) {
      throw new Error("The listing is cut short, with no token to continue it.");
    }
    const objects = (reply.Contents ?? [])
      .filter(({ Key }) => !Key!.endsWith("/"))
      .map((object) => metaOf(object.Key!, object.Size!, object));
    const folders = (reply.CommonPrefixes ?? []).map(({ Prefix }) => Prefix!);
    return { objects, folders, token: reply.NextContinuationToken };
  }

  async put(key: string, Body: Buffer, ifAbsent: boolean, abortSignal: AbortSignal) {
    const bucket = this.#bucket;
    const object = { ...bucket.object(key), ...bucket.connection.encryption.create, Body };
    const command = (condition: object) =>
      new this.#aws.PutObjectCommand({ ...object, ...condition });
    const reply = await (ifAbsent
      ? bucket.send((sdk) => sdk.send(command({ IfNoneMatch: "*" }), { abortSignal }))
      : bucket.replace(key, abortSignal, (sdk, condition) =>
          sdk.send(command(condition), { abortSignal }),
        ));
    return bareEtag(reply.ETag);
  }

  startUpload(key: string, signal: AbortSignal): Promise<Upload> {
    return startMultipart(this.#bucket, key, signal);
  }

  async delete(keys: readonly string[], abortSignal: AbortSignal): Promise<void> {
    const Bucket = this.#bucket.name;
    if (keys.length === 1) {
      const command = new this.#aws.DeleteObjectCommand({ Bucket, Key: keys[0] });
      await this.#bucket.send((sdk) => sdk.send(command, { abortSignal }));
      return;
    }
    const Delete = { Objects: keys.map((Key) => ({ Key })), Quiet: true };
    const command = new this.#aws.DeleteObjectsCommand({ Bucket, Delete });
    const reply = await this.#bucket.send((sdk) => sdk.send(command, { abortSignal }));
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

function metaOf(path: string, size: number, facts: { LastModified?: Date; ETag?: string }) {
  // Round to seconds, so that the time is the same whether it came from a header or from a listing.
  const lastModified = Math.floor(facts.LastModified!.getTime() / 1000) * 1000;
  return { path, size, lastModified, etag: bareEtag(facts.ETag) };
}
