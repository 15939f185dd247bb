import { VarveError } from "#errors";
import type { Folder } from "#storage";

export function corruptLog(path: string, fault: string, cause?: unknown): VarveError {
  return new VarveError(
    "CORRUPT_LOG",
    `The Delta log is damaged at ${path}: ${fault}. Restore it from a backup, or read an earlier version.`,
    { cause, details: { path } },
  );
}

export function tableNotFound(folder: Folder): VarveError {
  return new VarveError(
    "TABLE_NOT_FOUND",
    `There is no Delta table at ${folder.url}: _delta_log holds no commit. Check the location, or create the table.`,
    { details: { url: folder.url } },
  );
}

export function tableReplaced(folder: Folder): VarveError {
  return new VarveError(
    "TABLE_REPLACED",
    `The table at ${folder.url} was dropped and created again. Open it again to use the new one.`,
    { details: { url: folder.url } },
  );
}

/** Describes the first error that a precompiled validator found. */
export function validationFault(errors?: { instancePath: string; message?: string }[] | null) {
  return `${errors?.[0].instancePath.slice(1).replaceAll("/", ".") || "it"} ${errors?.[0].message}`;
}
