/** Drives the addon's decoder through one column chunk, and copies out what it decodes. */
import type { Rows } from "../../columns/arrow/values.js";
import { allocateBytes, giveBack, wordsIn, type Allocate } from "../../data-files/byte-pool.js";
import type { FetchedBytes } from "../../data-files/file-bytes.js";
import { check } from "../../data-files/file-errors.js";
import type { Addon, DecodedLeaf, LeafDecoder, Sieve } from "../../runtime/addon.js";
import { settings } from "../../runtime/settings.js";
import { PHYSICAL } from "../footer/footer.js";
import type { StoredLeaf } from "../footer/stored-fields.js";
import { widthOf, type PhysicalValues } from "../pages/plain.js";
import { DISAGREE, type LeafLevels } from "./assemble.js";
import type { GroupSource, SomeRows } from "./columns-reader.js";
import type { LeafLayout } from "./page.js";

/** A smaller chunk takes less time than handing it to another thread would. */
const SMALLEST_FOR_THREAD = 64 * 1024;
const [REPS, DEFS, OFFSETS, VALUES, SIEVED] = [0, 1, 2, 3, 4];
/** Copying a smaller part costs less than handing its memory to V8. */
const SMALLEST_TAKEN = 4096;
const DECIMAL_BYTES = 16;

export interface NativeLayout extends LeafLayout {
  readonly itemDef: number;
  /** The most bytes to decode at once. */
  readonly mostBytes: number;
  /** How many bytes to fetch at once. */
  readonly windowBytes: number;
  readonly sieve: Sieve | undefined;
}

export class NativeLeaf {
  readonly #source: GroupSource;
  readonly #layout: NativeLayout;
  readonly #decoder: LeafDecoder;
  #last: Promise<unknown> = Promise.resolve();
  /** Where the next window starts. */
  #fetched: number;
  #nextWindow: Promise<FetchedBytes> | undefined;
  #isClosed = false;

  constructor(addon: Addon, source: GroupSource, layout: NativeLayout) {
    const { leaf, chunk, maxDef, maxRep, itemDef, mostBytes, sieve } = layout;
    const { start, size, codec } = chunk;
    this.#source = source;
    this.#layout = layout;
    const path = source.bytes.pathOf({ start, end: start + size });
    this.#fetched = path === undefined ? start : start + size;
    this.#decoder = new addon.LeafDecoder({
      path,
      start,
      size,
      plainSize: chunk.uncompressedSize,
      codec,
      rowCount: source.group.rowCount,
      entryCount: chunk.valueCount,
      width: widthOf(leaf) ?? 0,
      isBoolean: leaf.physical === PHYSICAL.boolean,
      decimal: isExtended(leaf) ? leaf.physical === PHYSICAL.fixed : undefined,
      maxDef,
      maxRep,
      itemDef,
      mostBytes,
      sieve,
    });
  }

  /** Gives undefined if the addon declines. The ranges must ascend, and are decoded in turn. */
  decode(rows: SomeRows): Promise<DecodedEntries | undefined> {
    const decoded = this.#last.then(() => this.#decode(rows));
    this.#last = decoded.catch(() => (this.#isClosed = true));
    return decoded;
  }

  /** Waits for the work that is under way, and drops the rest. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#last;
    await this.#nextWindow?.catch(() => undefined);
    this.#decoder.close();
  }

  async #decode({ start, end, rows }: SomeRows): Promise<DecodedEntries | undefined> {
    const { chunk } = this.#layout;
    const decoder = this.#decoder;
    const isInline =
      Math.max(chunk.uncompressedSize, 4 * chunk.valueCount) < SMALLEST_FOR_THREAD ||
      settings().workers === 0;
    // The first windows of all leaves are asked for at once, so that they share requests.
    if (this.#fetched === chunk.start && !this.#isClosed) await this.#feed();
    while (!this.#isClosed) {
      try {
        const decoded = isInline
          ? decoder.decodeSync(start, end, rows)
          : await decoder.decode(start, end, rows);
        if (decoded) return new DecodedEntries(decoded, this.#layout);
      } catch {
        this.#isClosed = true;
      }
      if (!this.#isClosed) await this.#feed();
    }
    return undefined;
  }

  /** From the second window on, the next is fetched meanwhile. A read that stops early needs one. */
  async #feed(): Promise<void> {
    const { chunk } = this.#layout;
    const isFirst = this.#fetched === chunk.start;
    const { bytes, isBorrowed } = await (this.#nextWindow ?? this.#fetch());
    const goesOn = !isFirst && !this.#isClosed && this.#fetched < chunk.start + chunk.size;
    this.#nextWindow = goesOn ? this.#fetch() : undefined;
    // A failure is thrown when the window is needed, and must not count as unhandled before.
    this.#nextWindow?.catch(() => undefined);
    this.#decoder.feed(bytes);
    if (isBorrowed) giveBack(bytes);
  }

  #fetch(): Promise<FetchedBytes> {
    const { bytes, signal } = this.#source;
    const { chunk, windowBytes } = this.#layout;
    const start = this.#fetched;
    const end = (this.#fetched = Math.min(start + windowBytes, chunk.start + chunk.size));
    return bytes.fetch({ start, end }, { signal, isSparse: false, keep: false, isBrief: true });
  }
}

function isExtended(leaf: StoredLeaf): boolean {
  return leaf.type.kind === "decimal" && !leaf.unsigned && widthOf(leaf)! <= DECIMAL_BYTES;
}

/** The bytes of a value as the addon gives it, or undefined if their lengths vary. */
export function decodedWidth(leaf: StoredLeaf): number | undefined {
  return isExtended(leaf) ? DECIMAL_BYTES : widthOf(leaf);
}

/** Some rows of a leaf, in the addon's memory until `close`. */
export class DecodedEntries {
  readonly #decoded: DecodedLeaf;
  readonly #layout: NativeLayout;
  readonly #count: number;
  readonly #valueCount: number;
  readonly #sizes: readonly number[];

  constructor(decoded: DecodedLeaf, layout: NativeLayout) {
    this.#decoded = decoded;
    this.#layout = layout;
    [this.#count, this.#valueCount, ...this.#sizes] = decoded.counts();
  }

  /** About how many bytes they take as a column. */
  get size(): number {
    return this.#sizes[OFFSETS] + this.#sizes[VALUES];
  }

  /** The rows of a range that the sieve has left, or undefined for all of them. */
  sieved({ start, end }: SomeRows): Uint32Array | undefined {
    if (!this.#layout.sieve || this.#count === end - start) return undefined;
    const { buffer, byteOffset } = this.#part(SIEVED, allocateBytes);
    const rows = new Uint32Array(buffer, byteOffset, this.#count);
    for (let i = 0; i < rows.length; i++) rows[i] += start;
    return rows;
  }

  /** Without `allocate`, they get memory of their own. */
  levels(allocate: Allocate | undefined): LeafLevels {
    const [reps, defs] = [REPS, DEFS].map((part) =>
      this.#sizes[part] > 0 ? this.#part(part, allocate) : undefined,
    );
    return { count: this.#count, valueCount: this.#valueCount, reps, defs };
  }

  values({ length }: Rows, allocate: Allocate | undefined): PhysicalValues {
    const { leaf } = this.#layout;
    const width = decodedWidth(leaf);
    const bytes = this.#part(VALUES, allocate);
    if (width !== undefined) {
      check(bytes.length === width * length, DISAGREE);
      return { bytes, isExtended: isExtended(leaf) };
    }
    check(this.#sizes[OFFSETS] === 4 * (length + 1), DISAGREE);
    return { bytes, offsets: wordsIn(this.#part(OFFSETS, allocate)) };
  }

  close(): void {
    this.#decoded.close();
  }

  #part(part: number, allocate: Allocate | undefined): Uint8Array {
    const size = this.#sizes[part];
    if (!allocate && size >= SMALLEST_TAKEN) return new Uint8Array(this.#decoded.takePart(part));
    const bytes = (allocate ?? allocateBytes)(size);
    if (size > 0) this.#decoded.copyPart(part, bytes);
    return bytes;
  }
}
