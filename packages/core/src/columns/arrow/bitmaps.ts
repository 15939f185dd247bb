/**
 * Converts between Arrow's bitmaps, which store the lowest bit first, and one byte for each row.
 */

/** Each of the 16 nibbles as four bytes of 0 or 1. */
const NIBBLES = Uint32Array.from(
  { length: 16 },
  (_, n) => (n & 1) | ((n & 2) << 7) | ((n & 4) << 14) | ((n & 8) << 21),
);

export function unpackBits(bitmap: Uint8Array, firstBit: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  const whole = firstBit % 8 === 0 ? length >> 3 : 0;
  const quads = new Uint32Array(bytes.buffer, 0, 2 * whole);
  for (let i = 0, at = firstBit >> 3; i < whole; i++, at++) {
    quads[2 * i] = NIBBLES[bitmap[at] & 15];
    quads[2 * i + 1] = NIBBLES[bitmap[at] >> 4];
  }
  for (let row = 8 * whole; row < length; row++) {
    const bit = firstBit + row;
    bytes[row] = (bitmap[bit >> 3] >> (bit & 7)) & 1;
  }
  return bytes;
}

export function packBits(bytes: Uint8Array, length: number): Uint8Array {
  const bitmap = new Uint8Array((length + 7) >> 3);
  const view = new DataView(bytes.buffer, bytes.byteOffset, length);
  const whole = length >> 3;
  for (let i = 0; i < whole; i++) {
    // The product gathers the eight bits in its top byte.
    const spread = view.getInt32(8 * i, true) | (view.getInt32(8 * i + 4, true) << 4);
    bitmap[i] = Math.imul(spread, 0x01020408) >>> 24;
  }
  for (let row = 8 * whole; row < length; row++) bitmap[whole] |= bytes[row] << (row & 7);
  return bitmap;
}

export function countNulls({ valid, length }: { valid?: Uint8Array; length: number }): number {
  if (!valid) return 0;
  let values = sumBytes(new DataView(valid.buffer, valid.byteOffset), length & ~3);
  for (let row = length & ~3; row < length; row++) values += valid[row];
  return length - values;
}

/** Adds up bytes of 0 or 1, four at a time. */
function sumBytes(view: DataView, length: number): number {
  let sum = 0;
  for (let at = 0; at < length; at += 4) sum += Math.imul(view.getInt32(at), 0x01010101) >>> 24;
  return sum;
}
