/** A query's rows as the input of a write. */
import { VarveError } from "#errors";
import { batchBytes, emptyBatch } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { ColumnInput } from "../../engine/write-input.js";
import { bindAssignment } from "../../expression/bind.js";
import type { BoundExpression } from "../../expression/bound.js";
import { evaluate } from "../../expression/evaluate.js";
import { quoteName } from "../../expression/sql.js";
import { batchLimit } from "../../runtime/settings.js";
import { sumOf } from "../../runtime/sum-of.js";
import { field } from "../../schema/data-types.js";
import type { Field, Schema } from "../../schema/types.js";
import type { Rows } from "../result.js";

/** DuckDB's batches are small, and a write has a fixed cost for each, so this many are joined. */
const BATCHES_JOINED = 8;

interface Filled {
  readonly target: Field;
  readonly value: BoundExpression;
}

/** Maps the query's columns to the targets by position, with Spark's store assignment casts. */
export function fillByPosition(fields: Schema, targets: Schema): Filled[] {
  requireCount(fields.length, targets);
  return targets.map((target, at) => ({
    target,
    value: bindAssignment(quoteName(fields[at].name), fields, target),
  }));
}

export function requireCount(count: number, targets: Schema): void {
  if (count === targets.length) return;
  throw new VarveError(
    "SCHEMA_MISMATCH",
    `There are ${count} values for the ${targets.length} columns ${targets.map(({ name }) => name).join(", ")}. List the columns to fill after the table's name.`,
  );
}

/**
 * Yields the rows as write input, mapped by `filled` if it is given. An empty result yields one
 * empty batch, for its schema.
 */
export async function* inputOf(
  rows: Rows,
  filled?: readonly Filled[],
): AsyncGenerator<ColumnInput> {
  const fields = filled?.map(({ target }) => field(target.name, target.type));
  const input = (batches: readonly Batch[]) => {
    const batch = concatBatches(batches);
    return new ColumnInput(
      fields
        ? {
            fields,
            columns: filled!.map(({ value }) => evaluate(value, batch)),
            length: batch.length,
          }
        : batch,
    );
  };
  let held = [emptyBatch(await rows.schema())];
  for await (const batch of rows.columnBatches()) {
    if (held.length >= BATCHES_JOINED || sumOf(held, batchBytes) >= batchLimit()) {
      yield input(held);
      held = [];
    }
    held.push(batch);
  }
  yield input(held);
}
