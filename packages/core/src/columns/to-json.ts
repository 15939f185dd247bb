/** Formats values as exact JSON, or as the same text without quotes for CSV and tables. */
import type { MapType, Schema, StructType } from "../schema/types.js";
import type { Column, ListColumn, StructColumn } from "./column.js";
import { bytesReader, listReader, valueReader, variantReader } from "./js/value-reader.js";
import { asBuffer } from "./text/bytes.js";
import { shortestFloat } from "./text/float.js";
import { variantToJson } from "./variant/read.js";

type Encoder = (row: number) => string;

const UNQUOTED = [
  "boolean",
  "byte",
  "short",
  "integer",
  "long",
  "struct",
  "array",
  "map",
  "variant",
];

export function jsonEncoder(column: Column): Encoder {
  const text = textEncoder(column);
  const { kind } = column.type;
  if (UNQUOTED.includes(kind)) return (row) => text(row) ?? "null";
  if (kind === "string") return (row) => JSON.stringify(text(row));
  const floating = kind === "float" || kind === "double";
  return (row) => {
    const value = text(row);
    if (value === null) return "null";
    const isNumber = floating && value !== "NaN" && !value.endsWith("Infinity");
    return isNumber ? value : `"${value}"`;
  };
}

/** Formats each row as unquoted text. Nested values and variants are still written as JSON. */
export function textEncoder(column: Column): (row: number) => string | null {
  if (column.type.kind === "void") return () => null;
  const encode = presentEncoder(column);
  const { valid } = column;
  return valid ? (row) => (valid[row] ? encode(row) : null) : encode;
}

function presentEncoder(column: Column): Encoder {
  const { kind } = column.type;
  if (column.layout === "struct") return structEncoder(column);
  if (column.layout === "list") return listEncoder(column);
  if (column.layout === "bytes" && (kind === "binary" || kind === "fixed")) {
    const bytes = bytesReader(column);
    return (row) => asBuffer(bytes(row)).toString("base64");
  }
  if (column.layout === "number" && (kind === "float" || kind === "double")) {
    const { values } = column;
    return (row) => {
      const value = kind === "float" ? shortestFloat(values[row]) : values[row];
      return Object.is(value, -0) ? "-0.0" : String(value);
    };
  }
  const read = valueReader(column);
  return (row) => String(read(row));
}

function structEncoder(column: StructColumn): Encoder {
  if (column.type.kind === "variant") return variantReader(column, variantToJson);
  return objectEncoder((column.type as StructType).fields, column.children);
}

function objectEncoder(fields: Schema, columns: readonly Column[]): Encoder {
  const labels = fields.map(({ name }, slot) => `${slot > 0 ? "," : ""}${JSON.stringify(name)}:`);
  const encoders = columns.map(jsonEncoder);
  return (row) => {
    let text = "{";
    for (let slot = 0; slot < labels.length; slot++) text += labels[slot] + encoders[slot](row);
    return `${text}}`;
  };
}

function listEncoder({ type, offsets, children }: ListColumn): Encoder {
  const [first, second] = children.map(jsonEncoder);
  const joined = (open: string, encodeEntry: Encoder, close: string): Encoder => {
    const entries = listReader(offsets, encodeEntry);
    return (row) => open + entries(row).join(",") + close;
  };
  if (type.kind === "array") return joined("[", first, "]");
  return (type as MapType).key.type.kind === "string"
    ? joined("{", (entry) => `${first(entry)}:${second(entry)}`, "}")
    : joined("[", (entry) => `[${first(entry)},${second(entry)}]`, "]");
}
