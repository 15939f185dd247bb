import { randomUUID } from "node:crypto";
import { VarveError } from "#errors";
import type { ByteRange, ListOptions } from "./object-store.js";

const TEMPORARY_PATH = /(^|\/)\.[0-9a-f-]{36}\.varve-tmp$/;
const DOT_SEGMENT = process.platform === "win32" ? /(^|[/\\])\.\.?([/\\]|$)/ : /(^|\/)\.\.?(\/|$)/;

/** Makes a unique file name. It starts with a dot, so other engines ignore the file. */
export function temporaryName(): string {
  return `.${randomUUID()}.varve-tmp`;
}

/** Whether a store made this file in the course of a write. An old one was left by a crash. */
export function isTemporaryPath(path: string): boolean {
  return TEMPORARY_PATH.test(path);
}

export function hasDotSegment(path: string): boolean {
  return DOT_SEGMENT.test(path);
}

export function joinPath(parent: string, path: string): string {
  return parent === "" || path === "" || parent.endsWith("/") ? parent + path : `${parent}/${path}`;
}

/** Refuses a path that names no object, or could lead out of the store. */
export function checkPath(path: string): void {
  if (path === "" || path.endsWith("/") || leadsOut(path)) throw invalidPath(path);
}

export function checkPrefix(prefix: string): void {
  // A prefix can end partway through a name, so a final "." is allowed: it selects hidden files.
  if (leadsOut(`${prefix}x`)) throw invalidPath(prefix);
}

function leadsOut(path: string): boolean {
  return path.startsWith("/") || path.includes("\0") || hasDotSegment(path);
}

export function invalidPath(path: string): VarveError {
  return new VarveError(
    "INVALID_ARGUMENT",
    `${JSON.stringify(path)} is not a path inside the folder. Give a relative path without "." or ".." segments.`,
    { details: { path } },
  );
}

export function checkRange({ start, end }: ByteRange): void {
  if (!Number.isSafeInteger(start) || !Number.isSafeInteger(end) || start < 0 || end < start) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `Bytes ${start} to ${end} are not a range. Give whole numbers with 0 <= start <= end.`,
    );
  }
}

/** Whether a listing with these arguments includes the object at `path`. */
export function isListed(path: string, prefix: string, options: ListOptions): boolean {
  return (
    path.startsWith(prefix) &&
    (options.startAfter === undefined || path > options.startAfter) &&
    !(options.shallow && path.includes("/", prefix.length))
  );
}
