import path, { type PlatformPath } from "node:path";
import { type Location, parseLocation } from "../location.js";

/** Windows's prefix for long paths, as in `\\?\C:\t`. For a share it is `\\?\UNC\host\share`. */
const LONG_PATH = /^\/\/[?.]\/(UNC\/)?/i;

/** On Windows, `\\host\share\t` becomes `file://host/share/t`. */
export function locationOfPath(file: string, system: PlatformPath = path): Location {
  const absolute = system.resolve(file).replaceAll(system.sep, "/");
  const plain = absolute.replace(LONG_PATH, (_, isShare) => (isShare ? "//" : ""));
  // In a file URL, localhost means the local drives and not their shares.
  const share = plain.replace(/^\/\/localhost\//i, "//127.0.0.1/");
  return parseLocation(plain.startsWith("//") ? `file:${share}` : `file:///${plain}`);
}

/** Returns the path of a location, or undefined if this machine has no path for it. */
export function pathOfLocation(
  { service, bucket, key }: Location,
  system: PlatformPath = path,
): string | undefined {
  if (service !== "file") return undefined;
  if (system.sep === "/") return bucket === "" ? system.resolve(`/${key}`) : undefined;
  if (bucket !== "") return key === "" ? undefined : system.resolve(`//${bucket}/${key}/`);
  // Without a drive, the path would depend on the working directory.
  return /^[a-z]:(\/|$)/i.test(key) ? system.resolve(`${key}/`) : undefined;
}
