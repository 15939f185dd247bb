import type { Operation } from "../engine/run-transaction.js";
import { dropOtherTombstones } from "../engine/tombstones.js";
import { sameType } from "../schema/data-types.js";
import { typeToString } from "../schema/type-text.js";
import type { Field, Schema } from "../schema/types.js";
import { defineTable, type DefinitionOptions } from "./create.js";
import { deleteWhere } from "./delete.js";
import { NewRows } from "./new-rows.js";

/**
 * Replaces a table's definition and rows in one commit, after which its history can still be read.
 * Properties that are not given stay, since some protect the data and some cannot be turned off.
 */
export async function replace(spec: DefinitionOptions, input: unknown): Promise<Operation> {
  const { definition } = await defineTable(spec);
  const rows = input === undefined ? undefined : new NewRows(input, {});
  return {
    name: rows ? "CREATE OR REPLACE TABLE AS SELECT" : "CREATE OR REPLACE TABLE",
    parameters: {
      partitionBy: JSON.stringify(definition.partitionBy),
      properties: JSON.stringify(definition.properties),
    },
    async run(transaction) {
      const old = transaction.state.definition;
      // A file that a winner adds meanwhile would have the old columns.
      await transaction.plan(undefined, { serializable: true });
      await deleteWhere(transaction, "true");
      // The old table's deletes would keep rows out of the new one.
      await dropOtherTombstones(transaction);
      transaction.redefine(
        {
          ...definition,
          schema: definition.schema.map((column) => continuing(column, old.schema)),
          properties: { ...old.properties, ...definition.properties },
        },
        { replacesAllRows: true, allowsNotNull: true },
      );
      await rows?.insertInto(transaction);
    },
  };
}

/** A column with the name and type of an old one is still that column. Any other is new. */
function continuing(column: Field, before: Schema): Field {
  const old = before.find(({ name }) => name === column.name);
  if (!old || !sameType(old.type, column.type)) return column;
  if (typeToString(old.type) !== typeToString(column.type)) return column;
  const { id, physicalName, type, native } = old;
  return { ...column, id, physicalName, type, native };
}
