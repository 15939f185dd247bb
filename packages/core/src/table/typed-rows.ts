/**
 * The row types of a table's methods. A table is typed by `Ddl`, its schema as a string literal.
 * Where that is only `string`, its rows are `Row` as the user declared it.
 *
 * `Ddl` is only ever tested through `ParseSchema<Ddl> extends …`. That lets the compiler see that a
 * typed table can be passed where a plain `Table` is wanted.
 */
import type { WriteInput } from "../engine/write-input.js";
import type { SqlExpression } from "../expression/sql.js";
import type { ParsedField, ParsedStruct, ParseSchema } from "../schema/ddl-types.js";
import type { Flat, LooseRow, Opened, Read, RowOf, Written } from "../schema/row-types.js";

/** The row type of a new handle. A `Row` that the user declared comes before the schema. */
export type RowFor<Row, Ddl extends string> = IfTyped<
  Ddl,
  LooseRow extends Row ? RowOf<Ddl> : Row,
  Row
>;

/** Intersected with a method's options, this makes `Name` the options that a call gives. */
export type Giving<Name extends PropertyKey> = { [Key in Name]?: unknown };

type Gives<Name, Wanted> = [Extract<Name, Wanted>] extends [never] ? false : true;

type IfTyped<Ddl extends string, Typed, Otherwise> =
  ParseSchema<Ddl> extends undefined ? Otherwise : Typed;

/** The options of a read that shape its rows. */
export interface Shaping<Column, Timestamps, HasLineage = never> {
  columns?: readonly Column[];
  timestamps?: Timestamps;
  lineage?: HasLineage;
}

export type TimestampsAs = "string" | "date";

/** A row of the change feed. */
export type SelectedRow<Row, Ddl extends string, Column extends string, Timestamps> =
  ParseSchema<Ddl> extends infer Struct extends object ? Selected<Struct, Column, Timestamps> : Row;

/** A row of a scan. `Result` is its type argument, which is `Row` unless the user gives another. */
export type ScannedRow<
  Result,
  Row,
  Ddl extends string,
  Column extends string,
  Timestamps,
  HasLineage,
> =
  ParseSchema<Ddl> extends infer Struct extends object
    ? [Result, Row] extends [Row, Result]
      ? WithLineage<Selected<Struct, Column, Timestamps>, Timestamps, HasLineage>
      : Result
    : Result;

type Selected<Struct, Column extends string, Timestamps> = [Column] extends [never]
  ? Read<Struct, Timestamps>
  : string extends Column
    ? Partial<Read<Struct, Timestamps>> & LooseRow
    : Read<ParsedStruct<FieldAt<Struct, Column>>, Timestamps>;

/** A column that the schema lacks is `unknown`, since `alter` may have added it. */
type FieldAt<Struct, Path extends string> = Path extends unknown
  ? [Named<Struct, Path>] extends [never]
    ? Path extends `${infer Name}.${infer Rest}`
      ? Below<Named<Struct, Name>, Rest, Path>
      : ParsedField<Path>
    : Named<Struct, Path>
  : never;

type Below<Parent, Rest extends string, Path> = [Parent] extends [never]
  ? ParsedField<Path>
  : Parent extends ParsedField<infer Name extends string, infer Struct>
    ? FieldAt<Struct, Rest> extends ParsedField<infer Inner extends string, infer Type>
      ? ParsedField<`${Name}.${Inner}`, Type>
      : never
    : never;

/** Names match without regard to case, and may be in backticks. */
type Named<Struct, Name extends string> = ByLowerName<Struct>[keyof ByLowerName<Struct> &
  Lowercase<Name extends `\`${infer Unquoted}\`` ? Unquoted : Name>];

type ByLowerName<Struct> =
  Struct extends ParsedStruct<infer Fields extends ParsedField>
    ? { [Field in Fields as Lowercase<Field["name"]>]: Field }
    : Record<never, never>;

type WithLineage<Row, Timestamps, HasLineage> = HasLineage extends true
  ? Flat<Row & Read<ParseSchema<LineageColumns>, Timestamps>>
  : Row;

type LineageColumns = "_commit_version long, _commit_timestamp timestamp, _commit_user string";

/** A row of an append or an overwrite. */
export type AppendedRow<Ddl extends string, Option, Otherwise> = Written<
  ParseSchema<Ddl>,
  Gives<Option, "mergeSchema">,
  Otherwise
>;

/** A row of an upsert needs only its key. `deleteWhen` may test columns that the table lacks. */
export type UpsertedRow<Ddl extends string, Key extends string, Option> =
  ParseSchema<Ddl> extends infer Struct extends object
    ? Opened<
        SomeColumns<
          Struct,
          Gives<Option, "mergeSchema">,
          Gives<Option, "deleteWhen"> extends true ? null : never
        > &
          (string extends Key ? unknown : Record<FieldName<FieldAt<Struct, Key>>, unknown>),
        Gives<Option, "mergeSchema" | "deleteWhen">
      >
    : object;

type FieldName<Field> = Field extends ParsedField<infer Name extends string> ? Name : never;

type SomeColumns<Struct, IsOpen, Also> =
  Struct extends ParsedStruct<infer Fields extends ParsedField>
    ? {
        [Field in Fields as Field["name"]]?:
          Written<Field["type"], IsOpen> | Field["null"] | Also | undefined;
      }
    : never;

/** The `set` of an update. A key may also be a path into a struct, or a name in backticks. */
export type AssignedRow<Ddl extends string> = IfTyped<
  Ddl,
  SomeColumns<ParseSchema<Ddl>, false, SqlExpression> &
    Record<`${string}.${string}` | `\`${string}`, unknown>,
  LooseRow
>;

/** A row of a buffered writer. With a rescue column, any object will do. With a key, it is upserted. */
export type WriterRow<Row, Ddl extends string, Key extends string, Option> =
  Gives<Option, "rescueColumn"> extends true
    ? object
    : Gives<Option, "on"> extends true
      ? UpsertedRow<Ddl, Key, Option>
      : AppendedRow<Ddl, Option, Row>;

/** What a write takes: rows of type `Row`, or `Input` if its rows are untyped. */
export type RowsOf<Row, Input> = WriteInput<Row> | IfUntyped<Input>;

/** Rows that are typed only as objects, as an untyped table's are, are checked at run time alone. */
export type IfUntyped<Input> = IsUntyped<ItemOf<ItemOf<Input>>> extends true ? Input : never;

type ItemOf<Input> = Input extends Iterable<infer Item> | AsyncIterable<infer Item> ? Item : Input;

/** `object` has no keys and holds no string. An empty literal, `{}`, has no keys but holds one. */
type IsUntyped<Row> = string extends keyof Row
  ? true
  : [Row, keyof Row] extends [object, never]
    ? string extends Row
      ? false
      : true
    : false;
