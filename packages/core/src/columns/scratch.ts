/**
 * Memory for columns that live only as long as one synchronous step.
 *
 * V8 starts a full collection for every few megabytes of new typed arrays, however briefly they are
 * used, and fresh memory costs page faults besides. So inside `withScratch`, the kernels take their
 * arrays from one buffer, which the next step uses again.
 */

const SCRATCH_BYTES = 8 * 2 ** 20;
/** A smaller array is not worth the buffer, which a process that writes little then never needs. */
const SMALLEST_BYTES = 4096;

export interface ArrayClass<T> {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): T;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): T;
}

let scratch: Uint8Array<ArrayBuffer> | undefined;
/** Undefined outside `withScratch`. */
let used: number | undefined;

/** No column or array that `step` makes may outlive it. Calls must not nest. */
export function withScratch(step: () => void): void {
  used = 0;
  try {
    step();
  } finally {
    used = undefined;
  }
}

/** A zeroed array, which need not start its buffer. */
export function newArray<T>(type: ArrayClass<T>, length: number): T {
  const size = length * type.BYTES_PER_ELEMENT;
  if (used === undefined || size < SMALLEST_BYTES || used + size > SCRATCH_BYTES) {
    return new type(length);
  }
  const start = used;
  used += size + (-size & 7);
  scratch ??= new Uint8Array(SCRATCH_BYTES);
  return new type(scratch.fill(0, start, used).buffer, start, length);
}
