/** Options for a new table may be repeated for one that exists, but are never silently ignored. */
import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { scalarComparator } from "../columns/compare.js";
import { defaultScalar } from "../columns/default-values.js";
import { bindAssignment } from "../expression/bind.js";
import { constantOf } from "../expression/bound.js";
import { storedText } from "../expression/sql.js";
import type { TableState } from "../format/table-state.js";
import { constraintName } from "../operations/constraints.js";
import { INTEGER, isOrderable, sameType } from "../schema/data-types.js";
import { findField, mapFields } from "../schema/lookup.js";
import { parseSchema, schemaToString } from "../schema/type-text.js";
import type { Field, Schema } from "../schema/types.js";
import type { NewTableOptions } from "./create-table.js";
import { withFormatVersion, type FormatName } from "./formats.js";

export type StatedDefinition = Pick<
  NewTableOptions,
  | "schema"
  | "partitionBy"
  | "sortBy"
  | "clusterBy"
  | "properties"
  | "constraints"
  | "format"
  | "formatVersion"
  | "mergeSchema"
>;

function differs(fact: string, option: string): VarveError {
  return new VarveError(
    "SCHEMA_MISMATCH",
    `The table exists, and ${fact}. Alter the table, or leave that out of ${option}. Nothing was written.`,
  );
}

const ORDERS = [
  ["sortBy", "sorted", "--sort-by"],
  ["clusterBy", "clustered", "--cluster-by"],
] as const;

const withoutSpaces = (sql: string) => sql.replace(/[\s`]/g, "");

/** Whatever is stated must hold. The table may have more columns, properties and constraints. */
export function checkStated(state: TableState, format: FormatName, stated: StatedDefinition): void {
  const { schema, partitionBy, constraints } = state.definition;
  if (stated.format !== undefined && stated.format !== format) {
    throw differs(`its format is ${format}`, "format (--table-format)");
  }
  if (stated.schema !== undefined) {
    const fields = typeof stated.schema === "string" ? parseSchema(stated.schema) : stated.schema;
    const absent = !stated.mergeSchema && fields.find(({ name }) => !findField(schema, name));
    if (absent) throw differs(`has no column "${absent.name}"`, "schema (--schema)");
    checkStatedColumns(schema, fields);
  }
  const terms = (list: readonly string[]) => withoutSpaces(list.join()).toLowerCase();
  if (stated.partitionBy && terms(stated.partitionBy) !== terms(partitionBy)) {
    const fact = `is partitioned by ${partitionBy.join(", ") || "nothing"}`;
    throw differs(fact, "partitionBy (--partition-by)");
  }
  for (const [name, verb, flag] of ORDERS) {
    if (hasOrder(state, name, stated[name])) continue;
    throw differs(
      `is ${verb} by ${state.definition[name]?.join(", ") ?? "nothing"}`,
      `${name} (${flag})`,
    );
  }
  for (const [key, value] of Object.entries(withFormatVersion(format, stated))) {
    if (hasProperty(state, key, value)) continue;
    throw differs(`does not have ${key}=${value}`, "properties (--property)");
  }
  for (const [name, sql] of Object.entries(stated.constraints ?? {})) {
    const held = constraints[constraintName(name)] ?? "";
    if (withoutSpaces(held) === withoutSpaces(storedText(sql))) continue;
    throw differs(`has no constraint ${name} with that condition`, "constraints (--constraint)");
  }
}

/** Checks those of the `stated` columns that the table has. */
export function checkStatedColumns(schema: Schema, stated: Schema): void {
  for (const field of stated) {
    const held = findField(schema, field.name);
    if (!held || fits(held, field)) continue;
    const fact = `has the column ${schemaToString([held])}, not ${schemaToString([field])}`;
    throw differs(fact, "schema (--schema)");
  }
}

function fits(held: Field, stated: Field): boolean {
  // Iceberg stores a byte or a short as an int.
  const [widened] = mapFields([stated], (field) =>
    field.type.kind === "byte" || field.type.kind === "short" ? { ...field, type: INTEGER } : field,
  );
  return (
    (sameType(held.type, stated.type) || sameType(held.type, widened.type)) &&
    (stated.nullable || !held.nullable) &&
    (!stated.identity || held.identity !== undefined) &&
    (["default", "generated"] as const).every(
      (rule) =>
        stated[rule] === undefined ||
        withoutSpaces(stated[rule]) === withoutSpaces(held[rule] ?? "") ||
        (rule === "default" && isStoredDefault(held, stated[rule])),
    )
  );
}

/** Iceberg keeps a default's value, and not the text that it was given as. */
function isStoredDefault(held: Field, sql: string): boolean {
  if (!held.writeDefault || !isOrderable(held.type)) return false;
  const value = constantOf(bindAssignment(sql, [], held));
  return (
    value !== undefined &&
    scalarComparator(held.type)(value, defaultScalar(held.writeDefault, held.type)) === 0
  );
}

/** An order has several spellings, such as `id` and `ID asc`, so the format gives its own. */
function hasOrder(
  state: TableState,
  name: "sortBy" | "clusterBy",
  terms?: readonly string[],
): boolean {
  if (!terms) return true;
  const { definition } = state.evolve({ ...state.definition, [name]: terms });
  return isDeepStrictEqual(definition[name], state.definition[name]);
}

/** Some properties, such as a feature or the format version, act on the table and are not stored. */
function hasProperty(state: TableState, key: string, value: string): boolean {
  const { definition } = state;
  if (Object.hasOwn(definition.properties, key)) {
    const held = definition.properties[key];
    return (
      held === value ||
      (/^(?:true|false)$/i.test(held) && held.toLowerCase() === value.toLowerCase())
    );
  }
  const [without, withIt] = [{}, { [key]: value }].map((more) => {
    const draft = state.evolve({
      ...definition,
      properties: { ...definition.properties, ...more },
    });
    return [draft.definition.properties, draft.details];
  });
  return isDeepStrictEqual(without, withIt);
}
