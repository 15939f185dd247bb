import { VarveError } from "#errors";
import { readFiles } from "../engine/read-files.js";
import { enforce, rowCheck, type RowCheck } from "../engine/row-checks.js";
import type { Operation } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import { statisticsFilter } from "../expression/pruning.js";
import { referencedColumns } from "../expression/references.js";
import { storedText, type ExpressionInput } from "../expression/sql.js";
import { checkDefinition } from "./definition-rules.js";

/** Names are compared and stored in lower case, as Spark does. */
export function constraintName(name: string): string {
  if (typeof name === "string" && /^[\p{L}\p{N}_]+$/u.test(name)) return name.toLowerCase();
  throw new VarveError(
    "INVALID_ARGUMENT",
    `${JSON.stringify(name)} cannot name a constraint. Use letters, digits and underscores.`,
  );
}

const storedName = (constraints: object, name: string): string | undefined =>
  Object.keys(constraints).find((stored) => stored.toLowerCase() === String(name).toLowerCase());

/** Checks the rows that are there. A row that a winner adds meanwhile makes the transaction run again. */
export async function checkExistingRows(transaction: Transaction, check: RowCheck): Promise<void> {
  const { view, signal } = transaction;
  const used = referencedColumns(check.condition);
  // The first column is read too, so that a violation can say which row it is.
  const fields = view.state.definition.schema.filter(
    ({ name }, i) => i === 0 || used.includes(name),
  );
  const proof = statisticsFilter(check.condition);
  const planned = await transaction.plan(undefined, { serializable: true });
  const unproven = planned.filter(({ file }) => !proof.allMatch(file.statistics));
  for await (const { batch } of readFiles(view, transaction.report(unproven), { fields, signal })) {
    enforce(check, batch, undefined);
  }
}

export function addConstraint(givenName: string, condition: ExpressionInput): Operation {
  const name = constraintName(givenName);
  const sql = storedText(condition);
  return {
    name: "ADD CONSTRAINT",
    parameters: { name, expr: sql },
    async run(transaction) {
      const { schema, constraints } = transaction.state.definition;
      const taken = storedName(constraints, name);
      if (taken !== undefined) {
        if (constraints[taken] === sql) return;
        throw new VarveError(
          "INVALID_ARGUMENT",
          `The constraint "${taken}" exists, as ${constraints[taken]}. Drop it first, or choose another name.`,
        );
      }
      transaction.redefine({ constraints: { ...constraints, [name]: sql } });
      checkDefinition(transaction.state.definition);
      await checkExistingRows(transaction, rowCheck("the CHECK constraint", name, sql, schema));
    },
  };
}

export function dropConstraint(name: string, { ifExists }: { ifExists?: boolean }): Operation {
  return {
    name: "DROP CONSTRAINT",
    parameters: { name },
    async run(transaction) {
      const { constraints } = transaction.state.definition;
      const stored = storedName(constraints, name);
      if (stored !== undefined) {
        const kept = Object.entries(constraints).filter(([other]) => other !== stored);
        transaction.redefine({ constraints: Object.fromEntries(kept) });
      } else if (!ifExists) {
        const known = Object.keys(constraints).join(", ") || "none";
        throw new VarveError(
          "INVALID_ARGUMENT",
          `There is no constraint "${name}". The table has: ${known}.`,
        );
      }
    },
  };
}
