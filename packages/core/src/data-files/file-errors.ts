import { isVarveError, messageOf, VarveError } from "#errors";

/** A data file as error messages name it. */
export interface FileName {
  readonly path: string;
  readonly url: string;
  /** What the file should be, such as "a Parquet file". */
  readonly expected: string;
}

export function corruptFile(
  { path, url, expected }: FileName,
  problem: string,
  cause?: unknown,
): VarveError {
  return new VarveError(
    "CORRUPT_FILE",
    `${url} is damaged or is not ${expected}: ${problem}. Restore it from a backup, or read another version.`,
    { cause, details: { path } },
  );
}

export function missingFile({ path, url }: FileName): VarveError {
  return new VarveError(
    "FILE_NOT_FOUND",
    `${url} is missing. If it was cleaned up, read a newer version; otherwise restore it from a backup.`,
    { details: { path } },
  );
}

export function unsupported(feature: string, message: string): VarveError {
  return new VarveError("UNSUPPORTED_FEATURE", message, { details: { feature } });
}

/** Runs a step that interprets a file's bytes. Any error is thrown again with the file's name. */
export function inFile<T>(file: FileName, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    if (!isVarveError(cause)) throw corruptFile(file, messageOf(cause), cause);
    const details = { ...cause.details, path: file.path };
    throw new VarveError(cause.code, `In ${file.url}: ${cause.message}`, { details });
  }
}
