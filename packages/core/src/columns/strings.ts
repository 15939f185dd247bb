/** JavaScript strings to and from the UTF-8 of a column, without a native call for every row. */
import { isAscii } from "node:buffer";
import { checkOffset, withCapacity } from "./buffers.js";
import type { BytesColumn } from "./column.js";
import { asBuffer } from "./text/bytes.js";

/** A substring keeps its parent string alive, so text is decoded in windows of this many bytes. */
const WINDOW_BYTES = 8192;
/** Up to this length, a loop over ASCII beats a call into Node. */
const SHORT_STRING = 40;

/** Reads rows in any order, but fastest in ascending order. It does not look at validity. */
export function stringReader({ offsets, bytes }: BytesColumn): (row: number) => string {
  const buffer = asBuffer(bytes);
  let windowStart = 0;
  let windowEnd = 0;
  let asciiWindow: string | undefined;
  let previousRow = -2;
  return (row) => {
    const start = offsets[row];
    const end = offsets[row + 1];
    const inSequence = row > previousRow && row - previousRow <= 8;
    previousRow = row;
    if (start < windowStart || end > windowEnd) {
      if (!inSequence || end - start > WINDOW_BYTES / 4) return buffer.toString("utf8", start, end);
      windowStart = start;
      windowEnd = Math.min(start + WINDOW_BYTES, buffer.length);
      const window = buffer.subarray(windowStart, windowEnd);
      asciiWindow = isAscii(window) ? window.toString("latin1") : undefined;
    }
    return asciiWindow === undefined
      ? buffer.toString("utf8", start, end)
      : asciiWindow.slice(start - windowStart, end - windowStart);
  };
}

export function encodeStrings(
  strings: readonly (string | null)[],
): Pick<BytesColumn, "offsets" | "bytes"> {
  // This size is exact for ASCII, and grows when a string needs more bytes.
  let size = 0;
  for (let row = 0; row < strings.length; row++) size += strings[row]?.length ?? 0;
  let bytes = new Uint8Array(checkOffset(size));
  let buffer = asBuffer(bytes);
  const offsets = new Int32Array(strings.length + 1);
  let end = 0;
  for (let row = 0; row < strings.length; row++) {
    const text = strings[row] ?? "";
    if (text.length <= SHORT_STRING && writeAscii(text, bytes, end)) {
      end += text.length;
    } else {
      size = checkOffset(size + Buffer.byteLength(text) - text.length);
      if (size > bytes.length) {
        bytes = withCapacity(bytes, size);
        buffer = asBuffer(bytes);
      }
      end += buffer.write(text, end);
    }
    offsets[row + 1] = end;
  }
  return { offsets, bytes: end === bytes.length ? bytes : bytes.slice(0, end) };
}

function writeAscii(text: string, target: Uint8Array, at: number): boolean {
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) return false;
    target[at + i] = code;
  }
  return true;
}
