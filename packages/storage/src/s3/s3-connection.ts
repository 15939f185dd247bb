import type * as Aws from "@aws-sdk/client-s3";
import {
  checkEndpoint,
  fromEnvironment,
  invalidOption,
  refuseConflictingCredentials,
} from "../cloud/check-options.js";
import { loadS3 } from "../cloud/load-sdks.js";
import { proxyAgent } from "../cloud/proxy.js";
import type { S3Options } from "../options.js";
import { type Encryption, encryptionOf } from "./encryption.js";
import { remoteSigning } from "./remote-signing.js";

/** With no region configured, the first reply redirects to the bucket's. */
const FIRST_REGION = "us-east-1";
const OSS_ENDPOINT = /\.aliyuncs\.com(:\d+)?$/;

export interface S3Connection {
  readonly aws: typeof Aws;
  readonly config: Aws.S3ClientConfig;
  /** The region to try first. */
  readonly region: string;
  /** Identifies the endpoint: its URL, or else the profile that determines it. */
  readonly origin: string;
  readonly encryption: Encryption;
  readonly requesterPays?: boolean;
  readonly isOss?: boolean;
  /** A remote signer decides on each request, so it must see every one. */
  readonly signsRemotely: boolean;
  readonly secrets: () => (string | undefined)[];
}

export async function connectS3(options: S3Options): Promise<S3Connection> {
  refuseConflictingCredentials("s3", options, ["credentials", "profile", "anonymous", "sign"]);
  const given = options.endpoint ?? fromEnvironment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
  const endpoint = given && checkEndpoint("S3", given);
  const encryption = encryptionOf(options, endpoint);
  const isOss = OSS_ENDPOINT.test(endpoint ?? "");
  const connection = await connectS3Api("s3", {
    ...options,
    endpoint,
    region: options.region ?? fromEnvironment("AWS_REGION", "AWS_DEFAULT_REGION"),
    forcePathStyle: options.forcePathStyle ?? (endpoint !== undefined && !isOss),
  });
  const payer = fromEnvironment("AWS_REQUEST_PAYER") ?? "";
  return {
    ...connection,
    encryption,
    requesterPays: options.requesterPays ?? /^(true|requester)$/i.test(payer),
    isOss,
    secrets: () => [...connection.secrets(), encryption.access?.SSECustomerKey],
  };
}

/** Connects to any service that has S3's API. `service` is the name of its storage options. */
export async function connectS3Api(service: string, options: S3Options): Promise<S3Connection> {
  const { endpoint, credentials, profile, anonymous, sign, forcePathStyle } = options;
  if (
    typeof credentials === "object" &&
    !(credentials.accessKeyId && credentials.secretAccessKey)
  ) {
    throw invalidOption(
      `storage.${service}.credentials needs an accessKeyId and a secretAccessKey.`,
    );
  }
  let keys = typeof credentials === "object" ? credentials : undefined;
  const agent = await proxyAgent(endpoint);
  const config: Aws.S3ClientConfig = {
    endpoint,
    profile,
    // The SDK adds fields to the object that it is given.
    credentials:
      typeof credentials === "function"
        ? async () => ({ ...(keys = await credentials()) })
        : credentials && { ...credentials },
    forcePathStyle,
    ...(agent && {
      requestHandler: { httpAgent: agent, httpsAgent: agent },
      // With this header, Node sends the request's head before the agent has addressed it.
      expectContinueHeader: false,
    }),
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
  const region =
    options.region ?? (await new aws.S3Client(config).config.region().catch(() => FIRST_REGION));
  return {
    aws,
    config,
    region,
    encryption: {},
    signsRemotely: sign !== undefined,
    origin: endpoint ?? `profile ${profile ?? process.env.AWS_PROFILE ?? ""}`,
    secrets: () => [
      keys?.secretAccessKey,
      keys?.sessionToken,
      process.env.AWS_SECRET_ACCESS_KEY,
      process.env.AWS_SESSION_TOKEN,
    ],
  };
}
