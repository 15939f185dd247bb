/**
 * parquet-wasm is never given a real file. It is given pieces: small files made of the wanted chunks
 * of one row group, under a footer that has standard lists and bare physical types. So it decodes
 * nothing that was not asked for, and every annotation is interpreted here, in one way.
 */
import { closeSync, openSync, readSync } from "node:fs";
import { messageOf, VarveError } from "#errors";
import type { ByteRange } from "#storage";
import { scratchBytes } from "../bytes.js";
import { missingFile, type FileName } from "../../data-files/file-errors.js";
import { encodeFooter } from "../footer/encode-footer.js";
import { CONVERTED, MAGIC, PHYSICAL, REPETITION, sumOf } from "../footer/footer.js";
import type { Chunk, SchemaElement } from "../footer/footer.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import { storedParts, type Reading } from "./reading.js";

/** Bytes, or where they lie in a local file. */
export type Part = Uint8Array | ByteRange;

export interface Piece {
  readonly parts: readonly Part[];
  /** Which of the job's columns it holds. */
  readonly columns: readonly number[];
}

export function leavesRead(reading: Reading): StoredLeaf[] {
  return reading.kind === "leaf" ? [reading.leaf] : storedParts(reading).flatMap(leavesRead);
}

/** `chunks` has an entry for each leaf that `readings` read, in their order. */
export function pieceParts(
  readings: readonly Reading[],
  rowCount: number,
  chunks: readonly { chunk: Chunk; part: Part }[],
): Part[] {
  let end = MAGIC.length;
  const placed = chunks.map(({ chunk }): Chunk => {
    const start = end;
    end += chunk.size;
    return { ...chunk, start, dictionarySize: 0, statistics: undefined };
  });
  const elements = [{ name: "root", childCount: readings.length }, ...readings.flatMap(elementsOf)];
  const footer = encodeFooter({ elements, groups: [{ rowCount, chunks: placed }] });
  return [MAGIC, ...chunks.map(({ part }) => part), footer];
}

/** A piece's bytes. Those that are ranges are read from `localPath`, straight into their place. */
export function assemblePiece({ parts }: Piece, file: FileName, localPath?: string): Uint8Array {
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

/** The items of every list are a required struct of its parts, which adds no level. */
function elementsOf(reading: Reading, position: number): SchemaElement[] {
  if (reading.kind === "constant") return [];
  const name = String(position);
  const repetition = reading.optional ? REPETITION.optional : REPETITION.required;
  if (reading.kind === "leaf") {
    // parquet-wasm wraps INT96 around at the year 2262. As 12 bytes, it is stored the same way.
    const { width, physical } = reading.leaf;
    return [{ name, repetition, physical: width ? PHYSICAL.fixed : physical, length: width }];
  }
  const parts = storedParts(reading);
  const inner = parts.flatMap(elementsOf);
  if (reading.kind === "struct") return [{ name, repetition, childCount: parts.length }, ...inner];
  return [
    { name, repetition, childCount: 1, converted: CONVERTED.list },
    { name: "list", repetition: REPETITION.repeated, childCount: 1 },
    { name: "element", repetition: REPETITION.required, childCount: parts.length },
    ...inner,
  ];
}
