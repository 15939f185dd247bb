/**
 * Encodes the rows of some columns as 32-bit words, for hashing. Two rows are equal exactly when
 * their words are, and no row's words are a prefix of another's.
 *
 * Each value is a tag followed by its content. The tag is 0 for a null, the length plus one for
 * bytes and lists, and 1 for anything else. A fixed-width null is padded with zeros. The work is
 * done a column at a time, in two passes: the first measures every row, and the second writes it.
 */
import { isFloating } from "../schema/data-types.js";
import { canonicalDoubleWords, withCapacity, wordsOf } from "./buffers.js";
import type { BytesColumn, Column, ListColumn } from "./column.js";
import { take } from "./take.js";

export interface EncodedKeys {
  readonly words: Int32Array;
  /** Where each row's words start, and then where the last one's end. */
  readonly starts: Int32Array;
}

export class KeyEncoder {
  private words = new Int32Array(0);

  /** The result shares a buffer with this encoder, so it is valid only until the next call. */
  encode(columns: readonly Column[]): EncodedKeys {
    const prepared = columns.map(withEmptyNullLists);
    const { length } = columns[0];
    const starts = startsOf(prepared, length);
    this.words = withCapacity(this.words, starts[length]);
    this.words.fill(0, 0, starts[length]);
    const cursors = starts.slice(0, length);
    for (const column of prepared) write(column, cursors, this.words);
    return { words: this.words, starts };
  }

  get byteSize(): number {
    return this.words.byteLength;
  }
}

/** How many words each row takes, or undefined if that varies. */
export function fixedWordCount(columns: readonly Column[]): number | undefined {
  let total = 0;
  for (const column of columns) {
    if (column.layout === "bytes" || column.layout === "list") return undefined;
    const content = column.layout === "struct" ? fixedWordCount(column.children) : widthOf(column);
    if (content === undefined) return undefined;
    total += 1 + content;
  }
  return total;
}

/** Encodings can be compared only between columns that have the same signature. */
export function encodingSignature(column: Column): string {
  const { type, layout } = column;
  if ("children" in column) return `${layout}<${column.children.map(encodingSignature).join()}>`;
  if (type.kind === "decimal") return `decimal of scale ${type.scale}`;
  if (layout !== "number") return layout;
  return isFloating(type) ? "double" : "integer";
}

function widthOf({ layout, type }: Column): number {
  if (layout === "number") return isFloating(type) ? 2 : 1;
  return layout === "long" ? 2 : layout === "decimal" ? 4 : 0;
}

/** Drops any items that lie under a null list. */
function withEmptyNullLists(column: Column): Column {
  if (!("children" in column)) return column;
  const { valid, length } = column;
  let result = column;
  if (column.layout === "list" && valid) {
    const rows = new Int32Array(length);
    for (let row = 0; row < length; row++) rows[row] = valid[row] ? row : -1;
    result = take(column, rows) as ListColumn;
  }
  return { ...result, children: result.children.map(withEmptyNullLists) };
}

function startsOf(columns: readonly Column[], length: number): Int32Array {
  const starts = new Int32Array(length + 1);
  const sizes = starts.subarray(1);
  for (const column of columns) measure(column, sizes);
  for (let row = 0; row < length; row++) starts[row + 1] += starts[row];
  return starts;
}

function measure(column: Column, sizes: Int32Array): void {
  if (column.layout === "bytes") {
    const { offsets, valid } = column;
    for (let row = 0; row < sizes.length; row++) {
      sizes[row] += valid && !valid[row] ? 1 : 1 + ((offsets[row + 1] - offsets[row] + 3) >>> 2);
    }
  } else if (column.layout === "list") {
    const { offsets } = column;
    const items = startsOf(column.children, offsets[column.length]);
    for (let row = 0; row < sizes.length; row++) {
      sizes[row] += 1 + items[offsets[row + 1]] - items[offsets[row]];
    }
  } else {
    const size = 1 + widthOf(column);
    for (let row = 0; row < sizes.length; row++) sizes[row] += size;
    if (column.layout === "struct") for (const child of column.children) measure(child, sizes);
  }
}

function write(column: Column, cursors: Int32Array, target: Int32Array): void {
  const writeWords = (words: Int32Array) =>
    writeFixed(words, widthOf(column), column.valid, cursors, target);
  switch (column.layout) {
    case "number": {
      const { values, type } = column;
      return writeWords(isFloating(type) ? canonicalDoubleWords(values) : new Int32Array(values));
    }
    case "long":
      return writeWords(wordsOf(column.values));
    case "decimal":
      return writeWords(wordsOf(column.words));
    case "bytes":
      return writeBytes(column, cursors, target);
    case "struct":
      writeWords(new Int32Array(0));
      return column.children.forEach((child) => write(child, cursors, target));
    case "list":
      return writeLists(column, cursors, target);
  }
}

function writeFixed(
  source: Int32Array,
  width: number,
  valid: Uint8Array | undefined,
  cursors: Int32Array,
  target: Int32Array,
): void {
  for (let row = 0; row < cursors.length; row++) {
    const at = cursors[row];
    cursors[row] = at + 1 + width;
    if (valid && !valid[row]) continue;
    target[at] = 1;
    for (let word = 0; word < width; word++) target[at + 1 + word] = source[row * width + word];
  }
}

function writeBytes(column: BytesColumn, cursors: Int32Array, target: Int32Array): void {
  const { offsets, bytes, valid } = column;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let row = 0; row < cursors.length; row++) {
    let at = cursors[row] + 1;
    if (!valid || valid[row]) {
      const end = offsets[row + 1];
      let from = offsets[row];
      target[at - 1] = end - from + 1;
      for (; from + 4 <= end; from += 4) target[at++] = view.getInt32(from, true);
      if (from < end) {
        let tail = 0;
        for (; from < end; from++) tail = (tail << 8) | bytes[from];
        target[at++] = tail;
      }
    }
    cursors[row] = at;
  }
}

function writeLists(column: ListColumn, cursors: Int32Array, target: Int32Array): void {
  const { offsets, children, valid, length } = column;
  const items = startsOf(children, offsets[length]);
  const itemCursors = new Int32Array(offsets[length]);
  for (let row = 0; row < length; row++) {
    let at = cursors[row];
    target[at++] = valid && !valid[row] ? 0 : offsets[row + 1] - offsets[row] + 1;
    for (let item = offsets[row]; item < offsets[row + 1]; item++) {
      itemCursors[item] = at;
      at += items[item + 1] - items[item];
    }
    cursors[row] = at;
  }
  for (const child of children) write(child, itemCursors, target);
}
