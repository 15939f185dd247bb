/** Varve's own addon, from `packages/native`, whose source explains each of these. */
import { requireNative } from "./require-native.js";
import { settings } from "./settings.js";

export interface Addon {
  readonly LeafDecoder: new (layout: LeafDecoderLayout) => LeafDecoder;
  readonly FieldEncoder: new () => FieldEncoder;
  readonly limitPool: (bytes: number) => void;
  readonly reclaim: () => void;
}

export interface LeafDecoderLayout {
  readonly path: string | undefined;
  readonly start: number;
  readonly size: number;
  readonly plainSize: number;
  readonly codec: number;
  readonly rowCount: number;
  readonly entryCount: number;
  readonly width: number;
  readonly isBoolean: boolean;
  readonly decimal: boolean | undefined;
  readonly maxDef: number;
  readonly maxRep: number;
  readonly itemDef: number;
  readonly mostBytes: number;
  readonly sieve: Sieve | undefined;
}

export interface Sieve {
  readonly isFloat: boolean;
  readonly min: number;
  readonly max: number;
}

export interface LeafDecoder {
  feed(bytes: Uint8Array): void;
  decode(start: number, end: number, only: Uint32Array | undefined): Promise<DecodedLeaf | null>;
  decodeSync(start: number, end: number, only: Uint32Array | undefined): DecodedLeaf | null;
  close(): void;
}

export interface DecodedLeaf {
  counts(): number[];
  copyPart(part: number, target: Uint8Array): void;
  takePart(part: number): ArrayBuffer;
  close(): void;
}

export type NodeKind =
  "struct" | "list" | "boolean" | "integer" | "float" | "decimal" | "fixed" | "binary" | "string";

export interface FieldNode {
  readonly kind: NodeKind;
  readonly nullable: boolean;
  readonly childCount: number;
  readonly width: number;
  readonly hasStatistics: boolean;
  readonly rowCount: number;
  readonly byteCount: number;
}

export interface FieldEncoder {
  addNode(node: FieldNode): void;
  addPart(length: number, valid: Uint8Array, offsets: Uint8Array, values: Uint8Array): void;
  encode(pageRows: readonly number[], codec: number): Promise<EncodedField>;
  encodeSync(pageRows: readonly number[], codec: number): EncodedField;
}

export interface ChunkFacts {
  readonly codec: number;
  readonly encodings: readonly number[];
  readonly entryCount: number;
  readonly size: number;
  readonly uncompressedSize: number;
  readonly pageStarts: readonly number[];
  readonly nullCount: number;
  readonly nanCount: number;
  readonly noteSizes: readonly number[];
}

export interface EncodedField {
  facts(): ChunkFacts[];
  moveChunk(leaf: number, pages: Uint8Array, notes: Uint8Array): void;
}

const MOST_POOLED = 2 ** 30;
const IDLE_MS = 1000;

let loaded: Addon | null | undefined;
let idleTimer: NodeJS.Timeout | undefined;

/** Undefined on a platform that has no binary, and in a bundle. */
export function addon(): Addon | undefined {
  if (loaded === undefined) loaded = load();
  return loaded ?? undefined;
}

function load(): Addon | null {
  try {
    return requireNative<Addon>(`#varve-native/${process.platform}-${process.arch}.node`);
  } catch {
    return null;
  }
}

/** Lets the addon keep memory to use again, until nothing has called this for a while. */
export function keepPool({ limitPool }: Addon): void {
  limitPool(Math.floor(Math.min(MOST_POOLED, settings().memoryLimit / 4)));
  (idleTimer ??= setTimeout(limitPool, IDLE_MS, 0).unref()).refresh();
}

/** For the start of a read that keeps its whole result, which can then use the memory of dropped ones. */
export function reclaimResults(): void {
  loaded?.reclaim();
}
