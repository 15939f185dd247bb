import type * as ParquetWasm from "parquet-wasm/node";

/** What `scripts/embed-parquet-wasm.js` makes. Each call gives an instance with its own memory. */
export declare function instantiate(): typeof ParquetWasm;
