/** Special forms: operators and functions that are rewritten as other nodes, and have no kernel. */
import * as t from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import {
  constantOf,
  literal,
  type BoundExpression,
  type CastMode,
  type ComparisonOperator,
} from "../bound.js";
import { invalid } from "../errors.js";
import { likePrefix } from "../functions/like.js";
import { intervalUnit, sparkTypeName } from "../intervals.js";
import { comparison, inList } from "./comparisons.js";
import { subscript } from "./names.js";
import {
  asOperatorOperands,
  call,
  caseOf,
  cast,
  coalesce,
  connective,
  isNull,
  negate,
} from "./nodes.js";

type Args = readonly BoundExpression[];
/** Rewrites a call. Returns undefined to leave it to the ordinary function of the same name. */
type Build = (args: Args) => BoundExpression | undefined;
type Form = readonly [least: number, most: number, build: Build];

const NULL = literal(t.VOID, null);
const DATE_PARTS: Readonly<Record<string, RegExp>> = {
  year: /^(?:y|years?|yrs?)$/,
  quarter: /^(?:quarter|qtr)$/,
  month: /^(?:months?|mons?)$/,
  weekofyear: /^(?:w|weeks?)$/,
  day: /^(?:d|days?)$/,
  dayofweek: /^(?:dayofweek|dow)$/,
  dayofyear: /^doy$/,
  hour: /^(?:h|hours?|hrs?)$/,
  minute: /^(?:m|minutes?|mins?)$/,
  "extract second": /^(?:s|seconds?|secs?)$/,
};

const compares = (operator: ComparisonOperator): Form => [
  2,
  2,
  ([a, b]) => comparison(operator, a, b),
];
const casts = (type: DataType): Form => [1, 1, ([value]) => cast(value, type)];
const parses = (type: DataType, mode?: CastMode): Form => [
  1,
  2,
  ([value, format]) =>
    format && value.type.kind === "string" ? undefined : cast(value, type, mode),
];
const operates = (name: string): Form => [2, 2, (args) => call(name, asOperatorOperands(args))];
const nullIf = (a: BoundExpression, b: BoundExpression) => caseOf([comparison("=", a, b), NULL, a]);

const asFloating = (value: BoundExpression) =>
  t.isFloating(value.type) ? value : cast(value, t.DOUBLE);

const like: Build = ([text, pattern, escape]) => {
  const written = constantOf(pattern);
  if (typeof written !== "string" || escape) return undefined;
  const { prefix, rest } = likePrefix(written);
  const args = [
    text.type.kind === "string" ? text : call("concat", [text]),
    literal(t.STRING, prefix),
  ];
  if (rest === "") return comparison("=", args[0], args[1]);
  return rest === "%" ? call("startswith", args) : undefined;
};

const datePart: Build = ([unit, value]) => {
  const written = constantOf(unit);
  const text = typeof written === "string" ? written.toLowerCase() : "";
  const name = Object.keys(DATE_PARTS).find((part) => DATE_PARTS[part].test(text));
  if (name) return call(intervalUnit(value.type) ? `interval ${name}` : name, [value]);
  throw invalid(
    "Name the part as YEAR, QUARTER, MONTH, WEEK, DAY, DOW, DOY, HOUR, MINUTE or SECOND.",
  );
};

const struct: Build = (args) => {
  const nameOf = (arg: BoundExpression, at: number) =>
    arg.kind === "column" ? arg.path.at(-1)! : `col${at + 1}`;
  return call(
    "named_struct",
    args.flatMap((arg, at) => [literal(t.STRING, nameOf(arg, at)), arg]),
  );
};

const FORMS = new Map<string, Form>(
  Object.entries({
    and: [1, Infinity, (args) => connective("and", args)],
    or: [1, Infinity, (args) => connective("or", args)],
    not: [1, 1, ([value]) => negate(value)],
    "=": compares("="),
    "==": compares("="),
    "<>": compares("<>"),
    "!=": compares("<>"),
    "<": compares("<"),
    "<=": compares("<="),
    ">": compares(">"),
    ">=": compares(">="),
    "<=>": compares("<=>"),
    equal_null: compares("<=>"),
    between: [
      3,
      3,
      ([value, low, high]) =>
        connective("and", [comparison(">=", value, low), comparison("<=", value, high)]),
    ],
    in: [1, Infinity, (args) => inList(args[0], args.slice(1))],
    like: [2, 3, like],
    "[]": [2, 2, ([base, key]) => subscript(base, key)],
    "||": [2, Infinity, (args) => call("concat", args)],
    "+": operates("+"),
    "-": operates("-"),
    "*": operates("*"),
    "/": operates("/"),
    "%": operates("%"),
    mod: operates("%"),
    div: operates("div"),
    pmod: operates("pmod"),
    try_add: operates("try_add"),
    try_subtract: operates("try_subtract"),
    try_multiply: operates("try_multiply"),
    try_divide: operates("try_divide"),
    try_mod: operates("try_mod"),
    typeof: [1, 1, ([{ type }]) => literal(t.STRING, sparkTypeName(type))],
    case: [3, Infinity, caseOf],
    if: [3, 3, caseOf],
    coalesce: [1, Infinity, coalesce],
    nvl: [2, 2, coalesce],
    ifnull: [2, 2, coalesce],
    nvl2: [3, 3, ([value, present, absent]) => caseOf([isNull(value), absent, present])],
    nullif: [2, 2, ([a, b]) => nullIf(a, b)],
    nullifzero: [1, 1, ([value]) => nullIf(value, literal(t.INTEGER, 0))],
    zeroifnull: [1, 1, ([value]) => coalesce([value, literal(t.INTEGER, 0)])],
    nanvl: [2, 2, ([a, b]) => caseOf([call("isnan", [a]), asFloating(b), asFloating(a)])],
    isnull: [1, 1, ([value]) => isNull(value)],
    isnotnull: [1, 1, ([value]) => negate(isNull(value))],
    boolean: casts(t.BOOLEAN),
    tinyint: casts(t.BYTE),
    smallint: casts(t.SHORT),
    int: casts(t.INTEGER),
    bigint: casts(t.LONG),
    float: casts(t.FLOAT),
    double: casts(t.DOUBLE),
    decimal: casts(t.decimalType(10, 0)),
    string: casts(t.STRING),
    binary: casts(t.BINARY),
    date: casts(t.DATE),
    timestamp: casts(t.TIMESTAMP),
    to_date: parses(t.DATE),
    try_to_date: parses(t.DATE, "try"),
    to_timestamp: parses(t.TIMESTAMP),
    try_to_timestamp: parses(t.TIMESTAMP, "try"),
    to_timestamp_ntz: parses(t.TIMESTAMP_NTZ),
    date_part: [2, 2, datePart],
    datepart: [2, 2, datePart],
    struct: [0, Infinity, struct],
  } satisfies Record<string, Form>),
);

export const formNames = (): string[] => [...FORMS.keys()];
export const isForm = (name: string): boolean => FORMS.has(name);

export function applyNamed(name: string, args: Args): BoundExpression {
  const [least, most, build] = FORMS.get(name) ?? [0, Infinity];
  if (args.length < least || args.length > most) {
    throw invalid(`${name} does not take ${args.length} argument${args.length === 1 ? "" : "s"}.`);
  }
  return build?.(args) ?? call(name, args);
}
