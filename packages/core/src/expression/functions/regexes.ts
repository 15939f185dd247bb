import type { Scalar } from "../../columns/column.js";
import { arrayType, BOOLEAN, INTEGER, STRING } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { fail } from "../errors.js";
import { compiling, prepared, type FunctionTable, type SqlFunction } from "./definition.js";
import { javaRegex } from "./java-regex.js";

/**
 * Defines a function of a string, a pattern and `extra` arguments, of which `required` must be
 * given.
 */
function matching(
  result: DataType,
  kernel: (text: string, regex: RegExp, extra: never) => Scalar,
  extra: readonly DataType[] = [],
  required = 0,
): SqlFunction {
  return prepared(
    [STRING, STRING, ...extra],
    result,
    ({ operands }) => {
      const regexFor = compiling(operands[1], javaRegex);
      return (text: string, pattern: string, more: never) => kernel(text, regexFor(pattern), more);
    },
    2 + required,
  );
}

function group(match: RegExpExecArray, index: number): string {
  return index >= 0 && index < match.length
    ? (match[index] ?? "")
    : fail(`The regular expression has no group ${index}.`);
}

function firstMatch(text: string, regex: RegExp): RegExpExecArray | undefined {
  for (const match of text.matchAll(regex)) return match;
  return undefined;
}

/** Java's replacement text: `$1`, `${name}`, and a backslash before a character meant as itself. */
function expand(template: string, match: RegExpExecArray): string {
  return template.replace(
    /\\([^])|\$(\d)(\d?)|\$\{(\w+)\}|[\\$]/g,
    (_, char?: string, tens?: string, ones?: string, name?: string) => {
      if (tens)
        return Number(tens + ones!) < match.length
          ? group(match, Number(tens + ones!))
          : group(match, Number(tens)) + ones!;
      if (name && match.groups && name in match.groups) return match.groups[name] ?? "";
      return char ?? fail("In a replacement, $ must name a group. Write \\$ for a dollar sign.");
    },
  );
}

function replace(text: string, regex: RegExp, template: string): string {
  let result = "";
  let from = 0;
  for (const match of text.matchAll(regex)) {
    result += text.slice(from, match.index) + expand(template, match);
    from = match.index + match[0].length;
  }
  return result + text.slice(from);
}

export function split(text: string, regex: RegExp, limit = -1): string[] {
  const parts: string[] = [];
  let from = 0;
  for (const { 0: found, index } of text.matchAll(regex)) {
    if (parts.length === limit - 1) break;
    if (found === "" && (index === 0 || (index === text.length && regex.source === "(?:)")))
      continue;
    parts.push(text.slice(from, index));
    from = index + found.length;
  }
  return [...parts, text.slice(from)];
}

export const REGEXES: FunctionTable = {
  "rlike, regexp, regexp_like": matching(BOOLEAN, (text, regex) => text.search(regex) >= 0),
  regexp_count: matching(INTEGER, (text, regex) => text.match(regex)?.length ?? 0),
  regexp_substr: matching(STRING, (text, regex) => firstMatch(text, regex)?.[0] || null),
  regexp_extract: matching(
    STRING,
    (text, regex, index: number = 1) => {
      const match = firstMatch(text, regex);
      return match ? group(match, index) : "";
    },
    [INTEGER],
  ),
  regexp_extract_all: matching(
    arrayType(STRING),
    (text, regex, index: number = 1) =>
      Array.from(text.matchAll(regex), (match) => group(match, index)),
    [INTEGER],
  ),
  regexp_replace: matching(STRING, replace, [STRING], 1),
  split: matching(arrayType(STRING), split, [INTEGER]),
};
