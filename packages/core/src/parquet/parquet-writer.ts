/**
 * Writes a Parquet file from row groups that are encoded apart, several at a time, or copied from
 * other files. They reach the store in order, and the footer is written here.
 */
import { throwIfAborted, VarveError } from "#errors";
import type { ObjectStore, RequestOptions } from "#storage";
import { batchBytes } from "../columns/batch.js";
import type { Batch } from "../columns/column.js";
import type { FileReader } from "../data-files/file-reader.js";
import { mapOrdered, type AnyIterable } from "../runtime/concurrency.js";
import type { Schema } from "../schema/types.js";
import { concatBytes, giveBack } from "../data-files/byte-pool.js";
import { sumOf } from "../runtime/sum-of.js";
import type { Codec } from "./codecs/compression.js";
import { ParquetFile } from "./parquet-file.js";
import { copyGroup } from "./write/copy-group.js";
import { encodeGroup } from "./write/encode-group.js";
import { FileLayout, type EncodedGroup } from "./write/file-layout.js";
import { hasSameLayout } from "./write/same-layout.js";
import { Upload } from "./write/upload.js";
import type { WrittenParquet } from "./written-statistics.js";

/** One row group is encoded while those before it are compressed and stored. */
const GROUPS_IN_FLIGHT = 2;

export interface ParquetWriterOptions extends RequestOptions {
  readonly compression: Codec;
  /**
   * The size at which the caller will close the file. Near it, `write` waits for the first row
   * group to be encoded, so that `estimatedSize` is based on a real compression ratio.
   */
  readonly targetSize?: number;
}

/** Writes one Parquet file. Each call must finish before the next starts, except for `abort`. */
export class ParquetWriter {
  readonly #options: ParquetWriterOptions;
  readonly #layout: FileLayout;
  readonly #upload: Upload;
  /**
   * The uploads of the last few row groups, which limit how far the writer runs ahead of the store.
   */
  readonly #uploads: Promise<void>[] = [];
  readonly #bytes = { given: 0, done: 0, encoded: 0, copied: 0 };
  #aborted = false;

  constructor(store: ObjectStore, path: string, fields: Schema, options: ParquetWriterOptions) {
    this.#options = options;
    this.#layout = new FileLayout(fields);
    this.#upload = new Upload(store, path, { signal: options.signal });
  }

  /**
   * The size so far. Row groups still being encoded are assumed to compress like the earlier ones.
   */
  get estimatedSize(): number {
    const { given, done, encoded, copied } = this.#bytes;
    return copied + Math.round(done > 0 ? (given * encoded) / done : given);
  }

  /**
   * Adds one row group. It resolves when there is room for another, so a later call may report its
   * failure.
   */
  async write(batches: readonly Batch[]): Promise<void> {
    this.#checkOpen();
    const filled = batches.filter(({ length }) => length > 0);
    if (filled.length === 0) return;
    const { compression, targetSize = 0 } = this.#options;
    const { compressed } = await encodeGroup(filled, this.#layout, compression);
    const weight = sumOf(filled, batchBytes);
    this.#bytes.given += weight;
    const counted = compressed.then((group) => {
      this.#bytes.done += weight;
      this.#bytes.encoded += sumOf(group.chunks, ({ size }) => size);
      return group;
    });
    await this.#enqueue(counted);
    if (this.#bytes.done === 0 && this.estimatedSize >= targetSize) await counted;
  }

  canCopy(file: FileReader): file is ParquetFile {
    return file instanceof ParquetFile && hasSameLayout(file, this.#layout.stored, "id");
  }

  /** `changed` holds every row of the group, in those of the columns that are not to be copied. */
  async copyRowGroup(
    file: FileReader,
    group: number,
    changed: readonly Batch[] = [],
  ): Promise<void> {
    this.#checkOpen();
    if (!this.canCopy(file)) {
      const message = `The row groups of ${file.path} cannot be copied. Please report this as a bug in Varve.`;
      throw new VarveError("INTERNAL", message);
    }
    const { rowCount, chunks } = file.footer.groups[group];
    if (rowCount === 0) return;
    const { compression, signal } = this.#options;
    const fields = changed.at(0)?.fields;
    const replacement = fields && {
      fields,
      ...(await encodeGroup(changed, new FileLayout(fields), compression)),
    };
    this.#bytes.copied += sumOf(chunks, ({ size }) => size);
    await this.#enqueue(copyGroup(file, group, this.#layout, replacement, { signal }));
  }

  async close(): Promise<WrittenParquet> {
    await this.#uploads.at(-1);
    this.#checkOpen();
    const { parts, written } = this.#layout.finish();
    await this.#upload.end(parts);
    return written;
  }

  async abort(): Promise<void> {
    this.#aborted = true;
    await this.#upload.abort();
    await Promise.allSettled(this.#uploads);
  }

  async #enqueue(encoding: Promise<EncodedGroup>): Promise<void> {
    const uploaded = Promise.all([encoding, this.#uploads.at(-1)]).then(([group]) => {
      this.#checkOpen();
      return this.#upload.write(this.#layout.add(group));
    });
    // Each upload waits for the one before, so a failure reaches the next call that awaits any of
    // them.
    uploaded.catch(() => undefined);
    this.#uploads.push(uploaded);
    if (this.#uploads.length > GROUPS_IN_FLIGHT) await this.#uploads.shift();
  }

  #checkOpen(): void {
    throwIfAborted(this.#options.signal);
    if (this.#aborted) throw new VarveError("ABORTED", "The file's writer was aborted.");
  }
}

/** Encodes a Parquet file as a stream of bytes. Each item of `groups` becomes a row group. */
export async function* encodeParquet(
  groups: AnyIterable<readonly Batch[]>,
  fields: Schema,
  { compression }: { compression: Codec },
): AsyncGenerator<Uint8Array> {
  const layout = new FileLayout(fields);
  const encode = async (batches: readonly Batch[]) =>
    (await encodeGroup(batches, layout, compression)).compressed;
  for await (const group of mapOrdered(groups, GROUPS_IN_FLIGHT, encode)) {
    const parts = layout.add(group);
    const bytes = concatBytes(parts);
    parts.forEach(giveBack);
    yield bytes;
  }
  yield* layout.finish().parts;
}
