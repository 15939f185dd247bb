/** Finds columns by name, expands stars, and names the columns that have no alias. */
import { subscript } from "../../../expression/binding/names.js";
import { literal, type BoundExpression, type Literal } from "../../../expression/bound.js";
import { isNumber } from "../../../expression/casts/cast.js";
import { textFormatter } from "../../../expression/casts/to-text.js";
import { invalid } from "../../../expression/errors.js";
import { isList, type Syntax } from "../../../expression/syntax/tree.js";
import { STRING } from "../../../schema/data-types.js";
import { printType } from "../../../schema/ddl-printer.js";
import { pathToString } from "../../../schema/lookup.js";
import type { Item, QueryPart, Star } from "../syntax/tree.js";
import { outputOf, referenceTo, sameName, visible } from "./context.js";
import type { Found, Output, QueryColumn } from "./context.js";
import { identityOf } from "./expression-writer.js";

/** The calls that the parser makes of other syntax, which Spark prints in forms of their own. */
const REWRITTEN =
  /^(?:case|in|between|not|isnull|<>|!=|div|[ir]?like|[blr]trim|locate|date_part|named_struct|struct)$/;

function isQualifiedBy({ qualifier }: QueryColumn, parts: readonly string[]): boolean {
  const end = qualifier.slice(qualifier.length - parts.length);
  return parts.length <= qualifier.length && parts.every((part, at) => sameName(part, end[at]));
}

/** As in Spark, the longest qualifier that fits wins, so `a.b` is a table's column before a field. */
export function findColumn(
  columns: readonly QueryColumn[],
  parts: readonly string[],
): Found | undefined {
  for (let at = parts.length - 1; at >= 0; at--) {
    const qualifier = parts.slice(0, at);
    const named = (at === 0 ? visible(columns) : columns).filter(
      (column) => sameName(column.name, parts[at]) && isQualifiedBy(column, qualifier),
    );
    const exact = named.filter(({ name }) => name === parts[at]);
    const isOneTable = named.every(
      ({ qualifier }) => qualifier.join() === named[0].qualifier.join(),
    );
    // An Iceberg table can have columns that differ only in case.
    const found = isOneTable && exact.length === 1 ? exact : named;
    if (found.length === 1) return [referenceTo(found[0]), at + 1];
    if (found.length === 0) continue;
    const choices = new Set(
      found.map((column) => pathToString([...column.qualifier.slice(-1), column.name])),
    );
    const advice =
      choices.size > 1 ? `Write ${[...choices].join(" or ")}` : "Give the columns aliases";
    throw invalid(`${pathToString(parts.slice(0, at + 1))} is ambiguous. ${advice}.`);
  }
  return undefined;
}

export function expandStar(
  { qualifier, except, start }: Star,
  columns: readonly QueryColumn[],
  bind: (syntax: Syntax) => BoundExpression,
): Output[] {
  const own =
    qualifier.length > 0 ? columns.filter((c) => isQualifiedBy(c, qualifier)) : visible(columns);
  let outputs = own.map(outputOf);
  if (own.length === 0) {
    if (qualifier.length === 0) throw invalid("There are no columns for * to stand for.");
    const struct = bind({ kind: "name", parts: qualifier, start });
    if (struct.type.kind !== "struct")
      throw invalid("Only a table or a struct can come before .*.");
    outputs = struct.type.fields.map(({ name }) => ({
      name,
      value: subscript(struct, literal(STRING, name)),
    }));
  }
  for (const syntax of except) {
    const isDropped = ({ name, value }: Output) =>
      syntax.kind === "name" && syntax.parts.length === 1
        ? sameName(name, syntax.parts[0])
        : identityOf(value) === identityOf(bind(syntax));
    if (!outputs.some(isDropped))
      throw invalid("EXCEPT takes only whole columns that * stands for.");
    outputs = outputs.filter((output) => !isDropped(output));
  }
  if (outputs.length === 0) throw invalid("EXCEPT leaves no column.");
  return outputs;
}

/** The name of a column of the result: its alias, or else what Spark would call it. */
export function nameOf({ value, aliases, written }: Item): string {
  if (aliases && aliases.length > 1)
    throw invalid("Only a generator, such as explode, takes several aliases.");
  const bare = value.kind === "cast" && value.operand.kind === "name" ? value.operand : value;
  return aliases?.[0] ?? (bare.kind === "name" ? bare.parts.at(-1)! : (printed(value) ?? written));
}

/** Prints columns, constants, operators and plain calls as Spark does. */
function printed(syntax: Syntax): string | undefined {
  if (syntax.kind === "name") return syntax.parts.at(-1);
  if (syntax.kind === "value") {
    const isBare = ({ type }: Literal) =>
      isNumber(type) || ["string", "boolean", "void"].includes(type.kind);
    if (isList(syntax.value) || !isBare(syntax.value)) return undefined;
    return syntax.value.value === null
      ? "NULL"
      : textFormatter(syntax.value.type)(syntax.value.value);
  }
  if (syntax.kind === "cast") {
    const operand = printed(syntax.operand);
    const type = printType(syntax.type, "spark").toUpperCase();
    return operand && `${syntax.lenient ? "TRY_" : ""}CAST(${operand} AS ${type})`;
  }
  const node = syntax.kind === "query-part" ? (syntax.node as QueryPart) : syntax;
  if (node.kind !== "call" && node.kind !== "aggregate") return undefined;
  if (node.kind === "aggregate" && (node.over || node.filter || node.withinGroup)) return undefined;
  const args = node.args.map(printed);
  if (args.includes(undefined) || REWRITTEN.test(node.name)) return undefined;
  if (node.name === "[]") return `${args[0]}[${args[1]}]`;
  if (node.name === "||") return `concat(${args.join(", ")})`;
  if (node.name === "negative") return `(- ${args[0]})`;
  if (/^(?:\W+|and|or)$/.test(node.name)) return `(${args.join(` ${node.name.toUpperCase()} `)})`;
  return `${node.name}(${"distinct" in node && node.distinct ? "DISTINCT " : ""}${args.join(", ")})`;
}
