/** Resolves the names of columns and struct fields, and subscripts. */
import { field, INTEGER } from "../../schema/data-types.js";
import { findField, pathToString, requireField } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { constantOf, literal, type BoundExpression } from "../bound.js";
import { invalid } from "../errors.js";
import { typeName } from "../intervals.js";
import { call } from "./nodes.js";

export interface Scope {
  readonly fields: Schema;
  /**
   * Maps each table alias to the top-level struct that holds that table's columns, as in a merge.
   */
  readonly relations?: Readonly<Record<string, string>>;
}

const columnsOf = ({ type }: Field): Schema => (type.kind === "struct" ? type.fields : []);

function column(found: Field, relation?: Field): BoundExpression {
  return {
    kind: "column",
    type: found.type,
    path: relation ? [relation.name, found.name] : [found.name],
  };
}

function relationsOf({ fields, relations = {} }: Scope): Field[] {
  return [...new Set(Object.values(relations))].map((name) => requireField(fields, name));
}

export function hasColumn(scope: Scope, name: string): boolean {
  const schemas = scope.relations ? relationsOf(scope).map(columnsOf) : [scope.fields];
  return schemas.some((fields) => findField(fields, name));
}

/** Resolves the column at the start of a dotted name. Also returns how many parts it used. */
export function resolveColumn(
  scope: Scope,
  [first, second]: readonly string[],
): [BoundExpression, number] {
  if (!scope.relations) return [column(requireField(scope.fields, first)), 1];
  const aliases = Object.entries(scope.relations);
  const named = aliases.find(([alias]) => alias.toLowerCase() === first.toLowerCase());
  if (named && second !== undefined) {
    const relation = requireField(scope.fields, named[1]);
    if (findField(columnsOf(relation), second) || !hasColumn(scope, first)) {
      return [column(requireField(columnsOf(relation), second, [first]), relation), 2];
    }
  }
  const relations = relationsOf(scope);
  const owners = relations.filter((relation) => findField(columnsOf(relation), first));
  if (owners.length > 1) {
    const choices = owners.map(({ name }) =>
      pathToString([aliases.find(([, to]) => to === name)![0], first]),
    );
    throw invalid(`${pathToString([first])} is ambiguous. Write ${choices.join(" or ")}.`);
  }
  const names = new Set(relations.flatMap(columnsOf).map(({ name }) => name));
  const visible =
    owners.length > 0 ? columnsOf(owners[0]) : [...names].map((name) => field(name, INTEGER));
  return [column(requireField(visible, first), owners[0]), 1];
}

/** `base[key]`, and `base.key` with the key as a string. */
export function subscript(base: BoundExpression, key: BoundExpression): BoundExpression {
  const name = constantOf(key);
  const { type } = base;
  const holder = type.kind === "array" ? type.element.type : type;
  if (holder.kind === "struct" && typeof name === "string") {
    const found = requireField(holder.fields, name, base.kind === "column" ? base.path : []);
    if (base.kind === "column" && type.kind === "struct") {
      return { ...base, type: found.type, path: [...base.path, found.name] };
    }
    return call("pick field", [base, literal(INTEGER, holder.fields.indexOf(found))]);
  }
  if (type.kind === "array" || type.kind === "map") return call("[]", [base, key]);
  throw invalid(`A value of type ${typeName(type)} has no fields or elements to pick from.`);
}
