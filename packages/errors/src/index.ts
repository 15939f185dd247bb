/** What a caller can do about an error. The CLI's exit code follows it. */
export type ErrorKind = "usage" | "refused" | "retryable" | "corrupt" | "unknown-outcome";

const ERROR_KINDS = {
  INVALID_ARGUMENT: "usage",
  INVALID_SCHEMA: "usage",
  INVALID_EXPRESSION: "usage",
  UNKNOWN_COLUMN: "usage",

  INVALID_INPUT: "refused",
  INVALID_VALUE: "refused",
  SCHEMA_MISMATCH: "refused",
  CONSTRAINT_VIOLATION: "refused",
  EVALUATION_FAILED: "refused",
  AMBIGUOUS_MERGE: "refused",
  LIMIT_EXCEEDED: "refused",
  UNSUPPORTED_FEATURE: "refused",
  MISSING_DEPENDENCY: "refused",
  READ_ONLY: "refused",
  APPEND_ONLY: "refused",
  TABLE_NOT_FOUND: "refused",
  TABLE_EXISTS: "refused",
  TABLE_REPLACED: "refused",
  VERSION_NOT_FOUND: "refused",
  REF_NOT_FOUND: "refused",
  REF_EXISTS: "refused",
  TXN_MISMATCH: "refused",
  STAGED_FILES_EXPIRED: "refused",
  RETENTION_TOO_SHORT: "refused",
  ERASURE_INCOMPLETE: "refused",
  CHANGE_FEED_DISABLED: "refused",
  CHANGES_EXPIRED: "refused",
  CHANGES_SCHEMA_CHANGED: "refused",
  CHANGES_NOT_APPEND_ONLY: "refused",
  CHANGES_ROLLED_BACK: "refused",
  CONSUMER_NOT_FOUND: "refused",
  CONSUMER_CHANGED: "refused",
  CONSUMER_FENCED: "refused",
  CONSUMER_LAGGING: "refused",
  WRITER_CLOSED: "refused",
  QUERY_FAILED: "refused",
  COMMAND_FAILED: "refused",
  CATALOG_FAILED: "refused",
  SOURCE_FAILED: "refused",
  SOURCE_SCHEMA_CHANGED: "refused",
  REPLICATION_GAP: "refused",
  STORAGE_DENIED: "refused",
  STORAGE_UNSAFE: "refused",
  STORAGE_FAILED: "refused",
  ABORTED: "refused",
  INTERNAL: "refused",

  COMMIT_CONFLICT: "retryable",
  STORAGE_UNAVAILABLE: "retryable",
  CATALOG_UNAVAILABLE: "retryable",
  SOURCE_UNAVAILABLE: "retryable",

  CORRUPT_LOG: "corrupt",
  CORRUPT_FILE: "corrupt",
  FILE_NOT_FOUND: "corrupt",

  COMMIT_OUTCOME_UNKNOWN: "unknown-outcome",
} as const satisfies Record<string, ErrorKind>;

/** Identifies the cause of a `VarveError`. A code keeps its meaning between releases. */
export type ErrorCode = keyof typeof ERROR_KINDS;

/** Facts about an error that a program can act on, such as `path`, `row`, `column` or `resumeFrom`. */
export type ErrorDetails = Readonly<Record<string, unknown>>;

/**
 * The error that Varve throws for every failure. Branch on `code`, which is stable between
 * releases. The message is for people, and says what to do next.
 *
 * @example
 * ```ts
 * try {
 *   await orders.append(rows);
 * } catch (error) {
 *   if (error instanceof VarveError) console.error(error.code, error.details);
 *   throw error;
 * }
 * ```
 */
export class VarveError extends Error {
  override readonly name = "VarveError";
  readonly code: ErrorCode;
  /** Whether the same call may succeed later, and is safe to repeat. */
  readonly retryable: boolean;
  readonly details: ErrorDetails;

  constructor(
    code: ErrorCode,
    message: string,
    options: { cause?: unknown; details?: ErrorDetails } = {},
  ) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.retryable = ERROR_KINDS[code] === "retryable";
    this.details = options.details ?? {};
  }
}

export function errorKind(code: ErrorCode): ErrorKind {
  return ERROR_KINDS[code];
}

/**
 * Tests whether `error` is a `VarveError` and, if any `codes` are given, whether it has one of
 * them.
 *
 * @example
 * ```ts
 * try {
 *   await Table.open("./orders");
 * } catch (error) {
 *   if (!isVarveError(error, "TABLE_NOT_FOUND")) throw error;
 * }
 * ```
 */
export function isVarveError(error: unknown, ...codes: ErrorCode[]): error is VarveError {
  return error instanceof VarveError && (codes.length === 0 || codes.includes(error.code));
}

export function messageOf(error: unknown): string {
  const message = (error as { message?: unknown } | null | undefined)?.message;
  return typeof message === "string" ? message : String(error);
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) {
    throw new VarveError("ABORTED", "The operation was aborted.", { cause: signal.reason });
  }
}

/**
 * The error for an optional package that could not be loaded. `part` names what needs it, such as
 * "A table on S3".
 */
export function missingDependency(part: string, name: string, cause: unknown): VarveError {
  const [reason] = messageOf(cause).split("\n");
  return new VarveError(
    "MISSING_DEPENDENCY",
    `${part} needs a package that could not be loaded (${reason}). Add it with: npm install ${name}`,
    { cause, details: { package: name } },
  );
}
