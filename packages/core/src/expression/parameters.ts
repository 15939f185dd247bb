/** JavaScript values as SQL literals. */
import { types } from "node:util";
import { VarveError } from "#errors";
import type { Scalar } from "../columns/column.js";
import { inferFields } from "../columns/infer.js";
import { MILLIS_PER_DAY, NOT_A_DAY } from "../columns/js/coerce.js";
import { asBuffer } from "../columns/text/bytes.js";
import { toScalar } from "../columns/values.js";
import { childFields, DOUBLE, STRING, VOID } from "../schema/data-types.js";
import { printType } from "../schema/ddl-printer.js";
import type { DataType } from "../schema/types.js";
import { literal, type BoundExpression } from "./bound.js";
import { textFormatter } from "./casts/to-text.js";
import { decimalLiteral, numberLiteral } from "./syntax/literals.js";
import { checkDepth, isList, type Parameter } from "./syntax/tree.js";

/**
 * Converts a JavaScript value to a literal. A fraction becomes the decimal that it prints as, so
 * that arithmetic with it is exact.
 */
export function toParameter(value: unknown, depth = 0): Parameter {
  checkDepth(depth);
  if (value === undefined) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "A bound value is undefined. For SQL's NULL, give null.",
    );
  }
  if (value === null) return literal(VOID, null);
  if (Array.isArray(value) || types.isSet(value)) {
    return Array.from(value as Iterable<unknown>, (item) => toParameter(item, depth + 1));
  }
  if (typeof value === "string" && value.isWellFormed()) {
    return { ...literal(STRING, value), isParameter: true };
  }
  if (typeof value === "bigint" || Number.isSafeInteger(value)) {
    const digits = (value as bigint | number).toString();
    const whole =
      (typeof value === "bigint" && numberLiteral(`${digits}L`)) || numberLiteral(digits);
    if (whole) return whole;
  } else if (typeof value === "number") {
    return (!Number.isInteger(value) && decimalLiteral(String(value))) || literal(DOUBLE, value);
  }
  const [{ type }] = inferFields([{ value }]);
  const bound = literal(type, toScalar(type, value));
  const hasTimeOfDay = types.isDate(value) && value.getTime() % MILLIS_PER_DAY !== 0;
  return hasTimeOfDay ? { ...bound, hasTimeOfDay } : bound;
}

/** Refuses a bound `Date` with a time of day where `type` asks for a day. */
export function refuseAmbiguousDay(value: BoundExpression, type: DataType): void {
  if (type.kind === "date" && value.kind === "literal" && value.hasTimeOfDay) {
    throw new VarveError("INVALID_VALUE", NOT_A_DAY);
  }
}

/** Spark SQL that gives the same value. */
export function parameterText(parameter: Parameter): string {
  if (isList(parameter)) return `array(${parameter.map(parameterText).join(", ")})`;
  return literalText(parameter.type, parameter.value);
}

function quoteText(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&").replaceAll("${", "$\\u007b")}'`;
}

function literalText(type: DataType, value: Scalar): string {
  if (value === null) return "NULL";
  const children = childFields(type);
  const items = value as readonly Scalar[];
  switch (type.kind) {
    case "string":
      return quoteText(value as string);
    case "binary":
      return `X'${asBuffer(value as Uint8Array).toString("hex")}'`;
    case "array":
      return `array(${items.map((item) => literalText(children[0].type, item)).join(", ")})`;
    case "map":
      return `map(${items
        .flat()
        .map((item, at) => literalText(children[at % 2].type, item))
        .join(", ")})`;
    case "struct": {
      const pairs = children.map(
        (child, at) => `${quoteText(child.name)}, ${literalText(child.type, items[at])}`,
      );
      return `named_struct(${pairs.join(", ")})`;
    }
    default: {
      const text = textFormatter(type)(value);
      if (type.kind === "timestamp") return `TIMESTAMP '${text}Z'`;
      if (type.kind === "double") return `CAST('${text}' AS ${printType(type, "spark")})`;
      const suffixed = type.kind === "long" ? `${text}L` : text;
      return text.startsWith("-") ? `(${suffixed})` : suffixed;
    }
  }
}
