/** Numbers, typed literals and type names. */
import { isVarveError } from "#errors";
import { parseDecimal } from "../../columns/text/decimal.js";
import * as t from "../../schema/data-types.js";
import { parseType } from "../../schema/type-text.js";
import type { DataType } from "../../schema/types.js";
import { literal, type Literal } from "../bound.js";
import { textParser } from "../casts/from-text.js";
import { bitsOf, magnitude } from "../numbers.js";
import type { Cursor } from "./cursor.js";

const SUFFIXES: Readonly<Record<string, DataType>> = { y: t.BYTE, s: t.SHORT, l: t.LONG };
const TYPED: Readonly<Record<string, DataType>> = {
  DATE: t.DATE,
  TIME: t.TIME,
  TIMESTAMP: t.TIMESTAMP,
  TIMESTAMP_LTZ: t.TIMESTAMP,
  TIMESTAMP_NTZ: t.TIMESTAMP_NTZ,
  TIMESTAMP_NS: t.TIMESTAMP_NS,
  TIMESTAMPTZ_NS: t.TIMESTAMPTZ_NS,
  X: t.BINARY,
};

/** The narrowest decimal that holds the number, if one does. */
export function decimalLiteral(text: string): Literal | undefined {
  const parsed = parseDecimal(text);
  if (!parsed) return undefined;
  const precision = Math.max(magnitude(parsed.unscaled).toString().length, parsed.scale);
  if (precision > t.MAX_DECIMAL_PRECISION) return undefined;
  return literal(t.decimalType(precision, parsed.scale), parsed.unscaled);
}

function wholeLiteral(value: bigint, type: DataType): Literal | undefined {
  if (BigInt.asIntN(bitsOf(type), value) !== value) return undefined;
  return literal(type, type.kind === "long" ? value : Number(value));
}

/** Reads a numeric literal. Returns undefined if the number is out of its type's range. */
export function numberLiteral(text: string): Literal | undefined {
  const [, digits, suffix] = /^(.*?)(bd|[lsyfd]|)$/.exec(text.toLowerCase())!;
  if (suffix === "bd") return decimalLiteral(digits);
  if (suffix === "f" || suffix === "d" || (suffix === "" && digits.includes("e"))) {
    const value = suffix === "f" ? Math.fround(Number(digits)) : Number(digits);
    return Number.isFinite(value) ? literal(suffix === "f" ? t.FLOAT : t.DOUBLE, value) : undefined;
  }
  if (!/^-?\d{1,40}$/.test(digits)) return suffix ? undefined : decimalLiteral(digits);
  const value = BigInt(digits);
  if (suffix) return wholeLiteral(value, SUFFIXES[suffix]);
  return wholeLiteral(value, t.INTEGER) ?? wholeLiteral(value, t.LONG) ?? decimalLiteral(digits);
}

/** Reads `DATE '2024-01-31'` and the like, if that is what comes next. */
export function readTypedLiteral(cursor: Cursor): Literal | undefined {
  const { key } = cursor;
  if (!Object.hasOwn(TYPED, key) || cursor.peek().kind !== "string") return undefined;
  cursor.next();
  const { text, start } = cursor.next();
  const value = key === "X" ? parseHex(text) : textParser(TYPED[key])(text);
  if (value !== undefined) return literal(TYPED[key], value);
  throw cursor.error(`This is not a valid ${key === "X" ? "hexadecimal value" : key}.`, start);
}

export function parseHex(text: string): Uint8Array | undefined {
  if (!/^[\da-f]*$/i.test(text)) return undefined;
  return Buffer.from(text.length % 2 ? `0${text}` : text, "hex");
}

export function readType(cursor: Cursor): DataType {
  const { start } = cursor.token;
  if (!cursor.accept("DOUBLE", "PRECISION")) {
    const nested = ["ARRAY", "MAP", "STRUCT"].includes(cursor.key);
    cursor.name("a type");
    if (nested) skipBrackets(cursor, "<", ">");
    else if (cursor.at("(")) skipBrackets(cursor, "(", ")");
  }
  try {
    return parseType(cursor.source.slice(start, cursor.consumedTo), { ignoreLengths: true });
  } catch (error) {
    if (!isVarveError(error, "INVALID_SCHEMA")) throw error;
    throw cursor.error(error.message.replace(/^Invalid schema at .*?": /s, ""), start);
  }
}

/**
 * Skips to the matching bracket. It counts characters rather than tokens, since `>>` closes two.
 */
function skipBrackets(cursor: Cursor, open: string, close: string): void {
  let depth = 0;
  do {
    if (cursor.atEnd) throw cursor.expected(`"${close}"`);
    for (const char of cursor.key) depth += char === open ? 1 : char === close ? -1 : 0;
    cursor.next();
  } while (depth > 0);
}
