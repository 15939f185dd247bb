import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol, ThriftStruct } from "hyparquet-writer/src/thrift.js";
import { toUtf8 } from "#storage";
import { sumOf } from "../../runtime/sum-of.js";
import { MAGIC, type Chunk, type ChunkStatistics, type Footer } from "./footer.js";
import type { RowGroup, SchemaElement } from "./footer.js";
import { isLeaf } from "./parse-footer.js";

/** The types of Thrift's compact protocol. */
const [I32, I64, BINARY, LIST, STRUCT] = [5, 6, 8, 9, 12];
const PLAIN = 0;
const TYPE_ORDER = struct([1, STRUCT, struct()]);

interface Leaf {
  readonly physical: number;
  readonly path: readonly Uint8Array[];
}

/** Encodes the end of a file: the footer, its length and the magic bytes. */
export function encodeFooter({ elements, groups, createdBy }: Footer): Uint8Array {
  const names = elements.map(({ name }) => toUtf8(name));
  const leaves = leavesOf(elements, names);
  const hasRows = groups.length > 0;
  const file = struct(
    [1, I32, 1],
    [2, LIST, elements.map((element, i) => schemaElement(element, names[i]))],
    [3, I64, BigInt(sumOf(groups, (group) => group.rowCount))],
    [4, LIST, groups.map((group) => rowGroup(group, leaves))],
    [6, BINARY, hasRows ? createdBy : undefined],
    [7, LIST, hasRows && createdBy ? leaves.map(() => TYPE_ORDER) : undefined],
  );
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, file as never);
  // The library gives an empty list no element type, which strict readers refuse.
  if (!hasRows) writer.view.setUint8(writer.index - 2, STRUCT);
  writer.appendUint32(writer.index);
  writer.appendBytes(MAGIC);
  return writer.getBytes();
}

function struct(...fields: [id: number, type: number, value: unknown][]): ThriftStruct {
  return new ThriftStruct(fields as never);
}

function leavesOf(elements: readonly SchemaElement[], names: readonly Uint8Array[]): Leaf[] {
  const leaves: Leaf[] = [];
  let next = 1;
  const visit = (count: number, parent: Uint8Array[]) => {
    for (let i = 0; i < count; i++) {
      const path = [...parent, names[next]];
      const element = elements[next++];
      if (isLeaf(element)) leaves.push({ physical: element.physical!, path });
      else visit(element.childCount!, path);
    }
  };
  visit(elements[0].childCount!, []);
  return leaves;
}

function schemaElement(element: SchemaElement, name: Uint8Array): ThriftStruct {
  return struct(
    [1, I32, element.physical],
    [2, I32, element.length],
    [3, I32, element.repetition],
    [4, BINARY, name],
    [5, I32, element.childCount],
    [6, I32, element.converted],
    [7, I32, element.scale],
    [8, I32, element.precision],
    [9, I32, element.id],
    [10, STRUCT, element.logical],
  );
}

function rowGroup({ chunks, rowCount }: RowGroup, leaves: readonly Leaf[]): ThriftStruct {
  return struct(
    [1, LIST, chunks.map((chunk, i) => columnChunk(chunk, leaves[i]))],
    [2, I64, BigInt(sumOf(chunks, (chunk) => chunk.uncompressedSize))],
    [3, I64, BigInt(rowCount)],
    [5, I64, BigInt(chunks[0].start)],
    [6, I64, BigInt(sumOf(chunks, (chunk) => chunk.size))],
  );
}

function columnChunk(chunk: Chunk, { physical, path }: Leaf): ThriftStruct {
  const meta = struct(
    [1, I32, physical],
    [2, LIST, chunk.encodings.length > 0 ? chunk.encodings : [PLAIN]],
    [3, LIST, path],
    [4, I32, chunk.codec],
    [5, I64, BigInt(chunk.valueCount)],
    [6, I64, BigInt(chunk.uncompressedSize)],
    [7, I64, BigInt(chunk.size)],
    [9, I64, BigInt(chunk.start + chunk.dictionarySize)],
    [11, I64, chunk.dictionarySize > 0 ? BigInt(chunk.start) : undefined],
    [12, STRUCT, chunk.statistics && statistics(chunk.statistics)],
  );
  const { offsetIndex, columnIndex } = chunk;
  return struct(
    [2, I64, 0n],
    [3, STRUCT, meta],
    [4, I64, offsetIndex && BigInt(offsetIndex.start)],
    [5, I32, offsetIndex && offsetIndex.end - offsetIndex.start],
    [6, I64, columnIndex && BigInt(columnIndex.start)],
    [7, I32, columnIndex && columnIndex.end - columnIndex.start],
  );
}

function statistics({ min, max, nullCount, nanCount }: ChunkStatistics): ThriftStruct {
  const known = (count?: number) => (count === undefined ? undefined : BigInt(count));
  return struct(
    [3, I64, known(nullCount)],
    [5, BINARY, max],
    [6, BINARY, min],
    [9, I64, known(nanCount)],
  );
}
