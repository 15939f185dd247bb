/** The binary form of one value, in which Iceberg stores bounds. */
import { isUtf8 } from "node:buffer";
import type { Scalar } from "../../columns/column.js";
import { MICROS_PER_DAY } from "../../columns/text/temporal.js";
import { isNanos } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Big-endian two's complement, in the fewest bytes or padded to `length`. */
export function unscaledToBytes(value: bigint, length?: number): Buffer {
  const bits = (value < 0n ? ~value : value).toString(2).length + 1;
  const size = Math.max(length ?? 0, Math.ceil(bits / 8));
  const hex = BigInt.asUintN(size * 8, value).toString(16);
  return Buffer.from(hex.padStart(size * 2, "0"), "hex");
}

export function unscaledFromBytes(bytes: Buffer): bigint {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString("hex")}`));
}

export function encodeValue(type: DataType, value: Scalar): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  switch (type.kind) {
    case "boolean":
      return Buffer.of(value ? 1 : 0);
    case "byte":
    case "short":
    case "integer":
    case "date":
      return bytes.subarray(0, bytes.writeInt32LE(value as number));
    case "float":
      return bytes.subarray(0, bytes.writeFloatLE(value as number));
    case "double":
      return bytes.subarray(0, bytes.writeDoubleLE(value as number));
    case "long":
    case "time":
    case "timestamp":
    case "timestamp_ntz":
    case "timestamp_ns":
    case "timestamptz_ns":
      return bytes.subarray(0, bytes.writeBigInt64LE(value as bigint));
    case "decimal":
      return unscaledToBytes(value as bigint);
    case "string":
      return Buffer.from(value as string);
    default:
      return asBuffer(value as Uint8Array);
  }
}

/** `undefined` if the bytes are no value of this type, nor of one that was promoted to it. */
export function decodeValue(type: DataType, bytes: Buffer): Scalar | undefined {
  const { length } = bytes;
  switch (type.kind) {
    case "boolean":
      return length === 1 ? bytes[0] !== 0 : undefined;
    case "integer":
    case "date":
      return length === 4 ? bytes.readInt32LE() : undefined;
    case "float":
      return length === 4 ? bytes.readFloatLE() : undefined;
    case "double":
      if (length === 4) return bytes.readFloatLE();
      return length === 8 ? bytes.readDoubleLE() : undefined;
    case "long":
      if (length === 4) return BigInt(bytes.readInt32LE());
      return length === 8 ? bytes.readBigInt64LE() : undefined;
    case "timestamp_ntz":
    case "timestamp_ns":
      if (length === 4)
        return BigInt(bytes.readInt32LE()) * MICROS_PER_DAY * (isNanos(type) ? 1000n : 1n);
      return length === 8 ? bytes.readBigInt64LE() : undefined;
    case "time":
    case "timestamp":
    case "timestamptz_ns":
      return length === 8 ? bytes.readBigInt64LE() : undefined;
    case "decimal":
      return length > 0 ? unscaledFromBytes(bytes) : undefined;
    case "string":
      return isUtf8(bytes) ? bytes.toString() : undefined;
    case "binary":
    case "fixed":
    case "uuid":
      return new Uint8Array(bytes);
    default:
      return undefined;
  }
}
