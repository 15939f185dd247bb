import { inspect } from "node:util";
import { errorKind, isVarveError, messageOf, VarveError, type ErrorKind } from "#errors";
import { printable, printableLines } from "../output/printable.js";
import type { Io } from "./io.js";

const EXIT_CODES: Record<ErrorKind, number> = {
  refused: 1,
  usage: 2,
  retryable: 3,
  corrupt: 4,
  "unknown-outcome": 5,
};
const INTERRUPTED = 130;
const TERMINATED = 143;

export const EXIT_CODE_HELP = `Exit codes:
  0 done   1 refused or failed   2 wrong usage   3 worth retrying
  4 corrupt table   5 outcome unknown   130 interrupted`;

/** Thrown when the reader of standard output has exited, as `head` does. The exit code is 0. */
export class OutputClosed extends Error {}

export function usageError(message: string): VarveError {
  return new VarveError("INVALID_ARGUMENT", message);
}

/** Prints an error, and gives the exit code for it. */
export function reportFailure(thrown: unknown, io: Io, argv: readonly string[]): number {
  if (thrown instanceof OutputClosed) return 0;
  const error = asVarveError(thrown, io.signal);
  io.stderr.write(asksForJson(argv, io) ? asJson(error) : asText(error));
  if (io.env.VARVE_DEBUG) io.stderr.write(`${printableLines(inspect(thrown))}\n`);
  if (error.code !== "ABORTED") return EXIT_CODES[errorKind(error.code)];
  return io.signal.reason === "SIGTERM" ? TERMINATED : INTERRUPTED;
}

function asVarveError(thrown: unknown, signal: AbortSignal): VarveError {
  if (isVarveError(thrown)) return thrown;
  if (signal.aborted) return new VarveError("ABORTED", "The operation was aborted.");
  const advice = "This is a fault in Varve. Set VARVE_DEBUG=1 to see where it arose.";
  return new VarveError("INTERNAL", `${messageOf(thrown)}\n${advice}`);
}

/** Looks at the raw arguments, because the failure may be that they do not parse. */
function asksForJson(argv: readonly string[], { env }: Io): boolean {
  const formats = argv.flatMap((word, index) => {
    if (word === "--format" || word === "-f") return [argv[index + 1]];
    return /^(?:--format=|-f)(.+)/.exec(word)?.slice(1) ?? [];
  });
  return (formats.at(-1) ?? env.VARVE_FORMAT) === "jsonl";
}

function asText({ code, message }: VarveError): string {
  return `varve: ${printableLines(message.replace(/$/m, ` [${code}]`))}\n`;
}

function asJson({ code, message, retryable, details }: VarveError): string {
  const facts = Object.entries(details).filter(
    ([name, value]) => value !== undefined && name !== "value" && name !== "problem",
  );
  const report = { code, message, retryable };
  const json = JSON.stringify(
    facts.length > 0 ? { ...report, details: Object.fromEntries(facts) } : report,
    (_, value: unknown) => (typeof value === "bigint" ? String(value) : value),
  );
  return `${printable(json)}\n`;
}
