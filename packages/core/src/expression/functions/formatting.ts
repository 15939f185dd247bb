/** Numbers and other values laid out as text, by the rules of Java's formatters. */
import type { Scalar } from "../../columns/column.js";
import { formatDecimal, parseDecimal } from "../../columns/text/decimal.js";
import { INTEGER, isFloating, isIntegral, STRING, VOID } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { textFormatter } from "../casts/to-text.js";
import { fail, invalid } from "../errors.js";
import { typeName } from "../intervals.js";
import { bitsOf, magnitude, roundToScale, scaleOf } from "../numbers.js";
import { numberTypeOf } from "./arithmetic.js";
import { fixed, requireConstant, type FunctionTable, type SqlFunction } from "./definition.js";

const MOST_PLACES = 100;
const SPECIFIER = /%(?:(\d+)\$)?([-+0,]*)(\d{0,4})(?:\.(\d\d?))?([^]?)/g;

const withCommas = (digits: string) =>
  digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(?:\d{3})+$)/g, ","));
const isNegative = (value: number | bigint) => value < 0 || Object.is(value, -0);

function formatNumber(type: DataType, value: number | bigint, places: number): string | null {
  if (places < 0) return null;
  if (places > MOST_PLACES) fail(`format_number writes at most ${MOST_PLACES} decimal places.`);
  const sign = isNegative(value) ? "-" : "";
  if (typeof value === "number" && !Number.isFinite(value))
    return Number.isNaN(value) ? "NaN" : `${sign}∞`;
  let exact = { unscaled: isFloating(type) ? 0n : BigInt(value), scale: scaleOf(type) };
  if (isFloating(type)) {
    // A double that prints as a tie is rounded by the side on which its exact value lies.
    const shortest = parseDecimal(String(value))!;
    exact =
      shortest.scale > places ? parseDecimal((value as number).toFixed(MOST_PLACES))! : shortest;
  }
  return (
    sign +
    withCommas(
      formatDecimal(roundToScale(magnitude(exact.unscaled), exact.scale, places, true), places),
    )
  );
}

/** Returns a function that writes one argument by its specifier, such as `%05d`. */
function converter([written, , flags, width, precision, letter]: RegExpExecArray, type?: DataType) {
  const unfit = () =>
    invalid(`Varve cannot format ${type ? typeName(type) : "a missing argument"} as ${written}.`);
  const padded = (text: string) =>
    flags.includes("-") ? text.padEnd(+width) : text.padStart(+width);
  const signed = (negative: boolean, digits: string) => {
    const sign = negative ? "-" : flags.includes("+") ? "+" : "";
    const grouped = flags.includes(",") ? withCommas(digits) : digits;
    return padded(sign + grouped.padStart(flags.includes("0") ? +width - sign.length : 0, "0"));
  };
  const cut = (text: string) => padded(precision ? text.slice(0, +precision) : text);
  let convert: (value: never) => string;
  if (!type) throw unfit();
  if (type.kind === "void") convert = String;
  else if (
    letter === "s" &&
    /^(?:string|boolean|byte|short|integer|long|float|double|decimal)$/.test(type.kind)
  )
    convert = (value) => cut(textFormatter(type)(value));
  else if (letter === "d" && isIntegral(type))
    convert = (value: bigint) => signed(value < 0, `${magnitude(BigInt(value))}`);
  else if (letter === "x" && isIntegral(type))
    convert = (value: bigint) =>
      signed(false, BigInt.asUintN(bitsOf(type), BigInt(value)).toString(16));
  else if (letter === "f" && isFloating(type)) {
    const places = Number(precision ?? 6);
    convert = (value: number) => {
      const exact = parseDecimal(String(Math.abs(value)));
      if (!exact) return padded(String(value));
      return signed(
        isNegative(value),
        formatDecimal(roundToScale(exact.unscaled, exact.scale, places), places),
      );
    };
  } else throw unfit();
  return (value: Scalar) => (value === null ? cut("null") : convert(value as never));
}

const formatString: SqlFunction = {
  signature: (args) =>
    args.length > 0
      ? { parameters: args.map(({ type }, at) => (at ? type : STRING)), result: STRING }
      : undefined,
  takesNulls: true,
  kernel({ name, operands }) {
    const format = requireConstant(name, "format", operands[0]) as string | null;
    if (format === null) return () => null;
    let next = 0;
    const writers = Array.from(format.matchAll(SPECIFIER), (specifier) => {
      if (specifier[0] === "%%" || specifier[0] === "%n")
        return () => (specifier[0] === "%%" ? "%" : "\n");
      const at = specifier[1] ? Number(specifier[1]) : ++next;
      const convert = converter(specifier, at > 0 ? operands[at]?.type : undefined);
      return (values: readonly Scalar[]) => convert(values[at]);
    });
    return (...values: Scalar[]) => {
      let at = 0;
      return format.replace(SPECIFIER, () => writers[at++](values));
    };
  },
};

export const FORMATTING: FunctionTable = {
  "format_string, printf": formatString,
  raise_error: {
    ...fixed([STRING], VOID, (message: string | null) => fail(message ?? "null")),
    takesNulls: true,
  },
  format_number: {
    signature([value, places]) {
      const type = places && places.type.kind !== "string" ? numberTypeOf(value) : undefined;
      return type && { parameters: [type, INTEGER], result: STRING };
    },
    kernel:
      ({ operands }) =>
      (value: number | bigint, places: number) =>
        formatNumber(operands[0].type, value, places),
  },
};
