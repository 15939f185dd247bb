/**
 * Maps Arrow types to Varve's. It uses type ids, which are the same in every copy of apache-arrow.
 */
import type * as arrow from "apache-arrow";
import { VarveError } from "#errors";
import * as types from "../../schema/data-types.js";
import type { DataType, Field } from "../../schema/types.js";
import { UNSIGNED_LONG } from "./values.js";

export const ARROW = {
  dictionary: -1,
  null: 1,
  int: 2,
  float: 3,
  binary: 4,
  utf8: 5,
  bool: 6,
  decimal: 7,
  date: 8,
  time: 9,
  timestamp: 10,
  list: 12,
  struct: 13,
  fixedSizeBinary: 15,
  fixedSizeList: 16,
  map: 17,
  largeBinary: 19,
  largeUtf8: 20,
  largeList: 21,
  binaryView: 23,
  utf8View: 24,
} as const;

export const EXTENSION_KEY = "ARROW:extension:name";
export const EXTENSIONS = { uuid: "arrow.uuid", variant: "arrow.parquet.variant" } as const;

const NANOSECOND = 3;
const INTEGERS = [types.BYTE, types.SHORT, types.INTEGER, types.LONG, UNSIGNED_LONG];

export function fieldFromArrow(source: arrow.Field<arrow.DataType>, path: string[] = []): Field {
  const type = typeFromArrow(source.type, [...path, source.name]);
  const extension = source.metadata?.get(EXTENSION_KEY);
  const isUuid = extension === EXTENSIONS.uuid && type.kind === "fixed" && type.length === 16;
  const isVariant =
    extension === EXTENSIONS.variant &&
    type.kind === "struct" &&
    type.fields.map(({ name, type }) => `${name} ${type.kind}`).join() ===
      "metadata binary,value binary";
  // Arrow does not enforce its own nullable flag, so it promises nothing about the rows.
  return types.field(source.name, isUuid ? types.UUID : isVariant ? types.VARIANT : type);
}

function typeFromArrow(type: arrow.DataType, path: string[]): DataType {
  if (path.length > types.MAX_NESTING + 1) {
    const message = `Arrow column ${JSON.stringify(path[0])} nests deeper than ${types.MAX_NESTING} levels.`;
    throw new VarveError("LIMIT_EXCEEDED", message);
  }
  const children = (parent: arrow.DataType) =>
    (parent.children as arrow.Field<arrow.DataType>[]).map((child) => fieldFromArrow(child, path));
  switch (type.typeId as number) {
    case ARROW.dictionary:
      return typeFromArrow((type as arrow.Dictionary<arrow.DataType>).dictionary, path);
    case ARROW.null:
      return types.VOID;
    case ARROW.bool:
      return types.BOOLEAN;
    case ARROW.int: {
      const { bitWidth, isSigned } = type as arrow.Int;
      return INTEGERS[Math.log2(bitWidth / 8) + (isSigned ? 0 : 1)];
    }
    case ARROW.float:
      return (type as arrow.Float).ArrayType.BYTES_PER_ELEMENT === 8 ? types.DOUBLE : types.FLOAT;
    case ARROW.decimal: {
      const { precision, scale } = type as arrow.Decimal;
      if (precision > types.MAX_DECIMAL_PRECISION || scale < 0 || scale > precision) break;
      return types.decimalType(precision, scale);
    }
    case ARROW.utf8:
    case ARROW.largeUtf8:
    case ARROW.utf8View:
      return types.STRING;
    case ARROW.binary:
    case ARROW.largeBinary:
    case ARROW.binaryView:
      return types.BINARY;
    case ARROW.fixedSizeBinary:
      return { kind: "fixed", length: (type as arrow.FixedSizeBinary).byteWidth };
    case ARROW.date:
      return types.DATE;
    case ARROW.time:
      return types.TIME;
    case ARROW.timestamp: {
      const { timezone, unit } = type as arrow.Timestamp;
      if ((unit as number) === NANOSECOND)
        return timezone ? types.TIMESTAMPTZ_NS : types.TIMESTAMP_NS;
      return timezone ? types.TIMESTAMP : types.TIMESTAMP_NTZ;
    }
    case ARROW.struct:
      return types.structType(children(type));
    case ARROW.list:
    case ARROW.largeList:
    case ARROW.fixedSizeList:
      return types.arrayType(children(type)[0].type);
    case ARROW.map: {
      const [key, value] = children(type.children[0].type as arrow.DataType);
      return types.mapType(key.type, value.type);
    }
  }
  const column = path.join(".");
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `Column ${JSON.stringify(column)} has the Arrow type ${(type as { toString(): string }).toString()}, which a table cannot hold. Cast it first.`,
    { details: { column } },
  );
}
