/**
 * Checks Avro data before avsc decodes it. avsc believes the counts that it reads, so one damaged
 * count makes it loop over billions of items. This walk builds no values, and each item of an array
 * or map must take at least one byte, so its time is bounded by the size of the data.
 */
import type { Type, types } from "avsc";

export interface Cursor {
  readonly bytes: Uint8Array;
  offset: number;
}

/** Moves the cursor past one value, or throws if the bytes hold none. */
export type Skip = (cursor: Cursor) => void;

const MAX_LONG_BYTES = 10;
const FIXED_SIZES: Record<string, number> = { null: 0, boolean: 1, float: 4, double: 8 };

export function compileSkip(type: Type): Skip {
  switch (type.typeName) {
    case "int":
    case "long":
      return (cursor) => {
        if (!Number.isSafeInteger(readLong(cursor))) throw new Error("a number is too large");
      };
    // These are the longs that become bigints.
    case "abstract:long":
    case "enum":
      return readLong;
    case "bytes":
    case "string":
      return skipSized;
    case "array":
      return skipBlocks(compileSkip((type as types.ArrayType).itemsType));
    case "map":
      return skipBlocks(
        inTurn([skipSized, compileSkip((type as types.MapType).valuesType as Type)]),
      );
    case "record":
      return inTurn((type as types.RecordType).fields.map((field) => compileSkip(field.type)));
    case "union:wrapped":
    case "union:unwrapped":
      return skipUnion((type as types.UnwrappedUnionType).types.map(compileSkip));
    default: {
      const size = FIXED_SIZES[type.typeName] ?? (type as types.FixedType).size;
      return (cursor) => advance(cursor, size);
    }
  }
}

/** Moves past one item of a counted run. Items that took no bytes would leave the count unbounded. */
export function skipItem(cursor: Cursor, skip: Skip): void {
  const start = cursor.offset;
  skip(cursor);
  if (cursor.offset === start) throw new Error("it counts items that take no bytes");
}

function inTurn(parts: readonly Skip[]): Skip {
  return (cursor) => {
    for (const skip of parts) skip(cursor);
  };
}

function skipUnion(branches: readonly Skip[]): Skip {
  return (cursor) => {
    const skip = branches[readLong(cursor)];
    if (!skip) throw new Error("a value has none of its union's types");
    skip(cursor);
  };
}

/** Arrays and maps come in blocks. A negative count is followed by the block's size in bytes. */
function skipBlocks(skip: Skip): Skip {
  return (cursor) => {
    for (let count = readLong(cursor); count !== 0; count = readLong(cursor)) {
      const size = count < 0 ? readLong(cursor) : undefined;
      const start = cursor.offset;
      for (let left = Math.abs(count); left > 0; left--) skipItem(cursor, skip);
      if (size !== undefined && size !== cursor.offset - start) {
        throw new Error("an array is not of its recorded size");
      }
    }
  };
}

function skipSized(cursor: Cursor): void {
  advance(cursor, readLong(cursor));
}

function advance(cursor: Cursor, size: number): void {
  if (size < 0) throw new Error("a length is negative");
  cursor.offset += size;
  if (cursor.offset > cursor.bytes.length) throw new Error("it ends too soon");
}

/** Reads a zigzag varint. Past 2^53 the result is rounded. */
export function readLong(cursor: Cursor): number {
  let byte = nextByte(cursor);
  const negative = byte & 1;
  let value = (byte & 0x7f) >> 1;
  for (let length = 1, weight = 64; byte & 0x80; length++, weight *= 128) {
    if (length === MAX_LONG_BYTES) throw new Error("a number is too large");
    byte = nextByte(cursor);
    value += (byte & 0x7f) * weight;
  }
  return negative ? -value - 1 : value;
}

function nextByte(cursor: Cursor): number {
  if (cursor.offset >= cursor.bytes.length) throw new Error("it ends too soon");
  return cursor.bytes[cursor.offset++];
}
