/** The JavaScript types of a schema's rows, by the rules of the manual's page on types. */
import type {
  ParsedArray,
  ParsedField,
  ParsedMap,
  ParsedStruct,
  ParseSchema,
} from "./ddl-types.js";

export type LooseRow = Record<string, unknown>;

/**
 * A row as a scan gives it. A schema that is not a literal gives `Record<string, unknown>`.
 *
 * @example
 * ```ts
 * type Order = RowOf<"id long not null, price decimal(9,2)">; // { id: bigint; price: string | null }
 * ```
 */
export type RowOf<Ddl extends string> = Read<ParseSchema<Ddl>, "string", LooseRow>;

/**
 * A row as an append takes it. A column may be left out if it is nullable, has a default or is
 * generated.
 *
 * @example
 * ```ts
 * const order: NewRowOf<"id long not null, price decimal(9,2)"> = { id: 1 };
 * ```
 */
export type NewRowOf<Ddl extends string> = Written<ParseSchema<Ddl>, false, LooseRow>;

type Names<Name extends string, Read, Written = Read> = Record<Name, [Read, Written]>;
type Epoch = number | bigint;
type ZonedName = "timestamp" | "timestamp_ltz" | "timestamptz" | "timestamptz_ns";

/** For each name of a type, what a read gives and what a write takes. */
interface Scalars
  extends
    Names<"boolean" | "bool", boolean>,
    Names<"byte" | "tinyint" | "short" | "smallint" | "integer" | "int", number, number | bigint>,
    Names<"long" | "bigint", bigint, bigint | number | string>,
    Names<"float" | "real" | "double", number, number | bigint | "NaN" | `${"" | "-"}Infinity`>,
    Names<"decimal" | "dec" | "numeric", string, string | number | bigint>,
    Names<"string" | "text" | "varchar" | "char" | "character" | "time", string>,
    Names<"binary" | "fixed" | "geometry" | "geography", Uint8Array, Uint8Array | string>,
    Names<"uuid", string, string | Uint8Array>,
    Names<"date", string, string | Date>,
    Names<ZonedName, string, string | Date | Epoch>,
    Names<"timestamp_ntz" | "timestamp_ns", string, string | Epoch>,
    Names<"void" | "unknown", null> {}

/** Makes an editor show an object's members, and not the types that computed them. */
export type Flat<Members> = { [Name in keyof Members]: Members[Name] } & {};

/** The value that a read gives for a parsed type. A variant is `unknown`. */
export type Read<Type, Timestamps, Otherwise = unknown> = Type extends keyof Scalars
  ? Type extends ZonedName
    ? Timestamps extends "date"
      ? Date
      : string
    : Scalars[Type][0]
  : Type extends ParsedStruct<infer Fields extends ParsedField>
    ? { [Field in Fields as Field["name"]]: Read<Field["type"], Timestamps> | Field["null"] }
    : Type extends ParsedArray<infer Element, infer Null>
      ? (Read<Element, Timestamps> | Null)[]
      : Type extends ParsedMap<infer Key, infer Value, infer Null>
        ? Map<Read<Key, Timestamps>, Read<Value, Timestamps> | Null>
        : Otherwise;

/** The values that a write takes for a parsed type. If `IsOpen`, structs may have further keys. */
export type Written<Type, IsOpen, Otherwise = unknown> = Type extends keyof Scalars
  ? Scalars[Type][1]
  : Type extends ParsedStruct<infer Fields extends ParsedField>
    ? Opened<WrittenStruct<Fields, IsOpen>, IsOpen>
    : Type extends ParsedArray<infer Element, infer Null>
      ? WrittenArray<Written<Element, IsOpen> | Null>
      : Type extends ParsedMap<infer Key, infer Value, infer Null>
        ? WrittenMap<Written<Key, IsOpen>, Written<Value, IsOpen> | Null>
        : Otherwise;

/** The first member takes interfaces, which have no index signature. */
export type Opened<Row, IsOpen> = IsOpen extends true ? Row | (Row & LooseRow) : Row;

type RequiredField = ParsedField<string, unknown, never, false>;

type WrittenStruct<Fields extends ParsedField, IsOpen> = Flat<
  {
    [Field in Fields as Field extends RequiredField ? Field["name"] : never]: Written<
      Field["type"],
      IsOpen
    >;
  } & {
    [Field in Fields as Field extends RequiredField ? never : Field["name"]]?:
      Written<Field["type"], IsOpen> | Field["null"] | undefined;
  }
>;

type WrittenArray<Element> =
  readonly Element[] | (number extends Element ? NodeJS.TypedArray : never);

type WrittenMap<Key, Value> =
  | ReadonlyMap<Key, Value>
  | readonly (readonly [Key, Value])[]
  | (string extends Key ? Readonly<Record<string, Value>> : never);
