import { posix } from "node:path";
import { isOneLakeHost, ONELAKE_ACCOUNT } from "./azure/onelake.js";
import { hasDotSegment, joinPath } from "./paths.js";

/** A parsed absolute URL, in which different spellings of the same location compare equal. */
export interface Location {
  /** `file`, `memory`, `az`, `s3` or `hdfs` for any of their aliases, else the scheme itself. */
  readonly service: string;
  /** The bucket or container; for `file` and `hdfs`, a host. Empty where there is none. */
  readonly bucket: string;
  /** The Azure storage account, where it is known. */
  readonly account?: string;
  /** The URL of the bucket's root, as it was spelled. */
  readonly origin: string;
  /** The path from the bucket's root, with no slash at either end. */
  readonly key: string;
}

const BUCKET_SERVICES = new Map([
  ["s3", "s3"],
  ["s3a", "s3"],
  ["s3n", "s3"],
  ["gs", "gs"],
  ["oss", "oss"],
  ["hdfs", "hdfs"],
  ["webhdfs", "hdfs"],
  ["swebhdfs", "hdfs"],
  ["az", "az"],
  ["abfs", "az"],
  ["abfss", "az"],
  ["wasb", "az"],
  ["wasbs", "az"],
]);

// One letter before a colon is a Windows drive.
const URL_START = /^([a-z][a-z0-9+.-]+):(?=\/)/i;

export function isUrl(text: string): boolean {
  return URL_START.test(text);
}

export function isAbsolute(pathOrUrl: string): boolean {
  return pathOrUrl.startsWith("/") || isUrl(pathOrUrl);
}

/** Parses a URL that is not percent-encoded: `%`, `?` and `#` are parts of names. */
export function parseLocation(url: string): Location {
  const colon = url.indexOf(":");
  const scheme = url.slice(0, colon).toLowerCase();
  const [, authority = "", path] = /^(?:\/\/([^/]*))?(.*)$/s.exec(url.slice(colon + 1))!;
  if (scheme === "file") {
    const host = authority === "localhost" ? "" : authority;
    return withKey(
      { service: "file", bucket: host.toLowerCase(), origin: `file://${host}/`, key: "" },
      path,
    );
  }
  const service = BUCKET_SERVICES.get(scheme);
  if (service === undefined) {
    const root = { service: scheme, bucket: "", origin: `${scheme}://`, key: "" };
    return withKey(root, authority + path);
  }
  const origin = `${scheme}://${authority}`;
  return withKey({ service, ...bucketOf(service, authority), origin, key: "" }, path);
}

function bucketOf(service: string, authority: string): Pick<Location, "bucket" | "account"> {
  // One name node has a port for each protocol.
  if (service === "hdfs") return { bucket: authority.replace(/:\d*$/, "").toLowerCase() };
  // An OSS bucket's name has no dot, so what follows one is its endpoint.
  if (service === "oss") return { bucket: authority.split(".")[0] };
  if (service !== "az" || !authority.includes("@")) return { bucket: authority };
  const [bucket, host] = authority.split("@");
  const account = isOneLakeHost(host) ? ONELAKE_ACCOUNT : host.split(".")[0].toLowerCase();
  return { bucket, account };
}

/** Returns the location at `path` from the root of the same bucket. */
export function withKey(location: Location, path: string): Location {
  // In a bucket, "a//b" and "a/b" are different objects.
  const hasFolders = location.service === "file" || location.service === "hdfs";
  const normal = hasFolders || hasDotSegment(path) ? posix.normalize(`/${path}`) : path;
  return { ...location, key: normal.replace(/^\/+|\/+$/g, "") };
}

export function formatLocation(location: Location): string {
  const { service, origin, key } = location;
  return service === "hdfs" && origin.endsWith("//") ? `${origin}/${key}` : joinPath(origin, key);
}

export function sameBucket(a: Location, b: Location): boolean {
  // `hdfs:///path` is on whichever cluster is the default.
  const isDefault = a.service === "hdfs" && (a.bucket === "" || b.bucket === "");
  return (
    a.service === b.service &&
    (a.bucket === b.bucket || isDefault) &&
    (a.account === undefined || b.account === undefined || a.account === b.account)
  );
}

/** The path from `folder` to `location`: empty if they are one place, undefined if it is outside. */
export function pathWithin(folder: Location, location: Location): string | undefined {
  if (!sameBucket(folder, location)) return undefined;
  if (folder.key === "") return location.key;
  if (folder.key === location.key) return "";
  if (!location.key.startsWith(`${folder.key}/`)) return undefined;
  return location.key.slice(folder.key.length + 1);
}
