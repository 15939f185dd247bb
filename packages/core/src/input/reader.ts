import type { ColumnInput } from "../engine/write-input.js";
import { findField } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";
import type { InputFile } from "./input-file.js";
import type { ReadOptions } from "./options.js";
import type { InferredType } from "./inferred-type.js";

/** Some rows of a file, as a write takes them. */
export interface RowBlock {
  readonly data: ColumnInput | Record<string, unknown>[];
  readonly length: number;
  /** The line on which each row starts. */
  readonly lines?: readonly number[];
}

export interface ReadContext {
  readonly file: InputFile;
  readonly options: ReadOptions;
  /** Whether rows must be passed on as they arrive, without waiting for more input. */
  readonly streaming: boolean;
  /** The columns that the `schema` option names. */
  readonly declared: Schema;
  /** Whether a file with no content at all is an error, where it would otherwise have no rows. */
  readonly refuseBlank: boolean;
  readonly note: (message: string) => void;
  /** Called now and then while types are inferred, to report progress. */
  readonly onInferring: () => void;
  /** If given, takes the error of each bad row, and the reading goes on. */
  readonly reject?: (error: unknown, text: string) => void;
}

/**
 * Reads one file of one format. It leaves out the columns for which `isSkipped` holds. Its errors
 * come from `inputError`, and put an option in backticks, which the CLI rewrites as a flag.
 */
export interface Reader {
  /** Goes through the whole file, and adds to `inferred` the columns that `known` lacks. */
  infer(known: Schema, inferred: InferredType): Promise<void>;
  /** Reads the rows from the start. Values that have no type of their own take that of `schema`. */
  read(schema: Schema): AsyncIterable<RowBlock>;
}

/** Naming a column in `schema` confirms a reading of its values that would otherwise be refused. */
export function isDeclared(name: string, { declared }: ReadContext): boolean {
  return findField(declared, name) !== undefined;
}

export function isSkipped(name: string, { skipColumns }: ReadOptions): boolean {
  return skipColumns?.some((skipped) => skipped.toLowerCase() === name.toLowerCase()) ?? false;
}
