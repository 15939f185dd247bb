/**
 * Puts shredded variants back together. At each level of one, `typed_value` holds what fitted the
 * file's chosen type, as a primitive, an array or an object's fields, and `value` holds the rest.
 */
import { asBuffer } from "../../columns/text/bytes.js";
import type { Column, ListColumn, Scalar, StructColumn } from "../../columns/column.js";
import { columnOf, scalarReader } from "../../columns/scalars.js";
import { BASIC, PRIMITIVE } from "../../columns/variant/encoding.js";
import { container, DECIMAL_TYPES, primitive, signed, sized } from "../../columns/variant/write.js";
import { childFields, VARIANT } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { check } from "../../data-files/file-errors.js";

/** A row's encoded value, or undefined where it is missing. */
type Encoder = (row: number, keys: Keys) => Uint8Array | undefined;

const VARIANT_NULL = Uint8Array.of(PRIMITIVE.null);

const INTEGERS: Partial<Record<DataType["kind"], [type: number, size: number]>> = {
  byte: [PRIMITIVE.int8, 1],
  short: [PRIMITIVE.int16, 2],
  integer: [PRIMITIVE.int32, 4],
  long: [PRIMITIVE.int64, 8],
  date: [PRIMITIVE.date, 4],
  time: [PRIMITIVE.time, 8],
  timestamp: [PRIMITIVE.timestamp, 8],
  timestamp_ntz: [PRIMITIVE.timestampNtz, 8],
};

export function unshred(group: StructColumn): Column {
  const metadataAt = scalarReader(member(group, "metadata")!);
  const encode = groupEncoder(group);
  let keys: Keys | undefined;
  const variants = Array.from({ length: group.length }, (_, row): Scalar => {
    if (group.valid?.[row] === 0) return null;
    const metadata = metadataAt(row) as Uint8Array;
    if (!keys?.metadata.equals(metadata)) keys = new Keys(asBuffer(metadata));
    return [metadata, encode(row, keys) ?? VARIANT_NULL];
  });
  return columnOf(VARIANT, variants);
}

/** A variant's dictionary, which holds the keys of its shredded fields too. */
class Keys {
  readonly #names: Buffer[] = [];
  readonly #ids = new Map<string, number>();

  constructor(readonly metadata: Buffer) {
    const width = (metadata[0] >> 6) + 1;
    const count = metadata.readUIntLE(1, width);
    const startOf = (id: number) =>
      1 + (count + 2) * width + metadata.readUIntLE(1 + (id + 1) * width, width);
    for (let id = 0; id < count; id++) {
      this.#names.push(metadata.subarray(startOf(id), startOf(id + 1)));
      this.#ids.set(this.#names[id].toString(), id);
    }
  }

  idOf(name: string): number {
    const id = this.#ids.get(name);
    check(id !== undefined, "a variant's key is not in its dictionary");
    return id;
  }

  compare(a: number, b: number): number {
    return Buffer.compare(this.#names[a], this.#names[b]);
  }
}

function member({ type, children }: StructColumn, name: string): Column | undefined {
  return children[childFields(type).findIndex((field) => field.name === name)];
}

function groupEncoder(group: Column): Encoder {
  check(group.layout === "struct", "a shredded variant is malformed");
  const [value, typed] = [member(group, "value"), member(group, "typed_value")];
  const readValue = value && scalarReader(value);
  const rest = (row: number) => (readValue?.(row) ?? undefined) as Uint8Array | undefined;
  if (!typed) return rest;
  const encode =
    typed.layout === "struct"
      ? objectEncoder(typed, rest)
      : typed.layout === "list"
        ? arrayEncoder(typed)
        : primitiveEncoder(typed);
  return (row, keys) => (typed.valid?.[row] === 0 ? rest(row) : encode(row, keys));
}

function objectEncoder(
  typed: StructColumn,
  rest: (row: number) => Uint8Array | undefined,
): Encoder {
  const names = childFields(typed.type).map(({ name }) => name);
  const encoders = typed.children.map(groupEncoder);
  return (row, keys) => {
    const others = rest(row);
    const members = others ? membersOf(asBuffer(others)) : new Map<number, Uint8Array>();
    encoders.forEach((encode, i) => {
      const item = encode(row, keys);
      if (item) members.set(keys.idOf(names[i]), item);
    });
    const ids = [...members.keys()].sort((a, b) => keys.compare(a, b));
    return container(
      ids.map((id) => members.get(id)!),
      ids,
    );
  };
}

/** An encoded object's values by key id. They can lie in any order, and each ends where the next begins. */
function membersOf(object: Buffer): Map<number, Uint8Array> {
  check((object[0] & 3) === BASIC.object, "a shredded variant is malformed");
  const header = object[0] >> 2;
  const [countWidth, idWidth, offsetWidth] = [
    header & 16 ? 4 : 1,
    ((header >> 2) & 3) + 1,
    (header & 3) + 1,
  ];
  const count = object.readUIntLE(1, countWidth);
  const offsets = 1 + countWidth + count * idWidth;
  const data = offsets + (count + 1) * offsetWidth;
  const startOf = (i: number) => data + object.readUIntLE(offsets + i * offsetWidth, offsetWidth);
  const end = startOf(count);
  const members = Array.from({ length: count }, (_, i) => ({
    id: object.readUIntLE(1 + countWidth + i * idWidth, idWidth),
    start: startOf(i),
  })).sort((a, b) => a.start - b.start);
  return new Map(
    members.map(({ id, start }, i) => [id, object.subarray(start, members[i + 1]?.start ?? end)]),
  );
}

function arrayEncoder({ offsets, children }: ListColumn): Encoder {
  const encode = groupEncoder(children[0]);
  return (row, keys) => {
    const length = offsets[row + 1] - offsets[row];
    return container(
      Array.from({ length }, (_, i) => encode(offsets[row] + i, keys) ?? VARIANT_NULL),
    );
  };
}

function primitiveEncoder(column: Column): Encoder {
  const read = scalarReader(column);
  return (row) => encodePrimitive(column.type, read(row));
}

function encodePrimitive(type: DataType, value: Scalar): Uint8Array {
  switch (type.kind) {
    case "boolean":
      return primitive(value ? PRIMITIVE.true : PRIMITIVE.false, 0);
    case "float":
      return withPayload(PRIMITIVE.float, new Uint8Array(Float32Array.of(value as number).buffer));
    case "double":
      return withPayload(PRIMITIVE.double, new Uint8Array(Float64Array.of(value as number).buffer));
    case "uuid":
      return withPayload(PRIMITIVE.uuid, value as Uint8Array);
    case "string":
      return sized(PRIMITIVE.string, Buffer.from(value as string));
    case "binary":
      return sized(PRIMITIVE.binary, value as Uint8Array);
    case "decimal": {
      const [id, size] = DECIMAL_TYPES.find(([, , precision]) => type.precision <= precision)!;
      return signed(id, ((value as bigint) << 8n) | BigInt(type.scale), size + 1);
    }
    default: {
      const integer = INTEGERS[type.kind];
      check(integer !== undefined, `a variant is shredded as ${type.kind}`);
      return signed(integer[0], BigInt(value as number | bigint), integer[1]);
    }
  }
}

function withPayload(type: number, payload: Uint8Array): Uint8Array {
  const bytes = primitive(type, payload.length);
  bytes.set(payload, 1);
  return bytes;
}
