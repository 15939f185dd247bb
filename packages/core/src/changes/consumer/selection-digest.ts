/** A position holds only for the rows and columns that the consumer asked for on its way there. */
import { createHash } from "node:crypto";
import { VarveError } from "#errors";
import { parameterText } from "../../expression/parameters.js";
import { displayText, type ExpressionInput } from "../../expression/sql.js";
import { Cursor } from "../../expression/syntax/cursor.js";
import type { ConsumerOptions } from "./options.js";
import type { SavedState } from "./position-store.js";

/** A digest, so that the position holds none of the filter's values. */
export function selectionDigest({ columns, where, skipChangeCommits }: ConsumerOptions): string {
  const names = columns && [...new Set(columns.map((name) => name.toLowerCase()))].sort();
  const selection = [names, where === undefined ? null : tokensOf(where), !!skipChangeCommits];
  return createHash("sha256").update(JSON.stringify(selection)).digest("hex").slice(0, 16);
}

/** Leaves out what does not change the meaning: spaces, comments and the case of names. */
function tokensOf(where: ExpressionInput): string[] {
  const tokens = typeof where === "string" ? [] : [...where.values.values()].map(parameterText);
  for (const cursor = new Cursor(displayText(where)); !cursor.atEnd;) {
    const { kind, text } = cursor.next();
    tokens.push(kind === "string" ? `'${text}` : text.toLowerCase());
  }
  return tokens;
}

/** A position that was saved without a digest, or by a reset, fits any selection. */
export function checkSameSelection(
  name: string,
  saved: SavedState,
  options: ConsumerOptions,
): void {
  if (options.allowSelectionChange || saved.selection === undefined) return;
  if (saved.selection === selectionDigest(options)) return;
  throw new VarveError(
    "CONSUMER_CHANGED",
    `Consumer "${name}" has read up to version ${saved.position.version} with another where, columns or skipChangeCommits, so it would never get what those left out. Reset it to read that again, or go on from there with allowSelectionChange (--allow-selection-change).`,
    { details: { name } },
  );
}
