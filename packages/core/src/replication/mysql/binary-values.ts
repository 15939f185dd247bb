/**
 * Decodes the two kinds of binlog value that the client library does not keep exact: JSON, whose
 * decimals it turns into strings, and negative times. Both give the text that a query would.
 */
import { VarveError } from "#errors";

const [SMALL_OBJECT, LARGE_OBJECT, SMALL_ARRAY, LARGE_ARRAY, LITERAL] = [0, 1, 2, 3, 4];
const [INT16, UINT16, INT32, UINT32, INT64, UINT64, DOUBLE, STRING] = [5, 6, 7, 8, 9, 10, 11, 12];
const OPAQUE = 15;
/** The column types that an opaque value can have. */
const [TIMESTAMP, DATE, TIME, DATETIME, DECIMAL] = [7, 10, 11, 12, 246];
/** The bytes that hold a number of decimal digits, up to a whole group of nine. */
const DIGIT_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

const pad = (value: number | bigint, digits = 2) => String(value).padStart(digits, "0");

export function jsonText(bytes: Buffer): string {
  return bytes.length === 0 ? "null" : jsonValue(bytes[0], bytes.subarray(1));
}

function jsonValue(type: number, bytes: Buffer): string {
  switch (type) {
    case SMALL_OBJECT:
    case LARGE_OBJECT:
      return `{${members(bytes, type === LARGE_OBJECT ? 4 : 2, true).join(", ")}}`;
    case SMALL_ARRAY:
    case LARGE_ARRAY:
      return `[${members(bytes, type === LARGE_ARRAY ? 4 : 2, false).join(", ")}]`;
    case LITERAL:
      return ["null", "true", "false"][bytes[0]];
    case INT16:
    case INT32:
      return String(bytes.readIntLE(0, type === INT16 ? 2 : 4));
    case UINT16:
    case UINT32:
      return String(bytes.readUIntLE(0, type === UINT16 ? 2 : 4));
    case INT64:
      return String(bytes.readBigInt64LE());
    case UINT64:
      return String(bytes.readBigUInt64LE());
    case DOUBLE:
      return doubleText(bytes.readDoubleLE());
    case STRING:
      return JSON.stringify(withLength(bytes).toString());
    case OPAQUE:
      return opaqueValue(bytes[0], withLength(bytes.subarray(1)));
    default:
      throw new VarveError("SOURCE_FAILED", `The binlog has a JSON value of unknown type ${type}.`);
  }
}

/** A count and a size come first, then an entry for each key, and one for each value. */
function members(bytes: Buffer, width: number, hasKeys: boolean): string[] {
  const count = bytes.readUIntLE(0, width);
  const valueEntries = 2 * width + (hasKeys ? count * (width + 2) : 0);
  return Array.from({ length: count }, (_, index) => {
    const entry = valueEntries + index * (1 + width);
    const type = bytes[entry];
    const isInline = type >= LITERAL && type <= (width === 4 ? UINT32 : UINT16);
    const start = isInline ? entry + 1 : bytes.readUIntLE(entry + 1, width);
    const value = jsonValue(type, bytes.subarray(start));
    if (!hasKeys) return value;
    const keyEntry = 2 * width + index * (width + 2);
    const keyStart = bytes.readUIntLE(keyEntry, width);
    const key = bytes.toString("utf8", keyStart, keyStart + bytes.readUInt16LE(keyEntry + width));
    return `${JSON.stringify(key)}: ${value}`;
  });
}

/** The length takes seven bits a byte. */
function withLength(bytes: Buffer): Buffer {
  let [length, at] = [0, 0];
  do length += (bytes[at] & 127) * 128 ** at;
  while (bytes[at++] > 127);
  return bytes.subarray(at, at + length);
}

function doubleText(value: number): string {
  const [mantissa, power] = Math.abs(value).toExponential().split("e");
  const [digits, exponent] = [mantissa.replace(".", ""), Number(power)];
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  if (exponent < -15 || (exponent >= 15 && digits.length <= exponent + 1)) {
    return `${sign}${mantissa}e${exponent}`;
  }
  if (exponent < 0) return `${sign}0.${"0".repeat(-exponent - 1)}${digits}`;
  const whole = digits.slice(0, exponent + 1).padEnd(exponent + 1, "0");
  return `${sign}${whole}.${digits.slice(exponent + 1) || "0"}`;
}

function opaqueValue(type: number, bytes: Buffer): string {
  if (type === DECIMAL) return decimalText(bytes[0], bytes[1], bytes.subarray(2));
  if (![TIMESTAMP, DATE, TIME, DATETIME].includes(type)) {
    return JSON.stringify(
      `base64:type${type}:${bytes.toString("base64").replace(/.{76}(?=.)/g, "$&\n")}`,
    );
  }
  const packed = bytes.readBigInt64LE();
  if (type === TIME) return `"${packedTime(packed, 6)}"`;
  const [months, day] = [packed >> 46n, (packed >> 41n) & 31n];
  const date = `${pad(months / 13n, 4)}-${pad(months % 13n)}-${pad(day)}`;
  return type === DATE ? `"${date}"` : `"${date} ${packedTime(BigInt.asUintN(41, packed), 6)}"`;
}

/** Digits come in groups of nine on each side of the point. A negative number has every bit flipped. */
function decimalText(precision: number, scale: number, stored: Buffer): string {
  const isNegative = stored[0] < 128;
  const bytes = Buffer.from(stored.map((byte) => (isNegative ? ~byte : byte)));
  bytes[0] &= 127;
  let at = 0;
  const read = (digits: number) => {
    const size = DIGIT_BYTES[digits];
    return size === 0 ? "" : pad(bytes.readUIntBE((at += size) - size, size), digits);
  };
  const groups = (digits: number) => new Array<number>(Math.floor(digits / 9)).fill(9);
  const whole = [(precision - scale) % 9, ...groups(precision - scale)].map(read).join("");
  const fraction = [...groups(scale), scale % 9].map(read).join("");
  return `${isNegative ? "-" : ""}${BigInt(whole)}${fraction && `.${fraction}`}`;
}

/** The low 24 bits are microseconds. Above them are 6 of seconds, 6 of minutes, and the hours. */
function packedTime(signed: bigint, digits: number): string {
  const packed = signed < 0n ? -signed : signed;
  const time = [packed >> 36n, (packed >> 30n) & 63n, (packed >> 24n) & 63n].map((n) => pad(n));
  const fraction = pad(BigInt.asUintN(24, packed), 6).slice(0, digits);
  return `${signed < 0n ? "-" : ""}${time.join(":")}${fraction && `.${fraction}`}`;
}

export const timeBytes = (digits: number) => 3 + Math.ceil(digits / 2);

/** A TIME is one big-endian number with an offset, whose fraction takes a byte for two digits. */
export function timeText(bytes: Buffer, digits: number): string {
  const fractionBytes = bytes.length - 3;
  const signed = bytes.readUIntBE(0, bytes.length) - 2 ** (8 * bytes.length - 1);
  const [size, unit] = [Math.abs(signed), 256 ** fractionBytes];
  const micros = (size % unit) * 100 ** (3 - fractionBytes);
  const packed = (BigInt(Math.floor(size / unit)) << 24n) + BigInt(micros);
  return packedTime(signed < 0 ? -packed : packed, digits);
}
