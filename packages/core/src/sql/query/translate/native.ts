/**
 * The functions that DuckDB computes itself, because they are known to mean what they mean
 * in Spark. A rule gives undefined for the types and arguments for which that is not so.
 */
import { constantOf, type BoundExpression, type Call } from "../../../expression/bound.js";
import { isDateOrTimestamp, isNumber, isTimestamp } from "../../../expression/casts/cast.js";
import { intervalUnit, kindOf } from "../../../expression/intervals.js";
import { scaleOf } from "../../../expression/numbers.js";
import * as t from "../../../schema/data-types.js";
import type { DecimalType } from "../../../schema/types.js";
import { quoteIdentifier, quoteString, typeSql } from "../../duckdb/to-duckdb.js";
import { castMayFail, fromLocal, inUsualYears, isWhole, localSql } from "./native-casts.js";
import type { NativeOperands } from "./native-casts.js";

type NativeCall = Call & NativeOperands;
type Rule = (call: NativeCall) => string | false | undefined;

/** The widest decimal that DuckDB keeps in 64 bits. */
const NARROW_DIGITS = 18;
const MOST_JOINED = 100;
const TRUNCATED_UNITS = /^(?:year|quarter|month|week|day|hour|minute|second)$/i;

/** The runs of pattern letters that `strftime` has too. */
const STRFTIME: Readonly<Record<string, string>> = {
  ...{ yyyy: "%Y", MM: "%m", MMM: "%b", MMMM: "%B", dd: "%d", EEE: "%a", EEEE: "%A" },
  ...{ HH: "%H", mm: "%M", ss: "%S" },
};

const isText = ({ type }: BoundExpression) => type.kind === "string";
/** A constant's value as a number, or NaN, which fails every test. */
const numberOf = (node: BoundExpression) => Number(constantOf(node) ?? NaN);

/** Whether the call is a sum, difference or product of decimals that Spark does not round. */
export function isExactDecimal({ name, type, operands }: Call): boolean {
  if (type.kind !== "decimal" || !["+", "-", "*"].includes(name)) return false;
  const [a, b] = operands.map((operand) => scaleOf(operand.type));
  return type.scale === (name === "*" ? a + b : Math.max(a, b));
}

const arithmetic: Rule = (call) => {
  const { name, type, operands, args } = call;
  if (!operands.every((operand) => isNumber(operand.type))) return dateArithmetic(call);
  if (type.kind !== "decimal") return `${args[0]} ${name} ${args[1]}`;
  if (!isExactDecimal(call)) return undefined;
  // DuckDB keeps the result of two narrow decimals narrow, and fails if it does not fit.
  const { precision, scale } = operands[0].type as DecimalType;
  const wide = t.decimalType(Math.max(precision, NARROW_DIGITS + 1), scale);
  const left = type.precision > NARROW_DIGITS ? `CAST(${args[0]} AS ${typeSql(wide)})` : args[0];
  return (name === "*" || type.precision < t.MAX_DECIMAL_PRECISION) && `${left} ${name} ${args[1]}`;
};

const dateArithmetic: Rule = ({ name, type, operands: [a, b], args }) => {
  if (name === "*" || !isDateOrTimestamp(a.type)) return undefined;
  if (b.type.kind === "integer") return `${args[0]} ${name} ${args[1]}`;
  if (isTimestamp(b.type)) return `epoch_us(${args[0]}) - epoch_us(${args[1]})`;
  if (!intervalUnit(b.type)) return undefined;
  const by =
    kindOf(b.type) === "months" ? `to_months(${args[1]}::INTEGER)` : `to_microseconds(${args[1]})`;
  return fromLocal(`${localSql(args[0], a.type)} ${name} ${by}`, type);
};

const divide: Rule = ({ type, operands, args: [a, b], mayRepeat }) => {
  if (type.kind !== "double") return undefined;
  if (numberOf(operands[1])) return `${a} / ${b}`;
  const failure =
    "error('Division by zero. Guard it with CASE or nullif, or use try_divide to get NULL.')";
  return (
    mayRepeat && `${a} / CASE WHEN ${b} = 0 AND ${a} IS NOT NULL THEN ${failure} ELSE ${b} END`
  );
};

const byPositive =
  (operator: string): Rule =>
  ({ operands: [a, b], args }) =>
    isWhole(a.type) && numberOf(b) > 0 && `${args[0]} ${operator} ${args[1]}`;

const operator =
  (symbol: string): Rule =>
  ({ args }) =>
    `${args[0]} ${symbol} ${args[1]}`;

const same =
  (name: string): Rule =>
  ({ args }) =>
    `${name}(${args.join(", ")})`;

const when =
  (applies: (call: NativeCall) => boolean, rule: Rule): Rule =>
  (call) =>
    applies(call) && rule(call);

const ofText = (rule: Rule) => when(({ operands }) => operands.every(isText), rule);
const ofFlatValues = (rule: Rule) => when(({ type }) => !t.isNested(type), rule);

/** Outside ASCII, DuckDB changes the case of one character at a time, and Java of the whole text. */
const changeCase =
  (name: string): Rule =>
  ({ args: [text], mayRepeat, evaluated }) =>
    mayRepeat &&
    `CASE WHEN strlen(${text}) <> length(${text}) THEN ${evaluated()} ELSE ${name}(${text}) END`;

const substring: Rule = ({ operands: [text, from, count], args }) =>
  isText(text) &&
  numberOf(from) > 0 &&
  (!count || numberOf(count) >= 0) &&
  `substring(${args.join(", ")})`;

const like: Rule = ({ operands, args }) => {
  const pattern = constantOf(operands[1]);
  const isPlain = operands.length === 2 && typeof pattern === "string" && !/[\\\0]/.test(pattern);
  return isPlain && `${args[0]} LIKE ${quoteString(pattern)}`;
};

const clockPart =
  (name: string): Rule =>
  ({ operands, args }) =>
    `${name}(${localSql(args[0], operands[0].type)})`;

const truncateInstant: Rule = ({ type, operands, args }) => {
  const unit = constantOf(operands[0]);
  const isKnown = typeof unit === "string" && TRUNCATED_UNITS.test(unit);
  return isKnown && fromLocal(`date_trunc('${unit}', ${localSql(args[1], type)})`, type);
};

const truncateDate: Rule = ({ operands, args }) => {
  const written = constantOf(operands[1]);
  const unit = typeof written === "string" ? written.toLowerCase().replace(/^mm$/, "month") : "";
  return /^(?:year|quarter|month|week)$/.test(unit) && `date_trunc('${unit}', ${args[0]})`;
};

const formatInstant: Rule = (call) => {
  const pattern = constantOf(call.operands[1]);
  const tokens = typeof pattern === "string" ? pattern.match(/([a-z])\1*|[^]/gi) : null;
  const parts = tokens?.map((token) => (/^[-/:., _]$/.test(token) ? token : STRFTIME[token]));
  if (!parts?.every((part) => part !== undefined)) return undefined;
  const time = localSql(call.args[0], call.operands[0].type);
  return inUsualYears(call, time, `strftime(${time}, '${parts.join("")}')`);
};

/** The cast to the result's type rounds a half away from zero. */
const roundDecimal: Rule = ({ type, operands, args }) =>
  type.kind === "decimal" &&
  type.precision < t.MAX_DECIMAL_PRECISION &&
  (!operands[1] || numberOf(operands[1]) >= 0) &&
  args[0];

const subscript: Rule = (call) => {
  const { operands, args, mayRepeat, evaluated } = call;
  if (operands[0].type.kind === "map") return lookUp(call);
  const index = numberOf(operands[1]);
  const element = `list_extract(${args[0]}, ${index + 1})`;
  return (
    index >= 0 &&
    mayRepeat &&
    `CASE WHEN len(${args[0]}) <= ${index} THEN ${evaluated()} ELSE ${element} END`
  );
};

const arrayContains: Rule = ({ operands: [, sought], args: [list, value], mayRepeat }) =>
  mayRepeat &&
  (isText(sought) || isWhole(sought.type)) &&
  `list_contains(${list}, ${value}) OR CASE WHEN list_count(${list}) = len(${list}) THEN false END`;

const makeStruct: Rule = ({ type, args }) => {
  const fields = t
    .childFields(type)
    .map(({ name }, at) => `${quoteIdentifier(name)} := ${args[2 * at + 1]}`);
  return `struct_pack(${fields.join(", ")})`;
};

const pickField: Rule = ({ operands: [{ type }, index], args }) =>
  type.kind === "struct" && `struct_extract_at(${args[0]}, ${numberOf(index) + 1})`;

const lookUp: Rule = ({ operands: [map, key], args }) =>
  map.type.kind === "map" && isText(key) && `map_extract_value(${args.join(", ")})`;

/** By function name. The result is cast to the call's type. */
const RULES: Readonly<Record<string, Rule>> = {
  "+, -, *": arithmetic,
  "/": divide,
  "%": byPositive("%"),
  div: byPositive("//"),
  "&": operator("&"),
  "|": operator("|"),
  "^": same("xor"),
  negative: ({ args }) => `-${args[0]}`,
  abs: same("abs"),
  round: roundDecimal,
  "greatest, least": ofFlatValues((call) => same(call.name)(call)),
  "rand, random": same("random"),
  uuid: same("uuid"),
  "length, len, char_length, character_length": ofText(same("length")),
  octet_length: ofText(same("strlen")),
  "upper, ucase": changeCase("upper"),
  "lower, lcase": changeCase("lower"),
  substring,
  left: when(({ operands }) => numberOf(operands[1]) >= 0, same("left")),
  concat: ofText(({ args }) => args.length > 0 && args.length <= MOST_JOINED && args.join(" || ")),
  btrim: ({ args }) => args.length === 1 && `trim(${args[0]}, ' ')`,
  replace: when(({ args }) => args.length === 3, same("replace")),
  like,
  startswith: same("starts_with"),
  endswith: same("suffix"),
  contains: same("contains"),
  "year, quarter, month, dayofyear, weekofyear, last_day": (call) => same(call.name)(call),
  "day, dayofmonth": same("day"),
  dayofweek: ({ args }) => `dayofweek(${args[0]}) + 1`,
  "hour, minute, second": (call) => clockPart(call.name)(call),
  "date_add, dateadd": operator("+"),
  "date_sub, datediff, date_diff": operator("-"),
  date_trunc: truncateInstant,
  trunc: truncateDate,
  date_format: formatInstant,
  unix_micros: same("epoch_us"),
  array: ({ args }) => `[${args.join(", ")}]`,
  "size, cardinality, array_size": ({ operands, args }) =>
    `${operands[0].type.kind === "map" ? "cardinality" : "len"}(${args[0]})`,
  "map_keys, map_values, map_entries": (call) => same(call.name)(call),
  "element_at, try_element_at": lookUp,
  "[]": subscript,
  get: ({ operands, args }) =>
    numberOf(operands[1]) >= 0 && `list_extract(${args[0]}, ${numberOf(operands[1]) + 1})`,
  array_contains: arrayContains,
  named_struct: makeStruct,
  "pick field": pickField,
};

export const NATIVE_FUNCTIONS: ReadonlyMap<string, Rule> = new Map(
  Object.entries(RULES).flatMap(([names, rule]) => names.split(", ").map((name) => [name, rule])),
);

const FAILING = ["+", "-", "*", "/", "negative", "abs", "date_add", "dateadd", "date_sub"];

/** Whether a cast or a call that DuckDB computes can fail for some row. */
export function nativeMayFail(node: BoundExpression): boolean {
  if (node.kind === "cast")
    return node.mode !== "try" && castMayFail(node.operands[0].type, node.type);
  if (node.kind === "call" && node.name === "[]") return node.operands[0].type.kind === "array";
  if (node.kind !== "call" || !FAILING.includes(node.name)) return false;
  if (node.type.kind === "decimal") return node.type.precision === t.MAX_DECIMAL_PRECISION;
  return node.name === "/" || !t.isFloating(node.type);
}
