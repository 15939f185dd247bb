/** Converts the text of a CSV cell to a value of the column's type. */
import { parseDate, parseTimestampInteger } from "../../columns/text/temporal.js";
import { showValue } from "../../columns/value-errors.js";
import { parseExactJson, RawNumber } from "../../runtime/exact-json.js";
import * as types from "../../schema/data-types.js";
import { typeToString } from "../../schema/type-text.js";
import type { DataType } from "../../schema/types.js";
import type { ReadOptions } from "../options.js";
import type { Conventions } from "./conventions.js";
import { isTotal } from "./csv-records.js";
import { hasShortYear, isoDate, isoTime, spelledDate } from "./dates.js";
import { hasUnit, INTEGER, plainNumber, POINTED } from "./numbers.js";

const TRUE = /^(true|t|yes|y|1)$/i;
const FALSE = /^(false|f|no|n|0)$/i;
const SAFE_LENGTH = 15;

export class BadCell extends Error {}

interface Column {
  readonly type: DataType;
  readonly index: number;
  readonly conventions: Conventions;
  readonly options: ReadOptions;
}

type Convert = (text: string, column: Column) => unknown;

/** A string keeps its spaces. Any other value is trimmed, and is null if nothing is left. */
export function cellConverter(column: Column): (text: string) => unknown {
  const { type } = column;
  if (type.kind === "string") return (text) => text;
  const convert = converterFor(type);
  return (text) => {
    const trimmed = text.trim();
    if (trimmed !== "") return convert(trimmed, column);
    return type.kind === "binary" ? "" : null;
  };
}

function converterFor(type: DataType): Convert {
  if (types.isNumeric(type)) return toNumber;
  if (types.isNested(type)) return toJson;
  const byKind: Partial<Record<DataType["kind"], Convert>> = {
    boolean: toBoolean,
    date: toDate,
    time: (text) => isoTime(text) ?? text,
    timestamp: toTimestamp,
    timestamp_ntz: toTimestamp,
    timestamp_ns: toTimestamp,
    timestamptz_ns: toTimestamp,
    variant: toJson,
  };
  return byKind[type.kind] ?? ((text) => text);
}

function refuse(text: string, { type }: Column, advice: string): never {
  const hint = isTotal(text)
    ? " Leave a closing row out with `skipFooter: 1`."
    : /\p{Nd}/u.test(text)
      ? ""
      : " If it stands for null, name it with `nullValues`.";
  throw new BadCell(`${showValue(text)} does not fit ${typeToString(type)}. ${advice}${hint}`);
}

function toBoolean(text: string, column: Column): boolean {
  return TRUE.test(text) || (FALSE.test(text) ? false : refuse(text, column, "Use true or false."));
}

function toNumber(text: string, column: Column): unknown {
  const plain = INTEGER.test(text) ? text : spelledNumber(text, column);
  if (column.type.kind === "decimal" || /[IN]/.test(plain)) return plain;
  return plain.length <= SAFE_LENGTH && !/e/i.test(plain) ? Number(plain) : exact(plain, column);
}

/** A spreadsheet shows a long id as 1.23457E+15, and saves it so, without its last digits. */
function exact(plain: string, column: Column): RawNumber | bigint {
  if (INTEGER.test(plain) && plain.length < 400) return BigInt(plain);
  if (types.isIntegral(column.type) && /\.\d+E\+\d\d$/.test(plain)) {
    refuse(plain, column, "A spreadsheet has rounded it. Export the column with all its digits.");
  }
  return new RawNumber(plain);
}

function spelledNumber(text: string, column: Column): string {
  const { conventions, index } = column;
  if (POINTED.test(text) && conventions.markOf(index, text) === ".") return text;
  const [withPoint, withComma] = [plainNumber(text, "."), plainNumber(text, ",")];
  if (hasUnit(text)) refuse(text, column, "Its unit would be lost. Save it as a plain number.");
  if (withPoint === withComma) return withPoint ?? refuse(text, column, "It is not a number.");
  const mark = conventions.markOf(index, text);
  const advice = `The decimal mark here is "${mark}". Use one mark, or name it with \`decimal\`.`;
  return (mark === "." ? withPoint : withComma) ?? refuse(text, column, advice);
}

function toDate(text: string, column: Column): string {
  if (parseDate(text) !== undefined) return text;
  refuseDayNumber(text, column);
  const iso = spelledInstant(text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3"), column);
  const day = iso.replace(/T00:00:00(\.0+)?Z?$/, "");
  return day.includes("T")
    ? refuse(text, column, "It has a time of day, which would be lost.")
    : day;
}

function toTimestamp(text: string, column: Column): unknown {
  if (parseTimestampInteger(text, true) !== undefined) return text;
  if (!INTEGER.test(text) && !POINTED.test(text)) return spelledInstant(text, column);
  if (column.options.epochUnit) return new RawNumber(text);
  refuseDayNumber(text, column);
  return refuse(text, column, "If it counts from 1970, give its unit with `epochUnit`.");
}

function refuseDayNumber(text: string, column: Column): void {
  if (!/^[2-6]\d{4}([.,]\d+)?$/.test(text)) return;
  refuse(text, column, "It looks like a spreadsheet's day number. Format the cells as dates.");
}

function spelledInstant(text: string, column: Column): string {
  const { conventions, index, options } = column;
  const date =
    spelledDate(text) ?? refuse(text, column, "Write it as 2026-01-31 or 2026-01-31 09:30.");
  if (hasShortYear(date) && options.baseYear === undefined) {
    refuse(text, column, "Its year has two digits. Give their century, as in `baseYear: 1950`.");
  }
  const sameEitherWay = !hasShortYear(date) && Number(date.parts[0]) === Number(date.parts[1]);
  const impossible = !date.order && !isoDate(date, "dmy") && !isoDate(date, "mdy");
  const fixedOrder =
    date.order ?? (sameEitherWay || (impossible && !hasShortYear(date)) ? "dmy" : "");
  const order = fixedOrder || conventions.orderOf(index, text, date.dotted);
  const how = fixedOrder ? "" : ` in the order ${order} of this column (see \`dateOrder\`)`;
  const advice = /\.\d{6}0*[1-9]/.test(date.time)
    ? "It is finer than a microsecond."
    : `No such day or time exists${how}.`;
  return isoDate(date, order, options.baseYear) ?? refuse(text, column, advice);
}

function toJson(text: string, column: Column): unknown {
  try {
    return parseExactJson(text, { rawDecimals: true });
  } catch {
    return refuse(text, column, "Write it as JSON.");
  }
}
