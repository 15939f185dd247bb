/** The order of a scan, which users write as terms such as `placed_at desc` or `region nulls last`. */
import { VarveError } from "#errors";
import type { Scalar } from "../columns/column.js";
import { scalarComparator } from "../columns/compare.js";
import type { ColumnCondition } from "../expression/statistics.js";
import type { DataFile } from "../format/data-file.js";
import { resolveStructPath } from "../schema/column-path.js";
import { isNested, isOrderable } from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import type { Field, FieldPath, Schema } from "../schema/types.js";

const TERMS = /(?:`[^`]*`|[^,])+/g;
const MODIFIERS = /^(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?$/is;

export interface OrderTerm {
  readonly path: FieldPath;
  readonly field: Field;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export function checkOrderBy(orderBy: unknown): void {
  const texts: unknown[] = orderBy === undefined ? [] : [orderBy].flat();
  if (texts.every((text) => typeof text === "string" && /[^\s,]/.test(text))) return;
  throw new VarveError("INVALID_ARGUMENT", 'orderBy takes terms such as "amount desc, id".');
}

export function bindOrder(orderBy: string | readonly string[] = [], schema: Schema): OrderTerm[] {
  return [orderBy]
    .flat()
    .flatMap((text) => (findField(schema, text) ? [text] : text.match(TERMS)!))
    .map((text) => bindTerm(text.trim(), schema));
}

function bindTerm(text: string, schema: Schema): OrderTerm {
  const [, name = text, direction, nulls] = findField(schema, text) ? [] : MODIFIERS.exec(text)!;
  const { path, field } = resolveStructPath(schema, name);
  if (!isOrderable(field.type)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `Cannot order by ${name}, which is ${typeToString(field.type)}. Use a column that holds no map or variant.`,
      { details: { column: name } },
    );
  }
  const descending = direction?.toLowerCase() === "desc";
  const nullsFirst = nulls ? nulls.toLowerCase() === "first" : !descending;
  return { path, field, descending, nullsFirst };
}

/** Holds for the values of `term` that come before `value`, and with `orEqual` for that one too. */
export function comesBefore(term: OrderTerm, value: Scalar, orEqual: boolean): ColumnCondition {
  const { path, field, descending, nullsFirst } = term;
  if (isNested(field.type)) return { kind: "opaque" };
  const test = { kind: "test", path, type: field.type, values: [] } as const;
  const operands: ColumnCondition[] = [];
  if (value !== null) {
    const operator = `${descending ? ">" : "<"}${orEqual ? "=" : ""}` as const;
    operands.push({ ...test, operator, values: [value] });
  } else if (!nullsFirst) {
    operands.push({ ...test, operator: "not-null" });
  }
  if (value === null ? orEqual : nullsFirst) operands.push({ ...test, operator: "is-null" });
  return { kind: "or", operands };
}

/** Starts with the files that are likeliest to hold the first rows. Only speed depends on this. */
export function likeliestFirst(files: readonly DataFile[], term: OrderTerm): DataFile[] {
  const { path, field, descending, nullsFirst } = term;
  const compare = scalarComparator(field.type);
  const ranked = files.map((file) => {
    const { constant, min, max, hasNulls, hasValues } = file.statistics.bounds(path) ?? {};
    const bound = constant ?? (descending ? max : min) ?? null;
    const isAllNull = constant === null || hasValues === false;
    if (isAllNull) return { file, bound: null, rank: nullsFirst ? 0 : 2 };
    return { file, bound, rank: bound === null || (nullsFirst && hasNulls) ? 0 : 1 };
  });
  ranked.sort((a, b) => a.rank - b.rank || (descending ? -1 : 1) * compare(a.bound, b.bound));
  return ranked.map(({ file }) => file);
}
