import { fromFiles, type FileInput, type FileOptions } from "#core";
import { isVarveError, VarveError } from "#errors";
import { usageError } from "../framework/failure.js";
import { inputOptions, type InputFlags } from "../framework/input-options.js";
import type { Session } from "../framework/session.js";

/** The flag for each option that the library's messages about input files can name. */
const FLAGS = new Map([
  ...inputOptions.map((option) => [option.attributeName(), option.long!] as const),
  ["format", "--input-format"],
  ["nullValues", "--null-value"],
  ["mergeSchema", "--merge-schema"],
  ["tempDir", "--temp-dir"],
]);

/** Gives `write` the files that a command line names, and words its errors in terms of flags. */
export async function withFiles<T>(
  session: Session,
  paths: readonly string[],
  flags: InputFlags,
  write: (files: FileInput) => Promise<T>,
): Promise<T> {
  const { io, status } = session;
  if (paths.filter((path) => path === "-").length > 1) throw usageError("Give - only once.");
  if (paths.includes("-") && io.stdin.isTTY) status.note("Type rows; Ctrl-D ends them.");
  const sources = paths.map((path) =>
    path === "-" ? { name: "standard input", stream: io.stdin } : path,
  );
  const onNote = (message: string) => status.note(withFlagNames(message));
  try {
    return await write(
      fromFiles(sources, { ...fileOptionsOf(flags), storage: session.tables.storage, onNote }),
    );
  } catch (error) {
    if (!isVarveError(error) || withFlagNames(error.message) === error.message) throw error;
    const { code, message, details } = error;
    throw new VarveError(code, withFlagNames(message), { cause: error, details });
  }
}

function fileOptionsOf(flags: InputFlags): FileOptions {
  const { encoding, schema, skipColumns, delimiter, header, headerLine, skipFooter } = flags;
  const { inputFormat, nullValue, decimal, dateOrder, baseYear, keepEmptyRows } = flags;
  const { sheet, quote, escapeFormulas } = flags;
  return {
    ...{ sheet, quote, escapeFormulas },
    ...{ encoding, schema, skipColumns, delimiter, header, headerLine, skipFooter },
    ...{ format: inputFormat, nullValues: nullValue, decimal, dateOrder, baseYear, keepEmptyRows },
  };
}

/**
 * Rewrites an option in a message, such as `skipFooter: 1`, as its flag. Quoted text is a user's
 * value or column name, and stays as it is.
 */
export function withFlagNames(message: string): string {
  const quotedOrOption = /(?<=^|\s)"(?:[^"\\]|\\.)*"(?=[\s:,.]|$)|`(\w+)(?:: ([^`]+))?`/g;
  return message.replace(quotedOrOption, (original, name: string, value?: string) => {
    const flag = FLAGS.get(name);
    if (flag === undefined) return original;
    if (value === undefined || value === "false") return flag;
    return `${flag} ${value.replace(/^"([\w-]+)"$/, "$1")}`;
  });
}
