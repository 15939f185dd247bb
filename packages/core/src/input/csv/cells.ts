/** Converts the text of a CSV cell to a value of the column's type. */
import { unescapeFormula } from "../../columns/text/formulas.js";
import { parseDate, parseTimestampInteger } from "../../columns/text/temporal.js";
import { showValue } from "../../columns/value-errors.js";
import { parseExactJson, RawNumber } from "../../runtime/exact-json.js";
import * as types from "../../schema/data-types.js";
import { typeToString } from "../../schema/type-text.js";
import type { DataType } from "../../schema/types.js";
import { isPaddedCode, paddedCodeProblem } from "../codes.js";
import type { ReadOptions } from "../options.js";
import type { Conventions } from "./conventions.js";
import { isTotal } from "./closing-total.js";
import { hasShortYear, isoDate, isoTime, spelledDate } from "./dates.js";
import {
  DAY_NUMBER,
  digitsBeforeRounding,
  hasUnit,
  INTEGER,
  plainNumber,
  POINTED,
  ROUNDED,
} from "./numbers.js";

const TRUE = /^(true|t|yes|y|1)$/i;
const FALSE = /^(false|f|no|n|0)$/i;
const SAFE_LENGTH = 15;

export class BadCell extends Error {}

interface Column {
  readonly type: DataType;
  readonly index: number;
  readonly conventions: Conventions;
  readonly options: ReadOptions;
  /** Whether the user has confirmed the type, with `schema`. */
  readonly declared: boolean;
}

type Convert = (text: string, column: Column) => unknown;

/** A string keeps its spaces. Any other value is trimmed, and is null if nothing is left. */
export function cellConverter(column: Column): (text: string, isNumber?: boolean) => unknown {
  const { type } = column;
  const exactText =
    column.options.escapeFormulas === false ? (text: string) => text : unescapeFormula;
  if (type.kind === "string") return exactText;
  const [convert, isNumeric] = [converterFor(type), types.isNumeric(type)];
  return (text, isNumber) => {
    if (isNumber && isNumeric) return storedNumber(text, column);
    const trimmed = exactText(text).trim();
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
    timestamp_ns: toNanos,
    timestamptz_ns: toNanos,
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
  const mayBeCode = (text[0] === "0" || text[0] === "+") && !column.declared;
  if (mayBeCode && isPaddedCode(text)) throw new BadCell(paddedCodeProblem(text));
  return numberOf(INTEGER.test(text) ? text : spelledNumber(text, column), column);
}

/** A spreadsheet shows 15 digits. Those after them are noise from its binary arithmetic. */
function storedNumber(text: string, column: Column): unknown {
  const isNoisy = POINTED.test(text) && !types.isFloating(column.type);
  return numberOf(isNoisy ? String(Number(Number(text).toPrecision(SAFE_LENGTH))) : text, column);
}

function numberOf(plain: string, column: Column): unknown {
  const { type } = column;
  if (plain.includes("E+") && digitsBeforeRounding(plain) > 5) {
    if (types.isIntegral(type) || (type.kind === "decimal" && type.scale === 0))
      refuse(plain, column, ROUNDED);
  }
  if (type.kind === "decimal" || /[IN]/.test(plain)) return plain;
  if (plain.length <= SAFE_LENGTH && !/e/i.test(plain)) return Number(plain);
  return INTEGER.test(plain) && plain.length < 400 ? BigInt(plain) : new RawNumber(plain);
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

/** The digits past the microsecond are set aside while the rest is read as any other timestamp. */
function toNanos(text: string, column: Column): unknown {
  const [, start, finer, end] = /^(.*:\d\d[.,]\d{6})(\d+)(.*)$/.exec(text) ?? [];
  if (finer === undefined) return toTimestamp(text, column);
  return (toTimestamp(start + end, column) as string).replace(
    /\.\d{6}/,
    (micros) => micros + finer,
  );
}

function refuseDayNumber(text: string, column: Column): void {
  if (!DAY_NUMBER.test(text)) return;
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
