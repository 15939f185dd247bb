/** Uses a file's page indexes to find the rows that a read may want, and the pages that hold them. */
import type { ByteRange, RequestOptions } from "#storage";
import { check, inFile } from "../../data-files/file-errors.js";
import type { ColumnBounds, ColumnCondition } from "../../expression/statistics.js";
import type { Statistics, StatisticsFilter } from "../../expression/statistics.js";
import type { FieldPath } from "../../schema/types.js";
import { type Chunk, type ChunkStatistics } from "../footer/footer.js";
import type { Footer, RowGroup } from "../footer/footer.js";
import { parseColumnIndex, parseOffsetIndex, type PageIndex } from "../pages/page-index.js";
import type { GroupSource } from "./columns-reader.js";
import type { FileBytes } from "../../data-files/file-bytes.js";
import { sumOf } from "../../runtime/sum-of.js";
import type { PageSpan, RowRange } from "./stored-pages.js";

/** Wanted rows this close together are decoded as one range. */
const LARGEST_GAP = 4096;

/** How to read the bounds of a column that a filter tests. */
export interface TestedColumn {
  readonly chunk: Chunk;
  bounds(statistics: ChunkStatistics, rowCount: number): ColumnBounds;
}

export interface GroupStatistics extends Statistics {
  /** Undefined unless the path leads to a stored leaf outside lists. */
  column(path: FieldPath): TestedColumn | undefined;
}

type IndexSource = Pick<GroupSource, "bytes" | "group" | "signal">;

/** Ranges around some positions in the file, which ascend and lie in the group. */
export function rangesAround(positions: Uint32Array, firstRow: number): RowRange[] {
  const ranges: { start: number; end: number }[] = [];
  for (const position of positions) {
    const [row, last] = [position - firstRow, ranges.at(-1)];
    if (last && row - last.end <= LARGEST_GAP) last.end = row + 1;
    else ranges.push({ start: row, end: row + 1 });
  }
  return ranges;
}

/**
 * The rows in which the filter might match. The group is cut wherever a page of a tested column
 * starts, and each piece is tested against the bounds of the pages that it lies in.
 */
export async function matchingRanges(
  source: IndexSource,
  filter: StatisticsFilter,
  statistics: GroupStatistics,
): Promise<RowRange[]> {
  const { rowCount } = source.group;
  const paths = new Map(testedPaths(filter.condition).map((path) => [JSON.stringify(path), path]));
  const indexed = await Promise.all(
    [...paths].map(async ([key, path]) => {
      const column = statistics.column(path);
      return { key, pages: column ? await pageBounds(source, column) : [] };
    }),
  );
  const starts = new Set([0, ...indexed.flatMap(({ pages }) => pages.map(({ start }) => start))]);
  const cuts = [...starts, rowCount].sort((a, b) => a - b);
  const current = new Map<string, ColumnBounds>();
  const bounds = (path: FieldPath) => current.get(JSON.stringify(path)) ?? statistics.bounds(path);
  const ranges: { start: number; end: number }[] = [];
  for (const { pages } of indexed) pages.reverse();
  for (let i = 0; cuts[i] < rowCount; i++) {
    for (const { key, pages } of indexed) {
      while (pages.at(-1)?.start === cuts[i]) current.set(key, pages.pop()!.bounds);
    }
    if (!filter.mightMatch({ bounds })) continue;
    const last = ranges.at(-1);
    if (last?.end === cuts[i]) last.end = cuts[i + 1];
    else ranges.push({ start: cuts[i], end: cuts[i + 1] });
  }
  return ranges;
}

export function namesValues(condition: ColumnCondition | undefined): boolean {
  if (condition?.kind === "test") return condition.operator === "in";
  return condition?.kind === "and" && condition.operands.some(namesValues);
}

function testedPaths(condition: ColumnCondition): FieldPath[] {
  if (condition.kind === "test") return [condition.path];
  return condition.kind === "opaque" ? [] : condition.operands.flatMap(testedPaths);
}

async function pageBounds(source: IndexSource, column: TestedColumn) {
  if (!column.chunk.columnIndex) return [];
  const index = await readPageIndex(source, column.chunk, true);
  if (!index?.columnIndex) return [];
  return inFile(source.bytes.name, () => {
    const { pages } = index;
    const statistics = parseColumnIndex(index.columnIndex!);
    check(statistics.length === pages.length, "its page index is malformed");
    return pages.map(({ firstRow: start }, i) => {
      const end = pages[i + 1]?.firstRow ?? source.group.rowCount;
      return { start, bounds: column.bounds(statistics[i], end - start) };
    });
  });
}

/** Where the chunk's wanted pages lie. Undefined means that the whole chunk is to be read. */
export async function pageSpans(
  source: GroupSource,
  chunk: Chunk,
): Promise<PageSpan[] | undefined> {
  const { ranges, group } = source;
  if (sumOf(ranges, ({ start, end }) => end - start) === group.rowCount) return undefined;
  const pages = (await readPageIndex(source, chunk, false))?.pages;
  if (!pages) return undefined;
  const first = chunk.start + pages[0].start;
  const spans: PageSpan[] = first > chunk.start ? [{ start: chunk.start, end: first }] : [];
  let next = 0;
  pages.forEach(({ start, size, firstRow }, i) => {
    const rows = { start: firstRow, end: pages[i + 1]?.firstRow ?? group.rowCount };
    while (next < ranges.length && ranges[next].end <= rows.start) next++;
    if (next === ranges.length || ranges[next].start >= rows.end) return;
    spans.push({ start: chunk.start + start, end: chunk.start + start + size, rows });
  });
  return spans;
}

/** The index of each chunk of a row group that is being copied. */
export function readPageIndexes(
  { bytes, footer }: { bytes: FileBytes; footer: Footer },
  group: RowGroup,
  { signal }: RequestOptions,
): Promise<(PageIndex | undefined)[]> {
  // Other writers' bounds may not hold as Varve's footer would promise, so only its own are kept.
  const isOwn = footer.createdBy?.startsWith("varve ") ?? false;
  return Promise.all(
    group.chunks.map((chunk) => readPageIndex({ bytes, group, signal }, chunk, isOwn)),
  );
}

async function readPageIndex(
  { bytes, group, signal }: IndexSource,
  chunk: Chunk,
  withBounds: boolean,
): Promise<PageIndex | undefined> {
  if (!chunk.offsetIndex) return undefined;
  const fetch = async (range: ByteRange | undefined) =>
    range && (await bytes.fetch(range, { signal, isSparse: true, keep: true })).bytes;
  const [offsets, columnIndex] = await Promise.all([
    fetch(chunk.offsetIndex),
    fetch(withBounds ? chunk.columnIndex : undefined),
  ]);
  const pages = inFile(bytes.name, () => parseOffsetIndex(offsets!, chunk, group.rowCount));
  // A view would keep the whole tail of the file in memory.
  return { pages, columnIndex: columnIndex && new Uint8Array(columnIndex) };
}
