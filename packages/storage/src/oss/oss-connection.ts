/**
 * Alibaba Cloud OSS, through its S3 API. It differs in one thing that matters: it has no
 * `If-None-Match`, but a header that forbids overwriting, which it ignores once a bucket has
 * versioning.
 */
import {
  checkEndpoint,
  fromEnvironment,
  invalidOption,
  refuseConflictingCredentials,
} from "../cloud/check-options.js";
import type { Location } from "../location.js";
import type { OssOptions, S3Credentials } from "../options.js";
import { connectS3Api, type S3Connection } from "../s3/s3-connection.js";

/** Hadoop's connectors allow `oss://bucket.oss-cn-hangzhou.aliyuncs.com/path`. */
const HOST_IN_URL = /^oss:\/\/[^.]+\.(oss-[a-z0-9-]+\.aliyuncs\.com)$/i;
const REGION_IN_HOST = /\boss-([a-z0-9-]+?)(?:-internal)?\.aliyuncs\.com/;

export async function connectOss(location: Location, options: OssOptions): Promise<S3Connection> {
  refuseConflictingCredentials("oss", options, ["credentials", "anonymous"]);
  const endpoint = endpointOf(location, options);
  const { anonymous } = options;
  // The keys are always given, so that those of AWS are never looked for or sent.
  const credentials = anonymous ? undefined : (options.credentials ?? keysFromEnvironment());
  const region = REGION_IN_HOST.exec(endpoint)?.[1] ?? options.region ?? "oss";
  const access = { endpoint, region, credentials, anonymous, forcePathStyle: false };
  return { ...(await connectS3Api("oss", access)), isOss: true };
}

function endpointOf({ origin }: Location, options: OssOptions): string {
  const inRegion = (region?: string) =>
    region && `s3.oss-${region.replace(/^oss-/, "")}.aliyuncs.com`;
  if (origin.includes(".") && !HOST_IN_URL.test(origin)) {
    throw invalidOption(`${origin} is not on a host of OSS. Name only the bucket after "oss://".`);
  }
  const given =
    options.endpoint ??
    HOST_IN_URL.exec(origin)?.[1] ??
    inRegion(options.region) ??
    fromEnvironment("OSS_ENDPOINT") ??
    inRegion(fromEnvironment("OSS_REGION"));
  if (given === undefined) {
    throw invalidOption(
      "An OSS table needs its bucket's region, such as cn-hangzhou. Set OSS_REGION, or give storage.oss.region or storage.oss.endpoint.",
    );
  }
  // Alibaba's console shows endpoints without a scheme.
  return checkEndpoint("OSS", given.includes("://") ? given : `https://${given}`);
}

function keysFromEnvironment(): S3Credentials {
  for (const [prefix, token] of [
    ["OSS", "SESSION_TOKEN"],
    ["ALIBABA_CLOUD", "SECURITY_TOKEN"],
  ]) {
    const accessKeyId = fromEnvironment(`${prefix}_ACCESS_KEY_ID`);
    const secretAccessKey = fromEnvironment(`${prefix}_ACCESS_KEY_SECRET`);
    const sessionToken = fromEnvironment(`${prefix}_${token}`);
    if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
  }
  throw invalidOption(
    "An OSS table needs keys. Set OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET, or give storage.oss.credentials.",
  );
}
