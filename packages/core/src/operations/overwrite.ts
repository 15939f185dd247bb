import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { rowCheck } from "../engine/row-checks.js";
import type { Operation } from "../engine/run-transaction.js";
import type { ExpressionInput } from "../expression/sql.js";
import { checkNames } from "../runtime/options.js";
import { deleteWhere, predicateParameter } from "./delete.js";
import { NewRows } from "./new-rows.js";
import type { InputOptions } from "./store-rows.js";

export interface OverwriteSpec extends InputOptions {
  /** Replaces only the rows that match. Every new row must match it too. */
  where?: ExpressionInput;
  /** Partitions the table anew. Only for an overwrite of the whole table. */
  partitionBy?: readonly string[];
}

export function overwrite(
  input: unknown,
  { where, partitionBy, ...options }: OverwriteSpec,
): Operation {
  checkNames("partitionBy", partitionBy);
  if (where !== undefined && partitionBy) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "Only an overwrite with no where can change partitionBy.",
    );
  }
  const rows = new NewRows(input, {
    ...options,
    checks: (schema) =>
      where === undefined ? [] : [rowCheck("the overwrite's", "where", where, schema)],
  });
  return {
    name: "WRITE",
    parameters: { mode: "Overwrite", ...predicateParameter(where) },
    async run(transaction) {
      if (
        partitionBy &&
        !isDeepStrictEqual(partitionBy, transaction.state.definition.partitionBy)
      ) {
        transaction.redefine({ partitionBy });
        // A file that a winner adds meanwhile would be partitioned the old way.
        await transaction.plan(undefined, { serializable: true });
      }
      await deleteWhere(transaction, where ?? "true");
      await rows.insertInto(transaction);
    },
  };
}
