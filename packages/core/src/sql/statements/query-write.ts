import { runTransaction, type Operation } from "../../engine/run-transaction.js";
import { statisticsFilter } from "../../expression/pruning.js";
import type { Snapshot } from "../../table/snapshot.js";
import type { Query } from "../query/query.js";
import type { SqlOutcome } from "../result.js";
import type { Tables } from "../tables.js";
import { commitOptions } from "./clauses.js";

/**
 * Commits an operation whose input may come from `queries`. If one of them reads the target table,
 * its scans join the transaction's read set, so that a concurrent change to those rows is a
 * conflict.
 */
export async function writeFromQuery(
  target: Snapshot<unknown>,
  operation: Operation,
  queries: readonly Query[],
  tables: Tables,
): Promise<SqlOutcome> {
  const { context, state } = target;
  const { url } = context.format.folder;
  const run: Operation["run"] = async (transaction) => {
    await operation.run(transaction);
    for (const filter of queries.flatMap((query) => query.filtersOn(url, state))) {
      await transaction.plan(filter && statisticsFilter(filter));
    }
  };
  const base = queries.some((query) => query.reads(url)) ? state : undefined;
  const options = { ...commitOptions(tables), base };
  return { kind: "write", result: await runTransaction(context, { ...operation, run }, options) };
}
