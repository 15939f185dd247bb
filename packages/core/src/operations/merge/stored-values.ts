import { shareEventLoop } from "#storage";
import { emptyBatch } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { concatBatchSteps } from "../../columns/concat.js";
import { takeGradually } from "../../columns/gradual.js";
import { takeBatch } from "../../columns/take.js";
import { readFiles } from "../../engine/read-files.js";
import type { Transaction } from "../../engine/transaction.js";
import type { RowCondition } from "../../engine/row-search.js";
import type { SpillFile } from "../../engine/spill-file.js";
import { bindPredicate } from "../../expression/bind.js";
import type { BoundExpression } from "../../expression/bound.js";
import { conditionFilter } from "../../expression/pruning.js";
import { quoteName } from "../../expression/sql.js";
import { runGradually } from "../../runtime/steps.js";
import type { Schema } from "../../schema/types.js";
import { Join } from "./join.js";
import { columnsRead, scopeOf } from "./sides.js";

/**
 * For each row of `keys`, the `fields` of the table's row that has that key, or nulls if it has
 * none. The commit then depends on those rows. With `spill`, the keys wait there for a conflict check.
 */
export async function storedValues(
  transaction: Transaction,
  keys: Batch,
  fields: Schema,
  spill?: SpillFile,
): Promise<Batch> {
  const { view, signal } = transaction;
  const { schema } = view.state.definition;
  const scope = scopeOf({ source: keys.fields, target: schema });
  const equalities = keys.fields.map(({ name }) => quoteName(name));
  const on = equalities.map((name) => `target.${name} = source.${name}`).join(" AND ");
  const bound = bindPredicate(on, scope.fields, { relations: scope.relations });
  const join = await Join.of(bound, keys, schema);
  const { pruning, targetFields } = join;
  const search = await transaction.search(
    spill
      ? await spilledCondition(bound, keys, schema, spill)
      : { pruning, fields: targetFields, tests: testsOf(join), identity: [bound, keys] },
  );

  const read = [...new Set([...fields, ...targetFields])];
  const parts = [emptyBatch(fields)];
  const rows = new Int32Array(keys.length).fill(-1);
  let count = 0;
  const request = { fields: read, pruning, positions: true, signal };
  for await (const part of readFiles(view, await search.candidates(), request)) {
    for (const { targetRows, sourceRows } of join.match(part.batch)) {
      search.found(
        part.file,
        targetRows.map((row) => part.positions[row]),
      );
      const wanted = { ...part.batch, fields, columns: part.batch.columns.slice(0, fields.length) };
      parts.push(takeBatch(wanted, targetRows));
      for (const row of sourceRows) rows[row] = count++;
      await shareEventLoop();
    }
  }
  return takeGradually(await runGradually(concatBatchSteps(parts)), rows);
}

const testsOf = (join: Join) => () => [(target: Batch) => join.matchesAny(target)];

async function spilledCondition(
  on: BoundExpression,
  keys: Batch,
  schema: Schema,
  spill: SpillFile,
): Promise<RowCondition> {
  const spilled = await spill.write(keys);
  return {
    pruning: conditionFilter(await Join.rangeOf(on, keys, schema)),
    fields: columnsRead([on], "target", schema),
    async *tests() {
      yield* testsOf(await Join.of(on, await spill.read(spilled), schema))();
    },
    identity: undefined,
  };
}
