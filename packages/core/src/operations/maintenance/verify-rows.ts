import type { RequestOptions } from "#storage";
import { columnAt } from "../../columns/batch.js";
import type { Batch, Column, Scalar } from "../../columns/column.js";
import { scalarComparator } from "../../columns/compare.js";
import { firstNullViolation } from "../../columns/not-null.js";
import { scalarReader } from "../../columns/scalars.js";
import type { TableView } from "../../engine/deleted-rows.js";
import { readFiles } from "../../engine/read-files.js";
import { tableChecks, type RowCheck } from "../../engine/row-checks.js";
import { matchingRows } from "../../expression/evaluate.js";
import type { ColumnBounds } from "../../expression/statistics.js";
import type { DataFile } from "../../format/data-file.js";
import { faultOf, type Fault } from "../../format/fault.js";
import { pathToString } from "../../schema/lookup.js";
import type { FieldPath, Schema } from "../../schema/types.js";

/** Checks live rows against their file's statistics and the table's constraints. Faults show no values. */
export class RowVerifier {
  rowsRead = 0;
  readonly #view: TableView;
  readonly #checks: readonly RowCheck[];
  readonly #paths: readonly FieldPath[];

  constructor(view: TableView) {
    this.#view = view;
    this.#checks = tableChecks(view.state);
    this.#paths = pathsWithStatistics(view.state.definition.schema);
  }

  /** One fault for each rule that the file breaks, at the first row that breaks it. */
  async faultsIn(file: DataFile, { signal }: RequestOptions): Promise<Fault[]> {
    const { path } = file;
    const faults = new Map<string, Fault>();
    const request = { fields: this.#view.state.definition.schema, positions: true, signal };
    try {
      for await (const { batch, positions } of readFiles(this.#view, [{ file }], request)) {
        this.rowsRead += batch.length;
        for (const { kind, row, text } of this.#breaches(file, batch)) {
          if (faults.has(text)) continue;
          faults.set(text, { kind, path, message: `Row ${positions[row]} of ${path} ${text}.` });
        }
      }
    } catch (error) {
      return [...faults.values(), faultOf("file", error, path)];
    }
    return [...faults.values()];
  }

  *#breaches(file: DataFile, batch: Batch) {
    const unset = firstNullViolation(batch);
    if (unset) {
      const text = `breaks NOT NULL on ${pathToString(unset.path)}`;
      yield { kind: "constraint" as const, row: unset.row, text };
    }
    for (const { condition, label } of this.#checks) {
      const row = matchingRows(condition, batch).indexOf(0);
      if (row >= 0) yield { kind: "constraint" as const, row, text: `breaks ${label}` };
    }
    for (const path of this.#paths) {
      const bounds = file.statistics.bounds(path);
      const found = bounds && firstOutside(columnAt(batch, path), bounds);
      if (!found) continue;
      const text = `has in ${pathToString(path)} ${found.text}, so filters can miss it`;
      yield { kind: "statistics" as const, row: found.row, text };
    }
  }
}

function pathsWithStatistics(fields: Schema, parent: FieldPath = []): FieldPath[] {
  return fields.flatMap(({ name, type }) => {
    const path = [...parent, name];
    return [path, ...(type.kind === "struct" ? pathsWithStatistics(type.fields, path) : [])];
  });
}

function firstOutside(column: Column, bounds: ColumnBounds) {
  const judge = judgeFor(column, bounds);
  const read = scalarReader(column);
  for (let row = 0; row < column.length; row++) {
    const text = judge(read(row));
    if (text !== undefined) return { row, text };
  }
  return undefined;
}

function judgeFor({ type }: Column, bounds: ColumnBounds): (value: Scalar) => string | undefined {
  const { min, max, constant } = bounds;
  const isOrdered = [min, max, constant].some((bound) => bound !== undefined);
  const compare = isOrdered ? scalarComparator(type) : () => 0;
  if (constant !== undefined) {
    return (value) => (compare(value, constant) === 0 ? undefined : "a value of another partition");
  }
  return (value) => {
    if (value === null) {
      return bounds.hasNulls === false ? "a null that the statistics deny" : undefined;
    }
    if (bounds.hasValues === false) return "a value, where the statistics count only nulls";
    if (Number.isNaN(value)) {
      return bounds.hasNaN === false ? "a NaN that the statistics deny" : undefined;
    }
    if (min != null && compare(value, min) < 0) return "a value below the recorded minimum";
    if (max == null || compare(value, max) <= 0) return undefined;
    return bounds.maxIsPrefix && startsWith(value, max)
      ? undefined
      : "a value above the recorded maximum";
  };
}

function startsWith(value: Scalar, prefix: Scalar): boolean {
  const [whole, start] = [value, prefix].map((each) => Buffer.from(each as string));
  return whole.subarray(0, start.length).equals(start);
}
