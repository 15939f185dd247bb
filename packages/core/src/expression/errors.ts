import { VarveError } from "#errors";

/** The error for an expression that is invalid whatever the data. */
export function invalid(message: string): VarveError {
  return new VarveError("INVALID_EXPRESSION", message);
}

/** Throws the error for a row that cannot be evaluated, such as a division by zero. */
export function fail(message: string): never {
  throw new VarveError("EVALUATION_FAILED", message);
}

/** Returns the result of `compute`, or `fallback` if it throws EVALUATION_FAILED. */
export function unlessFailing<T, F>(compute: () => T, fallback: F): T | F {
  try {
    return compute();
  } catch (error) {
    if (error instanceof VarveError && error.code === "EVALUATION_FAILED") return fallback;
    throw error;
  }
}

/** The message gives the line and column of `offset`. `details.position` counts from 1. */
export function syntaxError(source: string, offset: number, problem: string): VarveError {
  const lines = source.slice(0, offset).split("\n");
  const [line, column] = [lines.length, lines.at(-1)!.length + 1];
  const place = source.includes("\n") ? `line ${line}, column ${column}` : `position ${column}`;
  const nearby = JSON.stringify(source.slice(Math.max(0, offset - 20), offset + 30));
  return new VarveError("INVALID_EXPRESSION", `At ${place}, near ${nearby}: ${problem}`, {
    details: { position: offset + 1, line, column },
  });
}

/** Encoded as UTF-8, such text would turn into U+FFFD and match other values. */
export const LONE_SURROGATE =
  "The text holds half of a surrogate pair, which no stored string can. Was it cut short?";
