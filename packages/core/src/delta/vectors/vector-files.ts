/** A vector file is a version byte, then for each vector its length, its bytes and their CRC-32. */
import { randomUUID } from "node:crypto";
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { DataFile, RowPositions } from "../../format/data-file.js";
import {
  decodeBitmap,
  encodeBitmap,
  FRAME_BYTES,
  frameBitmap,
  unframeBitmap,
} from "../../format/deletion-vector.js";
import { encodeLogPath, resolveLogPath } from "../files/file-paths.js";
import type { VectorDescriptor } from "../log/actions.js";
import { corruptLog } from "../log/log-errors.js";
import { decodeZ85, encodeZ85 } from "./z85.js";

const FORMAT_VERSION = 1;
const ENCODED_UUID_LENGTH = 20;
const FULL_FILE_BYTES = 8 * 1024 * 1024;

/** The vector's file, resolved like a data file's path. An inline vector has none. */
export function vectorPath(folder: Folder, vector: VectorDescriptor): string | undefined {
  const { storageType, pathOrInlineDv: text } = vector;
  if (storageType === "i") return undefined;
  if (storageType === "p") return resolveLogPath(folder, text);
  const id = decodeZ85(text.slice(-ENCODED_UUID_LENGTH));
  if (id?.length !== 16) throw corruptLog(text, "the log gives this as a deletion vector's id");
  const uuid = id.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const prefix = text.slice(0, -ENCODED_UUID_LENGTH);
  return resolveLogPath(folder, encodeLogPath(`${prefix}${prefix && "/"}${fileName(uuid)}`));
}

function fileName(uuid: string): string {
  return `deletion_vector_${uuid}.bin`;
}

/** Reads the positions that `vector` deletes from a data file. */
export async function readVector(
  folder: Folder,
  vector: VectorDescriptor,
  { path: dataPath, rowCount = Infinity }: Pick<DataFile, "path" | "rowCount">,
  options?: RequestOptions,
): Promise<RowPositions> {
  const path = vectorPath(folder, vector);
  const damaged = (fault: string) =>
    new VarveError(
      "CORRUPT_FILE",
      `The deletion vector of ${dataPath}, ${path ? `in ${path}` : "in the log"}, ${fault}. Restore it from a backup.`,
      { details: { path: path ?? dataPath } },
    );
  const { sizeInBytes: size, cardinality } = vector;
  // A few bytes of runs can stand for billions of positions, so the file's rows are the bound.
  if (cardinality > rowCount) throw damaged(`deletes ${cardinality} rows of only ${rowCount}`);
  let bytes: Buffer | undefined;
  if (path === undefined) {
    bytes = decodeZ85(vector.pathOrInlineDv)?.subarray(0, size);
  } else {
    const start = vector.offset ?? 1;
    const stored = await folder.getRange(path, { start, end: start + size + FRAME_BYTES }, options);
    if (!stored) {
      throw new VarveError(
        "FILE_NOT_FOUND",
        `The deletion vector file ${path} of ${dataPath} is missing. It may have been vacuumed; read a later version.`,
        { details: { path } },
      );
    }
    bytes = unframeBitmap(stored.bytes, size, damaged);
  }
  const positions = bytes && (await decodeBitmap(bytes, cardinality));
  if (!positions) throw damaged(`is not a bitmap of ${cardinality} rows`);
  return positions;
}

/** Packs vectors into few files. Calls must not overlap. */
export class VectorWriter {
  /** Every file that may have been written. */
  readonly paths: string[] = [];
  readonly #folder: Folder;
  #uuid = randomUUID();
  #frames: Buffer[] = [];
  #size = 1;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  /** The vector can be read through the descriptor only after `flush` has resolved. */
  async add(positions: RowPositions, options?: RequestOptions): Promise<VectorDescriptor> {
    if (this.#size >= FULL_FILE_BYTES) await this.flush(options);
    const bitmap = await encodeBitmap(positions);
    const frame = frameBitmap(bitmap);
    const offset = this.#size;
    this.#frames.push(frame);
    this.#size += frame.length;
    return {
      storageType: "u",
      pathOrInlineDv: encodeZ85(Buffer.from(this.#uuid.replaceAll("-", ""), "hex")),
      offset,
      sizeInBytes: bitmap.length,
      cardinality: positions.length,
    };
  }

  async flush(options?: RequestOptions): Promise<void> {
    if (this.#frames.length === 0) return;
    const path = fileName(this.#uuid);
    const bytes = Buffer.concat([Buffer.of(FORMAT_VERSION), ...this.#frames]);
    this.paths.push(path);
    this.#uuid = randomUUID();
    this.#frames = [];
    this.#size = 1;
    await this.#folder.put(path, bytes, options);
  }
}
