/**
 * Thrift's binary protocol, with no schema. A struct is an object whose keys are field ids, and
 * every value keeps its wire type. So a table that is read, changed and sent back keeps the fields
 * that only a later metastore knows, which generated code would drop.
 */

/** A `number` is an i32, and a `bigint` an i64. */
export type Value = string | boolean | number | bigint | Struct | List | Dictionary | Opaque;

export interface Struct {
  readonly [id: number]: Value | undefined;
}

export const TYPES = {
  stop: 0,
  bool: 2,
  i32: 8,
  i64: 10,
  string: 11,
  struct: 12,
  map: 13,
  list: 15,
};
/** The widths of the types that are only passed through: byte, double, i16 and uuid. */
const OPAQUE_WIDTHS = new Map([
  [3, 1],
  [4, 8],
  [6, 2],
  [16, 16],
]);
const SET = 14;
const VERSION = 0x8001;
const [CALL, EXCEPTION] = [1, 3];

export class List {
  constructor(
    readonly itemType: number,
    readonly items: readonly Value[],
    readonly type = TYPES.list,
  ) {}
}

export class Dictionary {
  constructor(
    readonly entries: readonly (readonly [Value, Value])[],
    readonly keyType = TYPES.string,
    readonly valueType = TYPES.string,
  ) {}
}

class Opaque {
  constructor(
    readonly type: number,
    readonly bytes: Buffer,
  ) {}
}

export interface Message {
  readonly method: string;
  /** Set if the server could not run the method at all. The body then has a message as field 1. */
  readonly isException: boolean;
  readonly body: Struct;
}

export function encodeCall(method: string, args: Struct): Buffer {
  const parts = [integer(VERSION, 2), integer(CALL, 2)];
  for (const value of [method, 0, args]) write(parts, value);
  return Buffer.concat(parts);
}

function integer(value: number, width: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes.subarray(4 - width);
}

function typeOf(value: Value): number {
  if (typeof value === "string") return TYPES.string;
  if (typeof value === "boolean") return TYPES.bool;
  if (typeof value === "number") return TYPES.i32;
  if (typeof value === "bigint") return TYPES.i64;
  if (value instanceof List || value instanceof Opaque) return value.type;
  return value instanceof Dictionary ? TYPES.map : TYPES.struct;
}

function write(parts: Buffer[], value: Value): void {
  if (typeof value === "string")
    parts.push(integer(Buffer.byteLength(value), 4), Buffer.from(value));
  else if (typeof value === "boolean") parts.push(integer(Number(value), 1));
  else if (typeof value === "number") parts.push(integer(value, 4));
  else if (typeof value === "bigint") {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64BE(value);
    parts.push(bytes);
  } else if (value instanceof Opaque) parts.push(value.bytes);
  else if (value instanceof List) {
    parts.push(integer(value.itemType, 1), integer(value.items.length, 4));
    for (const item of value.items) write(parts, item);
  } else if (value instanceof Dictionary) {
    parts.push(Buffer.of(value.keyType, value.valueType), integer(value.entries.length, 4));
    for (const item of value.entries.flat()) write(parts, item);
  } else {
    for (const [id, field] of Object.entries(value) as [string, Value | undefined][]) {
      if (field === undefined) continue;
      parts.push(integer(typeOf(field), 1), integer(Number(id), 2));
      write(parts, field);
    }
    parts.push(integer(TYPES.stop, 1));
  }
}

/** Returns `undefined` if the message has not all arrived. It throws if it is not Thrift's. */
export function decodeMessage(bytes: Buffer): Message | undefined {
  const reader = new Reader(bytes);
  try {
    const header = reader.take(4);
    if (header.readUInt16BE() !== VERSION)
      throw new Error("the reply is not in Thrift's binary protocol");
    const [method, , body] = [TYPES.string, TYPES.i32, TYPES.struct].map((type) =>
      reader.read(type),
    );
    return { method: method as string, isException: header[3] === EXCEPTION, body: body as Struct };
  } catch (error) {
    if (error instanceof Incomplete) return undefined;
    throw error;
  }
}

class Incomplete extends Error {}

class Reader {
  #at = 0;

  constructor(readonly bytes: Buffer) {}

  take(length: number): Buffer {
    if (this.#at + length > this.bytes.length) throw new Incomplete();
    return this.bytes.subarray(this.#at, (this.#at += length));
  }

  read(type: number): Value {
    switch (type) {
      case TYPES.bool:
        return this.take(1)[0] !== 0;
      case TYPES.i32:
        return this.take(4).readInt32BE();
      case TYPES.i64:
        return this.take(8).readBigInt64BE();
      case TYPES.string:
        return this.take(this.take(4).readUInt32BE()).toString();
      case TYPES.struct:
        return this.#struct();
      case TYPES.map: {
        const [key, value] = this.take(2);
        return new Dictionary(
          this.#repeat(() => [this.read(key), this.read(value)] as const),
          key,
          value,
        );
      }
      case TYPES.list:
      case SET: {
        const [item] = this.take(1);
        return new List(
          item,
          this.#repeat(() => this.read(item)),
          type,
        );
      }
    }
    const width = OPAQUE_WIDTHS.get(type);
    if (width === undefined) throw new Error(`the reply holds the unknown Thrift type ${type}`);
    return new Opaque(type, this.take(width));
  }

  #struct(): Struct {
    const fields: Record<number, Value> = {};
    for (let type; (type = this.take(1)[0]) !== TYPES.stop;) {
      const id = this.take(2).readInt16BE();
      fields[id] = this.read(type);
    }
    return fields;
  }

  #repeat<T>(read: () => T): T[] {
    const items: T[] = [];
    for (let left = this.take(4).readUInt32BE(); left > 0; left--) items.push(read());
    return items;
  }
}
