import { DEFAULT_CRS } from "./data-types.js";
import { isLimitedString } from "./ddl-parser.js";
import { pathToString } from "./lookup.js";
import type { DataType, Field, Geospatial } from "./types.js";

/** `full` has every column option, `type` only NOT NULL, and `spark` is Spark's catalog string. */
export type DdlStyle = "full" | "type" | "spark";

const SPARK_NAMES: Partial<Record<DataType["kind"], string>> = {
  byte: "tinyint",
  short: "smallint",
  integer: "int",
  long: "bigint",
};

export function printType(type: DataType, style: DdlStyle): string {
  switch (type.kind) {
    case "decimal":
      return `decimal(${type.precision},${type.scale})`;
    case "fixed":
      return `fixed(${type.length})`;
    case "binary":
      return type.geospatial ? printGeospatial(type.geospatial) : type.kind;
    case "array":
      return `array<${printMember(type.element, style)}>`;
    case "map":
      return `map<${printType(type.key.type, style)},${printMember(type.value, style)}>`;
    case "struct":
      return `struct<${type.fields.map((field) => printField(field, style, true)).join(",")}>`;
    default:
      if (isLimitedString(type)) return type.declared;
      return (style === "spark" && SPARK_NAMES[type.kind]) || type.kind;
  }
}

function printGeospatial({ kind, crs, algorithm }: Geospatial): string {
  if (algorithm) return `${kind}('${crs ?? DEFAULT_CRS}',${algorithm})`;
  return crs ? `${kind}('${crs}')` : kind;
}

export function printField(field: Field, style: DdlStyle, nested: boolean): string {
  const text = `${pathToString([field.name])}${nested ? ":" : " "}${printMember(field, style)}`;
  return style === "full" ? [text, ...printOptions(field, nested)].join(" ") : text;
}

function printMember({ type, nullable }: Field, style: DdlStyle): string {
  return printType(type, style) + (nullable || style === "spark" ? "" : " not null");
}

function* printOptions(field: Field, nested: boolean): Generator<string> {
  if (field.default !== undefined) {
    // A bare ">" would close the struct.
    const unquoted = field.default.replace(/'(?:[^'\\]|\\[^])*'/g, "");
    const closesStruct = nested && /^[^(]*>|>[^)]*$|\)[^(]*>/.test(unquoted);
    yield closesStruct ? `default (${field.default})` : `default ${field.default}`;
  }
  if (field.generated !== undefined) yield `generated always as (${field.generated})`;
  if (field.identity) {
    const { start, step, allowExplicit } = field.identity;
    const when = allowExplicit ? "by default" : "always";
    yield `generated ${when} as identity (start with ${start} increment by ${step})`;
  }
  if (field.comment !== undefined) yield `comment '${field.comment.replace(/['\\]/g, "\\$&")}'`;
}
