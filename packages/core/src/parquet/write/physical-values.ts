import { bytesOf } from "../../columns/arrow/values.js";
import { wordsOf } from "../../columns/buffers.js";
import type { Column, DecimalColumn } from "../../columns/column.js";
import { newArray } from "../../columns/scratch.js";
import { PHYSICAL } from "../footer/footer.js";
import type { PhysicalValues } from "../pages/plain.js";
import { primitiveElement } from "./schema-elements.js";

/** Converts a primitive column without nulls to the physical type that a file stores it as. */
export function physicalValues(column: Column): PhysicalValues {
  const { type, length } = column;
  if (column.layout === "decimal") return { bytes: decimalBytes(column) };
  if (column.layout === "bytes") {
    const offsets = column.offsets.subarray(0, length + 1);
    const bytes = column.bytes.subarray(0, offsets[length]);
    return primitiveElement(type).physical === PHYSICAL.fixed ? { bytes } : { bytes, offsets };
  }
  if (!("values" in column)) throw new TypeError(`${type.kind} is not a primitive type`);
  const values = column.values.subarray(0, length);
  const isNarrow = values.BYTES_PER_ELEMENT < 4 && type.kind !== "boolean";
  return { bytes: bytesOf(isNarrow ? new Int32Array(values as Int16Array) : values) };
}

function decimalBytes({ type, words, length }: DecimalColumn): Uint8Array {
  const { physical, length: width = 0 } = primitiveElement(type);
  if (physical === PHYSICAL.fixed) {
    const [source, bigEndian] = [bytesOf(words), newArray(Uint8Array, length * width)];
    for (let row = 0; row < length; row++) {
      for (let i = 0; i < width; i++) bigEndian[row * width + i] = source[16 * row + width - 1 - i];
    }
    return bigEndian;
  }
  const source = wordsOf(words);
  const low = newArray(Int32Array, physical === PHYSICAL.int32 ? length : 2 * length);
  if (physical === PHYSICAL.int32)
    for (let row = 0; row < length; row++) low[row] = source[4 * row];
  else {
    for (let row = 0; row < length; row++) {
      low[2 * row] = source[4 * row];
      low[2 * row + 1] = source[4 * row + 1];
    }
  }
  return bytesOf(low);
}
