import { Cursor } from "../expression/syntax/cursor.js";

/** A table as a statement names it. */
export interface TableName {
  readonly parts: readonly string[];
  /** Whether its last part was in quotes or backticks, as a path must be. */
  readonly isQuoted: boolean;
}

export function readTableName(cursor: Cursor): TableName {
  const parts: string[] = [];
  let isQuoted: boolean;
  do {
    const { kind } = cursor.token;
    isQuoted = kind !== "word";
    parts.push(
      kind === "string" ? readPath(cursor) : cursor.name("a table's name, or its path in quotes"),
    );
  } while (cursor.accept("."));
  return { parts, isQuoted };
}

/** Reads a quoted path. Backslashes are not escapes in it, so that Windows paths work. */
function readPath(cursor: Cursor): string {
  const { text, end } = new Cursor(cursor.source, cursor.token.start, false).token;
  cursor.moveTo(end);
  return text;
}

/**
 * Parses a table given as a string, as to `table_changes` or CALL. It is a dotted name, or else a
 * path.
 */
export function tableNameIn(text: string): TableName {
  const isDotted = /^(?:[\p{L}\p{N}_]+|`[^`]+`)(?:\.(?:[\p{L}_][\p{L}\p{N}_]*|`[^`]+`))+$/u.test(
    text,
  );
  return isDotted && !/^\d/.test(text)
    ? readTableName(new Cursor(text))
    : { parts: [text], isQuoted: true };
}
