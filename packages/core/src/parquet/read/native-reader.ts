/**
 * Decodes some columns of a row group with the addon, each leaf on one of libuv's threads, a few
 * batches ahead of the consumer.
 *
 * The addon declines whatever is damaged, rare or larger than expected. `ColumnsReader` then takes
 * over from that batch on, so only it has to word errors and cut rows by their size.
 */
import { throwIfAborted } from "#errors";
import { shareEventLoop } from "#storage";
import type { Column } from "../../columns/column.js";
import { positionsBetween } from "../../columns/positions.js";
import { allocateBytes, Loan, type Allocate } from "../../data-files/byte-pool.js";
import { inFile } from "../../data-files/file-errors.js";
import { addon, keepPool, type Sieve } from "../../runtime/addon.js";
import type { AnyIterable } from "../../runtime/concurrency.js";
import { batchLimit } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { CODEC } from "../codecs/compression.js";
import { ENCODING } from "../pages/page-header.js";
import { widthOf } from "../pages/plain.js";
import { assemble, leavesRead, type LeafSource, type StoredPlan } from "./assemble.js";
import type { ColumnPlan } from "./column-plan.js";
import { ColumnsReader, seeksInOnePage, SMALLEST_WINDOW } from "./columns-reader.js";
import type { DecodedRows, GroupSource, RowsReader, SomeRows } from "./columns-reader.js";
import { decodedWidth, NativeLeaf, type DecodedEntries, type NativeLayout } from "./native-leaf.js";
import { isRare, type LeafLayout } from "./page.js";

const CODECS = [CODEC.uncompressed, CODEC.snappy, CODEC.zstd];
const MOST_ROWS = 65_536;
const BATCHES_AHEAD = 2;
const LONGEST_SAMPLE = 256;

type PlannedLeaf = Omit<NativeLayout, "mostBytes" | "windowBytes"> & { readonly plan: StoredPlan };

/** The rows of one batch. */
interface Part<Request> extends SomeRows {
  readonly request: Request;
}

interface Job<Request> extends Part<Request> {
  readonly decoded: readonly Promise<DecodedEntries | undefined>[];
}

/**
 * Undefined if there is no addon, or the read is not for it. Without `allocate`, nothing is copied.
 * `sieve` is only for a read of one leaf.
 */
export function nativeReader(
  source: GroupSource,
  plans: readonly ColumnPlan[],
  allocate: Allocate | undefined,
  sieve?: Sieve,
): RowsReader | undefined {
  const leaves = plans
    .flatMap((plan) => leavesRead(plan))
    .map((each) => {
      const { leaf } = each.plan;
      return { ...each, leaf, sieve, chunk: source.group.chunks[leaf.index] };
    });
  const suits = leaves.length > 0 && leaves.every(isCommon) && !skipsPages(source, leaves);
  return suits && addon() ? new NativeReader(source, plans, leaves, allocate) : undefined;
}

function isCommon({ leaf, chunk, maxDef }: LeafLayout): boolean {
  const isOfValues = (encoding: number) => encoding !== ENCODING.bitPacked;
  const hasRareValues = chunk.encodings.filter(isOfValues).some(isRare);
  return CODECS.includes(chunk.codec) && !hasRareValues && widthOf(leaf) !== 0 && maxDef < 256;
}

/** Only `ColumnsReader` fetches pages by the page index, and caches those of a look-up. */
function skipsPages(source: GroupSource, leaves: readonly LeafLayout[]): boolean {
  const { bytes, group, ranges } = source;
  if (leaves.every(({ chunk }) => seeksInOnePage(source, chunk))) return true;
  const share = sumOf(ranges, ({ start, end }) => end - start) / group.rowCount;
  return share < (bytes.isLocal ? 0.5 : 1) && leaves.some(({ chunk }) => chunk.offsetIndex);
}

/** The chunk's size once decoded. A dictionary hides that of strings, so their bounds are a sample. */
function expectedBytes({ leaf, chunk }: LeafLayout): number {
  const { min, max, nullCount = 0 } = chunk.statistics ?? {};
  const length = Math.min(LONGEST_SAMPLE, ((min?.length ?? 0) + (max?.length ?? 0)) / 2);
  const width = decodedWidth(leaf);
  const strings = width === undefined ? length * Math.max(0, chunk.valueCount - nullCount) : 0;
  return Math.max(chunk.uncompressedSize, chunk.valueCount * (width ?? 4) + strings);
}

class NativeReader implements RowsReader {
  readonly #source: GroupSource;
  readonly #plans: readonly ColumnPlan[];
  /** The largest first, since a batch waits for its slowest. */
  readonly #leaves: readonly (PlannedLeaf & NativeLayout)[];
  readonly #allocate: Allocate | undefined;
  readonly #limit = batchLimit();
  readonly #batchRows: number;

  constructor(
    source: GroupSource,
    plans: readonly ColumnPlan[],
    leaves: readonly PlannedLeaf[],
    allocate: Allocate | undefined,
  ) {
    this.#source = source;
    this.#plans = plans;
    this.#allocate = allocate;
    const limit = this.#limit;
    const { rowCount } = source.group;
    const rowBytes = (leaf: LeafLayout) => expectedBytes(leaf) / rowCount;
    // Rows vary, so a batch leaves room to be half as large again.
    const rows = Math.min(MOST_ROWS, Math.floor(limit / 1.5 / sumOf(leaves, rowBytes)) || 1);
    // Batches of one length spare a short last one, and fit in each other's memory.
    this.#batchRows = Math.ceil(rowCount / Math.ceil(rowCount / rows)) || 1;
    const share = (2 * limit) / sumOf(leaves, ({ chunk }) => chunk.size);
    this.#leaves = leaves
      .map((leaf) => ({
        ...leaf,
        mostBytes: Math.min(limit, 2 * (this.#batchRows * rowBytes(leaf) + limit / leaves.length)),
        windowBytes: Math.max(SMALLEST_WINDOW, Math.ceil(leaf.chunk.size * share) || 0),
      }))
      .sort((a, b) => b.chunk.uncompressedSize - a.chunk.uncompressedSize);
  }

  async *read<Request extends SomeRows>(
    requests: AnyIterable<Request>,
  ): AsyncGenerator<DecodedRows<Request>> {
    const parts = cut(
      requests,
      this.#batchRows,
      this.#leaves.every(({ maxRep }) => maxRep === 0),
    );
    try {
      const declined = yield* this.#readNatively(parts);
      if (declined.length === 0) return;
      const reader = new ColumnsReader(this.#source, this.#plans, this.#allocate);
      for await (const rows of reader.read(followedBy(declined, parts))) {
        yield { ...rows, request: rows.request.request };
      }
    } finally {
      await parts.return(undefined);
    }
  }

  /** Returns the parts that it has taken and not decoded. */
  async *#readNatively<Request>(
    parts: AsyncIterator<Part<Request>>,
  ): AsyncGenerator<DecodedRows<Request>, Part<Request>[]> {
    const { bytes, signal } = this.#source;
    const leaves = this.#leaves.map((layout) => new NativeLeaf(addon()!, this.#source, layout));
    const jobs: Job<Request>[] = [];
    try {
      // A row group may wait long for its turn, or never get one, so it starts with less.
      for (let hasMore = true, ahead = 1; ; jobs.shift(), ahead = BATCHES_AHEAD) {
        keepPool(addon()!);
        while (hasMore && jobs.length <= ahead) {
          const next = await parts.next();
          if (next.done) hasMore = false;
          else jobs.push({ ...next.value, decoded: leaves.map((leaf) => leaf.decode(next.value)) });
        }
        if (jobs.length === 0) return [];
        const { request, start, end } = jobs[0];
        const decoded = await Promise.all(jobs[0].decoded);
        if (!decoded.every((each) => each !== undefined)) return jobs;
        if (sumOf(decoded, ({ size }) => size) > this.#limit) return jobs;
        await shareEventLoop();
        throwIfAborted(signal);
        const rows = jobs[0].rows ?? decoded[0].sieved(jobs[0]);
        const length = rows?.length ?? end - start;
        const columns = inFile(bytes.name, () => this.#columns(decoded, length));
        for (const entries of decoded) entries.close();
        yield { request, start, end, rows, columns };
      }
    } finally {
      await Promise.all(leaves.map((leaf) => leaf.close()));
      for (const result of await Promise.allSettled(jobs.flatMap(({ decoded }) => decoded))) {
        if (result.status === "fulfilled") result.value?.close();
      }
    }
  }

  #columns(decoded: readonly DecodedEntries[], length: number): Column[] {
    const allocate = this.#allocate;
    const loan = new Loan();
    const byPlan = new Map(
      this.#leaves.map(({ plan, maxDef, maxRep }, i) => {
        // Such levels become the column's validity as they stand.
        const areKept = maxDef === 1 && maxRep === 0;
        const levels = decoded[i].levels(areKept ? allocate : loan.allocate);
        return [plan, { entries: decoded[i], levels }];
      }),
    );
    const source: LeafSource = {
      levelsOf: (plan) => byPlan.get(plan)!.levels,
      valuesOf: (plan, rows) => byPlan.get(plan)!.entries.values(rows, allocate),
      allocate: allocate ?? allocateBytes,
    };
    const columns = this.#plans.map((plan) => assemble(plan, length, source));
    loan.settle({ keep: false });
    return columns;
  }
}

/** If `picks`, a part names its wanted rows where they are few. */
async function* cut<Request extends SomeRows>(
  requests: AnyIterable<Request>,
  length: number,
  picks: boolean,
): AsyncGenerator<Part<Request>> {
  for await (const request of requests) {
    for (let start = request.start; start < request.end; start += length) {
      const end = Math.min(request.end, start + length);
      const rows = picks && request.rows ? positionsBetween(request.rows, start, end) : undefined;
      yield { request, start, end, rows: rows && 2 * rows.length < end - start ? rows : undefined };
    }
  }
}

async function* followedBy<T>(first: Iterable<T>, rest: AsyncIterable<T>): AsyncGenerator<T> {
  yield* first;
  yield* rest;
}
