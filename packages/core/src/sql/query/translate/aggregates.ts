/** Spark's aggregates, each as one or more of DuckDB's and an expression that finishes them. */
import { comparison } from "../../../expression/binding/comparisons.js";
import { call, caseOf, cast, coalesce, coerce } from "../../../expression/binding/nodes.js";
import { constantOf, literal, type BoundExpression } from "../../../expression/bound.js";
import { invalid } from "../../../expression/errors.js";
import { numberTypeOf } from "../../../expression/functions/arithmetic.js";
import { intervalUnit, typeName } from "../../../expression/intervals.js";
import * as t from "../../../schema/data-types.js";
import type { DataType } from "../../../schema/types.js";
import type { SortItem } from "../syntax/tree.js";
import type { Translation } from "./context.js";
import { typed } from "./expression-writer.js";
import { groupKey, requireOrderable, sortKey, sortSql } from "./ordering.js";

export interface AggregateUse {
  readonly translation: Translation;
  readonly name: string;
  readonly args: readonly BoundExpression[];
  /** Whether a sum of decimals may be computed in 64 bits. */
  readonly isNarrow: boolean;
  readonly ignoreNulls: boolean;
  readonly withinGroup: readonly (readonly [BoundExpression, SortItem])[];
  readonly write: (value: BoundExpression) => string;
  /** Adds one of DuckDB's aggregates, over the rows that pass `where`, and returns its value. */
  readonly emit: (name: string, args: string, type: DataType, where?: string) => BoundExpression;
}

type Build = (use: AggregateUse) => BoundExpression;
type Aggregate = readonly [least: number, most: number, build: Build];

const { BOOLEAN, DOUBLE, LONG } = t;
const NULL = literal(t.VOID, null);

function number(value: BoundExpression): BoundExpression {
  const type = intervalUnit(value.type) ? value.type : numberTypeOf(value);
  if (type) return coerce(value, type);
  throw invalid(`Expected a number, but this gives ${typeName(value.type)}.`);
}

function real(value: BoundExpression): BoundExpression {
  return cast(number(value), DOUBLE);
}

function condition(value: BoundExpression): BoundExpression {
  if (value.type.kind === "boolean" || value.type.kind === "void") return cast(value, BOOLEAN);
  throw invalid(`Expected a condition, but this gives ${typeName(value.type)}.`);
}

function widened(type: DataType, digits: number, scale = 0): DataType {
  const { precision, scale: own } = type as { precision: number; scale: number };
  const most = t.MAX_DECIMAL_PRECISION;
  return t.decimalType(Math.min(precision + digits, most), Math.min(own + scale, most));
}

const count: Build = ({ args, write, emit }) => {
  if (args.length === 1) return emit("count", write(args[0]), LONG);
  const present = args.map((arg) => `${write(arg)} IS NOT NULL`).join(" AND ");
  return emit("count", `row(${args.map(write).join(", ")})`, LONG, present);
};

const sum: Build = ({ translation, name, args, isNarrow, write, emit }) => {
  const value = number(args[0]);
  const { type } = value;
  if (t.isFloating(type)) return emit("sum", write(real(value)), DOUBLE);
  const result = type.kind === "decimal" ? widened(type, 10) : intervalUnit(type) ? type : LONG;
  const sql = isNarrow ? translation.writer.narrow(value) : write(value);
  if (name !== "try_sum" || intervalUnit(type)) return emit("sum", sql, result);
  const widest = type.kind === "decimal" ? widened(type, 38) : t.decimalType(38, 0);
  return cast(emit("sum", sql, widest), result, "try");
};

const average: Build = (use) => {
  const value = number(use.args[0]);
  const { type } = value;
  const rows = () => use.emit("count", use.write(value), LONG);
  if (intervalUnit(type)) return call("/", [sum(use), rows()]);
  if (type.kind !== "decimal") return use.emit("avg", use.write(real(value)), DOUBLE);
  return call("decimal average", [sum(use), rows(), literal(widened(type, 4, 4), 0n)]);
};

const extreme: Build = ({ name, args: [value], write, emit }) => {
  const { type } = value;
  requireOrderable(type, "compared");
  if (!t.isNested(type)) return emit(name, write(value), type);
  return emit(`arg_${name}`, `${write(value)}, ${sortKey(write(value), type)}`, type);
};

const extremeBy: Build = ({ name, args: [value, key], write, emit }) => {
  requireOrderable(key.type, "compared");
  const args = `${write(value)}, ${sortKey(write(key), key.type)}`;
  return emit(`arg_${name.slice(0, 3)}_null`, args, value.type, `${write(key)} IS NOT NULL`);
};

/** Whether `first`, `last` and their kin skip nulls: by IGNORE NULLS or by their second argument. */
export function skipsNulls(use: Pick<AggregateUse, "args" | "ignoreNulls">): boolean {
  const flag = use.args.length > 1 ? constantOf(use.args[1]) : false;
  if (typeof flag !== "boolean") throw invalid("The second argument must be true or false.");
  return flag || use.ignoreNulls;
}

const positional =
  (name: string): Build =>
  (use) => {
    const [sql, { type }] = [use.write(use.args[0]), use.args[0]];
    return use.emit(name, sql, type, skipsNulls(use) ? `${sql} IS NOT NULL` : undefined);
  };

const collect: Build = ({ name, args: [value], write, emit }) => {
  const [sql, type] = [write(value), t.arrayType(value.type)];
  const items = name === "collect_set" ? `DISTINCT ${groupKey(sql, value.type)}` : sql;
  return coalesce([emit("list", items, type, `${sql} IS NOT NULL`), literal(type, [])]);
};

/** DuckDB fails on NaN and infinity, where Spark gives NaN. */
const moment =
  (name: string): Build =>
  ({ args, write, emit }) => {
    const values = args.map((arg) => write(real(arg)));
    const finite = values.map(
      (sql) => `CASE WHEN isfinite(${sql}) THEN ${sql} WHEN ${sql} IS NOT NULL THEN 0 END`,
    );
    const result = emit(name, finite.join(", "), DOUBLE);
    const zeroOrNaN = emit("sum", values.map((sql) => `${sql} * 0`).join(" + "), DOUBLE);
    return call("+", [result, zeroOrNaN]);
  };

const correlation: Build = (use) => {
  const [x, y] = use.args.map((arg) => use.write(real(arg)));
  const rows = use.emit("count", `${x} + ${y}`, LONG);
  const spread = (own: string, other: string) =>
    use.emit("var_pop", own, DOUBLE, `${other} IS NOT NULL`);
  const scale = call("sqrt", [call("*", [spread(x, y), spread(y, x)])]);
  const ratio = call("/", [moment("covar_pop")(use), scale]);
  return caseOf([comparison(">", rows, literal(LONG, 1n)), ratio, NULL]);
};

function fractions(given: BoundExpression, descending = false): string {
  const isMany = given.type.kind === "array";
  const value = constantOf(cast(given, isMany ? t.arrayType(DOUBLE) : DOUBLE));
  const all = (isMany ? value : [value]) as readonly unknown[] | null | undefined;
  if (!all?.every((item): item is number => typeof item === "number" && item >= 0 && item <= 1))
    throw invalid("A percentile must be a constant from 0 to 1.");
  const written = all.map((item) => typed(`'${descending ? 1 - item : item}'`, DOUBLE)).join(", ");
  return isMany ? `[${written}]` : written;
}

function quantile(
  { write, emit }: AggregateUse,
  name: string,
  value: BoundExpression,
  fraction: BoundExpression,
  descending?: boolean,
): BoundExpression {
  const type = fraction.type.kind === "array" ? t.arrayType(value.type) : value.type;
  return emit(name, `${write(value)}, ${fractions(fraction, descending)}`, type);
}

const orderedQuantile: Build = (use) => {
  if (use.withinGroup.length !== 1)
    throw invalid(`${use.name} needs WITHIN GROUP (ORDER BY value).`);
  const [[value, { descending }]] = use.withinGroup;
  if (use.name === "percentile_cont")
    return quantile(use, "quantile_cont", real(value), use.args[0], descending);
  const signed = (sized: BoundExpression) => (descending ? call("negative", [sized]) : sized);
  return signed(quantile(use, "quantile_disc", signed(real(value)), use.args[0]));
};

const joinStrings: Build = ({
  translation,
  args: [value, separator],
  withinGroup,
  write,
  emit,
}) => {
  if (separator && separator.kind !== "literal") throw invalid("The separator must be a constant.");
  if (value.type.kind === "binary") throw invalid("Varve joins only strings. Cast the value.");
  const between = coalesce([cast(separator ?? NULL, t.STRING), literal(t.STRING, "")]);
  const order = withinGroup.map(([key, item]) => sortSql(translation.writer, key, item));
  const args = `${write(cast(value, t.STRING))}, ${write(between)}`;
  return emit(
    "string_agg",
    order.length > 0 ? `${args} ORDER BY ${order.join(", ")}` : args,
    t.STRING,
  );
};

const logical = (name: string): Aggregate => [
  1,
  1,
  ({ args, write, emit }) => emit(name, write(condition(args[0])), BOOLEAN),
];

const bitwise: Build = ({ name, args: [value], write, emit }) => {
  if (t.isIntegral(value.type)) return emit(name, write(value), value.type);
  throw invalid(`${name} takes whole numbers, not ${typeName(value.type)}.`);
};

const TABLE: Readonly<Record<string, Aggregate>> = {
  count: [1, Infinity, count],
  count_if: [1, 1, ({ args, write, emit }) => emit("count", "1", LONG, write(condition(args[0])))],
  approx_count_distinct: [
    1,
    2,
    ({ args: [value], write, emit }) => emit("count", `DISTINCT ${write(value)}`, LONG),
  ],
  "sum, try_sum": [1, 1, sum],
  "avg, mean": [1, 1, average],
  "min, max": [1, 1, extreme],
  "min_by, max_by": [2, 2, extremeBy],
  "first, first_value, any_value": [1, 2, positional("first")],
  "last, last_value": [1, 2, positional("last")],
  "collect_list, collect_set, array_agg": [1, 1, collect],
  "listagg, string_agg": [1, 2, joinStrings],
  "bool_and, every": logical("bool_and"),
  "bool_or, any, some": logical("bool_or"),
  "bit_and, bit_or, bit_xor": [1, 1, bitwise],
  "stddev, stddev_samp, std": [1, 1, moment("stddev_samp")],
  stddev_pop: [1, 1, moment("stddev_pop")],
  "variance, var_samp": [1, 1, moment("var_samp")],
  var_pop: [1, 1, moment("var_pop")],
  covar_samp: [2, 2, moment("covar_samp")],
  covar_pop: [2, 2, moment("covar_pop")],
  corr: [2, 2, correlation],
  median: [1, 1, (use) => quantile(use, "quantile_cont", real(use.args[0]), literal(DOUBLE, 0.5))],
  percentile: [2, 2, (use) => quantile(use, "quantile_cont", real(use.args[0]), use.args[1])],
  "percentile_cont, percentile_disc": [1, 1, orderedQuantile],
  "percentile_approx, approx_percentile": [
    2,
    3,
    (use) => quantile(use, "quantile_disc", number(use.args[0]), use.args[1]),
  ],
  mode: [1, 1, ({ args: [value], write, emit }) => emit("mode", write(value), value.type)],
};

export const AGGREGATES: ReadonlyMap<string, Aggregate> = new Map(
  Object.entries(TABLE).flatMap(([names, found]) => names.split(", ").map((name) => [name, found])),
);

export function requireArguments(name: string, count: number, least: number, most: number): void {
  if (count < least || count > most)
    throw invalid(`${name} does not take ${count} argument${count === 1 ? "" : "s"}.`);
}

export function applyAggregate(use: AggregateUse): BoundExpression {
  const { name } = use;
  const [least, most, build] = AGGREGATES.get(name)!;
  requireArguments(name, use.args.length, least, most);
  if (use.withinGroup.length > 0 && build !== orderedQuantile && build !== joinStrings)
    throw invalid(`${name} does not take WITHIN GROUP.`);
  if (use.ignoreNulls && !/^(?:first|last|any_value)/.test(name))
    throw invalid(`${name} does not take IGNORE NULLS.`);
  return build(use);
}
