/**
 * How a command is declared. Every command's file loads for `--help`, so it imports only types
 * from the library; its `run` reaches the library through the session or a dynamic import.
 */
import type { Option } from "commander";
import type { Session } from "./session.js";

export type OutputFormat = "table" | "jsonl" | "csv" | "parquet" | "arrow";

interface Described {
  readonly name: string;
  /** One line, for the list of commands. */
  readonly summary: string;
  /** Follows the summary in the command's own help. */
  readonly details?: string;
}

export interface CommandSpec<Flags = never> extends Described {
  /** Describes each argument. The keys are as commander writes them: `<table>` or `<file...>`. */
  readonly arguments: Readonly<Record<string, string>>;
  readonly options?: readonly Option[];
  readonly examples: readonly string[];
  /** Set it if the command prints a table's rows. It then offers Parquet, Arrow and `--output`. */
  readonly printsRows?: boolean;
  /** `args` is flat: the words of a variadic argument follow the others. */
  run(session: Session, args: string[], flags: Flags): Promise<void>;
}

export interface CommandGroup extends Described {
  readonly subcommands: readonly CommandSpec[];
}

export const TABLE_ARGUMENT = {
  "<table>": "a folder, or a URL (file:, az:, abfs[s]:, s3[a]:, gs:)",
};
