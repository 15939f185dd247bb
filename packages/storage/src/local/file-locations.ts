import { resolve, sep } from "node:path";
import { type Location, parseLocation } from "../location.js";

export function locationOfPath(path: string): Location {
  return parseLocation(`file:///${resolve(path).replaceAll(sep, "/")}`);
}

/** Returns the local path of a location, or undefined if it is not on this machine's disk. */
export function pathOfLocation({ service, bucket, key }: Location): string | undefined {
  if (service !== "file" || bucket !== "") return undefined;
  // On Windows the key starts with the drive.
  return resolve(process.platform === "win32" ? `${key}/` : `/${key}`);
}
