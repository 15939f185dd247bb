/**
 * The prebuilt Snappy and Zstandard addons, which work on libuv's threads. Each is loaded at its
 * first use, and is undefined on a platform that has no binary, or in a bundle that left it out.
 */
import { asBuffer } from "../../columns/text/bytes.js";
import { requireNative } from "../../runtime/require-native.js";

export interface NativeCodec {
  compress(bytes: Uint8Array): Promise<Uint8Array>;
  compressSync(bytes: Uint8Array): Uint8Array;
  uncompress(bytes: Uint8Array): Promise<Uint8Array>;
  uncompressSync(bytes: Uint8Array): Uint8Array;
}

interface SnappyAddon extends NativeCodec {
  compress(bytes: Uint8Array, options?: object): Promise<Uint8Array>;
  compressSync(bytes: Uint8Array, options?: object): Uint8Array;
}

interface ZstdAddon {
  Encoder: new (level: number) => {
    encode(bytes: Buffer): Promise<Buffer>;
    encodeSync(bytes: Buffer): Buffer;
  };
  Decoder: new () => { decode(bytes: Buffer): Promise<Buffer>; decodeSync(bytes: Buffer): Buffer };
}

const ZSTD_LEVEL = 1;

const LOADERS = {
  snappy(): NativeCodec {
    const addon = requireNative<SnappyAddon>("snappy");
    // A copy is an ordinary buffer of the right size, which is freed without a call on the main thread.
    const options = { copyOutputData: true };
    return {
      compress: (bytes) => addon.compress(bytes, options),
      compressSync: (bytes) => addon.compressSync(bytes, options),
      uncompress: (bytes) => addon.uncompress(bytes),
      uncompressSync: (bytes) => addon.uncompressSync(bytes),
    };
  },
  zstd(): NativeCodec {
    const { Encoder, Decoder } = requireNative<ZstdAddon>("@toondepauw/node-zstd");
    const [encoder, decoder] = [new Encoder(ZSTD_LEVEL), new Decoder()];
    return {
      compress: (bytes) => encoder.encode(asBuffer(bytes)),
      compressSync: (bytes) => encoder.encodeSync(asBuffer(bytes)),
      uncompress: (bytes) => decoder.decode(asBuffer(bytes)),
      uncompressSync: (bytes) => decoder.decodeSync(asBuffer(bytes)),
    };
  },
};

const loaded = new Map<string, NativeCodec | undefined>();

export function nativeCodec(name: keyof typeof LOADERS): NativeCodec | undefined {
  if (!loaded.has(name)) {
    try {
      loaded.set(name, LOADERS[name]());
    } catch {
      loaded.set(name, undefined);
    }
  }
  return loaded.get(name);
}
