import { VarveError } from "#errors";
import { readFiles, type FileRows } from "../engine/read-files.js";
import { whereCondition } from "../engine/row-search.js";
import type { Operation } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import { bindPredicate } from "../expression/bind.js";
import { withoutValues, type ExpressionInput } from "../expression/sql.js";
import { RowEditor } from "./row-editor.js";

export function predicateParameter(where: ExpressionInput | undefined): Record<string, string> {
  return where === undefined ? {} : { predicate: JSON.stringify([withoutValues(where)]) };
}

export function deleteRows(where: ExpressionInput | undefined): Operation {
  if (where === undefined) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      'delete needs a where. To delete every row, give "true".',
    );
  }
  return {
    name: "DELETE",
    parameters: predicateParameter(where),
    run: (transaction) => deleteWhere(transaction, where),
  };
}

export async function deleteWhere(transaction: Transaction, where: ExpressionInput): Promise<void> {
  const { view, signal } = transaction;
  const { schema } = view.state.definition;
  const filter = bindPredicate(where, schema);
  const search = await transaction.search(whereCondition(filter, schema));
  const editor = new RowEditor(transaction, search.planned);

  const allMatch = ({ file }: FileRows) => search.condition.pruning.allMatch(file.statistics);
  for (const rows of search.planned.filter(allMatch)) await editor.deleteFile(rows);
  const mixed = (await search.candidates()).filter((rows) => !allMatch(rows));
  const request = { fields: [], filter, positions: true, signal };
  for await (const { file, positions } of readFiles(view, transaction.report(mixed), request)) {
    search.found(file, positions);
    editor.delete(file, positions);
  }
  await editor.finish();
}
