/**
 * Finds the pages of one leaf that hold some rows, and cuts those rows' entries out of them.
 *
 * Outside lists, a page's header says how many rows it has. Inside one, only its repetition levels
 * do, and a row may go on into the next page. So such a page is opened as soon as it is reached, and
 * a row is whole only once the next row has started, unless the page index says where pages begin.
 */
import { inFile, type FileName } from "../../data-files/file-errors.js";
import { concatBytes } from "../bytes.js";
import { sumOf } from "../footer/footer.js";
import { check } from "../footer/parse-footer.js";
import { PAGE } from "../pages/page-header.js";
import { widthOf } from "../pages/plain.js";
import { varyingSize, type Stretch } from "./gather-values.js";
import { countLevel, Page, type LeafLayout } from "./page.js";
import type { RowRange, StoredPage } from "./stored-pages.js";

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

/** The entries of some rows. */
export interface LeafEntries {
  readonly count: number;
  /** Absent if every entry is a value. */
  readonly defs?: Uint8Array;
  readonly reps?: Uint8Array;
  stretches(): Stretch[];
}

export class LeafReader {
  readonly #file: FileName;
  readonly #rowCount: number;
  readonly #windows: AsyncIterator<StoredPage[]>;
  /** Fetched and not yet placed, last first. */
  #fetched: StoredPage[] = [];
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
   * Fetches pages from row `start` on, and returns the row that they reach. It stops at the end of a
   * page once it is at `enough` or has `mostBytes`. Calls must not overlap, nor `start` go back.
   */
  async reach(start: number, enough: number, mostBytes: number): Promise<number> {
    for (;;) {
      this.#placed = this.#placed.filter(({ end }) => end > start);
      let bytes = 0;
      for (const [i, { page, end, isClosed }] of this.#placed.entries()) {
        const next = this.#placed.at(i + 1);
        if (!isClosed && !next) break;
        bytes += page.header.size;
        const reached = !isClosed && continues(next!) ? end - 1 : end;
        if (reached > start && (reached >= enough || bytes >= mostBytes)) return reached;
      }
      if (this.#whole === this.#rowCount) return this.#whole;
      await this.#placeNext();
    }
  }

  /** The pages with entries of rows that have been reached. */
  pagesOf({ start, end }: RowRange): PlacedPage[] {
    return this.#placed.filter(
      (each) => each.end > start && (each.start < end || (each.start === end && continues(each))),
    );
  }

  /** The pages must be open. */
  entries(pages: readonly PlacedPage[], rows: RowRange): LeafEntries {
    const { maxDef, maxRep } = this.layout;
    const cuts = pages.map((placed) => ({
      placed,
      from: entryOf(placed, rows.start),
      to: entryOf(placed, rows.end),
    }));
    const join = (kind: "defs" | "reps") => {
      const parts = cuts.map(
        ({ placed, from, to }) =>
          placed.page.levels[kind]?.subarray(from, to) ?? new Uint8Array(to - from).fill(maxDef),
      );
      return parts.length === 1 ? parts[0] : concatBytes(parts);
    };
    return {
      count: sumOf(cuts, ({ from, to }) => to - from),
      defs: pages.some(({ page }) => page.levels.defs) ? join("defs") : undefined,
      reps: maxRep > 0 ? join("reps") : undefined,
      stretches: () =>
        cuts.flatMap(({ placed, from, to }) => {
          const [start, end] = [from, to].map((entry) => valuesBefore(placed, entry, maxDef));
          return start < end ? [{ values: placed.page.values, start, end }] : [];
        }),
    };
  }

  /** About how many bytes the entries take as a column. Below `enough`, it may be far too high. */
  sizeOf(entries: LeafEntries, enough: number): number {
    const width = widthOf(this.layout.leaf);
    if (width !== undefined) return entries.count * width;
    return 4 * entries.count + sumOf(entries.stretches(), (each) => varyingSize(each, enough));
  }

  async #placeNext(): Promise<void> {
    const file = this.#file;
    const stored = this.#fetched.pop();
    if (!stored) {
      const window = await this.#windows.next();
      if (!window.done) this.#fetched = window.value.reverse();
      else {
        inFile(file, () => check(this.#nextRow === this.#rowCount, WRONG_ROWS));
        this.#whole = this.#rowCount;
      }
      return;
    }
    const { header, rows } = stored;
    const page = inFile(file, () => new Page(stored, this.layout, this.#dictionary));
    if (header.type === PAGE.dictionary) this.#dictionary = page;
    if (header.type === PAGE.dictionary || header.count === 0) return;
    const isRepeated = this.layout.maxRep > 0;
    if (isRepeated) await openPages([page], file);
    inFile(file, () => {
      const rowStarts = isRepeated ? findRowStarts(page.levels.reps!) : undefined;
      const start = rows?.start ?? this.#nextRow;
      const end = start + (rowStarts ? rowStarts.length - 1 : header.count);
      check(rows ? end === rows.end : end <= this.#rowCount, WRONG_ROWS);
      const isClosed = !isRepeated || rows !== undefined;
      const placed = { page, start, end, rowStarts, isClosed, counted: { entry: 0, values: 0 } };
      check(!continues(placed) || (start > 0 && !rows), "a page starts inside a row");
      this.#placed.push(placed);
      this.#nextRow = end;
      if (isClosed) this.#whole = end;
    });
  }
}

/** Opens pages, and names the file if one is damaged. */
export async function openPages(pages: readonly Page[], file: FileName): Promise<void> {
  try {
    await Promise.all(pages.map((page) => page.open()));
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
  for (let i = 0, row = 0; i < reps.length; i++) {
    starts[row] = i;
    row += (reps[i] - 1) >>> 31;
  }
  starts[starts.length - 1] = reps.length;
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
