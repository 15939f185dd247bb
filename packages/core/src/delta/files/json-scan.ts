/**
 * Finds one member in JSON text without building the rest. Planning asks for a few bounds of each of
 * many files, and needs numbers as they were written. Malformed text finds nothing.
 */

const [QUOTE, BACKSLASH, COMMA, COLON, SPACE] = [34, 92, 44, 58, 32];
const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [123, 125, 91, 93];

/** Where the value of `key` starts in the object that starts at `start`, or -1. */
export function findMember(text: string, start: number, key: string): number {
  if (start < 0) return -1;
  let at = skipSpace(text, start);
  if (text.charCodeAt(at) !== OPEN_BRACE) return -1;
  do {
    const keyStart = skipSpace(text, at + 1);
    if (text.charCodeAt(keyStart) !== QUOTE) return -1;
    const keyEnd = stringEnd(text, keyStart);
    at = skipSpace(text, keyEnd);
    if (text.charCodeAt(at) !== COLON) return -1;
    at = skipSpace(text, at + 1);
    if (isKey(text, keyStart, keyEnd, key)) return at;
    at = skipSpace(text, valueEnd(text, at));
  } while (text.charCodeAt(at) === COMMA);
  return -1;
}

/** A string's contents, or a number or boolean as written. `undefined` for anything else. */
export function primitiveAt(text: string, start: number): string | undefined {
  const first = text.charCodeAt(start);
  if (start < 0 || first === OPEN_BRACE || first === OPEN_BRACKET) return undefined;
  const end = valueEnd(text, start);
  if (end >= text.length) return undefined;
  if (first === QUOTE) return unquote(text.slice(start, end));
  const word = text.slice(start, end);
  return word === "null" || word === "" ? undefined : word;
}

function isKey(text: string, start: number, end: number, key: string): boolean {
  const length = end - start - 2;
  if (length < key.length) return false;
  for (let offset = 0; offset < length; offset++) {
    const code = text.charCodeAt(start + 1 + offset);
    if (code === BACKSLASH) return unquote(text.slice(start, end)) === key;
    if (code !== key.charCodeAt(offset)) return false;
  }
  return true;
}

function unquote(quoted: string): string | undefined {
  if (!quoted.includes("\\")) return quoted.slice(1, -1);
  try {
    return JSON.parse(quoted) as string;
  } catch {
    return undefined;
  }
}

function skipSpace(text: string, at: number): number {
  while (at < text.length && text.charCodeAt(at) <= SPACE) at++;
  return at;
}

function stringEnd(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at + 1;
    if (code === BACKSLASH) at++;
  }
  return text.length;
}

/** Matches an object with no nested object. Most are like that, and a regex skips them faster. */
const FLAT_OBJECT = /\{[^{}"]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^{}"]*)*\}/y;

function valueEnd(text: string, start: number): number {
  if (text.charCodeAt(start) === OPEN_BRACE) {
    FLAT_OBJECT.lastIndex = start;
    if (FLAT_OBJECT.test(text)) return FLAT_OBJECT.lastIndex;
  }
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = stringEnd(text, at) - 1;
    else if (code === OPEN_BRACE || code === OPEN_BRACKET) depth++;
    else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) {
      if (depth-- === 0) return at;
    } else if (depth === 0 && (code === COMMA || code <= SPACE)) return at;
  }
  return text.length;
}
