/** Answers a predicate from statistics: might any row of a file match, and must they all? */
import type { Schema } from "../schema/types.js";
import type { BoundExpression } from "./bound.js";
import { allPass, somePass, conditionOf, deciderOf } from "./pruning/conditions.js";
import { withGeneratedTests } from "./pruning/generated.js";
import type { ColumnCondition, Statistics, StatisticsFilter } from "./statistics.js";

type StatisticsTest = (statistics: Statistics) => boolean;

/** With `generated`, the table's schema, it also tests the generated columns of what it tests. */
export function statisticsFilter(
  bound: BoundExpression,
  options: { generated?: Schema } = {},
): StatisticsFilter {
  const exact = conditionOf(bound, true);
  const condition = options.generated ? withGeneratedTests(exact, options.generated) : exact;
  return {
    condition,
    mightMatch: statisticsTest(condition, false),
    allMatch: statisticsTest(exact, true),
  };
}

export function conditionFilter(condition: ColumnCondition): StatisticsFilter {
  return {
    condition,
    mightMatch: statisticsTest(condition, false),
    allMatch: statisticsTest(condition, true),
  };
}

function statisticsTest(condition: ColumnCondition, ofAllRows: boolean): StatisticsTest {
  if (condition.kind === "opaque") {
    const decide = deciderOf(condition);
    return (statistics) => decide?.(statistics) ?? !ofAllRows;
  }
  if (condition.kind === "test") {
    const passes = ofAllRows ? allPass(condition) : somePass(condition);
    return (statistics) => passes(statistics.bounds(condition.path) ?? {});
  }
  const parts = condition.operands.map((operand) => statisticsTest(operand, ofAllRows));
  if (condition.kind === "and") return (statistics) => parts.every((part) => part(statistics));
  return (statistics) => parts.some((part) => part(statistics));
}
