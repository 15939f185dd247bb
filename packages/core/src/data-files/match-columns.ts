/**
 * Matches a table's fields with the columns of a data file, in any file format.
 *
 * A file keeps the schema that it was written with, while the table's schema moves on. So each
 * wanted field, at every depth, is resolved in this order:
 *
 * 1. A constant that overrides the file, such as a Delta partition value, wins.
 * 2. Otherwise the stored column is found by field id or by name. Where ids are used and the file
 *    has none, Iceberg's name mapping is tried.
 * 3. A field that the file lacks takes its constant, or else its initial default, or else null.
 * 4. A stored primitive may have an older, narrower type, and `promote` converts its values.
 */
import { VarveError } from "#errors";
import { checkText } from "../columns/arrow/checks.js";
import type { Column, Scalar } from "../columns/column.js";
import { convertColumn } from "../columns/convert.js";
import { defaultScalar } from "../columns/default-values.js";
import { VARIANT_PARTS } from "../columns/variant/encoding.js";
import { childFields, isIntegral, isNested, sameType } from "../schema/data-types.js";
import { walkFields } from "../schema/lookup.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType, Field, FieldPath, Schema } from "../schema/types.js";
import { unsupported } from "./file-errors.js";

const BYTES = ["string", "binary", "fixed", "uuid"];
const TIMESTAMPS = ["timestamp", "timestamp_ntz", "timestamp_ns", "timestamptz_ns"];

/** A value that a file's rows take from the table's metadata. */
export interface FileConstant {
  readonly path: FieldPath;
  readonly value: Scalar;
  /** Whether it holds even if the file stores that column. */
  readonly overrides: boolean;
}

export interface MatchOptions {
  readonly matchBy: "name" | "id";
  readonly constants?: readonly FileConstant[];
  /** Refuses timestamps with nanoseconds. By default they are cut to microseconds, as in Spark. */
  readonly exactTimes?: boolean;
}

/** A node of a file's schema. A format extends it with whatever it needs to find the values. */
export interface FileColumn<Self> {
  readonly field: Field;
  /** A struct's or variant's members, an array's element, or a map's key and value. */
  readonly children: readonly Self[];
  /** The name of the stored type, if Varve cannot read it. Only a read of this column fails. */
  readonly unsupported?: string;
}

/** Where the values of one wanted field come from. `type` is the wanted type. */
export type ColumnMatch<Stored> = { readonly type: DataType; readonly path: FieldPath } & (
  | { readonly kind: "constant"; readonly value: Scalar }
  | { readonly kind: "primitive" | "shredded-variant"; readonly stored: Stored }
  | { readonly kind: "nested"; readonly stored: Stored; readonly children: ColumnMatch<Stored>[] }
);

/**
 * Returns a match for each of `fields`. `parent` is their path, if they are not top-level columns.
 *
 * @throws SCHEMA_MISMATCH if a field matches several columns, or one of an incompatible type.
 */
export function matchColumns<Stored extends FileColumn<Stored>>(
  fields: Schema,
  stored: readonly Stored[],
  options: MatchOptions,
  parent: FieldPath = [],
): ColumnMatch<Stored>[] {
  if (options.matchBy === "id") requireIds(fields, stored);
  return new ColumnMatcher<Stored>(options).members(fields, stored, parent);
}

/** Converts decoded values to the type of their match. A value that does not fit is an error. */
export function promote(column: Column, type: DataType, name: string): Column {
  if (column.layout === "bytes" && type.kind === "string" && column.type.kind !== "uuid") {
    return checkText({ ...column, type }, name);
  }
  return sameType(column.type, type) ? column : convertColumn(column, type, { name });
}

function canPromote(stored: DataType, wanted: DataType): boolean {
  const [from, to] = [stored.kind, wanted.kind];
  if (from === to || (BYTES.includes(from) && BYTES.includes(to))) return true;
  if (isIntegral(stored)) return isIntegral(wanted) || to === "double" || to === "decimal";
  if (from === "decimal") return isIntegral(wanted);
  if (from === "float") return to === "double";
  return (from === "date" || TIMESTAMPS.includes(from)) && TIMESTAMPS.includes(to);
}

class ColumnMatcher<Stored extends FileColumn<Stored>> {
  constructor(private readonly options: MatchOptions) {}

  members(fields: Schema, stored: readonly Stored[], parent: FieldPath): ColumnMatch<Stored>[] {
    const find = columnFinder(stored, this.options.matchBy);
    return fields.map((field) => this.#match(field, find(field), [...parent, field.name]));
  }

  #match(field: Field, stored: Stored | undefined, path: FieldPath): ColumnMatch<Stored> {
    const { type } = field;
    const constant = (value: Scalar) => ({ kind: "constant" as const, type, path, value });
    const given = this.#constantAt(path);
    if (given?.overrides) return constant(given.value);
    if (!stored || !holdsValues(stored)) {
      const fallback = given ? null : defaultScalar(field.initialDefault, type);
      return constant(this.#missingValue(type, path) ?? fallback);
    }
    const storedType = stored.field.type;
    if (type.kind === "void" || storedType.kind === "void") return constant(null);
    const column = path.join(".");
    if (stored.unsupported) {
      const message = `Column ${JSON.stringify(column)} is ${stored.unsupported}, which Varve cannot read.`;
      throw unsupported(stored.unsupported, message);
    }
    if (isPrimitive(storedType) && canPromote(storedType, type)) {
      return { kind: "primitive", type, path, stored };
    }
    if (type.kind === "variant" && isShredded(stored)) {
      return { kind: "shredded-variant", type, path, stored };
    }
    const children = this.#children(type, stored, path);
    if (children) return { kind: "nested", type, path, stored, children };
    const message = `Column ${JSON.stringify(column)} is stored as ${typeToString(storedType)}, which cannot be read as ${typeToString(type)}.`;
    throw new VarveError("SCHEMA_MISMATCH", message, { details: { column } });
  }

  /** Returns undefined if the stored column does not have the shape of `type`. */
  #children(type: DataType, { field, children }: Stored, path: FieldPath) {
    const hasMembers = field.type.kind === "struct" || field.type.kind === "variant";
    if (type.kind === "struct" && hasMembers) return this.members(type.fields, children, path);
    if (type.kind === "variant" && hasMembers) {
      const parts = this.members(VARIANT_PARTS, children, path);
      return parts.every(({ kind }) => kind !== "constant") ? parts : undefined;
    }
    if (!isNested(type) || type.kind !== field.type.kind) return undefined;
    return childFields(type).map((child, i) =>
      this.#match(child, children[i], [...path, child.name]),
    );
  }

  #constantAt(path: FieldPath): FileConstant | undefined {
    return this.options.constants?.find(
      (given) => given.path.length === path.length && given.path.every((n, i) => n === path[i]),
    );
  }

  /** A struct that the file lacks is null, unless a partition gives one of its fields a value. */
  #missingValue(type: DataType, path: FieldPath, onlyOverrides = false): Scalar {
    const given = this.#constantAt(path);
    if (given) return given.overrides || !onlyOverrides ? given.value : null;
    if (type.kind !== "struct" || !this.options.constants?.length) return null;
    const values = type.fields.map((child) =>
      this.#missingValue(child.type, [...path, child.name], true),
    );
    return values.some((value) => value !== null) ? values : null;
  }
}

/** Finds a field among sibling columns. An exact name is preferred to one in another case. */
function columnFinder<Stored extends FileColumn<Stored>>(
  stored: readonly Stored[],
  matchBy: MatchOptions["matchBy"],
) {
  const named = lazyIndex(stored, ({ name }) => name);
  const inAnyCase = lazyIndex(stored, ({ name }) => name.toLowerCase());
  const withId = lazyIndex(stored, ({ id }) => id);
  const matches = (field: Field): Stored[] | undefined => {
    if (matchBy === "name" || field.id === undefined) {
      const name = field.physicalName ?? field.name;
      return named(name) ?? inAnyCase(name.toLowerCase());
    }
    const mapped = field.mappedNames?.map(named);
    return withId(field.id) ?? mapped?.find((each) => each && each[0].field.id === undefined);
  };
  return (field: Field): Stored | undefined => {
    const [found, another] = matches(field) ?? [];
    if (!another) return found;
    const message = `Column ${JSON.stringify(field.name)} matches more than one of the file's columns.`;
    throw new VarveError("SCHEMA_MISMATCH", message, { details: { column: field.name } });
  };
}

/** Groups columns by a key on the first look-up, since most reads use only one of the indexes. */
function lazyIndex<Stored extends { field: Field }, Key>(
  stored: readonly Stored[],
  keyOf: (field: Field) => Key,
) {
  const index = new Map<Key, Stored[]>();
  return (key: Key): Stored[] | undefined => {
    for (const each of index.size === 0 ? stored : []) {
      const own = keyOf(each.field);
      if (!index.get(own)?.push(each)) index.set(own, [each]);
    }
    return index.get(key);
  };
}

/** Without ids or a name mapping, a column that is plainly in the file would be read as nulls. */
function requireIds(fields: Schema, stored: readonly { field: Field }[]): void {
  const own = stored.map(({ field }) => field);
  if (hasFieldIds(own)) return;
  if ([...walkFields(fields)].some(({ field }) => field.mappedNames)) return;
  const names = new Set(own.map(({ name }) => name));
  const lost = fields.find((f) => f.id !== undefined && names.has(f.physicalName ?? f.name));
  if (!lost) return;
  throw new VarveError(
    "SCHEMA_MISMATCH",
    `The table finds column ${JSON.stringify(lost.name)} by its field id, and the file has no ids. Rewrite the file, or give an Iceberg table a name mapping.`,
    { details: { column: lost.name } },
  );
}

function hasFieldIds(fields: Schema): boolean {
  return fields.some(({ id, type }) => id !== undefined || hasFieldIds(childFields(type)));
}

function isPrimitive(type: DataType): boolean {
  return !isNested(type) && type.kind !== "variant";
}

/** A struct without members stores nothing, not even its nulls. */
function holdsValues<Stored extends FileColumn<Stored>>({ field, children }: Stored): boolean {
  return isPrimitive(field.type) || children.some(holdsValues);
}

function isShredded<Stored extends FileColumn<Stored>>({ children }: Stored): boolean {
  return ["metadata", "typed_value"].every((name) =>
    children.some(({ field }) => field.name === name),
  );
}
