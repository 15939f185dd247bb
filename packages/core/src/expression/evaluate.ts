/**
 * Evaluates an expression a column at a time. AND, OR, CASE and COALESCE short-circuit for each
 * row: an operand that could fail sees only the rows that reach it. So `b <> 0 AND a / b > 1` never
 * divides by zero.
 */
import { columnAt } from "../columns/batch.js";
import type { Batch, Column, ListColumn, NumberColumn, Scalar } from "../columns/column.js";
import { concat } from "../columns/concat.js";
import { columnOf, constantColumn, scalarReader, scalarsOf } from "../columns/scalars.js";
import { selectedRows, take } from "../columns/take.js";
import type { DataType } from "../schema/types.js";
import {
  operandsOf,
  type BoundExpression,
  type Comparison,
  type Fold,
  type Transform,
} from "./bound.js";
import {
  booleanColumn,
  inverted,
  nullRows,
  trueRows,
  compareColumns,
  compareWithValue,
  membership,
  applyFunction,
  castColumn,
  type RowReader,
} from "./kernels.js";

/** The rows being evaluated: all of the batch's, or only those in `rows`. */
interface Frame {
  readonly batch: Batch;
  readonly length: number;
  readonly rows?: Uint32Array;
  readonly variables: readonly (readonly [name: string, column: Column])[];
}

export function evaluate(bound: BoundExpression, batch: Batch): Column {
  return run(bound, { batch, length: batch.length, variables: [] });
}

/** 1 where the predicate is TRUE, and 0 where it is FALSE or NULL. */
export function matchingRows(bound: BoundExpression, batch: Batch): Uint8Array {
  return trueRows(evaluate(bound, batch));
}

/** The value of an expression that reads no column. */
export function evaluateConstant(bound: BoundExpression): Scalar {
  return scalarReader(evaluate(bound, { fields: [], columns: [], length: 1 }))(0);
}

function run(node: BoundExpression, frame: Frame): Column {
  switch (node.kind) {
    case "literal":
      return constantColumn(node.type, node.value, frame.length);
    case "column": {
      if (node.type.kind === "void") return constantColumn(node.type, null, frame.length);
      const column = columnAt(frame.batch, node.path);
      return frame.rows ? take(column, frame.rows) : column;
    }
    case "variable":
      return frame.variables.findLast(([name]) => name === node.name)![1];
    case "cast":
      return castColumn(run(node.operands[0], frame), node.type, node.mode);
    case "compare":
      return compare(node, frame);
    case "in":
      return membership(node, run(node.operands[0], frame));
    case "is-null":
      return booleanColumn(nullRows(run(node.operands[0], frame)));
    case "not": {
      const { values, valid, length } = run(node.operands[0], frame) as NumberColumn;
      return booleanColumn(inverted(values, length), valid);
    }
    case "and":
    case "or":
      return connect(node.operands, node.kind === "or" ? 1 : 0, frame);
    case "case":
    case "coalesce":
      return choose(node.kind, node.operands, node.type, frame);
    case "call":
      return applyFunction(
        node,
        node.operands.map((operand) => readerOf(operand, frame)),
        frame.length,
      );
    case "transform":
      return transform(node, frame);
    case "fold":
      return fold(node, frame);
  }
}

function readerOf(node: BoundExpression, frame: Frame): RowReader {
  return node.kind === "literal" ? () => node.value : scalarReader(run(node, frame));
}

function subset(frame: Frame, picked: Uint32Array): Frame {
  const { rows } = frame;
  return {
    batch: frame.batch,
    length: picked.length,
    rows: rows ? picked.map((at) => rows[at]) : picked,
    variables: frame.variables.map(([name, column]) => [name, take(column, picked)]),
  };
}

/**
 * Narrows a frame to `picked`, which ascends without repeats, so an equal length means every row.
 */
function within(frame: Frame, picked: Uint32Array): Frame {
  return picked.length === frame.length ? frame : subset(frame, picked);
}

function compare({ operator, operands: [left, right] }: Comparison, frame: Frame): Column {
  return right.kind === "literal" && right.value !== null && operator !== "<=>"
    ? compareWithValue(operator, run(left, frame), right.value)
    : compareColumns(operator, run(left, frame), run(right, frame));
}

/** Whether a node is cheap and cannot fail, so that it can be evaluated on all rows unfiltered. */
function isPlain(node: BoundExpression): boolean {
  return node.kind !== "cast" && node.kind !== "call" && operandsOf(node).every(isPlain);
}

/**
 * Evaluates AND or OR in three-valued logic. `deciding` is the value that settles a row: 0 for AND,
 * and 1 for OR.
 */
function connect(operands: readonly BoundExpression[], deciding: 0 | 1, frame: Frame): Column {
  const open = new Uint8Array(frame.length).fill(1);
  let known: Uint8Array | undefined;
  for (const operand of operands) {
    const rows = isPlain(operand) ? undefined : selectedRows(open);
    if (rows?.length === 0) break;
    const { values, valid, length } = run(
      operand,
      rows ? within(frame, rows) : frame,
    ) as NumberColumn;
    if (!rows && !valid) {
      for (let row = 0; row < length; row++) open[row] &= values[row] ^ deciding;
      continue;
    }
    if (valid) known ??= new Uint8Array(frame.length).fill(1);
    for (let at = 0; at < length; at++) {
      const row = rows ? rows[at] : at;
      const isValid = valid ? valid[at] : 1;
      open[row] &= (values[at] ^ deciding) | (isValid ^ 1);
      if (known) known[row] &= isValid;
    }
  }
  if (known) for (let row = 0; row < known.length; row++) known[row] |= open[row] ^ 1;
  return booleanColumn(deciding ? inverted(open) : open, known);
}

/**
 * Evaluates CASE or COALESCE. Each branch takes some of the remaining rows, and the results are put
 * back in row order.
 */
function choose(
  kind: "case" | "coalesce",
  operands: readonly BoundExpression[],
  type: DataType,
  frame: Frame,
): Column {
  const branchResults: Column[] = [];
  const sources = new Uint32Array(frame.length);
  let left: Uint32Array = sources.map((_, row) => row);
  let offset = 0;
  const place = (rows: Uint32Array, result: Column) => {
    for (let at = 0; at < rows.length; at++) sources[rows[at]] = offset + at;
    offset += rows.length;
    branchResults.push(result);
  };
  const pick = (mask: Uint8Array) => selectedRows(mask).map((at) => left[at]);
  for (let at = 0; left.length > 0; at += kind === "case" ? 2 : 1) {
    const column = run(operands[at], within(frame, left));
    if (at === operands.length - 1) {
      place(left, column);
      break;
    }
    if (kind === "coalesce") {
      place(left, column);
      left = pick(nullRows(column));
      continue;
    }
    const holds = trueRows(column);
    const rows = pick(holds);
    if (rows.length > 0) place(rows, run(operands[at + 1], within(frame, rows)));
    left = pick(inverted(holds));
  }
  if (branchResults.length === 0) return constantColumn(type, null, 0);
  return {
    ...(branchResults.length === 1 ? branchResults[0] : take(concat(branchResults), sources)),
    type,
  };
}

function transform({ operands: [array, body], variable, type }: Transform, frame: Frame): Column {
  let list = run(array, frame) as ListColumn;
  if (list.valid) {
    // What lies under a null is unspecified, and could make the body fail.
    list = take(
      list,
      Int32Array.from(list.valid, (isValid, row) => (isValid ? row : -1)),
    ) as ListColumn;
  }
  const { offsets, length } = list;
  const owners = new Uint32Array(offsets[length]);
  for (let row = 0; row < length; row++) owners.fill(row, offsets[row], offsets[row + 1]);
  const inner = subset(frame, owners);
  const elements = take(
    list.children[0],
    owners.map((_, at) => at),
  );
  const variables = [...inner.variables, [variable, elements] as const];
  return { ...list, type, children: [run(body, { ...inner, variables })] };
}

/** Takes a step for each position, on the rows whose arrays are that long. */
function fold(
  { operands: [array, start, step], total, variable, type }: Fold,
  frame: Frame,
): Column {
  const { offsets, valid, children } = run(array, frame) as ListColumn;
  const totals = scalarsOf(run(start, frame)).map((value, row) =>
    valid?.[row] === 0 ? null : value,
  );
  let rows = Uint32Array.from(totals.keys()).filter((row) => valid?.[row] !== 0);
  for (let position = 0; ; position++) {
    rows = rows.filter((row) => offsets[row] + position < offsets[row + 1]);
    if (rows.length === 0) return columnOf(type, totals);
    const inner = subset(frame, rows);
    const variables = inner.variables.concat([
      [
        total,
        columnOf(
          type,
          Array.from(rows, (row) => totals[row]),
        ),
      ],
      [
        variable,
        take(
          children[0],
          rows.map((row) => offsets[row] + position),
        ),
      ],
    ]);
    const read = scalarReader(run(step, { ...inner, variables }));
    rows.forEach((row, at) => (totals[row] = read(at)));
  }
}
