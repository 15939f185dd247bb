/** Arrow data from a function of the row, for the tables that are not worth a faster way. */
import * as arrow from "apache-arrow";

function nullBitmap(length, isSet) {
  if (!isSet) return undefined;
  const bits = new Uint8Array(Math.ceil(length / 64) * 8);
  for (let row = 0; row < length; row++) if (isSet(row)) bits[row >> 3] |= 1 << (row & 7);
  return bits;
}

function offsetsOf(length, sizeOf) {
  const offsets = new Int32Array(length + 1);
  for (let row = 0; row < length; row++) offsets[row + 1] = offsets[row] + sizeOf(row);
  return offsets;
}

const fieldsOf = (columns) =>
  Object.entries(columns).map(([name, { type }]) => new arrow.Field(name, type, true));

export function numbers(type, length, value, isSet) {
  const data = new type.ArrayType(length);
  for (let row = 0; row < length; row++) data[row] = value(row);
  return arrow.makeData({ type, length, data, nullBitmap: nullBitmap(length, isSet) });
}

/** decimal(15,2), from counts of hundredths that fit in 32 bits. */
export function money(length, cents) {
  const data = new Uint32Array(4 * length);
  for (let row = 0; row < length; row++) data[4 * row] = cents(row);
  return arrow.makeData({ type: new arrow.Decimal(2, 15), length, data });
}

/** The text must be ASCII. */
export function text(length, value, isSet) {
  const values = Array.from({ length }, (_, row) => (isSet?.(row) === false ? "" : value(row)));
  return arrow.makeData({
    type: new arrow.Utf8(),
    length,
    valueOffsets: offsetsOf(length, (row) => values[row].length),
    data: new TextEncoder().encode(values.join("")),
    nullBitmap: nullBitmap(length, isSet),
  });
}

export function struct(length, columns) {
  const type = new arrow.Struct(fieldsOf(columns));
  return arrow.makeData({ type, length, children: Object.values(columns) });
}

/** `items` makes the given number of items, for all the lists together. */
export function list(length, sizeOf, items) {
  const valueOffsets = offsetsOf(length, sizeOf);
  const child = items(valueOffsets[length]);
  const type = new arrow.List(new arrow.Field("element", child.type, true));
  return arrow.makeData({ type, length, valueOffsets, child });
}

export function recordBatch(length, columns) {
  return new arrow.RecordBatch(new arrow.Schema(fieldsOf(columns)), struct(length, columns));
}
