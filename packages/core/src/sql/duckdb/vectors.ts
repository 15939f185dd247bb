/**
 * Converts DuckDB's vectors to columns. Where the layouts agree, their memory is copied unchanged.
 */
import type { DuckDBType, DuckDBValue } from "@duckdb/node-api";
import type { Vector } from "@duckdb/node-bindings";
import { VarveError } from "#errors";
import { maskChildren } from "../../columns/batch.js";
import { checkOffset, copyBytes } from "../../columns/buffers.js";
import type { BytesColumn, Column, Scalar, StructColumn } from "../../columns/column.js";
import { columnOf, constantColumn, scalarsOf } from "../../columns/scalars.js";
import { take } from "../../columns/take.js";
import { encodeVariant } from "../../columns/variant/write.js";
import { parseExactJson } from "../../runtime/exact-json.js";
import { childFields, STRING, structType } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import type { DuckDb } from "./load.js";

const SAME_LAYOUT = {
  BOOLEAN: Uint8Array,
  TINYINT: Int8Array,
  SMALLINT: Int16Array,
  INTEGER: Int32Array,
  DATE: Int32Array,
  FLOAT: Float32Array,
  DOUBLE: Float64Array,
};
const LONGS = ["BIGINT", "TIME", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP_TZ"];
const STRING_BYTES = 16;
const LONGEST_INLINE_STRING = 12;
const INFINITIES: Partial<Record<DataType["kind"], readonly Scalar[]>> = {
  date: [2 ** 31 - 1, 1 - 2 ** 31],
  timestamp: [2n ** 63n - 1n, 1n - 2n ** 63n],
  timestamp_ns: [2n ** 63n - 1n, 1n - 2n ** 63n],
  timestamp_ntz: [2n ** 63n - 1n, 1n - 2n ** 63n],
};

const unfit = (problem: string) => new VarveError("QUERY_FAILED", `The result holds ${problem}.`);

export class VectorReader {
  constructor(private readonly duckDb: DuckDb) {}

  /** `from` is what `duckType` gives for `type`. */
  read(vector: Vector, from: DuckDBType, type: DataType, length: number): Column {
    if (length === 0) return columnOf(type, []);
    if (type.kind === "void") return constantColumn(type, null, length);
    const valid = this.validity(vector, length);
    const column = this.values(vector, from, type, length, valid);
    if (!valid) return refuseInfinities(column);
    return column.layout === "struct"
      ? maskChildren({ ...column, valid })
      : refuseInfinities({ ...column, valid });
  }

  private values(
    vector: Vector,
    from: DuckDBType,
    type: DataType,
    length: number,
    valid?: Uint8Array,
  ): Column {
    const { api, bindings } = this.duckDb;
    const Id = api.DuckDBTypeId;
    const name = Id[from.typeId];
    if (Object.hasOwn(SAME_LAYOUT, name)) {
      const Values = SAME_LAYOUT[name as keyof typeof SAME_LAYOUT];
      return {
        layout: "number",
        type,
        length,
        values: new Values(this.copy(vector, length * Values.BYTES_PER_ELEMENT)),
      };
    }
    if (LONGS.includes(name))
      return {
        layout: "long",
        type,
        length,
        values: new BigInt64Array(this.copy(vector, length * 8)),
      };
    switch (from.typeId) {
      case Id.DECIMAL:
        return {
          layout: "decimal",
          type,
          length,
          words: this.decimalWords(vector, from.width, length),
        };
      case Id.VARCHAR:
      case Id.BLOB: {
        const column = this.bytes(vector, type.kind === "variant" ? STRING : type, length, valid);
        return type.kind === "variant"
          ? columnOf(type, scalarsOf({ ...column, valid }).map(variantOf))
          : column;
      }
      case Id.STRUCT: {
        const children = childFields(type).map((child, at) =>
          this.read(
            bindings.struct_vector_get_child(vector, at),
            from.entryTypes[at],
            child.type,
            length,
          ),
        );
        return { layout: "struct", type, length, children };
      }
      case Id.LIST:
        return this.list(vector, from.valueType, type, length, valid);
      case Id.MAP:
        return this.list(
          vector,
          api.STRUCT({ key: from.keyType, value: from.valueType }),
          type,
          length,
          valid,
        );
      default: {
        const items = api.DuckDBVector.create(vector, length, from);
        return columnOf(
          type,
          Array.from({ length }, (_, row) => uuidOf(items.getItem(row))),
        );
      }
    }
  }

  private copy(vector: Vector, byteCount: number): ArrayBuffer {
    return new Uint8Array(this.duckDb.bindings.vector_get_data(vector, byteCount)).buffer;
  }

  private validity(vector: Vector, length: number): Uint8Array | undefined {
    const bits = this.duckDb.bindings.vector_get_validity(
      vector,
      Math.ceil(length / 64) * 8,
    ) as Uint8Array | null;
    if (!bits) return undefined;
    const valid = new Uint8Array(length);
    for (let row = 0; row < length; row++) valid[row] = (bits[row >> 3] >> (row & 7)) & 1;
    return valid.includes(0) ? valid : undefined;
  }

  private decimalWords(vector: Vector, precision: number, length: number): BigInt64Array {
    if (precision > 18) return new BigInt64Array(this.copy(vector, length * 16));
    const Narrow = precision > 4 ? Int32Array : Int16Array;
    const step = precision > 9 ? 2 : 1;
    const source = new Narrow(this.copy(vector, length * step * Narrow.BYTES_PER_ELEMENT));
    const quarters = new Int32Array(length * 4);
    for (let row = 0; row < length; row++) {
      const top = source[row * step + step - 1];
      quarters[4 * row] = source[row * step];
      quarters[4 * row + 1] = step === 2 ? top : top >> 31;
      quarters[4 * row + 2] = quarters[4 * row + 3] = top >> 31;
    }
    return new BigInt64Array(quarters.buffer);
  }

  /** Each string is its length and then either its bytes or a pointer to them. */
  private bytes(vector: Vector, type: DataType, length: number, valid?: Uint8Array): BytesColumn {
    const memory = this.copy(vector, length * STRING_BYTES);
    const [words, inline] = [new Uint32Array(memory), new Uint8Array(memory)];
    const offsets = new Int32Array(length + 1);
    for (let row = 0; row < length; row++) {
      offsets[row + 1] = checkOffset(offsets[row] + (valid?.[row] === 0 ? 0 : words[4 * row]));
    }
    const bytes = new Uint8Array(offsets[length]);
    for (let row = 0; row < length; row++) {
      const [at, size] = [row * STRING_BYTES, offsets[row + 1] - offsets[row]];
      if (size <= LONGEST_INLINE_STRING)
        copyBytes(inline, at + 4, at + 4 + size, bytes, offsets[row]);
      else
        bytes.set(this.duckDb.bindings.get_data_from_pointer(memory, at + 8, size), offsets[row]);
    }
    return { layout: "bytes", type, length, offsets, bytes };
  }

  /** Each list is an offset and a length of 64 bits, into items that may lie in any order. */
  private list(
    vector: Vector,
    itemFrom: DuckDBType,
    type: DataType,
    length: number,
    valid?: Uint8Array,
  ): Column {
    const { bindings } = this.duckDb;
    const entries = new Uint32Array(this.copy(vector, length * 16));
    const offsets = new Int32Array(length + 1);
    const rows: number[] = [];
    for (let row = 0; row < length; row++) {
      const count = valid?.[row] === 0 ? 0 : entries[4 * row + 2];
      for (let item = 0; item < count; item++) rows.push(entries[4 * row] + item);
      offsets[row + 1] = rows.length;
    }
    const itemType = type.kind === "array" ? type.element.type : structType(childFields(type));
    const stored = this.read(
      bindings.list_vector_get_child(vector),
      itemFrom,
      itemType,
      bindings.list_vector_get_size(vector),
    );
    const items = take(stored, Uint32Array.from(rows));
    return {
      layout: "list",
      type,
      length,
      offsets,
      children: type.kind === "array" ? [items] : (items as StructColumn).children,
    };
  }
}

function variantOf(json: Scalar): Scalar {
  return json === null
    ? null
    : encodeVariant(parseExactJson(json as string, { rawDecimals: true }));
}

function refuseInfinities(column: Column): Column {
  const [high, low] = INFINITIES[column.type.kind] ?? [];
  if (high === undefined || !("values" in column)) return column;
  const values = column.values as { indexOf(value: Scalar, from?: number): number };
  for (const infinity of [high, low]) {
    for (let row = values.indexOf(infinity); row >= 0; row = values.indexOf(infinity, row + 1)) {
      if (column.valid?.[row] !== 0) throw unfit("an infinite date or timestamp");
    }
  }
  return column;
}

function uuidOf(item: DuckDBValue): Scalar {
  return item === null ? null : Buffer.from(item.toString().replaceAll("-", ""), "hex");
}
