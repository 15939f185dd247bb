import type { Folder } from "#storage";
import { corruptLog } from "../log/log-errors.js";

const ABSOLUTE = /^(?:\/|[a-z][a-z\d+.-]*:\/)/i;
const NEEDS_RESOLVING = /[%:\\]|^[./]|\/[./]/;

export function decodeLogPath(logPath: string): string {
  try {
    return decodeURIComponent(logPath);
  } catch (cause) {
    throw corruptLog(logPath, "the log holds this path, which is not a valid URI", cause);
  }
}

/**
 * Where a path from the log leads: a decoded path below the table's folder, or a URL if it lies
 * outside. Two spellings of one file give the same text.
 */
export function resolveLogPath(folder: Folder, logPath: string): string {
  if (!NEEDS_RESOLVING.test(logPath)) return logPath;
  const decoded = decodeLogPath(logPath);
  return folder.locate(ABSOLUTE.test(logPath) ? decoded : `${folder.url}/${decoded}`);
}

/** Encodes a path below the table's folder as the log records it. */
export function encodeLogPath(path: string): string {
  return encodeURIComponent(path).replaceAll("%2F", "/").replaceAll("%3D", "=");
}
