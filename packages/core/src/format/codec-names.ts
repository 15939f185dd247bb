import type { Compression } from "./table-state.js";

/** The names of codecs in table properties. */
export const CODEC_NAMES: ReadonlyMap<string, Compression> = new Map([
  ["snappy", "snappy"],
  ["zstd", "zstd"],
  ["gzip", "gzip"],
  ["lz4_raw", "lz4Raw"],
  // Parquet has deprecated this codec, because readers disagree on its framing.
  ["lz4", "lz4Raw"],
  ["uncompressed", "uncompressed"],
  ["none", "uncompressed"],
]);
