/**
 * Splits Spark SQL into tokens. Schemas, expressions, statements and queries are all read with it,
 * so they agree on what a name, a string and a comment are. It reads one token at a time, because
 * a query can hold DuckDB syntax that the caller has to skip.
 */

export interface Token {
  /** A `word` is unquoted, a `name` is in backticks, and a `parameter` is `?`, `$1` or `$name`. */
  readonly kind: "word" | "name" | "string" | "number" | "symbol" | "parameter" | "end";
  /** A name or a string has its quotes and escapes resolved. Any other token is as written. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

export interface TokenOptions {
  /** Whether a backslash in a string starts an escape, as in Spark. It does unless this is false. */
  readonly escapes?: boolean;
  /** Makes the error for a quote or a comment that opens at `start` and is never closed. */
  readonly unclosed: (what: string, start: number) => Error;
}

const WORD_PART = String.raw`[\p{L}\p{M}\p{N}_]`;
const SPACE = /\s+|--[^\n]*|\/\*[^]*?\*\//y;
const PATTERNS: readonly (readonly [Token["kind"], RegExp])[] = [
  ["string", /r'[^']*'|r"[^"]*"/iy],
  [
    "number",
    new RegExp(String.raw`(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?:bd|[lsyfd])?(?!${WORD_PART})`, "iuy"),
  ],
  ["word", new RegExp(`${WORD_PART}+`, "uy")],
  ["parameter", /\?|\$\w+/y],
  ["symbol", /<=>|>>>|<>|<=|>=|!=|==|=>|->|\|\||::|<<|>>|[^]/uy],
];
const ESCAPES: Readonly<Record<string, string>> = {
  n: "\n",
  r: "\r",
  t: "\t",
  b: "\b",
  0: "\0",
  Z: "\x1a",
  "%": "\\%",
  _: "\\_",
};

/** Reads the first token at or after `from`, skipping white space and comments. */
export function readToken(source: string, from: number, options: TokenOptions): Token {
  let start = from;
  for (SPACE.lastIndex = start; SPACE.test(source);) start = SPACE.lastIndex;
  if (start === source.length) return { kind: "end", text: "", start, end: start };
  if (source.startsWith("/*", start)) throw options.unclosed("comment", start);
  if ("'\"`".includes(source[start])) return readQuoted(source, start, options);
  const [kind, pattern] = PATTERNS.find(([, candidate]) => {
    candidate.lastIndex = start;
    return candidate.test(source);
  })!;
  const end = pattern.lastIndex;
  const text = kind === "string" ? source.slice(start + 2, end - 1) : source.slice(start, end);
  return { kind, text, start, end };
}

/** A keyword in upper case, or a symbol. It is empty for any other token. */
export function keyOf({ kind, text }: Token): string {
  return kind === "word" ? text.toUpperCase() : kind === "symbol" ? text : "";
}

function readQuoted(
  source: string,
  start: number,
  { escapes = true, unclosed }: TokenOptions,
): Token {
  const quote = source[start];
  const unescapes = escapes && quote !== "`";
  for (let at = start + 1; at < source.length; at++) {
    if (unescapes && source[at] === "\\") at++;
    else if (source[at] === quote && source[at + 1] === quote) at++;
    else if (source[at] === quote) {
      const body = source.slice(start + 1, at);
      const text = unescapes ? unescape(body, quote) : body.replaceAll(quote + quote, quote);
      return { kind: quote === "`" ? "name" : "string", text, start, end: at + 1 };
    }
  }
  throw unclosed(quote, start);
}

function unescape(body: string, quote: string): string {
  const escape =
    /\\(?:u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([01][0-7]{2})|([^]))|''|""/g;
  return body.replace(
    escape,
    (found, unit?: string, point?: string, octal?: string, char?: string) => {
      if (char) return ESCAPES[char] ?? char;
      if (found[0] !== "\\") return found[0] === quote ? quote : found;
      return String.fromCodePoint(octal ? parseInt(octal, 8) : parseInt(unit ?? point!, 16));
    },
  );
}
