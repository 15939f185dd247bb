/** Windows, and the functions that only work over one. */
import { cast, coerce } from "../../../expression/binding/nodes.js";
import { constantOf, type BoundExpression } from "../../../expression/bound.js";
import { isDateOrTimestamp, isNumber } from "../../../expression/casts/cast.js";
import { invalid } from "../../../expression/errors.js";
import { intervalUnit, kindOf, typeName } from "../../../expression/intervals.js";
import type { Syntax } from "../../../expression/syntax/tree.js";
import { DOUBLE, INTEGER, isIntegral } from "../../../schema/data-types.js";
import type { DataType } from "../../../schema/types.js";
import type { WindowSpec } from "../syntax/tree.js";
import { requireArguments, skipsNulls, type AggregateUse } from "./aggregates.js";
import type { ExpressionWriter } from "./expression-writer.js";
import { localSql } from "./native-casts.js";
import { direction, groupKey, sortSql } from "./ordering.js";

type Use = Pick<AggregateUse, "name" | "args" | "ignoreNulls" | "write">;
type Build = (use: Use) => readonly [call: string, type: DataType];

export function wholeConstant(value: BoundExpression, what: string, least = -Infinity): number {
  const found = isIntegral(value.type) && !intervalUnit(value.type) ? constantOf(value) : undefined;
  if (found != null && Number(found) >= least) return Number(found);
  throw invalid(
    `${what} must be a constant whole number${least >= 0 ? `, at least ${least}` : ""}.`,
  );
}

const ranking =
  (type: DataType): Build =>
  ({ name }) => [`${name}()`, type];
const nulls = (skips: boolean) => (skips ? " IGNORE NULLS" : "");

const shifted: Build = ({ name, args: [value, by, otherwise], ignoreNulls, write }) => {
  const rest = otherwise ? `, ${write(coerce(otherwise, value.type))}` : "";
  const offset = by ? wholeConstant(by, "The offset") : 1;
  return [`${name}(${write(value)}, ${offset}${rest}${nulls(ignoreNulls)})`, value.type];
};

const atEnd =
  (name: string): Build =>
  (use) => [`${name}(${use.write(use.args[0])}${nulls(skipsNulls(use))})`, use.args[0].type];

const nth: Build = ({ args: [value, position], ignoreNulls, write }) => [
  `nth_value(${write(value)}, ${wholeConstant(position, "The position", 1)}${nulls(ignoreNulls)})`,
  value.type,
];

export const WINDOW_FUNCTIONS = new Map<string, readonly [least: number, most: number, Build]>([
  ["row_number", [0, 0, ranking(INTEGER)]],
  ["rank", [0, 0, ranking(INTEGER)]],
  ["dense_rank", [0, 0, ranking(INTEGER)]],
  ["percent_rank", [0, 0, ranking(DOUBLE)]],
  ["cume_dist", [0, 0, ranking(DOUBLE)]],
  ["ntile", [1, 1, ({ args }) => [`ntile(${wholeConstant(args[0], "The count", 1)})`, INTEGER]]],
  ["lag", [1, 3, shifted]],
  ["lead", [1, 3, shifted]],
  ["nth_value", [2, 2, nth]],
  ["first", [1, 2, atEnd("first_value")]],
  ["first_value", [1, 2, atEnd("first_value")]],
  ["any_value", [1, 2, atEnd("first_value")]],
  ["last", [1, 2, atEnd("last_value")]],
  ["last_value", [1, 2, atEnd("last_value")]],
]);

export function applyWindowFunction(use: Use, spec: WindowSpec): ReturnType<Build> {
  const [least, most, build] = WINDOW_FUNCTIONS.get(use.name)!;
  requireArguments(use.name, use.args.length, least, most);
  if (spec.orderBy.length === 0 && !/^(?:first|last|any)/.test(use.name))
    throw invalid(`${use.name} needs an ORDER BY in its window.`);
  return build(use);
}

/** Returns the SQL inside the brackets of OVER. */
export function windowSql(
  { partitionBy, orderBy, frame }: WindowSpec,
  writer: ExpressionWriter,
  bind: (syntax: Syntax) => BoundExpression,
): string {
  const partitions = partitionBy.map(bind).map((key) => groupKey(writer.write(key), key.type));
  const keys = orderBy.map(({ value }) => bind(value));
  let order = keys.map((key, at) => sortSql(writer, key, orderBy[at]));
  const bounds = frame?.bounds.map(({ words, offset }) => {
    if (!offset) return words;
    const amount = bind(offset);
    if (frame.unit === "ROWS") return `${wholeConstant(amount, "The number of rows")} ${words}`;
    if (keys.length !== 1 || amount.kind !== "literal")
      throw invalid("A RANGE with an offset needs one sort key, and a constant offset.");
    const [{ type }] = keys;
    if (isDateOrTimestamp(type) && intervalUnit(amount.type)) {
      order = [`${localSql(writer.write(keys[0]), type)} ${direction(orderBy[0])}`];
      const unit = kindOf(amount.type) === "months" ? "months" : "microseconds";
      return `to_${unit}(${amount.value as bigint}) ${words}`;
    }
    if (!isNumber(amount.type) || !(isNumber(type) || type.kind === "date"))
      throw invalid(
        `A RANGE of ${typeName(type)} cannot have an offset of ${typeName(amount.type)}.`,
      );
    return `${writer.write(cast(amount, type.kind === "date" ? INTEGER : type))} ${words}`;
  });
  return [
    partitions.length > 0 ? `PARTITION BY ${partitions.join(", ")}` : "",
    order.length > 0 ? `ORDER BY ${order.join(", ")}` : "",
    bounds ? `${frame!.unit} BETWEEN ${bounds.join(" AND ")}` : "",
  ].join(" ");
}
