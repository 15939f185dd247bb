import { isDeepStrictEqual } from "node:util";
import { VarveError } from "#errors";
import { rowCheck } from "../engine/row-checks.js";
import type { Operation } from "../engine/run-transaction.js";
import type { Transaction } from "../engine/transaction.js";
import { quoteName, storedText, type ExpressionInput } from "../expression/sql.js";
import { asArray, checkChoice, checkNames, checkText } from "../runtime/options.js";
import { resolveColumn, resolveStructPath } from "../schema/column-path.js";
import { updateField } from "../schema/evolve.js";
import { pathToString } from "../schema/lookup.js";
import type { Field } from "../schema/types.js";
import { addColumn, dropColumn, renameColumn, widenColumn } from "./alter-columns.js";
import { checkExistingRows } from "./constraints.js";
import { checkByName, checkDefinition } from "./definition-rules.js";

/** Applied in the order listed, in one commit. A nested field is named by its path: `address.city`. */
export interface Alteration {
  /** Upgrades an Iceberg table in place. It cannot be undone, and older engines may not read V3. */
  formatVersion?: 1 | 2 | 3;
  /** `null` unsets a property. */
  properties?: Readonly<Record<string, string | null>>;
  dropColumns?: string | readonly string[];
  /** New names by old name. */
  renameColumns?: Readonly<Record<string, string>>;
  /** Each is one definition, such as `note string` or `address.zip int`. */
  addColumns?: string | readonly string[];
  /** Each is a column and its wider type, such as `id long`. */
  widenColumns?: string | readonly string[];
  /** `false` sets NOT NULL, after checking the rows that are there. */
  nullable?: Readonly<Record<string, boolean>>;
  /** SQL for the value that later writes get when they leave the column out. `null` drops it. */
  defaults?: Readonly<Record<string, ExpressionInput | null>>;
  comments?: Readonly<Record<string, string | null>>;
  /** How new files are partitioned. Old ones stay as they are, which only Iceberg allows. */
  partitionBy?: readonly string[];
  /** For Iceberg: the order of new files, and of old ones after `optimize`. `[]` removes it. */
  sortBy?: readonly string[];
  /** For Delta: the columns that `optimize` clusters by. `[]` removes them. */
  clusterBy?: readonly string[];
}

const OPERATION_NAMES: Record<keyof Alteration, string> = {
  formatVersion: "UPGRADE FORMAT",
  properties: "SET TBLPROPERTIES",
  dropColumns: "DROP COLUMNS",
  renameColumns: "RENAME COLUMN",
  addColumns: "ADD COLUMNS",
  widenColumns: "CHANGE COLUMN",
  nullable: "CHANGE COLUMN",
  defaults: "CHANGE COLUMN",
  comments: "CHANGE COLUMN",
  partitionBy: "CHANGE PARTITIONING",
  sortBy: "CHANGE SORT ORDER",
  clusterBy: "CLUSTER BY",
};

export const ALTERATIONS = Object.keys(OPERATION_NAMES) as (keyof Alteration)[];

const ORDERS = ["sortBy", "clusterBy"] as const;
const BY_NAME = ["properties", "renameColumns", "nullable", "defaults", "comments"] as const;

export function alter(alteration: Alteration): Operation {
  const given = ALTERATIONS.filter((name) => alteration[name] !== undefined);
  if (given.length === 0) {
    throw new VarveError("INVALID_ARGUMENT", `alter needs one of: ${ALTERATIONS.join(", ")}.`);
  }
  for (const name of ["partitionBy", ...ORDERS] as const) checkNames(name, alteration[name]);
  checkChoice("formatVersion", alteration.formatVersion, [1, 2, 3]);
  for (const name of BY_NAME) checkByName(name, alteration[name]);
  const defaults = Object.entries(alteration.defaults ?? {}).map(
    ([name, sql]) => [name, sql === null ? null : storedText(sql)] as const,
  );
  const plain = { ...alteration, defaults: Object.fromEntries(defaults) };
  return {
    name: OPERATION_NAMES[given.at(-1)!],
    parameters: Object.fromEntries(given.map((name) => [name, JSON.stringify(plain[name])])),
    async run(transaction) {
      await setNullability(transaction, reshape(transaction, alteration), alteration.nullable);
      for (const [name, sql] of defaults) {
        const { definition, capabilities } = transaction.state;
        if (resolveColumn(definition.schema, name).path.length > 1 && !capabilities.fieldDefaults) {
          throw new VarveError(
            "INVALID_SCHEMA",
            `${name} is nested. Only a column can have a default.`,
          );
        }
        setText(transaction, name, "default", sql);
      }
      for (const [name, text] of Object.entries(alteration.comments ?? {})) {
        setText(transaction, name, "comment", text);
      }
      if (alteration.partitionBy) repartition(transaction, alteration.partitionBy);
      for (const name of ORDERS) reorder(transaction, name, alteration[name]);
      if (defaults.length > 0) checkDefinition(transaction.state.definition);
    },
  };
}

/**
 * Returns true if the columns changed so that the base version's statistics cannot be used for
 * them.
 */
function reshape(transaction: Transaction, alteration: Alteration): boolean {
  if (alteration.formatVersion !== undefined) upgrade(transaction, alteration.formatVersion);
  if (alteration.properties) setProperties(transaction, alteration.properties);
  const { schema } = transaction.state.definition;
  for (const name of asArray(alteration.dropColumns)) dropColumn(transaction, name);
  for (const [name, newName] of Object.entries(alteration.renameColumns ?? {})) {
    renameColumn(transaction, name, newName);
  }
  for (const text of asArray(alteration.addColumns)) addColumn(transaction, text);
  for (const text of asArray(alteration.widenColumns)) widenColumn(transaction, text);
  return schema !== transaction.state.definition.schema;
}

function upgrade(transaction: Transaction, version: number): void {
  const current = transaction.state.details.formatVersion;
  if (current === undefined) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "formatVersion (--format-version) is for Iceberg tables.",
    );
  }
  if (version !== current) setProperties(transaction, { "format-version": String(version) });
}

function setProperties(transaction: Transaction, changes: Record<string, string | null>): void {
  for (const [name, value] of Object.entries(changes)) {
    if (value !== null) checkText(`The property ${name}`, value ?? null);
  }
  const { properties: before } = transaction.state.definition;
  const entries = Object.entries({ ...before, ...changes }).filter(([, value]) => value !== null);
  const properties = Object.fromEntries(entries) as Record<string, string>;
  if (!isDeepStrictEqual(properties, before)) transaction.redefine({ properties });
}

function changeField(
  transaction: Transaction,
  name: string,
  change: (field: Field) => Field,
): void {
  const { schema } = transaction.state.definition;
  const { path, field } = resolveColumn(schema, name);
  if (isDeepStrictEqual(change(field), field)) return;
  transaction.redefine({ schema: updateField(schema, path, change) });
}

function setText(
  transaction: Transaction,
  name: string,
  member: "default" | "comment",
  text: string | null,
): void {
  if (text !== null) checkText(`The ${member} of ${name}`, text ?? null);
  changeField(transaction, name, (field) => {
    const changed = { ...field, [member]: text };
    if (text === null) delete changed[member];
    return changed;
  });
}

async function setNullability(
  transaction: Transaction,
  reshaped: boolean,
  nullable: Alteration["nullable"] = {},
): Promise<void> {
  for (const [name, value] of Object.entries(nullable)) {
    checkChoice(`nullable.${name}`, value ?? null, [true, false]);
    const { schema } = transaction.state.definition;
    const { path, field } = resolveStructPath(schema, name);
    if (field.nullable && !value) {
      if (reshaped) {
        throw new VarveError(
          "INVALID_ARGUMENT",
          "Set NOT NULL in an alter of its own, after the other changes to columns.",
        );
      }
      const orParentIsNull = path.length > 1 ? ` OR ${quotedPath(path.slice(0, -1))} IS NULL` : "";
      const sql = `${quotedPath(path)} IS NOT NULL${orParentIsNull}`;
      await checkExistingRows(
        transaction,
        rowCheck("NOT NULL on", pathToString(path), sql, schema),
      );
    }
    changeField(transaction, name, (old) => ({ ...old, nullable: value }));
  }
}

const quotedPath = (path: readonly string[]): string => path.map(quoteName).join(".");

function reorder(
  transaction: Transaction,
  name: (typeof ORDERS)[number],
  terms?: readonly string[],
): void {
  if (!terms || isDeepStrictEqual(terms, transaction.state.definition[name] ?? [])) return;
  transaction.redefine({ [name]: terms });
}

function repartition(transaction: Transaction, partitionBy: readonly string[]): void {
  const { definition, capabilities } = transaction.state;
  if (isDeepStrictEqual(partitionBy, definition.partitionBy)) return;
  if (!capabilities.partitionEvolution) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      "This table's files must all be partitioned alike. To partition it anew, overwrite it with partitionBy.",
    );
  }
  transaction.redefine({ partitionBy });
}
