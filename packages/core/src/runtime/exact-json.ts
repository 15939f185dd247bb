/**
 * JSON whose long numbers do not pass through a double.
 *
 * `JSON.parse` always runs: it is fast, strict, and builds ordinary objects. Only when the text may
 * hold a long number does json-bigint read it again, keeping such numbers as strings. Wherever the
 * first tree has a number and the second a string, that string is the number as it was written.
 */
import jsonBigint from "json-bigint";
import { messageOf, VarveError } from "#errors";

/** A JSON number kept as it was written. */
export class RawNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

const numbersAsText = jsonBigint({
  storeAsString: true,
  protoAction: "preserve",
  constructorAction: "preserve",
});

const LONG_INTEGER = /(?:^|[:,[])\s*-?\d{16}/;
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})/;
const HUGE_EXPONENT = /\d[eE][+-]?\d{3}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;

/**
 * Integers past 2^53 come back as bigint. With `rawDecimals`, any other number that a double might
 * not hold exactly comes back as a RawNumber. Bad JSON is INVALID_INPUT.
 */
export function parseExactJson(text: string, options?: { rawDecimals?: boolean }): unknown {
  const rawDecimals = options?.rawDecimals === true;
  try {
    const rounded: unknown = JSON.parse(text);
    if (!(rawDecimals ? LONG_NUMBER : LONG_INTEGER).test(text)) return rounded;
    if (rawDecimals && text.match(STRING_OR_NUMBER)!.every(survivesDouble)) return rounded;
    return restoreNumbers(rounded, numbersAsText.parse(quoteHugeExponents(text)), rawDecimals);
  } catch (cause) {
    throw new VarveError("INVALID_INPUT", `The text is not valid JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/**
 * Whether a number prints the same after passing through a double. Most long fractions do, because
 * a program printed them from one.
 */
function survivesDouble(token: string): boolean {
  if (token[0] === '"' || !LONG_NUMBER.test(token)) return true;
  return token.includes(".") && !/e/i.test(token) && String(Number(token)) === token;
}

/** json-bigint judges a number by its length, so it would refuse 1e400 and read 1e-400 as 0. */
function quoteHugeExponents(text: string): string {
  if (!HUGE_EXPONENT.test(text)) return text;
  return text.replace(STRING_OR_NUMBER, (token) =>
    token[0] !== '"' && HUGE_EXPONENT.test(token) ? `"${token}"` : token,
  );
}

function restoreNumbers(rounded: unknown, written: unknown, rawDecimals: boolean): unknown {
  if (typeof rounded === "number" && typeof written === "string") {
    if (INTEGER.test(written)) return Number.isSafeInteger(rounded) ? rounded : BigInt(written);
    return rawDecimals ? new RawNumber(written) : rounded;
  }
  if (typeof rounded === "object" && rounded !== null) {
    const target = rounded as Record<string, unknown>;
    const source = written as Record<string, unknown>;
    for (const key of Object.keys(target)) {
      target[key] = restoreNumbers(target[key], source[key], rawDecimals);
    }
  }
  return rounded;
}

/** Like `JSON.stringify`, and writes a bigint or a RawNumber as a number. */
export function stringifyExactJson(value: unknown): string {
  return stringify(value) ?? "null";
}

function stringify(value: unknown): string | undefined {
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (value instanceof RawNumber) return value.text;
  if (Array.isArray(value)) return `[${Array.from(value, stringifyExactJson).join(",")}]`;
  const object = value as Record<string, unknown>;
  if (typeof object.toJSON === "function") return JSON.stringify(value);
  const members: string[] = [];
  for (const key of Object.keys(object)) {
    const text = stringify(object[key]);
    if (text !== undefined) members.push(`${JSON.stringify(key)}:${text}`);
  }
  return `{${members.join(",")}}`;
}
