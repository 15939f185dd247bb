import { sumOf } from "./footer/footer.js";

const LARGEST_KEPT_SCRATCH = 32 * 2 ** 20;

let scratch: Uint8Array = new Uint8Array(0);

/** Uninitialised bytes with a buffer of their own, which can be transferred to another thread. */
export function allocateBytes(length: number): Uint8Array {
  return new Uint8Array(Buffer.allocUnsafeSlow(length).buffer, 0, length);
}

/** Returns a reused buffer, which is valid only until the next call on this thread. */
export function scratchBytes(length: number): Uint8Array {
  if (length > LARGEST_KEPT_SCRATCH) return allocateBytes(length);
  if (length > scratch.length) scratch = allocateBytes(Math.min(2 * length, LARGEST_KEPT_SCRATCH));
  return scratch.subarray(0, length);
}

export function concatBytes(parts: readonly Uint8Array[], allocate = allocateBytes): Uint8Array {
  const bytes = allocate(sumOf(parts, (part) => part.length));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}
