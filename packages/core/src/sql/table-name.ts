import { Cursor } from "../expression/syntax/cursor.js";
import type { InCatalog } from "./tables.js";

/** A table as a statement names it. */
export interface TableName {
  readonly parts: readonly string[];
  /** Whether its last part was in quotes or backticks, as a path must be. */
  readonly isQuoted: boolean;
  /** Whether a quoted name, after USE, is that of a table and not of a folder. */
  readonly mayBeName?: boolean;
  /** In a view: what USE had chosen when the view was created. */
  scope?: InCatalog;
  /** The name without its last part, as `t` is to `t.snapshots`. */
  readonly parent?: TableName;
}

const MOST_PARTS = 100;

export function readTableName(cursor: Cursor): TableName {
  let name: TableName | undefined;
  do {
    const { kind } = cursor.token;
    const part =
      kind === "string" ? readPath(cursor) : cursor.name("a table's name, or its path in quotes");
    const mayBeName = kind === "name" && !/[./\\:]/.test(part);
    name = {
      parts: [...(name?.parts ?? []), part],
      isQuoted: kind !== "word",
      parent: name,
      mayBeName,
    };
    if (name.parts.length > MOST_PARTS) throw cursor.error("This name has too many parts.");
  } while (cursor.accept("."));
  return name;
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
  if (isDotted && !/^\d/.test(text)) return readTableName(new Cursor(text));
  return { parts: [text], isQuoted: true, mayBeName: /^[\p{L}\p{N}_]+$/u.test(text) };
}
