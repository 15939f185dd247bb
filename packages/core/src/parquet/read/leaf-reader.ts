/**
 * Finds the pages of one leaf that hold some rows, and cuts those rows' entries out of them.
 *
 * Outside lists, a page's header says how many rows it has. Inside one, only its repetition levels
 * do, and a row may go on into the next page. So such a page is opened as soon as it is reached, and
 * a row is whole only once the next row has started, unless the page index says where pages begin.
 */
import { check, inFile, type FileName } from "../../data-files/file-errors.js";
import { concatBytes } from "../../data-files/byte-pool.js";
import { sumOf } from "../../runtime/sum-of.js";
import { PAGE } from "../pages/page-header.js";
import { widthOf } from "../pages/plain.js";
import type { LeafLevels } from "./assemble.js";
import { varyingSize, type Stretch } from "./gather-values.js";
import { countLevel, Page, type LeafLayout } from "./page.js";
import type { RowRange, StoredPage } from "./stored-pages.js";

const REPEATED_PAGES_AT_ONCE = 4;
const WRONG_ROWS = "a column has more or fewer rows than its row group";

/** A page, and the rows that start in it. */
export interface PlacedPage extends RowRange {
  readonly page: Page;
  /** Inside lists: the entry at which each of its rows starts, and then the number of entries. */
  readonly rowStarts?: Int32Array;
  /** Whether its last row is known to end in it. */
  readonly isClosed: boolean;
  /** How many values precede one of its entries, so that the next count can start from there. */
  readonly counted: { entry: number; values: number };
}

interface LeafEntries extends LeafLevels {
  readonly stretches: readonly Stretch[];
}

export class LeafReader {
  readonly #file: FileName;
  readonly #rowCount: number;
  readonly #windows: AsyncIterator<StoredPage[]>;
  /** Fetched and not yet placed, last first. */
  #fetched: { page: Page; rows: RowRange | undefined }[] = [];
  #placed: PlacedPage[] = [];
  #dictionary: Page | undefined;
  #nextRow = 0;
  /** The rows before this one lie wholly in pages that have been placed. */
  #whole = 0;

  constructor(
    readonly layout: LeafLayout,
    { file, rowCount }: { file: FileName; rowCount: number },
    windows: AsyncIterator<StoredPage[]>,
  ) {
    this.#file = file;
    this.#rowCount = rowCount;
    this.#windows = windows;
  }

  /**
   * The row that the pages from row `start` on reach, or undefined if `advance` must be called first.
   * It stops at the end of a page once it is at `enough` or has `mostBytes`. `start` never goes back.
   */
  reach(start: number, enough: number, mostBytes: number): number | undefined {
    const placed = this.#placed;
    while (placed.length > 0 && placed[0].end <= start) placed.shift();
    for (let i = 0, bytes = 0; i < placed.length; i++) {
      const { page, end, isClosed } = placed[i];
      if (!isClosed && i + 1 === placed.length) break;
      bytes += page.header.size;
      const reached = !isClosed && continues(placed[i + 1]) ? end - 1 : end;
      if (reached > start && (reached >= enough || bytes >= mostBytes)) return reached;
    }
    return this.#whole === this.#rowCount ? this.#whole : undefined;
  }

  /** Finds the rows of some more pages. Calls must not overlap. */
  async advance(): Promise<void> {
    const file = this.#file;
    if (this.#fetched.length === 0) {
      const window = await this.#windows.next();
      inFile(file, () => (window.done ? this.#end() : this.#take(window.value)));
    }
    const isRepeated = this.layout.maxRep > 0;
    const next = this.#fetched.splice(isRepeated ? -REPEATED_PAGES_AT_ONCE : 0).reverse();
    if (isRepeated) {
      await openPages(next, file);
      const following = this.#fetched.slice(-REPEATED_PAGES_AT_ONCE).reverse();
      // A failure is thrown when its page is reached.
      for (const { page } of following) page.open()?.catch(() => undefined);
    }
    inFile(file, () => next.forEach(({ page, rows }) => this.#place(page, rows)));
  }

  /** The pages with entries of rows that have been reached. */
  pagesOf({ start, end }: RowRange): PlacedPage[] {
    const pages: PlacedPage[] = [];
    for (const placed of this.#placed) {
      if (placed.start > end || (placed.start === end && !continues(placed))) break;
      if (placed.end > start) pages.push(placed);
    }
    return pages;
  }

  /** The pages must be open. */
  entries(pages: readonly PlacedPage[], rows: RowRange): LeafEntries {
    const { maxDef } = this.layout;
    if (pages.length === 1) return entriesIn(pages[0], rows, maxDef);
    return joinEntries(
      pages.map((placed) => entriesIn(placed, rows, maxDef)),
      maxDef,
    );
  }

  /** About how many bytes the entries take as a column. Below `enough`, it may be far too high. */
  sizeOf(entries: LeafEntries, enough: number): number {
    const width = widthOf(this.layout.leaf);
    if (width !== undefined) return entries.count * width;
    let size = 4 * entries.count;
    for (const stretch of entries.stretches) size += varyingSize(stretch, enough);
    return size;
  }

  #take(window: readonly StoredPage[]): void {
    for (const stored of window) {
      const page = new Page(stored, this.layout, this.#dictionary);
      if (page.header.type === PAGE.dictionary) this.#dictionary = page;
      else if (page.header.count > 0) this.#fetched.push({ page, rows: stored.rows });
    }
    this.#fetched.reverse();
  }

  #end(): void {
    check(this.#nextRow === this.#rowCount, WRONG_ROWS);
    this.#whole = this.#rowCount;
  }

  #place(page: Page, rows: RowRange | undefined): void {
    const isRepeated = this.layout.maxRep > 0;
    const rowStarts = isRepeated ? findRowStarts(page.levels.reps!) : undefined;
    const start = rows?.start ?? this.#nextRow;
    const end = start + (rowStarts ? rowStarts.length - 1 : page.header.count);
    check(rows ? end === rows.end : end <= this.#rowCount, WRONG_ROWS);
    const isClosed = !isRepeated || rows !== undefined;
    const placed = { page, start, end, rowStarts, isClosed, counted: { entry: 0, values: 0 } };
    check(!continues(placed) || (start > 0 && !rows), "a page starts inside a row");
    this.#placed.push(placed);
    this.#nextRow = end;
    if (isClosed) this.#whole = end;
  }
}

function entriesIn(placed: PlacedPage, rows: RowRange, maxDef: number): LeafEntries {
  const { page } = placed;
  const from = entryOf(placed, rows.start);
  const to = entryOf(placed, rows.end);
  const start = valuesBefore(placed, from, maxDef);
  const end = valuesBefore(placed, to, maxDef);
  return {
    count: to - from,
    valueCount: end - start,
    defs: end - start < to - from ? page.levels.defs!.subarray(from, to) : undefined,
    reps: page.levels.reps?.subarray(from, to),
    stretches: start < end ? [{ values: page.values, start, end }] : [],
  };
}

function joinEntries(parts: readonly LeafEntries[], maxDef: number): LeafEntries {
  const count = sumOf(parts, (part) => part.count);
  const valueCount = sumOf(parts, (part) => part.valueCount);
  const defsOf = (part: LeafEntries) => part.defs ?? new Uint8Array(part.count).fill(maxDef);
  return {
    count,
    valueCount,
    defs: valueCount < count ? concatBytes(parts.map(defsOf)) : undefined,
    reps: parts[0].reps && concatBytes(parts.map(({ reps }) => reps!)),
    stretches: parts.flatMap(({ stretches }) => stretches),
  };
}

/** Opens pages, and names the file if one is damaged. */
export async function openPages(pages: readonly { page: Page }[], file: FileName): Promise<void> {
  try {
    await Promise.all(pages.map(({ page }) => page.open()).filter((each) => each !== undefined));
  } catch (error) {
    inFile(file, () => {
      throw error;
    });
  }
}

/** Whether the page starts with the rest of the previous page's last row. */
function continues({ rowStarts }: PlacedPage): boolean {
  return rowStarts !== undefined && rowStarts[0] > 0;
}

function findRowStarts(reps: Uint8Array): Int32Array {
  const starts = new Int32Array(countLevel(reps, 0, 0, reps.length) + 1);
  for (let i = 0, row = 0; i <= reps.length; i++) {
    starts[row] = i;
    if (i < reps.length) row += (reps[i] - 1) >>> 31;
  }
  return starts;
}

/** How many of the page's entries belong to rows before `row`. */
function entryOf({ start, end, rowStarts }: PlacedPage, row: number): number {
  if (row < start) return 0;
  const local = Math.min(row, end) - start;
  return rowStarts ? rowStarts[local] : local;
}

function valuesBefore({ page, counted }: PlacedPage, entry: number, maxDef: number): number {
  const { defs, valueCount } = page.levels;
  if (!defs || entry === 0) return entry;
  if (entry === defs.length) return valueCount;
  counted.values +=
    countLevel(defs, maxDef, counted.entry, entry) - countLevel(defs, maxDef, entry, counted.entry);
  counted.entry = entry;
  return counted.values;
}
