/** String functions. They count text in code points, and binary values in bytes. */
import { asBuffer } from "../../columns/text/bytes.js";
import { arrayType, BINARY, INTEGER, LONG, STRING } from "../../schema/data-types.js";
import { fail } from "../errors.js";
import { fixed, onlyFor, type FunctionTable, type SqlFunction } from "./definition.js";

const SURROGATE = /[\ud800-\udfff]/;
const MAX_TEXT_LENGTH = 2 ** 28;
const BINARY_KINDS = ["binary", "fixed"] as const;

const lengthOf = (text: string): number => (SURROGATE.test(text) ? [...text].length : text.length);

function cut(text: string, start: number, end?: number): string {
  return SURROGATE.test(text) ? [...text].slice(start, end).join("") : text.slice(start, end);
}

/**
 * Converts a SQL position and length to a range. Positions count from 1, or back from the end if
 * negative, and 0 means 1.
 */
function span(size: number, position: number, count = 2 ** 31 - 1): [number, number] {
  const start = position > 0 ? position - 1 : position < 0 ? size + position : 0;
  return [Math.max(start, 0), Math.max(start + count, 0)];
}

function checkedLength(length: number): number {
  return length <= MAX_TEXT_LENGTH
    ? length
    : fail(`A string cannot grow past ${MAX_TEXT_LENGTH} characters.`);
}

function trim(text: string, characters: string, sides: "left" | "right" | "both"): string {
  const unwanted = new Set(characters);
  const chars = SURROGATE.test(text) ? [...text] : text;
  let [start, end] = [0, chars.length];
  while (sides !== "right" && start < end && unwanted.has(chars[start])) start++;
  while (sides !== "left" && start < end && unwanted.has(chars[end - 1])) end--;
  return cut(text, start, end);
}

/** With two arguments, the characters to remove come first. */
function trimming(sides: "left" | "right"): SqlFunction {
  const kernel = (first: string, second?: string) =>
    second === undefined ? trim(first, " ", sides) : trim(second, first, sides);
  return fixed([STRING, STRING], STRING, kernel, 1);
}

function padding(join: (text: string, filler: string) => string): SqlFunction {
  const kernel = (text: string, length: number, pad = " ") => {
    const missing = checkedLength(length) - lengthOf(text);
    if (missing <= 0 || pad === "") return cut(text, 0, Math.max(length, 0));
    return join(text, cut(pad.repeat(Math.ceil(missing / lengthOf(pad))), 0, missing));
  };
  return fixed([STRING, INTEGER, STRING], STRING, kernel, 2);
}

function locate(
  sought: string | null,
  text: string | null,
  from: number | null = 1,
): number | null {
  if (from === null) return 0;
  if (sought === null || text === null) return null;
  if (from < 1) return 0;
  if (sought === "") return 1;
  const index = text.indexOf(sought, cut(text, 0, from - 1).length);
  return index < 0 ? 0 : lengthOf(text.slice(0, index)) + 1;
}

function substringIndex(text: string, delimiter: string, count: number): string {
  if (delimiter === "" || count === 0) return "";
  let index = count > 0 ? -1 : text.length;
  for (let left = Math.abs(count); left > 0; left--) {
    if (count < 0 && index === 0) return text;
    index = count > 0 ? text.indexOf(delimiter, index + 1) : text.lastIndexOf(delimiter, index - 1);
    if (index < 0) return text;
  }
  return count > 0 ? text.slice(0, index) : text.slice(index + delimiter.length);
}

function splitPart(text: string, delimiter: string, part: number): string {
  if (part === 0) fail("split_part counts from 1, or back from -1.");
  return (delimiter === "" ? [text] : text.split(delimiter)).at(part > 0 ? part - 1 : part) ?? "";
}

function translate(text: string, from: string, to: string): string {
  const [sources, targets] = [[...from], [...to]];
  return [...text]
    .map((char) => (sources.includes(char) ? (targets[sources.indexOf(char)] ?? "") : char))
    .join("");
}

function overlay(text: string, insert: string, position: number, count = -1): string {
  const size = lengthOf(text);
  const rest = position + (count < 0 ? lengthOf(insert) : count);
  return cut(text, ...span(size, 1, position - 1)) + insert + cut(text, ...span(size, rest));
}

function levenshtein(from: string, to: string): number {
  const targets = [...to];
  let costs = Array.from({ length: targets.length + 1 }, (_, at) => at);
  for (const char of from) {
    const next = [costs[0] + 1];
    targets.forEach((target, at) =>
      next.push(Math.min(next[at] + 1, costs[at + 1] + 1, costs[at] + (char === target ? 0 : 1))),
    );
    costs = next;
  }
  return costs[targets.length];
}

const concatText: SqlFunction = {
  signature: (args) => ({ parameters: args.map(() => STRING), result: STRING }),
  kernel:
    () =>
    (...parts: string[]) =>
      parts.join(""),
};

const concatBinary: SqlFunction = {
  signature: (args) =>
    args.length > 0 && args.every(({ type }) => type.kind === "binary")
      ? { parameters: args.map(() => BINARY), result: BINARY }
      : undefined,
  kernel:
    () =>
    (...parts: Uint8Array[]) =>
      Buffer.concat(parts),
};

const concatWithSeparator: SqlFunction = {
  signature: (args) => {
    const parameters = args.map(({ type }, at) =>
      at > 0 && type.kind === "array" ? arrayType(STRING) : STRING,
    );
    return args.length > 0 ? { parameters, result: STRING } : undefined;
  },
  takesNulls: true,
  kernel:
    () =>
    (separator: string | null, ...parts: (string | null | (string | null)[])[]) =>
      separator === null
        ? null
        : parts
            .flat()
            .filter((part) => part !== null)
            .join(separator),
};

export const STRINGS: FunctionTable = {
  "length, len, char_length, character_length": [
    onlyFor(
      BINARY_KINDS,
      fixed([BINARY], INTEGER, (bytes: Uint8Array) => bytes.length),
    ),
    fixed([STRING], INTEGER, lengthOf),
  ],
  octet_length: [
    onlyFor(
      BINARY_KINDS,
      fixed([BINARY], INTEGER, (bytes: Uint8Array) => bytes.length),
    ),
    fixed([STRING], INTEGER, (text: string) => Buffer.byteLength(text)),
  ],
  "upper, ucase": fixed([STRING], STRING, (text: string) => text.toUpperCase()),
  "lower, lcase": fixed([STRING], STRING, (text: string) => text.toLowerCase()),
  initcap: fixed([STRING], STRING, (text: string) =>
    text.toLowerCase().replace(/(?<=^| )./gsu, (first) => first.toUpperCase()),
  ),
  substring: [
    onlyFor(
      BINARY_KINDS,
      fixed(
        [BINARY, INTEGER, INTEGER],
        BINARY,
        (bytes: Uint8Array, position: number, count?: number) =>
          asBuffer(bytes).subarray(...span(bytes.length, position, count)),
        2,
      ),
    ),
    fixed(
      [STRING, INTEGER, INTEGER],
      STRING,
      (text: string, position: number, count?: number) =>
        cut(text, ...span(position < 0 ? lengthOf(text) : 0, position, count)),
      2,
    ),
  ],
  left: fixed([STRING, INTEGER], STRING, (text: string, count: number) =>
    cut(text, 0, Math.max(count, 0)),
  ),
  right: fixed([STRING, INTEGER], STRING, (text: string, count: number) =>
    count > 0 ? cut(text, -count) : "",
  ),
  btrim: fixed(
    [STRING, STRING],
    STRING,
    (text: string, characters = " ") => trim(text, characters, "both"),
    1,
  ),
  ltrim: trimming("left"),
  rtrim: trimming("right"),
  lpad: padding((text, filler) => filler + text),
  rpad: padding((text, filler) => text + filler),
  concat: [concatBinary, concatText],
  concat_ws: concatWithSeparator,
  repeat: fixed([STRING, INTEGER], STRING, (text: string, times: number) =>
    checkedLength(text.length * times) > 0 ? text.repeat(times) : "",
  ),
  reverse: fixed([STRING], STRING, (text: string) => [...text].reverse().join("")),
  replace: fixed(
    [STRING, STRING, STRING],
    STRING,
    (text: string, sought: string, replacement = "") =>
      sought === "" ? text : text.split(sought).join(replacement),
    2,
  ),
  translate: fixed([STRING, STRING, STRING], STRING, translate),
  locate: { ...fixed([STRING, STRING, INTEGER], INTEGER, locate, 2), takesNulls: true },
  instr: fixed([STRING, STRING], INTEGER, (text: string, sought: string) => locate(sought, text)),
  substring_index: fixed([STRING, STRING, INTEGER], STRING, substringIndex),
  split_part: fixed([STRING, STRING, INTEGER], STRING, splitPart),
  overlay: onlyFor(
    ["string", "void"],
    fixed([STRING, STRING, INTEGER, INTEGER], STRING, overlay, 3),
  ),
  levenshtein: fixed([STRING, STRING], INTEGER, levenshtein),
  find_in_set: fixed(
    [STRING, STRING],
    INTEGER,
    (sought: string, list: string) => list.split(",").indexOf(sought) + 1,
  ),
  space: fixed([INTEGER], STRING, (count: number) => " ".repeat(checkedLength(Math.max(count, 0)))),
  ascii: fixed([STRING], INTEGER, (text: string) => text.codePointAt(0) ?? 0),
  "char, chr": fixed([LONG], STRING, (code: bigint) =>
    code < 0n ? "" : String.fromCharCode(Number(code % 256n)),
  ),
};
