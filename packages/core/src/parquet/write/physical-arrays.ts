/**
 * Columns as Arrow arrays of Parquet's bare physical types. parquet-wasm encodes those, and the
 * footer that says what they mean is written separately.
 */
import { ARROW } from "../../columns/arrow/arrow-types.js";
import { countNulls, packBits } from "../../columns/arrow/bitmaps.js";
import { bytesOf, fixedWidthBytes } from "../../columns/arrow/values.js";
import { wordsOf } from "../../columns/buffers.js";
import type { Column, DecimalColumn, NumberColumn } from "../../columns/column.js";
import type { Field, Schema } from "../../schema/types.js";
import { PHYSICAL } from "../footer/footer.js";
import { partsOf, primitiveElement, storedMembers } from "./schema-elements.js";

export interface PhysicalArray {
  readonly typeId: number;
  /** The bytes of each number or fixed-length value. */
  readonly width?: number;
  readonly nullable: boolean;
  readonly length: number;
  readonly nullCount: number;
  /** The validity bitmap first. */
  readonly buffers: readonly Uint8Array[];
  readonly children: readonly PhysicalArray[];
}

type Values = Pick<PhysicalArray, "typeId" | "width" | "buffers">;

const NO_BITMAP = new Uint8Array(0);

export function physicalMembers(fields: Schema, columns: readonly Column[]): PhysicalArray[] {
  return storedMembers(fields).map((field) => physicalArray(field, columns[fields.indexOf(field)]));
}

function physicalArray({ type, nullable }: Field, column: Column): PhysicalArray {
  const { length } = column;
  // A required field is null only below a null parent, and the parent's definition level records
  // that.
  const nullCount = nullable ? countNulls(column) : 0;
  const bitmap = nullCount > 0 ? packBits(column.valid!, length) : NO_BITMAP;
  const array = ({ typeId, width, buffers }: Values, children: PhysicalArray[] = []) => ({
    typeId,
    width,
    nullable,
    length,
    nullCount,
    buffers: [bitmap, ...buffers],
    children,
  });
  switch (column.layout) {
    case "number":
      return array(numbers(column));
    case "long":
      return array({ typeId: ARROW.int, width: 8, buffers: [bytesOf(column.values)] });
    case "decimal":
      return array(decimals(column));
    case "bytes": {
      const width = primitiveElement(type).length;
      if (width) return array(fixed(width, fixedWidthBytes(column, width)));
      return array({ typeId: ARROW.binary, buffers: [bytesOf(column.offsets), column.bytes] });
    }
    case "struct":
      return array(
        { typeId: ARROW.struct, buffers: [] },
        physicalMembers(partsOf(type), column.children),
      );
    case "list": {
      const parts = partsOf(type).map((part, i) => physicalArray(part, column.children[i]));
      const items = type.kind === "map" ? requiredStruct(parts) : parts[0];
      return array({ typeId: ARROW.list, buffers: [bytesOf(column.offsets)] }, [items]);
    }
  }
}

/** A list of this struct has the same repetition and definition levels as a map. */
function requiredStruct(children: PhysicalArray[]): PhysicalArray {
  const { length } = children[0];
  const buffers = [NO_BITMAP];
  return { typeId: ARROW.struct, nullable: false, length, nullCount: 0, buffers, children };
}

function fixed(width: number, bytes: Uint8Array): Values {
  return { typeId: ARROW.fixedSizeBinary, width, buffers: [bytes] };
}

function numbers({ type, values, length }: NumberColumn): Values {
  if (type.kind === "boolean") {
    return { typeId: ARROW.bool, buffers: [packBits(values as Uint8Array, length)] };
  }
  const typeId = type.kind === "float" || type.kind === "double" ? ARROW.float : ARROW.int;
  const wide = values.BYTES_PER_ELEMENT < 4 ? new Int32Array(values) : values;
  return { typeId, width: wide.BYTES_PER_ELEMENT, buffers: [bytesOf(wide)] };
}

function decimals({ type, words, length }: DecimalColumn): Values {
  const { physical, length: width = 0 } = primitiveElement(type);
  if (physical === PHYSICAL.fixed) {
    const [source, bigEndian] = [bytesOf(words), new Uint8Array(length * width)];
    for (let row = 0; row < length; row++) {
      for (let i = 0; i < width; i++) bigEndian[row * width + i] = source[16 * row + width - 1 - i];
    }
    return fixed(width, bigEndian);
  }
  const kept = physical === PHYSICAL.int32 ? 1 : 2;
  const [source, low] = [wordsOf(words), new Int32Array(length * kept)];
  for (let row = 0; row < length; row++) {
    for (let i = 0; i < kept; i++) low[row * kept + i] = source[4 * row + i];
  }
  return { typeId: ARROW.int, width: 4 * kept, buffers: [bytesOf(low)] };
}
