import { inspect } from "node:util";
import { VarveError } from "#errors";

/**
 * Refuses an unknown option, because a misspelt `where` or `dryRun` must not be silently ignored.
 */
export function checkOptions(call: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new VarveError("INVALID_ARGUMENT", `${call} takes its options as an object.`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${call} has no option "${unknown}". Its options are: ${known.join(", ")}.`,
    );
  }
}

export function checkInteger(name: string, value: number | undefined, least: number): void {
  if (value !== undefined && !(Number.isSafeInteger(value) && value >= least)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${name} must be a whole number of at least ${least}, not ${String(value)}.`,
    );
  }
}

export function checkNames(name: string, value: readonly string[] | undefined): void {
  if (value === undefined) return;
  if (!Array.isArray(value) || !value.every((item) => typeof item === "string")) {
    throw new VarveError("INVALID_ARGUMENT", `${name} must be an array of column names.`);
  }
}

export function asArray<T>(value: T | readonly T[] | undefined): readonly T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? (value as readonly T[]) : [value as T];
}

export function checkChoice(name: string, value: unknown, choices: readonly unknown[]): void {
  if (value === undefined || choices.includes(value)) return;
  const list = choices.map((choice) => JSON.stringify(choice)).join(", ");
  throw new VarveError(
    "INVALID_ARGUMENT",
    `${name} must be one of ${list}, not ${inspect(value)}.`,
  );
}

export function checkText(name: string, value: unknown): void {
  if (value === undefined || typeof value === "string") return;
  throw new VarveError("INVALID_ARGUMENT", `${name} must be text, not ${inspect(value)}.`);
}
