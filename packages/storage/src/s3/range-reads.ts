/**
 * Reads ranges of objects. The SDK takes longer to build and sign a request than Node takes to receive
 * a megabyte, and a scan reads many ranges of each file. A signature need not cover `Range`, so the
 * SDK's request for one range is sent again for the next ones. Any reply but the range goes back to
 * the SDK, which knows what to make of it.
 */
import type { IncomingMessage } from "node:http";
import type * as Aws from "@aws-sdk/client-s3";
import { LRUCache } from "lru-cache";
import type { S3Bucket } from "./s3-bucket.js";

const PARTIAL_CONTENT = 206;
const MOST_OBJECTS = 64;
/** Far less than a signature lasts, so that new credentials soon take effect. */
const REUSE_MS = 5000;

export type ObjectReply = Pick<
  Aws.GetObjectCommandOutput,
  "ContentRange" | "ContentLength" | "LastModified" | "ETag"
> & { Body?: unknown };

interface HttpRequest {
  readonly headers: Record<string, string>;
}

interface Handler {
  handle(
    request: HttpRequest,
    options: { abortSignal: AbortSignal },
  ): Promise<{
    response: { statusCode: number; headers: Record<string, string>; body: IncomingMessage };
  }>;
}

export class RangeReads {
  readonly #signed = new LRUCache<string, { handler: Handler; request: HttpRequest }>({
    max: MOST_OBJECTS,
    ttl: REUSE_MS,
  });

  constructor(private readonly bucket: S3Bucket) {}

  /** `range` is the value of the header. */
  async read(key: string, range: string, abortSignal: AbortSignal): Promise<ObjectReply> {
    return (await this.#repeat(key, range, abortSignal)) ?? this.#sign(key, range, abortSignal);
  }

  async #repeat(key: string, range: string, abortSignal: AbortSignal) {
    const signed = this.#signed.get(key);
    if (!signed) return undefined;
    const request = { ...signed.request, headers: { ...signed.request.headers, range } };
    const { response } = await signed.handler.handle(request, { abortSignal }).catch((error) => {
      this.#signed.delete(key);
      throw error;
    });
    const { statusCode, headers, body } = response;
    if (statusCode === PARTIAL_CONTENT) {
      return {
        ContentRange: headers["content-range"],
        LastModified: new Date(headers["last-modified"]),
        ETag: headers.etag,
        Body: body,
      };
    }
    this.#signed.delete(key);
    body.destroy();
    return undefined;
  }

  #sign(key: string, range: string, abortSignal: AbortSignal): Promise<ObjectReply> {
    const { bucket } = this;
    return bucket.send(async (sdk) => {
      let request!: HttpRequest;
      const command = new bucket.connection.aws.GetObjectCommand(bucket.object(key));
      // This step comes after signing.
      command.middlewareStack.add(
        (next) => (args) => {
          request = args.request as HttpRequest;
          request.headers.range = range;
          return next(args);
        },
        { step: "deserialize", priority: "low" },
      );
      const reply = await sdk.send(command, { abortSignal });
      if (reply.$metadata.httpStatusCode === PARTIAL_CONTENT)
        this.#signed.set(key, { handler: sdk.config.requestHandler as Handler, request });
      return reply;
    });
  }
}
