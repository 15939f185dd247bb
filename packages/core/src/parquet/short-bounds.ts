/** Shortens the minimum and maximum of strings and binary values, so that they stay bounds. */
import type { Scalar } from "../columns/column.js";

/** The longest bound, in characters for a string and in bytes for binary. */
const BOUND_LENGTH = 64;
const LAST_CODE_POINT = 0x10ffff;
const [LAST_BEFORE_SURROGATES, FIRST_AFTER_SURROGATES] = [0xd7ff, 0xe000];

/** The first characters, one more than a bound holds if there are that many. */
function leadingCharacters(text: string, length: number): string[] {
  return [...text.slice(0, 2 * length + 2)].slice(0, length + 1);
}

export function lowerBound(value: Scalar, length = BOUND_LENGTH): Scalar {
  if ((value as string | Uint8Array).length <= length) return value;
  if (typeof value !== "string") return (value as Uint8Array).slice(0, length);
  return leadingCharacters(value, length).slice(0, length).join("");
}

/**
 * Truncates a maximum and increments its last character or byte that can be, so that it stays an
 * upper bound. Returns undefined if none can.
 */
export function upperBound(value: Scalar, length = BOUND_LENGTH): Scalar | undefined {
  if ((value as string | Uint8Array).length <= length) return value;
  const isText = typeof value === "string";
  const units = isText
    ? leadingCharacters(value, length).map((character) => character.codePointAt(0)!)
    : [...(value as Uint8Array).subarray(0, length + 1)];
  if (units.length <= length) return value;
  const highest = isText ? LAST_CODE_POINT : 255;
  const last = units.slice(0, length).findLastIndex((unit) => unit < highest);
  if (last < 0) return undefined;
  const raised = units[last] === LAST_BEFORE_SURROGATES ? FIRST_AFTER_SURROGATES : units[last] + 1;
  const bound = [...units.slice(0, last), raised];
  return isText ? String.fromCodePoint(...bound) : Uint8Array.from(bound);
}
