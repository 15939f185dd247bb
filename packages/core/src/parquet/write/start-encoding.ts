import { VarveError } from "#errors";
import { batchBytes } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { firstNullViolation } from "../../columns/not-null.js";
import { sameType } from "../../schema/data-types.js";
import type { Schema } from "../../schema/types.js";
import { sumOf } from "../footer/footer.js";
import { runJob, type RunningJob } from "../pool/pool.js";
import type { Codec, EncodedGroup } from "./encode-job.js";

/** Smaller batches are joined first, because each costs about as much as this many rows. */
const FEWEST_ROWS_PER_BATCH = 2048;

/** Starts to encode one row group, from batches that have a column for each field. */
export function startEncoding(
  batches: readonly Batch[],
  fields: Schema,
  compression: Codec,
): RunningJob<EncodedGroup> & { weight: number } {
  const areSmall = sumOf(batches, ({ length }) => length) < batches.length * FEWEST_ROWS_PER_BATCH;
  const joined = areSmall ? [concatBatches(batches)] : batches;
  for (const batch of joined) checkFit({ ...batch, fields });
  const weight = sumOf(joined, batchBytes);
  const job = { fields, batches: joined.map(({ columns }) => columns), compression };
  return { ...runJob("encode", job, weight), weight };
}

/**
 * Checks the columns against their fields. The footer describes the fields, so a column of another
 * type would be stored wrongly for good.
 */
function checkFit(batch: Batch): void {
  const { fields, columns } = batch;
  const mismatch = fields.find(({ type }, i) => !columns[i] || !sameType(type, columns[i].type));
  if (mismatch || columns.length !== fields.length) {
    const message = `Column ${mismatch?.name ?? fields.length} differs from its file's schema. Please report this as a bug in Varve.`;
    throw new VarveError("INTERNAL", message);
  }
  const column = firstNullViolation(batch)?.path.join(".");
  if (column === undefined) return;
  const message = `Column ${JSON.stringify(column)} is NOT NULL, and a row has no value for it.`;
  throw new VarveError("CONSTRAINT_VIOLATION", message, { details: { column } });
}
