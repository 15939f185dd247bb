import { magnitude } from "../../expression/numbers.js";
import { formatDecimal } from "../../columns/text/decimal.js";
import { literal } from "../../expression/bound.js";
import { isList, type Parameter } from "../../expression/syntax/tree.js";
import { DOUBLE } from "../../schema/data-types.js";

/** The largest power of ten that a double holds exactly. */
const EXACT_SCALE = 22;

/**
 * A fractional parameter is bound as a decimal, which DuckDB converts to a double by dividing two
 * doubles. If either is inexact, the result can be off in its last digit, so such a parameter is
 * bound as a double.
 */
export function withDoubles(parameter: Parameter): Parameter {
  if (isList(parameter)) return parameter.map(withDoubles);
  const { type, value } = parameter;
  if (type.kind !== "decimal" || type.scale === 0 || typeof value !== "bigint") return parameter;
  const isExact = type.scale <= EXACT_SCALE && magnitude(value) <= Number.MAX_SAFE_INTEGER;
  return isExact ? parameter : literal(DOUBLE, Number(formatDecimal(value, type.scale)));
}
