/** Spark's regular expressions are Java's. What JavaScript would read differently is rewritten or refused. */
import { messageOf } from "#errors";
import { showValue } from "../../columns/value-errors.js";
import { invalid } from "../errors.js";

const LINE_END = String.raw`\n\r\x85\u2028\u2029`;
const END = String.raw`(?=(?:\r\n|[${LINE_END}])?(?![^]))`;
const SPACE = String.raw` \t\n\v\f\r`;
const CLASSES: Readonly<Record<string, string>> = {
  "\\s": SPACE,
  "\\S": String.raw`\0-\x08\x0e-\x1f!-\u{10ffff}`,
  "\\v": String.raw`\v\f${LINE_END}`,
  "\\p{Space}": SPACE,
  "\\p{Blank}": String.raw` \t`,
  "\\p{Lower}": "a-z",
  "\\p{Upper}": "A-Z",
  "\\p{Alpha}": "a-zA-Z",
  "\\p{Digit}": "0-9",
  "\\p{Alnum}": "a-zA-Z0-9",
  "\\p{XDigit}": "0-9a-fA-F",
  "\\p{Punct}": String.raw`!-\/:-@\[-\x60\{-~`,
  "\\p{Graph}": "!-~",
  "\\p{Print}": " -~",
  "\\p{ASCII}": String.raw`\0-\x7f`,
  "\\p{Cntrl}": String.raw`\0-\x1f\x7f`,
};
const ANCHORS: Readonly<Record<string, string>> = {
  "\\A": "(?<![^])",
  "\\z": "(?![^])",
  "\\Z": END,
};
const TOKEN = /\\Q[^]*?(?:\\E|$)|\\[pPx]\{\w+\}|\\[^]|\{\d+(?:,\d*)?\}|\[\^?\]?|&&|[^]/gu;

const escaped = (text: string) =>
  [...text].map((char) => `\\u{${char.codePointAt(0)!.toString(16)}}`).join("");

/** Compiles a Java regular expression as a JavaScript one, with the `g` flag. */
export function javaRegex(pattern: string): RegExp {
  const [prefix = "", flags = ""] = /^\(\?([imsu]+)\)/.exec(pattern) ?? [];
  const refuse = (why: string) =>
    invalid(`${showValue(pattern)} is not a regular expression that Varve can run: ${why}.`);
  let inClass = false;
  let previous = "";
  const source = pattern.slice(prefix.length).replace(TOKEN, (token) => {
    // After a class such as \w, Java reads a dash as itself.
    const isDash = token === "-" && /^\\[wdsp]/i.test(previous);
    previous = token;
    if (isDash) return escaped(token);
    if (token.startsWith("\\")) return translateEscape(token, inClass);
    if (inClass && (token.startsWith("[") || token === "&&"))
      throw refuse("a class lies inside a class");
    if (token.startsWith("[")) {
      inClass = true;
      return token.replace("]", "\\]");
    }
    if (inClass) {
      inClass = token !== "]";
      return token;
    }
    if (token === "." && !flags.includes("s")) return `[^${LINE_END}]`;
    if (token === "$" && !flags.includes("m")) return END;
    return token === "]" || token === "}" ? `\\${token}` : token;
  });
  try {
    return new RegExp(source, [...new Set(`gu${flags}`)].join(""));
  } catch (error) {
    throw refuse(messageOf(error).split(": ").at(-1)!.toLowerCase());
  }
}

function translateEscape(token: string, inClass: boolean): string {
  if (token.startsWith("\\Q")) return escaped(token.slice(2).replace(/\\E$/, ""));
  if (token.startsWith("\\x{")) return `\\u${token.slice(2)}`;
  if (Object.hasOwn(CLASSES, token)) return inClass ? CLASSES[token] : `[${CLASSES[token]}]`;
  const negated = token.startsWith("\\P") ? CLASSES[token.replace("P", "p")] : undefined;
  if (negated && inClass) throw invalid(`Varve cannot run ${token} inside a class.`);
  if (negated) return `[^${negated}]`;
  return ANCHORS[token] ?? (/^\\[a-z\d]/i.test(token) ? token : escaped(token.slice(1)));
}
