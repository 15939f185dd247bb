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

const READ_FAILURES = ["invalid", "io", "internal"];

/** The ends of messages that speak of settings and generated names, which a query cannot use. */
const INTERNALS = /\s+(?:Use "SET |when casting from source column ).*/s;

interface Report {
  readonly exception_type: string;
  readonly exception_message: string;
}

function reportIn(cause: unknown): Report | undefined {
  const message = messageOf(cause);
  const start = message.indexOf('{"exception_type"');
  return start < 0 ? undefined : (JSON.parse(message.slice(start)) as Report);
}

/** Whether DuckDB may have failed to decode a Parquet file, which has no kind of error of its own. */
export function mayBeUnreadable({ cause }: VarveError): boolean {
  const report = reportIn(cause);
  if (!report) return false;
  const kind = report.exception_type.toLowerCase();
  return READ_FAILURES.includes(kind) || /Parquet|read file/i.test(report.exception_message);
}

/** Converts an error of DuckDB's. */
export function duckError(cause: unknown): VarveError {
  const report = reportIn(cause);
  if (!report) return new VarveError("QUERY_FAILED", messageOf(cause), { cause });
  const isMistake = MISTAKES.includes(report.exception_type.toLowerCase());
  return new VarveError(
    isMistake ? "INVALID_EXPRESSION" : "QUERY_FAILED",
    report.exception_message.replace(INTERNALS, "").replace(/\s*\n\s*/g, " "),
    { cause },
  );
}
