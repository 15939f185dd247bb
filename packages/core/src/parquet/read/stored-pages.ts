/** Fetches the pages of a column chunk in order, a window of bytes at a time. */
import type { ByteRange } from "#storage";
import { check, inFile, type FileName } from "../../data-files/file-errors.js";
import { giveBack } from "../../data-files/byte-pool.js";
import type { Chunk } from "../footer/footer.js";
import { PAGE, parsePageHeader, type PageHeader } from "../pages/page-header.js";
import type { FetchedBytes } from "../../data-files/file-bytes.js";

/** A header can hold the page's bounds, which some writers do not shorten. */
const LARGEST_HEADER = 16 * 2 ** 20;

export interface StoredPage {
  readonly header: PageHeader;
  readonly body: Uint8Array;
  /** Whether the reader may change `body`, and keep it. */
  readonly isOwned: boolean;
  /** Whether the reader may change `body` until it calls `release`. */
  readonly isBorrowed?: boolean;
  /** To be called once `body` is no longer needed, unless it is owned. */
  readonly release: () => void;
  /** The page's rows, if the page index gave them. */
  readonly rows?: RowRange;
}

/** Rows of a row group, from `start` up to but excluding `end`. */
export interface RowRange {
  readonly start: number;
  readonly end: number;
}

/** A stretch of the file with one data page, or else with whatever precedes the first. */
export interface PageSpan extends ByteRange {
  readonly rows?: RowRange;
}

export interface ChunkSource {
  readonly file: FileName;
  readonly chunk: Chunk;
  readonly windowBytes: number;
  fetch(range: ByteRange): Promise<FetchedBytes>;
}

/** Walks the whole chunk. A window ends with the last page that lies wholly inside it. */
export async function* allPages(source: ChunkSource): AsyncGenerator<StoredPage[]> {
  const { file, chunk, windowBytes } = source;
  const chunkEnd = chunk.start + chunk.size;
  let entries = 0;
  for (let start = chunk.start, size = windowBytes; start < chunkEnd;) {
    const end = Math.min(start + size, chunkEnd);
    const fetched = await source.fetch({ start, end });
    yield inFile(file, () => {
      const { pages, used, next } = splitPages(fetched, chunkEnd - start);
      for (const { header } of pages) if (header.type !== PAGE.dictionary) entries += header.count;
      start += used;
      size = Math.max(windowBytes, next);
      // A damaged count would shift every later row, so it is caught before any of them is given out.
      const agrees = start < chunkEnd ? entries <= chunk.valueCount : entries === chunk.valueCount;
      check(agrees, "a column has more or fewer values than its footer says");
      return pages;
    });
  }
}

/** Fetches only the pages in `spans`. */
export async function* somePages(
  source: ChunkSource,
  spans: readonly PageSpan[],
): AsyncGenerator<StoredPage[]> {
  for (let next = 0; next < spans.length;) {
    const first = next;
    for (let room = source.windowBytes; next < spans.length && room > 0; next++) {
      room -= spans[next].end - spans[next].start;
    }
    const window = spans.slice(first, next);
    const fetched = await Promise.all(window.map((span) => source.fetch(span)));
    yield inFile(source.file, () =>
      window.flatMap(({ start, end, rows }, i) => {
        const { pages } = splitPages(fetched[i], end - start);
        const holdsData = pages.filter(({ header }) => header.type !== PAGE.dictionary).length;
        check(holdsData === (rows ? 1 : 0), "its page index is malformed");
        return pages.map((page) => ({ ...page, rows }));
      }),
    );
  }
}

/** `remaining` counts the bytes up to the chunk's end. `next` is a window that would get further. */
function splitPages({ bytes, isOwned, isBorrowed }: FetchedBytes, remaining: number) {
  const pages: StoredPage[] = [];
  let inUse = 0;
  const release = () => {
    if (--inUse === 0 && isBorrowed) giveBack(bytes);
  };
  let used = 0;
  while (used < bytes.length) {
    let header: PageHeader;
    try {
      header = parsePageHeader(bytes.subarray(used));
    } catch (error) {
      const available = bytes.length - used;
      if (bytes.length === remaining || available >= LARGEST_HEADER) throw error;
      return { pages, used, next: 4 * available };
    }
    const size = header.headerSize + header.storedSize;
    check(used + size <= remaining, "a page lies outside its column");
    if (used + size > bytes.length) return { pages, used, next: size };
    const body = bytes.subarray(used + header.headerSize, used + size);
    inUse = pages.push({ header, body, isOwned, isBorrowed, release });
    used += size;
  }
  return { pages, used, next: 0 };
}
