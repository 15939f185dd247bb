/** The bounds by which the addon may drop a column's rows before the filter is evaluated on them. */
import type { ColumnCondition, ColumnTest } from "../../expression/statistics.js";
import type { Sieve } from "../../runtime/addon.js";
import { sameType } from "../../schema/data-types.js";
import { PHYSICAL } from "../footer/footer.js";
import type { ColumnPlan } from "./column-plan.js";

const FLOATS: readonly number[] = [PHYSICAL.float, PHYSICAL.double];
const INTEGERS: readonly number[] = [PHYSICAL.int32, PHYSICAL.int64];

/** Undefined unless the column is numbers that are stored as they are read, and the condition bounds it. */
export function sieveOf(
  name: string,
  plan: ColumnPlan,
  condition: ColumnCondition,
): Sieve | undefined {
  if (plan.kind !== "leaf" || plan.calendar || !sameType(plan.type, plan.leaf.type)) return;
  const { physical, unsigned, unit = "us", type } = plan.leaf;
  const isFloat = FLOATS.includes(physical);
  // A reader narrows a stored integer to these types, which would change one that is out of range.
  const isNarrowed = type.kind === "byte" || type.kind === "short";
  if (!(isFloat || INTEGERS.includes(physical)) || unsigned || unit !== "us" || isNarrowed) return;
  let [min, max] = [-Infinity, Infinity];
  for (const { operator, values } of testsOn(name, condition)) {
    const [least, most] = [values[0], values.at(-1)].map(Number);
    if (Number.isNaN(least) || Number.isNaN(most)) continue;
    if ([">", ">=", "in"].includes(operator)) min = Math.max(min, least);
    if (["<", "<=", "in"].includes(operator)) max = Math.min(max, most);
  }
  return min > -Infinity || max < Infinity ? { isFloat, min, max } : undefined;
}

/** The tests that every accepted row passes. */
function testsOn(name: string, condition: ColumnCondition): ColumnTest[] {
  if (condition.kind === "and") return condition.operands.flatMap((each) => testsOn(name, each));
  const isOnColumn = condition.kind === "test" && condition.path.length === 1;
  return isOnColumn && condition.path[0] === name ? [condition] : [];
}
