/**
 * A deletion vector's bytes, which are the same in Delta and Iceberg: a magic number, then 32-bit
 * Roaring bitmaps keyed by the high half of a 64-bit position. No file that Varve can read has rows
 * beyond the first of those. In a file, the bytes stand between their length and their CRC-32.
 */
import { crc32 } from "node:zlib";
import type { RowPositions } from "./data-file.js";

const PORTABLE_MAGIC = 1681511377;
const HEADER_BYTES = 16;
/** The length and the checksum around a stored bitmap. */
export const FRAME_BYTES = 8;

async function loadRoaring() {
  // This build has its WebAssembly inside. The one for Node reads a file, which a bundle lacks.
  const roaring = await import("roaring-wasm/browser");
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

export function frameBitmap(bitmap: Buffer): Buffer {
  const frame = Buffer.alloc(bitmap.length + FRAME_BYTES);
  frame.writeUInt32BE(bitmap.length, 0);
  frame.set(bitmap, 4);
  frame.writeUInt32BE(crc32(bitmap), bitmap.length + 4);
  return frame;
}

/** The bitmap of `size` bytes in a frame. `damaged` words the error if it holds none. */
export function unframeBitmap(
  bytes: Uint8Array,
  size: number,
  damaged: (fault: string) => Error,
): Buffer {
  const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (size < 0 || frame.length < size + FRAME_BYTES || frame.readUInt32BE(0) !== size) {
    throw damaged("is not of the size that the table records");
  }
  const bitmap = frame.subarray(4, 4 + size);
  if (crc32(bitmap) !== frame.readUInt32BE(4 + size)) throw damaged("fails its checksum");
  return bitmap;
}
