import { isVarveError, messageOf, VarveError } from "#errors";

const FETCH_FAILURE = /^(?:STORAGE_\w+|ABORTED|FILE_NOT_FOUND|CORRUPT_FILE)$/;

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
    throw asFileError(file, cause);
  }
}

/** A decoder's plain `Error` means damage. A failure to fetch the bytes is passed on as it is. */
export function asFileError(file: FileName, cause: unknown): VarveError {
  if (!isVarveError(cause)) return corruptFile(file, messageOf(cause), cause);
  if (FETCH_FAILURE.test(cause.code)) return cause;
  const details = { ...cause.details, path: file.path };
  return new VarveError(cause.code, `In ${file.url}: ${cause.message}`, { details });
}

/** For decoders, whose errors `inFile` words. */
export function check(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new Error(problem);
}
