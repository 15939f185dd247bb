/**
 * JSON as Spark's functions read and write it. `JSON.parse` will not do: Spark takes single quotes
 * and raw line breaks, ignores what follows the first value, and keeps repeated keys and the digits of numbers.
 */
import { DOUBLE } from "../../schema/data-types.js";
import { textFormatter } from "../casts/to-text.js";

export type Json =
  | { readonly kind: "string" | "number" | "word"; readonly text: string }
  | { readonly kind: "array"; readonly items: readonly Json[] }
  | { readonly kind: "object"; readonly entries: readonly (readonly [string, Json])[] };

/** A key, an index, or `[*]` as undefined. */
export type Step = string | number | undefined;

/** Jackson's limit. */
const MAX_DEPTH = 1000;
const TOKEN =
  /[ \t\r\n]*("[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?![\w.])|(?:true|false|null)\b|[{}[\]:,])/y;
const ESCAPES: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const STEP = /\.([^.[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d+|\*)\]/gy;

export const isNull = (json: Json): boolean => json.kind === "word" && json.text === "null";

/** Returns undefined if the text does not start with a JSON value. */
export function parseJson(text: string): Json | undefined {
  let isValid = true;
  const next = (): string => {
    const token = isValid ? TOKEN.exec(text)?.[1] : undefined;
    isValid = token !== undefined;
    return token ?? "";
  };
  const require = (holds: boolean) => (isValid &&= holds);
  const unquoted = (token: string) =>
    token
      .slice(1, -1)
      .replace(/\\(?:u([\da-fA-F]{4})|(.))/g, (_, unit?: string, char: string = "") => {
        if (unit) return String.fromCharCode(parseInt(unit, 16));
        require("bfnrt\"'\\/".includes(char));
        return ESCAPES[char] ?? char;
      });
  const members = <T>(close: string, read: (token: string) => T): T[] => {
    const found: T[] = [];
    for (let token = next(); isValid && token !== close;) {
      found.push(read(found.length === 0 ? token : (require(token === ","), next())));
      token = next();
    }
    return found;
  };
  const value = (token: string, depth: number): Json => {
    require(depth <= MAX_DEPTH && !/^[}\]:,]/.test(token));
    if (token === "[")
      return { kind: "array", items: members("]", (first) => value(first, depth + 1)) };
    if (token === "{") {
      const entries = members("}", (key) => {
        require(/^["']/.test(key) && next() === ":");
        return [unquoted(key).toWellFormed(), value(next(), depth + 1)] as const;
      });
      return { kind: "object", entries };
    }
    if (/^["']/.test(token)) return { kind: "string", text: unquoted(token).toWellFormed() };
    return { kind: /^[a-z]/.test(token) ? "word" : "number", text: token };
  };
  TOKEN.lastIndex = 0;
  const json = value(next(), 0);
  return isValid ? json : undefined;
}

/** Jackson writes the hexadecimal digits of an escape in upper case. */
export function quoteJson(text: string): string {
  return JSON.stringify(text).replace(/\\(?:u(....)|.)/g, (found, unit?: string) =>
    unit ? `\\u${unit.toUpperCase()}` : found,
  );
}

/** Compact JSON. As in Spark, a fraction passes through a double unless `exact` is set. */
export function printJson(json: Json, exact = false): string {
  switch (json.kind) {
    case "array":
      return `[${json.items.map((item) => printJson(item, exact)).join(",")}]`;
    case "object":
      return `{${json.entries.map(([key, item]) => `${quoteJson(key)}:${printJson(item, exact)}`).join(",")}}`;
    case "string":
      return quoteJson(json.text);
    default:
      return json.kind === "number" && !exact && /[.eE]/.test(json.text)
        ? textFormatter(DOUBLE)(Number(json.text))
        : json.text;
  }
}

/** A string without its quotes, and any other value as JSON. */
export const plainText = (json: Json, exact = false): string =>
  json.kind === "string" ? json.text : printJson(json, exact);

/** Reads a path such as `$.items[0].name`. Returns undefined if it is not one. */
export function parsePath(path: string): Step[] | undefined {
  const matches = [...path.slice(1).matchAll(STEP)];
  if (`$${matches.map(([found]) => found).join("")}` !== path) return undefined;
  return matches.map(([, dotted, single, double, index]) =>
    index ? (index === "*" ? undefined : Number(index)) : (dotted ?? single ?? double),
  );
}

/** Follows a path that has no `[*]`. A key whose value is null counts as missing, unless `keepsNull`. */
export function follow(
  json: Json | undefined,
  steps: readonly Step[],
  keepsNull = false,
): Json | undefined {
  return steps.reduce((at, step) => {
    if (typeof step === "number") return at?.kind === "array" ? at.items[step] : undefined;
    return at?.kind === "object"
      ? at.entries.find(([key, item]) => key === step && (keepsNull || !isNull(item)))?.[1]
      : undefined;
  }, json);
}
