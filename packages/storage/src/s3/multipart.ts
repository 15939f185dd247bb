import { randomUUID } from "node:crypto";
import type { CompletedPart } from "@aws-sdk/client-s3";
import type { Upload } from "../cloud/bucket-client.js";
import { brokenConnection } from "../cloud/http.js";
import type { S3Bucket } from "./s3-bucket.js";

const MARK = "varve-upload";

export async function startMultipart(
  bucket: S3Bucket,
  key: string,
  abortSignal: AbortSignal,
): Promise<Upload> {
  const { aws, encryption } = bucket.connection;
  const mark = randomUUID();
  const start = { ...bucket.object(key), ...encryption.create, Metadata: { [MARK]: mark } };
  const { UploadId } = await bucket.send((sdk) =>
    sdk.send(new aws.CreateMultipartUploadCommand(start), { abortSignal }),
  );
  const upload = { ...bucket.object(key), UploadId };
  const Parts: CompletedPart[] = [];
  let completions = 0;
  return {
    partsAtOnce: 3,
    async put({ index, bytes }, abortSignal) {
      const part = { ...upload, PartNumber: index + 1, Body: bytes };
      const { ETag } = await bucket.send((sdk) =>
        sdk.send(new aws.UploadPartCommand(part), { abortSignal }),
      );
      Parts[index] = { PartNumber: part.PartNumber, ETag };
    },
    async complete(abortSignal) {
      const whole = { ...upload, MultipartUpload: { Parts } };
      const isRepeat = completions++ > 0;
      try {
        await bucket.replace(key, abortSignal, (sdk, condition) =>
          sdk.send(new aws.CompleteMultipartUploadCommand({ ...whole, ...condition }), {
            abortSignal,
          }),
        );
      } catch (error) {
        if ((error as Error).name !== "NoSuchUpload" || !isRepeat) throw error;
        // An earlier try may have completed the upload and lost its reply, or still be at work.
        const stored = await bucket.head(key, abortSignal).catch((cause: Error) => {
          if (cause.name !== "NotFound") throw cause;
        });
        if (stored?.Metadata?.[MARK] !== mark) throw brokenConnection("The upload did not appear.");
      }
    },
    async abandon(abortSignal) {
      await bucket.send((sdk) =>
        sdk.send(new aws.AbortMultipartUploadCommand(upload), { abortSignal }),
      );
    },
  };
}
