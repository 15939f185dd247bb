/**
 * Deletion vectors in Puffin files. Such a file is a magic number, the blobs, and a JSON footer that
 * describes them. A manifest entry gives its blob's place, so a reader needs no footer.
 */
import { VarveError } from "#errors";
import type { Folder } from "#storage";
import type { RowPositions } from "../format/data-file.js";
import { decodeBitmap, FRAME_BYTES, unframeBitmap } from "../format/deletion-vector.js";
import type { ContentFile } from "./manifests/manifest-entry.js";

const MAGIC = Buffer.from("PFA1");
/** The reserved id of a row's position, which is the field that a vector is computed from. */
const ROW_POSITION = 2147483645;
/** Stands for the snapshot id and the sequence number, which are not known before the commit. */
const INHERITED = -1;

export interface EncodedVector {
  /** The recorded path of the data file whose rows it deletes. */
  readonly dataPath: string;
  readonly cardinality: number;
  readonly frame: Buffer;
}

/** A Puffin file of the vectors, and the offset of each in it. */
export function encodePuffin(vectors: readonly EncodedVector[]): {
  bytes: Buffer;
  offsets: number[];
} {
  let end = MAGIC.length;
  const blobs = vectors.map(({ dataPath, cardinality, frame: { length } }) => ({
    type: "deletion-vector-v1",
    fields: [ROW_POSITION],
    "snapshot-id": INHERITED,
    "sequence-number": INHERITED,
    offset: (end += length) - length,
    length,
    properties: { "referenced-data-file": dataPath, cardinality: String(cardinality) },
  }));
  const footer = Buffer.from(JSON.stringify({ blobs, properties: { "created-by": "Varve" } }));
  // The footer's size is followed by four bytes of flags, of which none is set.
  const sizeAndFlags = Buffer.alloc(8);
  sizeAndFlags.writeInt32LE(footer.length);
  const frames = vectors.map(({ frame }) => frame);
  return {
    bytes: Buffer.concat([MAGIC, ...frames, MAGIC, footer, sizeAndFlags, MAGIC]),
    offsets: blobs.map(({ offset }) => offset),
  };
}

/** Reads the positions that `vector`, which lies at `path` in the folder, deletes from `data`. */
export async function readVector(
  folder: Folder,
  path: string,
  vector: ContentFile,
  data: ContentFile,
): Promise<RowPositions> {
  const damaged = (fault: string) =>
    new VarveError(
      "CORRUPT_FILE",
      `The deletion vector of ${data.path}, in ${path}, ${fault}. Restore it, or read an earlier snapshot.`,
      { details: { path } },
    );
  // A few bytes of runs can stand for billions of positions, so the file's rows are the bound.
  if (vector.rowCount > data.rowCount) {
    throw damaged(`deletes ${vector.rowCount} rows of only ${data.rowCount}`);
  }
  const { offset, size } = vector.blob!;
  const stored = await folder.getRange(path, { start: offset, end: offset + size });
  if (!stored) {
    throw new VarveError(
      "FILE_NOT_FOUND",
      `The deletion vector file ${path} of ${data.path} is missing. It may have been vacuumed; read a later version.`,
      { details: { path } },
    );
  }
  const bitmap = unframeBitmap(stored.bytes, size - FRAME_BYTES, damaged);
  const positions = await decodeBitmap(bitmap, vector.rowCount);
  if (!positions) throw damaged(`is not a bitmap of ${vector.rowCount} rows`);
  if (positions.at(-1)! >= data.rowCount) throw damaged("deletes a row past the file's end");
  return positions;
}
