interface Instantiated<Exports> {
  readonly run: Exports;
  readonly buffer: ArrayBuffer;
}

declare const WebAssembly: {
  Module: new (binary: Uint8Array) => object;
  Instance: new (module: object) => { exports: { memory: { buffer: ArrayBuffer } } };
};

/** Returns null in a process that may not run WebAssembly, or cannot reserve addresses for it. */
export function instantiateKernels<Exports>(base64: string): Instantiated<Exports> | null {
  try {
    const module = new WebAssembly.Module(Buffer.from(base64, "base64"));
    const { exports } = new WebAssembly.Instance(module);
    return { run: exports as Exports, buffer: exports.memory.buffer };
  } catch {
    return null;
  }
}
