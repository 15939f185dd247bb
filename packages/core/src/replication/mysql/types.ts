/** MySQL's types as column types. A type with no exact counterpart is replicated as its text. */
import * as types from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";

const BY_NAME: [RegExp, DataType][] = [
  [/^bigint.*unsigned/, types.decimalType(20, 0)],
  [/^(bigint|int.*unsigned)/, types.LONG],
  [/^((tiny|small|medium)?int|year)/, types.INTEGER],
  [/^float/, types.FLOAT],
  [/^double/, types.DOUBLE],
  [/^datetime/, types.TIMESTAMP_NTZ],
  [/^timestamp/, types.TIMESTAMP],
  [/^date/, types.DATE],
  [/^((var)?char|(tiny|medium|long)?text|enum|set|json|time)/, types.STRING],
  [/^((var)?binary|(tiny|medium|long)?blob|bit)/, types.BINARY],
  [/^(geom|(multi)?(point|linestring|polygon))/, types.BINARY],
];

/** Takes a type as `information_schema` spells it. Gives `undefined` if the binlog cannot be read for it. */
export function typeOf(columnType: string, asText: boolean): DataType | undefined {
  const [, precision, scale] = /^decimal\((\d+),(\d+)\)/.exec(columnType)?.map(Number) ?? [];
  if (precision !== undefined) {
    const fits = precision <= types.MAX_DECIMAL_PRECISION && !asText;
    return fits ? types.decimalType(precision, scale) : types.STRING;
  }
  const type = BY_NAME.find(([pattern]) => pattern.test(columnType))?.[1];
  return type && asText && type !== types.BINARY ? types.STRING : type;
}

/** A number in a column that is replicated as text. */
export const textIfAsked = (type: DataType, value: unknown) =>
  type.kind === "string" && typeof value === "number" ? String(value) : value;
