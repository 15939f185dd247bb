/** Checks the pages of a local Parquet file before DuckDB, which ignores their checksums, reads it. */
import { LRUCache } from "lru-cache";
import { throwIfAborted } from "#errors";
import type { ByteRange } from "#storage";
import { nameOf, versionOf, type FileStore } from "../../data-files/file-bytes.js";
import { inFile, missingFile } from "../../data-files/file-errors.js";
import type { Chunk } from "../../parquet/footer/footer.js";
import { leavesUnder } from "../../parquet/footer/stored-fields.js";
import { PAGE, parsePageHeader, verifyChecksum } from "../../parquet/pages/page-header.js";
import type { ParquetFile } from "../../parquet/parquet-file.js";
import { allPages } from "../../parquet/read/stored-pages.js";

const WINDOW_BYTES = 2 * 2 ** 20;
const HEADER_BYTES = 1024;
const REMEMBERED_BYTES = 16 * 2 ** 20;
const ENTRY_OVERHEAD = 128;
/** A failing disk changes no etag, so a check is trusted only for a while. */
const TRUSTED_MS = 60_000;

/** Holds the columns, and the columns of single row groups, that were sound, by file version. */
const sound = new LRUCache<string, true>({
  maxSize: REMEMBERED_BYTES,
  sizeCalculation: (_, key) => key.length + ENTRY_OVERHEAD,
  ttl: TRUSTED_MS,
});

export interface CheckOptions {
  readonly signal?: AbortSignal;
  /** Whether to skip the pages that an earlier query found sound. */
  readonly trustsEarlierChecks: boolean;
}

/** The checks of one version of a file. Columns are top-level, and named as the file names them. */
export class PageChecks {
  #hasSeenChecksums = false;

  private constructor(
    private readonly version: string,
    private readonly options: CheckOptions,
  ) {}

  static async of(store: FileStore, path: string, options: CheckOptions): Promise<PageChecks> {
    const name = nameOf(store, path, "a Parquet file");
    const meta = await store.head(path, { signal: options.signal });
    if (!meta) throw missingFile(name);
    return new PageChecks(versionOf(name, meta), options);
  }

  /** Without `group`, this asks about the whole column. */
  isSound(column: string, group?: number): boolean {
    return this.options.trustsEarlierChecks && sound.has(this.#key(column, group));
  }

  /** @throws CORRUPT_FILE if a page of the column in one of `groups` is damaged. */
  async check(
    file: ParquetFile,
    column: string,
    groups: readonly number[] = file.rowGroups.map((_, group) => group),
  ): Promise<void> {
    if (this.isSound(column)) return;
    const leaves = file.stored.filter(({ field }) => field.name === column).flatMap(leavesUnder);
    const isWhole = groups.length === file.rowGroups.length;
    for (const group of groups) {
      const { rowCount, chunks } = file.footer.groups[group];
      if (rowCount === 0 || (!isWhole && this.isSound(column, group))) continue;
      for (const { index } of leaves) await this.#checkChunk(file, chunks[index]);
      if (!isWhole) sound.set(this.#key(column, group), true);
    }
    if (isWhole) sound.set(this.#key(column), true);
  }

  #key(column: string, group?: number): string {
    return `${this.version}\0${group ?? ""}\0${column}`;
  }

  async #checkChunk({ bytes }: ParquetFile, chunk: Chunk): Promise<void> {
    const { signal } = this.options;
    const fetch = (range: ByteRange) => {
      throwIfAborted(signal);
      return bytes.fetch(range, { signal, isSparse: false, keep: false, isBrief: true });
    };
    this.#hasSeenChecksums ||= await mayHaveChecksums(chunk, fetch);
    if (!this.#hasSeenChecksums) return;
    const source = { file: bytes.name, chunk, windowBytes: WINDOW_BYTES, fetch };
    for await (const pages of allPages(source)) {
      for (const { header, body, release } of pages) {
        inFile(bytes.name, () => verifyChecksum(header, body));
        release();
      }
    }
  }
}

/** Reads only the headers up to the first data page's, because many writers record no checksums. */
async function mayHaveChecksums(
  chunk: Chunk,
  fetch: (range: ByteRange) => Promise<{ bytes: Uint8Array }>,
): Promise<boolean> {
  const end = chunk.start + chunk.size;
  for (let { start } = chunk; start < end;) {
    const { bytes } = await fetch({ start, end: Math.min(start + HEADER_BYTES, end) });
    try {
      const { crc, type, headerSize, storedSize } = parsePageHeader(bytes);
      if (crc || type !== PAGE.dictionary) return !!crc;
      start += headerSize + storedSize;
    } catch {
      // The header is long or damaged, and a walk of the chunk tells which.
      return true;
    }
  }
  return false;
}
