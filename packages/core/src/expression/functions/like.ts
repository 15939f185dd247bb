import { BOOLEAN, STRING } from "../../schema/data-types.js";
import { constantOf } from "../bound.js";
import { invalid } from "../errors.js";
import { compiling, fixed, prepared, type FunctionTable, type SqlFunction } from "./definition.js";

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** The pattern's characters, each with whether it is a wildcard. */
function* readPattern(pattern: string, escape: string): Generator<[char: string, isWild: boolean]> {
  const chars = [...pattern];
  for (let at = 0; at < chars.length; at++) {
    if (chars[at] !== escape) yield [chars[at], chars[at] === "%" || chars[at] === "_"];
    else if (["%", "_", escape].includes(chars[++at])) yield [chars[at], false];
    else throw invalid(`In a LIKE pattern, ${escape} must be followed by %, _ or itself.`);
  }
}

/** The text that every match starts with, and the pattern's remainder if that is "" or "%". */
export function likePrefix(pattern: string): { prefix: string; rest?: string } {
  const parts = [...readPattern(pattern, "\\")];
  const wild = parts.findIndex(([, isWild]) => isWild);
  const prefix = parts
    .slice(0, wild < 0 ? undefined : wild)
    .map(([char]) => char)
    .join("");
  if (wild < 0) return { prefix, rest: "" };
  return parts.slice(wild).every(([char, isWild]) => isWild && char === "%")
    ? { prefix, rest: "%" }
    : { prefix };
}

/**
 * Matches the segments between `%` signs one after another. A single regular expression could take
 * exponential time to backtrack.
 */
function likeMatcher(pattern: string, escape: string): (text: string) => boolean {
  const sources = [""];
  for (const [char, isWild] of readPattern(pattern, escape)) {
    if (isWild && char === "%") sources.push("");
    else sources[sources.length - 1] += isWild ? "." : escapeRegExp(char);
  }
  sources[sources.length - 1] += "$";
  const segments = sources.flatMap((source, at) =>
    source === "" || (at > 0 && source === "$")
      ? []
      : [new RegExp(source, at === 0 ? "suy" : "sug")],
  );
  return (text) => {
    let from = 0;
    for (const segment of segments) {
      segment.lastIndex = from;
      if (!segment.test(text)) return false;
      from = segment.lastIndex;
    }
    return true;
  };
}

function like(fold: (text: string) => string): SqlFunction {
  return prepared(
    [STRING, STRING, STRING],
    BOOLEAN,
    ({ operands }) => {
      const escape = operands.length > 2 ? constantOf(operands[2]) : "\\";
      if (typeof escape !== "string" || [...escape].length !== 1)
        throw invalid("ESCAPE takes one character, in quotes.");
      const matcherFor = compiling(operands[1], (pattern) => likeMatcher(fold(pattern), escape));
      return (text: string, pattern: string) => matcherFor(pattern)(fold(text));
    },
    2,
  );
}

export const LIKE: FunctionTable = {
  like: like((text) => text),
  ilike: like((text) => text.toLowerCase()),
  startswith: fixed([STRING, STRING], BOOLEAN, (text: string, start: string) =>
    text.startsWith(start),
  ),
  endswith: fixed([STRING, STRING], BOOLEAN, (text: string, end: string) => text.endsWith(end)),
  contains: fixed([STRING, STRING], BOOLEAN, (text: string, part: string) => text.includes(part)),
};
