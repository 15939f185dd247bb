import { VarveError } from "#errors";
import type { Transaction } from "../engine/transaction.js";
import { checkText } from "../runtime/options.js";
import { resolveColumn } from "../schema/column-path.js";
import { isNested, sameType } from "../schema/data-types.js";
import { addField, dropField, renameField, updateField } from "../schema/evolve.js";
import { parsePath, pathToString } from "../schema/lookup.js";
import { parseSchema, parseType, typeToString } from "../schema/type-text.js";
import type { FieldPath } from "../schema/types.js";
import { refuseIfRuleReads } from "./definition-rules.js";

const PATH_AND_REST = /^\s*((?:`[^`]*`|[^\s`:])+)[\s:]+(\S.*)$/s;
const PARTITION_TERM = /^(\w+\((?:\d+,\s*)?)(.*)\)$/s;

function splitDefinition(text: string): [name: string, rest: string] {
  const [, name, rest] = PATH_AND_REST.exec(String(text)) ?? [];
  if (name !== undefined) return [name, rest];
  throw new VarveError(
    "INVALID_SCHEMA",
    `${JSON.stringify(text)} is not a column and a type. Write it like "amount decimal(12,2)".`,
  );
}

export function addColumn(transaction: Transaction, text: string): void {
  const [name, rest] = splitDefinition(text);
  const path = parsePath(name);
  const [field, ...others] = parseSchema(`${pathToString(path.slice(-1))} ${rest}`);
  const fillsOldRows = field.default !== undefined && transaction.state.capabilities.fieldDefaults;
  const problem =
    (others.length > 0 && "give each new column on its own") ||
    (!field.nullable &&
      !fillsOldRows &&
      "the rows that are there have no value for it, so it cannot be NOT NULL") ||
    (field.default !== undefined &&
      !fillsOldRows &&
      "the rows that are there would not get its default. Add it, then set the default") ||
    ((field.generated !== undefined || field.identity) &&
      "generated and identity columns can only be made with the table");
  if (problem) throw new VarveError("INVALID_SCHEMA", `Cannot add ${name}: ${problem}.`);
  const { schema } = transaction.state.definition;
  transaction.redefine({ schema: addField(schema, path.slice(0, -1), field) });
}

export function dropColumn(transaction: Transaction, name: string): void {
  const { state } = transaction;
  const { schema, partitionBy } = state.definition;
  const { path } = resolveColumn(schema, name);
  refuseIfRuleReads(state, path, "drop");
  if (partitionBy.some((term) => renamedTerm(term, path, "") !== term)) {
    throw new VarveError(
      "INVALID_SCHEMA",
      `Cannot drop ${pathToString(path)}, because the table is partitioned by it.`,
    );
  }
  requireColumnMapping(transaction, "drop");
  transaction.redefine({ schema: dropField(schema, path) });
}

export function renameColumn(transaction: Transaction, name: string, newName: string): void {
  checkText(`The new name of ${name}`, newName ?? null);
  const { state } = transaction;
  const { schema, partitionBy } = state.definition;
  const { path, field } = resolveColumn(schema, name);
  if (field.name === newName) return;
  refuseIfRuleReads(state, path, "rename");
  requireColumnMapping(transaction, "rename");
  transaction.redefine({
    schema: renameField(schema, path, newName),
    partitionBy: partitionBy.map((term) => renamedTerm(term, path, newName)),
  });
}

export function widenColumn(transaction: Transaction, text: string): void {
  const [name, typeText] = splitDefinition(text);
  const { state } = transaction;
  const { schema } = state.definition;
  const { path, field } = resolveColumn(schema, name);
  const type = parseType(typeText);
  if (sameType(field.type, type)) return;
  if (isNested(field.type) || (isNested(type) && field.type.kind !== "void")) {
    throw new VarveError(
      "INVALID_SCHEMA",
      `Cannot change ${name} from ${typeToString(field.type)} to ${typeToString(type)}. Widen a nested field by its path, such as a.b or a.element.`,
    );
  }
  refuseIfRuleReads(state, path, "change the type of");
  transaction.redefine({ schema: updateField(schema, path, (old) => ({ ...old, type })) });
}

function requireColumnMapping({ state }: Transaction, verb: string): void {
  if (state.capabilities.columnMapping) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `To ${verb} a column, the table needs column mapping, which old readers lack. Turn it on with the property delta.columnMapping.mode=name, in the same alter if you like.`,
  );
}

/** A partition term, such as `day` or `bucket(16, id)`, once the field at `path` has another name. */
function renamedTerm(term: string, path: FieldPath, name: string): string {
  const newPath = path.with(-1, name);
  if (path.length === 1 && term === path[0])
    return /[.`(]/.test(name) ? pathToString(newPath) : name;
  const [, transform = "", source = term] = PARTITION_TERM.exec(term) ?? [];
  const old = pathToString(path);
  if (source !== old && !source.startsWith(`${old}.`)) return term;
  return `${transform}${pathToString(newPath)}${source.slice(old.length)}${transform && ")"}`;
}
