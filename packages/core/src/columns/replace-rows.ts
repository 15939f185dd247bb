import { checkOffset, copyBytes } from "./buffers.js";
import type { BytesColumn, Column, NumberArray } from "./column.js";
import { concat } from "./concat.js";
import type { ArrayClass } from "./scratch.js";
import { take } from "./take.js";

type Allocate = (length: number) => Uint8Array;

/**
 * Returns a copy of `column` in which each of `rows`, which ascend, has the next row of `values`.
 * The bytes from `allocate` need not be zeroed.
 */
export function replaceRows(
  column: Column,
  rows: Uint32Array,
  values: Column,
  allocate: Allocate = (length) => new Uint8Array(length),
): Column {
  const { type, length } = column;
  if (rows.length === length) return values;
  if ("children" in column) {
    const sources = new Uint32Array(length).map((_, row) => row);
    rows.forEach((row, i) => (sources[row] = length + i));
    return take(concat([column, values]), sources);
  }
  const validOf = (each: Column) => each.valid ?? new Uint8Array(each.length).fill(1);
  const valid =
    (column.valid ?? values.valid) && scatter(validOf(column), rows, validOf(values), 1, allocate);
  const base = valid ? { type, length, valid } : { type, length };
  // The two columns have one type, and so one layout.
  switch (column.layout) {
    case "number":
    case "long": {
      const replaced = scatter(column.values, rows, (values as typeof column).values, 1, allocate);
      return { layout: column.layout, ...base, values: replaced } as Column;
    }
    case "decimal": {
      const words = scatter(column.words, rows, (values as typeof column).words, 2, allocate);
      return { layout: "decimal", ...base, words };
    }
    case "bytes":
      return {
        layout: "bytes",
        ...base,
        ...spliceBytes(column, rows, values as BytesColumn, allocate),
      };
  }
}

/** Values move as bytes, so that the loop sees one kind of array and every NaN keeps its bits. */
function scatter<T extends NumberArray | BigInt64Array>(
  old: T,
  rows: Uint32Array,
  values: T,
  itemsPerRow: number,
  allocate: Allocate,
): T {
  const target = allocate(old.byteLength);
  const [source, original] = [values, old].map(
    ({ buffer, byteOffset, byteLength }) => new Uint8Array(buffer, byteOffset, byteLength),
  );
  target.set(original);
  const width = itemsPerRow * old.BYTES_PER_ELEMENT;
  for (let i = 0; i < rows.length; i++) {
    copyBytes(source, i * width, (i + 1) * width, target, rows[i] * width);
  }
  const type = (Buffer.isBuffer(old) ? Uint8Array : old.constructor) as ArrayClass<T>;
  return new type(target.buffer as ArrayBuffer, target.byteOffset, old.length);
}

function spliceBytes(old: BytesColumn, rows: Uint32Array, values: BytesColumn, allocate: Allocate) {
  let size = old.offsets[old.length] + values.offsets[rows.length];
  for (const row of rows) size -= old.offsets[row + 1] - old.offsets[row];
  const { buffer, byteOffset } = allocate(4 * (old.length + 1));
  const offsets = new Int32Array(buffer, byteOffset, old.length + 1).fill(0, 0, 1);
  const spliced = { offsets, bytes: allocate(checkOffset(size)) };
  let next = 0;
  rows.forEach((row, i) => {
    copyRows(old, next, row, spliced, next);
    copyRows(values, i, i + 1, spliced, row);
    next = row + 1;
  });
  copyRows(old, next, old.length, spliced, next);
  return spliced;
}

function copyRows(
  { offsets, bytes }: BytesColumn,
  start: number,
  end: number,
  target: Pick<BytesColumn, "offsets" | "bytes">,
  at: number,
): void {
  const shift = target.offsets[at] - offsets[start];
  copyBytes(bytes, offsets[start], offsets[end], target.bytes, target.offsets[at]);
  for (let row = start + 1; row <= end; row++) target.offsets[++at] = offsets[row] + shift;
}
