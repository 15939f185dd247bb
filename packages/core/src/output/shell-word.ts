/** Control characters, and those that reorder or break a line. */
export const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Quotes text as one word of a POSIX shell command, such as one that is shown for a person to run.
 *
 * @example
 * ```ts
 * console.log(`varve vacuum ${shellWord("lake/Bob's orders")}`);
 * ```
 */
export function shellWord(text: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text;
  const asBytes = (char: string) =>
    [...Buffer.from(char)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  // A control character would not survive being shown and copied, so it is written as an escape.
  return `'${text.replaceAll("'", "'\\''").replace(UNPRINTABLE, (char) => `'$'${asBytes(char)}''`)}'`;
}
