import { isUtf8 } from "node:buffer";
import { isVarveError, VarveError } from "#errors";
import { RawNumber, stringifyExactJson } from "../../runtime/exact-json.js";
import { asBuffer, formatUuid } from "../text/bytes.js";
import { formatDecimal } from "../text/decimal.js";
import { exactDouble, shortestFloat } from "../text/float.js";
import { floorDiv, formatDate, formatTime, formatTimestamp } from "../text/temporal.js";
import { BASIC, MAX_VARIANT_DEPTH, PRIMITIVE, VARIANT_VERSION } from "./encoding.js";

/** The primitives that JavaScript values and JSON show differently. */
interface Rendering {
  decimal(unscaled: bigint, scale: number): unknown;
  double(value: number): unknown;
  float(value: number): unknown;
  binary(bytes: Buffer): unknown;
}

const AS_VALUES: Rendering = {
  decimal(unscaled, scale) {
    if (scale === 0) return narrowInteger(unscaled);
    const text = formatDecimal(unscaled, scale);
    return exactDouble(text) ?? text;
  },
  double: (value) => value,
  float: (value) => value,
  binary: (bytes) => new Uint8Array(bytes),
};

const AS_JSON: Rendering = {
  decimal: (unscaled, scale) => new RawNumber(formatDecimal(unscaled, scale)),
  double: (value) => (Number.isFinite(value) ? value : String(value)),
  float: (value) => AS_JSON.double(shortestFloat(value)),
  binary: (bytes) => bytes.toString("base64"),
};

export function decodeVariant(metadata: Uint8Array, value: Uint8Array): unknown {
  return decode(metadata, value, AS_VALUES);
}

export function variantToJson(metadata: Uint8Array, value: Uint8Array): string {
  return stringifyExactJson(decode(metadata, value, AS_JSON));
}

function decode(metadata: Uint8Array, value: Uint8Array, rendering: Rendering): unknown {
  try {
    return new VariantDecoder(asBuffer(metadata), asBuffer(value), rendering).read(0, 0);
  } catch (cause) {
    // Buffer's readers throw when an offset points outside the bytes.
    throw isVarveError(cause) ? cause : corrupt("it ends too early", cause);
  }
}

class VariantDecoder {
  private readonly keyWidth: number;
  private readonly keyCount: number;
  private readonly keys: string[] = [];
  /**
   * A budget of bytes to read. Without it, overlapping offsets could expand a small value
   * endlessly.
   */
  private unread: number;

  constructor(
    private readonly metadata: Buffer,
    private readonly bytes: Buffer,
    private readonly rendering: Rendering,
  ) {
    const header = metadata.readUInt8(0);
    if ((header & 15) !== VARIANT_VERSION) throw unsupported(`encoding version ${header & 15}`);
    this.keyWidth = (header >> 6) + 1;
    this.keyCount = metadata.readUIntLE(1, this.keyWidth);
    this.unread = bytes.length;
  }

  read(at: number, depth: number): unknown {
    const first = this.bytes.readUInt8(at);
    const header = first >> 2;
    this.spend(1);
    if ((first & 3) === BASIC.primitive) return this.primitive(header, at + 1);
    if ((first & 3) === BASIC.shortString) return utf8(this.payload(at + 1, header));
    if (depth >= MAX_VARIANT_DEPTH) {
      throw new VarveError(
        "LIMIT_EXCEEDED",
        `A variant nests more than ${MAX_VARIANT_DEPTH} levels deep. Leave its column out of the read.`,
      );
    }
    return this.container((first & 3) === BASIC.object, header, at + 1, depth + 1);
  }

  /** A count, then for an object a table of key ids, then a table of offsets, then the values. */
  private container(isObject: boolean, header: number, at: number, depth: number): unknown {
    const { bytes } = this;
    const countWidth = header & (isObject ? 16 : 4) ? 4 : 1;
    const idWidth = isObject ? ((header >> 2) & 3) + 1 : 0;
    const offsetWidth = (header & 3) + 1;
    const count = bytes.readUIntLE(at, countWidth);
    const ids = at + countWidth;
    const offsets = ids + count * idWidth;
    const data = offsets + (count + 1) * offsetWidth;
    const items: unknown[] = [];
    for (let index = 0; index < count; index++) {
      const offset = bytes.readUIntLE(offsets + index * offsetWidth, offsetWidth);
      items.push(this.read(data + offset, depth));
    }
    if (!isObject) return items;
    const keyAt = (index: number) => this.key(bytes.readUIntLE(ids + index * idWidth, idWidth));
    const object = Object.fromEntries(items.map((item, index) => [keyAt(index), item]));
    if (Object.keys(object).length < count) throw corrupt("an object repeats a key");
    return object;
  }

  private key(id: number): string {
    if (id >= this.keyCount) throw corrupt("a key is not in its dictionary");
    if (this.keys[id] !== undefined) return this.keys[id];
    const { metadata, keyWidth } = this;
    const start = metadata.readUIntLE(1 + (id + 1) * keyWidth, keyWidth);
    const end = metadata.readUIntLE(1 + (id + 2) * keyWidth, keyWidth);
    const strings = 1 + (this.keyCount + 2) * keyWidth;
    return (this.keys[id] = utf8(range(metadata, strings + start, end - start)));
  }

  private primitive(type: number, at: number): unknown {
    const { bytes, rendering } = this;
    switch (type) {
      case PRIMITIVE.null:
        return null;
      case PRIMITIVE.true:
      case PRIMITIVE.false:
        return type === PRIMITIVE.true;
      case PRIMITIVE.int8:
        return bytes.readInt8(at);
      case PRIMITIVE.int16:
        return bytes.readInt16LE(at);
      case PRIMITIVE.int32:
        return bytes.readInt32LE(at);
      case PRIMITIVE.int64:
        return narrowInteger(bytes.readBigInt64LE(at));
      case PRIMITIVE.double:
        return rendering.double(bytes.readDoubleLE(at));
      case PRIMITIVE.float:
        return rendering.float(bytes.readFloatLE(at));
      case PRIMITIVE.decimal4:
        return rendering.decimal(BigInt(bytes.readInt32LE(at + 1)), bytes[at]);
      case PRIMITIVE.decimal8:
        return rendering.decimal(bytes.readBigInt64LE(at + 1), bytes[at]);
      case PRIMITIVE.decimal16: {
        const unscaled = (bytes.readBigInt64LE(at + 9) << 64n) + bytes.readBigUInt64LE(at + 1);
        return rendering.decimal(unscaled, bytes[at]);
      }
      case PRIMITIVE.date:
        return formatDate(bytes.readInt32LE(at));
      case PRIMITIVE.time:
        return formatTime(bytes.readBigInt64LE(at));
      case PRIMITIVE.timestamp:
      case PRIMITIVE.timestampNtz:
        return formatTimestamp(bytes.readBigInt64LE(at), type === PRIMITIVE.timestamp);
      case PRIMITIVE.timestampNanos:
      case PRIMITIVE.timestampNtzNanos:
        return formatNanos(bytes.readBigInt64LE(at), type === PRIMITIVE.timestampNanos);
      case PRIMITIVE.binary:
        return rendering.binary(this.payload(at + 4, bytes.readUInt32LE(at)));
      case PRIMITIVE.string:
        return utf8(this.payload(at + 4, bytes.readUInt32LE(at)));
      case PRIMITIVE.uuid:
        return formatUuid(this.payload(at, 16));
      default:
        throw unsupported(`primitive type ${type}`);
    }
  }

  private payload(at: number, length: number): Buffer {
    const payload = range(this.bytes, at, length);
    this.spend(length);
    return payload;
  }

  private spend(byteCount: number): void {
    this.unread -= byteCount;
    if (this.unread < 0) throw corrupt("its parts overlap");
  }
}

function range(bytes: Buffer, at: number, length: number): Buffer {
  if (length < 0 || at + length > bytes.length) throw corrupt("it ends too early");
  return bytes.subarray(at, at + length);
}

function utf8(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw corrupt("a string is not UTF-8");
  return bytes.toString();
}

function narrowInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function formatNanos(nanos: bigint, zoned: boolean): string {
  const micros = floorDiv(nanos, 1000n);
  const rest = String(nanos - micros * 1000n).padStart(3, "0");
  return `${formatTimestamp(micros, false)}${rest}${zoned ? "Z" : ""}`;
}

function corrupt(why: string, cause?: unknown): VarveError {
  const message = `A variant value is corrupt: ${why}. Restore its file, or leave the column out.`;
  return new VarveError("CORRUPT_FILE", message, { cause });
}

function unsupported(what: string): VarveError {
  const message = `A variant uses ${what}, which Varve cannot read. Leave the column out.`;
  return new VarveError("UNSUPPORTED_FEATURE", message);
}
