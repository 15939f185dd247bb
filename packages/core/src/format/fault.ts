import { errorKind, isVarveError, type ErrorCode } from "#errors";

/** These usually mean bad input. `verify` reads only the table, so here they mean damage. */
const OTHER_DAMAGE: ErrorCode[] = [
  "VERSION_NOT_FOUND",
  "SCHEMA_MISMATCH",
  "INVALID_VALUE",
  "EVALUATION_FAILED",
];

/** Something that `verify` found to be wrong with a table. */
export interface Fault {
  readonly kind: "log" | "checkpoint" | "ref" | "file" | "deletes" | "statistics" | "constraint";
  /** The file that is at fault, where one is. */
  readonly path?: string;
  readonly message: string;
}

/**
 * Turns an error into a fault. One that says nothing about the table, such as an outage, is
 * rethrown.
 */
export function faultOf(kind: Fault["kind"], error: unknown, subject?: string): Fault {
  if (!isVarveError(error)) throw error;
  if (errorKind(error.code) !== "corrupt" && !OTHER_DAMAGE.includes(error.code)) throw error;
  const path = typeof error.details.path === "string" ? error.details.path : subject;
  return { kind, ...(path !== undefined && { path }), message: error.message };
}
