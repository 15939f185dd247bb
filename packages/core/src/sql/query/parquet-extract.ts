/**
 * Copies some columns of some row groups of a Parquet file into a new file, without decoding them.
 * The copy has a footer of its own and no gaps, so its reader can reach nothing that was not fetched.
 */
import { ThriftStruct } from "hyparquet-writer/src/thrift.js";
import type { ByteRange } from "#storage";
import { inFile } from "../../data-files/file-errors.js";
import { noteGrowth } from "../../data-files/headroom.js";
import { chunkSummary } from "../../parquet/footer-statistics.js";
import { encodeFooter } from "../../parquet/footer/encode-footer.js";
import { LOGICAL, MAGIC, type Chunk } from "../../parquet/footer/footer.js";
import type { Footer, SchemaElement, Thrift } from "../../parquet/footer/footer.js";
import { leavesUnder, type StoredField } from "../../parquet/footer/stored-fields.js";
import { verifyChecksum } from "../../parquet/pages/page-header.js";
import type { ParquetFile } from "../../parquet/parquet-file.js";
import { allPages } from "../../parquet/read/stored-pages.js";
import { batchLimit } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";

const SMALLEST_WINDOW = 64 * 1024;
const [THRIFT_TRUE, THRIFT_FALSE, THRIFT_BYTE] = [1, 2, 3];

export interface Target {
  write(bytes: Uint8Array, position: number): Promise<void>;
}

export class ParquetExtract {
  readonly size: number;
  /** For each row group, its chunks and where they start in the copy. */
  readonly #groups: { chunk: Chunk; start: number }[][];
  readonly #footer: Uint8Array;

  /** `names` are top-level columns of the file. There must be at least one, and one row group. */
  constructor(
    private readonly file: ParquetFile,
    names: ReadonlySet<string>,
    groups: readonly number[],
  ) {
    const { footer, stored } = file;
    const isWanted = stored.map(({ field }) => names.has(field.name));
    const wanted = stored.filter((_, at) => isWanted[at]);
    let end = MAGIC.length;
    this.#groups = groups.map((group) =>
      wanted.flatMap((column) =>
        leavesUnder(column).map(({ index }) => {
          const chunk = footer.groups[group].chunks[index];
          const statistics = trusted(footer, column, chunk);
          return { chunk: { ...chunk, statistics }, start: (end += chunk.size) - chunk.size };
        }),
      ),
    );
    const columns = topLevelColumns(footer.elements).filter((_, at) => isWanted[at]);
    this.#footer = encodeFooter({
      elements: [
        { name: footer.elements[0].name, childCount: columns.length },
        ...columns.flat().map(encodable),
      ],
      groups: this.#groups.map((chunks, at) => ({
        rowCount: footer.groups[groups[at]].rowCount,
        chunks: chunks.map(({ chunk, start }) => ({
          ...chunk,
          start,
          offsetIndex: undefined,
          columnIndex: undefined,
        })),
      })),
      createdBy: footer.createdBy,
    });
    this.size = end + this.#footer.length;
  }

  /** The steps that write the copy. They may run in any order, and each holds a few megabytes. */
  steps(target: Target, signal: AbortSignal | undefined): (() => Promise<unknown>)[] {
    const copies = this.#groups.map((chunks) => () => {
      // The chunks advance together, so that neighbours share a request.
      const share = batchLimit() / sumOf(chunks, ({ chunk }) => chunk.size);
      return settleAll(
        chunks.map(({ chunk, start }) => this.#copy(chunk, share, target, start, signal)),
      );
    });
    const ends = async () => {
      await target.write(MAGIC, 0);
      await target.write(this.#footer, this.size - this.#footer.length);
    };
    return [...copies, ends];
  }

  /** DuckDB checks no page's checksum, so that is done on the way. */
  async #copy(chunk: Chunk, share: number, target: Target, start: number, signal?: AbortSignal) {
    const { bytes } = this.file;
    const fetch = async (range: ByteRange) => {
      const fetched = await bytes.fetch(range, { signal, isSparse: false, keep: false });
      noteGrowth(fetched.bytes.length);
      await target.write(fetched.bytes, start + range.start - chunk.start);
      return fetched;
    };
    const windowBytes = Math.max(SMALLEST_WINDOW, Math.ceil(chunk.size * share));
    for await (const pages of allPages({ file: bytes.name, chunk, windowBytes, fetch }))
      inFile(bytes.name, () => pages.forEach(({ header, body }) => verifyChecksum(header, body)));
  }
}

/** Like `Promise.all`, but nothing is still running when it fails. */
async function settleAll(work: readonly Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work))
    if (result.status === "rejected") throw result.reason;
}

/** Splits a schema into the elements of each top-level column. */
function topLevelColumns(elements: readonly SchemaElement[]): SchemaElement[][] {
  const columns: SchemaElement[][] = [];
  let awaited = 0;
  for (const element of elements.slice(1)) {
    if (awaited === 0) columns.push([]);
    else awaited--;
    columns.at(-1)!.push(element);
    awaited += element.childCount ?? 0;
  }
  return columns;
}

/** An integer's width is one byte in Thrift, which a parsed footer no longer tells. */
function encodable(element: SchemaElement): SchemaElement {
  const integer = element.logical?.[LOGICAL.integer] as Thrift | undefined;
  if (!integer) return element;
  const typed = new ThriftStruct([
    [1, THRIFT_BYTE, integer.field_1],
    [2, integer.field_2 ? THRIFT_TRUE : THRIFT_FALSE, integer.field_2],
  ] as never);
  return { ...element, logical: { [LOGICAL.integer]: typed } };
}

/** DuckDB believes any statistics, so it gets only those of top-level columns that Varve believes. */
function trusted(footer: Footer, { field, leaf }: StoredField, { statistics }: Chunk) {
  if (!leaf) return undefined;
  const plan = { leaf, type: field.type, name: field.name, truncate: true };
  const { min, nullCount } = chunkSummary(footer, statistics, plan, true);
  return min === undefined ? { nullCount } : statistics;
}
