/**
 * Reads ORC data files. A row group is a stripe.
 *
 * A file ends with its stripes' statistics, its footer, a postscript that gives their sizes, and one
 * byte that gives the postscript's.
 */
import type { ByteRange, ObjectStore } from "#storage";
import { batchBytes } from "../columns/batch.js";
import { asFileError, check, inFile, unsupported } from "../data-files/file-errors.js";
import { noteGrowth } from "../data-files/headroom.js";
import type {
  FileProjection,
  FileReader,
  OpenOptions,
  RowGroupExtent,
} from "../data-files/file-reader.js";
import { matchColumns, type MatchOptions } from "../data-files/match-columns.js";
import { placeRowGroups } from "../data-files/row-groups.js";
import { sequentialProjection, type DecodedRows } from "../data-files/sequential-projection.js";
import type { ColumnBounds } from "../expression/statistics.js";
import type { BlockCodec } from "../parquet/codecs/unsized.js";
import { batchLimit } from "../runtime/settings.js";
import { FileBytes, nameOf } from "../data-files/file-bytes.js";
import type { Schema } from "../schema/types.js";
import { columnReader, columnsUsed, readAll, type Match } from "./column-reader.js";
import * as messages from "./messages.js";
import { JAVA_WRITER, rootColumn, type OrcColumn } from "./schema.js";
import { boundsOf, type Writer } from "./statistics.js";
import { Stream, type StreamSource } from "./stream.js";
import { Stripe } from "./stripe.js";

type Postscript = ReturnType<typeof readPostscript>;

interface StripeExtent extends RowGroupExtent {
  readonly streams: ByteRange;
  readonly footer: ByteRange;
}

/** In the order of their numbers. */
const CODECS = ["none", "deflate", "snappy", "lzo", "lz4", "zstd", "brotli"] as const;
const DEFAULT_CHUNK_SIZE = 256 * 1024;
/** A chunk's header has 23 bits for its size. */
const LARGEST_CHUNK = 2 ** 23;
const LARGEST_METADATA = 256 * 2 ** 20;
/** Nothing tells how wide the rows are, so a stripe's first batch is small and the next ones grow. */
const [FIRST_BATCH_ROWS, BATCH_GROWTH, MOST_BATCH_ROWS] = [32, 32, 32_768];

export async function openOrc(
  store: ObjectStore,
  path: string,
  options: OpenOptions = {},
): Promise<FileReader> {
  const name = nameOf(store, path, "an ORC file");
  const tailSize = (tail: Uint8Array) => inFile(name, () => readPostscript(tail)).tailSize;
  const bytes = await FileBytes.open(store, name, { ...options, cache: false }, tailSize);
  try {
    const postscript = readPostscript(bytes.tail);
    const source = sourceOf(bytes, postscript, options.signal);
    const start = bytes.size - postscript.tailSize;
    const middle = start + postscript.metadataSize;
    const metadata = await readWhole(source, { start, end: middle });
    const footer = await readWhole(source, { start: middle, end: middle + postscript.footerSize });
    return new OrcFile(
      bytes,
      postscript,
      messages.parseFooter(footer),
      messages.parseMetadata(metadata).stripes,
    );
  } catch (cause) {
    throw asFileError(name, cause);
  }
}

function readPostscript(tail: Uint8Array) {
  const size = tail[tail.length - 1];
  check(size < tail.length, "it does not end as one does");
  const postscript = messages.parsePostscript(tail.subarray(-1 - size, -1));
  check(postscript.magic === "ORC", "it does not end as one does");
  const { footerSize = 0, metadataSize = 0, compression = 0, writerVersion = 0 } = postscript;
  const version = postscript.version.flat();
  if (version[0] > 0) {
    const feature = `ORC version ${version.join(".")}`;
    throw unsupported(feature, `Varve cannot read ${feature}.`);
  }
  const codec = CODECS.at(compression);
  if (codec === undefined || codec === "lzo") {
    const feature = codec ?? `ORC codec ${compression}`;
    throw unsupported(feature, `It is compressed with ${feature}, which Varve cannot read.`);
  }
  return {
    footerSize,
    metadataSize,
    writerVersion,
    codec: codec === "none" ? undefined : (codec satisfies BlockCodec),
    chunkSize: Math.min(
      LARGEST_CHUNK,
      (codec !== "none" && postscript.chunkSize) || DEFAULT_CHUNK_SIZE,
    ),
    tailSize: metadataSize + footerSize + size + 1,
  };
}

function sourceOf(
  file: FileBytes,
  { codec, chunkSize }: Postscript,
  signal?: AbortSignal,
): StreamSource {
  const options = { signal, isSparse: false, keep: false };
  return { codec, chunkSize, fetch: async (range) => (await file.fetch(range, options)).bytes };
}

function readWhole(source: StreamSource, range: ByteRange): Promise<Uint8Array> {
  return new Stream(source, range).rest(LARGEST_METADATA);
}

class OrcFile implements FileReader {
  readonly path: string;
  readonly size: number;
  readonly rowCount: number;
  readonly fields: Schema;
  readonly rowGroups: readonly StripeExtent[];
  readonly #root: OrcColumn;
  readonly #writer: Writer;

  constructor(
    private readonly bytes: FileBytes,
    private readonly postscript: Postscript,
    footer: messages.Footer,
    private readonly stripeStatistics: readonly Uint8Array[],
  ) {
    // Without the keys, an encrypted column would read as its mask.
    if (footer.encryption)
      throw unsupported("encryption", "It is encrypted, which Varve cannot read.");
    this.path = bytes.name.path;
    this.size = bytes.size;
    this.#root = rootColumn(footer);
    this.#writer = { id: footer.writer ?? JAVA_WRITER, version: postscript.writerVersion };
    this.fields = this.#root.children.map(({ field }) => field);
    let rows = 0;
    const stripes = footer.stripes.map((stripe) => {
      const { offset = 0, indexSize = 0, dataSize = 0, footerSize = 0, rowCount = 0 } = stripe;
      const end = offset + indexSize + dataSize;
      check(end + footerSize <= this.size - postscript.tailSize, "a stripe lies outside it");
      rows += rowCount;
      return {
        rowCount,
        streams: { start: offset, end },
        footer: { start: end, end: end + footerSize },
      };
    });
    check(rows === (footer.rowCount ?? 0), "its stripes do not add up to its rows");
    ({ rowCount: this.rowCount, rowGroups: this.rowGroups } = placeRowGroups(stripes));
  }

  project(fields: Schema, options: MatchOptions): FileProjection {
    const { name } = this.bytes;
    return sequentialProjection<OrcColumn>(
      {
        name,
        rowGroups: this.rowGroups,
        decode: (group, matches, signal) => this.#decode(group, matches, { ...options, signal }),
        bounds: (group, match) => inFile(name, () => this.#bounds(group, match)),
      },
      fields,
      inFile(name, () => matchColumns(fields, this.#root.children, options)),
    );
  }

  #bounds(group: number, match: Match): ColumnBounds | undefined {
    if (match.kind !== "primitive" || this.stripeStatistics.length !== this.rowGroups.length)
      return undefined;
    const { stored, type } = match;
    const bytes = messages
      .parseStripeStatistics(this.stripeStatistics[group])
      .columns.at(stored.index);
    const { rowCount } = this.rowGroups[group];
    return (
      bytes &&
      boundsOf(messages.parseColumnStatistics(bytes), {
        stored,
        type,
        rowCount,
        writer: this.#writer,
      })
    );
  }

  async *#decode(
    group: number,
    matches: readonly Match[],
    { exactTimes = false, signal }: MatchOptions & { signal?: AbortSignal },
  ): AsyncGenerator<DecodedRows> {
    const extent = this.rowGroups[group];
    const source = sourceOf(this.bytes, this.postscript, signal);
    const footer = messages.parseStripeFooter(await readWhole(source, extent.footer));
    const needs = { columns: new Set(matches.flatMap(columnsUsed)), budget: 2 * batchLimit() };
    const stripe = new Stripe(source, footer, extent.streams, needs);
    const readers = matches.map((match) => columnReader(stripe, match, exactTimes));
    await stripe.start();
    for (let left = extent.rowCount, most = FIRST_BATCH_ROWS; left > 0;) {
      const length = Math.min(left, most);
      const columns = await readAll(readers, length);
      const size = batchBytes({ fields: [], columns, length });
      noteGrowth(size);
      const fitting = Math.ceil((length * batchLimit()) / size);
      most = Math.min(MOST_BATCH_ROWS, length * BATCH_GROWTH, fitting);
      left -= length;
      yield { length, columns };
    }
  }
}
