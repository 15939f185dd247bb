type WithMemory<Exports> = Exports & { memory: { buffer: ArrayBuffer } };

declare const WebAssembly: {
  Module: new (binary: Uint8Array) => object;
  Instance: new (module: object) => { exports: object };
};

/** Returns null in a process that may not run WebAssembly, or cannot reserve addresses for it. */
export function instantiateKernels<Exports>(base64: string): WithMemory<Exports> | null {
  try {
    const module = new WebAssembly.Module(Buffer.from(base64, "base64"));
    return new WebAssembly.Instance(module).exports as WithMemory<Exports>;
  } catch {
    return null;
  }
}
