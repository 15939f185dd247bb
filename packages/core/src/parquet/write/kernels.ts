/**
 * Runs the loops of `kernels.wat`. A page is copied into WebAssembly's memory, which costs little
 * beside the loops. Where WebAssembly cannot run, pages are encoded plain, in JavaScript.
 */
import { WRITE_KERNELS_BASE64 } from "#kernels";
import { instantiateKernels } from "../codecs/instantiate.js";
import type { PhysicalValues } from "../pages/plain.js";

type Loop = "indexNumbers" | "indexBytes" | "joinByteArrays";
type Region = "SLOTS" | "ROWS" | "KEY_OFFSETS" | "KEYS" | "INPUT" | "OFFSETS" | "OUTPUT";
type Exports = Record<Loop, (...numbers: number[]) => number> & Record<Region, { value: number }>;

/** What the regions of the memory have room for. */
const MOST_BYTES = 4 * 2 ** 20;
const MOST_VALUES = 2 ** 20;

export class Kernels {
  readonly slots: Uint8Array;
  readonly rows: Int32Array;
  readonly keyOffsets: Int32Array;
  readonly keys: Uint8Array;
  readonly indices: Int32Array;
  readonly #input: Uint8Array;
  readonly #offsets: Int32Array;
  readonly #output: Uint8Array;

  constructor(
    readonly run: Exports,
    buffer: ArrayBuffer,
  ) {
    this.slots = new Uint8Array(buffer, run.SLOTS.value, run.ROWS.value - run.SLOTS.value);
    this.rows = new Int32Array(buffer, run.ROWS.value);
    this.keyOffsets = new Int32Array(buffer, run.KEY_OFFSETS.value);
    this.keys = new Uint8Array(buffer, run.KEYS.value);
    this.indices = new Int32Array(buffer, run.OUTPUT.value);
    this.#input = new Uint8Array(buffer, run.INPUT.value);
    this.#offsets = new Int32Array(buffer, run.OFFSETS.value);
    this.#output = new Uint8Array(buffer, run.OUTPUT.value);
  }

  /** Makes these the values that the loops work on. Returns false if they do not fit. */
  load({ bytes, offsets }: PhysicalValues): boolean {
    if (bytes.length > MOST_BYTES || (offsets && offsets.length > MOST_VALUES)) return false;
    this.#input.set(bytes);
    if (offsets) this.#offsets.set(offsets);
    return true;
  }

  /** The plain encoding of the `count` loaded values, which is valid until the next loop runs. */
  joinByteArrays(count: number): Uint8Array {
    this.run.joinByteArrays(count);
    return this.#output.subarray(0, this.#offsets[count] + 4 * count);
  }
}

let loaded: Kernels | null | undefined;

/** Null in a process that cannot run WebAssembly. */
export function kernels(): Kernels | null {
  if (loaded !== undefined) return loaded;
  const instance = instantiateKernels<Exports>(WRITE_KERNELS_BASE64);
  return (loaded = instance && new Kernels(instance.run, instance.buffer));
}
