/**
 * Data skipping: decides from statistics whether any row of a file might match, and whether all do.
 */
import type { Schema } from "../schema/types.js";
import type { BoundExpression } from "./bound.js";
import { allPass, somePass, conditionOf, deciderOf } from "./pruning/conditions.js";
import { withGeneratedTests } from "./pruning/generated.js";
import type { ColumnCondition, Statistics, StatisticsFilter } from "./statistics.js";

type StatisticsTest = (statistics: Statistics) => boolean;

/**
 * Prepares a predicate for data skipping. If `generated` gives the table's schema, tests on a
 * column also imply tests on the columns that are generated from it.
 */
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
