/**
 * Decodes some columns of a row group, in batches that are bounded by bytes as well as by rows.
 *
 * Pages are fetched and opened well ahead of the batch that is being decoded. A batch ends with a
 * page of the largest leaf where it can, so that the page is done with at once, or becomes a column
 * without a copy. Its size is known only once its pages are open, since a dictionary index or a run
 * can stand for any number of bytes, and it is then halved until it fits.
 */
import { shareEventLoop, type ByteRange } from "#storage";
import { throwIfAborted } from "#errors";
import type { Column } from "../../columns/column.js";
import { allocateBytes, type Allocate } from "../../data-files/byte-pool.js";
import { inFile } from "../../data-files/file-errors.js";
import type { AnyIterable } from "../../runtime/concurrency.js";
import { batchLimit } from "../../runtime/settings.js";
import { CODEC } from "../codecs/compression.js";
import { type Chunk, type RowGroup } from "../footer/footer.js";
import { widthOf } from "../pages/plain.js";
import { assemble, leavesRead, type LeafSource, type StoredPlan } from "./assemble.js";
import type { ColumnPlan } from "./column-plan.js";
import type { FileBytes } from "../../data-files/file-bytes.js";
import { sumOf } from "../../runtime/sum-of.js";
import { gatherValues } from "./gather-values.js";
import { LeafReader, openPages, type PlacedPage } from "./leaf-reader.js";
import { pageSpans } from "./page-filter.js";
import { allPages, somePages, type ChunkSource, type RowRange } from "./stored-pages.js";

const MIB = 2 ** 20;
const MOST_ROWS = 65_536;
/** A batch takes further pages until it has this many rows. */
export const ENOUGH_ROWS = 8192;
const ENOUGH_BYTES = 1.5 * MIB;
const MOST_BATCHES_AHEAD = 32;
export const SMALLEST_WINDOW = MIB / 4;
/** The pages of a read this small are worth keeping, because it is a look-up and may be repeated. */
const MOST_CACHED_PAGES = 4;

export interface GroupSource {
  readonly bytes: FileBytes;
  readonly group: RowGroup;
  /** Every row that may be asked for. */
  readonly ranges: readonly RowRange[];
  /** Whether the filter names the values that it wants. */
  readonly seeksKeys: boolean;
  readonly signal: AbortSignal | undefined;
}

/** Some rows of a range, counted from the start of the group. Without `rows`, it is all of them. */
export interface SomeRows extends RowRange {
  readonly rows?: Uint32Array;
}

export interface DecodedRows<Request> extends SomeRows {
  /** The range that these rows are a part of. */
  readonly request: Request;
  readonly columns: readonly Column[];
}

export interface RowsReader {
  /** The requests must ascend, and not overlap. A reader may give more of a range than is wanted. */
  read<Request extends SomeRows>(
    requests: AnyIterable<Request>,
  ): AsyncGenerator<DecodedRows<Request>>;
}

interface Loading<Request> extends RowRange {
  readonly request: Request;
  /** For each leaf. */
  readonly pages: readonly PlacedPage[][];
  readonly size: number;
  readonly opened: Promise<void>;
}

export class ColumnsReader implements RowsReader {
  readonly #source: GroupSource;
  readonly #plans: readonly ColumnPlan[];
  /** The largest first. */
  readonly #leaves: readonly { plan: StoredPlan; reader: LeafReader }[];
  readonly #allocate: Allocate;
  readonly #limit = batchLimit();
  readonly #mostAhead: number;
  readonly #mostRows: number;
  readonly #enoughRows: number;

  constructor(source: GroupSource, plans: readonly ColumnPlan[], allocate = allocateBytes) {
    this.#allocate = allocate;
    this.#source = source;
    this.#plans = plans;
    const { bytes, group } = source;
    const leaves = plans
      .flatMap((plan) => leavesRead(plan))
      .map((each) => ({ ...each, leaf: each.plan.leaf, chunk: group.chunks[each.plan.leaf.index] }))
      .sort((a, b) => b.chunk.uncompressedSize - a.chunk.uncompressedSize);
    // A local read is quick, and every byte that is read ahead is fresh memory.
    this.#mostAhead = bytes.isLocal ? this.#limit / 2 : 2 * this.#limit;
    const share = (2 * this.#mostAhead) / sumOf(leaves, ({ chunk }) => chunk.size);
    const place = { file: bytes.name, rowCount: group.rowCount };
    this.#leaves = leaves.map((layout) => {
      const windowBytes = Math.max(SMALLEST_WINDOW, Math.ceil(layout.chunk.size * share) || 0);
      const pages = chunkPages(source, { file: bytes.name, chunk: layout.chunk, windowBytes });
      return { plan: layout.plan, reader: new LeafReader(layout, place, pages) };
    });
    const rowBytes = sumOf(leaves, ({ chunk }) => chunk.uncompressedSize) / group.rowCount;
    this.#mostRows = Math.max(1, Math.min(MOST_ROWS, Math.floor(this.#limit / rowBytes)));
    // Pages in borrowed memory are copied anyway, so there is no gain in a batch of one page.
    const isCopied = leaves.every(({ chunk }) => chunk.codec <= CODEC.snappy);
    this.#enoughRows = Math.max(ENOUGH_ROWS, isCopied ? Math.floor(ENOUGH_BYTES / rowBytes) : 0);
  }

  async *read<Request extends RowRange>(
    requests: AnyIterable<Request>,
  ): AsyncGenerator<DecodedRows<Request>> {
    const ahead: Loading<Request>[] = [];
    const isFull = () =>
      ahead.length >= MOST_BATCHES_AHEAD || sumOf(ahead, ({ size }) => size) > this.#mostAhead;
    for await (const request of requests) {
      for (let start = request.start; start < request.end;) {
        // The next batch is fetched while earlier ones are decoded, and is waited for however that ends.
        const next = this.#load(request, start);
        const settled = next.catch(() => undefined);
        try {
          while (isFull()) yield* this.#decode(ahead.shift()!);
        } finally {
          await settled;
        }
        ahead.push(await next);
        start = ahead.at(-1)!.end;
      }
    }
    while (ahead.length > 0) yield* this.#decode(ahead.shift()!);
  }

  async #load<Request extends RowRange>(request: Request, start: number) {
    await shareEventLoop();
    const most = Math.min(request.end, start + this.#mostRows);
    const leaves = this.#leaves;
    let end = most;
    for (let i = 0; i < leaves.length;) {
      const enough = i === 0 ? Math.min(most, start + this.#enoughRows) : end;
      const reached = leaves[i].reader.reach(start, enough, this.#limit);
      if (reached === undefined) await this.#advance(start, enough);
      else {
        end = Math.min(end, reached);
        i++;
      }
    }
    const pages = leaves.map(({ reader }) => reader.pagesOf({ start, end }));
    const all = pages.flat();
    const opened = openPages(all, this.#source.bytes.name);
    // A failure is thrown when this batch is reached, and must not count as unhandled before.
    opened.catch(() => undefined);
    return { request, start, end, pages, opened, size: sumOf(all, ({ page }) => page.header.size) };
  }

  /** Every leaf that falls short advances at once, so that their requests go out together. */
  #advance(start: number, enough: number): Promise<unknown> {
    const behind = this.#leaves.filter(({ reader }) => !reader.reach(start, enough, this.#limit));
    return Promise.all(behind.map(({ reader }) => reader.advance()));
  }

  async *#decode<Request>(loading: Loading<Request>): AsyncGenerator<DecodedRows<Request>> {
    const { bytes, signal } = this.#source;
    await loading.opened;
    for (
      let start = loading.start, step = loading.end - start;
      start < loading.end;
      start += step
    ) {
      await shareEventLoop();
      throwIfAborted(signal);
      const rows = { start, end: Math.min(loading.end, start + step) };
      const { end, columns } = inFile(bytes.name, () => this.#columns(loading.pages, rows));
      yield { request: loading.request, start, end, columns };
      step = end - start;
    }
    for (const { page, end } of loading.pages.flat()) if (end <= loading.end) page.close();
  }

  /** Decodes as many of the rows as fit in a batch. */
  #columns(pages: readonly PlacedPage[][], { start, end }: RowRange) {
    const leaves = this.#leaves;
    for (; ; end = start + Math.ceil((end - start) / 2)) {
      const entries = leaves.map(({ reader }, i) => reader.entries(pages[i], { start, end }));
      const sizes = leaves.map(({ reader }, i) =>
        reader.sizeOf(entries[i], this.#limit / leaves.length),
      );
      if (end - start > 1 && sumOf(sizes, Number) > this.#limit) continue;
      const byPlan = new Map(leaves.map(({ plan }, i) => [plan, entries[i]]));
      const source: LeafSource = {
        levelsOf: (plan) => byPlan.get(plan)!,
        valuesOf: (plan, rows, allocate) =>
          gatherValues(byPlan.get(plan)!.stretches, widthOf(plan.leaf), rows, allocate),
        allocate: this.#allocate,
      };
      return { end, columns: this.#plans.map((plan) => assemble(plan, end - start, source)) };
    }
  }
}

/** A chunk of one page has no index. */
export function seeksInOnePage({ seeksKeys }: GroupSource, chunk: Chunk): boolean {
  return seeksKeys && !chunk.offsetIndex && chunk.size <= MIB;
}

/** Nothing is fetched until the first page is asked for, which may be never. */
async function* chunkPages(source: GroupSource, chunkSource: Omit<ChunkSource, "fetch">) {
  const { bytes, signal } = source;
  const spans = await pageSpans(source, chunkSource.chunk);
  const isLookUp = spans
    ? spans.length <= MOST_CACHED_PAGES
    : seeksInOnePage(source, chunkSource.chunk);
  const options = { signal, isSparse: spans !== undefined, keep: isLookUp, isBrief: true };
  const fetching = { ...chunkSource, fetch: (range: ByteRange) => bytes.fetch(range, options) };
  yield* spans ? somePages(fetching, spans) : allPages(fetching);
}
