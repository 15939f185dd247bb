/**
 * Decides what a change to a source table means for its replica.
 *
 * Neither database logs the values that a schema change gives to existing rows. So only a new
 * column that is null in all of them is added in place. Any other added or widened column is
 * followed by copying the table again. A change that would take a column or a type away from the
 * replica's readers stops the replication, so that a person decides.
 */
import { sameType } from "../schema/data-types.js";
import { isWidening } from "../schema/evolve.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType } from "../schema/types.js";
import type { ColumnShape, SourceColumn, SourceTable } from "./source.js";

export type SchemaChange =
  | { readonly action: "none" }
  | { readonly action: "add-columns" | "copy" | "stop"; readonly reason: string };

export function compareTables(before: SourceTable, now: SourceTable): SchemaChange {
  if (before.key.join("\0") !== now.key.join("\0")) {
    const reason = `its key changed from (${before.key.join(", ")}) to (${now.key.join(", ")})`;
    return { action: "stop", reason };
  }
  const wasRewritten = before.storage !== now.storage;
  const changes = [
    ...before.columns.map((old) => compareColumns(old, named(now.columns, old.name), wasRewritten)),
    ...now.columns
      .filter(({ name }) => !named(before.columns, name))
      .map(({ name, backfilled }): SchemaChange => {
        const action = backfilled || wasRewritten ? "copy" : "add-columns";
        return { action, reason: `the column "${name}" was added` };
      }),
  ];
  if (before.partitions !== now.partitions) {
    changes.push({ action: "copy", reason: "its partitions changed" });
  }
  const gravestFirst = ["stop", "copy", "add-columns"].map((wanted) =>
    changes.find(({ action }) => action === wanted),
  );
  return gravestFirst.find((change) => change) ?? { action: "none" };
}

/** Whether a replica of `table` can take rows that have these columns. */
export function fits(columns: readonly ColumnShape[], table: SourceTable): boolean {
  return columns.every(({ name, type }) => {
    const column = named(table.columns, name);
    return column && sameType(column.type, type);
  });
}

function named(columns: readonly SourceColumn[], wanted: string): SourceColumn | undefined {
  return columns.find(({ name }) => name === wanted);
}

function compareColumns(
  old: SourceColumn,
  now: SourceColumn | undefined,
  wasRewritten: boolean,
): SchemaChange {
  const column = `the column "${old.name}"`;
  if (!now || now.id !== old.id) {
    return { action: "stop", reason: `${column} was dropped or renamed` };
  }
  if (!sameType(old.type, now.type)) {
    const reason = `${column} changed from ${typeToString(old.type)} to ${typeToString(now.type)}`;
    return { action: widens(old.type, now.type) ? "copy" : "stop", reason };
  }
  const isRelabelled = old.labels?.some((label) => !now.labels?.includes(label));
  if (isRelabelled || (wasRewritten && old.revision !== now.revision)) {
    return { action: "copy", reason: `${column} was altered` };
  }
  return { action: "none" };
}

function widens(from: DataType, to: DataType): boolean {
  if (from.kind === "array" && to.kind === "array") {
    return widens(from.element.type, to.element.type);
  }
  // A numeric of more than 38 digits is replicated as text.
  return isWidening(from, to) || (from.kind === "decimal" && to.kind === "string");
}
