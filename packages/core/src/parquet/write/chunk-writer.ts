/**
 * Encodes one column chunk as V1 pages, which every engine reads. A page is its repetition levels,
 * its definition levels and its values, compressed together.
 */
import { shareEventLoop } from "#storage";
import { packBits } from "../../columns/arrow/bitmaps.js";
import { take } from "../../columns/take.js";
import { isFloating } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { borrowBytes, giveBack, viewOf } from "../../data-files/byte-pool.js";
import { noteGrowth } from "../../data-files/headroom.js";
import { sumOf } from "../../runtime/sum-of.js";
import { CODEC, compress, usesThreads, type Codec } from "../codecs/compression.js";
import { nativeCodec } from "../codecs/native.js";
import { mergeSummary } from "../footer-statistics.js";
import { PHYSICAL, type Chunk } from "../footer/footer.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import { ENCODING, encodePageHeader, type NewPage } from "../pages/page-header.js";
import { encodeColumnIndex, type PageIndex, type PageLocation } from "../pages/page-index.js";
import { encodePlain, plainSize, STRIDE, widthOf, type PhysicalValues } from "../pages/plain.js";
import { bitWidth, encodeRepeat, encodeRuns, runsRoom } from "../pages/rle.js";
import type { ColumnSummary } from "../written-statistics.js";
import { Dictionary } from "./dictionary.js";
import { kernels } from "./kernels.js";
import { physicalValues } from "./physical-values.js";
import type { Levels, ShreddedLeaf } from "./shred.js";
import { encodeStatistics, summarize } from "./summarize.js";

/** Below this, a dictionary page saves less than it costs. */
const FEWEST_ROWS_FOR_DICTIONARY = 512;
const SMALLEST_SAMPLED_CHUNK = 16 * 1024;
/** A process that writes only smaller pages never has to load the kernels. */
const SMALLEST_FOR_KERNEL = 16 * 1024;
const SAMPLE_BYTES = 16 * 1024;
/** A chunk that Snappy cannot shrink by an eighth is quicker to write and to read as it is. */
const WORTHWHILE_SHARE = 7 / 8;
const NO_LEVELS: Levels = { count: 0, maxDef: 0, maxRep: 0 };

interface PlainPage extends NewPage {
  /** Borrowed. */
  readonly bytes: Uint8Array;
  readonly rowCount: number;
}

export interface EncodedChunk {
  /** Headers and bodies, some of which are borrowed. */
  readonly parts: Uint8Array[];
  readonly chunk: Chunk;
  readonly index?: PageIndex;
  /** Only a summarized leaf has one. */
  readonly summary?: Partial<ColumnSummary>;
}

export class ChunkWriter {
  readonly #leaf: StoredLeaf;
  /** The type of the bounds, if the leaf has any. */
  readonly #summarized: DataType | undefined;
  readonly #pages: PlainPage[] = [];
  readonly #summaries: (ColumnSummary & { rowCount: number })[] = [];
  #dictionary: Dictionary | undefined;

  constructor(leaf: StoredLeaf, rowCount: number, summarized: DataType | undefined) {
    this.#leaf = leaf;
    this.#summarized = summarized;
    if (rowCount >= FEWEST_ROWS_FOR_DICTIONARY && leaf.physical !== PHYSICAL.boolean) {
      this.#dictionary = new Dictionary(widthOf(leaf), rowCount);
    }
  }

  /** Adds a page of `rowCount` whole rows. Nothing of `leaf` is kept. */
  addPage(leaf: ShreddedLeaf, rowCount: number): void {
    const { values } = leaf;
    const physical = physicalValues(values);
    const indexed = this.#dictionary?.add(physical, values.length);
    if (!indexed) this.#endDictionary();
    const bytes = indexed
      ? indicesPage(leaf, indexed.indices, this.#dictionary!.size)
      : plainPage(leaf, this.#packed(physical));
    const encoding = indexed ? ENCODING.dictionary : ENCODING.plain;
    const { count } = leaf;
    this.#pages.push({ isDictionary: false, encoding, count, size: bytes.length, bytes, rowCount });
    if (!this.#summarized) return;
    // Distinct values have the same bounds, but not the same number of NaNs.
    const few = indexed && !isFloating(values.type) ? take(values, indexed.distinctRows) : values;
    this.#summaries.push({ ...summarize(few), nullCount: count - values.length, rowCount });
  }

  /** Compresses the pages. */
  async finish(wanted: Codec): Promise<EncodedChunk> {
    this.#endDictionary();
    const pages = this.#pages;
    const codec = wanted === "snappy" && barelyCompresses(pages) ? "uncompressed" : wanted;
    const stored = await compressPages(pages, codec);
    const locations: PageLocation[] = [];
    let [start, firstRow] = [0, 0];
    stored.forEach(([header, body], i) => {
      const size = header.length + body.length;
      if (!pages[i].isDictionary) locations.push({ start, size, firstRow });
      start += size;
      firstRow += pages[i].rowCount;
    });
    const chunk = {
      codec: CODEC[codec],
      encodings: [...new Set([ENCODING.rle, ...pages.map(({ encoding }) => encoding)])],
      valueCount: sumOf(pages, (page) => (page.isDictionary ? 0 : page.count)),
      start: 0,
      size: start,
      dictionarySize: locations[0].start,
      uncompressedSize: sumOf(pages, ({ size }) => size) + sumOf(stored, ([h]) => h.length),
    };
    const parts = stored.flat();
    const summary = this.#summarized && mergeSummary(this.#summarized, this.#summaries);
    if (locations.length === 1) return { parts, chunk, summary };
    return { parts, chunk, summary, index: { pages: locations, columnIndex: this.#columnIndex() } };
  }

  #packed(values: PhysicalValues): PhysicalValues {
    if (this.#leaf.physical !== PHYSICAL.boolean) return values;
    return { bytes: packBits(values.bytes, values.bytes.length) };
  }

  #endDictionary(): void {
    const dictionary = this.#dictionary;
    if (!dictionary) return;
    this.#dictionary = undefined;
    if (this.#pages.length > 0) {
      const bytes = plainPage(NO_LEVELS, dictionary.values());
      const page = { encoding: ENCODING.plain, count: dictionary.size, size: bytes.length };
      this.#pages.unshift({ ...page, isDictionary: true, bytes, rowCount: 0 });
    }
  }

  /** The format has no way to say that one page's bounds are unknown, so then there is no index. */
  #columnIndex(): Uint8Array | undefined {
    if (!this.#summarized) return undefined;
    const pages = this.#summaries.map((summary) => encodeStatistics(this.#leaf.type, summary));
    const isKnown = pages.every(
      ({ min, nullCount }, i) => min !== undefined || nullCount === this.#summaries[i].rowCount,
    );
    return isKnown ? encodeColumnIndex(pages) : undefined;
  }
}

async function compressPages(pages: readonly PlainPage[], codec: Codec): Promise<Uint8Array[][]> {
  if (usesThreads(codec)) return Promise.all(pages.map((page) => compressPage(page, codec)));
  const stored: Uint8Array[][] = [];
  for (const page of pages) {
    await shareEventLoop();
    stored.push(await compressPage(page, codec));
  }
  return stored;
}

/** Returns the header and the body. */
async function compressPage(page: PlainPage, codec: Codec): Promise<Uint8Array[]> {
  const body = await compress(codec, page.bytes);
  if (body !== page.bytes) {
    giveBack(page.bytes);
    noteGrowth(body.length);
  }
  return [encodePageHeader(page, body), body];
}

function plainPage(levels: Levels, values: PhysicalValues): Uint8Array {
  const size = plainSize(values);
  const { bytes, at } = startPage(levels, size + STRIDE);
  const { offsets } = values;
  const loops = offsets && size >= SMALLEST_FOR_KERNEL ? kernels() : null;
  if (offsets && loops?.load(values)) bytes.set(loops.joinByteArrays(offsets.length - 1), at);
  else encodePlain(values, bytes, at);
  return bytes.subarray(0, at + size);
}

function indicesPage(levels: Levels, indices: Int32Array, entries: number): Uint8Array {
  const width = bitWidth(Math.max(1, entries - 1));
  const { bytes, at } = startPage(levels, 1 + runsRoom(indices.length, width));
  bytes[at] = width;
  return bytes.subarray(0, encodeRuns(indices, width, viewOf(bytes), at + 1));
}

/** Borrows a page with `room` for values, and writes the levels, each kind after its size. */
function startPage({ count, maxDef, maxRep, defs, reps }: Levels, room: number) {
  const kinds = [
    { levels: reps, max: maxRep },
    { levels: defs, max: maxDef },
  ].filter(({ max }) => max > 0);
  const levelRoom = sumOf(kinds, ({ levels, max }) => runsRoom(levels ? count : 1, bitWidth(max)));
  const bytes = borrowBytes(8 + levelRoom + room);
  const view = viewOf(bytes);
  let at = 0;
  for (const { levels, max } of kinds) {
    const end = levels
      ? encodeRuns(levels, bitWidth(max), view, at + 4)
      : encodeRepeat(max, count, bitWidth(max), view, at + 4);
    view.setInt32(at, end - at - 4, true);
    at = end;
  }
  return { bytes, at };
}

/** Tries Snappy on the start, the middle and the end of a large chunk. */
function barelyCompresses(pages: readonly PlainPage[]): boolean {
  const total = sumOf(pages, ({ size }) => size);
  const snappy = total >= SMALLEST_SAMPLED_CHUNK && nativeCodec("snappy");
  if (!snappy) return false;
  return [0.1, 0.5, 0.9].every((share) => {
    let at = Math.floor(total * share);
    const { bytes } = pages.find(({ size }) => (at -= size) < 0)!;
    const start = Math.max(0, bytes.length + Math.min(at, -SAMPLE_BYTES));
    const sample = bytes.subarray(start, start + SAMPLE_BYTES);
    return snappy.compressSync(sample).length > sample.length * WORTHWHILE_SHARE;
  });
}
