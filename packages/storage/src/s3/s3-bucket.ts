/**
 * Sends requests to a bucket, and adapts them to what its refusals reveal.
 *
 * A bucket may lie in another region, want checksums because it has Object Lock, or have a policy
 * that allows only conditional writes, and our clock may be off. Asking beforehand would need more
 * permissions. Each of these refusals means that the request had no effect, so it is corrected and
 * sent again at once, which does not count as a retry. The correction is kept for later requests.
 */
import { createHash, getFips } from "node:crypto";
import type * as Aws from "@aws-sdk/client-s3";
import { brokenConnection } from "../cloud/http.js";
import type { S3Connection } from "./s3-connection.js";

export type S3Error = Partial<Aws.S3ServiceException> & { code?: string; Region?: string };
type Condition = { IfNoneMatch?: string; IfMatch?: string };

interface Learned {
  region?: string;
  needsChecksums?: boolean;
  needsConditions?: boolean;
}

/** One each for the region, the clock and checksums. */
const MAX_CORRECTIONS = 3;
const REDIRECTS = [301, 307, 400];
const learnedByBucket = new Map<string, Learned>();

export class S3Bucket {
  readonly identity: string;
  /** A directory bucket, of S3 Express One Zone, lacks some of the API. */
  readonly isDirectory: boolean;
  readonly #learned: Learned;
  readonly #clients = new Map<string, Aws.S3Client>();

  constructor(
    readonly connection: S3Connection,
    readonly name: string,
  ) {
    this.identity = `${connection.origin} ${name}`;
    this.isDirectory = name.endsWith("--x-s3");
    this.#learned = learnedByBucket.get(this.identity) ?? {};
    learnedByBucket.set(this.identity, this.#learned);
  }

  /** The parameters of any request for an object's contents or description. */
  object(Key: string) {
    return { Bucket: this.name, Key, ...this.connection.encryption.access };
  }

  async send<T>(request: (sdk: Aws.S3Client) => Promise<T>): Promise<T> {
    for (let corrections = 0; ; corrections++) {
      const { region = this.connection.region, needsChecksums } = this.#learned;
      try {
        return await request(this.#clientIn(region));
      } catch (error) {
        const isCorrected = this.#learn(error as S3Error, { region, needsChecksums });
        if (!isCorrected || corrections === MAX_CORRECTIONS) throw error;
      }
    }
  }

  head(key: string, abortSignal: AbortSignal): Promise<Aws.HeadObjectCommandOutput> {
    const { HeadObjectCommand } = this.connection.aws;
    return this.send((sdk) => sdk.send(new HeadObjectCommand(this.object(key)), { abortSignal }));
  }

  /** Creates or replaces an object, with a condition if the bucket's policy demands one. */
  async replace<T>(
    key: string,
    signal: AbortSignal,
    write: (sdk: Aws.S3Client, condition: Condition) => Promise<T>,
  ): Promise<T> {
    const sendIf = (condition: Condition) => this.send((sdk) => write(sdk, condition));
    let denial: unknown;
    if (!this.#learned.needsConditions) {
      try {
        return await sendIf({});
      } catch (error) {
        if ((error as S3Error).name !== "AccessDenied" || this.connection.isOss) throw error;
        denial = error;
      }
    }
    try {
      const reply = await sendIf({ IfNoneMatch: "*" });
      this.#learned.needsConditions = true;
      return reply;
    } catch (error) {
      if (statusOf(error) === 501) throw denial ?? error;
      if (statusOf(error) !== 412) throw error;
    }
    try {
      return await sendIf({ IfMatch: (await this.head(key, signal)).ETag });
    } catch (error) {
      const isRace =
        statusOf(error) === 412 || /^(NotFound|NoSuchKey)$/.test((error as Error).name);
      throw isRace ? brokenConnection("Another writer changed the object meanwhile.") : error;
    }
  }

  /** Returns whether a request that was sent with `used` would now be sent differently. */
  #learn(error: S3Error, used: Learned): boolean {
    const status = statusOf(error) ?? 0;
    const region = error.$response?.headers?.["x-amz-bucket-region"] ?? error.Region ?? "";
    if (REDIRECTS.includes(status) && /^[a-z0-9-]+$/.test(region) && region !== used.region) {
      this.#learned.region = region;
      return true;
    }
    if (status === 400 && !used.needsChecksums && /Content-?MD5/i.test(error.name! + error.message))
      return (this.#learned.needsChecksums = true);
    // The SDK has set its clock by the reply's.
    const { clockSkewCorrected } = (error.$metadata ?? {}) as { clockSkewCorrected?: boolean };
    return clockSkewCorrected === true && (status === 400 || status === 403);
  }

  #clientIn(region: string): Aws.S3Client {
    let sdk = this.#clients.get(region);
    if (sdk) return sdk;
    sdk = new this.connection.aws.S3Client({ ...this.connection.config, region });
    sdk.middlewareStack.add(
      (next, { commandName }) =>
        (args) => {
          this.#amend(commandName!, args.request as HttpRequest);
          return next(args);
        },
      { step: "build", priority: "low" },
    );
    this.#clients.set(region, sdk);
    return sdk;
  }

  /** Sets the headers that the SDK has no setting for, just before the request is signed. */
  #amend(command: string, { headers, body }: HttpRequest): void {
    if (this.connection.requesterPays) headers["x-amz-request-payer"] = "requester";
    if (this.connection.isOss && headers["if-none-match"]) {
      delete headers["if-none-match"];
      headers["x-oss-forbid-overwrite"] = "true";
    }
    // A batch of deletes needs a checksum, and MD5 is the only kind that every service knows.
    const isBatch = command === "DeleteObjectsCommand" && !this.isDirectory && !getFips();
    const isUpload = command === "PutObjectCommand" || command === "UploadPartCommand";
    if (!isBatch && !(isUpload && this.#learned.needsChecksums)) return;
    delete headers["x-amz-checksum-crc32"];
    delete headers["x-amz-sdk-checksum-algorithm"];
    headers["content-md5"] = createHash("md5").update(body).digest("base64");
  }
}

interface HttpRequest {
  readonly headers: Record<string, string>;
  readonly body: string | Uint8Array;
}

function statusOf(error: unknown): number | undefined {
  return (error as S3Error).$metadata?.httpStatusCode;
}
