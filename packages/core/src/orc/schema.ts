/** Maps ORC's types to columns, with the attributes that Iceberg and Spark add to them. */
import { check, unsupported } from "../data-files/file-errors.js";
import type { FileColumn } from "../data-files/match-columns.js";
import * as t from "../schema/data-types.js";
import type { DataType, Field } from "../schema/types.js";
import type { Footer } from "./messages.js";

/** In the order of their numbers. */
const KINDS = [
  ...(["boolean", "byte", "short", "int", "long", "float", "double", "string", "binary"] as const),
  ...(["timestamp", "list", "map", "struct", "union", "decimal", "date"] as const),
  ...(["varchar", "char", "instant"] as const),
];

export interface OrcColumn extends FileColumn<OrcColumn> {
  /** Its number in the file, by which streams and statistics name it. */
  readonly index: number;
  readonly kind: (typeof KINDS)[number] | undefined;
  /** Whether days before 15 October 1582 are counted in the Julian calendar. */
  readonly isJulian: boolean;
}

const SIMPLE_TYPES: Partial<Record<string, DataType>> = {
  boolean: t.BOOLEAN,
  byte: t.BYTE,
  short: t.SHORT,
  int: t.INTEGER,
  float: t.FLOAT,
  double: t.DOUBLE,
  string: t.STRING,
  varchar: t.STRING,
  char: t.STRING,
  date: t.DATE,
};
const JULIAN_GREGORIAN = 1;
export const JAVA_WRITER = 0;

/** Returns the struct that holds the file's columns. */
export function rootColumn({ types, calendar, writer = JAVA_WRITER }: Footer): OrcColumn {
  const isHybrid = calendar ? calendar === JULIAN_GREGORIAN : writer === JAVA_WRITER;
  let next = 0;

  /** Types are numbered in pre-order, which rules out a cycle. */
  function column(index: number, name: string, depth: number): OrcColumn {
    check(
      index === next++ && index < types.length && depth <= t.MAX_NESTING,
      "its types form no tree",
    );
    const stored = types[index];
    const kind = KINDS.at(stored.kind ?? 0);
    const indexes = stored.children.flat();
    const names = kind === "list" ? ["element"] : kind === "map" ? ["key", "value"] : stored.names;
    check(
      kind === "union" || names.length === indexes.length,
      "a type has the wrong number of children",
    );
    const children = indexes.map((child, at) => column(child, names[at] ?? "", depth + 1));
    const attributes = new Map(stored.attributes.map(({ key, value }) => [key, value]));
    const type = typeOf(
      kind,
      stored,
      attributes,
      children.map(({ field }) => field),
    );
    const id = attributes.has("iceberg.id") ? Number(attributes.get("iceberg.id")) : undefined;
    const field = t.field(name, typeof type === "string" ? t.BINARY : type);
    return {
      index,
      kind,
      children,
      field: id === undefined ? field : { ...field, id },
      unsupported: typeof type === "string" ? type : undefined,
      // Iceberg stores its own days unchanged, whatever calendar the footer names.
      isJulian: isHybrid && id === undefined,
    };
  }

  const root = column(0, "", 0);
  if (root.kind === "struct") return root;
  throw unsupported("ORC values that are not structs", "It holds bare values, and not rows.");
}

/** Gives the name of a type that Varve cannot read in its place. */
function typeOf(
  kind: OrcColumn["kind"],
  { precision = 0, scale = 0, kind: number }: Footer["types"][number],
  attributes: ReadonlyMap<string | undefined, string | undefined>,
  fields: readonly Field[],
): DataType | string {
  const inSpark = attributes.get("spark.sql.catalyst.type");
  if (inSpark?.startsWith("interval")) return `Spark's ${inSpark}`;
  switch (kind) {
    case "long":
      if (attributes.get("iceberg.long-type") === "TIME") return t.TIME;
      return inSpark === "timestamp_ntz" ? t.TIMESTAMP_NTZ : t.LONG;
    case "binary":
      return attributes.get("iceberg.binary-type") === "UUID" ? t.UUID : t.BINARY;
    case "timestamp":
    case "instant": {
      const isInstant = kind === "instant" || inSpark === "timestamp";
      if (attributes.get("iceberg.timestamp-unit") !== "MICROS") {
        return isInstant ? t.TIMESTAMPTZ_NS : t.TIMESTAMP_NS;
      }
      return isInstant ? t.TIMESTAMP : t.TIMESTAMP_NTZ;
    }
    case "decimal":
      if (precision === 0) return "a decimal with no precision";
      check(
        precision <= t.MAX_DECIMAL_PRECISION && scale <= precision,
        "a decimal's precision is impossible",
      );
      return t.decimalType(precision, scale);
    case "struct": {
      const isVariant = attributes.get("iceberg.struct-type")?.toUpperCase() === "VARIANT";
      return isVariant ? t.VARIANT : t.structType(fields);
    }
    case "list":
      return { kind: "array", element: fields[0] };
    case "map":
      return { kind: "map", key: { ...fields[0], nullable: false }, value: fields[1] };
    default:
      return (kind && SIMPLE_TYPES[kind]) ?? (kind ? "an ORC union" : `ORC type ${number}`);
  }
}
