/**
 * Turns a condition on columns into one on partition values that holds for every partition with a
 * matching row. The result's paths are positions in the partition tuple.
 */
import type { Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import type { ColumnCondition, ColumnTest } from "../../expression/statistics.js";
import type { DataType } from "../../schema/types.js";
import type { PartitionField, PartitionSpec } from "./partition-spec.js";
import { transformer } from "./transforms.js";

const OPAQUE: ColumnCondition = { kind: "opaque" };
const MINIMUMS: Partial<Record<DataType["kind"], Scalar>> = {
  integer: -(2 ** 31),
  long: -(2n ** 63n),
};

export function projectCondition(condition: ColumnCondition, spec: PartitionSpec): ColumnCondition {
  // The original object may refer to the table's columns, so it is replaced by a neutral one.
  if (condition.kind === "opaque") return OPAQUE;
  if (condition.kind !== "test") {
    const operands = condition.operands.map((operand) => projectCondition(operand, spec));
    return { kind: condition.kind, operands };
  }
  const { path, type } = condition;
  const operands = spec.fields.flatMap((field, index) => {
    const { source } = field;
    const tested =
      source?.field.type.kind === type.kind &&
      source.path.length === path.length &&
      source.path.every((name, depth) => name === path[depth]);
    return tested ? [projectTest(condition, field, index)] : [];
  });
  return operands.length > 0 ? { kind: "and", operands } : OPAQUE;
}

function projectTest(test: ColumnTest, field: PartitionField, index: number): ColumnCondition {
  const { transform, type } = field;
  const { operator, values } = test;
  if (transform.kind === "void" || transform.kind === "unknown") return OPAQUE;
  const compare = scalarComparator(type);
  const onPartition = (newOperator: ColumnTest["operator"], newValues: readonly Scalar[]) => ({
    kind: "test" as const,
    path: [String(index)],
    type,
    operator: newOperator,
    values: newValues
      .toSorted(compare)
      .filter((value, at, all) => at === 0 || compare(all[at - 1], value) !== 0),
  });
  if (transform.kind === "identity" || values.length === 0) return onPartition(operator, values);

  const apply = transformer(transform, test.type);
  if (transform.kind === "bucket") {
    return operator === "in" ? onPartition("in", values.map(apply)) : OPAQUE;
  }
  // Java before 0.11 put times before 1970 one partition too high.
  const highest = (value: Scalar) => {
    const result = apply(value);
    return transform.kind !== "truncate" && (result as number) < 0
      ? (result as number) + 1
      : result;
  };
  const wraps = (value: Scalar) =>
    transform.kind === "truncate" && compare(apply(value), value) > 0;
  const minimum = MINIMUMS[type.kind];
  const wrapped = minimum !== undefined && wraps(minimum) ? [apply(minimum)] : [];

  switch (operator) {
    case "in":
      return onPartition("in", [...values.map(apply), ...values.map(highest)]);
    case "<":
    case "<=": {
      const limit = operator === "<" ? adjacent(values[0], -1) : values[0];
      const below = onPartition("<=", [highest(limit)]);
      if (wrapped.length === 0) return below;
      return { kind: "or", operands: [below, onPartition("in", wrapped)] };
    }
    case ">":
    case ">=": {
      const limit = operator === ">" ? adjacent(values[0], 1) : values[0];
      return wraps(limit) ? OPAQUE : onPartition(">=", [apply(limit)]);
    }
    case "starts-with":
      return onPartition("starts-with", [apply(values[0])]);
    default:
      return OPAQUE;
  }
}

/** The next value up or down, where the type counts in steps. */
function adjacent(value: Scalar, step: 1 | -1): Scalar {
  if (typeof value === "number") return value + step;
  return typeof value === "bigint" ? value + BigInt(step) : value;
}
