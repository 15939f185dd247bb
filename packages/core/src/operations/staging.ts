/** Files that many processes write and one commits. */
import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import type { Operation, TableContext } from "../engine/run-transaction.js";
import { Scratch } from "../engine/scratch.js";
import { Transaction } from "../engine/transaction.js";
import { acceptInput, chunksOf, heldRowCount } from "../engine/write-input.js";
import type { TableState } from "../format/table-state.js";
import type { LongCallOptions } from "../runtime/progress.js";
import { isNested } from "../schema/data-types.js";
import { pathToString, walkFields } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import { APPEND } from "./append.js";
import { rulesFingerprint, storeAgain } from "./new-rows.js";
import { decodeStaged, encodeStaged, type Staged, type StagedFiles } from "./staged-files.js";
import { committedPartCount, recordParts, rewriteTxn, uncommittedParts } from "./staged-replays.js";
import { storeRows, type InputOptions } from "./store-rows.js";

/** Each field's path, type and id, which together decide how a file's columns are read. */
function layoutOf({ definition }: TableState): string[] {
  return [...walkFields(definition.schema)].map(({ path, field: { id, type } }) =>
    [pathToString(path), isNested(type) ? type.kind : typeToString(type), id ?? ""].join(" "),
  );
}

export async function stage(
  context: TableContext,
  rows: unknown,
  { epochUnit, signal, onProgress }: Pick<InputOptions, "epochUnit"> & LongCallOptions,
): Promise<StagedFiles> {
  const input = acceptInput(rows);
  context.assertWritable();
  const state = await context.format.latest({ signal });
  const { schema, partitionBy } = state.definition;
  if (schema.some((field) => field.identity)) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "Identity values are handed out by a commit, so this table's rows cannot be staged. Append them.",
    );
  }
  const scratch = new Scratch(context.format.folder, signal);
  try {
    const transaction = new Transaction(state, scratch, onProgress);
    const { files } = await storeRows(transaction, chunksOf(input, signal), {
      epochUnit,
      totalRows: heldRowCount(input),
    });
    return encodeStaged({
      tableId: state.tableId,
      version: state.version,
      partsCommitted: await committedPartCount(state),
      rules: rulesFingerprint(state),
      columns: schema.map(({ name }) => name),
      layout: layoutOf(state),
      partitionBy,
      files,
    });
  } catch (error) {
    await scratch.deleteAllBut([]);
    throw error;
  }
}

/**
 * A staged file whose rows had to be rewritten is left to vacuum, because an undone version or
 * another branch may name it.
 */
export function commitStaged(
  context: TableContext,
  descriptions: readonly StagedFiles[],
): Operation {
  const all = descriptions.map(decodeStaged).filter(({ files }) => files.length > 0);
  const parts = [...new Map(all.map((part) => [part.files[0].path, part])).values()];
  return {
    ...APPEND,
    async run(transaction) {
      if (parts.some(({ tableId }) => tableId !== transaction.base.tableId)) {
        throw new VarveError("TABLE_REPLACED", "These files were staged for another table.");
      }
      const uncommitted = await uncommittedParts(context, transaction, parts);
      await recordParts(transaction, uncommitted);
      for (const part of uncommitted) {
        if (part.rules === rulesFingerprint(transaction.state)) {
          transaction.insertStaged(part.files);
          continue;
        }
        transaction.insertStaged(await validateAgain(transaction, part));
        transaction.carry([rewriteTxn(part)]);
      }
    },
  };
}

async function validateAgain(transaction: Transaction, part: Staged): Promise<Staged["files"]> {
  const { state } = transaction;
  const { schema, partitionBy } = state.definition;
  const current = new Set(layoutOf(state));
  if (
    !part.layout.every((field) => current.has(field)) ||
    !isDeepStrictEqual(part.partitionBy, partitionBy)
  ) {
    throw new VarveError(
      "SCHEMA_MISMATCH",
      "The table's columns or partitioning changed after these files were staged. Nothing was committed. Stage the rows again.",
    );
  }
  const columns = schema.filter(({ name }) => part.columns.includes(name));
  const stored = { files: part.files, explicitIdentities: new Set<string>() };
  return (await storeAgain(transaction, stored, state, {}, columns)).files;
}
