import { RowRules } from "../engine/row-rules.js";
import { whereCondition } from "../engine/row-search.js";
import { readWholeRows } from "../engine/row-tracking.js";
import type { Operation } from "../engine/run-transaction.js";
import { bindPredicate } from "../expression/bind.js";
import type { ExpressionInput } from "../expression/sql.js";
import { assignedColumns, bindAssignments, type Assignments } from "./assignments.js";
import { predicateParameter } from "./delete.js";
import { RowEditor } from "./row-editor.js";

export interface UpdateSpec<Values = Assignments> {
  set: Values;
  /** Left out, every row is updated. */
  where?: ExpressionInput;
}

export function update({ set, where }: UpdateSpec): Operation {
  return {
    name: "UPDATE",
    parameters: predicateParameter(where),
    async run(transaction) {
      const { view, signal } = transaction;
      const { schema } = view.state.definition;
      const assignments = bindAssignments(set, schema, { fields: schema });
      const filter = where === undefined ? undefined : bindPredicate(where, schema);
      const search = await transaction.search(whereCondition(filter, schema));
      const editor = new RowEditor(transaction, search.planned);
      const rules = new RowRules(view.state);

      const request = { filter, positions: true, signal };
      const candidates = transaction.report(await search.candidates());
      for await (const part of readWholeRows(view, candidates, request)) {
        search.found(part.file, part.positions);
        const given = assignedColumns(assignments, schema, part.batch, part.batch);
        await editor.update(part, rules.update(part.batch, given, undefined));
      }
      await editor.finish();
    },
  };
}
