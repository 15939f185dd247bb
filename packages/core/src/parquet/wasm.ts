/**
 * This thread's instance of parquet-wasm. Only its synchronous functions are used, so a panic is an
 * exception and never a hang. An instance is dropped after a failure, which can leave its heap in
 * any state, and once its memory has grown large, because WebAssembly memory never shrinks.
 */
import { VarveError } from "#errors";
import { instantiate } from "#parquet-wasm";

export type Wasm = ReturnType<typeof instantiate>;

const MAX_KEPT_MEMORY = 192 * 2 ** 20;
const NEARLY_FULL_MEMORY = 3 * 2 ** 30;

let instance: Wasm | undefined;

export function withWasm<T>(work: (wasm: Wasm) => T): T {
  const wasm = instance ?? instantiate();
  instance = undefined;
  try {
    const result = work(wasm);
    if (memoryOf(wasm).byteLength <= MAX_KEPT_MEMORY) instance = wasm;
    return result;
  } catch (cause) {
    if (memoryOf(wasm).byteLength < NEARLY_FULL_MEMORY) throw cause;
    const message =
      "A row group needs more than the 4 GiB that parquet-wasm can address. Write smaller row groups.";
    throw new VarveError("LIMIT_EXCEEDED", message, { cause });
  }
}

function memoryOf(wasm: Wasm): ArrayBuffer {
  return (wasm.wasmMemory() as { buffer: ArrayBuffer }).buffer;
}
