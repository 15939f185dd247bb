/** Has the addon encode a field of a row group, into the chunks that `ChunkWriter` would give. */
import { VarveError } from "#errors";
import { shareEventLoop } from "#storage";
import { bytesOf } from "../../columns/arrow/values.js";
import { bytesBetween } from "../../columns/batch.js";
import type { Column, Scalar, StructColumn } from "../../columns/column.js";
import { slice } from "../../columns/slice.js";
import { asBuffer } from "../../columns/text/bytes.js";
import { borrowBytes } from "../../data-files/byte-pool.js";
import { addon, keepPool } from "../../runtime/addon.js";
import type { ChunkFacts, EncodedField, FieldEncoder, NodeKind } from "../../runtime/addon.js";
import { settings } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { isFloating } from "../../schema/data-types.js";
import type { DataType, Field } from "../../schema/types.js";
import { CODEC, isInline, type Codec } from "../codecs/compression.js";
import { PHYSICAL } from "../footer/footer.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import { ENCODING } from "../pages/page-header.js";
import { widthOf } from "../pages/plain.js";
import type { EncodedChunk } from "./chunk-writer.js";
import { partsOf, primitiveElement, storedMembers } from "./schema-elements.js";

/** A process that writes only smaller fields never has to load the addon. */
const FEWEST_BYTES = 16 * 1024;
/** The addon counts in 32 bits. */
const MOST_BYTES = 2 ** 30;
/** The addon counts levels in a byte. */
const MOST_LEAF_DEPTH = 100;
const CODECS: readonly Codec[] = ["snappy", "zstd", "uncompressed"];
const NONE = new Uint8Array(0);

export interface FieldToEncode {
  readonly field: Field;
  readonly parts: readonly Column[];
  readonly leaves: readonly StoredLeaf[];
  /** The type of the bounds of each leaf that has any. */
  readonly boundTypes: ReadonlyMap<StoredLeaf | undefined, DataType>;
  /** The number of rows in each page. */
  readonly pageRows: readonly number[];
}

/**
 * Resolves once the parts are no longer needed, or to undefined if the addon is not there or is not
 * for this field.
 */
export async function encodeNatively(
  input: FieldToEncode,
  codec: Codec,
): Promise<{ chunks: Promise<EncodedChunk[]> } | undefined> {
  const { field, parts, leaves, boundTypes, pageRows } = input;
  const size = sumOf(parts, (part) => bytesBetween(part, 0, part.length));
  const fits = size >= FEWEST_BYTES && size <= MOST_BYTES && depthOf(field) <= MOST_LEAF_DEPTH;
  // Without threads, a field would hold the event loop, while `ChunkWriter` pauses between pages.
  const native = fits && CODECS.includes(codec) && settings().workers > 0 && addon();
  if (!native) return undefined;
  keepPool(native);
  const encoder = new native.FieldEncoder();
  const hasStatistics = leaves.map((leaf) => boundTypes.has(leaf));
  await addNode(encoder, field, parts, hasStatistics);
  const encode = async () =>
    isInline(size)
      ? encoder.encodeSync(pageRows, CODEC[codec])
      : encoder.encode(pageRows, CODEC[codec]);
  const chunks = encode().then(
    (encoded) => takeChunks(encoded, input),
    (cause: unknown) => {
      const message = `Column ${field.name} could not be encoded. Please report this as a bug in Varve.`;
      throw new VarveError("INTERNAL", message, { cause });
    },
  );
  // The caller handles a failure only after a turn.
  chunks.catch(() => undefined);
  return { chunks };
}

const depthOf = ({ type }: Field): number => 1 + Math.max(0, ...partsOf(type).map(depthOf));

/** Each leaf takes its item off `hasStatistics`. */
async function addNode(
  encoder: FieldEncoder,
  { type, nullable }: Field,
  parts: readonly Column[],
  hasStatistics: boolean[],
): Promise<void> {
  const all = partsOf(type);
  const { layout } = parts[0];
  const children = layout === "list" ? all : storedMembers(all);
  const element = children.length === 0 ? primitiveElement(type) : undefined;
  encoder.addNode({
    kind: element ? leafKind(type) : (layout as NodeKind),
    nullable,
    childCount: children.length,
    width: (element && widthOf({ physical: element.physical, width: element.length })) ?? 0,
    hasStatistics: element !== undefined && hasStatistics.shift()!,
    rowCount: sumOf(parts, ({ length }) => length),
    byteCount: sumOf(parts, (part) => (part.layout === "bytes" ? part.offsets[part.length] : 0)),
  });
  for (const part of parts) {
    const offsets = "offsets" in part ? bytesOf(part.offsets) : NONE;
    encoder.addPart(part.length, part.valid ?? NONE, offsets, valuesOf(part));
    const pause = shareEventLoop();
    if (pause) await pause;
  }
  for (const child of children) {
    const index = all.indexOf(child);
    const items = parts.map((part) => {
      const length = part.layout === "list" ? part.offsets[part.length] : part.length;
      return slice((part as StructColumn).children[index], 0, length);
    });
    await addNode(encoder, child, items, hasStatistics);
  }
}

function leafKind(type: DataType): NodeKind {
  const { physical } = primitiveElement(type);
  if (physical === PHYSICAL.boolean) return "boolean";
  if (physical === PHYSICAL.bytes) return type.kind === "string" ? "string" : "binary";
  if (physical === PHYSICAL.fixed) return type.kind === "decimal" ? "decimal" : "fixed";
  return isFloating(type) ? "float" : "integer";
}

function valuesOf(column: Column): Uint8Array {
  if ("children" in column) return NONE;
  if (column.layout === "bytes") return column.bytes;
  const [values, perRow] = column.layout === "decimal" ? [column.words, 2] : [column.values, 1];
  const size = column.length * perRow * values.BYTES_PER_ELEMENT;
  return new Uint8Array(values.buffer, values.byteOffset, size);
}

async function takeChunks(encoded: EncodedField, input: FieldToEncode): Promise<EncodedChunk[]> {
  const chunks: EncodedChunk[] = [];
  for (const [leaf, facts] of encoded.facts().entries()) {
    // Many fields can be ready at once, and the others may use up the next turn too.
    for (let pause; (pause = shareEventLoop());) await pause;
    chunks.push(takeChunk(encoded, facts, leaf, input));
  }
  return chunks;
}

function takeChunk(
  encoded: EncodedField,
  facts: ChunkFacts,
  leaf: number,
  { leaves, boundTypes, pageRows }: FieldToEncode,
): EncodedChunk {
  const { codec, size, uncompressedSize, pageStarts, noteSizes, nullCount, nanCount } = facts;
  const bytes = borrowBytes(size);
  const notes = new Uint8Array(sumOf(noteSizes, (size) => Math.max(0, size)));
  encoded.moveChunk(leaf, bytes, notes);
  let [end, rows] = [0, 0];
  const [columnIndex, min, max] = noteSizes.map((size) =>
    size < 0 ? undefined : notes.slice(end, (end += size)),
  );
  const pages = pageStarts.map((start, page) => ({
    start,
    size: (pageStarts.at(page + 1) ?? size) - start,
    firstRow: (rows += pageRows[page]) - pageRows[page],
  }));
  const type = boundTypes.get(leaves[leaf]);
  return {
    parts: [bytes],
    chunk: {
      codec,
      encodings: [ENCODING.rle, ...facts.encodings],
      valueCount: facts.entryCount,
      start: 0,
      size,
      dictionarySize: pageStarts[0],
      uncompressedSize,
    },
    index: pages.length > 1 ? { pages, columnIndex } : undefined,
    summary: type && {
      nullCount,
      ...(isFloating(type) && { nanCount }),
      ...(min && { min: boundOf(type, min) }),
      ...(max && { max: boundOf(type, max) }),
    },
  };
}

/** `plain` is one value in the plain encoding, without any length before it. */
function boundOf(type: DataType, plain: Uint8Array): Scalar {
  const bytes = asBuffer(plain);
  switch (leafKind(type)) {
    case "boolean":
      return bytes[0] === 1;
    case "float":
      return bytes.length === 4 ? bytes.readFloatLE() : bytes.readDoubleLE();
    case "integer":
      if (bytes.length === 8) return bytes.readBigInt64LE();
      return type.kind === "decimal" ? BigInt(bytes.readInt32LE()) : bytes.readInt32LE();
    case "decimal":
      return BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString("hex")}`));
    case "string":
      return bytes.toString();
    default:
      return plain;
  }
}
