import { randomUUID } from "node:crypto";
import type { CompletedPart } from "@aws-sdk/client-s3";
import type { Upload } from "../cloud/bucket-client.js";
import type { S3Connection } from "./s3-connection.js";

const MARK = "varve-upload";

export async function startMultipart(
  { aws, sdk }: Pick<S3Connection, "aws" | "sdk">,
  object: { Bucket: string; Key: string },
  signal: AbortSignal,
): Promise<Upload> {
  const mark = randomUUID();
  const create = new aws.CreateMultipartUploadCommand({ ...object, Metadata: { [MARK]: mark } });
  const upload = {
    ...object,
    UploadId: (await sdk.send(create, { abortSignal: signal })).UploadId,
  };
  const Parts: CompletedPart[] = [];
  return {
    partsAtOnce: 3,
    async put({ index, bytes }, abortSignal) {
      const PartNumber = index + 1;
      const command = new aws.UploadPartCommand({ ...upload, PartNumber, Body: bytes });
      Parts[index] = { PartNumber, ETag: (await sdk.send(command, { abortSignal })).ETag };
    },
    async complete(abortSignal) {
      const command = new aws.CompleteMultipartUploadCommand({
        ...upload,
        MultipartUpload: { Parts },
      });
      await sdk.send(command, { abortSignal }).catch(async (error: Error) => {
        if (error.name !== "NoSuchUpload") throw error;
        // An earlier try may have completed the upload, and lost its reply.
        const stored = await sdk.send(new aws.HeadObjectCommand(object), { abortSignal });
        if (stored.Metadata?.[MARK] !== mark) throw error;
      });
    },
    async abandon(abortSignal) {
      await sdk.send(new aws.AbortMultipartUploadCommand(upload), { abortSignal });
    },
  };
}
