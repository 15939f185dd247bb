/**
 * Errors for values that do not fit. Code that judges one value throws a ValueError with the reason;
 * the loop around it knows the row and the column, and adds them with `locate`.
 */
import { inspect } from "node:util";
import { VarveError, type ErrorCode } from "#errors";
import { RawNumber } from "../runtime/exact-json.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType } from "../schema/types.js";

const MAX_SHOWN = 120;

export class ValueError extends VarveError {
  /** `reason` is one or two sentences, which follow "... does not fit (type)." */
  constructor(reason: string, code: ErrorCode = "INVALID_VALUE") {
    super(code, reason);
  }
}

/**
 * Where an array of values came from, for error messages. `rowOf` maps an index in the array to a
 * row of the input. A single value has no row, and may have no column.
 */
export interface ValueOrigin {
  readonly column?: string;
  readonly rowOf?: (index: number) => number;
}

export function rowOrigin(firstRow: number, column?: string): ValueOrigin {
  return { column, rowOf: (index) => firstRow + index };
}

export function fieldOrigin(parent: ValueOrigin, name: string): ValueOrigin {
  return { ...parent, column: parent.column === undefined ? name : `${parent.column}.${name}` };
}

/** The origin of a list's elements, or of a map's keys or values. */
export function entryOrigin(parent: ValueOrigin, name: string, offsets: Int32Array): ValueOrigin {
  const { rowOf } = parent;
  return {
    column: fieldOrigin(parent, name).column,
    rowOf: rowOf && ((entry) => rowOf(offsets.findIndex((offset) => offset > entry) - 1)),
  };
}

/**
 * Makes an error that names the row and column. `details.problem` is the message without them, for
 * callers that name a file and line instead.
 */
export function errorAt(
  code: ErrorCode,
  origin: ValueOrigin,
  index: number,
  value: unknown,
  problem: string,
): VarveError {
  const { column } = origin;
  const row = origin.rowOf?.(index);
  const place = [
    ...(row === undefined ? [] : [`row ${row}`]),
    ...(column === undefined ? [] : [`column ${JSON.stringify(column)}`]),
  ].join(", ");
  const message = place === "" ? problem : `At ${place}: ${problem}`;
  return new VarveError(code, message, { details: { row, column, value, problem } });
}

/** Adds the row and column to a ValueError. Any other error is returned as it is. */
export function locate(
  error: unknown,
  origin: ValueOrigin,
  index: number,
  value: unknown,
  type: DataType,
): unknown {
  if (!(error instanceof ValueError)) return error;
  const problem = `${showValue(value)} does not fit ${typeToString(type)}. ${error.message}`;
  return errorAt(error.code, origin, index, value, problem);
}

/** A short, one-line rendering for a message. */
export function showValue(value: unknown): string {
  const text =
    typeof value === "string"
      ? JSON.stringify(value.slice(0, MAX_SHOWN))
      : value instanceof RawNumber
        ? value.text
        : inspect(value, { depth: 1, compact: true, breakLength: Infinity, maxArrayLength: 8 });
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}...` : text;
}
