/**
 * Batches as an Arrow IPC stream, the only way into parquet-wasm. It takes two kinds of message,
 * for which loading apache-arrow in every thread would cost more than most writes do. The slot
 * numbers are those of Arrow's Schema.fbs and Message.fbs.
 */
import { Builder } from "flatbuffers";
import { ARROW } from "../../columns/arrow/arrow-types.js";
import { concatBytes, scratchBytes } from "../bytes.js";
import type { PhysicalArray } from "./physical-arrays.js";

const METADATA_V5 = 4;
const HEADER = { schema: 1, recordBatch: 3 };
const PRECISION = { single: 1, double: 2 };
const CONTINUATION = -1;
const PADDING = new Uint8Array(8);

/**
 * Encodes the stream, naming each array by its position. The result is in `scratchBytes`' buffer.
 */
export function ipcStream(batches: readonly (readonly PhysicalArray[])[]): Uint8Array {
  const schema = message(HEADER.schema, 0, (builder) => {
    const fields = fieldVector(builder, batches[0]);
    builder.startObject(2);
    builder.addFieldOffset(1, fields, 0);
    return builder.endObject();
  });
  return concatBytes([...schema, ...batches.flatMap(recordBatch), prefix(0)], scratchBytes);
}

function recordBatch(arrays: readonly PhysicalArray[]): Uint8Array[] {
  const nodes: [length: number, nullCount: number][] = [];
  const buffers: [offset: number, length: number][] = [];
  const body: Uint8Array[] = [];
  let bodyLength = 0;
  const add = (array: PhysicalArray): void => {
    nodes.push([array.length, array.nullCount]);
    for (const buffer of array.buffers) {
      const padding = paddingAfter(buffer);
      buffers.push([bodyLength, buffer.length]);
      body.push(buffer, padding);
      bodyLength += buffer.length + padding.length;
    }
    array.children.forEach(add);
  };
  arrays.forEach(add);

  const batch = message(HEADER.recordBatch, bodyLength, (builder) => {
    const vectors = [pairVector(builder, nodes), pairVector(builder, buffers)];
    builder.startObject(3);
    builder.addFieldInt64(0, BigInt(arrays[0].length), 0n);
    builder.addFieldOffset(1, vectors[0], 0);
    builder.addFieldOffset(2, vectors[1], 0);
    return builder.endObject();
  });
  return [...batch, ...body];
}

function paddingAfter({ length }: Uint8Array): Uint8Array {
  return PADDING.subarray(0, -length & 7);
}

function prefix(length: number): Uint8Array {
  return new Uint8Array(Int32Array.of(CONTINUATION, length).buffer);
}

function message(type: number, bodyLength: number, build: (builder: Builder) => number) {
  const builder = new Builder();
  const header = build(builder);
  builder.startObject(4);
  builder.addFieldInt16(0, METADATA_V5, 0);
  builder.addFieldInt8(1, type, 0);
  builder.addFieldOffset(2, header, 0);
  builder.addFieldInt64(3, BigInt(bodyLength), 0n);
  builder.finish(builder.endObject());
  const bytes = builder.asUint8Array();
  const padding = paddingAfter(bytes);
  return [prefix(bytes.length + padding.length), bytes, padding];
}

function fieldVector(builder: Builder, arrays: readonly PhysicalArray[]): number {
  const fields = arrays.map((array, position) => {
    const name = builder.createString(String(position));
    const type = typeTable(builder, array);
    const children = fieldVector(builder, array.children);
    builder.startObject(6);
    builder.addFieldOffset(0, name, 0);
    builder.addFieldInt8(1, Number(array.nullable), 0);
    builder.addFieldInt8(2, array.typeId, 0);
    builder.addFieldOffset(3, type, 0);
    builder.addFieldOffset(5, children, 0);
    return builder.endObject();
  });
  builder.startVector(4, fields.length, 4);
  for (const field of fields.toReversed()) builder.addOffset(field);
  return builder.endVector();
}

function typeTable(builder: Builder, { typeId, width = 0 }: PhysicalArray): number {
  builder.startObject(2);
  if (typeId === ARROW.int) {
    builder.addFieldInt32(0, 8 * width, 0);
    builder.addFieldInt8(1, 1, 0);
  } else if (typeId === ARROW.float) {
    builder.addFieldInt16(0, width === 4 ? PRECISION.single : PRECISION.double, 0);
  } else if (typeId === ARROW.fixedSizeBinary) {
    builder.addFieldInt32(0, width, 0);
  }
  return builder.endObject();
}

/** Structs of two 64-bit numbers. A builder writes from the end backwards. */
function pairVector(builder: Builder, pairs: readonly [number, number][]): number {
  builder.startVector(16, pairs.length, 8);
  for (const value of pairs.flat().reverse()) {
    builder.writeInt32(Math.floor(value / 2 ** 32));
    builder.writeInt32(value);
  }
  return builder.endVector();
}
