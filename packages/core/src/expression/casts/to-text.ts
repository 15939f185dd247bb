/** Values as Spark's CAST to string writes them. */
import type { Scalar } from "../../columns/column.js";
import { asBuffer, formatUuid } from "../../columns/text/bytes.js";
import { formatDecimal } from "../../columns/text/decimal.js";
import { formatNanos } from "../../columns/text/nanos.js";
import { formatDate, formatTime, formatTimestamp } from "../../columns/text/temporal.js";
import { variantToJson } from "../../columns/variant/read.js";
import { childFields } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";

type Formatter = (value: Scalar) => string;

export function textFormatter(type: DataType): Formatter {
  const format = presentFormatter(type) as Formatter;
  return (value) => (value === null ? "null" : format(value));
}

function presentFormatter(type: DataType): (value: never) => string {
  const children = childFields(type).map((child) => textFormatter(child.type));
  switch (type.kind) {
    case "float":
      return (value: number) => javaNumber(briefestFloat(value));
    case "double":
      return javaNumber;
    case "decimal":
      return (value: bigint) => formatDecimal(value, type.scale);
    case "date":
      return formatDate;
    case "time":
      return (value: bigint) => withoutTrailingZeros(formatTime(value));
    case "timestamp":
    case "timestamp_ntz":
      return (value: bigint) =>
        withoutTrailingZeros(formatTimestamp(value, false)).replace("T", " ");
    case "timestamp_ns":
    case "timestamptz_ns":
      return (value: bigint) => withoutTrailingZeros(formatNanos(value, false)).replace("T", " ");
    case "binary":
    case "fixed":
      return (value: Uint8Array) => asBuffer(value).toString();
    case "uuid":
      return formatUuid;
    case "variant":
      return ([metadata, value]: Uint8Array[]) => {
        const json = variantToJson(metadata, value);
        return json.startsWith('"') ? (JSON.parse(json) as string) : json;
      };
    case "array":
      return (items: Scalar[]) => `[${items.map(children[0]).join(", ")}]`;
    case "map":
      return (entries: Scalar[][]) =>
        `{${entries.map(([key, value]) => `${children[0](key)} -> ${children[1](value)}`).join(", ")}}`;
    case "struct":
      return (values: Scalar[]) => `{${values.map((value, at) => children[at](value)).join(", ")}}`;
    default:
      return String;
  }
}

function withoutTrailingZeros(text: string): string {
  return text.replace(/\.?0{0,9}$/, "");
}

/** Rounds as Java prints a float: to the fewest digits that identify it, but at least two. */
function briefestFloat(value: number): number {
  for (let digits = 2; digits < 9 && value !== 0; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return value === 0 ? value : Number(value.toPrecision(9));
}

function javaNumber(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const size = Math.abs(value);
  const [digits, exponent] = (
    size >= 1e-3 && size < 1e7 ? String(value) : value.toExponential()
  ).split("e");
  return (digits.includes(".") ? digits : `${digits}.0`) + (exponent ? `E${Number(exponent)}` : "");
}
