import type * as Aws from "@aws-sdk/client-s3";
import {
  checkEndpoint,
  fromEnvironment,
  invalidOption,
  refuseConflictingCredentials,
} from "../cloud/check-options.js";
import { loadS3 } from "../cloud/load-sdks.js";
import type { S3Options } from "../options.js";
import { remoteSigning } from "./remote-signing.js";

/** With no region configured, the first reply redirects to the bucket's. */
const FIRST_REGION = "us-east-1";

export interface S3Connection {
  readonly aws: typeof Aws;
  readonly sdk: Aws.S3Client;
  /** Identifies the endpoint: its URL, or else the profile that determines it. */
  readonly origin: string;
  readonly secrets: () => (string | undefined)[];
}

export async function connectS3(options: S3Options): Promise<S3Connection> {
  refuseConflictingCredentials("s3", options, ["credentials", "profile", "anonymous", "sign"]);
  const { credentials, profile, anonymous, sign } = options;
  if (
    typeof credentials === "object" &&
    !(credentials.accessKeyId && credentials.secretAccessKey)
  ) {
    throw invalidOption("storage.s3.credentials needs an accessKeyId and a secretAccessKey.");
  }
  const given = options.endpoint ?? fromEnvironment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
  const endpoint = given && checkEndpoint("S3", given);
  let keys = typeof credentials === "object" ? credentials : undefined;
  const config: Aws.S3ClientConfig = {
    endpoint,
    profile,
    region: options.region ?? fromEnvironment("AWS_REGION", "AWS_DEFAULT_REGION"),
    // The SDK adds fields to the object that it is given.
    credentials:
      typeof credentials === "function"
        ? async () => ({ ...(keys = await credentials()) })
        : credentials && { ...credentials },
    forcePathStyle: options.forcePathStyle ?? endpoint !== undefined,
    followRegionRedirects: true,
    maxAttempts: 1,
    // Many compatible services reject the checksums that the SDK would add to every request.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    ...(sign && remoteSigning(sign)),
    ...(anonymous && {
      credentials: { accessKeyId: "", secretAccessKey: "" },
      signer: { sign: async (request) => request },
    }),
  };
  // This warning tells users to upgrade Node for future SDK releases, which Varve does not use.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const aws = await loadS3();
  const sdk = new aws.S3Client(config);
  const region = await sdk.config.region().catch(() => undefined);
  return {
    aws,
    sdk: region ? sdk : new aws.S3Client({ ...config, region: FIRST_REGION }),
    origin: endpoint ?? `profile ${profile ?? process.env.AWS_PROFILE ?? ""}`,
    secrets: () => [
      keys?.secretAccessKey,
      keys?.sessionToken,
      process.env.AWS_SECRET_ACCESS_KEY,
      process.env.AWS_SESSION_TOKEN,
    ],
  };
}
