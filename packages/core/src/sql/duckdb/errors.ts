import { messageOf, VarveError } from "#errors";

/** The kinds of DuckDB error that are caused by the query's text, and not by the data. */
const MISTAKES = [
  "parser",
  "binder",
  "catalog",
  "syntax",
  "not implemented",
  "parameter not allowed",
];

/** The ends of messages that speak of settings and generated names, which a query cannot use. */
const INTERNALS = /\s+(?:Use "SET |when casting from source column ).*/s;

interface Report {
  readonly exception_type: string;
  readonly exception_message: string;
}

/** Converts an error of DuckDB's. */
export function duckError(cause: unknown): VarveError {
  const message = messageOf(cause);
  const start = message.indexOf('{"exception_type"');
  if (start < 0) return new VarveError("QUERY_FAILED", message, { cause });
  const report = JSON.parse(message.slice(start)) as Report;
  const isMistake = MISTAKES.includes(report.exception_type.toLowerCase());
  return new VarveError(
    isMistake ? "INVALID_EXPRESSION" : "QUERY_FAILED",
    report.exception_message.replace(INTERNALS, "").replace(/\s*\n\s*/g, " "),
    { cause },
  );
}
