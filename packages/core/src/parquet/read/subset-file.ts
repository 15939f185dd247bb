/**
 * Decodes some columns of one row group with parquet-wasm.
 *
 * parquet-wasm is never given the real file. It is given a subset file: a small Parquet file, built
 * in memory from the wanted column chunks, whose footer has standard lists and bare physical types.
 * So it decodes nothing that was not asked for, and Varve alone interprets type annotations. The
 * columns are then copied out of WebAssembly memory through the Arrow C data interface.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { messageOf, VarveError } from "#errors";
import type { ByteRange } from "#storage";
import { unpackBits } from "../../columns/arrow/bitmaps.js";
import type { Rows } from "../../columns/arrow/values.js";
import { maskChildren } from "../../columns/batch.js";
import type { Column } from "../../columns/column.js";
import { constantColumn } from "../../columns/scalars.js";
import { missingFile, type FileName } from "../../data-files/file-errors.js";
import { scratchBytes, concatBytes } from "../bytes.js";
import { verifyPages } from "../checksums.js";
import { encodeFooter } from "../footer/encode-footer.js";
import {
  CONVERTED,
  MAGIC,
  PHYSICAL,
  REPETITION,
  sumOf,
  type Chunk,
  type SchemaElement,
} from "../footer/footer.js";
import { check, footerSize } from "../footer/parse-footer.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import { memoryOf, withWasm } from "../wasm.js";
import { leafColumn, type LeafPlan, type PhysicalValues } from "./leaf-values.js";
import { storedParts, isStored, type ColumnPlan } from "./column-plan.js";
import { unshred } from "./unshred.js";

/** A stretch of a subset file: its bytes, or their range in a local file. */
export type Part = Uint8Array | ByteRange;

export interface SubsetFile {
  readonly parts: readonly Part[];
  /** The indexes of the job's fields that it holds. */
  readonly columns: readonly number[];
}

export function leavesRead(plan: ColumnPlan): StoredLeaf[] {
  return plan.kind === "leaf" ? [plan.leaf] : storedParts(plan).flatMap(leavesRead);
}

/** Lays out a subset file. `chunks` has one entry for each leaf that `plans` read, in order. */
export function subsetParts(
  plans: readonly ColumnPlan[],
  rowCount: number,
  chunks: readonly { chunk: Chunk; part: Part }[],
): Part[] {
  let end = MAGIC.length;
  const placed = chunks.map(({ chunk }): Chunk => {
    const start = end;
    end += chunk.size;
    return { ...chunk, start, dictionarySize: 0, statistics: undefined };
  });
  const elements = [{ name: "root", childCount: plans.length }, ...plans.flatMap(elementsOf)];
  const footer = encodeFooter({ elements, groups: [{ rowCount, chunks: placed }] });
  return [MAGIC, ...chunks.map(({ part }) => part), footer];
}

/** Joins a subset file's parts. Ranges are read from `localPath` directly into the result. */
export function assembleSubset(
  { parts }: SubsetFile,
  file: FileName,
  localPath?: string,
): Uint8Array {
  const sizeOf = (part: Part) => ("start" in part ? part.end - part.start : part.length);
  const bytes = scratchBytes(sumOf(parts, sizeOf));
  let descriptor: number | undefined;
  try {
    let at = 0;
    for (const part of parts) {
      const target = bytes.subarray(at, (at += sizeOf(part)));
      if ("start" in part)
        readFully((descriptor ??= openSync(localPath!, "r")), target, part.start);
      else target.set(part);
    }
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") throw missingFile(file);
    const message = `Could not read ${file.url} (${messageOf(cause)}). Check the file and the disk.`;
    throw new VarveError("STORAGE_FAILED", message, { cause, details: { path: file.path } });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  return bytes;
}

function readFully(descriptor: number, target: Uint8Array, position: number): void {
  for (let done = 0; done < target.length;) {
    const count = readSync(descriptor, target, done, target.length - done, position + done);
    if (count === 0) throw new Error("it was cut short while being read");
    done += count;
  }
}

/**
 * Builds a column's schema. A list's items are wrapped in a required struct, which changes no
 * levels and lets arrays and maps share one shape.
 */
function elementsOf(plan: ColumnPlan, position: number): SchemaElement[] {
  if (plan.kind === "constant") return [];
  const name = String(position);
  const repetition = plan.optional ? REPETITION.optional : REPETITION.required;
  if (plan.kind === "leaf") {
    // parquet-wasm overflows on INT96 after the year 2262, so it is read as 12 fixed-length bytes.
    const { width, physical } = plan.leaf;
    return [{ name, repetition, physical: width ? PHYSICAL.fixed : physical, length: width }];
  }
  const parts = storedParts(plan);
  const inner = parts.flatMap(elementsOf);
  if (plan.kind === "struct") return [{ name, repetition, childCount: parts.length }, ...inner];
  return [
    { name, repetition, childCount: 1, converted: CONVERTED.list },
    { name: "list", repetition: REPETITION.repeated, childCount: 1 },
    { name: "element", repetition: REPETITION.required, childCount: parts.length },
    ...inner,
  ];
}

/** The offsets of the members of the C struct `ArrowArray`, in 32-bit words. */
const ARRAY = { length: 0, nullCount: 2, offset: 4, buffers: 10, children: 11 };

export const BATCH_ROWS = 65_536;

/** Decodes a subset file into batches of `BATCH_ROWS` rows, each with one column for each plan. */
export function decodeSubset(bytes: Uint8Array, plans: readonly ColumnPlan[]): Column[][] {
  verifyPages(bytes.subarray(MAGIC.length, -footerSize(bytes)));
  return withWasm((wasm) => {
    const stream = wasm.readParquet(bytes, { batchSize: BATCH_ROWS }).intoFFI();
    const addresses = stream.arrayAddrs();
    const memory = new ArrayReader(memoryOf(wasm));
    const batches = Array.from(addresses, (address) => memory.members(address / 4, plans));
    stream.free();
    return batches;
  });
}

/** Copies Arrow arrays out of WebAssembly memory. Each is addressed in 32-bit words. */
class ArrayReader {
  readonly #bytes: Uint8Array;
  readonly #words: Uint32Array;

  constructor(memory: ArrayBuffer) {
    this.#bytes = new Uint8Array(memory);
    this.#words = new Uint32Array(memory);
  }

  members(struct: number, plans: readonly ColumnPlan[], valid?: Uint8Array): Column[] {
    const length = this.#words[struct + ARRAY.length];
    let position = 0;
    return plans.map((plan) => {
      if (plan.kind === "constant") return constantColumn(plan.type, plan.value, length);
      const array = this.#child(struct, position++);
      check(this.#words[array + ARRAY.length] === length, "its columns differ in length");
      check(this.#words[array + ARRAY.offset] === 0, "a column was decoded out of place");
      const nulls = plan.optional ? this.#validity(array, length) : valid;
      const rows = nulls ? { length, valid: nulls } : { length };
      if (plan.kind === "leaf") return leafColumn(plan, rows, this.#values(array, plan));
      return this.#nested(array, plan, rows);
    });
  }

  #nested(array: number, plan: Extract<ColumnPlan, { children: unknown }>, rows: Rows): Column {
    const { type } = plan;
    if (plan.kind === "list") {
      const children = this.members(this.#child(array, 0), plan.children);
      return { layout: "list", type, ...rows, offsets: this.#offsets(array), children };
    }
    const children = this.members(array, plan.children, rows.valid);
    const column = { layout: "struct" as const, type, ...rows, children };
    const masked = plan.children.every(isStored) ? column : maskChildren(column);
    return plan.isShredded ? unshred(masked) : masked;
  }

  #values(array: number, { leaf: { physical, width } }: LeafPlan): PhysicalValues {
    const length = this.#words[array + ARRAY.length];
    if (physical === PHYSICAL.boolean) return { bytes: this.#bits(array, 1, length) };
    if (physical === PHYSICAL.bytes) {
      const offsets = this.#offsets(array);
      return { offsets, bytes: this.#copy(array, 2, offsets[length]) };
    }
    const size = width ?? (physical === PHYSICAL.int32 || physical === PHYSICAL.float ? 4 : 8);
    return { bytes: this.#copy(array, 1, length * size) };
  }

  #offsets(array: number): Int32Array {
    return new Int32Array(this.#copy(array, 1, 4 * this.#words[array + ARRAY.length] + 4).buffer);
  }

  #validity(array: number, length: number): Uint8Array | undefined {
    return this.#words[array + ARRAY.nullCount] === 0 ? undefined : this.#bits(array, 0, length);
  }

  #bits(array: number, buffer: number, length: number): Uint8Array {
    return unpackBits(this.#bytes.subarray(this.#address(array, buffer)), 0, length);
  }

  #copy(array: number, buffer: number, size: number): Uint8Array {
    const start = this.#address(array, buffer);
    return concatBytes([this.#bytes.subarray(start, start + size)]);
  }

  #address(array: number, buffer: number): number {
    return this.#words[this.#words[array + ARRAY.buffers] / 4 + buffer];
  }

  #child(array: number, position: number): number {
    return this.#words[this.#words[array + ARRAY.children] / 4 + position] / 4;
  }
}
