/**
 * Builds a column chunk's dictionary, a page at a time.
 *
 * Values are compared by their bits, so -0 and each NaN keep theirs. The dictionary gives up when
 * its first values hardly repeat, or when it is full. The rest of the chunk is then written plain.
 *
 * The hash table is in `kernels.wat`, which holds one at a time. So each dictionary keeps a copy of
 * its entries, and adds them to the table again if another has used it meanwhile.
 */
import { evenOffsets } from "../../columns/arrow/values.js";
import type { PhysicalValues } from "../pages/plain.js";
import { kernels, type Kernels } from "./kernels.js";

const TRIAL_VALUES = 4096;
const MOST_DISTINCT_SHARE = 0.9;
const FULL = -1;

/** Both arrays are valid until the next page of any column is encoded. */
export interface IndexedPage {
  readonly indices: Int32Array;
  /** A row for each distinct value of the page. */
  readonly distinctRows: Int32Array;
}

let lastId = 0;
/** The dictionary whose entries are in the hash table. */
let residentId = 0;

export class Dictionary {
  /** The number of entries. */
  size = 0;
  readonly #id = ++lastId;
  readonly #width: number | undefined;
  readonly #isNumeric: boolean;
  #bytes = new Uint8Array(0);
  /** Unused if the values have a fixed width. */
  #offsets = new Int32Array(1);
  readonly #trial: number;
  #seen = 0;

  /** `width` is that of each value, if it is fixed. */
  constructor(width: number | undefined, rowCount: number) {
    this.#width = width;
    this.#isNumeric = width === 4 || width === 8;
    this.#trial = Math.min(TRIAL_VALUES, rowCount >> 1);
  }

  /** Returns undefined to give up, and is then as it was before. It must not be called again. */
  add(values: PhysicalValues, count: number): IndexedPage | undefined {
    const table = kernels();
    if (!table || !this.#makeResident(table) || !this.#load(table, values, count)) return undefined;
    table.rows.fill(-1, 0, this.size);
    const tried = Math.max(0, Math.min(count, this.#trial - this.#seen));
    this.#seen += tried;
    let size = this.#index(table, 0, tried, this.size);
    const endsTrial = tried > 0 && this.#seen === this.#trial;
    if (size === FULL || (endsTrial && size > this.#trial * MOST_DISTINCT_SHARE)) return undefined;
    size = this.#index(table, tried, count, size);
    if (size === FULL) return undefined;
    if (size > this.size) this.#keepEntries(table, size);
    const distinctRows = table.rows.subarray(0, dropAbsent(table.rows, size));
    return { indices: table.indices.subarray(0, count), distinctRows };
  }

  values(): PhysicalValues {
    if (this.#width) return { bytes: this.#bytes.subarray(0, this.size * this.#width) };
    const offsets = this.#offsets.subarray(0, this.size + 1);
    return { bytes: this.#bytes.subarray(0, offsets[this.size]), offsets };
  }

  /** The entries are distinct, so they get the same numbers again. */
  #makeResident(table: Kernels): boolean {
    if (residentId === this.#id) return true;
    residentId = this.#id;
    table.slots.fill(0);
    this.#load(table, this.values(), this.size);
    return this.#index(table, 0, this.size, 0) === this.size;
  }

  #load(table: Kernels, { bytes, offsets }: PhysicalValues, count: number): boolean {
    if (!this.#isNumeric) offsets ??= evenOffsets(count, this.#width!);
    return table.load({ bytes, offsets });
  }

  #index({ run }: Kernels, start: number, end: number, size: number): number {
    return this.#isNumeric
      ? run.indexNumbers(start, end, size, this.#width!)
      : run.indexBytes(start, end, size);
  }

  #keepEntries({ keys, keyOffsets }: Kernels, size: number): void {
    const width = this.#width;
    const [start, end] = [this.size, size].map((id) => (width ? id * width : keyOffsets[id]));
    // The copies take twice the room that they need, so that they are seldom made anew.
    if (end > this.#bytes.length) this.#bytes = keys.slice(0, 2 * end);
    else this.#bytes.set(keys.subarray(start, end), start);
    if (!width && size >= this.#offsets.length) this.#offsets = keyOffsets.slice(0, 2 * size);
    else if (!width) this.#offsets.set(keyOffsets.subarray(this.size, size + 1), this.size);
    this.size = size;
  }
}

/** Moves the rows that are not -1 to the front, and counts them. */
function dropAbsent(rows: Int32Array, length: number): number {
  let count = 0;
  for (let i = 0; i < length; i++) {
    const row = rows[i];
    rows[count] = row;
    count += ~row >>> 31;
  }
  return count;
}
