/**
 * Decodes one page. `open` starts any decompression that needs libuv's threads. Most of the rest
 * is done when its levels or values are first used, so that the bytes are still in the processor's
 * cache when they are copied to a column. They lie in borrowed memory where they can, until `close`.
 */
import { unpackBits } from "../../columns/arrow/bitmaps.js";
import { allocateBytes, concatBytes, Loan, viewOf, wordsIn } from "../../data-files/byte-pool.js";
import { noteGrowth } from "../../data-files/headroom.js";
import { canExpand, CODEC, decompress } from "../codecs/compression.js";
import { expandSnappy } from "../codecs/kernels.js";
import { PHYSICAL, type Chunk } from "../footer/footer.js";
import { check } from "../../data-files/file-errors.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import { ENCODING, PAGE, verifyChecksum, type PageHeader } from "../pages/page-header.js";
import { decodeByteArrays, widthOf, type PhysicalValues } from "../pages/plain.js";
import { bitWidth, decodeLegacyLevels, decodeRuns, onlyValue } from "../pages/rle.js";
import { dictionaryOf, type Dictionary, type PageValues } from "./gather-values.js";
import type { StoredPage } from "./stored-pages.js";

const CUT_SHORT = "a page ends before its values do";
const NO_BYTES = new Uint8Array(0);

export interface LeafLayout {
  readonly leaf: StoredLeaf;
  readonly chunk: Chunk;
  readonly maxDef: number;
  readonly maxRep: number;
}

export interface PageLevels {
  /** Absent if every entry is a value. */
  readonly defs?: Uint8Array;
  /** Absent outside lists. */
  readonly reps?: Uint8Array;
  readonly valueCount: number;
}

/** A Snappy page that has been neither checked nor expanded. `rest` is its body after any V2 levels. */
interface WaitingBlock extends Pick<StoredPage, "body" | "release"> {
  readonly rest: Uint8Array;
  readonly size: number;
}

export class Page {
  readonly header: PageHeader;
  readonly #layout: LeafLayout;
  readonly #dictionaryPage: Page | undefined;
  #stored: StoredPage | undefined;
  #opened: Promise<unknown> | undefined;
  /** The encoded repetition and definition levels. */
  readonly #levelBytes: Uint8Array[] = [NO_BYTES, NO_BYTES];
  readonly #loan = new Loan();
  #waiting: WaitingBlock | undefined;
  /** Lets go of the fetched bytes, if `#body` lies in them. */
  #release: (() => void) | undefined;
  #body: Uint8Array = NO_BYTES;
  #isBorrowed = false;
  /** Where the values start in `#body`. */
  #start = 0;
  #levels: PageLevels | undefined;
  #values: PageValues | undefined;
  #dictionary: Dictionary | undefined;

  constructor(stored: StoredPage, layout: LeafLayout, dictionaryPage?: Page) {
    this.header = stored.header;
    this.#stored = stored;
    this.#layout = layout;
    if (!this.usesDictionary) return;
    check(dictionaryPage !== undefined, "a page refers to a dictionary that is not there");
    this.#dictionaryPage = dictionaryPage;
  }

  get usesDictionary(): boolean {
    return this.header.type !== PAGE.dictionary && isDictionary(this.header.encoding);
  }

  /** Returns undefined if the page is open already, or needed no waiting. */
  open(): Promise<unknown> | undefined {
    if (!this.#stored) return this.#opened;
    const stored = this.#stored;
    this.#stored = undefined;
    let own: Promise<void> | undefined;
    try {
      own = this.#open(stored);
    } catch (error) {
      own = Promise.reject(error as Error);
    }
    const dictionary = this.#dictionaryPage?.open();
    return (this.#opened =
      own && dictionary ? Promise.all([own, dictionary]) : (own ?? dictionary));
  }

  /** Gives back the page's scratch memory. Its values must not be used afterwards. */
  close(): void {
    this.#loan.settle({ keep: false });
    this.#release?.();
    this.#release = this.#values = undefined;
    this.#body = NO_BYTES;
  }

  get levels(): PageLevels {
    return (this.#levels ??= this.#decodeLevels());
  }

  /** The values that are not null. */
  get values(): PageValues {
    return (this.#values ??= this.#decodeValues());
  }

  #open({ header, body, isOwned, isBorrowed, release }: StoredPage): Promise<void> | undefined {
    const { chunk } = this.#layout;
    // Where the values have a checksum, a flipped bit in the header must not reinterpret them.
    check(!header.crc || isListed(header, chunk), "a page has an encoding that its column has not");
    let levelSize = 0;
    header.levelSizes?.forEach((size, kind) => {
      this.#levelBytes[kind] = new Uint8Array(body.subarray(levelSize, (levelSize += size)));
    });
    const [rest, size] = [body.subarray(levelSize), header.size - levelSize];
    const isCompressed = chunk.codec !== CODEC.uncompressed && header.isCompressed;
    const isInline = isCompressed && canExpand(chunk.codec, rest, size);
    // A dictionary outlives the pages that use it.
    const isBrief = header.type !== PAGE.dictionary && !isRare(header.encoding);
    const accept = (plain: Uint8Array) => {
      release();
      this.#setBody(plain);
      return isRare(header.encoding) ? this.#transcode() : undefined;
    };
    if (isInline && isBrief) {
      this.#isBorrowed = true;
      this.#waiting = { body, rest, size, release };
      return undefined;
    }
    verifyChecksum(header, body);
    if (isInline) return accept(expandSnappy(rest, size, allocateBytes));
    if (isCompressed) {
      return decompress(chunk.codec, rest, size).then((plain) => {
        noteGrowth(size);
        return accept(plain);
      });
    }
    if (isOwned || !isBrief) return accept(isOwned ? rest : concatBytes([rest]));
    this.#isBorrowed = true;
    if (!isBorrowed) return accept(concatBytes([rest], this.#loan.allocate));
    this.#release = release;
    this.#setBody(rest);
    return undefined;
  }

  #expand({ body, rest, size, release }: WaitingBlock): void {
    verifyChecksum(this.header, body);
    this.#setBody(expandSnappy(rest, size, this.#loan.allocate));
    this.#waiting = undefined;
    release();
  }

  #setBody(body: Uint8Array): void {
    this.#body = body;
    if (this.header.type === PAGE.data) this.#findLevels();
  }

  async #transcode(): Promise<void> {
    const { toPlain } = await import("../codecs/transcode.js");
    const count = this.levels.valueCount;
    const values = { ...this.#layout.leaf, encoding: this.header.encoding, count };
    this.#body = count > 0 ? toPlain(this.#body.subarray(this.#start), values) : NO_BYTES;
    this.#start = 0;
  }

  #findLevels(): void {
    const { count, levelEncodings } = this.header;
    const body = this.#body;
    [this.#layout.maxRep, this.#layout.maxDef].forEach((max, kind) => {
      if (max === 0) return;
      const hasSize = levelEncodings[kind] === ENCODING.rle;
      check(hasSize || levelEncodings[kind] === ENCODING.bitPacked, "a page's header is malformed");
      const start = this.#start + (hasSize ? 4 : 0);
      const size = hasSize
        ? viewOf(body).getUint32(this.#start, true)
        : Math.ceil((count * bitWidth(max)) / 8);
      check(start + size <= body.length, CUT_SHORT);
      this.#levelBytes[kind] = body.subarray(start, (this.#start = start + size));
    });
  }

  #decodeLevels(): PageLevels {
    if (this.#waiting) this.#expand(this.#waiting);
    const { count, type, levelEncodings } = this.header;
    const { maxRep, maxDef } = this.#layout;
    if (type === PAGE.dictionary) return { valueCount: count };
    const isLegacy = (kind: number) =>
      type === PAGE.data && levelEncodings[kind] === ENCODING.bitPacked;
    const decode = (kind: number, max: number) => {
      const levels = new Uint8Array(count);
      const decoder = isLegacy(kind) ? decodeLegacyLevels : decodeRuns;
      decoder(this.#levelBytes[kind], bitWidth(max), levels);
      return levels;
    };
    const reps = maxRep > 0 ? decode(0, maxRep) : undefined;
    const only = maxDef === 0 ? 0 : isLegacy(1) ? undefined : onlyValue(this.#levelBytes[1], count);
    if (only === maxDef) return { reps, valueCount: count };
    const defs = decode(1, maxDef);
    const valueCount = only === undefined ? countLevel(defs, maxDef, 0, count) : 0;
    return { reps, defs: valueCount === count ? undefined : defs, valueCount };
  }

  #decodeValues(): PageValues {
    const { valueCount: count } = this.levels;
    const { leaf } = this.#layout;
    const bytes = this.#body.subarray(this.#start);
    const width = widthOf(leaf);
    if (this.#dictionaryPage) {
      const indices = wordsIn(this.#loan.allocate(4 * count));
      if (count > 0) decodeRuns(bytes.subarray(1), viewOf(bytes).getUint8(0), indices);
      return { indices, dictionary: this.#dictionaryPage.#asDictionary() };
    }
    const isRle = this.header.encoding === ENCODING.rle;
    if (leaf.physical === PHYSICAL.boolean) return { bytes: booleans(bytes, count, isRle) };
    check(!isRle, "a page's header is malformed");
    const isBorrowed = this.#isBorrowed;
    if (width === undefined) {
      const allocate = isBorrowed ? this.#loan.allocate : allocateBytes;
      return { ...decodeByteArrays(bytes, count, allocate), isBorrowed };
    }
    check(count * width <= bytes.length, CUT_SHORT);
    if (isBorrowed) return { bytes: bytes.subarray(0, count * width), isBorrowed };
    return { bytes: aligned(this.#body, this.#start, count * width, width) };
  }

  #asDictionary(): Dictionary {
    const values = this.values as PhysicalValues;
    return (this.#dictionary ??= dictionaryOf(values, this.header.count));
  }
}

export function countLevel(levels: Uint8Array, level: number, start: number, end: number): number {
  const view = viewOf(levels);
  const repeated = Math.imul(level, 0x01010101);
  let count = 0;
  let i = start;
  for (; i + 4 <= end; i += 4) {
    // The top bit of each byte says that it differs, and the product adds up those that do not.
    const word = view.getInt32(i, true) ^ repeated;
    const differs = ((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word;
    count += Math.imul((~differs >>> 7) & 0x01010101, 0x01010101) >>> 24;
  }
  for (; i < end; i++) count += ((levels[i] ^ level) - 1) >>> 31;
  return count;
}

function isDictionary(encoding: number): boolean {
  return encoding === ENCODING.dictionary || encoding === ENCODING.plainDictionary;
}

export function isRare(encoding: number): boolean {
  return encoding !== ENCODING.plain && encoding !== ENCODING.rle && !isDictionary(encoding);
}

function isListed({ encoding }: PageHeader, { encodings }: Chunk): boolean {
  return !isRare(encoding) || encodings.includes(encoding);
}

function booleans(bytes: Uint8Array, count: number, isRle: boolean): Uint8Array {
  if (!isRle) {
    check(count <= 8 * bytes.length, CUT_SHORT);
    return unpackBits(bytes, 0, count);
  }
  const values = new Uint8Array(count);
  decodeRuns(bytes.subarray(4), 1, values);
  for (let i = 0; i < count; i++) values[i] &= 1;
  return values;
}

/** Numbers can be viewed only at a multiple of their size, so they move down over the spent levels. */
function aligned(page: Uint8Array, start: number, size: number, width: number): Uint8Array {
  const excess = (page.byteOffset + start) % (width === 8 ? 8 : width % 4 === 0 ? 4 : 1);
  if (excess > start) return concatBytes([page.subarray(start, start + size)]);
  if (excess > 0) page.copyWithin(start - excess, start, start + size);
  return page.subarray(start - excess, start - excess + size);
}
