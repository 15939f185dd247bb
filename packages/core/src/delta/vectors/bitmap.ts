/**
 * A deletion vector's bytes: a magic number, then 32-bit Roaring bitmaps keyed by the high half of a
 * 64-bit position. No Parquet file that Varve can read has rows beyond the first of those.
 */
import type { RowPositions } from "../../format/data-file.js";

const PORTABLE_MAGIC = 1681511377;
const HEADER_BYTES = 16;

async function loadRoaring() {
  const roaring = await import("roaring-wasm");
  await roaring.roaringLibraryInitialize();
  return roaring.RoaringBitmap32;
}

export async function encodeBitmap(positions: RowPositions): Promise<Buffer> {
  const bitmap = new (await loadRoaring())(positions);
  try {
    bitmap.runOptimize();
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt32LE(PORTABLE_MAGIC, 0);
    header.writeBigUInt64LE(1n, 4);
    return Buffer.concat([header, bitmap.serialize("portable")]);
  } finally {
    bitmap.dispose();
  }
}

/** `undefined` unless `bytes` are a bitmap of exactly `cardinality` positions. */
export async function decodeBitmap(
  bytes: Buffer,
  cardinality: number,
): Promise<RowPositions | undefined> {
  if (bytes.length < 12 || bytes.readUInt32LE(0) !== PORTABLE_MAGIC) return undefined;
  if (bytes.readBigUInt64LE(4) === 0n) return cardinality === 0 ? new Uint32Array() : undefined;
  if (bytes.length <= HEADER_BYTES || bytes.readUInt32LE(12) !== 0) return undefined;
  const bitmap = new (await loadRoaring())();
  try {
    bitmap.deserialize(bytes.subarray(HEADER_BYTES), "portable");
    if (bitmap.size !== cardinality) return undefined;
    const positions = bitmap.toUint32Array();
    // Roaring believes the counts and the order that it reads, and an inline vector has no checksum.
    const ascends = positions.every((row, at) => at === 0 || row > positions[at - 1]);
    return ascends && positions.length === cardinality ? positions : undefined;
  } catch {
    return undefined;
  } finally {
    bitmap.dispose();
  }
}
