import { types } from "node:util";
import { RawNumber } from "../../runtime/exact-json.js";
import { MAX_DECIMAL_PRECISION } from "../../schema/data-types.js";
import { millisOf, toText } from "../js/coerce.js";
import { isRecord } from "../js/records.js";
import { ValueError, showValue } from "../value-errors.js";
import { fitsPrecision, parseDecimal } from "../text/decimal.js";
import { exactDouble } from "../text/float.js";
import { BASIC, MAX_VARIANT_DEPTH, PRIMITIVE, VARIANT_VERSION } from "./encoding.js";

/** Object keys with their ids, in the order that they were first met. */
type Dictionary = Map<string, { id: number; bytes: Buffer }>;

const MAX_SHORT_STRING = 63;
const INTEGER_TYPES = [
  [PRIMITIVE.int8, 1],
  [PRIMITIVE.int16, 2],
  [PRIMITIVE.int32, 4],
  [PRIMITIVE.int64, 8],
] as const;
export const DECIMAL_TYPES = [
  [PRIMITIVE.decimal4, 4, 9],
  [PRIMITIVE.decimal8, 8, 18],
  [PRIMITIVE.decimal16, 16, MAX_DECIMAL_PRECISION],
] as const;

export function encodeVariant(value: unknown): [metadata: Uint8Array, value: Uint8Array] {
  const dictionary: Dictionary = new Map();
  const encoded = encode(value, dictionary, 0);
  const keys = Array.from(dictionary.values(), (key) => key.bytes);
  const offsets = offsetsOf(keys);
  const width = widthOf(Math.max(keys.length, offsets[keys.length]));
  const header = Buffer.of(VARIANT_VERSION | ((width - 1) << 6));
  return [Buffer.concat([header, table([keys.length, ...offsets], width), ...keys]), encoded];
}

function encode(value: unknown, dictionary: Dictionary, depth: number): Uint8Array {
  if (value == null) return primitive(PRIMITIVE.null, 0);
  if (typeof value === "boolean") return primitive(value ? PRIMITIVE.true : PRIMITIVE.false, 0);
  if (typeof value === "string") return encodeString(value);
  if (typeof value === "number") return encodeNumber(value);
  if (typeof value === "bigint") return encodeExact(value, 0) ?? tooManyDigits(value);
  if (value instanceof RawNumber) return encodeRawNumber(value);
  if (types.isUint8Array(value)) return sized(PRIMITIVE.binary, value);
  if (types.isDate(value)) return signed(PRIMITIVE.timestamp, BigInt(millisOf(value)) * 1000n, 8);
  if (depth >= MAX_VARIANT_DEPTH) {
    const reason = `It nests more than ${MAX_VARIANT_DEPTH} levels deep, or contains itself.`;
    throw new ValueError(reason, "LIMIT_EXCEEDED");
  }
  if (Array.isArray(value)) {
    return container(Array.from(value, (item) => encode(item, dictionary, depth + 1)));
  }
  if (types.isMap(value)) return encodeObject([...value], dictionary, depth + 1);
  if (isRecord(value)) return encodeObject(Object.entries(value), dictionary, depth + 1);
  throw new ValueError(
    `A variant cannot hold ${showValue(value)}. Pass JSON values, Dates or bytes.`,
  );
}

function encodeObject(entries: [unknown, unknown][], dictionary: Dictionary, depth: number) {
  const members = entries
    .filter(([, item]) => item !== undefined)
    .map(([name, item]) => ({ key: intern(name, dictionary), item }))
    .sort((a, b) => Buffer.compare(a.key.bytes, b.key.bytes));
  return container(
    members.map(({ item }) => encode(item, dictionary, depth)),
    members.map(({ key }) => key.id),
  );
}

function intern(name: unknown, dictionary: Dictionary) {
  if (typeof name !== "string")
    throw new ValueError(`The key ${showValue(name)} must be a string.`);
  let key = dictionary.get(name);
  if (!key) dictionary.set(name, (key = { id: dictionary.size, bytes: Buffer.from(toText(name)) }));
  return key;
}

/** Encodes an object if `ids` gives its keys, and an array otherwise. */
export function container(items: Uint8Array[], ids?: number[]): Uint8Array {
  const offsets = offsetsOf(items);
  const offsetWidth = widthOf(offsets[items.length]);
  const idWidth = widthOf(ids?.reduce((a, b) => Math.max(a, b), 0) ?? 0);
  const large = items.length > 255 ? 1 : 0;
  const header = (ids ? (large << 4) | ((idWidth - 1) << 2) : large << 2) | (offsetWidth - 1);
  return Buffer.concat([
    Buffer.of((header << 2) | (ids ? BASIC.object : BASIC.array)),
    table([items.length], large ? 4 : 1),
    table(ids ?? [], idWidth),
    table(offsets, offsetWidth),
    ...items,
  ]);
}

function encodeString(text: string): Uint8Array {
  const bytes = Buffer.from(toText(text));
  if (bytes.length > MAX_SHORT_STRING) return sized(PRIMITIVE.string, bytes);
  return Buffer.concat([Buffer.of((bytes.length << 2) | BASIC.shortString), bytes]);
}

function encodeNumber(value: number): Uint8Array {
  const whole = Number.isSafeInteger(value) && !Object.is(value, -0);
  const integer = whole ? encodeExact(BigInt(value), 0) : undefined;
  if (integer) return integer;
  const bytes = primitive(PRIMITIVE.double, 8);
  bytes.writeDoubleLE(value, 1);
  return bytes;
}

function encodeRawNumber(value: RawNumber): Uint8Array {
  const decimal = parseDecimal(value.text);
  const exact = decimal && encodeExact(decimal.unscaled, decimal.scale);
  return exact ?? encodeNumber(exactDouble(value.text) ?? tooManyDigits(value));
}

/** The smallest integer or decimal type that holds the value. */
function encodeExact(unscaled: bigint, scale: number): Uint8Array | undefined {
  for (const [type, size] of scale === 0 ? INTEGER_TYPES : []) {
    if (BigInt.asIntN(8 * size, unscaled) === unscaled) return signed(type, unscaled, size);
  }
  for (const [type, size, precision] of DECIMAL_TYPES) {
    if (scale > precision || !fitsPrecision(unscaled, precision)) continue;
    // The scale is the byte before the little-endian digits.
    return signed(type, (unscaled << 8n) | BigInt(scale), size + 1);
  }
  return undefined;
}

function tooManyDigits(value: unknown): never {
  throw new ValueError(
    `${showValue(value)} has over ${MAX_DECIMAL_PRECISION} digits. Pass a string.`,
  );
}

/**
 * Allocates a primitive and writes its header byte. The caller fills in the `size` bytes after it.
 */
export function primitive(type: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(1 + size);
  bytes[0] = (type << 2) | BASIC.primitive;
  return bytes;
}

export function signed(type: number, value: bigint, size: number): Uint8Array {
  const bytes = primitive(type, size);
  for (let at = 1, rest = value; at <= size; at++, rest >>= 8n) bytes[at] = Number(rest & 255n);
  return bytes;
}

export function sized(type: number, payload: Uint8Array): Uint8Array {
  const bytes = primitive(type, 4 + payload.length);
  bytes.writeUInt32LE(payload.length, 1);
  bytes.set(payload, 5);
  return bytes;
}

function offsetsOf(parts: readonly Uint8Array[]): number[] {
  let end = 0;
  return [0, ...parts.map((part) => (end += part.length))];
}

function widthOf(largest: number): number {
  return largest < 2 ** 8 ? 1 : largest < 2 ** 16 ? 2 : largest < 2 ** 24 ? 3 : 4;
}

function table(numbers: readonly number[], width: number): Uint8Array {
  const bytes = Buffer.allocUnsafe(numbers.length * width);
  numbers.forEach((number, index) => bytes.writeUIntLE(number, index * width, width));
  return bytes;
}
